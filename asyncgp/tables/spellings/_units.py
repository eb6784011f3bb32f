"""Whether a cell names a unit, as those in a row below the header do."""

import re

_SYMBOL = (
    r"[kMGcdhmµμun]?(?:m|g|s|N|J|W|V|A|K|Pa|Hz|L|l|mol|bar|Wh|Ω|Nm|eV)|h|hrs?|mins?|secs?|yrs?|deg|rad|rpm|psi|pp[mb]"
    r"|ft|lbs?|in|oz|mph|kph|atm|dB|k?cal|ha|(?:°|deg ?)[CF]?|[%$€£]|USD|EUR|GBP"
)
_WORD = (
    r"(?:giga|mega|kilo|hecto|deci|centi|milli|micro|nano)?"
    r"(?:gram(?:me)?|met(?:re|er)|lit(?:re|er)|newton|joule|watt|volt|amp(?:ere)?|ohm|pascal|kelvin|hertz|mole?|bar"
    r"|calorie|byte|second|tesla|coulomb|farad)s?"
    r"|(?:ton(?:ne)?|pound|ounce|mile|yard|gallon|acre|hectare|knot|radian|degree|dollar|euro|decibel|kilo)s?"
    # In the singular these are more often names.
    r"|(?:minute|hour|day|week|month|year|thousand|million|unit|piece|item)s"
    r"|inch(?:es)?|f(?:oo|ee)t|celsius|centigrade|fahrenheit|per ?cent|unitless|dimensionless"
)
_ONE = rf"(?i:square |cubic )?(?:{_SYMBOL}|(?i:{_WORD}))(?:\^?-?[123²³]|(?i: squared| cubed))?"
_FURTHER = rf"(?:[-/*· ]| per )(?:{_ONE}|(?i:minute|hour|day|week|month|year)|[CF])"
_UNITS = re.compile(rf"[(\[].*[)\]]|(?:1|(?:in )?{_ONE})(?:{_FURTHER}){{0,4}}")


def is_unit(text: str) -> bool:
    return bool(_UNITS.fullmatch(text))


def unit_key(unit: str) -> str:
    """The same for KG and kg, or day and days, but not for mW and MW, or ms and m."""
    key = unit if len(unit) < 2 or unit[0] in "mM" else unit.lower()
    return key.removesuffix("s") if len(key) > 2 else key

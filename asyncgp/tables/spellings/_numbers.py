"""Numbers as people write them: 1,234.5 and 1.234,5, (3) and 3-, $ (5) and 12 kg, 10:30."""

import collections
import math
import re
from collections.abc import Iterable
from typing import NamedTuple

CLOCK = "h:mm"  # the unit of a time of day or a duration, which counts in hours

_LONGEST = 64
_TYPOGRAPHY = str.maketrans("\u2212\u2013\uff0d\uff0e\uff0c\u00a0\u202f\u2009\u2019", "---.,   '")
_SIGNS = "$€£¥₹₩₽₺₪฿₫₱₦"
CURRENCY = rf"(?:US|NZ|HK|[RACS])\$|[{_SIGNS}]|kr|zł|Kč|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN"
_UNIT = rf"(?:[^\W\d_]|[%°{_SIGNS}])(?:[^\W\d]|[/°·]){{0,11}}[23]?(?: ?[{_SIGNS}])?"
# An accountant's brackets may go inside the currency or unit, or around it.
_SPELLED = re.compile(
    rf"(?P<bracket>\( ?)?(?:(?P<sign>[-+]) ?)?(?:(?P<currency>{CURRENCY}) ?(?:(?P<late_sign>-) ?)?)?(?P<inner>\( ?)?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?(?:\.(?!-))?)(?:[eEdD](?P<exponent>[-+]?\d+)|(?P<no_cents>[.,])--?)?"
    rf"(?(inner) ?\))(?: ?(?P<unit>{_UNIT}))?(?(inner)|(?(bracket) ?\)|(?P<last_sign>-)?))"
)
_ACCOUNTING_ZERO = re.compile(rf"({CURRENCY}) ?[-\u2014]|[-\u2014] ?({CURRENCY})")
_PLAIN_DECIMAL = re.compile(r"-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})")
_BOUND = re.compile(r"([<>]=?|[≤≥]) *(.+)")
_WITH_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?")
_WITH_COMMA = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?")
_FROM_POINT, _FROM_COMMA = str.maketrans("", "", ",' "), str.maketrans(",", ".", ".' ")
_INFINITY = re.compile(r"[-+]?inf(?:inity)?", re.IGNORECASE)
_TIME = re.compile(r"(\d{1,7}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])m)?", re.IGNORECASE)
_STOPWATCH = re.compile(r"(\d{1,3}):([0-5]\d\.\d+)")


class Reading(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. None where it cannot be."""

    with_point: float | None
    with_comma: float | None
    unit: str = ""
    has_one_colon: bool = False  # so it is either hours and minutes, or minutes and seconds

    @property
    def is_ambiguous(self) -> bool:
        return self.with_point is not None and self.with_comma is not None and self.with_point != self.with_comma

    def value(self, decimal: str | None) -> float:
        preferred, other = (self.with_comma, self.with_point) if decimal == "," else self[:2]
        value = other if preferred is None else preferred
        assert value is not None
        return value


def read_hours(text: str) -> float | None:
    if not (time := _TIME.fullmatch(text)):
        return None
    hours = int(time[1]) if time[4] is None else int(time[1]) % 12 + 12 * (time[4].lower() == "p")
    return hours + int(time[2]) / 60 + float(time[3] or 0) / 3600


def _read_other_form(text: str) -> Reading | None:
    if _INFINITY.fullmatch(text):
        return Reading(float(text), float(text))
    if zero := _ACCOUNTING_ZERO.fullmatch(text):
        return Reading(0.0, 0.0, zero[1] or zero[2])
    if time := _STOPWATCH.fullmatch(text):
        in_hours = int(time[1]) / 60 + float(time[2]) / 3600
        return Reading(in_hours, in_hours, CLOCK)
    hours = read_hours(text)
    return None if hours is None else Reading(hours, hours, CLOCK, text.count(":") == 1 and text[-1].isdigit())


def read_number(text: str) -> Reading | None:
    if len(text) > _LONGEST:
        return None
    if _PLAIN_DECIMAL.fullmatch(text):  # as most cells are
        return Reading(float(text), None)
    if text.isascii() and text.isdigit():
        return Reading(float(text), float(text))
    text = " ".join(text.translate(_TYPOGRAPHY).split())
    if not (parts := _SPELLED.fullmatch(text)):
        return _read_other_form(text)
    unit = (parts["currency"] or "") + (parts["unit"] or "")
    if (parts["bracket"] and parts["inner"]) or (parts["no_cents"] and not unit):  # a bare 950.- may be negative
        return None
    is_negative = parts["bracket"] or parts["inner"] or "-" in (parts["sign"], parts["late_sign"], parts["last_sign"])
    digits, exponent = (
        parts["digits"] + (f"{parts['no_cents']}0" if parts["no_cents"] else ""),
        parts["exponent"] or "0",
    )
    with_point, with_comma = (
        math.copysign(float(f"{digits.translate(plain)}e{exponent}"), -1 if is_negative else 1)
        if form.fullmatch(digits)
        else None
        for form, plain in ((_WITH_POINT, _FROM_POINT), (_WITH_COMMA, _FROM_COMMA))
    )
    if with_point is None and with_comma is None:
        return None
    if parts["exponent"] and with_point is not None and with_comma is not None:  # 1.234e5 has no thousands
        with_point, with_comma = (with_point, None) if "." in digits else (with_comma, with_comma)
    return Reading(with_point, with_comma, unit)


def split_bound(text: str) -> tuple[str, str]:
    """< or >, and the number, for a cell such as <0.01. For any other cell, nothing and its text."""
    bound = _BOUND.fullmatch(text.strip())
    return ("<" if bound[1][0] in "<≤" else ">", bound[2]) if bound and read_number(bound[2]) else ("", text)


def decimal_shown_by(readings: Iterable[Reading | None]) -> str | None:
    """The decimal mark of most of the cells that can be read in only one way."""
    marks = collections.Counter(
        "." if each.with_comma is None else "," for each in readings if each is not None and None in each[:2]
    )
    return max(".,", key=marks.__getitem__) if marks else None


def ambiguity(text: str, place: str) -> ValueError:
    return ValueError(
        f"{text!r} {place} could have a decimal mark or a thousands mark; "
        "say which mark is decimal with --decimal . or --decimal ,"
    )

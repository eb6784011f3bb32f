"""Units as people write them, read through pint."""

import difflib
import functools
import math
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

from asyncgp._support._text import shortened

_LONGEST, _DEEPEST, _LARGEST_POWER = 100, 4, 24
_NO_UNIT = ("", "-", "1", "none", "unitless", "dimensionless", "ratio", "fraction", "ph")
_CURRENCIES = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR"}
_CODES = {*_CURRENCIES.values(), "AUD", "BRL", "CAD", "CHF", "CNY", "DKK", "KRW", "MXN", "NOK", "NZD", "PLN", "SEK"}
_AMOUNTS = {"k": "1000", "thousand": "1000", "M": "1000000", "million": "1000000", "billion": "1000000000"}
# pint lacks these, or takes them for something rarer: Nm is a count of yarn there, and pcs are parsecs.
_MEANINGS = {"Nm": "(N*m)", "Ns": "(N*s)", "pcs": "pieces", "dollar": "USD", "dollars": "USD", "euro": "EUR"}
_MEANINGS |= {"euros": "EUR", "°": "deg", "%": "percent", "‰": "permille", **_CURRENCIES}
_GRAMMAR = ("per", "square", "sq", "cubic", "squared", "cubed")

_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻\N{MINUS SIGN}", "0123456789--")
_NUMBER = r"\d+(?:\.\d+)?"
_TOKEN = re.compile(
    rf"""\ ?(?:\^|\*\*)\ ?(?P<power>-?{_NUMBER}|\(-?{_NUMBER}(?:/[1-9]\d*)?\))
    |(?<=[^\W\d])(?P<suffix>-?\d)(?!\w)
    |(?P<number>{_NUMBER}(?:e-?\d+)?)\ ?
    |(?P<word>\{{[\w ]+\}}|[^\W\d]+(?:\d[^\W\d]+)?|[°%‰{"".join(_CURRENCIES)}])
    |(?P<sign>[*/()\ ])
    |(?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)


class Measure(NamedTuple):
    """What one word of a unit means."""

    dimensions: tuple[tuple[str, float], ...] = ()
    scale: float = 1.0  # in SI's base units
    zero: float = 0.0  # how many of its degrees its zero lies above absolute zero


class Unit(NamedTuple):
    """A product of powers of words, such as km and h."""

    powers: tuple[tuple[str, float], ...] = ()

    @property
    def zero(self) -> float:
        """Within a longer unit, as in J/degC, a degree is a difference."""
        return measure_of(self.powers[0][0]).zero if [power for _, power in self.powers] == [1] else 0.0

    def __str__(self) -> str:
        above, below = (_product((word, side * power) for word, power in self.powers) for side in (1, -1))
        if not below:
            return "*".join(above)
        return f"{'*'.join(above) or 1}/" + (below[0] if len(below) == 1 else f"({'*'.join(below)})")


def _product(powers: Iterable[tuple[str, float]]) -> list[str]:
    def raised(word: str, power: float) -> str:
        if abs(power - 1) < 1e-9:
            return word
        thirds = Fraction(power).limit_denominator(3)
        return f"{word}^({thirds})" if thirds.denominator == 3 and abs(thirds - power) < 1e-9 else f"{word}^{power:.6g}"

    return [raised(word, power) for word, power in powers if power > 1e-9]


@functools.cache
def _registry() -> Any:
    import pint  # it takes most of a second

    return pint.UnitRegistry()


def _own_dimension(word: str) -> Measure:
    """Money, or a count of things. A word that may be a slip for a known unit is refused."""
    if word not in _CODES and not word.startswith("{"):
        known = [name for name in _registry() if not name.startswith("_")]
        swapped = (
            word[:at] + word[at].swapcase() + word[at + 1 :] for at in range(min(1 + word[0].isupper(), len(word)))
        )
        spellings = (word.lower(), *swapped) if len(word) <= 4 or word.lower() in known else ()
        likely = [each for each in spellings if each != word and _is_known(each)]
        likely += difflib.get_close_matches(word, known, n=1, cutoff=0.9)
        if likely or len(word) < 3:
            hint = f" (did you mean {likely[0]!r}?)" if likely else ""
            raise ValueError(f"{word!r} is no known unit{hint}; write {{{word}}} for a unit of your own")
    return Measure(((word.strip("{}").removesuffix("s"), 1.0),))


def _is_known(word: str) -> bool:
    """Left to itself, pint reads units as micronits, and cats as hundredths of an atmosphere."""
    prefixes = [prefix for prefix, _, _ in _registry().parse_unit_name(word)]
    is_likely = any(word.startswith(each) or each in ("kilo", "milli") for each in prefixes)
    return is_likely or (bool(prefixes) and not re.fullmatch("[a-z]{3,}s|unit", word))


@functools.lru_cache(maxsize=1024)
def measure_of(word: str) -> Measure:
    if word[0].isdigit():
        if not 0 < float(word) < math.inf:
            raise ValueError(f"{word} cannot be a factor of a unit")
        return Measure(scale=float(word))
    import pint

    registry = _registry()
    try:
        name = "" if word in _CODES else registry.get_name(word)
    except pint.PintError:
        name = ""
    if not name or not _is_known(word):
        return _own_dimension(word)
    zero = registry.Quantity(0.0, name).to_base_units().magnitude
    if zero and f"delta_{name}" not in registry:
        return Measure()  # decibels and the like are logarithms, and so pure numbers
    step = registry.Quantity(1.0, f"delta_{name}" if zero else name).to_base_units()
    dimensions = tuple(sorted((each, float(power)) for each, power in step.dimensionality.items()))
    return Measure(dimensions, float(step.magnitude), round(zero / step.magnitude, 9))


def _with_usual_words(text: str) -> str:
    text = re.sub("⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+", r"^\g<0>", " ".join(text.split())).translate(_SUPERSCRIPTS)
    text = re.sub(r"(?:[°º]|\bdeg(?:rees?)?) ?([CF])(?:elsius|ahrenheit)?\b", r"deg\1", text)
    text = re.sub(rf"\b(k|M)(?=[{''.join(_CURRENCIES)}]|USD|EUR|GBP)", lambda match: _AMOUNTS[match[1]], text)
    text = re.sub(r"\b(thousand|million|billion)s?\b", lambda match: _AMOUNTS[match[1]], text)
    return re.sub(r" ?([*/]) ?", r"\1", re.sub(r" ?(?:[·⋅]|(?<=[^\W\d])[-.](?=[^\W\d])) ?", " ", text))


def _powers_in(text: str) -> dict[str, float]:
    """pint works numbers out exactly, however long 9**9**9 takes. So it is shown only stand-in words and floats."""
    from pint.util import ParserHelper

    words: list[str] = []

    def stand_in(token: re.Match[str]) -> str:
        if token["stray"]:
            raise ValueError(f"{token[0]!r} has no place there")
        if power := token["power"] or token["suffix"]:
            top, _, bottom = power.strip("()").partition("/")
            return f"**{float(top) / float(bottom or 1):.15f}"
        if token["sign"] or token[0] in _GRAMMAR:
            return token[0]
        if (meaning := _MEANINGS.get(token[0], token[0].strip())).startswith("("):
            return _TOKEN.sub(stand_in, meaning)
        words.append(meaning)
        is_factor = token["number"] and re.match(r"[^*/)^]", token.string[token.end() :])
        return f"w{len(words) - 1}_" + " " * bool(is_factor)

    plain = re.sub(r" ?\bper ", "/", _TOKEN.sub(stand_in, text))
    # As people read them, J/kg K and L/100 km have two factors below the line.
    plain = re.sub(r"/((?:[\w.-]|\*\*)+(?: (?:[\w.-]|\*\*)+)+)", r"/(\1)", plain)
    try:
        parsed: Any = ParserHelper.from_string("1" * plain.startswith("/") + plain)
        powers: dict[str, float] = {}
        for name, power in parsed.items():
            word = words[int(name[1:-1])]
            powers[word] = powers.get(word, 0.0) + power
    except Exception:  # its parser lets through whatever the tokenizer or the arithmetic raises
        raise ValueError("it is not a product of powers of units, such as kg*m/s^2") from None
    return powers


@functools.lru_cache(maxsize=1024)
def read_unit(text: str) -> Unit:
    """Raises a ValueError that says what is wrong with it."""
    try:
        if len(text) > _LONGEST or text.count("(") > _DEEPEST:
            raise ValueError(f"a unit may have {_LONGEST} characters and {_DEEPEST} pairs of brackets at most")
        if text.strip().lower() in _NO_UNIT and text.strip() != "ph":
            return Unit()
        powers = {word: power for word, power in _powers_in(_with_usual_words(text)).items() if power and word != "1"}
        if not all(abs(power) <= _LARGEST_POWER for power in powers.values()):
            raise ValueError(f"no power may be above {_LARGEST_POWER}")
        if not abs(sum(power * math.log10(measure_of(word).scale) for word, power in powers.items())) < 100:
            raise ValueError("it is too large or too small")
    except ValueError as error:
        raise ValueError(f"cannot read the unit {shortened(text)!r}: {error}") from None
    return Unit(tuple(powers.items()))

"""What a column's numbers mean together, where one cell alone does not say: 1.2M, 58:30, 1.250 €."""

import decimal
import re
import statistics
from collections.abc import Collection, Iterable, Mapping

from asyncgp.tables.spellings._numbers import CLOCK, CURRENCY, Reading

# 1.2k is 1,200; 58:30 is under an hour; neither.
MULTIPLES, MINUTES, AS_WRITTEN = NOTATIONS = ("multiples", "minutes", "as written")

_SURE_POWERS = {"k": 3, "thousand": 3, "mn": 6, "million": 6, "bn": 9, "billion": 9, "trillion": 12}
# These may also be kelvins, molars, metres, bytes and teslas.
POWERS = _SURE_POWERS | {"K": 3, "M": 6, "m": 6, "MM": 6, "B": 9, "b": 9, "T": 12}
_MULTIPLE = re.compile(rf"({CURRENCY})?({'|'.join(POWERS)}) ?({CURRENCY})?")
_OTHER_MULTIPLE = re.compile(
    r"\b(?:thousand|(?:m|b|tr)illi(?:on|ard)\w*|mi[ol]|mill|[mb]ln|[mbt]n|mrd|md|tsd|tys|lakh|lac|crore|cr)s?\b|[千万萬億亿]",
    re.IGNORECASE,
)
is_under_a_million = re.compile(r"[^\d.,]*(0|[1-9]\d{0,2})(?:([.,])\d{3})?[^\d.,]*").fullmatch


def split_multiple(unit: str) -> tuple[str, str]:
    """Such as M and $ for $M. The first is empty if the unit holds nothing that may be a multiple."""
    parts = _MULTIPLE.fullmatch(unit)
    return (parts[2], parts[1] or parts[3] or "") if parts else ("", unit)


def changes_size(unit: str) -> bool:
    """Whether a bare number beside one with this unit may be on another scale."""
    return unit in ("%", CLOCK) or bool(split_multiple(unit)[0] or _OTHER_MULTIPLE.search(unit))


def _sure_multiples(readings: Collection[Reading], is_expected: bool) -> set[str]:
    """The units whose letter cannot well be anything but a multiple."""
    parts = {unit: split_multiple(unit) for unit in {each.unit for each in readings}}
    sure = {unit for unit, (letter, currency) in parts.items() if letter in _SURE_POWERS or (letter and currency)}
    letters = {"K", "M"} | {"B" for each in readings if each.unit == "B" and each.value(None) % 1}
    found = letters & set(parts)
    return sure | found if is_expected or sure or len(found) > 1 else sure


def _longest_times(readings: Collection[Reading]) -> tuple[float, list[float]]:
    """The longest of the times that have one colon, and all the others."""
    times = [each for each in readings if each.unit == CLOCK]
    longest = max((each.value(None) for each in times if each.has_one_colon), default=0)
    return longest, [each.value(None) for each in times if not each.has_one_colon]


def notation_shown_by(readings: Collection[Reading]) -> str | None:
    if _sure_multiples(readings, False):
        return MULTIPLES
    longest, others = _longest_times(readings)
    # A stopwatch leaves out the hours only while there are none.
    return MINUTES if others and min(others) < 2 and max(24, 2 * max(others)) <= longest < 60 else None


def times_ten_to(power: int, value: float) -> float:
    """As if the point were moved in its digits, so that 1.1k is exactly 1,100."""
    return float(decimal.Decimal(repr(value)).scaleb(power))


def in_notation(
    readings: Mapping[int, Reading], notation: str | None, mark: str | None
) -> dict[int, tuple[float, str]]:
    """Each one's value and unit."""
    multiples = _sure_multiples(list(readings.values()), True) if notation == MULTIPLES else set()
    settled = {}
    for index, reading in readings.items():
        value, unit = reading.value(mark), reading.unit
        if unit in multiples:
            letter, unit = split_multiple(unit)
            value = times_ten_to(POWERS[letter], value)
        elif notation == MINUTES and reading.has_one_colon:
            value /= 60
        settled[index] = value, unit
    return settled


def doubtful_time(readings: Mapping[int, Reading]) -> int | None:
    """The index of one with a single colon that, as hours, would be far longer than those with seconds."""
    longest, others = _longest_times(list(readings.values()))
    if not others or longest <= 2 * max(1, statistics.median(others)):
        return None
    return next(at for at, each in readings.items() if each.has_one_colon and each.value(None) == longest)


def doubtful_thousands(texts: Iterable[str], mark: str) -> str | None:
    """A cell such as 1.250 whose column suggests thousands, although `mark` would otherwise be taken as decimal."""
    marked, wholes = [], []
    for text in texts:
        parts = is_under_a_million(text)
        if not parts or (parts[2] and (parts[2] != mark or parts[1] == "0")):
            return None
        if parts[2]:
            marked.append(parts)
        else:
            wholes.append(int(parts[1]))
    for parts in marked:
        is_money = re.search(CURRENCY, parts[0]) and (any(wholes) or (mark == "." and "€" in parts[0]))
        # Whoever gives every fraction three decimals would write 950.000 too.
        if max(wholes, default=0) >= 100 or is_money:
            return parts[0]
    return None

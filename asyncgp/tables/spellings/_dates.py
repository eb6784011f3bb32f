"""Dates as people write them, respelled as ISO 8601 for pandas to read."""

import itertools
import re
from collections.abc import Iterable

from asyncgp.tables.spellings._numbers import read_hours

DAY_FIRST, MONTH_FIRST = DATE_ORDERS = ("day-first", "month-first")
USUAL_FIRST_YEAR = 1969  # of the hundred that two digits stand for, as POSIX has it

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
_DAY, _YEAR, _NAME = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<year>\d{4}|\d\d)", r"(?P<month>[a-z]{3,9})\.?"
_TIME = r"(?:(?:T|,? +)(?P<time>\d\d?:[\d:.]+(?: ?[ap]m)?) ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
_EITHER_WAY, *_ONE_WAY = (
    re.compile(form + _TIME, re.IGNORECASE | re.ASCII)
    for form in (
        # With points and a short year it could as well be a version, such as 1.2.10.
        rf"(?!\d\.\d\.\d\d$)(?P<day>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark){_YEAR}",
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>\d{4})[-/](?P<month>0[1-9]|1[0-2])",
        r"(?P<month>0?[1-9]|1[0-2])/(?P<year>(?:19|20)\d\d)",
        rf"(?:[a-z]{{3,9}}, )?{_DAY}[- /]?{_NAME},?[- /]?{_YEAR}",
        rf"(?:[a-z]{{3,9}}, )?{_NAME}[- ]{_DAY},?[- ]{_YEAR}",
        rf"{_NAME}[- ](?P<year>\d{{4}})",
    )
)

# Spreadsheets write March 1955 so, and read Mar-15 as a day of this year.
MONTH_AND_NUMBER = re.compile(rf"^\s*(?:{'|'.join(_MONTHS)})\.?(?:[-/]| ?')\d\d\s*$", re.IGNORECASE)


def order_shown_by(texts: Iterable[str]) -> tuple[str | None, str | None]:
    """The order of day and month, if the dates show it, and a date whose meaning depends on that order."""
    day_first = month_first = 0
    doubtful = None
    for text in texts:
        if date := _EITHER_WAY.fullmatch(text):
            first, second = int(date["day"]), int(date["month"])
            # Nobody who writes dates with points puts the month first.
            day_first += second <= 12 and (first > 12 or date["mark"] == ".")
            month_first += second > 12
            if doubtful is None and first != second:
                doubtful = text
    if bool(day_first) == bool(month_first):
        return None, doubtful
    return DAY_FIRST if day_first else MONTH_FIRST, doubtful


def _match(text: str) -> re.Match[str] | None:
    return next(filter(None, (form.fullmatch(text) for form in (_EITHER_WAY, *_ONE_WAY))), None)


def century_shown_by(texts: Iterable[str]) -> tuple[int, str | None]:
    """The first of the hundred years that these dates' two-digit years stand for, and a date that leaves it in doubt.

    They go with the years of four digits, if there are any. Otherwise programs disagree on the years 30 to 68,
    so those go with the years that they are nearest to.
    """
    dates = list(filter(None, map(_match, texts)))
    short = {int(date["year"]): date[0] for date in dates if len(date["year"]) == 2}
    if long := [int(date["year"]) for date in dates if len(date["year"]) == 4]:
        first = (min(long) + max(long)) // 2 - 50
        near = [year % 100 for year in range(min(long) - 30, max(long) + 31)]
        return first, next((text for year, text in short.items() if near.count(year) != 1), None)
    years = sorted(short)
    if not (disputed := [year for year in years if 30 <= year < 69]):
        return USUAL_FIRST_YEAR, None
    gaps = sorted((after - before, after % 100) for before, after in itertools.pairwise([*years, years[0] + 100]))
    widest, first = gaps[-1]
    if len(gaps) > 1 and widest >= 2 * gaps[-2][0]:
        if first >= 30 and (years[-1] >= 69 or first > years[0]):
            return 1900 + first, None
        if first < 30 and years[-1] < 50:
            return USUAL_FIRST_YEAR, None
    return USUAL_FIRST_YEAR, short[disputed[0]]


def as_iso(text: str, order: str | None = None, first_year: int = USUAL_FIRST_YEAR) -> str | None:
    """None if it does not have the form of a date."""
    date = _match(text)
    if date is None:
        return None
    day, month, year = date.groupdict().get("day", "1"), date["month"], int(date["year"])
    if date.re is _EITHER_WAY and order == MONTH_FIRST:
        day, month = month, day
    month = month if month.isdigit() else _MONTHS.get(month.lower())
    hours = read_hours(date["time"] or "0:00")
    if month is None or hours is None:
        return None
    if len(date["year"]) == 2:
        year = first_year + (year - first_year) % 100
    minutes, microseconds = divmod(round(hours * 3600e6), 60_000_000)
    zone = date["zone"] if (date["zone"] or "Z")[0] in "+-" else "Z"
    time = f"{minutes // 60:02}:{minutes % 60:02}:{microseconds / 1e6:09.6f}"
    return f"{year:04}-{int(month):02}-{int(day):02}T{time}{zone}"

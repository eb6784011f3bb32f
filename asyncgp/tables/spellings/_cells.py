"""What one cell's text is: nothing, a number, a date or a word."""

import collections
import re
import unicodedata
from collections.abc import Iterable

from asyncgp.tables.spellings._dates import as_iso
from asyncgp.tables.spellings._numbers import read_number

EMPTY, NUMBER, DATE, WORD = "empty", "number", "date", "word"

# The commonest spellings, which pandas can drop as it reads. `is_missing` knows them all.
USUAL_MISSING = ("", "?", "***", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "..")
_MISSING = re.compile(
    r"[?.]*|[\u2013\u2014]|n/a|n\.a\.|(?-i:nan|NaN|NaT|null|NULL)|<na>|\\n"
    r"|#(?:n/a|div/0!|value!|ref!|name\?|num!|null!)",
    re.IGNORECASE,
)
# Among words these may be a category, as with "garage: none", "charge: -", "stars: **" or "region: NA".
_NO_VALUE = re.compile(r"-+|\*+|none|missing|na|nan|nat|null", re.IGNORECASE)
_is_plain_number = re.compile(r"-?[0-9]{1,20}(?:\.[0-9]{1,30})?").fullmatch
_ORDINAL = ("st", "nd", "rd", "th")


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def folded(text: str) -> str:
    """The same for all spellings of a name or a category that differ only in letter case or spacing."""
    return tidy(unicodedata.normalize("NFKC", text)).casefold()


def is_missing(text: str, *, among_words: bool = False) -> bool:
    return bool(_MISSING.fullmatch(text) or (not among_words and _NO_VALUE.fullmatch(text)))


def kind_of(text: str) -> str:
    """A number's kind ends with its unit, if it has one."""
    if _is_plain_number(text):  # as most cells are
        return NUMBER
    if (text := text.strip()) == "Na":  # sodium, which may also be a column's name
        return WORD
    if is_missing(text):
        return EMPTY
    if number := read_number(text):
        return WORD if number.unit in _ORDINAL else NUMBER + number.unit
    return DATE if as_iso(text) else WORD


def kind_of_column(kinds: Iterable[str]) -> str:
    """What at least half of its filled cells are."""
    counts = collections.Counter(kind for kind in kinds if kind != EMPTY)
    if not counts:
        return EMPTY
    commonest = max(counts, key=lambda kind: (kind != WORD, counts[kind]))
    return commonest if 2 * counts[commonest] >= counts.total() else WORD

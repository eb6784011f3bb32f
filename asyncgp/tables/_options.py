"""What a user can say about how to read a file."""

from collections.abc import Iterable

import attrs
from attrs.validators import optional

from asyncgp._support._checks import one_of, whole
from asyncgp.tables.spellings._dates import DATE_ORDERS

WHITESPACE = " "
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "comma": ",", "semicolon": ";"}


def _separator(given: str | None) -> str | None:
    separator = given and _SEPARATOR_NAMES.get(given.lower(), given)
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n'):
        raise ValueError(f"the separator must be one ASCII character, or tab or space, not {given!r}")
    return separator


def _texts(given: str | Iterable[object]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(map(str, given))


@attrs.frozen(kw_only=True)
class ReadingOptions:
    """What the user has said about a file. `read_table` describes each."""

    separator: str | None = attrs.field(default=None, converter=_separator)
    decimal: str | None = attrs.field(default=None, validator=optional(one_of((".", ","))))
    header: int | None = attrs.field(default=None, validator=optional(whole(0)))
    names: tuple[str, ...] = attrs.field(default=(), converter=_texts)
    dates: str | None = attrs.field(default=None, validator=optional(one_of(DATE_ORDERS)))
    missing: tuple[str, ...] = attrs.field(default=(), converter=_texts)
    sheet: str | int | None = None
    encoding: str = "utf-8"

"""Columns' names: made unique, and found again from what a user types."""

import difflib
import re
from collections.abc import Callable, Sequence

from asyncgp._support._text import quoted, shortened
from asyncgp.tables.spellings._cells import folded, tidy

_EVER_LOOSER: tuple[Callable[[str], str], ...] = (tidy, folded, lambda name: re.sub(r"[ _-]", "", folded(name)))


def unique_names(given: Sequence[str]) -> tuple[list[str], list[str]]:
    """The names, and a note on any that was repeated."""
    wanted = [tidy(name) or f"column{position}" for position, name in enumerate(given, 1)]
    names: dict[str, None] = {}
    reserved, renamed = set(wanted), []
    for position, name in enumerate(wanted, 1):
        if name in names:
            while name in reserved:
                name = f"{name}_{position}"
            renamed.append(name)
            reserved.add(name)
        names[name] = None
    return list(names), [f"Added its position to each repeated name: {quoted(renamed)}."] if renamed else []


def match_name(what: str, wanted: str, names: Sequence[str]) -> str | None:
    """The exact name, or else the only one that differs in letter case, or in spaces and underscores."""
    if wanted in names:
        return wanted
    for spelling in _EVER_LOOSER:
        key = spelling(wanted)
        matches = [name for name in names if spelling(name) == key]
        if len(matches) > 1:
            raise ValueError(f"the {what} {wanted!r} could be any of {quoted(matches)}; spell it exactly")
        if matches:
            return matches[0]
    return None


def nearest_names(wanted: str, names: Sequence[str]) -> str:
    """The end of a message about a name that is not there."""
    key, by_key = folded(wanted)[:100], {folded(name): name for name in names}
    close = [*difflib.get_close_matches(key, by_key), *(each for each in by_key if len(key) > 1 and key in each)]
    nearest = [by_key[each] for each in dict.fromkeys(close)][:3]
    hint = f" (did you mean {' or '.join(map(repr, nearest))}?)" if nearest else ""
    return f"{hint}; there are {quoted(names, 20)}"


def find_name(what: str, wanted: str | int, names: Sequence[str]) -> str:
    """By name, or else by position from 1. Negative positions count from the end."""
    if isinstance(wanted, str) and (name := match_name(what, wanted, names)) is not None:
        return name
    if re.fullmatch(r"-?\d{1,9}", text := str(wanted)):
        if 1 <= abs(position := int(text)) <= len(names):
            return names[position - (position > 0)]
        raise ValueError(f"no {what} {text} by name, or by position from 1 to {len(names)}{nearest_names(text, names)}")
    raise ValueError(f"unknown {what} {shortened(text, 100)!r}{nearest_names(text, names)}")

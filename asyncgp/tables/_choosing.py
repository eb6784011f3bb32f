"""Decides what kind of input a column is, or why it is none."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asyncgp.tables._cells import DATE, EMPTY, NUMBER, folded
from asyncgp.tables._column import Column
from asyncgp.tables._inputs import Category, Date, Input, Number

MOST_CATEGORIES = 50
_MOST_DECLARED_CATEGORIES = 1000

_NAMES_A_ROW = re.compile(r"(?:.*[ _])?id|no\.?|nr\.?|#|index|idx|row(?:[ _]?(?:no|num|number|names?))?|unnamed: 0")
_NAMES_A_QUANTITY = re.compile(
    r"[a-hj-z]\d*(?:\W.*)?|.*\b(?:time|second|minute|hour|day|week|month|year|age|step)s?\b.*"
)
_MISSING_MARKERS = (-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -99999)


def is_row_number(name: str, values: NDArray[np.float64]) -> bool:
    """Distinct whole numbers under a name such as ID, or a count from 0 or 1 under a name that is no quantity's."""
    values = values[~np.isnan(values)]
    if len(values) < 3 or (values[:100] % 1).any() or (values % 1).any():
        return False
    if _NAMES_A_ROW.fullmatch(folded(name)):
        return len(np.unique(values)) == len(values)
    if len(values) < 10 or values[0] not in (0, 1) or _NAMES_A_QUANTITY.fullmatch(folded(name).replace("_", " ")):
        return False
    steps = np.diff(values)
    return bool(steps.min() >= 1 and np.mean(steps == 1) >= 0.9)


def suspect_marker(name: str, values: NDArray[Any]) -> list[str]:
    """A note if the lowest value is one such as -999, far below all the others."""
    lowest = values.min()
    if lowest in _MISSING_MARKERS and values.min(where=values > lowest, initial=np.inf) > lowest / 2:
        return [f"Column {name!r} holds {lowest:g}. If that stands for a missing cell, add --missing={lowest:g}."]
    return []


def _as_category(column: Column, is_declared: bool) -> Input | str:
    if not is_declared and len(set(map(folded, column.sample))) > 2 * MOST_CATEGORIES:
        return "free text"
    codes, labels = column.categories()
    if len(labels) < 2:
        return "constant"
    if is_declared and len(labels) > _MOST_DECLARED_CATEGORIES:
        raise ValueError(
            f"a column may have at most {_MOST_DECLARED_CATEGORIES:,} categories, "
            f"but {column.name!r} has {len(labels):,}"
        )
    if not is_declared and len(labels) > min(MOST_CATEGORIES, max(2, np.sum(codes >= 0) / 2)):
        return "free text"
    return Category(column.name, column.table.addresses[column.name], tuple(labels))


def choose_input(column: Column, is_category: bool) -> Input | str:
    """The input, or the reason that there is none."""
    name, address = column.name, column.table.addresses[column.name]
    if column.kind == EMPTY:
        return "empty"
    if is_category or column.kind not in (NUMBER, DATE):
        return _as_category(column, is_category)
    if column.kind == DATE:
        moments, _, order = column.dates()
        if np.isnat(moments).all():
            return _as_category(column, False)
        return Date(name, address, str(np.nanmin(moments).astype("datetime64[D]")), order)
    _, unreadable, unit = column.numbers()
    # Such as 2, 3, 4 and "5 or more".
    if unreadable.sum() >= max(3, len(unreadable) / 10) and len(set(column.sample)) <= 10:
        return _as_category(column, False)
    return Number(name, address, unit)

"""Decides what kind of input a column is, or why it is none."""

import itertools
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asyncgp.tables._inputs import MISSING_LABEL, Category, Date, Input, Number
from asyncgp.tables.columns._column import Column
from asyncgp.tables.spellings._cells import DATE, EMPTY, NUMBER, WORD, folded, kind_of
from asyncgp.tables.spellings._dates import MONTH_AND_NUMBER

FEWEST_ALIKE = 5  # rows that it takes for a gap, or for one of many labels, to have an effect of its own
_FEW_LABELS, _MOST_INDICATORS, _MOST_DECLARED_INDICATORS, _MOST_LABELS = 50, 500, 1000, 10_000
_MOST_CELLS = 20_000_000  # in the indicators of a column with many labels

_NONE = re.compile(r"^\s*none\s*$", re.IGNORECASE)
_YES_OR_NO = {"yes", "no", "y", "n", "true", "false", "t", "f"}
_MISSING_MARKERS = (-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -99999)


def suspect_marker(name: str, values: NDArray[Any]) -> list[str]:
    """A note if the lowest value is one such as -999, far below all the others."""
    lowest = values.min()
    if lowest in _MISSING_MARKERS and values.min(where=values > lowest, initial=np.inf) > lowest / 2:
        return [f"Column {name!r} holds {lowest:g}. If that stands for a missing cell, add --missing={lowest:g}."]
    return []


def may_have_label_na(column: Column) -> bool:
    """NA may be a region or a code, but among numbers, or beside yes and no, it is a missing cell."""
    others = {folded(text) for text in column.sample} - {"na"}
    return column.kind == WORD and not others <= _YES_OR_NO


def is_levels(column: Column, odd: NDArray[np.bool_]) -> bool:
    """Whether these cells recur among a few numbers, as in 2, 3, 4 and "5 or more", or None, 10 mg and 20 mg."""
    return bool(odd.sum() >= max(3, len(odd) / 10) and len(set(column.sample)) <= 10)


def level_none(column: Column) -> NDArray[np.bool_]:
    """The rows that say None, unless the others are bare decimals, among which it is a missing cell."""
    if not (rows := column.matches(_NONE)).any():
        return rows
    is_measured = any("." in text and kind_of(text) == NUMBER for text in column.sample)
    return rows & (not is_measured and "none" not in map(folded, column.table.options.missing))


def _as_date(column: Column) -> Input | str:
    moments, _, order = column.dates()
    if np.isnat(moments).all():
        return _as_category(column, False)
    first, last = (str(each.astype("datetime64[D]")) for each in (np.nanmin(moments), np.nanmax(moments)))
    # New rows' two-digit years are taken to be near these.
    first_year = max((int(first[:4]) + int(last[:4]) + 1) // 2 - 50, int(last[:4]) - 99)
    return Date(column.name, column.table.addresses[column.name], first, order, first_year)


def _as_number(column: Column) -> Input:
    column.check_numbers()
    values, _, unit = column.numbers()
    largest = float(abs(values).max(where=np.isfinite(values), initial=0))
    return Number(column.name, column.table.addresses[column.name], unit, column.notation, largest)


def _as_category(column: Column, is_declared: bool) -> Input | str:
    if not is_declared and column.distinct_cells > _MOST_LABELS:
        return "free text"
    codes, labels = column.categories(keeps_na=may_have_label_na(column))
    counts, address = np.bincount(codes[codes >= 0]), column.table.addresses[column.name]
    if len(labels) < 2:
        # A tick box, which is either filled or left empty.
        if min(counts.sum(), len(codes) - counts.sum()) >= FEWEST_ALIKE and labels != [MISSING_LABEL]:
            return Category(column.name, address, (MISSING_LABEL, *labels), had_gaps=True)
        return "constant"
    if len(labels) > _MOST_LABELS:
        raise ValueError(
            f"a column may have at most {_MOST_LABELS:,} categories, but {column.name!r} has {len(labels):,}"
        )
    if not is_declared and len(labels) > max(2, counts.sum() / 2):
        return "free text"
    if len(labels) <= (_MOST_DECLARED_INDICATORS if is_declared else _FEW_LABELS):
        return Category(column.name, address, tuple(labels))
    commonest = np.argsort(-counts, kind="stable")[: np.clip(_MOST_CELLS // len(codes), 10, _MOST_INDICATORS)]
    is_kept = np.isin(np.arange(len(labels)), commonest) & (is_declared | (counts >= FEWEST_ALIKE))
    if is_kept.sum() < 2 or (not is_declared and 4 * counts[is_kept].sum() < counts.sum()):
        return "too many rare labels"
    kept, pooled = (tuple(itertools.compress(labels, chosen)) for chosen in (is_kept, ~is_kept))
    return Category(column.name, address, kept, pooled)


def _refuse_near_values(column: Column) -> None:
    """Measurements and months must not pass for categories or free text."""
    if len(set(column.sample)) > 10 and (bounds := column.bounds()):
        why = "is a bound, but an input needs numbers; write a number for it, or name the column in --ignore"
        raise column.refusal(bounds[0] != "", why)
    if column.sample and all(map(MONTH_AND_NUMBER.match, column.sample)):
        why = "could hold a day or a year; write it as Mar 1955, or name the column in --categories or --ignore"
        raise column.refusal(column.matches(MONTH_AND_NUMBER), why)


def choose_input(column: Column, is_category: bool, is_code: bool = False) -> Input | str:
    """The input, or the reason that there is none. A category is declared, and a code is only suspected."""
    if column.kind == EMPTY:
        return "empty"
    if is_category:
        return _as_category(column, True)
    if column.kind not in (NUMBER, DATE):
        _refuse_near_values(column)
        return _as_category(column, False)
    if column.kind == DATE:
        return _as_date(column)
    if is_code:
        return _as_category(column, False)
    if column.is_categorical or is_levels(column, column.numbers().unreadable | level_none(column)):
        levels = _as_category(column, False)
        if isinstance(levels, Category):
            return levels
    return _as_number(column)

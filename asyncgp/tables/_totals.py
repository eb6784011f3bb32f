"""Finds the rows that only add up other rows, by their sums."""

import contextlib
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from asyncgp._support._text import counted, listed
from asyncgp.tables._table import Table
from asyncgp.tables.columns._column import Column
from asyncgp.tables.spellings._cells import NUMBER

_MOST_COLUMNS = 30  # more would add no evidence
_GLANCE = 1000  # rows at each end of a long table, which show whether it is worth reading whole
_MOST_GROUPS = 400  # under one total of subtotals, but for the grand total
_ROUNDING = 0.01  # how far a total may be from the sum of cells that were rounded for show
_PLACES = np.array([[10.0**power] for power in range(-6, 7)])
_TOTAL = re.compile(r"\b(?:(?:sub|sous)?-?total\w{0,2}|\w*summe|(?:ins)?gesamt\w*)\b", re.IGNORECASE)
_SUMMARY = re.compile(rf"{_TOTAL.pattern}|\b(?:sums?|all|overall|average|avg|mean)\b", re.IGNORECASE)

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def _step(values: Floats) -> float:
    """The place of the last digit that a column's cells use."""
    values = values[np.isfinite(values)][:300]
    fits = (abs(np.round(values / _PLACES) * _PLACES - values) <= 1e-12 * abs(values)).all(axis=1)
    return float(_PLACES[fits].max(initial=0))


def _is_near(values: Floats, sums: Floats) -> Flags:
    return (abs(values - sums) <= _ROUNDING * abs(values)) & (values != 0)


class _Rows(NamedTuple):
    """A table's numbers and labels, in the order in which a total follows the rows that it adds up."""

    values: Floats
    says_total: Flags
    says_summary: Flags
    lacks_label: Flags  # rows by the columns where a label would be
    steps: list[float]
    has_labels: bool

    @classmethod
    def of(cls, table: Table) -> "_Rows":
        columns, numbers = [Column(table, name) for name in table.names[:_MOST_COLUMNS]], {}
        for column in columns:
            with contextlib.suppress(ValueError):  # an ambiguous column is refused later, if it is used
                if column.kind == NUMBER:
                    numbers[column] = np.where(np.isinf(cells := column.numbers().values), np.nan, cells)
        labels = [each for each in columns if each.kind != NUMBER or each is columns[0]]
        says = [np.logical_or.reduce([each.matches(words) for each in labels]) for words in (_TOTAL, _SUMMARY)]
        gaps = np.column_stack([pd.isna(numbers.get(each, table.cells[each.name])) for each in labels])
        values = np.column_stack([np.empty((len(table), 0)), *numbers.values()])
        has_labels = any(each.kind != NUMBER for each in labels) or bool(gaps.any())
        return cls(values, says[0], says[1], gaps, list(map(_step, values.T)), has_labels)

    def upside_down(self) -> "_Rows":
        return _Rows(
            self.values[::-1], self.says_total[::-1], self.says_summary[::-1], self.lacks_label[::-1], *self[4:]
        )

    def _evidence(self, total: Floats, parts: Floats, columns: Flags) -> list[float]:
        """How many digits of each column's sum agree. Proportional columns agree together, so they count once."""
        digits: dict[bytes, float] = {}
        for at in np.flatnonzero(columns):
            miss = max(abs(total[at] - parts[:, at].sum()), self.steps[at], 1e-3 * abs(total[at]))
            shares = parts[-20:, at] / abs(parts[-20:, at]).max(initial=1e-300)
            if not any(np.allclose(abs(shares), abs(np.frombuffer(each)), atol=0.03) for each in digits):
                digits[shares.tobytes()] = np.log10(abs(total[at]) / miss)
        return list(digits.values())

    def adds_up(self, row: int, group: NDArray[np.intp], *, is_last: bool = False) -> bool:
        """Small whole numbers add up by chance, so the less a row looks like a total, the more digits must agree."""
        total, parts = self.values[row], np.nan_to_num(self.values[group])
        filled, agrees = np.count_nonzero(np.nan_to_num(total)), _is_near(total, parts.sum(axis=0))
        if len(group) < 2 or not filled:
            return bool(self.says_total[row] and 0 < filled == agrees.sum())
        if self.says_summary[row] and is_last and len(group) > 2:
            means = parts.sum(axis=0) / np.isfinite(self.values[group]).sum(axis=0)
            if _is_near(total, means).sum() == filled > 1:
                return True
        agrees &= np.count_nonzero(parts, axis=0) > 1
        if len(group) >= 6 and not self.says_summary[row]:
            # In a series that doubles, every row is about the sum of those above it.
            agrees &= abs(parts[-1] - parts[:-1].sum(axis=0)) > 0.1 * abs(parts[-1])
        if not agrees.any():
            return False
        is_most = 2 * agrees.sum() >= filled
        if self.says_summary[row] and is_most and not self.says_summary[group].any():
            return True
        digits = sum(evidence := self._evidence(total, parts, agrees))
        if self.says_summary[row]:
            return bool(digits >= 2)
        is_blank = (self.lacks_label[row] & ~self.lacks_label[group].any(axis=0)).any()
        if not is_last:
            return bool(is_most and digits >= (2 if is_blank else 4) and (is_blank or len(evidence) > 1))
        towers = len(group) >= 6 and (agrees & (abs(total) > 2.5 * abs(parts).max(axis=0))).any()
        if is_blank:
            return bool(towers or (is_most and digits >= 1))
        if towers and digits >= (2 if 2 * agrees.sum() > filled else 2.9):
            return True
        return bool(is_most and len(evidence) > 1 and len(group) > 2 and digits >= 2.5)

    def _next_subtotal(self, start: int) -> int | None:
        """The row that best adds up all from `start`, since an earlier one may come near by chance."""
        for length in (50, 1000, 20_000, len(self.values)):
            values, says = np.nan_to_num(self.values[start : start + length]), self.says_summary[start : start + length]
            sums = values.cumsum(axis=0) - values
            agrees = _is_near(values, sums)
            enough = np.maximum(np.where(says, 1, np.count_nonzero(values, axis=1) / 2), 1)
            offsets = np.flatnonzero(agrees.sum(axis=1) >= enough)
            digits = -np.log10(abs(1 - sums / values) + 1e-6).sum(axis=1, where=agrees)
            # A few will do, since each takes a pass over its group.
            for offset in offsets[np.argsort(-(digits + 2 * says)[offsets], kind="stable")][:10]:
                if self.adds_up(start + offset, np.arange(start, start + offset)):
                    return int(start + offset)
        return None

    def subtotals(self, first: int) -> Flags:
        """Of the groups that follow one another from the row `first`."""
        found, starts = np.zeros(len(self.values), bool), [first]
        sums_since = np.zeros((1, self.values.shape[1]))  # each of the latest starts

        def joins_groups(row: int) -> bool:
            """As a year's total follows that of its last quarter."""
            agreeing = _is_near(self.values[row], sums_since).sum(axis=1)
            if not self.says_summary[row] and 2 * agreeing.max() < np.isfinite(self.values[row]).sum():
                return False
            start = starts[agreeing.argmax() - len(agreeing)]
            return self.adds_up(row, start + np.flatnonzero(~found[start:row]), is_last=True)

        while self.has_labels and (row := self._next_subtotal(starts[-1])) is not None:
            found[row], sums_since = True, sums_since + np.nansum(self.values[starts[-1] : row], axis=0)
            while (row := row + 1) < len(found) and joins_groups(row):
                found[row] = True
            starts.append(row)
            sums_since = np.vstack([sums_since[-_MOST_GROUPS:], np.zeros(self.values.shape[1])])
        # Unless they say what they are, subtotals neither come alone nor stop after a few rows.
        stops_early = len(starts) < 5 and len(found) > 2 * starts[-1]
        return found & self.says_total if found.sum() == 1 or stops_early else found

    def totals(self) -> Flags:
        """Subtotals may be below their rows or above them, with the grand total at either end."""
        ways = [(self, slice(None)), (self.upside_down(), slice(None, None, -1))]
        found = max((rows.subtotals(first)[order] for first in (0, 1) for rows, order in ways), key=np.count_nonzero)
        for rows, order in ways:
            seen = found[order]  # a view
            seen[-1] = seen[-1] or rows.adds_up(len(seen) - 1, np.flatnonzero(~seen[:-1]), is_last=True)
        return found

    def towers_over(self, others: Flags, factor: float) -> Flags:
        """For each cell, whether it is that much larger than all of its column in the other rows."""
        return abs(self.values) > factor * np.nan_to_num(abs(self.values[others])).max(axis=0, initial=0)


def _may_have_totals(table: Table) -> bool:
    """Short groups show at a long table's ends, and a long group's total stands out at one of them."""
    if len(table) <= 4 * _GLANCE:
        return len(table) > 2
    is_far_in = np.ones(len(table), bool)
    is_far_in[:_GLANCE] = is_far_in[-_GLANCE:] = False
    rows, is_inner = _Rows.of(table.without(is_far_in)), np.ones(2 * _GLANCE, bool)
    is_inner[:3] = is_inner[-3:] = False
    is_rare_gap = rows.lacks_label & (rows.lacks_label.sum(axis=0) < 5)
    has_odd_label = (rows.says_summary | is_rare_gap.any(axis=1))[~is_inner].any()
    return bool(has_odd_label or rows.towers_over(is_inner, 2.5).any() or rows.totals().any())


def _refuse_wrong_total(table: Table, rows: _Rows, is_total: Flags) -> None:
    """For a row that is called a total and adds up nothing, at either end or among true totals."""
    left = np.flatnonzero(rows.says_total & ~is_total).tolist()
    if not left or not (left in ([0], [len(table) - 1]) or is_total.any()):
        return
    towers = rows.towers_over(~rows.says_total & ~is_total, 1.5)
    is_large = 2 * towers.sum(axis=1) > np.isfinite(rows.values).sum(axis=1)
    row = left[is_large[left].argmax()]
    label = next((cell.strip() for cell in map(str, table.cells.iloc[row]) if _TOTAL.search(cell)), "")
    if (is_large[row] and len(table) > 5) or (left == [len(table) - 1] and label.lower() == "total"):
        raise ValueError(
            f"{label!r} ({table.place(row)}) looks like a total, but is not the sum of other rows; "
            "delete that row, or rename it if it is data"
        )


@np.errstate(all="ignore")
def without_totals(table: Table) -> Table:
    if not _may_have_totals(table):
        return table
    rows = _Rows.of(table)
    is_total = rows.totals()
    _refuse_wrong_total(table, rows, is_total)
    if not is_total.any():
        return table
    places = listed(map(table.place, np.flatnonzero(is_total).tolist()), 4)
    return table.without(is_total, f"Skipped {counted(int(is_total.sum()), 'row')} with the total of others: {places}.")

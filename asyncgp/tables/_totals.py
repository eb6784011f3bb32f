"""Finds the rows that only add up other rows, by their sums."""

import contextlib
import re

import numpy as np
from numpy.typing import NDArray

from asyncgp._support._text import counted, listed
from asyncgp.tables._table import Table
from asyncgp.tables.columns._column import Column
from asyncgp.tables.spellings._cells import NUMBER

_MOST_COLUMNS = 30  # more would add no evidence
_LONGEST_GROUP = 20_000  # rows under one subtotal
_ROUNDING = 0.01  # how far a total may be from the sum of cells that were rounded for show
_TOTAL = re.compile(r"\b(?:(?:sub|sous)?-?total\w{0,2}|\w*summe|(?:ins)?gesamt\w*)\b", re.IGNORECASE)
_SUMMARY = re.compile(rf"{_TOTAL.pattern}|\b(?:sums?|all|overall|average|avg|mean)\b", re.IGNORECASE)

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def _step(values: Floats) -> float:
    """The place of the last digit that a column's cells use."""
    values = values[np.isfinite(values)][:300]
    places = (10.0**power for power in range(6, -7, -1))
    return next((place for place in places if np.allclose(np.round(values / place) * place, values, 1e-12, 0)), 0.0)


def _is_near(values: Floats, sums: Floats) -> Flags:
    return (abs(values - sums) <= _ROUNDING * abs(values)) & (values != 0)


class _Rows:
    """A table's numbers and labels, in the order in which a total follows the rows that it adds up."""

    def __init__(
        self, values: Floats, says_total: Flags, says_summary: Flags, lacks_label: Flags, has_words: bool
    ) -> None:
        self.may_have_groups = has_words or says_summary.any() or lacks_label.any()
        self.values, self.says_total, self.says_summary = values, says_total, says_summary
        self.lacks_label = lacks_label  # rows by the columns where a label would be
        self.steps = np.array([_step(column) for column in values.T])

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
        evidence, is_most = self._evidence(total, parts, agrees), 2 * agrees.sum() >= filled
        digits = sum(evidence)
        if self.says_summary[row]:
            return bool(digits >= 2 or (is_most and not self.says_summary[group].any()))
        is_blank = (self.lacks_label[row] & ~self.lacks_label[group].any(axis=0)).any()
        if not is_last:
            return bool(is_most and digits >= (2 if is_blank else 4) and (is_blank or len(evidence) > 1))
        towers = len(group) >= 6 and (agrees & (abs(total) > 2.5 * abs(parts).max(axis=0))).any()
        if is_blank:
            return bool(towers or (is_most and digits >= 1))
        return bool((towers and digits >= 2) or (is_most and len(evidence) > 1 and len(group) > 2 and digits >= 2.5))

    def _next_subtotal(self, start: int) -> int | None:
        """The first row that adds up all from `start`."""
        seen = 1
        for length in (50, 1000, _LONGEST_GROUP):
            values = np.nan_to_num(self.values[start : start + length])
            agreeing = _is_near(values, values.cumsum(axis=0) - values).sum(axis=1)
            enough = np.where(self.says_summary[start : start + length], 1, np.count_nonzero(values, axis=1) / 2)
            # A few will do, since each takes a pass over its group.
            for offset in np.flatnonzero((agreeing >= np.maximum(enough, 1))[seen:])[:20] + seen:
                if self.adds_up(start + offset, np.arange(start, start + offset)):
                    return int(start + offset)
            seen = length
        return None

    def totals(self) -> Flags:
        found = np.zeros(len(self.values), bool)
        starts, sums_before, running = [0], [np.zeros(self.values.shape[1])], np.zeros(self.values.shape[1])

        def adds_up_from(start: int, row: int) -> bool:
            return self.adds_up(row, start + np.flatnonzero(~found[start:row]), is_last=True)

        def joins_groups(row: int) -> bool:
            """As a year's total follows that of its last quarter."""
            agreeing = _is_near(self.values[row], running - np.array(sums_before)).sum(axis=1)
            is_likely = self.says_summary[row] or 2 * agreeing.max() >= np.isfinite(self.values[row]).sum()
            return bool(is_likely and adds_up_from(starts[agreeing.argmax()], row))

        while self.may_have_groups and (row := self._next_subtotal(starts[-1])) is not None:
            found[row], running = True, running + np.nansum(self.values[starts[-1] : row], axis=0)
            while (row := row + 1) < len(found) and joins_groups(row):
                found[row] = True
            starts.append(row)
            sums_before.append(running)
        if found.sum() == 1:  # subtotals do not come alone, unless they say what they are
            found &= self.says_total
        found[-1] = found[-1] or adds_up_from(0, len(found) - 1)
        return found


def _numbers(columns: list[Column]) -> list[Floats]:
    found = []
    for column in columns:
        with contextlib.suppress(ValueError):  # an ambiguous column is refused later, if it is used
            values = column.numbers().values
            found.append(np.where(np.isfinite(values), values, np.nan))
    return found


def _refuse_wrong_total(table: Table, values: Floats) -> None:
    """For a last row that is called a total, and is not the sum of the others."""
    is_largest = values[-1] > 1.5 * np.nan_to_num(values[:-1]).max(axis=0)
    if len(values) > 5 and 2 * is_largest.sum() > np.isfinite(values[-1]).sum():
        label = next(cell for cell in map(str, table.cells.iloc[-1]) if _TOTAL.search(cell))
        raise ValueError(
            f"{label!r} ({table.place(len(table) - 1)}) looks like a total, but is not the sum of the rows above it; "
            "delete that row, or rename it if it is data"
        )


def without_totals(table: Table) -> Table:
    """Totals and subtotals may be below their rows or above them."""
    columns = [Column(table, name) for name in table.names[:_MOST_COLUMNS]]
    numbers = _numbers([each for each in columns if each.kind == NUMBER])
    if len(table) < 3 or not numbers:
        return table
    labels = [each for each in columns if each.kind != NUMBER or each is columns[0]]
    values, lacks_label = np.column_stack(numbers), np.column_stack([each.is_blank() for each in labels])
    says = [np.logical_or.reduce([each.matches(words) for each in labels]) for words in (_TOTAL, _SUMMARY)]
    has_words = len(labels) > 1 or columns[0].kind != NUMBER
    with np.errstate(all="ignore"):
        below, above = (
            _Rows(values[order], says[0][order], says[1][order], lacks_label[order], has_words).totals()[order]
            for order in (slice(None), slice(None, None, -1))
        )
    is_total = max(below, above, key=np.count_nonzero)
    if says[0][-1] and not is_total[-1] and says[0][~is_total].sum() == 1:
        _refuse_wrong_total(table, values)
    if not is_total.any():
        return table
    places = listed(map(table.place, np.flatnonzero(is_total).tolist()), 4)
    return table.without(is_total, f"Skipped {counted(int(is_total.sum()), 'row')} with the total of others: {places}.")

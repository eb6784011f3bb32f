"""Finds the header and the data among a file's titles, units, totals and footnotes."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from asyncgp._support._text import counted, shortened
from asyncgp.tables.spellings._cells import EMPTY, NUMBER, WORD, kind_of, kind_of_column
from asyncgp.tables.spellings._numbers import split_bound
from asyncgp.tables.spellings._units import is_unit

# How much of each end of a file is looked at.
HEAD_ROWS, TAIL_ROWS = 500, 20

_SUMMARY = re.compile(r"(?:grand |sub)?totals?|sum|summe|gesamt|average|mean|median|std\.? ?dev\.?", re.IGNORECASE)


class Record(NamedTuple):
    """A row's cells as text, and the line on which it starts."""

    line: int  # from 1
    cells: Sequence[str]


class _Row(NamedTuple):
    """A record, with how well it suits the columns."""

    record: Record
    values: int  # cells that suit a column of numbers or dates
    words: int  # cells that do not
    is_full: bool


class Layout:
    """Judges rows by how well they suit the columns, as those are further down."""

    def __init__(self, head: Sequence[Record], header_line: int | None) -> None:
        head = [record for record in head if any(cell.strip() for cell in record.cells)]
        if not head:
            raise ValueError("it holds no table")
        body = [record.cells for record in head[len(head) // 2 :][-60:]]
        columns = list(itertools.zip_longest(*body, fillvalue=""))
        self._kinds = [kind_of_column(map(kind_of, column)) for column in columns]
        self._width = sum(kind != EMPTY for kind in self._kinds)
        self.notes: list[str] = []
        self.units: Sequence[str] = ()  # the cells of a row of units

        if header_line is None:
            self.header = self._find_header(head)
        else:
            self.header = next((record for record in head if record.line == header_line), None)
            if header_line and self.header is None:
                raise ValueError(f"--header must be a filled line near the top, or 0 for none, not {header_line}")
        below = head[head.index(self.header) + 1 :] if self.header else self._without_titles(head)
        if not below:
            raise ValueError("it has no rows below its header")
        if skipped := head.index(self.header or below[0]):
            self.notes.append(
                f"Skipped {counted(skipped, 'line')} above the table, from {_shown(head[0])}. --header overrides that."
            )
        if self.header and len(below) > 1 and self._is_units(self._judge(below[0], is_under_names=True)):
            self.notes.append(f"Skipped line {below[0].line}, which looks like units: {_shown(below[0])}.")
            self.units, below = below[0].cells, below[1:]
        self.sample, self.first_line = below, below[0].line

    def _judge(self, record: Record, *, is_under_names: bool = False) -> _Row:
        """Cells such as 10k and <5 may be names, but under a row of names they are values."""
        kinds = [kind_of(split_bound(cell)[1] if is_under_names else cell) for cell in record.cells]
        suits = [
            kind == usual
            or (usual.startswith(NUMBER) and (kind.startswith(NUMBER) if is_under_names else kind == NUMBER))
            for kind, usual in zip(kinds, self._kinds, strict=False)
            if kind != EMPTY and usual not in (EMPTY, WORD)
        ]
        filled = sum(bool(cell.strip()) for cell in record.cells)
        # pandas writes no name above its index.
        is_full = 2 * filled > self._width or (filled == 1 and self._width == 2 and not record.cells[0].strip())
        return _Row(record, sum(suits), len(suits) - sum(suits), is_full)

    def _find_header(self, head: Sequence[Record]) -> Record | None:
        rows: list[_Row] = []
        for record in head:
            is_under_names = bool(rows) and rows[-1].is_full and rows[-1].words > 0 and not rows[-1].values
            rows.append(row := self._judge(record, is_under_names=is_under_names))
            if row.is_full and row.values > row.words:
                break
        else:  # there are only words
            return next((row.record for row in rows if row.is_full), head[0])
        *above, first = rows
        # A sorted table may start with many rows that are unlike the rest. A list of settings has only two columns.
        early = [at for at, row in enumerate(above) if row.is_full and row.values >= row.words > 0]
        if self._width > 2 and len(early) > 5 and any(row.is_full and not row.values for row in above[: early[0]]):
            *above, first = rows = rows[: early[0] + 1]
        labels = [row for row in above if row.is_full and row.words > row.values]
        while len(labels) > 1 and _is_below(*labels[-2:]):
            labels.pop()
        following = head[len(rows) : len(rows) + 1]
        if _are_numbered_names(first.record) and following and not _are_numbered_names(following[0]):
            has_names = labels and len(_filled(labels[-1].record)) >= len(_filled(first.record))
            if not has_names:
                return first.record
        if labels:
            return labels[-1].record
        if first.words:
            return first.record
        return next((row.record for row in reversed(above) if row.is_full and row.words), None)

    def _without_titles(self, head: list[Record]) -> list[Record]:
        if all(kind in (EMPTY, WORD) for kind in self._kinds):
            return head
        rows = itertools.dropwhile(lambda row: not row.is_full and row.values <= row.words, map(self._judge, head))
        first = next(rows, None)
        return head[head.index(first.record) :] if first else head

    def _is_units(self, row: _Row) -> bool:
        # A lone word under a lone column of numbers is more likely a bad cell.
        return not row.values and (row.words > 1 or (row.words == 1 and _has_only_units(row.record)))

    def last_line(self, tail: Sequence[Record]) -> int:
        """Of the data, given the last lines of the file."""
        filled = [record for record in tail if record.line >= self.first_line and _filled(record)]
        while len(filled) > 1 and self._is_footer(filled[-1], filled[:-1]):
            footer = filled.pop()
            self.notes.append(f"Skipped line {footer.line}, which looks like a total or a note: {_shown(footer)}.")
        return filled[-1].line if filled else tail[0].line - 1

    def _is_footer(self, record: Record, above: list[Record]) -> bool:
        label, *others = _filled(record)
        follows_data = above[-1].line + 1 == record.line and not _SUMMARY.fullmatch(_filled(above[-1])[0].rstrip(":"))
        if label.lower() == "total" and others and follows_data and self._kinds[0] == WORD and len(above) > 1:
            return False  # it may be a company, so its sums decide
        if _SUMMARY.fullmatch(label.rstrip(":")):
            return all(label not in _filled(each) for each in [*above, *self.sample[: len(self.sample) // 2]])
        row = self._judge(record)
        return self._width > 1 and row.words > 0 and not row.values and not others and bool(record.cells[0].strip())


def _filled(record: Record) -> list[str]:
    return [cell.strip() for cell in record.cells if cell.strip()]


def _shown(record: Record) -> str:
    return repr(shortened(" ".join(_filled(record))))


def _has_only_units(record: Record) -> bool:
    return all(is_unit(cell) or kind_of(cell) == EMPTY for cell in _filled(record))


def _is_below(names: _Row, units: _Row) -> bool:
    """Whether the second of two rows of words only adds to the first. If not, the first is a title."""
    above, below = ([cell for cell in _filled(row.record) if kind_of(cell) != EMPTY] for row in (names, units))
    share_above, share = (sum(map(is_unit, cells)) / len(cells) for cells in (above, below))
    is_next = names.record.line + 1 == units.record.line
    if is_next and len(set(below)) < len(set(above)):
        return True
    if len(above) < len(below) or len(set(above)) < len(set(below)) or share_above > max(share, 0.5):
        return False
    if share == 1 or (is_next and share > 0.5):
        return True
    # A title with a comma in it, or a pair such as "Operator,Ann", has two cells. Units are mostly plurals.
    if is_next and not names.values and (share or len(above) > 2 or all(cell.endswith("s") for cell in below)):
        raise ValueError(
            f"the names could be on line {names.record.line}, {_shown(names.record)}, or on line {units.record.line}, "
            f"{_shown(units.record)}; say which with --header"
        )
    return False


def _are_numbered_names(record: Record) -> bool:
    """Years, or evenly spaced numbers after a name, or the 0, 1, 2 that pandas writes for want of names."""
    cells = _filled(record)
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    steps = {after - before for before, after in itertools.pairwise(numbers)}
    if not steps or min(steps) <= 0 or len(numbers) < sum(kind_of(cell) == NUMBER for cell in cells):
        return False
    if numbers[0] >= 1800 and numbers[-1] <= 2200:
        return True
    if len(numbers) < len(cells):
        return len(numbers) > 3 and len(steps) == 1
    return len(numbers) > 2 and numbers == list(range(len(numbers)))

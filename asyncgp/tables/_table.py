"""A table's named columns, whose cells are still as the file had them."""

import copy
import datetime
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from asyncgp._support._spreadsheets import first_cell
from asyncgp._support._text import counted
from asyncgp.tables._names import find_name, unique_names
from asyncgp.tables._options import ReadingOptions

Columns = Iterable[str | int]  # by name, or by position from 1


class Grid(NamedTuple):
    """What each format's reader gives."""

    cells: pd.DataFrame  # its index numbers the rows as the user would
    names: list[str] | None
    notes: Sequence[str] = ()
    row_word: str = "data row"
    decimal: str | None = None
    separator: str | None = None
    first_row: int | None = None  # of a text file's data in a spreadsheet, where a cell may hold several lines
    has_separator_line: bool = False
    indexes: int = 0  # how many of the last columns were a data frame's index
    has_exact_names: bool = False  # they are distinct, and their spacing must stay
    units: Sequence[str] = ()  # from a row below the names

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, decimal: str | None = None) -> "Grid":
        is_numbered = isinstance(frame.columns, pd.RangeIndex)
        names = None if is_numbered else [str(name) for name in frame.columns]
        cells = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
        if names is None:
            return cls(cells, None, decimal=decimal)
        indexes = {str(name): at for at, name in enumerate(frame.index.names) if name and str(name) not in names}
        cells = cells.assign(**{name: frame.index.get_level_values(at).array for name, at in indexes.items()})
        return cls(cells, [*names, *indexes], decimal=decimal, indexes=len(indexes))


@attrs.frozen
class Percentage:
    """A workbook's cell that holds 0.061 and shows 6.1%."""

    shown: float

    def __str__(self) -> str:
        return f"{as_text(self.shown)}%"


def as_text(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        return repr(float(cell)).removesuffix(".0")
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(cell)


class Table:
    """What `read_table` gives.

    cells: a data frame, indexed by each row's line in the file.
    notes: what was skipped or assumed, in sentences.
    units: by column, the cells of a row of units below the header, if there is one.
    """

    def __init__(self, grid: Grid, options: ReadingOptions) -> None:
        cells, given = grid.cells, grid.names or [""] * grid.cells.shape[1]
        kept = [at for at, name in enumerate(given) if name.strip() or cells.iloc[:, at].notna().any()]
        if options.names and len(options.names) != len(kept):
            raise ValueError(f"--names gives {len(options.names)}, but the table has {counted(len(kept), 'column')}")
        wanted = list(options.names or [given[at] for at in kept])
        self.names, renaming = (wanted, []) if grid.has_exact_names else unique_names(wanted)
        self.cells = (cells if len(kept) == len(given) else cells.iloc[:, kept]).set_axis(self.names, axis=1)
        self.units = {
            name: grid.units[at].strip() for name, at in zip(self.names, kept, strict=True) if at < len(grid.units)
        }
        self._indexes = grid.indexes
        self.has_names = bool(grid.names or options.names)
        self.notes = [*grid.notes, *renaming]
        if not self.has_names:
            self.notes.append(
                f"Found no header, so the columns are column1 to column{len(kept)}. --header or --names overrides that."
            )
        if grid.decimal == "," and options.decimal is None:
            self.notes.append("Read commas as decimal marks.")
        self.options, self.decimal, self.separator = options, grid.decimal, grid.separator
        self.row_word, self.has_separator_line = grid.row_word, grid.has_separator_line
        first_row = grid.first_row or (cells.index[0] if grid.row_word != "data row" else 2)
        # Where each column's first value is when the file is open in a spreadsheet.
        self.addresses = {name: first_cell(at, first_row) for name, at in zip(self.names, kept, strict=True)}

    def __len__(self) -> int:
        return len(self.cells)

    def find(self, column: str | int) -> str:
        """A column's name, from that name in any letter case or from its position, counting from 1."""
        if re.fullmatch(r"-\d+", str(column)):  # -1 is a data frame's last column, and not its index
            return find_name("column", column, self.names[: len(self.names) - self._indexes])
        return find_name("column", column, self.names)

    def without(self, rows: NDArray[np.bool_], *notes: str) -> "Table":
        rest = copy.copy(self)
        rest.cells, rest.notes = self.cells[~rows], [*self.notes, *notes]
        return rest

    def place(self, row: int) -> str:
        return f"{self.row_word} {self.cells.index[row]}"

    def __repr__(self) -> str:
        return f"<Table of {counted(len(self), 'row')} and {counted(len(self.names), 'column')}>"


def find_all(table: Table, columns: Columns) -> list[str]:
    return list(dict.fromkeys(map(table.find, [columns] if isinstance(columns, str | int) else columns)))

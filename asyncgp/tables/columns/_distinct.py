"""A column's distinct cells, so that each is read once, and messages that name one of them."""

import functools
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from asyncgp._support._text import counted, shortened
from asyncgp.tables._table import Table, as_text
from asyncgp.tables.spellings._cells import (
    DATE,
    EMPTY,
    NUMBER,
    USUAL_MISSING,
    WORD,
    folded,
    is_missing,
    kind_of,
    kind_of_column,
)
from asyncgp.tables.spellings._notations import split_multiple
from asyncgp.tables.spellings._numbers import CLOCK
from asyncgp.tables.spellings._units import is_unit, unit_key

_SAMPLE = 300
_SIGNS = re.compile(r"\*+|[-+]+")


class Values(NamedTuple):
    """A column as numbers or as moments."""

    values: NDArray[Any]  # NaN or NaT where a cell is missing or unreadable
    unreadable: NDArray[np.bool_]
    spelling: str = ""  # the unit of numbers, or the order of dates


def _kind_without_unit(text: str) -> str:
    """12 kg and 950 g are both numbers. Codes such as 12C and 14D stay unlike each other."""
    if not (kind := kind_of(text)).startswith(NUMBER) or kind == NUMBER:
        return kind
    unit = split_multiple(kind.removeprefix(NUMBER))[1]
    return NUMBER if is_unit(unit) or unit == CLOCK else NUMBER + unit_key(unit)


class ColumnCells:
    """A table's column, or other cells in its place."""

    def __init__(self, table: Table, name: str, cells: pd.Series | None = None) -> None:
        self.table, self.name, self._cells = table, name, table.cells[name] if cells is None else cells
        self._declared_missing = {folded(each) for each in table.options.missing}

    @property
    def _is_numeric(self) -> bool:
        return self._cells.dtype.kind in "iuf"

    def _is_missing(self, text: str, *, among_words: bool = False) -> bool:
        is_declared = bool(self._declared_missing) and folded(text) in self._declared_missing
        may_be_label = among_words and (text not in ("***", "--") or self._has_signs)
        return is_declared or is_missing(text, among_words=may_be_label)

    @functools.cached_property
    def _has_signs(self) -> bool:
        """Whether it has a scale such as *, ** and ***, or --, - and +. Alone, *** and -- are missing cells."""
        return sum(bool(_SIGNS.fullmatch(str(cell).strip())) for cell in self._distinct[1][:_SAMPLE]) > 1

    @functools.cached_property
    def sample(self) -> list[str]:
        """Filled cells from all the way down."""
        filled = self._cells.dropna()
        if isinstance(filled.dtype, pd.StringDtype):  # or a sparse column's sample might hold nothing else
            filled = filled[~filled.isin(USUAL_MISSING)]
        spread = np.unique(np.linspace(0, len(filled) - 1, min(len(filled), _SAMPLE)).astype(int))
        texts = (as_text(cell).strip() for cell in filled.iloc[spread])
        return [text for text in texts if not self._is_missing(text, among_words=True)]

    @functools.cached_property
    def kind(self) -> str:
        if self._is_numeric or self._cells.dtype.kind == "M":
            return EMPTY if self._cells.isna().all() else NUMBER if self._is_numeric else DATE
        kind = kind_of_column(map(functools.cache(_kind_without_unit), self.sample))
        return NUMBER if kind.startswith(NUMBER) else WORD if kind == EMPTY and self._has_signs else kind

    @functools.cached_property
    def _distinct(self) -> tuple[NDArray[np.intp], list[Any]]:
        """Each row's index into the distinct cells. An empty cell has the last, which is ''."""
        try:
            codes, cells = pd.factorize(self._cells)
        except TypeError:  # lists and the like
            codes, cells = pd.factorize(self._cells.map(str, na_action="ignore"))
        return codes, [*cells.tolist(), ""]

    @property
    def is_categorical(self) -> bool:
        """Whether a data frame has declared it so."""
        return isinstance(self._cells.dtype, pd.CategoricalDtype)

    @property
    def distinct_cells(self) -> int:
        return len(self._distinct[1]) - 1

    def _for_each_row(self, values: NDArray[Any], spelling: str) -> Values:
        codes, cells = self._distinct
        unreadable = pd.isna(values)
        unreadable[unreadable] = [not self._is_missing(as_text(cells[at]).strip()) for at in np.flatnonzero(unreadable)]
        return Values(values[codes], unreadable[codes], spelling)

    def _where(self, index: int) -> str:
        return f"in column {self.name!r}, {self.table.place(int(np.argmax(self._distinct[0] == index)))},"

    def refusal(self, rows: NDArray[np.bool_], why: str) -> ValueError:
        """Names the cell in the first of these rows."""
        return self._refusal(int(self._distinct[0][rows.argmax()]), why)

    def _refusal(self, index: int, why: str) -> ValueError:
        return ValueError(f"{shortened(as_text(self._distinct[1][index]).strip())!r} {self._where(index)} {why}")

    def matches(self, pattern: re.Pattern[str]) -> NDArray[np.bool_]:
        """The rows in whose text the pattern is found."""
        if self._cells.dtype.kind != "O":
            return np.zeros(len(self._cells), bool)
        if isinstance(self._cells.dtype, pd.StringDtype):  # far quicker
            has_case = not pattern.flags & re.IGNORECASE
            return np.asarray(self._cells.str.contains(pattern.pattern, case=has_case, na=False), bool)
        codes, cells = self._distinct
        return np.array([isinstance(cell, str) and bool(pattern.search(cell)) for cell in cells])[codes]

    def complaint(self, rows: NDArray[np.bool_], what: str) -> list[str]:
        """A note on the cells in these rows, if there are any."""
        if not rows.any():
            return []
        first = int(rows.argmax())
        example = f"{shortened(as_text(self._cells.iloc[first]))!r} ({self.table.place(first)})"
        cells = counted(int(rows.sum()), "cell")
        return [f"Column {self.name!r} has {cells} with {what}, such as {example}."]

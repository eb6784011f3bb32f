"""One column, read as numbers, dates or categories. Each distinct cell is read once."""

import collections
import contextlib
import decimal
import functools
import numbers
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from asyncgp._support._text import counted, shortened
from asyncgp.tables._cells import DATE, EMPTY, NUMBER, USUAL_MISSING, folded, is_missing, kind_of, kind_of_column, tidy
from asyncgp.tables._dates import as_iso, order_shown_by
from asyncgp.tables._numbers import Reading, ambiguity, decimal_shown_by, read_number
from asyncgp.tables._table import Table, as_text

_SAMPLE = 300
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?", re.ASCII)


class Values(NamedTuple):
    values: NDArray[Any]  # NaN or NaT where a cell is missing or unreadable
    unreadable: NDArray[np.bool_]
    spelling: str = ""  # the unit of numbers, or the order of dates


def category_key(label: str) -> str:
    """Another file may have 01 or 1.0 for 1, as its other cells decide whether pandas reads them as numbers."""
    key = folded(label)
    return as_text(float(key)) if _PLAIN_NUMBER.fullmatch(key) and len(key) < 16 else key


class Column:
    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name, self._cells = table, name, table.cells[name]
        self._declared_missing = {folded(each) for each in table.options.missing}

    @property
    def _is_numeric(self) -> bool:
        return self._cells.dtype.kind in "iuf"

    def _is_missing(self, text: str, *, among_words: bool = False) -> bool:
        is_declared = bool(self._declared_missing) and folded(text) in self._declared_missing
        return is_declared or is_missing(text, among_words=among_words)

    @functools.cached_property
    def sample(self) -> list[str]:
        """Filled cells from all the way down."""
        filled = self._cells.dropna()
        spread = np.unique(np.linspace(0, len(filled) - 1, min(len(filled), _SAMPLE)).astype(int))
        texts = (as_text(cell).strip() for cell in filled.iloc[spread])
        return [text for text in texts if not self._is_missing(text, among_words=True)]

    @functools.cached_property
    def kind(self) -> str:
        if self._is_numeric or self._cells.dtype.kind == "M":
            return EMPTY if self._cells.isna().all() else NUMBER if self._is_numeric else DATE
        kind = kind_of_column(map(kind_of, self.sample))
        return NUMBER if kind.startswith(NUMBER) else kind

    @property
    def decimal(self) -> str | None:
        """The decimal mark that its cells are written with, if anything shows it."""
        shown = None if self._is_numeric else decimal_shown_by(map(read_number, self.sample))
        return self.table.options.decimal or shown or self.table.decimal

    @functools.cached_property
    def _distinct(self) -> tuple[NDArray[np.intp], list[Any]]:
        """Each row's index into the distinct cells. An empty cell has the last, which is ''."""
        try:
            codes, cells = pd.factorize(self._cells)
        except TypeError:  # lists and the like
            codes, cells = pd.factorize(self._cells.map(str, na_action="ignore"))
        return codes, [*cells.tolist(), ""]

    def _for_each_row(self, values: NDArray[Any], spelling: str) -> Values:
        codes, cells = self._distinct
        unreadable = pd.isna(values)
        unreadable[unreadable] = [not self._is_missing(as_text(cells[at]).strip()) for at in np.flatnonzero(unreadable)]
        return Values(values[codes], unreadable[codes], spelling)

    def _where(self, index: int) -> str:
        return f"in column {self.name!r}, {self.table.place(int(np.argmax(self._distinct[0] == index)))},"

    def numbers(self) -> Values:
        if (plain := self._cells if self._is_numeric else self._plain_numbers()) is not None:
            read = Values(plain.to_numpy(float, na_value=np.nan, copy=True), np.zeros(len(plain), bool))
        else:
            read = self._numbers_from_text._replace(values=self._numbers_from_text.values.copy())
        for marker in filter(None, map(read_number, self.table.options.missing)):
            read.values[read.values == marker.value(self.table.decimal)] = np.nan
        return read

    def _plain_numbers(self) -> pd.Series | None:
        """If pandas can read every cell by itself, which is far quicker."""
        if not isinstance(self._cells.dtype, pd.StringDtype):
            return None
        cells, mark = self._cells.mask(self._cells.isin(USUAL_MISSING)), self.table.decimal or "."
        if not cells.dropna().str.fullmatch(rf"-?[0-9]+(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]+)?").all():
            return None
        return (cells.str.replace(",", ".") if mark == "," else cells).astype("float64[pyarrow]")

    @functools.cached_property
    def _numbers_from_text(self) -> Values:
        cells = self._distinct[1]
        values = np.full(len(cells), np.nan)
        readings: dict[int, Reading] = {}
        for index, cell in enumerate(cells):
            if isinstance(cell, str):
                # Most cells are plain. Only one like 1.234 may mean something else.
                if cell[-4:-3] != "." and _PLAIN_NUMBER.fullmatch(cell):
                    values[index] = float(cell)
                elif reading := read_number(cell):
                    readings[index] = reading
            elif isinstance(cell, numbers.Real | decimal.Decimal):
                with contextlib.suppress(OverflowError):
                    values[index] = float(cell)
            elif reading := read_number(as_text(cell)):
                readings[index] = reading
        mark = self.table.options.decimal or decimal_shown_by([*readings.values(), *map(read_number, self.sample)])
        mark = mark or self.table.decimal
        units = collections.Counter(reading.unit for reading in readings.values())
        units[""] += int(np.count_nonzero(~np.isnan(values)))
        unit = max(units, key=lambda each: (units[each], not each))
        for index, reading in readings.items():
            if reading.is_ambiguous and mark is None and "," in cells[index]:
                raise ambiguity(cells[index], self._where(index))
            if reading.unit in ("", unit):
                values[index] = reading.value(mark)
        return self._for_each_row(values, unit)

    @functools.cached_property
    def _plain_dates(self) -> NDArray[np.datetime64] | None:
        """If pandas can read every cell by itself, which is far quicker."""
        if self._declared_missing or not all(map(_ISO_DATE.match, self.sample)):
            return None
        moments = _in_utc(self._cells)
        return moments if np.isnat(moments).sum() == self._cells.isna().sum() else None

    def dates(self, usual_order: str = "") -> Values:
        """In UTC, where a date names its zone. `usual_order` serves if the dates do not show theirs."""
        if self._plain_dates is not None:
            return Values(self._plain_dates, np.zeros(len(self._cells), bool))
        texts = [as_text(cell).strip() for cell in self._distinct[1]]
        others = {at: text for at, text in enumerate(texts) if not _ISO_DATE.match(text) or text[-1] in "MmCT"}
        shown, doubtful = order_shown_by(others.values())
        order = self.table.options.dates or shown or usual_order
        if doubtful and not order:
            raise ValueError(
                f"{doubtful!r} {self._where(texts.index(doubtful))} could have the day or the month first; "
                "say which with --dates day-first or --dates month-first"
            )
        for index, text in others.items():
            texts[index] = as_iso(text, order) or ""
        moments = _in_utc(pd.Series(texts, dtype=object))
        if self._declared_missing:
            moments[[self._is_missing(as_text(cell)) for cell in self._distinct[1]]] = "NaT"
        return self._for_each_row(moments, order if doubtful else "")

    def categories(self) -> tuple[NDArray[np.intp], list[str]]:
        """Each row's index into the sorted labels, or -1. A label has its commonest spelling."""
        codes, cells = self._distinct
        labels = [tidy(as_text(cell)) for cell in cells]
        keys = [None if self._is_missing(label, among_words=True) else category_key(label) for label in labels]
        spellings: dict[str | None, str] = {}
        for index in np.argsort(-np.bincount(codes % len(cells), minlength=len(cells)), kind="stable"):
            spellings.setdefault(keys[index], labels[index])
        ordered = sorted(filter(None, spellings), key=_in_natural_order)
        positions: dict[str | None, int] = {key: position for position, key in enumerate(ordered)}
        return np.array([positions.get(key, -1) for key in keys])[codes], [spellings[key] for key in ordered]

    def complaint(self, rows: NDArray[np.bool_], what: str) -> list[str]:
        """A note on the cells in these rows, if there are any."""
        if not rows.any():
            return []
        first = int(rows.argmax())
        example = f"{shortened(as_text(self._cells.iloc[first]))!r} ({self.table.place(first)})"
        cells = counted(int(rows.sum()), "cell")
        return [f"Column {self.name!r} has {cells} with {what}, such as {example}."]


def _in_natural_order(key: str) -> tuple[float, str]:
    return float(key) if _PLAIN_NUMBER.fullmatch(key) else np.inf, key


def _in_utc(cells: pd.Series) -> NDArray[np.datetime64]:
    moments = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True, cache=False)
    return np.array(moments.dt.tz_localize(None), "datetime64[us]")

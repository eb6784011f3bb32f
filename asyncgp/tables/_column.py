"""One column, read as numbers, dates or categories. Each distinct cell is read once."""

import collections
import contextlib
import decimal
import functools
import numbers
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from asyncgp._support._text import counted, shortened
from asyncgp.tables._cells import DATE, EMPTY, NUMBER, USUAL_MISSING, folded, is_missing, kind_of, kind_of_column, tidy
from asyncgp.tables._dates import as_iso, century_shown_by, order_shown_by
from asyncgp.tables._notations import (
    AS_WRITTEN,
    doubtful_thousands,
    doubtful_time,
    in_notation,
    notation_shown_by,
    split_multiple,
)
from asyncgp.tables._numbers import Reading, ambiguity, decimal_shown_by, read_number, split_bound
from asyncgp.tables._table import Percentage, Table, as_text

_SAMPLE = 300
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?", re.ASCII)


class Values(NamedTuple):
    """A column as numbers or as moments."""

    values: NDArray[Any]  # NaN or NaT where a cell is missing or unreadable
    unreadable: NDArray[np.bool_]
    spelling: str = ""  # the unit of numbers, or the order of dates


def category_key(label: str) -> str:
    """Another file may have 01 or 1.0 for 1, as its other cells decide whether pandas reads them as numbers."""
    key = label if label == "NA" else folded(label)  # neither North America nor a missing cell is sodium
    return as_text(float(key)) if _PLAIN_NUMBER.fullmatch(key) and len(key) < 16 else key


class Column:
    """A table's column, or other cells in its place."""

    def __init__(self, table: Table, name: str, cells: pd.Series | None = None) -> None:
        self.table, self.name, self._cells = table, name, table.cells[name] if cells is None else cells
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
        if isinstance(filled.dtype, pd.StringDtype):  # or a sparse column's sample might hold nothing else
            filled = filled[~filled.isin(USUAL_MISSING)]
        spread = np.unique(np.linspace(0, len(filled) - 1, min(len(filled), _SAMPLE)).astype(int))
        texts = (as_text(cell).strip() for cell in filled.iloc[spread])
        return [text for text in texts if not self._is_missing(text, among_words=True)]

    @functools.cached_property
    def kind(self) -> str:
        if self._is_numeric or self._cells.dtype.kind == "M":
            return EMPTY if self._cells.isna().all() else NUMBER if self._is_numeric else DATE
        kinds = [kind_of(text) for text in self.sample]
        kind = kind_of_column(
            NUMBER + _unit_key(split_multiple(each.removeprefix(NUMBER))[1]) if each.startswith(NUMBER) else each
            for each in kinds
        )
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

    def refusal(self, row: int, why: str) -> ValueError:
        return self._refusal(int(self._distinct[0][row]), why)

    def _refusal(self, index: int, why: str) -> ValueError:
        return ValueError(f"{shortened(as_text(self._distinct[1][index]).strip())!r} {self._where(index)} {why}")

    def matches(self, pattern: re.Pattern[str]) -> NDArray[np.bool_]:
        """The rows in whose text the pattern is found."""
        if self._cells.dtype.kind != "O":
            return np.zeros(len(self._cells), bool)
        codes, cells = self._distinct
        return np.array([isinstance(cell, str) and bool(pattern.search(cell)) for cell in cells])[codes]

    def is_blank(self) -> NDArray[np.bool_]:
        return np.asarray(self._cells.isna())

    @property
    def holds_fractions(self) -> bool:
        """Whether its percentages are a workbook's, which only shows 0.061 as 6.1%."""
        return self._cells.dtype == object and any(isinstance(cell, Percentage) for cell in self._distinct[1])

    def bounds(self) -> tuple[NDArray[np.str_], "Column"] | None:
        """Each row's < or > or nothing, and the column without them, if it has numbers both with and without.

        Labels such as <=50K and >50K have no plain number beside them.
        """
        if self._cells.dtype.kind != "O":
            return None
        codes, cells = self._distinct
        parts = [
            split_bound(cell) if isinstance(cell, str) and not self._is_missing(cell) else ("", cell) for cell in cells
        ]
        signs = np.array([sign for sign, _ in parts])
        if (signs == "").all() or not any(not sign and read_number(as_text(cell)) for sign, cell in parts):
            return None
        bare = Column(self.table, self.name, pd.Series([cell for _, cell in parts], dtype=object).iloc[codes])
        return (signs[codes], bare) if bare.kind == NUMBER else None

    def numbers(self, notation: str | None = None, *, strict: bool = True) -> Values:
        """In the column's own notation, unless one is given. If `strict`, cells that do not go together are refused."""
        if (plain := self._plain_numbers) is not None:
            read = Values(plain.to_numpy(float, na_value=np.nan, copy=True), np.zeros(len(plain), bool))
        else:
            read = self._numbers_from_text(notation or self.notation, strict)
        for marker in filter(None, map(read_number, self.table.options.missing)):
            read.values[read.values == marker.value(self.table.decimal)] = np.nan
        return read

    @functools.cached_property
    def _plain_numbers(self) -> pd.Series | None:
        """If pandas can read every cell by itself, which is far quicker."""
        if self._is_numeric:
            return self._cells
        if not isinstance(self._cells.dtype, pd.StringDtype) or self._doubtful_thousands(self.table.decimal):
            return None
        cells, mark = self._cells.mask(self._cells.isin(USUAL_MISSING)), self.table.decimal or "."
        if not cells.dropna().str.fullmatch(rf"-?[0-9]+(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]+)?").all():
            return None
        return (cells.str.replace(",", ".") if mark == "," else cells).astype("float64[pyarrow]")

    def _doubtful_thousands(self, mark: str | None) -> str | None:
        texts = filter(read_number, self.sample)
        doubtful = None if self.table.options.decimal else doubtful_thousands(texts, mark or ".")
        # A workbook's or a data frame's own numbers are never in doubt.
        return doubtful if doubtful and doubtful in map(_stripped, self._distinct[1]) else None

    @property
    def notation(self) -> str | None:
        return None if self._plain_numbers is not None else notation_shown_by(self._readings[1].values())

    @functools.cached_property
    def _readings(self) -> tuple[NDArray[np.float64], dict[int, Reading]]:
        """Of the distinct cells: the values of the plain ones, and by index the readings of the others."""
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
            elif isinstance(cell, Percentage):
                readings[index] = Reading(cell.shown, cell.shown, "%")
            elif isinstance(cell, numbers.Real | decimal.Decimal):
                with contextlib.suppress(OverflowError):
                    values[index] = float(cell)
            elif reading := read_number(as_text(cell)):
                readings[index] = reading
        return values, readings

    def _checked_mark(self) -> str | None:
        cells, readings = self._distinct[1], self._readings[1]
        if mark := self.table.options.decimal or decimal_shown_by([*readings.values(), *map(read_number, self.sample)]):
            return mark
        doubtful = self._doubtful_thousands(self.table.decimal)
        for index in (index for index, reading in readings.items() if reading.is_ambiguous):
            if _stripped(cells[index]) == doubtful or (self.table.decimal is None and "," in as_text(cells[index])):
                raise ambiguity(cells[index], self._where(index))
        return self.table.decimal

    def _numbers_from_text(self, notation: str | None, strict: bool) -> Values:
        values, written = self._readings[0].copy(), self._readings[1]
        written = {
            at: each
            for at, each in written.items()
            if not self._declared_missing or not self._is_missing(as_text(self._distinct[1][at]))
        }
        readings = in_notation(written, notation, self._checked_mark())
        units = np.full(len(values), "", object)
        for index, reading in readings.items():
            values[index], units[index] = reading.value(None), reading.unit
        counts = collections.Counter(units[~np.isnan(values)])
        unit = max(counts, key=lambda each: (counts[each], not each), default="")
        is_other = np.array([_unit_key(each) not in ("", _unit_key(unit)) for each in counts], bool)
        is_other = np.isin(units, np.array(list(counts), object)[is_other])
        if strict:
            self._check_units(values, units, is_other, unit, notation)
            self._check_spellings(written, notation)
        values[is_other] = np.nan
        return self._for_each_row(values, unit)

    def _check_units(
        self,
        values: NDArray[np.float64],
        units: NDArray[Any],
        is_other: NDArray[np.bool_],
        unit: str,
        notation: str | None,
    ) -> None:
        """A bare number is in its neighbours' unit. Among bare numbers, a rare suffix is only a bad cell."""
        fix, rows = (
            "write the whole column in one way",
            np.bincount(self._distinct[0] % len(values), minlength=len(values)),
        )
        changes_size = {each: each == "%" or bool(split_multiple(each)[0]) for each in set(units)}
        if is_other.any():
            is_common = rows[is_other].sum() > max(1, rows[~np.isnan(values)].sum() / 10)
            if unit or is_common or any(changes_size[each] for each in units[is_other]):
                usual = f"is in {unit!r}" if unit else "has no unit"
                raise self._refusal(int(is_other.argmax()), f"is unlike most of the column, which {usual}; {fix}")
        is_bare = (units == "") & (abs(values) > 0) & ((abs(values) <= 1) | (unit != "%"))
        if changes_size.get(unit) and notation != AS_WRITTEN and is_bare.any():
            raise self._refusal(int(is_bare.argmax()), f"may or may not be in {unit!r}, as its neighbours are; {fix}")

    def _check_spellings(self, readings: Mapping[int, Reading], notation: str | None) -> None:
        if notation is None and (index := doubtful_time(readings)) is not None:
            raise self._refusal(index, "could be hours or minutes; write every time as h:mm:ss")
        texts = [_stripped(cell) for cell in self._distinct[1]]
        if "-" in texts and "-" not in self._declared_missing and any("(" in texts[index] for index in readings):
            why = "could be an accountant's zero or a missing cell; write 0, or add --missing=-"
            raise self._refusal(texts.index("-"), why)

    @functools.cached_property
    def _plain_dates(self) -> NDArray[np.datetime64] | None:
        """If pandas can read every cell by itself, which is far quicker."""
        if self._declared_missing or not all(map(_ISO_DATE.match, self.sample)):
            return None
        moments = _in_utc(self._cells)
        return moments if np.isnat(moments).sum() == self._cells.isna().sum() else None

    def dates(self, usual_order: str = "", first_year: int | None = None) -> Values:
        """In UTC, where a date names its zone. `usual_order` serves if the dates do not show theirs.

        Two-digit years stand for the hundred from `first_year`, or else for those that the dates show.
        """
        if self._plain_dates is not None:
            return Values(self._plain_dates, np.zeros(len(self._cells), bool))
        texts = [as_text(cell).strip() for cell in self._distinct[1]]
        others = {at: text for at, text in enumerate(texts) if not _ISO_DATE.match(text) or text[-1] in "MmCT"}
        shown, doubtful = order_shown_by(others.values())
        order = self.table.options.dates or shown or usual_order
        if doubtful and not order:
            why = "could have the day or the month first; say which with --dates day-first or --dates month-first"
            raise self._refusal(texts.index(doubtful), why)
        if first_year is None:
            first_year, undated = century_shown_by(others.values())
            if undated:
                raise self._refusal(texts.index(undated), "could be in either century; write years with four digits")
        for index, text in others.items():
            texts[index] = as_iso(text, order, first_year) or ""
        moments = _in_utc(pd.Series(texts, dtype=object))
        if self._declared_missing:
            moments[[self._is_missing(as_text(cell)) for cell in self._distinct[1]]] = "NaT"
        return self._for_each_row(moments, order if doubtful else "")

    def categories(self, *, keeps_na: bool) -> tuple[NDArray[np.intp], list[str]]:
        """Each row's index into the sorted labels, or -1. A label has its commonest spelling."""
        codes, cells = self._distinct
        labels = [tidy(as_text(cell)) for cell in cells]
        keys = [None if self._is_missing(label, among_words=True) else category_key(label) for label in labels]
        keys = keys if keeps_na else [None if key == "NA" else key for key in keys]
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


def _stripped(cell: Any) -> str:
    return cell.strip() if isinstance(cell, str) else ""


def _unit_key(unit: str) -> str:
    """The same for KG and kg, or day and days, but not for mW and MW, or ms and m."""
    key = unit if len(unit) < 2 or unit[0] in "mM" else unit.lower()
    return key.removesuffix("s") if len(key) > 2 else key


def _in_natural_order(key: str) -> tuple[float, str]:
    return float(key) if _PLAIN_NUMBER.fullmatch(key) else np.inf, key


def _in_utc(cells: pd.Series) -> NDArray[np.datetime64]:
    moments = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True, cache=False)
    return np.array(moments.dt.tz_localize(None), "datetime64[us]")

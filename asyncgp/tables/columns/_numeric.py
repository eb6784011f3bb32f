"""A column read as numbers, in one notation and one unit."""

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

from asyncgp.tables._table import Percentage, as_text
from asyncgp.tables.columns._distinct import ColumnCells, Values
from asyncgp.tables.spellings._cells import USUAL_MISSING
from asyncgp.tables.spellings._notations import (
    AS_WRITTEN,
    changes_size,
    doubtful_thousands,
    doubtful_time,
    in_notation,
    is_under_a_million,
    notation_shown_by,
)
from asyncgp.tables.spellings._numbers import CLOCK, Reading, ambiguity, decimal_shown_by, read_number
from asyncgp.tables.spellings._units import unit_key

PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?", re.ASCII)
_DASHES = ("-", "\u2013", "\u2014")
_ONE_WAY = "write the whole column in one way"


def _stripped(cell: Any) -> str:
    return cell.strip() if isinstance(cell, str) else ""


class _Quantities(NamedTuple):
    """A value and a unit for each distinct cell, and the unit that most of them have."""

    values: NDArray[np.float64]
    units: NDArray[Any]
    unit: str

    @property
    def has_other_unit(self) -> NDArray[np.bool_]:
        """A bare number is taken to be in its neighbours' unit."""
        others = [each for each in set(self.units) if unit_key(each) not in ("", unit_key(self.unit))]
        return np.isin(self.units, np.array(others, object))


class NumberCells(ColumnCells):
    """A column's cells, with the numbers that they spell."""

    def numbers(self, notation: str | None = None) -> Values:
        """In the column's own notation, unless one is given. A cell in another unit than most is unreadable."""
        if (plain := self._plain_numbers) is not None:
            read = Values(plain.to_numpy(float, na_value=np.nan, copy=True), np.zeros(len(plain), bool))
        else:
            found = self._quantities(notation or self.notation)
            read = self._for_each_row(np.where(found.has_other_unit, np.nan, found.values), found.unit)
        for marker in filter(None, map(read_number, self.table.options.missing)):
            read.values[read.values == marker.value(self.table.decimal)] = np.nan
        return read

    def check_numbers(self) -> None:
        """Before a fit, which would lose the rows in another unit. Among bare numbers, a rare suffix is only a slip."""
        if self._plain_numbers is not None:
            return
        found, codes = self._quantities(self.notation), self._distinct[0]
        is_other = found.has_other_unit
        is_common = is_other[codes].sum() > max(1, np.isfinite(found.values)[codes].sum() / 10)
        if is_other.any() and (found.unit or is_common or any(map(changes_size, found.units[is_other]))):
            usual = f"is in {found.unit!r}" if found.unit else "has no unit"
            raise self._refusal(int(is_other.argmax()), f"is unlike most of the column, which {usual}; {_ONE_WAY}")
        self.check_spellings()

    def check_spellings(self, notation: str | None = None) -> None:
        """Refuses a cell that has two meanings beside the others."""
        if self._plain_numbers is not None:
            return
        notation, readings = notation or self.notation, self._readings[1]
        values, units, unit = self._quantities(notation)
        is_bare = (units == "") & (abs(values) > 0)
        if unit == "%":  # only a small one could be a fraction
            is_bare &= abs(values) <= 1
        elif unit == CLOCK and notation is None:  # only a large one could be minutes or seconds
            is_bare &= values > 2 * values[units == CLOCK].max()
        if changes_size(unit) and notation != AS_WRITTEN and is_bare.any():
            raise self._refusal(int(is_bare.argmax()), f"may or may not be in {unit!r}, as others are; {_ONE_WAY}")
        if notation is None and (index := doubtful_time(readings)) is not None:
            raise self._refusal(index, "could be hours or minutes; write every time as h:mm:ss")
        texts = [_stripped(cell) for cell in self._distinct[1]]
        dash = next((each for each in _DASHES if each in texts and each not in self._declared_missing), None)
        if dash and any("(" in texts[index] for index in readings):
            why = f"could be an accountant's zero or a missing cell; write 0, or add --missing={dash}"
            raise self._refusal(texts.index(dash), why)

    @property
    def decimal(self) -> str | None:
        """The decimal mark that its cells are written with, if anything shows it."""
        shown = None if self._is_numeric else decimal_shown_by(map(read_number, self.sample))
        return self.table.options.decimal or shown or self.table.decimal

    @property
    def holds_fractions(self) -> bool:
        """Whether its percentages are a workbook's, which only shows 0.061 as 6.1%."""
        return self._cells.dtype == object and any(isinstance(cell, Percentage) for cell in self._distinct[1])

    @functools.cached_property
    def _plain_numbers(self) -> pd.Series | None:
        """If pandas can read every cell by itself, which is far quicker."""
        if self._is_numeric:
            return self._cells
        if not isinstance(self._cells.dtype, pd.StringDtype) or self._doubtful_thousands:
            return None
        cells, mark = self._cells.mask(self._cells.isin(USUAL_MISSING)), self.table.decimal or "."
        if not cells.dropna().str.fullmatch(rf"-?[0-9]+(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]+)?").all():
            return None
        return (cells.str.replace(",", ".") if mark == "," else cells).astype("float64[pyarrow]")

    @functools.cached_property
    def _doubtful_thousands(self) -> str | None:
        mark = self.table.decimal or "."
        # The sample spares most columns a look at every cell.
        if self.table.options.decimal or not all(map(is_under_a_million, filter(read_number, self.sample))):
            return None
        cells = self._distinct[1]
        doubtful = doubtful_thousands(filter(read_number, (as_text(cell).strip() for cell in cells)), mark)
        # A workbook's or a data frame's own numbers are never in doubt.
        return doubtful if doubtful and doubtful in map(_stripped, cells) else None

    @functools.cached_property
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
                if cell[-4:-3] != "." and PLAIN_NUMBER.fullmatch(cell):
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
        if self._declared_missing:
            readings = {at: each for at, each in readings.items() if not self._is_missing(as_text(cells[at]))}
        return values, readings

    @functools.cached_property
    def _mark(self) -> str | None:
        cells, readings = self._distinct[1], self._readings[1]
        if mark := self.table.options.decimal or decimal_shown_by([*readings.values(), *map(read_number, self.sample)]):
            return mark
        doubtful = self._doubtful_thousands
        for index in (index for index, reading in readings.items() if reading.is_ambiguous):
            if _stripped(cells[index]) == doubtful or (self.table.decimal is None and "," in as_text(cells[index])):
                raise ambiguity(cells[index], self._where(index))
        return self.table.decimal

    def _quantities(self, notation: str | None) -> _Quantities:
        if notation not in self._by_notation:
            values = self._readings[0].copy()
            units = np.full(len(values), "", object)
            for index, (value, unit) in in_notation(self._readings[1], notation, self._mark).items():
                values[index], units[index] = value, unit
            counts = collections.Counter(units[~np.isnan(values)])
            unit = max(counts, key=lambda each: (counts[each], not each), default="")
            self._by_notation[notation] = _Quantities(values, units, unit)
        return self._by_notation[notation]

    @functools.cached_property
    def _by_notation(self) -> dict[str | None, _Quantities]:
        return {}

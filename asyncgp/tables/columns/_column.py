"""One column, read as numbers, dates or categories."""

import functools
import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from asyncgp.tables._table import as_text
from asyncgp.tables.columns._distinct import Values
from asyncgp.tables.columns._numeric import PLAIN_NUMBER, NumberCells
from asyncgp.tables.spellings._cells import NUMBER, folded, tidy
from asyncgp.tables.spellings._dates import as_iso, century_shown_by, order_shown_by
from asyncgp.tables.spellings._numbers import read_number, split_bound

_BOUND_SIGN = re.compile("[<>≤≥]")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def category_key(label: str) -> str:
    """Another file may have 01 or 1.0 for 1, as its other cells decide whether pandas reads them as numbers."""
    key = label if label == "NA" else folded(label)  # neither North America nor a missing cell is sodium
    return as_text(float(key)) if PLAIN_NUMBER.fullmatch(key) and len(key) < 16 else key


class Column(NumberCells):
    """A table's column, which can be read in any of the ways that an input or a target needs."""

    def bounds(self) -> tuple[NDArray[np.str_], "Column"] | None:
        """Each row's < or > or nothing, and the column without them, if it has numbers both with and without.

        Labels such as <=50K and >50K have no plain number beside them.
        """
        if not self.matches(_BOUND_SIGN).any():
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
            first_year, undated = century_shown_by(texts if others else ())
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


def _in_natural_order(key: str) -> tuple[float, str]:
    return float(key) if PLAIN_NUMBER.fullmatch(key) else np.inf, key


def _in_utc(cells: pd.Series) -> NDArray[np.datetime64]:
    moments = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True, cache=False)
    return np.array(moments.dt.tz_localize(None), "datetime64[us]")

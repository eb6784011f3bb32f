"""From a file of any format, or from data in memory, to a `Table`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from asyncgp.tables._limits import check_bytes
from asyncgp.tables._options import ReadingOptions
from asyncgp.tables._table import Grid, Table
from asyncgp.tables._totals import without_totals
from asyncgp.tables.formats._delimited import read_delimited

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")


def _read_grid(path: Path, options: ReadingOptions, verbatim: bool) -> Grid:
    check_bytes(path.stat().st_size)
    if path.suffix.lower() in _WORKBOOKS:
        from asyncgp.tables.formats._workbooks import read_workbook

        return read_workbook(path, options)
    if options.sheet is not None:
        raise ValueError("--sheet is only for workbooks")
    if path.suffix.lower() in _PARQUET:
        from asyncgp.tables.formats._parquet import read_parquet

        return Grid.of_frame(read_parquet(path), options.decimal)
    return read_delimited(path, options, verbatim)


def read_table(path: str | os.PathLike[str], *, verbatim: bool = False, **options: Any) -> Table:
    """Reads a text table, a workbook or a Parquet file. The options settle what the file leaves open.

    separator: one character, "tab", or "space" for any run of spaces and tabs.
    decimal: "." or ",".
    header: the line that has the names, from 1, or 0 for none.
    names: a name for each column, in place of the file's.
    dates: "day-first" or "month-first".
    missing: more spellings of a missing cell, such as "-999".
    sheet: a name, or a position from 1. By default the first visible one that holds a table.
    encoding: by default UTF-8.
    verbatim: keeps a text file's cells as text, so that 007 stays 007. It is slower.
    """
    settings = ReadingOptions(**options)
    try:
        grid = _read_grid(Path(path), settings, verbatim)
        if grid.cells.empty:
            raise ValueError("it has no rows")
        return without_totals(Table(grid, settings))
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    except OSError as error:
        raise type(error)(f"cannot read {path}: {error.strerror or error}") from None


def as_table(source: Any, *, keeps_totals: bool = True) -> Table:
    """From a table, a path, a data frame or a dict of columns. `keeps_totals` is about the last two."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        return read_table(source)
    if not isinstance(source, pd.DataFrame | Mapping) and hasattr(source, "columns"):
        source = {name: list(source[name]) for name in source.columns}
    table = Table(Grid.of_frame(pd.DataFrame(source)), ReadingOptions())
    return table if keeps_totals else without_totals(table)

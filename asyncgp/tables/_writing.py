"""A table as CSV, with columns added, in the style of the file that it came from."""

import csv
import re
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

import pandas as pd

from asyncgp._support._text import printable
from asyncgp.tables._table import Table, as_text
from asyncgp.tables.spellings._numbers import read_number

_CELLS_AT_A_TIME = 500_000
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SURELY_HARMLESS = r"-?[0-9.,]*|[0-9A-Za-z][ -~]*"


def _defused(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, and a terminal obeys control characters."""
    text = _CONTROL.sub(lambda found: printable(found[0]), text)
    start = text.lstrip()
    return f"'{text}" if start.startswith(("=", "+", "-", "@")) and len(start) > 1 and not read_number(text) else text


def _as_cells(column: pd.Series, decimal: str) -> Iterable[str]:
    def written(cell: Any) -> str:
        return as_text(cell).replace(".", decimal) if isinstance(cell, float) else _defused(as_text(cell))

    if not isinstance(column.dtype, pd.StringDtype):
        return map(written, column.astype(object).to_numpy(na_value=""))
    column = column.fillna("")
    # One search of the whole column spares a look at each cell.
    is_harmless = column.str.fullmatch(f"(?:{_SURELY_HARMLESS})").all()
    return list(column.to_numpy()) if is_harmless else map(_defused, column.to_numpy())


def _unused_name(name: str, taken: Iterable[str]) -> str:
    return _unused_name(f"{name}_new", taken) if name in taken else name


def write_csv(table: Table, added: Mapping[str, Any], output: TextIO) -> None:
    separator = table.separator if table.separator in (";", "\t") else ","
    decimal = "," if table.decimal == "," else "."
    columns = [*(table.cells[name] for name in table.names), *map(pd.Series, added.values())]
    writer = csv.writer(output, delimiter=separator, lineterminator="\n")
    writer.writerow(map(_defused, [*table.names, *(_unused_name(name, table.names) for name in added)]))
    step = _CELLS_AT_A_TIME // len(columns)
    for start in range(0, len(table), step):
        writer.writerows(zip(*(_as_cells(each.iloc[start : start + step], decimal) for each in columns), strict=True))

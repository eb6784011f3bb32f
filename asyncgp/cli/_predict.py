"""`asyncgp predict`."""

import argparse
import csv
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

import asyncgp as gp
from asyncgp._output import check_outputs
from asyncgp._text import printable
from asyncgp.cli._messages import tell
from asyncgp.cli._model_options import chosen_model, chosen_output
from asyncgp.cli._table_options import reading_options
from asyncgp.tables._numbers import read_number
from asyncgp.tables._table import as_text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SUSPECT = re.compile(rf"(?:^|\n)\s*(?:[=+@]|-(?![\d.,]+(?:\n|$)))|{_CONTROL.pattern}")


def _defused(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, and a terminal obeys control characters."""
    text = _CONTROL.sub(lambda found: printable(found[0]), text)
    start = text.lstrip()
    return f"'{text}" if start.startswith(("=", "+", "-", "@")) and len(start) > 1 and not read_number(text) else text


def _as_cells(values: Iterable[Any], decimal: str) -> list[str]:
    column = pd.Series(values)
    cells = column.astype(object).where(column.notna(), "").tolist()
    texts = [cell if type(cell) is str else as_text(cell) for cell in cells]
    if decimal != ".":
        texts = [
            text.replace(".", decimal) if isinstance(cell, float) else text
            for cell, text in zip(cells, texts, strict=True)
        ]
    # One search of the whole column spares a look at each cell.
    return list(map(_defused, texts)) if column.dtype.kind != "f" and _SUSPECT.search("\n".join(texts)) else texts


def _unused_name(name: str, taken: list[str]) -> str:
    return _unused_name(f"{name}_new", taken) if name in taken else name


def predict(options: argparse.Namespace) -> None:
    check_outputs([options.output], [options.model, options.file])
    model = chosen_model(options)
    table = gp.read_table(options.file, verbatim=True, **reading_options(options))
    tell(*table.notes)
    values, notes = model._apply(table)
    added = {"prediction": model._labels(values) if model.classes else values}
    added |= {f"probability of {label}": values[:, index] for index, label in enumerate(model.classes)}

    # The result should open in whatever the file came from.
    separator = table.separator if table.separator in (";", "\t") else ","
    decimal = "," if table.decimal == "," else "."
    names = [*table.names, *(_unused_name(name, table.names) for name in added)]
    columns = [_as_cells(column, decimal) for column in [*(table.cells[name] for name in table.names), *added.values()]]
    with chosen_output(options) as output:
        writer = csv.writer(output, delimiter=separator, lineterminator="\n")
        writer.writerow(map(_defused, names))
        writer.writerows(zip(*columns, strict=True))
    tell(*notes)

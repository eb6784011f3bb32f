"""Splits the first lines of a text table, and finds what separates its cells."""

import collections
import csv
import re
from collections.abc import Sequence

from asyncgp.tables._options import WHITESPACE
from asyncgp.tables.formats._layout import Record
from asyncgp.tables.spellings._cells import WORD, kind_of

ONE_COLUMN = "\x1f"  # a separator that no file has
_CANDIDATES = ("\t", ";", "|", ",", WHITESPACE)  # a tie goes to the one least likely to occur by chance
_UNSPLIT = re.compile(r"[\t;|,]|\d\.? +[-+.]?\d")


def split(lines: Sequence[str], separator: str, first_line: int = 1) -> list[Record]:
    if separator == WHITESPACE:
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    records, line = [], first_line
    for cells in reader:
        records.append(Record(line, cells))
        line = first_line + reader.line_num
    return records


def _merit(lines: Sequence[str], separator: str) -> float:
    """The share of rows that have the usual number of cells, less the share of cells that look like several."""
    try:
        rows = [record.cells for record in split(lines, separator) if record.cells]
    except csv.Error:  # one cell is enormous
        return -1
    widths = collections.Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths or 5 * widths.total() < len(rows):
        return -1
    width = max(widths, key=lambda each: (widths[each], each))
    table = rows[next(index for index, cells in enumerate(rows) if len(cells) == width) :]
    if 2 * sum(len(cells) > 1 for cells in table) <= len(table):
        return -1
    cells = [cell for row in table[-20:] for cell in row[:100]]
    unsplit = sum(bool(_UNSPLIT.search(cell)) and kind_of(cell) == WORD for cell in cells)
    # Lines above the table count half against it, so that a footnote alone is no table.
    return 2 * widths[width] / (len(table) + len(rows)) - unsplit / len(cells)


def find_separator(lines: Sequence[str]) -> str:
    filled = [line.strip() for line in lines if line.strip()]
    if len(filled) > 1 and "," not in filled[0] and kind_of(filled[0]) == WORD:
        is_one_number = re.compile(r"-?[\d.]+(,\d+)?").fullmatch
        if all(map(is_one_number, filled[1:])):
            return ONE_COLUMN
    text = "".join(lines)
    present = (each for each in _CANDIDATES if each in text or (each == WHITESPACE and "\t" in text))
    merits = {ONE_COLUMN: -1.0} | {separator: _merit(lines, separator) for separator in present}
    return max(merits, key=merits.__getitem__)

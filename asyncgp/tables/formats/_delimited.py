"""Tables in text files. The two ends are inspected here, and pandas reads what lies between."""

import csv
import functools
import itertools
import warnings
from collections.abc import Container
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
from numpy.typing import NDArray

from asyncgp._support._csv import read_csv
from asyncgp._support._text import counted
from asyncgp.tables._limits import check_shape
from asyncgp.tables._options import WHITESPACE, ReadingOptions
from asyncgp.tables._table import Grid
from asyncgp.tables.formats._layout import Layout, Record
from asyncgp.tables.formats._separators import ONE_COLUMN, find_separator, split
from asyncgp.tables.formats._text import Text
from asyncgp.tables.spellings._cells import NUMBER, USUAL_MISSING, is_missing, kind_of
from asyncgp.tables.spellings._notations import doubtful_thousands
from asyncgp.tables.spellings._numbers import ambiguity, decimal_shown_by, read_number

_SAMPLED_CELLS = 3000


def _header_in_comment(lines: list[str], layout: Layout, separator: str) -> Record | None:
    """numpy's `savetxt` and gnuplot's users write the names so."""
    line = layout.first_line - 1
    if line < 1 or not lines[line - 1].startswith("#"):
        return None
    (header,) = split([lines[line - 1].lstrip("#").lstrip(" ")], separator, line)
    return header if len(header.cells) == len(layout.sample[0].cells) and ":" not in header.cells[0] else None


def _decimal(sample: list[Record], separator: str) -> str | None:
    cells = list(itertools.islice(((record.line, cell) for record in sample for cell in record.cells), _SAMPLED_CELLS))
    readings = [read_number(cell) for _, cell in cells]
    decimal = decimal_shown_by(readings)
    if decimal is None and separator == ";":  # where 1.234 is as likely to be over a thousand
        for (line, cell), reading in zip(cells, readings, strict=True):
            if reading and reading.is_ambiguous and "." in cell:
                raise ambiguity(cell, f"on line {line}")
    return decimal


def _too_wide(lines: list[str], separator: str, first_line: int, width: int) -> ValueError:
    for record in split(lines, separator, first_line):
        if len(record.cells) > width:
            return ValueError(
                f"line {record.line} has {len(record.cells)} cells, but the table has {counted(width, 'column')}; "
                "put quotes around a cell that holds the separator, or give --separator or --header"
            )
    return ValueError("a quotation mark opens a cell and is never closed")


def _text_columns(sample: list[Record], decimal: str | None) -> list[int]:
    """Those that pandas must leave alone: it would take the region NA for a gap, and 1.250 for 1.25 unasked."""
    found = []
    for position, column in enumerate(itertools.zip_longest(*(record.cells for record in sample), fillvalue="")):
        filled = (cell.strip() for cell in column if not is_missing(cell.strip()))
        first = next(filled, "")
        if kind_of(first) != NUMBER or doubtful_thousands(itertools.chain([first], filled), decimal or "."):
            found.append(position)
    return found


def _has_fractions(values: NDArray[np.float64]) -> bool:
    return bool((np.floor(values) < values).any())


def _changing_columns(cells: pd.DataFrame, rows: int) -> set[int]:
    """Those with small whole numbers in the first rows, and further down perhaps thousands such as 1.250."""
    floats = {at: column.to_numpy() for at, column in cells.items() if column.dtype == float}
    changing = [at for at, values in floats.items() if not _has_fractions(values[:rows]) and _has_fractions(values)]
    return {at for at in changing if 100 <= abs(cells[at]).max() < 1000}


def _parse(
    text: Text, lines: range, separator: str, decimal: str | None, width: int, texts: Container[int]
) -> pd.DataFrame:
    as_text = [at for at in range(width) if at in texts]
    read = functools.partial(
        read_csv,
        sep=r"\s+" if separator == WHITESPACE else separator,
        decimal="," if decimal == "," != separator else ".",
        header=None,
        names=list(range(width)),
        index_col=False,
        # pandas fills this type directly, but makes a Python object of each cell on the way to its own strings.
        dtype=dict.fromkeys(as_text, pd.ArrowDtype(pyarrow.large_string())),
        na_values={at: [""] if at in texts else USUAL_MISSING for at in range(width)} if as_text else USUAL_MISSING,
        keep_default_na=False,
        skipinitialspace=text.has_spaces(lines),  # it slows the parser
        skip_blank_lines=False,
    )
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            # A column that turns to words part of the way down is read again cell by cell.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            # Given a path, pandas reads on several threads, but it leaves Windows' line breaks in the cells.
            if path := text.path_for(lines):
                cells = read(path, skiprows=lines.start - 1, encoding=text.encoding, compression=None)
            if not path or len(cells) != len(lines):
                cells = read(text.part(lines))
    except (pd.errors.ParserError, pd.errors.ParserWarning):
        raise _too_wide(text.lines[lines.start - 1 :], separator, lines.start, width) from None
    for at in as_text:
        cells[at] = pd.arrays.ArrowStringArray(pyarrow.array(cells[at]))
    if len(cells) == len(lines):
        cells.index = lines
    else:  # some cells hold line breaks
        cells.index = [record.line for record in split(text.lines[lines.start - 1 :], separator, lines.start)][
            : len(cells)
        ]
    return cells


def _without_blank_lines(cells: pd.DataFrame, text: Text) -> pd.DataFrame:
    """A line of bare separators stays, as a row whose cells are all missing."""
    if not (lacks_last := cells.iloc[:, -1].isna()).any():
        return cells
    suspects = cells[lacks_last]
    suspects = suspects.index[suspects.iloc[:, 1:].isna().all(axis=1)]
    blank = [line for line in suspects if not text.lines[line - 1].strip()]
    return cells.drop(index=blank) if blank else cells


def _check_alignment(cells: pd.DataFrame, text: Text) -> None:
    """With only spaces between cells, nothing shows which one a short line lacks."""
    width = cells.shape[1]
    for line in cells.index[cells.iloc[:, -1].isna()]:
        if (count := len(split([text.lines[line - 1]], WHITESPACE)[0].cells)) < width:
            raise ValueError(
                f"line {line} has {counted(count, 'cell')} between spaces, but the table has {width} columns; "
                "mark a missing cell with ?, put quotes around text with spaces, or give --separator or --header"
            )


def _has_row_names(names: list[str], sample: list[Record], separator: str) -> bool:
    """R's `write.table` gives each row a name, and that column none."""
    if separator not in (WHITESPACE, "\t") or any(len(record.cells) != len(names) + 1 for record in sample):
        return False
    firsts = [record.cells[0] for record in sample]
    are_words = len(set(firsts)) == len(firsts) and NUMBER not in map(kind_of, firsts)
    return are_words or firsts == [str(number + 1) for number in range(len(firsts))]


def read_delimited(path: Path, options: ReadingOptions, as_text: bool) -> Grid:
    try:
        return _read(Text(path, options.encoding), options, as_text)
    except csv.Error:
        raise ValueError(
            f"a cell may have at most {csv.field_size_limit():,} characters; is a quotation mark never closed?"
        ) from None


def _lay_out(text: Text, options: ReadingOptions) -> tuple[Layout, str]:
    lines = list(text.head)
    if options.header and options.header <= len(lines):
        lines[options.header - 1] = text.head_with_comments[options.header - 1].removeprefix("# ")
    separator = options.separator or text.hinted_separator or find_separator(lines[max((options.header or 0) - 1, 0) :])
    head = split(lines, separator)
    check_shape(text.line_count, max((len(record.cells) for record in head), default=0))
    layout, comments = Layout(head, options.header), text.comments
    if layout.header is None and options.header is None:
        layout.header = _header_in_comment(text.head_with_comments, layout, separator)
        if layout.header:
            comments -= 1
            layout.notes.append(
                f"Took the names from the comment on line {layout.header.line}. --header 0 overrides that."
            )
    if comments > 0:
        layout.notes.append(f"Skipped {counted(comments, 'comment line')}.")
    return layout, separator


def _last_line(text: Text, layout: Layout, separator: str) -> int:
    tail = text.tail
    if any(line.count('"') % 2 for line in tail):  # it may begin inside a cell
        return text.line_count
    return layout.last_line(split(tail, separator, text.line_count - len(tail) + 1))


def _read(text: Text, options: ReadingOptions, as_text: bool) -> Grid:
    layout, separator = _lay_out(text, options)
    lines = range(layout.first_line, _last_line(text, layout, separator) + 1)
    sample = [record for record in layout.sample if record.line in lines]
    names = list(layout.header.cells) if layout.header else None
    if names and _has_row_names(names, sample, separator):
        names.insert(0, "")
    width = len(names or sample[0].cells)
    # Empty cells may trail past the last name.
    padded = max([width, *(len(record.cells) for record in sample if not "".join(record.cells[width:]).strip())])
    decimal = options.decimal or _decimal(sample, separator)
    texts = range(padded) if as_text else set(_text_columns(sample, decimal))
    cells = _parse(text, lines, separator, decimal, padded, texts)
    if changing := _changing_columns(cells, len(sample)):
        cells = _parse(text, lines, separator, decimal, padded, {*texts, *changing})
    if padded > width and cells.iloc[:, width:].notna().any(axis=None):
        trimmed = [line.rstrip(separator) for line in text.lines[lines.start - 1 :]]
        raise _too_wide(trimmed, separator, lines.start, width)
    if separator != ONE_COLUMN:
        cells = _without_blank_lines(cells.iloc[:, :width], text)
    if separator == WHITESPACE:
        _check_alignment(cells, text)
    has_hint = text.hinted_separator is not None  # Excel hides that line
    first_row = len(split(text.head[has_hint : lines.start - 1], separator)) + 1
    return Grid(cells, names, layout.notes, "line", decimal, separator, first_row, has_hint, units=layout.units)

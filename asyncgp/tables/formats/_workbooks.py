"""Tables in spreadsheet files."""

import re
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd
import python_calamine as calamine

from asyncgp._support._text import quoted
from asyncgp.tables._limits import check_bytes, check_shape
from asyncgp.tables._names import find_name
from asyncgp.tables._options import ReadingOptions
from asyncgp.tables._table import Grid, Percentage, as_text
from asyncgp.tables.formats._layout import HEAD_ROWS, TAIL_ROWS, Layout, Record
from asyncgp.tables.formats._percentages import percent_columns
from asyncgp.tables.spellings._notations import times_ten_to

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"[^>]*+(?<!/)>')


def _check_size(path: Path) -> None:
    """A small file can unpack to a huge one, and one stray cell in a far corner makes a huge rectangle."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and (cells := _FILLED_CELL.findall(archive.read(name))):
                letters = max({letters for letters, _ in cells}, key=lambda each: (len(each), each))
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
                check_shape(int(cells[-1][1]), columns)


def _holds_table(rows: list[list[Any]]) -> bool:
    return sum(sum(cell != "" for cell in row) > 1 for row in rows[:HEAD_ROWS]) > 1


def _read_sheet(path: Path, wanted: str | int | None) -> tuple[str, list[list[Any]], list[str]]:
    """Its name, its rows, and a note on the choice. A hidden sheet is read only if it is asked for."""
    with calamine.CalamineWorkbook.from_path(path) as book:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        if not names:
            raise ValueError("it has no worksheet")

        def rows_of(name: str) -> list[list[Any]]:
            return book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)

        if wanted is not None:
            name = find_name("sheet", wanted, names)
            return name, rows_of(name), []
        visible = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
        tables = ((name, rows) for name in visible if _holds_table(rows := rows_of(name)))
        if (found := next(tables, None)) is None:
            if hidden := [name for name in names if name not in visible and _holds_table(rows_of(name))]:
                raise ValueError(f"only a hidden sheet holds a table, {quoted(hidden)}; choose a sheet with --sheet")
            found = (visible or names)[0], rows_of((visible or names)[0])
    name, rows = found
    others = [each for each in names if each != name]
    return name, rows, [f"Read the sheet {name!r}, not {quoted(others)}. --sheet chooses."] if others else []


def _as_percentage(cell: Any) -> Any:
    return Percentage(times_ten_to(2, cell)) if type(cell) in (int, float) else cell


def _records(rows: list[list[Any]], first_line: int) -> list[Record]:
    return [Record(line, [as_text(cell) for cell in row]) for line, row in enumerate(rows, first_line)]


def read_workbook(path: Path, options: ReadingOptions) -> Grid:
    try:
        _check_size(path)
        sheet, rows, notes = _read_sheet(path, options.sheet)
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"it is damaged, locked with a password, or not a workbook ({error})") from None
    check_shape(len(rows), len(rows[0]) if rows else 0)
    layout = Layout(_records(rows[:HEAD_ROWS], 1), options.header)
    tail = rows[-TAIL_ROWS:]
    lines = range(layout.first_line, layout.last_line(_records(tail, len(rows) - len(tail) + 1)) + 1)
    cells = pd.DataFrame(rows[lines.start - 1 : lines.stop - 1], index=lines, dtype=object)
    cells = cells.where(cells != "", None).dropna(how="all")
    last_start = max((cells[column].first_valid_index() or 0 for column in cells), default=0)
    for column in set(percent_columns(path, sheet, last_start + HEAD_ROWS)) & set(cells.columns):
        cells[column] = cells[column].map(_as_percentage)
    names = list(layout.header.cells) if layout.header else None
    return Grid(cells.infer_objects(), names, notes + layout.notes, "row", options.decimal, units=layout.units)

"""Which columns a workbook shows as percentages. The library that reads the values does not see formats."""

import collections
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # a % in one of these is only text
_PERCENT_STYLE = re.compile(rb"""%|numFmtId=["'](?:9|10)["']""")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"

# For each number near the top of a sheet: its column from 0, and whether it is shown as a percentage.
Cells = Iterator[tuple[int, bool]]


def _is_percent(number_format: str) -> bool:
    return "%" in _LITERAL.sub("", number_format)


def _of_xlsx(path: Path, sheet: str, rows: int) -> Cells:
    import openpyxl

    book = openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)
    try:
        cells = book[sheet]
        cells.reset_dimensions()  # some programs state them wrongly
        for row in cells.iter_rows(max_row=rows):
            for column, cell in enumerate(row):
                if isinstance(cell.value, int | float):
                    yield column, _is_percent(cell.number_format)
    finally:
        book.close()


def _of_xls(path: Path, sheet: str, rows: int) -> Cells:
    import xlrd

    with xlrd.open_workbook(path, formatting_info=True, on_demand=True, logfile=io.StringIO()) as book:
        for row in itertools.islice(book.sheet_by_name(sheet).get_rows(), rows):
            for column, cell in enumerate(row):
                if cell.ctype == xlrd.XL_CELL_NUMBER:
                    yield column, _is_percent(book.format_map[book.xf_list[cell.xf_index].format_key].format_str)


def _of_ods(archive: zipfile.ZipFile, sheet: str, rows: int) -> Cells:
    table, office = _ODS % "table", _ODS % "office"
    name = None
    for event, node in ElementTree.iterparse(archive.open("content.xml"), ("start", "end")):
        if event == "start" and node.tag == f"{table}table":
            name = node.get(f"{table}name")
        elif event == "end" and node.tag == f"{table}table-row" and name == sheet:
            column = 0
            for cell in node:
                kind, repeats = cell.get(f"{office}value-type"), int(cell.get(f"{table}number-columns-repeated", 1))
                if kind in ("float", "percentage"):
                    yield from ((column + step, kind == "percentage") for step in range(repeats))
                column += repeats
            if (rows := rows - 1) == 0:
                return


def _cells(path: Path, sheet: str, rows: int) -> Cells:
    if not zipfile.is_zipfile(path):
        yield from _of_xls(path, sheet, rows)
        return
    with zipfile.ZipFile(path) as archive:
        if "content.xml" in archive.namelist():
            yield from _of_ods(archive, sheet, rows)
        elif "xl/styles.xml" in archive.namelist() and _PERCENT_STYLE.search(archive.read("xl/styles.xml")):
            yield from _of_xlsx(path, sheet, rows)


def percent_columns(path: Path, sheet: str, rows: int) -> list[int]:
    """Their positions from 0. A format only changes the look, so a column goes as most of its first `rows` do."""
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of features that it does not keep
            counts = collections.Counter(_cells(path, sheet, rows))
    except Exception as error:  # these libraries raise errors of many kinds for a damaged file
        raise ValueError(f"its cells' formats cannot be read ({error}); save it again, or as CSV") from None
    return [column for column, is_percent in counts if is_percent and counts[column, True] >= counts[column, False]]

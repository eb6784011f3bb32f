"""The flags that say how to read a file."""

import argparse
import csv
from typing import Any

_READING = ("separator", "decimal", "header", "names", "dates", "missing", "sheet", "encoding")


def comma_list(text: str) -> list[str]:
    """Double quotes keep a name with a comma whole."""
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True))]


def given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Only the flags that the user set, so that the defaults stay the library's."""
    return {name: getattr(options, name) for name in names if getattr(options, name) is not None}


def reading_options(options: argparse.Namespace) -> dict[str, Any]:
    return given(options, *_READING)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file (needed only if it is ambiguous)")
    group.add_argument("--separator", metavar="CHAR", help="between cells: a character, tab or space")
    group.add_argument("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    group.add_argument("--header", type=int, metavar="LINE", help="the line that has the names, from 1; 0 for none")
    group.add_argument("--names", type=comma_list, metavar="LIST", help="a name for each column")
    group.add_argument("--dates", metavar="ORDER", help="day-first or month-first")
    group.add_argument("--missing", action="append", metavar="TEXT", help="also marks a missing cell; may be repeated")
    group.add_argument("--sheet", metavar="SHEET", help="a workbook's sheet, by name or position")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")

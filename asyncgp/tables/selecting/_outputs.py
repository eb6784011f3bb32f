"""The columns that are no inputs: what is predicted, and how much each row counts."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asyncgp._support._text import counted, quoted
from asyncgp.problems.regression.classes._classification import MOST_CLASSES
from asyncgp.tables._inputs import Number
from asyncgp.tables._table import Table
from asyncgp.tables.columns._column import Column
from asyncgp.tables.selecting._choosing import is_levels, level_none, may_have_label_na
from asyncgp.tables.spellings._cells import DATE, EMPTY, NUMBER, WORD
from asyncgp.tables.spellings._numbers import read_number, split_bound

_NO_BOUND = {"lower": -np.inf, "upper": np.inf}
_NA = re.compile(r"^\s*NA\s*$")


class Outputs:
    """A table's outputs by role, and the rows that lack each."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.notes: list[str] = []
        self.outputs: dict[str, NDArray[Any]] = {}
        self.gaps: dict[str, NDArray[np.bool_]] = {}  # by column
        self.units: dict[str, str] = {}  # likewise

    def add_outputs(self, names: Mapping[str, str], *, is_classes: bool) -> None:
        """From each role's column."""
        for role, name in names.items():
            if role == "target":
                self.add_target(Column(self.table, name), is_classes=is_classes)
            else:
                self.add_output(role, Column(self.table, name))
        if "lower" in names or "upper" in names:
            is_open = [np.isinf(self.outputs[role]) for role in _NO_BOUND if role in names]
            self.gaps[names.get("lower") or names["upper"]] |= np.logical_and.reduce(is_open)

    def add_target(self, column: Column, *, is_classes: bool) -> None:
        """As numbers, bounds or classes, whichever its cells are."""
        if is_classes:
            self.add_classes(column)
        elif bounds := column.bounds():
            self.add_bounds(*bounds)
        elif column.kind == WORD:
            _refuse_measurements(column)
            self.add_classes(column)
        elif column.kind == NUMBER and is_levels(column, nones := level_none(column)):
            why = "could be a class or a missing cell; add --classify or --missing=None"
            raise column.refusal(nones, why)
        else:
            self.add_output("target", column)

    def add_bounds(self, signs: NDArray[np.str_], column: Column) -> None:
        """A plain number is both of its row's bounds."""
        self.add_output("target", column)
        values = self.outputs.pop("target")
        self.outputs["lower"] = np.where(signs == "<", -np.inf, values)
        self.outputs["upper"] = np.where(signs == ">", np.inf, values)
        cells, first = counted(int((signs != "").sum()), "cell"), self.table.place(int((signs != "").argmax()))
        self.notes.append(f"Column {column.name!r} has {cells} with < or >, from {first}. Each is fitted as a bound.")

    def add_labels(self, name: str) -> list[str]:
        """As the target, however many there are."""
        column = Column(self.table, name)
        codes, labels = column.categories(keeps_na=_has_class_na(column))
        self.outputs["target"], self.gaps[name] = np.array([*labels, None], object)[codes], codes < 0
        return labels

    def add_classes(self, column: Column) -> None:
        labels, rows = self.add_labels(column.name), len(self.table)
        if not 2 <= len(labels) <= min(MOST_CLASSES, max(2, rows / 2)):
            raise ValueError(
                f"to classify, the target needs from 2 to {MOST_CLASSES} classes that recur, "
                f"but {column.name!r} has {len(labels):,} in {counted(rows, 'row')}: {quoted(labels, 4)}"
            )

    def add_output(self, role: str, column: Column) -> None:
        if column.kind in (WORD, DATE) or (column.kind == EMPTY and role not in _NO_BOUND):
            found = "is empty" if column.kind == EMPTY else f"holds {quoted(column.sample[:1])}"
            raise ValueError(f"the {role} column must hold numbers, but {column.name!r} {found}")
        column.check_numbers()
        values, unreadable, unit = column.numbers()
        if role in _NO_BOUND:
            values[np.isnan(values) & ~unreadable] = _NO_BOUND[role]
        unreadable = unreadable | (np.isinf(values) & (values != _NO_BOUND.get(role, 0)))
        if role == "sigma" and (values <= 0).any():
            raise column.refusal(values <= 0, "cannot be a standard deviation, which is above 0")
        self.notes += column.complaint(unreadable, "no finite number")
        self.notes += Number(column.name, self.table.addresses[column.name], unit).explanation
        self.units[column.name] = unit
        self.outputs[role], self.gaps[column.name] = values, unreadable | np.isnan(values)

    def whole_rows(self) -> NDArray[np.bool_]:
        """Those that have every output."""
        return ~np.logical_or.reduce([np.zeros(len(self.table), bool), *self.gaps.values()])


def _has_class_na(column: Column) -> bool:
    """NA is a class beside other codes in capitals, and a missing cell beside words in small letters."""
    is_na, others = column.matches(_NA), "".join(text for text in column.sample if text != "NA")
    if not is_na.any() or not may_have_label_na(column) or others.islower() or "NA" in column.table.options.missing:
        return False
    if not others.isupper():
        why = "could be a class or a missing cell; spell the class out, or add --missing=NA"
        raise column.refusal(is_na, why)
    return True


def _refuse_measurements(column: Column) -> None:
    """Many different numbers are no classes, however often a word such as ND stands among them."""
    readings = {text: read_number(split_bound(text)[1]) for text in column.sample}
    words = [text for text, reading in readings.items() if reading is None]
    plain = [reading.value(None) for text, reading in readings.items() if reading and not split_bound(text)[0]]
    if 0 < 2 * len(words) < len(readings) and (len(plain) > 10 or any(value % 1 for value in plain)):
        raise column.refusal(
            column.matches(re.compile(rf"^\s*{re.escape(words[0])}\s*$")),
            "is not a number, as the target's other values are; "
            "write it as a number or a bound such as <0.01, name it in --missing, or add --classify",
        )

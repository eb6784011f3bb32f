"""The rows and columns of a table that a search will use, and an account of the rest."""

import collections
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from asyncgp._support._text import counted, listed, quoted
from asyncgp.problems.regression._targets import precisions
from asyncgp.problems.regression.classes._classification import MOST_CLASSES
from asyncgp.tables._choosing import (
    choose_input,
    is_levels,
    is_row_number,
    level_none,
    may_have_label_na,
    suspect_marker,
)
from asyncgp.tables._gaps import Candidate, rows_to_set_aside
from asyncgp.tables._inputs import Amount, Category, Input, Number
from asyncgp.tables._limits import check_shape
from asyncgp.tables._preparation import Preparation
from asyncgp.tables._table import Table
from asyncgp.tables.columns._column import Column
from asyncgp.tables.spellings._cells import DATE, EMPTY, NUMBER, WORD
from asyncgp.tables.spellings._numbers import read_number, split_bound

Columns = Iterable[str | int]
_NO_BOUND = {"lower": -np.inf, "upper": np.inf}
_ABOUT_ROWS = ("weights", "sigma")  # roles that are not predicted
_FEWEST_VALUES = 20
_NA = re.compile(r"^\s*NA\s*$")


class Aside(NamedTuple):
    """The rows that are not fitted because an input is missing."""

    X: NDArray[np.float64]  # filled
    target: NDArray[np.float64]
    gaps: dict[str, NDArray[np.bool_]]  # by column


@attrs.frozen(eq=False)
class Dataset:
    """The arrays that a search is given, and how they came from the table."""

    X: NDArray[np.float64]  # a column for each of the preparation's variables
    outputs: dict[str, NDArray[Any]]  # by role: "target", "lower", "upper", "weights" or "sigma"
    target: str
    preparation: Preparation
    notes: list[str]
    is_used: NDArray[np.bool_]  # for each of the table's rows
    aside: Aside | None = None

    @property
    def weights(self) -> NDArray[np.float64]:
        if "sigma" in self.outputs:
            return precisions(self.outputs["sigma"])
        return self.outputs.get("weights", np.ones(len(self.X)))

    @property
    def has_classes(self) -> bool:
        return "target" in self.outputs and self.outputs["target"].dtype.kind != "f"


class _Selection:
    """The columns chosen so far, and the rows that each lacks."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.notes: list[str] = []
        self.outputs: dict[str, NDArray[Any]] = {}
        self.gaps: dict[str, NDArray[np.bool_]] = {}  # by output column
        self.aside: dict[str, NDArray[np.bool_]] = {}  # by input column: the gaps whose rows are not fitted
        self.candidates: dict[str, Candidate] = {}
        self.unused: dict[str, list[str]] = collections.defaultdict(list)  # by reason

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

    def add_classes(self, column: Column) -> None:
        codes, labels = column.categories(keeps_na=_has_class_na(column))
        if not 2 <= len(labels) <= min(MOST_CLASSES, max(2, len(codes) / 2)):
            raise ValueError(
                f"to classify, the target needs from 2 to {MOST_CLASSES} classes that recur, "
                f"but {column.name!r} has {len(labels):,} in {counted(len(codes), 'row')}: {quoted(labels, 4)}"
            )
        self.outputs["target"], self.gaps[column.name] = np.array(labels, object)[codes], codes < 0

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
        self.notes += _meanings([Number(column.name, self.table.addresses[column.name], unit)])
        self.outputs[role], self.gaps[column.name] = values, unreadable | np.isnan(values)

    def add_input(self, column: Column, *, is_chosen: bool, is_category: bool) -> None:
        choice = choose_input(column, is_category)
        if isinstance(choice, str):
            if is_chosen and choice in ("free text", "too many rare labels"):
                raise ValueError(f"the input {column.name!r} is free text; --categories makes it categories anyway")
            self.unused[choice].append(column.name)
            return
        check_shape(len(self.table), choice.width + sum(each.input.width for each in self.candidates.values()))
        self.candidates[column.name] = Candidate.of(choice, column)

    def leave_out(self, names: list[str], reason: str) -> None:
        """Unless nothing else is left."""
        if len(names) < len(self.candidates):
            for name in names:
                del self.candidates[name]
                self.unused[reason].append(name)

    def leave_out_row_numbers(self) -> None:
        numbers = {name: each for name, each in self.candidates.items() if isinstance(each.input, Number)}
        self.leave_out(
            [name for name, each in numbers.items() if is_row_number(name, each.variables[name])], "row number"
        )

    def leave_out_sparse_columns(self) -> None:
        """Those that are mostly empty, with too few values to learn from."""
        gaps = {name: each.gaps[self.whole_rows()] for name, each in self.candidates.items()}
        self.leave_out(
            [name for name, own in gaps.items() if (~own).sum() < min(own.sum(), _FEWEST_VALUES)], "mostly empty"
        )

    def fill_gaps(self) -> None:
        """Gives every input its stand-ins, and sets aside the rows that those would spoil."""
        rows, target = self.whole_rows(), self.outputs.get("target")
        if rows.any() and (target is None or target.dtype.kind == "f"):
            # A row with a filled cell has a larger error than its sigma says.
            self.aside = rows_to_set_aside(self.candidates, rows, None if "sigma" in self.outputs else target)
        rows = self.fitted_rows()
        self.candidates = {name: each.with_fill(rows) for name, each in self.candidates.items()}

    def choose_inputs(self, *, on_suspicion: bool) -> None:
        if not self.candidates:
            raise ValueError(f"no column is left to predict from: {self.unused_columns() or 'all are outputs'}")
        if on_suspicion:
            self.leave_out_sparse_columns()
            self.leave_out_row_numbers()
        self.fill_gaps()

    def rows_aside(self) -> Aside | None:
        rows, target = self.whole_rows() & ~self.fitted_rows(), self.outputs.get("target")
        if target is None or not rows.any():
            return None
        X = np.column_stack([values[rows] for each in self.candidates.values() for values in each.filled.values()])
        return Aside(X, target[rows], {name: each.gaps[rows] for name, each in self.candidates.items()})

    def leave_out_constants(self, rows: NDArray[np.bool_]) -> None:
        def is_constant(candidate: Candidate) -> bool:
            return all((values[rows] == values[rows.argmax()]).all() for values in candidate.filled.values())

        self.leave_out([name for name, each in self.candidates.items() if is_constant(each)], "constant")

    def whole_rows(self) -> NDArray[np.bool_]:
        """Those that have every output."""
        return ~np.logical_or.reduce([np.zeros(len(self.table), bool), *self.gaps.values()])

    def fitted_rows(self) -> NDArray[np.bool_]:
        aside = [gaps for name, gaps in self.aside.items() if name in self.candidates]
        return ~np.logical_or.reduce([~self.whole_rows(), *aside])

    def unused_columns(self) -> str:
        return "; ".join(f"{quoted(names)} ({reason})" for reason, names in self.unused.items())

    def notes_on_gaps(self) -> list[str]:
        whole, fitted, notes = self.whole_rows(), self.fitted_rows(), []
        if not whole.all():
            notes.append(f"Left out {counted(int((~whole).sum()), 'row')} with missing cells: {_by_column(self.gaps)}.")
        if (aside := whole & ~fitted).any():
            notes.append(
                f"Left out {counted(int(aside.sum()), 'row')} with missing cells: {_by_column(self.aside)}. "
                "Filling them could hide a law, so they are neither fitted nor scored. The model still predicts them."
            )
        filled = {name: each.gaps & fitted for name, each in self.candidates.items()}
        if any(gaps.any() for gaps in filled.values()):
            notes.append(f"Filled missing cells with their column's median or average effect: {_by_column(filled)}.")
        inputs = [each.input for each in self.candidates.values()]
        if markers := [each.marker for each in inputs if isinstance(each, Amount) and each.marks_gaps]:
            notes.append(f"A gap may have an effect of its own, through {quoted(markers, 4)}.")
        return notes


def _by_column(gaps: Mapping[str, NDArray[np.bool_]]) -> str:
    counts = collections.Counter({name: int(own.sum()) for name, own in gaps.items() if own.any()})
    return listed((f"{count:,} in {name!r}" for name, count in counts.most_common()), 4)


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


def _meaning(each: Input) -> str:
    if not isinstance(each, Category):
        return (measure := each.meanings[each.column]) and f"Column {each.column!r} is a number {measure}."
    pooled = f" Its {counted(len(each.pooled), 'rare label')} share the average effect." * bool(each.pooled)
    return f"Column {each.column!r} becomes {counted(each.width, 'indicator')} for {quoted(each.labels)}.{pooled}"


def _meanings(inputs: Iterable[Input]) -> list[str]:
    return list(filter(None, map(_meaning, inputs)))


def _find_all(table: Table, columns: Columns) -> list[str]:
    return list(dict.fromkeys(map(table.find, [columns] if isinstance(columns, str | int) else columns)))


def _find_outputs(table: Table, roles: Mapping[str, str | int | None]) -> dict[str, str]:
    if len(table.names) < 2:
        raise ValueError(f"the table has only the column {quoted(table.names)}; if it has more, give --separator")
    names = {role: table.find(column) for role, column in roles.items() if column is not None}
    if ("target" in names) == ("lower" in names or "upper" in names):
        raise ValueError(
            "name the column to predict with --target, or else its bounds with --lower and --upper; "
            f"there are {quoted(table.names, 20)}"
        )
    predicted = [name for role, name in names.items() if role not in _ABOUT_ROWS]
    for role in _ABOUT_ROWS:
        if names.get(role) in predicted:
            raise ValueError(f"{names[role]!r} cannot be both the {role} and what is predicted")
    return names


def select(
    table: Table,
    roles: Mapping[str, str | int | None],
    inputs: Columns | None = None,
    ignore: Columns = (),
    categories: Columns = (),
    classify: bool = False,
) -> Dataset:
    """`roles` names the target, bounds, weights and sigma. Columns in `inputs` are never left out on suspicion."""
    outputs, selection = _find_outputs(table, roles), _Selection(table)
    ignored, categorical = _find_all(table, ignore), _find_all(table, categories)
    if classify and "target" not in outputs:
        raise ValueError("--classify needs a --target")
    for role, name in outputs.items():
        column = Column(table, name)
        if role == "target":
            selection.add_target(column, is_classes=classify or name in categorical)
        else:
            selection.add_output(role, column)
    if "lower" in outputs or "upper" in outputs:
        is_open = [np.isinf(selection.outputs[role]) for role in _NO_BOUND if role in outputs]
        selection.gaps[outputs.get("lower") or outputs["upper"]] |= np.logical_and.reduce(is_open)

    offered = [name for name in table.names if name not in outputs.values()]
    chosen = offered if inputs is None else _find_all(table, inputs)
    if clash := [name for name in chosen if name in outputs.values()]:
        raise ValueError(f"{clash[0]!r} cannot be an input, since it is the target, a bound, the weights or sigma")
    for name in offered:
        if name in chosen and name not in ignored:
            selection.add_input(Column(table, name), is_chosen=inputs is not None, is_category=name in categorical)
        else:
            selection.unused["as asked"].append(name)
    selection.choose_inputs(on_suspicion=inputs is None)
    if inputs is None:
        selection.leave_out_constants(selection.fitted_rows())
    return _gather(selection, outputs)


def select_inputs(
    table: Table,
    numbers: NDArray[np.float64] | None,
    categories: Columns = (),
    earlier: Preparation | None = None,
    spares_gaps: bool = False,
) -> Dataset:
    """For a table whose targets are given apart from it: as `numbers`, or else as classes.

    With an `earlier` preparation, the variables are that one's. A constant column of numbers stays, as in an array.
    `spares_gaps` fits as few rows with gaps as it can.
    """
    selection, categorical = _Selection(table), _find_all(table, categories)
    if numbers is None:
        selection.outputs["target"] = np.zeros(len(table), bool)
    elif numbers.size == len(table) and not spares_gaps:
        selection.outputs["target"] = numbers.ravel()
    if earlier is None:
        for name in table.names:
            selection.add_input(Column(table, name), is_chosen=False, is_category=name in categorical)
    else:
        selection.candidates = {each.column: Candidate.of(each, Column(table, each.column)) for each in earlier.inputs}
    selection.choose_inputs(on_suspicion=earlier is None)
    return _gather(selection, {})


def _gather(selection: _Selection, outputs: dict[str, str]) -> Dataset:
    table, used, rows = selection.table, list(selection.candidates.values()), selection.fitted_rows()
    if not rows.any():
        raise ValueError(f"every row has a missing cell: {_by_column(selection.gaps)}")
    kept: Any = slice(None) if rows.all() else rows
    variables = {name: values[kept] for each in used for name, values in each.filled.items()}
    inputs = tuple(each.input for each in used)
    commas = [each.column for each in inputs if isinstance(each, Number) and Column(table, each.column).decimal == ","]
    preparation = Preparation(
        inputs, tuple(table.names), tuple(outputs.values()), tuple(commas), table.has_separator_line
    )
    if len(variables) < len(preparation.variables):
        raise ValueError(
            "a column has the name of another's indicator, such as 'town=Ayr' or 'age is missing'; rename it"
        )
    values = {role: column[kept] for role, column in selection.outputs.items()}

    predicted = " to ".join(repr(name) for role, name in outputs.items() if role not in _ABOUT_ROWS) or "y"
    notes = [
        f"Predicting {predicted} on {counted(int(rows.sum()), 'row')} from "
        f"{counted(len(used), 'column')}: {quoted(selection.candidates, 12)}.",
        *selection.notes,
        *_meanings(preparation.inputs),
        *(note for each in used for note in each.notes),
    ]
    numbers = variables | {
        outputs[role]: column for role, column in values.items() if role in outputs and column.dtype.kind == "f"
    }
    notes += [note for name, column in numbers.items() for note in suspect_marker(name, column)]
    if selection.unused:
        can_return = set(selection.unused) & {"row number", "mostly empty"}
        notes.append(f"Left out {selection.unused_columns()}." + " --inputs overrides that." * bool(can_return))
    notes += selection.notes_on_gaps()
    X = np.stack(list(variables.values())).T
    return Dataset(X, values, outputs.get("target", "prediction"), preparation, notes, rows, selection.rows_aside())

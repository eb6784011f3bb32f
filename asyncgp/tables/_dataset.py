"""The rows and columns of a table that a search will use, and an account of the rest."""

import collections
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from asyncgp._support._text import counted, listed, quoted
from asyncgp.problems.regression._targets import precisions
from asyncgp.problems.regression.groups._labels import MOST_GROUPS, Groups
from asyncgp.tables._inputs import Amount, Category, Grouping, Number
from asyncgp.tables._limits import check_shape
from asyncgp.tables._preparation import Preparation
from asyncgp.tables._table import Table
from asyncgp.tables.columns._column import Column
from asyncgp.tables.selecting._choosing import (
    choose_input,
    may_have_label_na,
    suspect_marker,
)
from asyncgp.tables.selecting._codes import is_code, is_identifier, is_row_number
from asyncgp.tables.selecting._gaps import Candidate, rows_to_set_aside
from asyncgp.tables.selecting._outputs import Outputs
from asyncgp.tables.spellings._cells import NUMBER

Columns = Iterable[str | int]
_ABOUT_ROWS = ("weights", "sigma")  # roles that are not predicted
_FEWEST_VALUES = 20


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
    roles: dict[str, str] = attrs.field(factory=dict)  # each one's column
    units: dict[str, str] = attrs.field(factory=dict)  # of those columns

    @property
    def weights(self) -> NDArray[np.float64]:
        if "sigma" in self.outputs:
            return precisions(self.outputs["sigma"])
        return self.outputs.get("weights", np.ones(len(self.X)))

    @property
    def groups(self) -> Groups | None:
        if not isinstance(last := self.preparation.inputs[-1], Grouping):
            return None
        return Groups(last.column, last.labels, last.codes(self.X[:, -last.width :]))

    def for_problem(self, rows: Any = slice(None)) -> dict[str, Any]:
        """The keywords for its inputs. A problem takes groups as labels, and makes their indicators itself."""
        if (groups := self.groups) is None:
            return {"X": self.X[rows], "variables": self.preparation.variables}
        inputs = slice(-len(groups.labels))
        return {
            "X": self.X[rows, inputs],
            "variables": self.preparation.variables[inputs],
            "groups": groups.of_rows(rows),
        }

    @property
    def has_classes(self) -> bool:
        return "target" in self.outputs and self.outputs["target"].dtype.kind != "f"


class _Selection(Outputs):
    """The columns chosen so far, and the rows that each lacks."""

    def __init__(self, table: Table, categories: Columns, amounts: Columns, form: Any) -> None:
        super().__init__(table)
        self.aside: dict[str, NDArray[np.bool_]] = {}  # by input column: the gaps whose rows are not fitted
        self.candidates: dict[str, Candidate] = {}
        self.categories, self.amounts = find_all(table, categories), find_all(table, amounts)  # as declared
        self.amounts += [name for name in _numbers_named_in(table, form) if name not in self.categories]
        self.has_form = form is not None
        self.unused: dict[str, list[str]] = collections.defaultdict(list)  # by reason

    def _holds_codes(self, column: Column) -> bool:
        values, _, unit = column.numbers()
        target = self.outputs.get("target")
        return not unit and is_code(column.name, values, None if target is None or target.dtype.kind != "f" else target)

    def read_groups(self, name: str | None) -> dict[str, Candidate]:
        """The last of the inputs, which is never left out. A row with no label is."""
        if name is None:
            return {}
        column = Column(self.table, name)
        codes, labels = column.categories(keeps_na=may_have_label_na(column))
        if not 2 <= len(labels) <= MOST_GROUPS:
            raise ValueError(f"there must be from 2 to {MOST_GROUPS:,} groups, but {name!r} has {len(labels):,}")
        check_shape(len(self.table), len(labels))
        self.gaps[name] = codes < 0
        return {name: Candidate.of(Grouping(name, self.table.addresses[name], tuple(labels), fill=0.0), column)}

    def add_input(self, column: Column, *, is_chosen: bool) -> None:
        is_category, is_amount = column.name in self.categories, column.name in self.amounts
        if is_amount and (is_category or column.kind != NUMBER):
            raise ValueError(f"{column.name!r} is named in --amounts, so it must hold numbers and be no category")
        is_suspect = not (is_category or is_amount) and column.kind == NUMBER and self._holds_codes(column)
        choice = choose_input(column, is_category, is_suspect)
        if is_suspect and isinstance(choice, Category):
            self.notes.append(f"Took the numbers in {column.name!r} for codes. --amounts overrides that.")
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

    def leave_out_row_numbers(self, are_such: Callable[[str, NDArray[np.float64]], bool]) -> None:
        inputs = [each.input for each in self.candidates.values()]
        bare = [each.column for each in inputs if isinstance(each, Number) and not each.unit]
        numbers = {name: self.candidates[name].variables[name] for name in bare if name not in self.amounts}
        self.leave_out([name for name, values in numbers.items() if are_such(name, values)], "row number")

    def leave_out_sparse_columns(self) -> None:
        """Those that are mostly empty, with too few values to learn from."""
        gaps = {name: each.gaps[self.whole_rows()] for name, each in self.candidates.items()}
        self.leave_out(
            [name for name, own in gaps.items() if (~own).sum() < min(own.sum(), _FEWEST_VALUES)], "mostly empty"
        )

    def fill_gaps(self, has_sigma: bool) -> None:
        """Gives every input its stand-ins, and sets aside the rows that those would spoil."""
        rows, target = self.whole_rows(), self.outputs.get("target")
        if rows.any() and (target is None or target.dtype.kind == "f"):
            # A filled cell would bias a form's constants, and gives its row a larger error than a sigma says.
            self.aside = rows_to_set_aside(self.candidates, rows, None if self.has_form or has_sigma else target)
        rows = self.fitted_rows()
        self.candidates = {name: each.with_fill(rows) for name, each in self.candidates.items()}

    def choose_inputs(self, *, on_suspicion: bool, has_sigma: bool, keeps_counts: bool = False) -> None:
        if not self.candidates:
            raise ValueError(f"no column is left to predict from: {self.unused_columns() or 'all are outputs'}")
        if on_suspicion:
            self.leave_out_sparse_columns()
            self.leave_out_row_numbers(is_identifier if keeps_counts else is_row_number)
        self.fill_gaps(has_sigma)

    def rows_aside(self) -> Aside | None:
        rows, target = self.whole_rows() & ~self.fitted_rows(), self.outputs.get("target")
        if target is None or not rows.any():
            return None
        X = np.column_stack([values[rows] for each in self.candidates.values() for values in each.filled.values()])
        return Aside(X, target[rows], {name: each.gaps[rows] for name, each in self.candidates.items()})

    def leave_out_constants(self, rows: NDArray[np.bool_]) -> None:
        def is_constant(candidate: Candidate) -> bool:
            return all((values[rows] == values[rows.argmax()]).all() for values in candidate.filled.values())

        undeclared = [name for name in self.candidates if name not in self.amounts]
        self.leave_out([name for name in undeclared if is_constant(self.candidates[name])], "constant")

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


def find_all(table: Table, columns: Columns) -> list[str]:
    return list(dict.fromkeys(map(table.find, [columns] if isinstance(columns, str | int) else columns)))


def _numbers_named_in(table: Table, form: Any) -> list[str]:
    """Taken for codes, these would leave their names to the form's constants."""
    text = getattr(form, "text", form) or ""
    named = [name for name in table.names if re.search(rf"(?<!\w){re.escape(name)}(?![\w=])", text)]
    return [name for name in named if Column(table, name).kind == NUMBER]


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
    amounts: Columns = (),
    form: Any = None,
    groups: str | None = None,
) -> Dataset:
    """`roles` names the target, bounds, weights and sigma. Columns in `inputs` are never left out on suspicion.

    Those in `amounts` or in a `form` are never taken for codes, and stay if they are constant.
    """
    outputs, ignored = _find_outputs(table, roles), find_all(table, ignore)
    selection = _Selection(table, categories, amounts, form)
    if classify and "target" not in outputs:
        raise ValueError("--classify needs a --target")
    selection.add_outputs(outputs, is_classes=classify or outputs.get("target") in selection.categories)

    if groups in outputs.values():
        raise ValueError(f"{groups!r} cannot hold the groups, since it is the target, a bound, the weights or sigma")
    grouping = selection.read_groups(groups)

    offered = [name for name in table.names if name not in (*outputs.values(), groups)]
    chosen = offered if inputs is None else find_all(table, inputs)
    if clash := [name for name in chosen if name in outputs.values()]:
        raise ValueError(f"{clash[0]!r} cannot be an input, since it is the target, a bound, the weights or sigma")
    for name in offered:
        if name in chosen and name not in ignored:
            selection.add_input(Column(table, name), is_chosen=inputs is not None)
        else:
            selection.unused["as asked"].append(name)
    selection.choose_inputs(on_suspicion=inputs is None, has_sigma="sigma" in outputs)
    if inputs is None:
        selection.leave_out_constants(selection.fitted_rows())
    selection.candidates |= grouping
    return _gather(selection, outputs)


def select_inputs(
    table: Table,
    numbers: NDArray[np.float64] | None,
    categories: Columns = (),
    amounts: Columns = (),
    form: Any = None,
    earlier: Preparation | None = None,
    has_sigma: bool = False,
    groups: str | None = None,
) -> Dataset:
    """For a table whose targets are given apart from it: as `numbers`, or else as classes.

    With an `earlier` preparation, the variables are that one's. Someone chose these columns, so one of numbers stays
    even if it is constant, or counts up from 1.
    """
    selection = _Selection(table, categories, amounts, form)
    if numbers is None:
        selection.outputs["target"] = np.zeros(len(table), bool)
    elif numbers.size == len(table):
        selection.outputs["target"] = numbers.ravel()
    grouping = selection.read_groups(groups)
    if earlier is None:
        for name in (name for name in table.names if name != groups):
            selection.add_input(Column(table, name), is_chosen=False)
    else:
        inputs = (each for each in earlier.inputs if not isinstance(each, Grouping))
        selection.candidates = {each.column: Candidate.of(each, Column(table, each.column)) for each in inputs}
    selection.choose_inputs(on_suspicion=earlier is None, has_sigma=has_sigma, keeps_counts=True)
    selection.candidates |= grouping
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
        *(note for each in inputs for note in each.explanation),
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
    target = outputs.get("target", "prediction")
    return Dataset(X, values, target, preparation, notes, rows, selection.rows_aside(), outputs, selection.units)

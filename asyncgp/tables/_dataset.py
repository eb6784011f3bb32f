"""The rows and columns of a table that a search will use, and an account of the rest."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from asyncgp._support._text import counted, quoted
from asyncgp.problems.regression._targets import precisions
from asyncgp.problems.regression.groups._labels import Groups
from asyncgp.tables._inputs import Grouping, Number
from asyncgp.tables._preparation import Preparation
from asyncgp.tables._table import Columns, Table, find_all
from asyncgp.tables.columns._column import Column
from asyncgp.tables.selecting._choosing import (
    suspect_marker,
)
from asyncgp.tables.selecting._gaps import Candidate
from asyncgp.tables.selecting._selection import Aside, Selection

_ABOUT_ROWS = ("weights", "sigma")  # roles that are not predicted


@attrs.frozen(eq=False)
class Dataset:
    """The arrays that a search is given, and how they came from the table."""

    X: NDArray[np.float64]  # a column for each of the preparation's `stored`
    outputs: dict[str, NDArray[Any]]  # by role: "target", "lower", "upper", "weights" or "sigma"
    target: str
    preparation: Preparation
    notes: list[str]
    is_used: NDArray[np.bool_]  # for each of the table's rows
    aside: Aside | None = None
    roles: dict[str, str] = attrs.field(factory=dict)  # each one's column
    units: dict[str, str] = attrs.field(factory=dict)  # of those columns
    law_inputs: list[str] = attrs.field(factory=list)  # the columns whose gaps would hide a law

    @property
    def weights(self) -> NDArray[np.float64]:
        if "sigma" in self.outputs:
            return precisions(self.outputs["sigma"])
        return self.outputs.get("weights", np.ones(len(self.X)))

    @property
    def groups(self) -> Groups | None:
        if (last := self.preparation.grouping) is None:
            return None
        return Groups(last.column, last.labels, last.codes(self.X[:, -1:]))

    def for_problem(self, rows: Any = slice(None)) -> dict[str, Any]:
        """The keywords for its inputs. A problem takes groups as labels, and makes their indicators itself."""
        if (groups := self.groups) is None:
            return {"X": self.X[rows], "variables": self.preparation.variables}
        return {"X": self.X[rows, :-1], "variables": self.preparation.stored[:-1], "groups": groups.of_rows(rows)}

    @property
    def has_classes(self) -> bool:
        return "target" in self.outputs and self.outputs["target"].dtype.kind != "f"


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
    law_inputs: list[str] | None = None,
) -> Dataset:
    """`roles` names the target, bounds, weights and sigma. Columns in `inputs` are never left out on suspicion.

    Those in `amounts` or in a `form` are never taken for codes, and stay if they are constant.
    """
    outputs, ignored = _find_outputs(table, roles), find_all(table, ignore)
    selection = Selection(table, categories, amounts, form, law_inputs)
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
            selection.unused["as asked" if form is None or name in ignored else "not in the form"].append(name)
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
    selection = Selection(table, categories, amounts, form)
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


def _gather(selection: Selection, outputs: dict[str, str]) -> Dataset:
    selection.check_rows_left()
    table, used, rows = selection.table, list(selection.candidates.values()), selection.fitted_rows()
    kept: Any = slice(None) if rows.all() else rows
    variables = {name: values[kept] for each in used for name, values in each.filled.items()}
    inputs = tuple(each.input for each in used)
    commas = [each.column for each in inputs if isinstance(each, Number) and Column(table, each.column).decimal == ","]
    preparation = Preparation(
        inputs, tuple(table.names), tuple(outputs.values()), tuple(commas), table.has_separator_line
    )
    if len(set(preparation.variables)) < len(preparation.variables) or len(variables) < len(preparation.stored):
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
    numbers = {name: variables[name] for name in preparation.amounts} | {
        outputs[role]: column for role, column in values.items() if role in outputs and column.dtype.kind == "f"
    }
    notes += [note for name, column in numbers.items() for note in suspect_marker(name, column)]
    if selection.unused:
        can_return = set(selection.unused) & {"row number", "mostly empty"}
        notes.append(f"Left out {selection.unused_columns()}." + " --inputs overrides that." * bool(can_return))
    notes += selection.notes_on_gaps()
    X = np.stack(list(variables.values())).T
    target = outputs.get("target", "prediction")
    return Dataset(
        X,
        values,
        target,
        preparation,
        notes,
        rows,
        selection.rows_aside(),
        outputs,
        selection.units,
        selection.law_inputs or [],
    )

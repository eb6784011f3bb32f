"""The units of a table's columns: those that the user gives, and those that the table itself states."""

import re
from collections.abc import Mapping
from typing import Any

import attrs

from asyncgp._support._text import listed
from asyncgp.problems.regression.units._dimensions import TARGET, unit_of_column
from asyncgp.tables._dataset import Dataset
from asyncgp.tables._inputs import Amount, Date, Number
from asyncgp.tables._names import find_name, match_name
from asyncgp.tables._preparation import Preparation
from asyncgp.tables._table import Table
from asyncgp.tables.columns._column import Column
from asyncgp.tables.spellings._cells import NUMBER
from asyncgp.tables.spellings._numbers import CLOCK

FROM_THE_TABLE = "header"
_WITH_A_UNIT = re.compile(r"(?P<name>[^(\[]*?) ?(?:\((?P<round>.*)\)|\[(?P<square>.*)\])")


def _parted(text: str) -> tuple[str, str | None]:
    """Such as `speed (km/h)` or `speed [km/h]`, as a name and a unit."""
    match = _WITH_A_UNIT.fullmatch(text)
    return (match["name"], match[match.lastgroup or 0]) if match else (text, None)


def _by_column(units: Any, table: Table) -> dict[str, Any]:
    """Those that the user gives. A header may be named without its unit."""
    if isinstance(units, str) and units == FROM_THE_TABLE:
        return {}
    if not isinstance(units, Mapping):
        raise TypeError(f"units must map columns to units, such as {{'v': 'km/h'}}, or be 'header', not {units!r}")
    bare = [_parted(name)[0] for name in table.names]

    def column(key: Any) -> str:
        is_whole = not isinstance(key, str) or match_name("column", key, table.names) is not None
        short = None if is_whole else match_name("column", key, bare)
        return (
            table.names[bare.index(short)]
            if short and bare.count(short) == 1
            else find_name("column", key, table.names)
        )

    return {column(key): unit for key, unit in units.items()}


def _stated(table: Table, column: str, in_cells: str | None) -> str | None:
    """In the cells, in a row below the header, or in the header."""
    if in_cells:
        return "hour" if in_cells == CLOCK else in_cells
    if below := table.units.get(column):
        name, unit = _parted(below)
        return below.removeprefix("in ") if name else unit
    return _parted(column)[1]


def measured_columns(table: Table, units: Any) -> list[str]:
    """Numbers with a unit are no codes, and may balance a formula even if they never change, as g does."""

    def has_unit(column: str) -> bool:
        try:
            return column in given or bool(unit_of_column(column, _stated(table, column, None)).powers)
        except ValueError:
            return False

    given = _by_column(units, table)
    return [name for name in table.names if has_unit(name) and Column(table, name).kind == NUMBER]


def units_in(table: Table, data: Dataset, units: Any) -> tuple[dict[Any, str], list[str]]:
    """What a `Regression` takes as its units, and notes."""
    if data.has_classes:
        raise ValueError("units are for a target of numbers, and this one holds classes")
    given = _by_column(units, table)
    amounts = {each.column: each for each in data.preparation.inputs if isinstance(each, Amount)}
    targets = [data.roles[role] for role in ("target", "lower", "upper") if role in data.roles]
    in_cells = data.units | {name: each.unit if isinstance(each, Number) else "day" for name, each in amounts.items()}
    found, notes = {}, []
    for column in (*targets, *amounts):
        if column in given:
            found[column] = unit_of_column(column, given[column])
            if isinstance(amounts.get(column), Date):
                raise ValueError(f"column {column!r} holds dates, which count in days, so leave its unit out")
        elif (stated := _stated(table, column, in_cells.get(column))) is not None:
            try:
                found[column] = unit_of_column(column, stated)
            except ValueError as error:
                notes.append(f"Found no unit: {error}.")
    if len(own := {found[each] for each in targets if each in found}) != 1:
        cause = "differ in their units" if own else "has no unit; give it one, or '1' if it is a pure number"
        raise ValueError(" ".join([f"{' and '.join(map(repr, targets))} {cause}", *notes]))
    shown = listed((f"{column} in {unit}" for column, unit in found.items() if unit.powers), 20)
    pure = listed(column for column in (*targets[:1], *amounts) if not (column in found and found[column].powers))
    notes += [f"Units: {shown}."] * bool(shown) + [f"Taken as pure numbers: {pure}."] * bool(pure)
    return {TARGET: str(own.pop()), **{each: str(found[each]) for each in amounts if each in found}}, notes


def for_variables(units: Mapping[str, Any], preparation: Preparation, target: Any) -> dict[Any, Any]:
    """Without the columns that have not become variables, and with the target's own name understood."""
    unused = set(preparation.columns) - set(preparation.variables)
    is_named = target in units and target not in preparation.columns
    return {TARGET if is_named and name == target else name: unit for name, unit in units.items() if name not in unused}


def with_given_units(preparation: Preparation, units: Mapping[Any, Any]) -> Preparation:
    """So that a saved model, its exports and its report say what unit each input is in."""
    inputs = (
        attrs.evolve(each, given_unit=str(unit_of_column(each.column, units[each.column])) or None)
        if isinstance(each, Number) and each.column in units
        else each
        for each in preparation.inputs
    )
    return attrs.evolve(preparation, inputs=tuple(inputs))

"""A second table, whose rows only judge a model."""

from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._text import counted, quoted
from asyncgp.tables._dataset import Dataset
from asyncgp.tables._preparation import Preparation
from asyncgp.tables._reading import as_table
from asyncgp.tables._table import Table
from asyncgp.tables.columns._column import category_key
from asyncgp.tables.selecting._outputs import Outputs
from asyncgp.tables.spellings._units import unit_key


def _as_classes(labels: Array, data: Dataset) -> Array:
    """Spelled as in the table that is fitted."""
    known = {category_key(label): label for label in dict.fromkeys(data.outputs["target"])}
    spelled = {label: known.get(category_key(label)) for label in dict.fromkeys(labels)}
    if unknown := [label for label, own in spelled.items() if own is None]:
        raise ValueError(f"no row that is fitted has the class {quoted(unknown)}")
    return np.array([spelled[label] for label in labels], object)


def _read_outputs(table: Table, data: Dataset) -> tuple[dict[str, Array], Array, list[str]]:
    """Those of the rows that have them all, a mask of these rows, and notes."""
    found, names = Outputs(table), {role: table.find(name) for role, name in data.roles.items()}
    if data.has_classes:
        found.add_labels(names.pop("target"))
    found.add_outputs(names, is_classes=False)
    for role, name in names.items():
        fitted, own = data.units.get(data.roles[role]), found.units.get(name)
        if fitted and own and unit_key(fitted) != unit_key(own):
            raise ValueError(f"column {name!r} is in {own!r}, but the rows that are fitted are in {fitted!r}")
    if not (rows := found.whole_rows()).any():
        raise ValueError("no row has a target")
    outputs = {role: values[rows] for role, values in found.outputs.items()}
    if data.has_classes:
        outputs["target"] = _as_classes(outputs["target"], data)
    elif "target" in outputs and outputs["target"].dtype.kind != "f":
        raise ValueError(f"its target holds {quoted(outputs['target'][:1])}, where numbers are fitted")
    elif "target" in outputs and "target" not in data.outputs:  # a plain number is both of its row's bounds
        outputs["lower"] = outputs["upper"] = outputs.pop("target")
    if set(outputs) != set(data.outputs):
        raise ValueError("its target has bounds such as <0.01, where plain numbers are fitted")
    lacking = [f"Left out {counted(int((~rows).sum()), 'row')} without a target."] * (not rows.all())
    return outputs, rows, lacking


class HeldOutTable:
    """Read before the search, so that a table that will not do costs no time."""

    def __init__(self, source: Any, data: Dataset) -> None:
        self._table, self._data = as_table(source, keeps_totals=False), data
        try:
            self._outputs, self._rows, notes = _read_outputs(self._table, data)
            notes += data.preparation.apply(self._table, data.preparation.variables)[1]
        except ValueError as error:
            raise ValueError(f"cannot use the test table: {error}") from None
        count = counted(int(self._rows.sum()), "row")
        self.notes = [
            f"Judging by the test table's {count}, which neither the search nor any fit sees.",
            *(f"In the test table: {note}" for note in [*self._table.notes, *notes]),
        ]

    def appended(self, preparation: Preparation) -> tuple[Dataset, Array]:
        """The fitted rows and then its own, as a model with this preparation reads them, and a mask of its own."""
        data, variables = self._data, preparation.apply(self._table, preparation.variables)[0]
        X = np.vstack([data.X, np.column_stack([variables[name][self._rows] for name in preparation.stored])])
        outputs = {role: np.concatenate([values, self._outputs[role]]) for role, values in data.outputs.items()}
        return attrs.evolve(data, X=X, outputs=outputs), np.arange(len(X)) >= len(data.X)

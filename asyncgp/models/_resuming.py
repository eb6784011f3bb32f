"""Finds again the rows and columns of a run that was saved under earlier rules for gaps and for the holdout."""

import copy
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from asyncgp.engine.saving._container import read_state
from asyncgp.engine.saving._files import Place, refusing_damage
from asyncgp.models._holdout import EXACT_REPEATS, RANDOM
from asyncgp.problems._identity import described
from asyncgp.tables._inputs import gaps_in
from asyncgp.tables._table import Table, find_all
from asyncgp.tables.columns._column import Column
from asyncgp.tables.selecting._choosing import choose_input
from asyncgp.tables.spellings._cells import NUMBER

if TYPE_CHECKING:
    from asyncgp.models._search import TableSearch


def _as_saved(table: Table, options: Mapping[str, Any], variables: list[str]) -> tuple[Table, dict[str, Any]]:
    """The table and options that give these variables, on the rows that have them all."""
    indicators = [name for name in variables if name not in table.names]
    labelled = [name for name in table.names if any(each.startswith(f"{name}=") for each in indicators)]
    inputs = [name for name in table.names if name in variables or name in labelled]
    declared, is_incomplete = find_all(table, options.get("categories", ())), np.zeros(len(table), bool)
    for name in inputs:
        column = Column(table, name)
        if not isinstance(input := choose_input(column, name in declared, name in labelled), str):
            is_incomplete |= gaps_in(input.encode(column)[0])
    # The rows lose only their targets, since their labels and dates had a part in the variables.
    predicted = [table.find(options[role]) for role in ("target", "lower", "upper") if options.get(role) is not None]
    table = copy.copy(table)
    table.cells = table.cells.assign(**{name: table.cells[name].mask(is_incomplete) for name in predicted})
    amounts = [name for name in inputs if name in variables and Column(table, name).kind == NUMBER]
    return table, {**options, "inputs": inputs, "amounts": amounts}


def resumable(
    prepare: Callable[..., "TableSearch"], table: Table, options: Mapping[str, Any], checkpoint: Any, resume: bool
) -> "TableSearch":
    """The usual search, unless the checkpoint that is to be resumed holds the earlier one."""
    place = Place.of(checkpoint, True, False) if resume else None
    if place is None or not place.continues:
        return prepare(table, **options)
    with refusing_damage(place.path):
        settings = read_state(place.path, with_arrays=False)["settings"]
        digest, variables = settings["problem"].get("X"), list(map(str, settings["problem"].get("variables", ())))
        options = {**options, "_law_inputs": list(settings.get("origin", {}).get("law_inputs", ()))}

    def is_saved(search: "TableSearch") -> bool:
        rows = ~search._held_out & (search._data.weights > 0)
        return bool(described(search._data.for_problem(rows)["X"]) == digest)

    if is_saved(usual := prepare(table, **options)):
        return usual
    try:
        if any(options.get(name) is not None for name in ("holdout_by", "test")):  # their rules have not changed
            return usual
        if usual._held_out.any() and is_saved(search := prepare(table, **options | {"holdout_by": EXACT_REPEATS})):
            return search
        # 0.1.0 dropped the rows with gaps, and held out single rows.
        table, earlier = _as_saved(table, options, variables)
        search = prepare(table, **earlier)
        if search._held_out.any():
            search = prepare(table, **earlier | {"holdout_by": RANDOM})
    except ValueError:  # it is another table's, which the run will say
        return usual
    if not is_saved(search):
        return usual
    search.notes.append(
        "The saved run goes on with its own rows and columns: it leaves out every row with a gap, as if it had no "
        "target, and holds out rows at random."
    )
    return search

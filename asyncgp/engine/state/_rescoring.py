"""Starting a population again from its own genomes, after the data has changed."""

from typing import Any

from asyncgp.engine.state._deme import Deme, Setup

_CARRIED = ("births", "admissions", "matings", "left_in_round", "nodes", "lag", "mating_limit")


def rescored(setup: Setup, old: Deme, first: list[Any]) -> Deme:
    """Matings in flight are dropped, and their budget is spent again. So is a generation left half done."""
    new = Deme(setup, old.spell)
    new.rounds_granted = old.rounds_granted
    tally = new.tally
    for name in _CARRIED:
        tally[name] = old.tally[name]
    if tally["barrier"]:
        tally["matings"] -= old.spell.capacity - tally["left_in_round"]
        tally["left_in_round"] = old.spell.capacity
    tally["bred"] = tally["matings"]
    members = old.members["cell"]
    new.give(setup.kind.unscored(genome) for genome in [*first, *old.genomes[members], *old.unscored_gifts()])
    return new

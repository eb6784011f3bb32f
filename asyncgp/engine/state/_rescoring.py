"""Starting a population again from its own genomes, after the data has changed."""

from typing import Any

from asyncgp.engine.state._deme import Deme, Setup

_CARRIED = ("births", "admissions", "matings", "left_in_round", "nodes", "lag", "mating_limit")


def rescored(setup: Setup, old: Deme, first: list[Any]) -> Deme:
    """Matings in flight are dropped, and their budget is spent again. So is a generation left half done."""
    new = Deme(setup, old.epoch)
    new.rounds_granted, new.has_stalled = old.rounds_granted, old.has_stalled
    counters = new.counters
    for name in _CARRIED:
        counters[name] = old.counters[name]
    if counters["barrier"]:
        counters["matings"] -= old.epoch.capacity - counters["left_in_round"]
        counters["left_in_round"] = old.epoch.capacity
    counters["bred"] = counters["matings"]
    members = old.members["cell"]
    new.give(setup.kind.unscored(genome) for genome in [*first, *old.genomes[members], *old.unscored_immigrants()])
    return new

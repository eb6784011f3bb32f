"""Fitting what a saved run had handed out to the budget of the run that continues it."""

from asyncgp.engine.state._deme import Deme
from asyncgp.engine.state._evolution import Evolution


def _rounds_begun(deme: Deme) -> int:
    return int(-(-deme.counters["matings"] // deme.epoch.capacity))


def charge(evolution: Evolution, matings: int, rounds: int) -> None:
    """Takes what was granted from a budget that is still whole, as if that budget had held from the start."""
    evolution.matings_left -= matings
    evolution.rounds_left -= rounds
    # A smaller budget takes back rounds that have not begun, the last granted first.
    while evolution.matings_left < 0 or evolution.rounds_left < 0:
        idle = [each for each in evolution.stage if each.rounds_granted > _rounds_begun(each)]
        if not idle:
            break
        deme = max(reversed(idle), key=lambda each: each.rounds_granted)
        deme.rounds_granted -= 1
        evolution.rounds_left += 1
        evolution.matings_left += deme.counters["mating_limit"] - deme.rounds_granted * deme.epoch.capacity
        deme.counters["mating_limit"] = deme.rounds_granted * deme.epoch.capacity
    # A round that the old budget cut short grows, and one that the new budget cannot cover shrinks.
    for deme in evolution.stage:
        limit = deme.counters["mating_limit"]
        whole = deme.rounds_granted * deme.epoch.capacity
        deme.counters["mating_limit"] = max(deme.counters["matings"], min(whole, limit + evolution.matings_left))
        evolution.matings_left -= deme.counters["mating_limit"] - limit

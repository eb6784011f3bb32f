"""Several populations become one."""

from collections.abc import Sequence

import numpy as np

from asyncgp.engine.state._deme import Deme, Setup
from asyncgp.population._halving import halve
from asyncgp.population._plans import Epoch
from asyncgp.population._replacement import seat_all


def merge(setup: Setup, epoch: Epoch, saved: Deme, islands: Sequence[Deme], halving: str) -> Deme:
    """Halves each by tournament until it fits its share of the new capacity. Children in flight come along."""
    random = np.random.default_rng([setup.seed, epoch.population, epoch.step])
    demes = [saved, *islands]
    merged = Deme(setup, epoch, extra_in_flight=sum(len(deme.queued()) for deme in demes))
    counters, front = merged.counters, merged.population.front
    counters["creates_due"], counters["births"] = 0, saved.counters["births"]
    shares = [(epoch.capacity + 1) // 2, *map(len, np.array_split(np.arange(epoch.capacity // 2), len(islands)))]
    survivors, ages = [], []
    for deme, share in zip(demes, shares, strict=True):
        slots = deme.members
        while len(slots) > share:
            keep = share if len(slots) <= 2 * share + 1 else (len(slots) + 1) // 2
            slots = slots[halve(slots, keep, halving, setup.scheme.parsimony, random)]
        survivors.append(merged.adopt(deme, slots["cell"]))
        ages.append(deme.counters["births"] - deme.individuals["birth"][slots["cell"]])

        # What was too poor for any front is too poor for the run's, so it need not be scored exactly.
        for name in ("bar", "cost") if deme.counters["sample"] == counters["sample"] else ("cost",):
            front[name] = np.minimum(front[name], deme.population.front[name])
        counters["bred"] += deme.counters["bred"] - deme.counters["matings"]
        counters["chores_in_flight"] += deme.counters["chores_in_flight"]
        merged.enqueue(merged.adopt(deme, deme.queued()))
        merged.give(deme.waiting_immigrants())
        deme.successor = merged
    cells = np.concatenate(survivors)[np.argsort(-np.concatenate(ages), kind="stable")]

    # A key from another sample means nothing here. Until its holder is scored again, it must not lose its slot.
    foreign = np.flatnonzero(merged.individuals["sample"][cells] != counters["sample"])
    merged.individuals["key"][cells[foreign]] = -np.inf
    seat_all(merged.population, cells)
    merged.give((merged.genomes[cell] for cell in cells[foreign].tolist()), foreign.tolist())
    return merged

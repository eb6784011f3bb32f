"""Fits a saved state to another number of actors. Only arrival order allows that, since no result depends on it."""

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._columns import count
from asyncgp.engine.saving._container import State
from asyncgp.engine.state._deme import Setup


def _longer(array: Array, more: int) -> Array:
    longer = np.zeros(len(array) + more, array.dtype)
    longer[: len(array)] = array
    return longer


def for_actors(population: State, setup: Setup) -> State:
    """More actors get more cells. With fewer, the cells stay, since children may still be in flight in them."""
    arrays = dict(population["arrays"])
    (actors,) = arrays["counters"]["actors"].tolist()
    if actors == setup.actors:
        return population
    cells = len(arrays["individuals"])
    spare = count(population["extra_in_flight"], cells) + (count(actors, cells) - setup.actors) * setup.brood
    more = max(0, -spare)
    arrays |= {name: _longer(arrays[name], more) for name in ("individuals", "in_flight")}
    arrays |= {name: arrays[name].copy() for name in ("counters", "book")}
    arrays["free"] = np.concatenate([np.arange(cells, cells + more, dtype=np.int32), arrays["free"]])
    arrays["counters"]["actors"] = setup.actors
    arrays["book"]["free_cells"] += more
    del arrays["queue"]  # which only birth order uses
    return {**population, "arrays": arrays, "extra_in_flight": max(0, spare)}

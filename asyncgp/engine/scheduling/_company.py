"""For kinds that look beyond one individual: keys that depend on the other members, and parents from outside."""

import numpy as np

from asyncgp._jit._compile import Array, bind
from asyncgp.engine.state._deme import Deme
from asyncgp.population._layout import MATE, NOWHERE
from asyncgp.population._replacement import take_new_keys
from asyncgp.problems._breeding import Streams

_DRAWING = 5  # the purpose of the random stream


class Ranking:
    """Gives a population and its newcomer fresh keys, by which every built-in rule then goes as usual."""

    def __init__(self, deme: Deme) -> None:
        self._take_new_keys = bind(take_new_keys, deme.population)

    def rank(self, deme: Deme, cell: int) -> None:
        child, newcomers = deme.records[cell], np.array([cell])
        if deme.counters["barrier"] and child["origin"] == MATE:
            # A round's children are let in together, so they are ranked together, when the last one comes.
            if deme.counters["left_in_round"] > 1:
                return
            newcomers = deme.schedule.waiting.copy()
            newcomers[child["matings_before"] % len(newcomers)] = cell
        cells = np.concatenate([newcomers, deme.members["cell"]])
        deme.individuals["key"][cells] = deme.kind.standings(deme.genomes[cells])
        self._take_new_keys(deme.population)


def draw_outside_parents(deme: Deme, cells: Array, streams: Streams) -> None:
    """Takes the parents from the kind's own store. They borrow free cells, which last until the brood is bred."""
    free = deme.population.free[: deme.population.book["free_cells"]]
    for cell, *borrowed in zip(cells.tolist(), free[::2], free[1::2], strict=False):
        if (child := deme.records[cell])["origin"] == MATE:
            random = streams.generator(child["stream"], _DRAWING)
            for parent, place in zip(("mother", "father"), borrowed, strict=True):
                child[parent] = place
                deme.kind.draw_parent(random, deme.genomes, deme.records[place], place)
            child["mother_slot"] = child["father_slot"] = NOWHERE
            child["mother_cost"] = deme.records[child["mother"]]["estimate"]

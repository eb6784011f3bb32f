"""What an order has begun and not finished. It is kept apart from the order, so that a checkpoint can hold it."""

import collections
from typing import NamedTuple

from asyncgp._jit._compile import Array
from asyncgp._support._columns import opaque
from asyncgp.engine.state._deme import Deme


class Brood(NamedTuple):
    """The children that an actor breeds on one turn."""

    deme: Deme
    cells: Array

    @property
    def name(self) -> tuple[int, int, int]:
        """Tells it from every other brood that is out, in any process."""
        return self.deme.epoch.population, self.deme.epoch.step, int(self.cells[0])


class Out(NamedTuple):
    """A brood that is being scored. A compiled kind's workers write in place, so it has copies from before that."""

    brood: Brood
    individuals: Array | None = None
    genomes: Array | None = None


class Flights:
    """The broods that are out, and those that are back but not yet admitted. `with` it, a step is marked as open."""

    def __init__(self, is_watched: bool = False) -> None:
        self.is_watched = is_watched  # only a run that checkpoints pays for keeping `out`
        self.out: dict[tuple[int, int, int], Out] = {}
        self.again: collections.deque[Brood] = collections.deque()  # out when the run was saved, and not since
        self.is_resumed = False  # until the order has picked up from a checkpoint
        self.asks = 0
        # An exception leaves its step open for good, and a state that is half changed must not be saved.
        self.steps_open = 0

        # Birth order: who plays the current batch, and the children that are scored but not yet the oldest.
        self.batch: list[Deme] = []
        self.told: set[tuple[Deme, int]] = set()
        # Arrival order: children that came back after their population's last round, and wait for its merge.
        self.held: collections.deque[Brood] = collections.deque()

    def send_out(self, brood: Brood) -> None:
        deme, cells = brood
        copies = (deme.individuals[cells], opaque(deme.genomes)[cells]) if deme.kind.is_compiled else ()
        self.out[brood.name] = Out(brood, *copies)

    def __enter__(self) -> None:
        self.steps_open += 1

    def __exit__(self, error_type: object, *_: object) -> None:
        self.steps_open -= error_type is None

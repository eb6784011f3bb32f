"""The run's own front, which outlives its populations."""

import math
from collections.abc import Callable, Collection
from typing import Any

import attrs

from asyncgp._jit._compile import Array
from asyncgp.population._layout import Population

# An individual for the run's front: its size, cost, seniority (population, birth, serial) and genome.
Find = tuple[int, float, tuple[int, int, int], Any]


@attrs.define
class _Entry:
    """A `Find`, and what the user gets for it once that has been asked for."""

    size: int
    cost: float
    seniority: tuple[int, int, int]  # breaks ties, so that the order in which threads report does not
    genome: Any
    solution: Any = None


class Archive:
    """The best individual of each size that beats every smaller one. `decode` and `choose` are the kind's."""

    rescores_as_it_goes = False  # whether leaders are scored again from the first few scorings on

    def __init__(self, decode: Callable[[Any, float], Any], choose: Callable[..., int], cost_limit: float) -> None:
        self._decode, self._choose, self._cost_limit = decode, choose, cost_limit
        self.contenders: list[Any] = []  # other genomes that an archive keeps, which are saved with it
        self._entries: list[_Entry] = []
        self._reported = (math.inf, 0)

    @property
    def lowest_cost(self) -> float:
        return self._entries[-1].cost if self._entries else math.inf

    @property
    def has_met_limit(self) -> bool:
        return self.lowest_cost <= self._cost_limit

    def add(self, finds: list[Find]) -> None:
        self._keep_front_of([*self._entries, *(_Entry(*find) for find in finds)])

    def admit(self, find: Find) -> bool:
        """Is shown every child of a kind that `ranks_together`, and says whether it has kept this one."""
        self.add([find])
        return any(entry.genome is find[-1] for entry in self._entries)

    @property
    def hypervolume(self) -> float:
        return 0.0

    def replace(self, finds: list[Find]) -> None:
        self._keep_front_of([_Entry(*find) for find in finds])

    def _keep_front_of(self, candidates: list[_Entry]) -> None:
        # Built apart and swapped in whole, because an asyncio host reads it from another thread.
        entries: list[_Entry] = []
        for entry in sorted(candidates, key=lambda each: (each.size, each.cost, each.seniority)):
            if entry.cost < (entries[-1].cost if entries else math.inf):
                entries.append(entry)
        self._entries = entries

    def size_within(self, cost: float) -> int | None:
        return next((entry.size for entry in self._entries if entry.cost <= cost), None)

    def set_costs_to_beat(self, front: Array) -> None:
        """Tells a new population's front what the run already has."""
        for entry in self._entries:
            front["cost"][entry.size :] = entry.cost

    def genomes(self) -> list[Any]:
        return [entry.genome for entry in self._entries]

    def review(self, population: Population, genomes: Array, rescore: Callable[..., None] | None) -> None:
        """Called after each round, and at the end. `rescore(genomes, slots)` queues genomes to be scored again."""

    def rescorings_after(self, admissions: int) -> int:
        """How many times in all it wants `next_to_rescore` called, by the time of so many admissions."""
        return 0

    def next_to_rescore(self, turn: int, population: Population, genomes: Array, busy: Collection[Any]) -> Any:
        """A genome to score again, or None. Those that are `busy` are being scored already."""

    def evidence(self) -> dict[str, Any]:
        """Further fields of the result, which say how sure it is of the best."""
        return {}

    def harvest(self, population: Population, genomes: Array) -> None:
        """Called when a population is merged or dropped."""

    def best_reported(self, cost: float, size: int) -> tuple[float, int]:
        """The run's best as of a round that ended with this best. Other threads may have found better since."""
        self._reported = min(self._reported, (cost, size))
        return self._reported

    def _solution(self, entry: _Entry) -> Any:
        if entry.solution is None:
            entry.solution = self._decode(entry.genome, entry.cost)
        return entry.solution

    def front(self) -> list[Any]:
        return [self._solution(entry) for entry in self._entries]

    def _best_entry(self) -> _Entry | None:
        entries = [entry for entry in self._entries if entry.cost <= self._cost_limit] or self._entries
        if not entries:
            return None
        return entries[self._choose(*zip(*((each.size, each.cost, each.genome) for each in entries), strict=True))]

    def best(self) -> Any:
        entry = self._best_entry()
        return entry and self._solution(entry)

    def best_serial(self) -> int | None:
        entry = self._best_entry()
        return None if entry is None else entry.seniority[-1]

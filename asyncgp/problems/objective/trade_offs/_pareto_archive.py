"""The run's Pareto front, and the reference point of its hypervolume."""

import bisect
import math
from typing import Any

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._columns import count, fill
from asyncgp.population._archive import Archive, Find, _Entry
from asyncgp.problems._kind import Kind
from asyncgp.problems.objective.trade_offs._dominance import crowding, hypervolume
from asyncgp.problems.objective.trade_offs._objectives import Objectives

MOST_ON_FRONT = 1000
_SCORES_TO_SETTLE, _MARGIN = 20, 0.1


class Reference:
    """The user's own point, or one a little beyond the worst of the first feasible scores. Then it stays put."""

    def __init__(self, objectives: int, given: Array | None) -> None:
        self._given, self._seen = given, 0
        self._bounds = np.zeros((2, objectives))

    def see(self, costs: Array) -> None:
        if self._seen < _SCORES_TO_SETTLE and costs[0] < math.inf:
            rows = np.vstack([*self._bounds[: 2 * self._seen], costs.clip(-1e300, 1e300)])
            self._bounds, self._seen = np.array([rows.min(axis=0), rows.max(axis=0)]), self._seen + 1

    @property
    def point(self) -> Array | None:
        if self._given is not None or not self._seen:
            return self._given
        low, high = self._bounds
        # An objective that has not varied yet must not flatten the volume for good.
        has_varied = (high > low) | (self._seen < _SCORES_TO_SETTLE)
        point: Array = high + _MARGIN * np.where(has_varied, high - low, np.abs(high) + (high == 0))
        return point

    def memory(self) -> dict[str, Any]:
        return {"seen": self._seen, "bounds": self._bounds.copy()}

    def recall(self, memory: dict[str, Any]) -> None:
        self._seen = count(memory["seen"])
        fill(self._bounds, memory["bounds"], "the reference point")


class ParetoArchive(Archive):
    """Every feasible individual that no other dominates, from the worst loss to the best.

    Once it is full, the most crowded one makes way. Of two with the same objectives it keeps the smaller.
    """

    def __init__(self, kind: Kind, cost_limit: float, objectives: Objectives, reference: Reference) -> None:
        super().__init__(kind.decode, kind.choose, cost_limit)
        self._objectives, self._reference = objectives, reference
        self.replace([])

    def replace(self, finds: list[Find]) -> None:
        self._entries, self._costs = [], np.zeros((0, len(self._objectives.names)))
        self._measured: tuple[Any, bytes, float] = (None, b"", 0.0)
        self.add(finds)

    def add(self, finds: list[Find]) -> None:
        for find in finds:
            self.admit(find)

    def admit(self, find: Find) -> bool:
        entry, known = _Entry(*find), self._costs
        if (costs := self._objectives.costs_of(entry.genome))[0] == math.inf:
            return False
        is_beaten: Any = (costs <= known).all(axis=1)
        rivals = np.flatnonzero((known <= costs).all(axis=1))
        if len(rivals) and not (is_beaten[rivals[0]] and entry.size < self._entries[rivals[0]].size):
            return False
        entries, known = [self._entries[index] for index in np.flatnonzero(~is_beaten).tolist()], known[~is_beaten]
        place = bisect.bisect(entries, self._place_of(entry), key=self._place_of)
        entries.insert(place, entry)
        known = np.insert(known, place, costs, axis=0)
        if len(entries) > MOST_ON_FRONT:
            most_crowded = int(crowding(known, np.zeros(len(known), int)).argmin())
            del entries[most_crowded]
            known = np.delete(known, most_crowded, axis=0)
        # Swapped in whole, because an asyncio host reads it from another thread.
        self._entries, self._costs = entries, known
        return True

    def _place_of(self, entry: _Entry) -> list[float]:
        return [-entry.cost, *(-self._objectives.costs_of(entry.genome)).tolist()]

    @property
    def hypervolume(self) -> float:
        costs, point = self._costs, self._reference.point
        if point is not None and (self._measured[0] is not costs or self._measured[1] != point.tobytes()):
            self._measured = costs, point.tobytes(), hypervolume(costs, point)
        return self._measured[2]

"""The run's front when scores are noisy. The lowest of many scores is mostly luck, so leaders are scored again."""

import math
from typing import Any

import numpy as np

from asyncgp.engine.state._archive import Archive
from asyncgp.engine.state._deme import Deme
from asyncgp.problems.objective._items import UNFIT, Item
from asyncgp.problems.objective._objective_kind import ObjectiveKind

_CONTENDERS = 64
_DEVIATIONS_OF_DOUBT = 3.0
_SCORINGS_TO_TRUST = 5


def _mean(item: Item) -> float:
    return (item.outcome or UNFIT).cost


class NoisyArchive(Archive):
    """Judges each contender by the worst that its mean could plausibly be, and reports the mean itself."""

    def __init__(self, kind: ObjectiveKind, cost_limit: float) -> None:
        super().__init__(kind, cost_limit)
        self._objective = kind
        self._contenders: list[Item] = []

    def _doubted(self, item: Item) -> tuple[int, float, int]:
        doubt = _DEVIATIONS_OF_DOUBT * self._objective.noise / math.sqrt(max(1, item.scorings - 1))
        return -min(item.scorings, _SCORINGS_TO_TRUST), _mean(item) + doubt, item.size

    def review(self, deme: Deme, may_rescore: bool) -> None:
        """Takes in a population's leaders after a round, and queues them to be scored again."""
        slots = deme.members
        count = self._objective.problem.rescores or max(1, deme.spell.capacity // 20)
        leading = [
            slot for slot in np.argsort(slots["key"], kind="stable")[:count].tolist() if slots[slot]["key"] < math.inf
        ]
        leaders = {deme.genomes[slots[slot]["cell"]]: slot for slot in leading}
        fit = [item for item in dict.fromkeys([*self._contenders, *leaders]) if _mean(item) < math.inf]
        self._contenders = sorted(fit, key=self._doubted)[:_CONTENDERS]
        self._rebuild()
        if may_rescore and self._contenders:
            deme.give(leaders, slots=list(leaders.values()))
            # A generation does not last long enough for its leaders to earn trust, so challengers outlive it.
            challengers = [item for item in self._contenders[1:] if 1 < item.scorings < _SCORINGS_TO_TRUST]
            for item in [self._contenders[0], *sorted(challengers, key=_mean)[:count]]:
                if item not in leaders:
                    seats = np.flatnonzero(deme.genomes[slots["cell"]] == item).tolist()
                    deme.give([item], slots=seats[:1] or None)

    def _rebuild(self) -> None:
        """Only smaller and worse contenders join the best on the front, so that no lucky one outshines it."""
        finds: list[Any] = []
        for rank, item in enumerate(self._contenders):
            best = self._contenders[0]
            if item is best or (item.size < best.size and _mean(item) > _mean(best) and item.scorings > 1):
                finds.append((item.size, _mean(item), (0, rank, item.serial), item))
        self.replace(finds)

    @property
    def has_met_limit(self) -> bool:
        return super().has_met_limit and self._contenders[0].scorings >= _SCORINGS_TO_TRUST

    def best_reported(self, cost: float, size: int) -> tuple[float, int]:
        return (self.lowest_cost, self._contenders[0].size) if self._contenders else (math.inf, 0)

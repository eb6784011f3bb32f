"""The run's front when scores are noisy. The lowest of many scores is mostly luck, so leaders are scored again."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.population._archive import Archive
from asyncgp.population._layout import Population
from asyncgp.problems._kind import Kind
from asyncgp.problems._scoring import UNFIT
from asyncgp.problems.objective._items import Item, ItemScorer

_CONTENDERS = 64
DEVIATIONS_OF_DOUBT = 3.0
_SCORINGS_TO_TRUST = 5


def mean_of(item: Item) -> float:
    return (item.outcome or UNFIT).cost


def leading_slots(population: Population, count: int) -> list[int]:
    keys = population.slots["key"][: population.book["members"]]
    return [slot for slot in np.argsort(keys, kind="stable")[:count].tolist() if keys[slot] < math.inf]


class NoisyArchive(Archive):
    """Judges each contender by the worst that its mean could plausibly be, and reports the mean itself.

    It rescores after each round, as runs with `learning="off"` do. Others have a `RacingArchive`.
    """

    def __init__(self, kind: Kind, cost_limit: float, rescores: int | None) -> None:
        super().__init__(kind.decode, kind.choose, cost_limit)
        self._scorer: ItemScorer = kind.scorer()
        self._rescores = rescores

    def _doubted(self, item: Item) -> tuple[int, float, int]:
        doubt = DEVIATIONS_OF_DOUBT * self._scorer.noise / math.sqrt(max(1, item.scorings - 1))
        return -min(item.scorings, _SCORINGS_TO_TRUST), mean_of(item) + doubt, item.size

    def review(self, population: Population, genomes: Array, rescore: Callable[..., None] | None) -> None:
        """Takes in a population's leaders after a round, and queues them to be scored again."""
        slots = population.slots[: population.book["members"]]
        count = self._rescores or max(1, len(population.slots) // 20)
        leaders = {genomes[slots[slot]["cell"]]: slot for slot in leading_slots(population, count)}
        fit = [item for item in dict.fromkeys([*self.contenders, *leaders]) if mean_of(item) < math.inf]
        self.contenders = sorted(fit, key=self._doubted)[:_CONTENDERS]
        self._rebuild(self.contenders)
        if rescore and self.contenders:
            rescore(leaders, list(leaders.values()))
            # A generation does not last long enough for its leaders to earn trust, so challengers outlive it.
            challengers = [item for item in self.contenders[1:] if 1 < item.scorings < _SCORINGS_TO_TRUST]
            for item in [self.contenders[0], *sorted(challengers, key=mean_of)[:count]]:
                if item not in leaders:
                    seats = np.flatnonzero(genomes[slots["cell"]] == item).tolist()
                    rescore([item], seats[:1] or None)

    def _rebuild(self, ranked: list[Item]) -> None:
        """Only smaller and worse contenders join the best on the front, so that no lucky one outshines it."""
        finds: list[Any] = []
        for rank, item in enumerate(ranked):
            best = ranked[0]
            if item is best or (item.size < best.size and mean_of(item) > mean_of(best) and item.scorings > 1):
                finds.append((item.size, mean_of(item), (0, rank, item.serial), item))
        self.replace(finds)

    @property
    def has_met_limit(self) -> bool:
        return super().has_met_limit and any(best.scorings >= _SCORINGS_TO_TRUST for best in self.genomes()[-1:])

    def best_reported(self, cost: float, size: int) -> tuple[float, int]:
        return self.lowest_cost, self.size_within(self.lowest_cost) or 0

    def evidence(self) -> dict[str, Any]:
        for best in self.genomes()[-1:]:
            return {"best_scorings": max(1, best.scorings - 1), "standard_error": self._standard_error(best)}
        return {}

    def _standard_error(self, item: Item) -> float:
        is_known = self._scorer.repeats and item.scorings > 1
        return self._scorer.noise / math.sqrt(item.scorings - 1) if is_known else math.inf

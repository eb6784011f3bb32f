"""The run's front when scores are noisy: contenders race for a share of the scorings, by successive halving."""

import math
from collections.abc import Callable, Collection, Sequence

from asyncgp._jit._compile import Array
from asyncgp.population._layout import Population
from asyncgp.problems._scoring import UNFIT
from asyncgp.problems.objective._items import Item
from asyncgp.problems.objective._noise import DEVIATIONS_OF_DOUBT, NoisyArchive, leading_slots, mean_of
from asyncgp.problems.objective._variation import Evidence

_SHARE = 0.1
# Contenders with 1, 2 or 3, 4 to 7, and more scorings. The rungs and the best take turns.
_RUNGS, _ON_A_RUNG = 4, 8
# A few scores say little about their own variance, so that of the leading contenders counts as this many more.
_PRIOR_SCORINGS = 3
_SCORINGS_TO_TRUST = 3


def _rung(item: Item) -> int:
    return min(item.scorings.bit_length(), _RUNGS) - 1


def _variance_among(items: Sequence[Item]) -> float:
    """Of one scoring, among the leaders only, since noise often shrinks with the loss."""
    leaders = sorted((item for item in items if item.scorings > 2), key=mean_of)[:_ON_A_RUNG]
    return sum(item.squares for item in leaders) / max(1, sum(item.scorings - 2 for item in leaders))


def _ranked(items: Sequence[Item], scorings_to_trust: int = _SCORINGS_TO_TRUST) -> list[Item]:
    """By the worst that each mean could plausibly be."""
    prior = _PRIOR_SCORINGS * _variance_among(items)

    def doubted(item: Item) -> tuple[int, float, int]:
        draws = max(1, item.scorings - 1)
        doubt = DEVIATIONS_OF_DOUBT * math.sqrt((item.squares + prior) / (draws - 1 + _PRIOR_SCORINGS) / draws)
        return -min(item.scorings, scorings_to_trust), mean_of(item) + doubt, item.size

    return sorted((item for item in items if mean_of(item) < math.inf), key=doubted)


class RacingArchive(NoisyArchive):
    """Rescores from the first few scorings on, whatever the capacity."""

    rescores_as_it_goes = True

    def rescorings_after(self, admissions: int) -> int:
        """The root gives a short run a larger share. Even the shortest checks one score."""
        return max(min(admissions, 1), int(_SHARE * admissions + math.sqrt(admissions)) - 1)

    def next_to_rescore(self, turn: int, population: Population, genomes: Array, busy: Collection[Item]) -> Item | None:
        # A busy item's mean may change at any moment, so it takes no part, and timing cannot matter in birth order.
        known = self._with_leaders(population, genomes)
        ranked = _ranked([item for item in known if item not in busy])
        rungs: list[list[Item]] = [[] for _ in range(_RUNGS)]
        for item in sorted(ranked[1:], key=mean_of):
            rungs[_rung(item)].append(item)
        self.contenders = [*ranked[:1], *(item for rung in rungs for item in rung[:_ON_A_RUNG])]
        self.contenders += [item for item in known if item in busy]
        self._show(self.contenders)
        turns = [*rungs, ranked[:1]]
        # An empty rung's turn goes to the one below, which fills it.
        place = turn % len(turns)
        return next((each[0] for each in [*turns[place::-1], ranked] if each), None)

    def review(self, population: Population, genomes: Array, rescore: Callable[..., None] | None) -> None:
        self._show(self._with_leaders(population, genomes))
        if rescore and self._rescores:
            slots = leading_slots(population, self._rescores)
            rescore(genomes[population.slots["cell"][slots]], slots)

    def _with_leaders(self, population: Population, genomes: Array) -> list[Item]:
        leaders = genomes[population.slots["cell"][leading_slots(population, _ON_A_RUNG)]]
        return list(dict.fromkeys([*self.contenders, *leaders]))

    def _show(self, items: Sequence[Item]) -> None:
        self._rebuild(_ranked(items))

    def _standard_error(self, item: Item) -> float:
        draws = item.scorings - 1
        return math.sqrt(item.squares / (draws - 1) / draws) if draws > 1 else math.inf


class RepeatsArchive(RacingArchive):
    """For a learner that races its leaders itself, by breeding them again. A genome's latest item has its mean."""

    def rescorings_after(self, admissions: int) -> int:
        return 0

    def offer(self, item: Item, evidence: Evidence | None) -> None:
        """Takes an item after its one scoring, with the evidence of all its genome's."""
        if evidence is not None and mean_of(item) < math.inf:
            item.outcome = (item.outcome or UNFIT)._replace(cost=evidence.mean)
            item.scorings, item.squares = evidence.scorings, evidence.squares
        twin = next((each for each in self.contenders if each.genome == item.genome), None)
        if twin is None or twin.scorings <= item.scorings or mean_of(item) == math.inf:
            self._show([*(each for each in self.contenders if each is not twin), item])

    def _with_leaders(self, population: Population, genomes: Array) -> list[Item]:
        return self.contenders

    def _show(self, items: Sequence[Item]) -> None:
        # Among hundreds of means of a few scorings, the lowest is luck.
        most = max((item.scorings for item in items if mean_of(item) < math.inf), default=0)
        self.contenders = _ranked(items, max(_SCORINGS_TO_TRUST, most // 2))[:_ON_A_RUNG]
        self._rebuild(self.contenders)

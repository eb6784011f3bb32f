"""The kind of individual that an `Objective` evolves."""

import collections
import copy
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array, Record
from asyncgp.population._archive import Archive
from asyncgp.problems._kind import Kind
from asyncgp.problems._scoring import UNFIT, Outcome
from asyncgp.problems.objective._items import Item, ItemBreeder, ItemScorer
from asyncgp.problems.objective._noise import NoisyArchive
from asyncgp.problems.objective._own_breeding import OwnBreeder
from asyncgp.problems.objective._racing import RacingArchive, RepeatsArchive
from asyncgp.problems.objective._saved_items import pack_cache, pack_items, unpack_cache, unpack_items
from asyncgp.problems.objective._variation import GenomeVariation, Variation
from asyncgp.problems.objective.trade_offs._niches import Niches


class ObjectiveKind(Kind):
    """Individuals that are Python objects, each held in an `Item`."""

    _scorer_type = ItemScorer

    def __init__(
        self,
        variation: Variation,
        *,
        maximize: bool,
        cache: int,
        noisy: bool,
        rescores: int | None,
        is_feasible: Callable[[Any], bool] | None = None,
    ) -> None:
        self._variation, self.operators = variation, variation.operators
        self._breeder, self._scorer = ItemBreeder(variation, cache), self._scorer_type(variation, maximize, noisy)
        if isinstance(variation, GenomeVariation) and variation.needs_own_breeder:
            self._breeder, self.crossovers = OwnBreeder(variation, cache, self.decode), ("crossover", "breed")
        self._noisy, self._rescores, self.largest_size = noisy, rescores, variation.largest_size
        self._niches, self._breeder.take_in, self._breeder.pacer = Niches(), self._take_in, self._scorer.pacer
        if is_feasible is not None:
            self._scorer.is_feasible = is_feasible

    def storage(self, cells: int) -> Array:
        return np.empty(cells, object)

    def breeder(self, population: int) -> ItemBreeder:
        self._prepare()
        return self._breeder

    def _prepare(self) -> None:
        if self.has_own_plan:
            self._variation.follow_own_plan()
        # A learner takes no notice of parents.
        self._variation.prepare("off" if self.has_own_selection else self.learning)
        self._breeder.avoids_repeats = self.learning != "off"

    @property
    def breeds_from_parents(self) -> bool:
        return not self._variation.learns

    def _take_in(self, child: Record, item: Item) -> None:
        self._keep_in_niche(item)
        # A candidate that is far behind the leaders may still be the best of its niche.
        self._scorer.pacer.finish(child["serial"], None if self._niches.elites else item.outcome)
        self._variation.learn(item.genome, self._scorer.pacer.key_of(item.outcome or UNFIT))
        if self._variation.repeats:
            self._repeats.offer(item, self._variation.evidence(item.genome))

    def _keep_in_niche(self, item: Item) -> None:
        self._niches.offer(item)
        if self._niches.elites and not self.has_own_parents:
            self.has_own_parents = True
            self._variation.stand_aside()

    def draw_parent(self, random: np.random.Generator, genomes: Array, parent: Record, cell: int) -> None:
        genomes[cell] = item = self._niches.draw(random)
        parent["serial"], parent["estimate"] = item.serial, (item.outcome or UNFIT).cost

    def findings(self) -> dict[str, Any]:
        elites = [self.decode(item, (item.outcome or UNFIT).cost) for item in self._niches.elites.copy()]
        return {"niches": {each.niche: each for each in elites}}

    def scorer(self) -> ItemScorer:
        return self._scorer

    def archive(self, cost_limit: float) -> Archive:
        if not self._noisy:
            return super().archive(cost_limit)
        self._prepare()
        if self._variation.repeats:
            self._repeats = RepeatsArchive(self, cost_limit, self._rescores)
            return self._repeats
        return (NoisyArchive if self.learning == "off" else RacingArchive)(self, cost_limit, self._rescores)

    def encode(self, solution: Any) -> Item:
        return Item(solution, self._variation.size(solution))

    def unscored(self, genome: Item) -> Item:
        return Item(genome.genome, genome.size)

    def decode(self, genome: Item, cost: float) -> Any:
        solution = self._variation.solution(genome.genome, self.loss_of(cost))
        if genome.outcome is None or (score := genome.outcome.score) is None:
            return solution
        losses, info = dict(score.loss) if isinstance(score.loss, dict) else None, copy.deepcopy(score.info)
        return attrs.evolve(solution, losses=losses, violation=score.violation, niche=score.niche, info=info)

    def outcome_of(self, genome: Item) -> Outcome | None:
        return genome.outcome

    def pack(self, genomes: Array) -> dict[str, Any]:
        return pack_items(self._variation, genomes.tolist())

    def unpack(self, saved: dict[str, Any]) -> Array:
        return self.stored(unpack_items(self._variation, saved, self._scorer.case_count))

    def memory(self) -> dict[str, Any]:
        learnt = {name: getattr(self._scorer, name) for name in ("case_count", "squared_noise", "repeats")}
        return {
            "cache": pack_cache(self._breeder.cache),
            "variation": self._variation.memory(),
            "seen": self._breeder.novelty.memory(),
            "niches": pack_items(self._variation, self._niches.elites),
            "pacer": self._scorer.pacer.memory(),
            **learnt,
        }

    def recall(self, memory: dict[str, Any]) -> None:
        scorer = self._scorer
        scorer.case_count = memory["case_count"] and int(memory["case_count"])
        scorer.squared_noise, scorer.repeats = abs(float(memory["squared_noise"])), abs(int(memory["repeats"]))
        self._breeder.cache = collections.OrderedDict(unpack_cache(memory["cache"], scorer.case_count))
        self._prepare()
        if self._breeder.avoids_repeats:
            self._breeder.novelty.recall(memory["seen"])
        self._variation.recall(memory.get("variation"))
        self._niches, self.has_own_parents = Niches(), False
        if "niches" in memory:
            scorer.pacer.recall(memory["pacer"])
            for item in unpack_items(self._variation, memory["niches"], scorer.case_count):
                self._keep_in_niche(item)

    def loss_of(self, cost: float) -> float:
        return self._scorer.sign * cost

    def cost_of(self, loss: float) -> float:
        return self._scorer.sign * loss

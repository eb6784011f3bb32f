"""The kind of individual that an `Objective` with several objectives evolves."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array, Record
from asyncgp.problems._scoring import UNFIT
from asyncgp.problems.objective._items import Item
from asyncgp.problems.objective._objective_kind import ObjectiveKind
from asyncgp.problems.objective._variation import Variation
from asyncgp.problems.objective.trade_offs._dominance import standings
from asyncgp.problems.objective.trade_offs._objectives import Objectives, ParetoScorer
from asyncgp.problems.objective.trade_offs._pareto_archive import ParetoArchive, Reference


class ParetoKind(ObjectiveKind):
    """Ranks a population afresh for each newcomer, by dominance and then crowding: a steady-state NSGA-II."""

    ranks_together = True
    _scorer_type = ParetoScorer
    _scorer: ParetoScorer

    def __init__(
        self,
        variation: Variation,
        objectives: Mapping[str, str],
        reference: Mapping[str, float] | None,
        **settings: Any,
    ) -> None:
        self._objectives = named = Objectives(objectives)
        super().__init__(variation, **settings)
        self._scorer.objectives = named
        self._reference = Reference(len(objectives), named.signs * list(reference.values()) if reference else None)

    def archive(self, cost_limit: float) -> ParetoArchive:
        return ParetoArchive(self, cost_limit, self._objectives, self._reference)

    def objectives_of(self, genome: Item) -> Array:
        return self._objectives.costs_of(genome)

    def standings(self, genomes: Array) -> Array:
        items = genomes.tolist()
        violations = np.array([(item.outcome or UNFIT).violation for item in items])
        return standings(np.array(list(map(self._objectives.costs_of, items))), violations)

    def _take_in(self, child: Record, item: Item) -> None:
        """No call is stopped early, since one that is behind in one objective may lead in another."""
        self._reference.see(costs := self._objectives.costs_of(item))
        self._keep_in_niche(item)
        self._variation.learn_objectives(item.genome, costs, (item.outcome or UNFIT).violation)

    def decode(self, genome: Item, cost: float) -> Any:
        solution = super().decode(genome, cost)
        return attrs.evolve(solution, losses=self._objectives.losses_of(genome)) if cost < np.inf else solution

    def findings(self) -> dict[str, Any]:
        named, point = self._objectives, self._reference.point
        reference = None if point is None else dict(zip(named.names, (named.signs * point).tolist(), strict=True))
        return {**super().findings(), "objectives": dict(named.directions), "reference": reference}

    def memory(self) -> dict[str, Any]:
        return {**super().memory(), "reference": self._reference.memory()}

    def recall(self, memory: dict[str, Any]) -> None:
        super().recall(memory)
        self._reference.recall(memory["reference"])

"""How a `FrontLearner` takes part in an `Objective`'s breeding."""

from typing import Any

from asyncgp._jit._compile import Array
from asyncgp.problems.objective._genomes import Genome
from asyncgp.problems.objective._learning import LearningVariation
from asyncgp.problems.objective._variation import GenomeVariation
from asyncgp.problems.objective.learning._box import Box
from asyncgp.problems.objective.trade_offs._front_learner import ORIGINS, FrontLearner


class FrontVariation(LearningVariation):
    """Breeds vectors and parameters for several objectives, where a descent to one optimum would be no use."""

    operators = (*GenomeVariation.operators, *ORIGINS)

    def __init__(self, space: Genome, box: Box, objectives: int) -> None:
        super().__init__(space, box, (), noisy=False)
        self._objectives = objectives

    def _new_learner(self, learning: str) -> Any:
        return FrontLearner(self._box, self._objectives, model=learning == "full")

    def learn_objectives(self, genome: Array, costs: Array, violation: float) -> None:
        if self.learns:
            self._learner.learn(genome, costs, violation)

"""How a learner takes part in an `Objective`'s breeding."""

from collections.abc import Collection
from typing import Any

from asyncgp._jit._compile import Array, Record
from asyncgp._support._checks import check_choice
from asyncgp.problems.objective._genomes import Genome
from asyncgp.problems.objective._variation import GenomeVariation, Space
from asyncgp.problems.objective.learning._box import Box
from asyncgp.problems.objective.learning._descent import ORIGINS
from asyncgp.problems.objective.learning._learner import MOST_DIMENSIONS, Learner
from asyncgp.trees.variation._breeding import OPERATORS

LEARNERS = ("covariance", "model", "hops", "restarts")


def checked_learners(learners: Collection[str] | None, space: Space) -> tuple[str, ...] | None:
    if learners is None:
        return None
    if isinstance(learners, str) or not isinstance(learners, Collection):
        raise TypeError(f"learners must be a list of names, not {learners!r}")
    for name in learners:
        check_choice("learner", name, LEARNERS)
    if "covariance" not in learners:
        raise ValueError("learners must include 'covariance'; for the plain operators, give the plan learning='off'")
    if not (isinstance(space, Genome) and space._box(MOST_DIMENSIONS)):
        raise ValueError(
            f"learners need a RealVector with no cross_rate, or Parameters, with 1 to {MOST_DIMENSIONS} values to vary"
        )
    return tuple(name for name in LEARNERS if name in learners)


class LearningVariation(GenomeVariation):
    """Breeds every child of a run from one `Learner`, which sees every admission, in whichever population."""

    operators = (*GenomeVariation.operators, *ORIGINS)

    def __init__(self, space: Genome, box: Box, learners: Collection[str], noisy: bool) -> None:
        super().__init__(space)
        self._box, self._learners, self._noisy, self._is_prepared = box, learners, noisy, False

    def prepare(self, learning: str) -> None:
        if not self._is_prepared:
            self._learner = self._new_learner(learning)
            self._is_prepared, self.learns = True, learning != "off"

    def _new_learner(self, learning: str) -> Any:
        model, hops, restarts = (name in self._learners for name in LEARNERS[1:])
        return Learner(self._box, model=model and learning == "full", hops=hops, restarts=restarts, noisy=self._noisy)

    def breed(self, child: Record, mother: Any, father: Any, loss: float) -> Any:
        if not self.learns:
            return super().breed(child, mother, father, loss)
        values, origin = self._learner.propose(self._streams.generator(child["stream"]))
        child["operator"], values.flags.writeable = len(OPERATORS) + origin, False
        return values

    def learn(self, genome: Array, cost: float) -> None:
        if self.learns:
            self._learner.learn(genome, cost)

    def memory(self) -> dict[str, Any] | None:
        return self._learner.state() if self.learns else None

    def recall(self, memory: dict[str, Any] | None) -> None:
        """A run that began with the plain operators goes on with them."""
        if memory is None:
            self.learns = False
        elif not self.learns:
            super().recall(memory)
        else:
            self._learner.restore(memory)

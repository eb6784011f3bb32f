"""How the tree learner takes part in an `Objective`'s breeding."""

from typing import Any

import numpy as np

from asyncgp._jit._compile import Record
from asyncgp.population._layout import CREATE, MATE
from asyncgp.problems._breeding import Streams
from asyncgp.problems.objective._variation import Evidence, TreeVariation
from asyncgp.problems.objective.trees._fingerprints import Fingerprints, Ranges, TreeSpace
from asyncgp.problems.objective.trees._learner import TREE_OPERATORS, TreeLearner
from asyncgp.trees._nodes import NODE
from asyncgp.trees.evaluation._probes import NOWHERE_FINITE
from asyncgp.trees.formulas._space import FormulaSpace
from asyncgp.trees.variation._breeding import Breeding


class LearningTreeVariation(TreeVariation):
    """Breeds every child from one `TreeLearner`, unless the user has chosen the plan or the operators."""

    operators = TREE_OPERATORS

    def __init__(self, space: TreeSpace, ranges: Ranges, noisy: bool) -> None:
        super().__init__(space)
        self._ranges, self._noisy, self._streams = ranges, noisy, Streams()
        self._fingerprints = Fingerprints(space, ranges)
        self._may_learn = (space if isinstance(space, FormulaSpace) else space._limits).breeding == Breeding()

    def follow_own_plan(self) -> None:
        self._may_learn = False

    def prepare(self, learning: str) -> None:
        if self._may_learn and learning != "off":
            model = learning == "full"
            self._learner = TreeLearner(self._space, self._ranges, self._fingerprints, model=model, noisy=self._noisy)
            self.learns, self.repeats = True, self._noisy
        self._may_learn = False

    def breed(self, child: Record, mother: bytes | None, father: bytes | None, loss: float) -> bytes:
        if not self.learns:
            return super().breed(child, mother, father, loss)
        genome, child["operator"] = self._learner.propose(self._streams.generator(child["stream"]))
        return genome

    def vary(self, child: Record, genome: bytes, loss: float) -> bytes:
        """A random tree replaces one that is nowhere finite, or tiny, since few of its variants would be of use."""
        child["origin"] = CREATE if self.size(genome) < 3 or self.meaning(genome) is None else MATE
        return super().breed(child, genome, genome, loss)

    def meaning(self, genome: bytes) -> bytes | None:
        fingerprint = self._fingerprints.of(np.frombuffer(genome, NODE))
        return None if fingerprint == NOWHERE_FINITE else fingerprint.to_bytes(8, signed=True)

    def learn(self, genome: bytes, cost: float) -> None:
        if self.learns:
            self._learner.learn(genome, cost)

    def evidence(self, genome: bytes) -> Evidence | None:
        return self._learner.evidence(genome) if self.learns else None

    def memory(self) -> dict[str, Any] | None:
        return self._learner.state() if self.learns else None

    def recall(self, memory: dict[str, Any] | None) -> None:
        """A run that began with the plain operators goes on with them."""
        if memory is not None and self.learns:
            self._learner.restore(memory, self.from_bytes)
        else:
            super().recall(memory)
            self.learns = False

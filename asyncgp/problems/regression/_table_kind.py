"""What both kinds of individual for a table have in common."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems._kind import CompiledKind
from asyncgp.problems.regression._losses import LOGISTIC
from asyncgp.problems.regression._views import Views

if TYPE_CHECKING:
    from asyncgp.problems.regression._regression import Regression


class TableKind(CompiledKind):
    def __init__(self, problem: "Regression") -> None:
        self._problem, self._space, self._loss = problem, problem._space, problem._loss
        self._views = Views(problem.X, problem._targets, self._loss, problem.distance)
        self.largest_size = problem.max_size

    def raise_any_error(self) -> None:
        self._space.vocabulary.raise_any_error()

    def loss_of(self, cost: float) -> float:
        return self._loss.from_cost(cost, self._views.error_unit)

    def cost_of(self, loss: float) -> float:
        return self._loss.to_cost(loss, self._views.error_unit)

    @property
    def _weighs_size(self) -> bool:
        """Whether `choose` may prefer a shorter formula to a closer one."""
        return not self._problem.classic and self._problem._targets.lower is None and self._loss.of_error is not None

    def _error_lengths(self, costs: Sequence[float], floor: float) -> Array:
        """How many nats it takes to describe one row's error, less a constant."""
        if self._loss is LOGISTIC:
            return np.array(costs)
        lengths: Array = np.log(np.maximum(costs, floor + 1e-300)) / (self._loss.degree or 1)
        return lengths

"""What both kinds of individual for a table have in common."""

from typing import TYPE_CHECKING

from asyncgp.problems._kind import CompiledKind
from asyncgp.problems.regression._choosing import Chooser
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

    def _chooser_for(self, floor: float) -> Chooser:
        problem = self._problem
        return Chooser(problem.X, self._views.profile, self._space.vocabulary, floor, self._loss is LOGISTIC)

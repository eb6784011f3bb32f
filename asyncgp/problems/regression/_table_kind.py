"""What both kinds of individual for a table have in common."""

from typing import NamedTuple

from asyncgp._jit._compile import Array
from asyncgp.fitting._template import Template
from asyncgp.problems._kind import CompiledKind
from asyncgp.problems.regression._losses import LOGISTIC, Loss
from asyncgp.problems.regression._targets import Targets
from asyncgp.problems.regression._views import Views
from asyncgp.problems.regression.constraints._gate import open_gate
from asyncgp.problems.regression.constraints._guard import Guard
from asyncgp.problems.regression.constraints._rules import Rules
from asyncgp.problems.regression.evidence._candidates import Data
from asyncgp.problems.regression.evidence._choosing import Chooser
from asyncgp.trees.formulas._space import FormulaSpace


class Task(NamedTuple):
    """A `Regression`, as its kind of individual sees it."""

    inputs: Array
    targets: Targets
    loss: Loss
    distance: str
    space: FormulaSpace
    divisor: Array | None = None  # what each of the user's targets has been divided by, if anything
    rules: Rules | None = None


class TableKind(CompiledKind):
    """Individuals that are formulas for a table."""

    _template: Template | None = None  # the form that they all have, if any

    def __init__(self, task: Task) -> None:
        self._inputs, self._space, self._loss = task.inputs, task.space, task.loss
        self._views = Views(task.inputs, task.targets, task.loss, task.distance)
        self.largest_size = int(task.space.max_size)
        self._guard = Guard(task.rules) if task.rules else None

    def _gate(self, size: int) -> Array:
        """To the constraints, for one worker's trees of up to this size."""
        return self._guard.gate(size) if self._guard else open_gate()

    def _keeps_constraints(self, tree: Array) -> bool:
        return self._guard is None or self._guard.allows(tree)

    def raise_any_error(self) -> None:
        self._space.vocabulary.raise_any_error()

    def loss_of(self, cost: float) -> float:
        return self._loss.from_cost(cost, self._views.error_unit)

    def cost_of(self, loss: float) -> float:
        return self._loss.to_cost(loss, self._views.error_unit)

    def _chooser_for(self, floor: float) -> Chooser:
        has_classes = self._loss is LOGISTIC
        profile, guard, template = self._views.profile, self._guard, self._template
        return Chooser(Data(self._inputs, profile, self._space, floor, has_classes, guard=guard, template=template))

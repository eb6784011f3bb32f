"""What a problem's other settings leave open to a mixed model: its form, its units, its constraints and its limits."""

from collections.abc import Iterator

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._template import Template
from asyncgp.problems.regression.constraints._guard import Guard
from asyncgp.problems.regression.groups._curves import usual_curves
from asyncgp.problems.regression.groups._patterns import Pattern
from asyncgp.problems.regression.groups._typical import Typical
from asyncgp.problems.regression.units._dimensions import Dimensions
from asyncgp.trees._nodes import VARIABLE
from asyncgp.trees.evaluation._evaluate import evaluate
from asyncgp.trees.formulas._space import FormulaSpace

_MOST_CURVE_INPUTS = 2


@attrs.frozen(eq=False)
class Leeway:
    """Which formulas may be tried, and which of their constants may move."""

    space: FormulaSpace
    template: Template | None
    units: Dimensions | None
    guard: Guard | None
    weighs_noise: bool

    @property
    def is_searched(self) -> bool:
        return self.template is None or bool(self.template.functions)

    def _is_within_limits(self, tree: Array) -> bool:
        if self.template is None:
            return self.space.allows(tree)
        # The primitives bind only the unknown functions, and every body that is tried keeps to them.
        return not self.is_searched or len(tree) <= self.space.max_size

    def is_well_formed(self, tree: Array) -> bool:
        """A member that never came near the front may have no formula at all."""
        return bool(np.isfinite(tree["value"]).all()) and self._is_within_limits(tree)

    def allows(self, tree: Array) -> bool:
        return self._is_within_limits(tree) and (self.guard is None or self.guard.allows(tree))

    def pattern_of(self, tree: Array, adds_offset: bool) -> Pattern:
        adds_offset &= "add" in self.space.primitives
        if self.template:
            return Pattern.of_form(self.template, tree, adds_offset)
        pattern = Pattern.of(tree, len(self.space.variables), adds_offset, self.units)
        return attrs.evolve(pattern, has_neg="neg" in self.space.primitives)

    def inputs_in_use(self) -> tuple[Array, Array]:
        """Masks of the inputs that a setting may name, and of those that an unknown function takes."""
        columns, functions = np.arange(len(self.space.variables)), self.template.functions if self.template else ()
        taken = [at for each in functions for tree in each.arguments for at in tree["column"][tree["op"] == VARIABLE]]
        is_named = any(each is not None for each in (self.template, self.units, self.guard))
        return np.full(len(columns), is_named), np.isin(columns, taken)

    def curves(self, typical: Typical, is_trait: Array, found: Array) -> Iterator[Array]:
        """The usual curves: along an input, or in place of the body that was `found` for an unknown function."""
        X, vocabulary = typical.X, self.space.vocabulary
        if (template := self.template) is None:
            columns = np.flatnonzero(~is_trait).tolist()
            for column in columns if len(columns) <= _MOST_CURVE_INPUTS else ():
                yield from filter(self.space.allows, usual_curves(X[:, column], typical.y, column))
            return
        _, _, _, values, bodies, *_ = template.read(found)
        for at, function in enumerate(template.functions):
            if len(function.arguments) == 1:
                u = evaluate(template.filled(values, bodies, function.arguments[0]), X, vocabulary=vocabulary)
                curves = usual_curves(u, evaluate(bodies[at], u[:, np.newaxis], vocabulary=vocabulary))
                for curve in filter(self.space.allows, curves):
                    yield template.filled(values, [*bodies[:at], curve, *bodies[at + 1 :]])

"""What is known of one formula on one table. Most of it is worked out only if it is asked for."""

import functools
import math

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._template import Template
from asyncgp.problems.regression._profile import Profile
from asyncgp.problems.regression.constraints._guard import Guard
from asyncgp.problems.regression.evidence._noise import Scale, Scatter, scales_for, scatter_of
from asyncgp.problems.regression.evidence._prior import prior_nats
from asyncgp.problems.regression.evidence._shapes import FITTED, Shape, shape_of
from asyncgp.problems.regression.terms._space import ModelSpace
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, as_tree
from asyncgp.trees._primitives import POW
from asyncgp.trees.evaluation._between_rows import is_wild_between, two_valued
from asyncgp.trees.evaluation._evaluate import evaluate
from asyncgp.trees.formulas._space import FormulaSpace
from asyncgp.trees.simplifying._conventions import conventional
from asyncgp.trees.simplifying._digits import is_simple
from asyncgp.trees.simplifying._textbook import in_textbook_form

MOST_ROWS = 2048  # on which errors are looked at one by one
# For a coefficient or an offset that is a small whole number or half, and for one that is 1. Among several inputs,
# whose units may cancel, those are common. Along a single input, or beside an odd exponent, they are chance.
_NATS_IF_SIMPLE, _NATS_IF_ONE, _NATS_IF_BY_CHANCE = 2.0, 0.5, 2.0
_NATS_A_NODE = 0.1  # so that the plainest spelling of a shape wins
# One flank of a peak or of a wave can imitate a sigmoid, but whoever measures a peak covers both of its flanks.
_NATS_FOR_AN_UNSEEN_TURN, _BEYOND = 3.0, 16


@np.errstate(all="ignore")
def _wider_line(column: Array) -> Array:
    """Points along the column's range, and half as far again on each side that does not face zero."""
    low, high = column.min(), column.max()
    line = np.linspace(1.5 * low - 0.5 * high, 1.5 * high - 0.5 * low, 4 * _BEYOND)
    return line.clip(low if low >= 0 else -np.inf, high if high <= 0 else np.inf)[:, np.newaxis]


class Data:
    """A table and its loss, as the evidence for formulas. `floor` is the excess of an exact fit.

    With a `template`, every formula is of that form, and stays so.
    """

    def __init__(
        self,
        inputs: Array,
        profile: Profile,
        space: FormulaSpace,
        floor: float,
        has_classes: bool,
        most_rows: int = MOST_ROWS,
        guard: Guard | None = None,
        template: Template | None = None,
    ) -> None:
        self.guard, self.template = guard, template
        vocabulary, self.has_sub, self.allows = space.vocabulary, "sub" in space.primitives, space.allows
        self.profile, self.vocabulary, self.floor, self.has_classes = profile, vocabulary, floor, has_classes
        weights = np.ones(len(inputs)) if profile.targets.weights is None else profile.targets.weights
        # The weights of classes say what matters, and add no evidence. Those of numbers may be precisions.
        self.rows = float(weights.sum() ** 2 / (weights @ weights)) if has_classes else float(len(inputs))
        self.seen = np.sort(np.random.default_rng(0).choice(len(inputs), min(len(inputs), most_rows), replace=False))
        self.inputs, self.weights = inputs[self.seen], weights[self.seen]
        self.is_switch = two_valued(self.inputs)
        self.wider_line = _wider_line(self.inputs[:, 0]) if inputs.shape[1] == 1 else None
        self.baseline, self.units = profile.baseline, space.units if isinstance(space, ModelSpace) else None
        self.prior_nats = functools.lru_cache(4096)(functools.partial(prior_nats, inputs=inputs.shape[1]))
        # So that nothing has to compile later, when a host asks for the best on its own loop.
        is_wild_between(as_tree([Node(VARIABLE)]), np.arange(3.0)[:, np.newaxis], vocabulary)

    def respelt(self, tree: Array, other: Array) -> Array | None:
        """Another spelling of a tree, as the problem's units and limits would have it. None if they would not."""
        if self.template:
            return None
        balanced = self.units.respelt(tree, other) if self.units else other
        return balanced if balanced is not None and self.allows(balanced) else None

    @functools.cached_property
    def scales(self) -> list[Scale]:
        """Only for a table that is seen whole."""
        return scales_for(self.profile.targets.aim, self.profile.targets.weights)


@attrs.define(eq=False, slots=False)
class Candidate:
    """A formula that may be recommended. Its `risk` of failing adds to the logarithm of its squared error."""

    data: Data
    tree: Array
    risk: float = 0.0
    refitted: "Candidate | None" = attrs.field(default=None, init=False)  # under its own noise, once that is known

    @functools.cached_property
    def shape(self) -> Shape:
        return shape_of(self.tree, self.data.vocabulary.operators)

    @functools.cached_property
    def fitted(self) -> Array:
        """The positions of its constants, other than small whole numbers and halves, and those that units fix."""
        is_held = self.data.units.held(self.tree) if self.data.units else np.False_
        positions = np.flatnonzero((self.tree["op"] == CONSTANT) & ~is_held)
        positions = positions[[not is_simple(value) for value in self.tree["value"][positions].tolist()]]
        template = self.data.template
        return (
            template.free_in(self.tree, positions) if template and np.isfinite(self.tree["value"]).all() else positions
        )

    @functools.cached_property
    def exponent_positions(self) -> Array:
        """Of those that are constants."""
        powers = np.flatnonzero(self.tree["op"] == POW)
        positions = powers + 1 + self.tree["span"][powers + 1]
        return np.asarray(positions[self.tree["op"][positions] == CONSTANT])

    @functools.cached_property
    def _exponents(self) -> list[float]:
        return list(self.tree["value"][self.exponent_positions].tolist())

    @functools.cached_property
    def constants(self) -> int:
        """An odd exponent is as good as fitted, even if it is spelt with nested roots or shared by several factors."""
        written = sum(not is_simple(each) for each in self._exponents)
        return len(self.fitted) + max(0, sum(factor.power == FITTED for factor in self.shape.factors()) - written)

    @functools.cached_property
    def freedom(self) -> int:
        """How many rows it could be made to pass through. A wave can be bent through one more than its constants."""
        return self.constants + sum(factor.kind == "wave" for factor in self.shape.factors())

    @functools.cached_property
    def prior(self) -> float:
        """The nats to write it down, but for its fitted constants."""
        data, values = self.data, self.tree["value"][self.tree["op"] == CONSTANT].tolist()
        # Exponents are part of the shape.
        simple = sum(is_simple(each) and abs(each) != 1 for each in values) - sum(map(is_simple, self._exponents))
        written = sum(abs(each) != 1 for each in values) - len(self._exponents)
        simple, ones = max(0, simple), max(0, self.shape.coefficients() - written)
        nats = data.prior_nats(self.shape) + _NATS_IF_SIMPLE * simple + _NATS_IF_ONE * ones
        has_odd_units = data.inputs.shape[1] == 1 or any(factor.power == FITTED for factor in self.shape.factors())
        nats += _NATS_IF_BY_CHANCE * (simple + ones) * has_odd_units + _NATS_A_NODE * len(self.tree)
        nats += _NATS_FOR_AN_UNSEEN_TURN * self._turns_just_beyond
        nats += data.units.nats(self.tree) if data.units else 0.0
        used = list(set(self.shape.columns()))
        if data.has_classes and 0 < len(used) < 20 and data.is_switch[used].all() and self._classifies_all:
            # It is a truth table, whatever the arithmetic that spells it. It takes a bit a line, beyond a plain gate's.
            table = math.log(math.comb(int(data.is_switch.sum()), len(used))) + (2 ** len(used) - 4) * math.log(2)
            return min(nats, table + 0.01 * nats - self.constants * math.log(data.rows) / 2)
        return float(nats)

    @property
    @np.errstate(all="ignore")
    def _turns_just_beyond(self) -> bool:
        """Whether it only rises or only falls along a single input, and then comes back where there are no rows."""
        if self.data.wider_line is None:
            return False
        values = evaluate(self.tree, self.data.wider_line, vocabulary=self.data.vocabulary)
        inside, whole = values[_BEYOND:-_BEYOND], values[np.isfinite(values)]
        undone = [(abs(np.diff(each)).sum() - abs(each[-1] - each[0])) / 2 for each in (inside, [*whole] or [0.0])]
        return bool(undone[0] < 0.05 * np.ptp(inside) < undone[1] / 4)

    @functools.cached_property
    @np.errstate(all="ignore")
    def in_usual_spelling(self) -> "Candidate":
        """As a textbook would write it, if that keeps its values and the problem's limits. It may be this very one."""
        tree = self.tree
        if (usual := in_textbook_form(tree)) is not tree and (better := self.data.respelt(tree, usual)) is not None:
            values = evaluate(better, self.data.inputs, vocabulary=self.data.vocabulary)
            if np.allclose(values, self.predictions, rtol=1e-9, atol=1e-9 * np.ptp(self.predictions)):
                tree = better
        tree = self.data.template.tidied(tree) if self.data.template else conventional(tree, self.data.has_sub)
        return self if np.array_equal(tree["value"], self.tree["value"]) else attrs.evolve(self, tree=tree)

    @functools.cached_property
    def keeps_constraints(self) -> bool:
        return self.data.guard is None or self.data.guard.allows(self.tree)

    @property
    def looks_exact(self) -> bool:
        """Whether a fitted constant has been rounded to a whole number, which readers and sympy take to be exact."""
        values = self.tree["value"][self.fitted]
        return bool(((values == np.rint(values)) & (abs(values) < 1e6)).any())

    @functools.cached_property
    def predictions(self) -> Array:
        return evaluate(self.tree, self.data.inputs, vocabulary=self.data.vocabulary)

    @functools.cached_property
    def errors(self) -> Array:
        """Their sizes, under the problem's loss."""
        return self.data.profile.errors(self.predictions, self.data.seen)

    @property
    def _classifies_all(self) -> bool:
        return bool((self.errors**2 < math.log(2)).all())

    @functools.cached_property
    def scatter(self) -> Scatter:
        """Under the likeliest model of the noise."""
        return min((scatter_of(scale, self.predictions) for scale in self.data.scales), key=lambda s: s.nats)

    @functools.cached_property
    def is_wild(self) -> bool:
        return is_wild_between(self.tree, self.data.inputs, self.data.vocabulary)

"""Poses a problem's loss to `fitting`. Importing this loads scipy."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._any_loss import minimize_loss
from asyncgp.fitting._curve import Curve, unit_steps
from asyncgp.fitting._least_squares import fit_constants
from asyncgp.fitting._template import with_tidy_signs
from asyncgp.problems.regression._measuring import Meter, measure_tree
from asyncgp.problems.regression._regression import Regression
from asyncgp.problems.regression._views import Views
from asyncgp.problems.regression.additive._building import AdditiveFormula, Builder, TamedFormula
from asyncgp.problems.regression.additive._space import AnswerSpace
from asyncgp.problems.regression.constraints._guard import Guard
from asyncgp.problems.regression.constraints._refitting import refit_within
from asyncgp.problems.regression.evidence._candidates import Candidate, Data
from asyncgp.problems.regression.evidence._likelihood import refit_to_noise
from asyncgp.problems.regression.evidence._noise import Noise
from asyncgp.problems.regression.evidence._weighing import Rival, nats_of, with_rivals
from asyncgp.trees.evaluation._evaluate import Workspace
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.formulas._rounding import all_significant
from asyncgp.trees.simplifying._digits import is_simple


class Effort(NamedTuple):
    """How far a refit goes."""

    trusts_start: bool  # no second start is tried, and small whole numbers and halves stay unless the rows refute them
    work: float  # rows times nodes times constants, summed over the steps
    steps: tuple[int, int]  # the fewest and the most, whatever the work
    tolerance: float  # the share of the loss that is not worth another step
    rounding: float  # the share of the loss that shorter constants may cost


FROM_A_GUESS = Effort(trusts_start=False, work=1e10, steps=(50, 2000), tolerance=1e-14, rounding=1e-13)
# A search's formula is nearly at its optimum, has simple constants because the data bore them out, and is one of many.
FROM_A_SEARCH = Effort(trusts_start=True, work=1e8, steps=(3, 50), tolerance=1e-5, rounding=2e-4)
# A user's own constants are the result, so no digit is given up.
_FOR_NAMED_CONSTANTS = FROM_A_GUESS._replace(trusts_start=True, tolerance=1e-15, rounding=0.0)


class Refitter:
    """Fits formulas' constants to one problem."""

    def __init__(self, problem: Regression, effort: Effort = FROM_A_GUESS) -> None:
        self._problem, self._effort = problem, effort if problem._needs_search else _FOR_NAMED_CONSTANTS
        self._views = Views(problem.X, problem._targets, problem._loss, problem.distance)
        # The floor is the loss of perfect predictions. Shares are of what lies above it, so an offset changes nothing.
        self._meter, self._floor = Meter.of(self._views), self._views.profile.baseline
        self.profile, targets = self._views.profile, self._views.profile.targets
        self._aims, self._guard = targets.aim, Guard(problem._rules) if problem._rules else None
        self._roots = np.ones(len(problem.X)) if targets.weights is None else np.sqrt(targets.weights)
        self._lower = self._upper = targets.aim
        if targets.lower is not None and targets.upper is not None:
            # Steps towards the edge itself would close in on it for ever, from outside.
            margin = 1e-4 * np.minimum(targets.upper - targets.lower, np.ptp(targets.aim) or 1.0)
            self._lower, self._upper = targets.lower + margin, targets.upper - margin

    def loss_of(self, cost: float) -> float:
        return self._problem._loss.from_cost(cost, self._views.error_unit)

    def _residuals(self, predictions: Array) -> tuple[Array, Array]:
        is_inside = (self._lower < predictions) & (predictions < self._upper)
        return (predictions - predictions.clip(self._lower, self._upper)) * self._roots, ~is_inside * self._roots

    def _free(self, formula: Formula, keeps_simple: bool) -> Array:
        """The positions of the constants to fit. A 1 stays if the others can do its work, as in a/(1 + b*x)."""
        template = self._problem._template  # whose own numbers are not for choosing among
        curve = Curve(formula, self._problem.X, template.read(formula._tree).in_bodies if template else None)
        is_free = np.array([not (keeps_simple and is_simple(each)) for each in curve.start], bool)
        if self._problem._units:
            is_free &= ~self._problem._units.held(formula._tree)[curve.free]
        if len(ones := np.flatnonzero(is_free & (abs(curve.start) == 1))):
            jacobian = curve.triangle(curve.start, self._roots, self._roots)[:, 1:]
            rank = unit_steps(jacobian)[0].shape[1]
            for index in ones:
                is_free[index] = False
                is_free[index] = unit_steps(jacobian * is_free)[0].shape[1] < rank
        return np.asarray(curve.free[is_free])

    def _weights_first(self, formula: Formula, curve: Curve) -> Array:
        """A start with only the linear constants fitted. A weight that is far off would drive a rate onto a plateau."""
        start, here = curve.start.copy(), curve(curve.start)
        steps = np.diag(abs(start) + 1)
        changes = ((curve(start + each) - here, here - curve(start - each)) for each in steps)
        is_linear = [abs(rise - fall).max() < 1e-6 * abs(rise).max() for rise, fall in changes]
        if any(is_linear):
            weights = Curve(formula, self._problem.X, curve.free[is_linear])
            start[is_linear] = fit_constants(weights, self._residuals, weights.start, 20).constants
        return start

    def _fitted(self, formula: Formula, free: Array) -> Formula:
        problem, effort, tree = self._problem, self._effort, formula._tree.copy()
        template, workspace = problem._template, Workspace.for_trees(len(tree), formula._vocabulary)
        curve = template.curve(formula, problem.X, free) if template else Curve(formula, problem.X, free)
        free = curve.free

        def cost(constants: Array) -> float:
            tree["value"][free] = curve.numbers(np.clip(constants, *curve.bounds))
            is_finite = np.isfinite(constants).all()
            return measure_tree(tree, self._views.exact, workspace, self._meter) if is_finite else np.inf

        found = [curve.start]
        if len(free) and abs(self._residuals(curve(curve.start))[0]).sum() < np.inf:
            steps = int(np.clip(effort.work / (len(problem.X) * len(tree) * len(free)), *effort.steps))
            starts = [curve.start, *([] if effort.trusts_start or template else [self._weights_first(formula, curve)])]
            found += [fit_constants(curve, self._residuals, each, steps, effort.tolerance).constants for each in starts]
            if problem._loss.name != "squared" or problem._targets.lower is not None:  # least squares was only a start
                starts = [min(found, key=cost)] if effort.trusts_start else [curve.start, min(found[1:], key=cost)]
                found += [minimize_loss(curve, cost, each, self._aims, steps) for each in starts]
            found = [self._shortened(np.clip(min(found, key=cost), *curve.bounds), curve, cost)]
        kept: Array | None = found[0]
        if self._guard:
            costings = int(min(effort.work / (len(problem.X) * len(tree)), 6 * effort.steps[1]))
            kept = refit_within(self._guard, tree, curve, found[0], cost, self._slack, costings)
        loss = self.loss_of(cost(found[0] if kept is None else kept))
        loss = np.inf if kept is None else loss
        formula._vocabulary.raise_any_error()
        return problem._space.present(template.tidied(tree) if template else self._tidied(tree), loss)

    def _tidied(self, tree: Array) -> Array:
        """A refit may turn the sign of a search's constant. A user's own formula stays as it was written."""
        can_turn = self._effort is FROM_A_SEARCH and {"add", "sub"} <= set(self._problem._space.primitives)
        return with_tidy_signs(tree) if can_turn and not self._problem._template else tree

    def _slack(self, cost: float) -> float:
        """What shorter constants may add to it."""
        return self._effort.rounding * max(cost - self._floor, 0)

    def _shortened(self, constants: Array, curve: Curve, cost: Callable[[Array], float]) -> Array:
        """With the fewest digits that keep the cost, or that change the predictions by no more than rounding does."""
        lowest, at_start, predictions = cost(constants), cost(curve.start), curve(constants)
        limit = lowest + self._slack(lowest)
        for digits in range(1, 16):
            shorter = all_significant(constants, digits)
            if (value := cost(shorter)) <= at_start and (
                value <= limit or np.allclose(curve(shorter), predictions, 0, 2e-15 * abs(predictions).max())
            ):
                return shorter
        return constants

    @functools.cached_property
    def _data(self) -> Data:
        problem = self._problem
        return Data(problem.X, self.profile, problem._space, 0.0, False, len(problem.X), self._guard, problem._template)

    @np.errstate(all="ignore")
    def _nats(self, formula: Formula) -> float:
        """Its description length on all rows, under the noise that suits it best."""
        return nats_of(Candidate(self._data, formula._tree))

    @np.errstate(all="ignore")
    def _refit_to_noise(self, formula: Formula) -> Formula:
        """By the likelihood of the noise that suits it best, in place of the problem's loss."""
        tree = refit_to_noise(Candidate(self._data, formula._tree)).tree
        return self._problem._scored(self._problem._space.present(self._tidied(tree)))

    def _could_answer_with(self, formula: Formula) -> bool:
        """Whether a search of this problem would also shrink and guard its answer, in the same variables."""
        problem = self._problem
        is_free = problem.loss == "auto" and isinstance(problem._answer_space, AnswerSpace)
        return is_free and formula.variables == problem.variables

    def _built_again(self, formula: AdditiveFormula | TamedFormula) -> Formula:
        """Least squares would undo the shrinkage, and move the guards."""
        builder = Builder(self._problem.X, self._problem._targets, self._problem._answer_space)
        if isinstance(formula, AdditiveFormula):
            return builder.fitted(formula._recipe)
        if not cast(float, (bare := self.refit(formula._bare)).loss) < np.inf:
            return self._problem._scored(formula)
        return builder.tamed(bare) or bare

    @np.errstate(all="ignore")
    def refit(self, formula: Formula | str) -> Formula:
        """Its loss is infinite if no constants were found with which it keeps the constraints."""
        if not self._problem._fits_constants:
            return self._problem._scored(formula)
        if isinstance(formula, AdditiveFormula | TamedFormula) and self._could_answer_with(formula):
            return self._built_again(formula)
        given = self._problem._space.present(self._problem._checked(formula))
        if not self._problem._needs_search:
            return self._fitted(given, np.zeros(0, int))
        fitted = self._fitted(given, free := self._free(given, self._effort.trusts_start))
        # The rows may refute a simple constant, and guesses that were alike by chance may have hidden a 1's work.
        if (more := len(all_free := self._free(fitted, False)) - len(free)) <= 0:
            return fitted
        freed, rows = self._fitted(fitted, all_free), len(self._problem.X)
        price = rows ** (more / rows) if self._effort.trusts_start else 1  # the Bayesian information criterion
        held_excess, freed_excess = (cast(float, each.loss) - self._floor for each in (fitted, freed))
        return freed if price * freed_excess < held_excess else fitted

    def refit_front(self, front: Sequence[Formula], best: Formula, noise: Noise | None) -> dict[Formula, Formula]:
        """`noise` is what the search found, if it weighed formulas by that."""
        refitted = {each: self.refit(each) for each in front}
        if noise and best in refitted:  # the held-out rows may show outliers, or another kind of noise
            refitted[best] = self._refit_to_noise(refitted[best] if noise.suits_least_squares else best)
        return refitted

    def rivals_of(self, best: Formula, candidates: Sequence[Formula]) -> list[Rival]:
        own = self._nats(best)
        behind = [(each, max(0.0, self._nats(each) - own)) for each in map(self._refit_to_noise, candidates)]
        weighed = with_rivals(best, sorted(behind, key=operator.itemgetter(1)), operator.eq)
        return [Rival(*each) for each in weighed[1:]]

"""Constants at an optimum among those that keep the constraints. Importing this loads scipy."""

import math
from collections.abc import Callable

import numpy as np
from scipy import optimize

from asyncgp._jit._compile import Array
from asyncgp.fitting._curve import Curve, unit_steps
from asyncgp.problems.regression.constraints._guard import Guard
from asyncgp.trees.evaluation._evaluate import evaluate
from asyncgp.trees.formulas._rounding import all_significant

_STEPS, _EXCHANGES, _PROBES_AT_A_TIME, _MOST_ROWS = 30, 6, 24, 512
# A formula that touches a limit at the probes may cross it between them, or once it is rounded. So it is kept clear
# by each of these in turn, as shares of its standard deviation.
_CLEARANCES = (0.0, 1e-4, 1e-3, 1e-2)
_NOISE = 1e-9  # in a margin


class _Trials:
    """A tree and the constants of its curve, as the guard sees them."""

    def __init__(self, guard: Guard, tree: Array, curve: Curve) -> None:
        self.guard, self.curve, self._tree = guard, curve, tree
        # A constant that stands in several places cannot be mended in one.
        self._is_single = np.bincount(curve.owners)[curve.owners] == 1

    def tree(self, constants: Array) -> Array:
        tree = self._tree.copy()
        tree["value"][self.curve.free] = self.curve.numbers(constants)
        return tree

    def mended(self, constants: Array) -> Array:
        curve, constants = self.curve, constants.copy()
        numbers = self.guard.mended(self.tree(constants), curve.free[self._is_single])["value"][curve.free]
        constants[curve.owners] = numbers * curve.signs
        return constants

    def are_allowed(self, constants: Array) -> bool:
        is_bounded = np.array_equal(constants, np.clip(constants, *self.curve.bounds))
        return is_bounded and self.guard.allows(self.tree(constants))


class _Programme:
    """A cost under the probes' inequalities. Equalities need none, because each trial is mended before it is costed.

    A step of length 1 moves the predictions by their standard deviation, so no unit matters.
    """

    def __init__(self, trials: _Trials, origin: Array, cost: Callable[[Array], float]) -> None:
        self._trials, self._origin, self._cost = trials, origin, cost
        curve, design = trials.curve, trials.guard.design
        predictions = np.nan_to_num(curve(origin))
        self._spread = float(predictions.std() or abs(predictions).max() or 1.0)
        jacobian = curve.jacobian(origin, slice(None, None, 1 + len(predictions) // _MOST_ROWS))
        self._axes = unit_steps(jacobian)[0] * self._spread * math.sqrt(len(jacobian))
        self.step = np.zeros(self._axes.shape[1])
        self.costings = 0
        self._checks, self._watched = design.checks[~design.is_equality], np.zeros(0, int)

    def constants(self, step: Array) -> Array:
        return self._trials.mended(self._origin + self._axes @ step)

    def _margins(self, step: Array, checks: Array) -> Array:
        guard, (used, places) = self._trials.guard, np.unique(checks["points"], return_inverse=True)
        tree = self._trials.tree(self.constants(step))
        values = evaluate(tree, guard.design.points[used], vocabulary=guard.rules.vocabulary)
        margins = (checks["weights"] * values[places.reshape(-1, 3)]).sum(axis=1) - checks["limit"]
        return np.asarray(np.nan_to_num(margins / self._spread, nan=-1e3, posinf=-1e3, neginf=-1e3))

    def _room(self, step: Array, checks: Array, least: Array) -> Array:
        """By how much each of these probes holds, and each constant's bound."""
        (lower, upper), constants = self._trials.curve.bounds, self.constants(step)
        inside = np.array([constants - lower, upper - constants]) / np.linalg.norm(self._axes, axis=1)
        return np.concatenate([self._margins(step, checks) - least, inside[np.isfinite(inside)], [1.0]])

    def solve(self, clearance: float, slack: float, costings: int) -> None:
        """An exchange method: SLSQP under a few probes, to which the worst are added until none fails."""
        level = self._cost(self.constants(0 * self.step))
        rises = [abs(self._cost(self.constants(0.1 * axis)) - level) for axis in np.eye(len(self.step))]
        unit = 100 * max((each for each in rises if 0 < each < math.inf), default=1.0)

        def cost(step: Array) -> float:
            self.costings += 1
            return float(np.nan_to_num((self._cost(self.constants(step)) - level) / unit, nan=1e6, posinf=1e6))

        # Where the margin is zero whatever the constants are, as on a flat stretch, there can be no clearance.
        is_flat = sum(abs(self._margins(self.step + each, self._checks)) for each in (0, 1e-3)) < _NOISE
        wanted = np.where(is_flat, -_NOISE, clearance)
        for exchange in range(_EXCHANGES):
            shortfalls = wanted - self._margins(self.step, self._checks)
            failing = np.flatnonzero(shortfalls > _NOISE + clearance / 2)
            if exchange and (not len(failing) or self.costings > costings):
                break
            worst_first = failing[np.argsort(-shortfalls[failing], kind="stable")]
            self._watched = np.union1d(self._watched, worst_first[:: 1 + len(failing) // _PROBES_AT_A_TIME])
            limits = {"type": "ineq", "fun": self._room, "args": (self._checks[self._watched], wanted[self._watched])}
            options = {"maxiter": _STEPS, "ftol": np.clip(0.1 * slack / unit, 1e-13, 1e-6), "eps": 1e-6}
            self.step = optimize.minimize(cost, self.step, method="SLSQP", constraints=limits, options=options).x


def _shortest(trials: _Trials, constants: Array, cost: Callable[[Array], float], slack: float) -> Array | None:
    """With the fewest digits that keep the cost and the constraints."""
    limit = cost(constants) + slack
    for digits in range(2, 18):
        shorter = np.clip(all_significant(constants, digits), *trials.curve.bounds)
        if cost(shorter := trials.mended(shorter)) <= limit and trials.are_allowed(shorter):
            return shorter
    return None


@np.errstate(all="ignore")
def refit_within(
    guard: Guard,
    tree: Array,
    curve: Curve,
    fitted: Array,
    cost: Callable[[Array], float],
    slack: Callable[[float], float],
    costings: int,
) -> Array | None:
    """`fitted` if the tree keeps the constraints with those constants, or else the best found with which it does.

    fitted: the constants of the tree's `curve`, fitted with no thought of constraints.
    cost: of such constants. If the curve's `start` keeps the constraints, the answer costs no more than that.
    slack: how much of a cost shorter constants may lose.
    costings: how often to call `cost`, roughly, before giving up.
    """
    trials = _Trials(guard, tree, curve)
    if trials.are_allowed(fitted):
        return fitted
    best = curve.start if trials.are_allowed(curve.start) else None
    if not (len(fitted) and guard.rules.claims and math.isfinite(cost(fitted))):
        return best
    # The unconstrained optimum may lie beyond a pole, from where no small step leads back.
    for origin in [fitted, *[curve.start] * (not np.array_equal(curve.start, fitted))]:
        programme = _Programme(trials, origin, cost)
        for clearance in _CLEARANCES if len(programme.step) else ():
            programme.solve(clearance, slack(cost(fitted)), costings)
            constants = programme.constants(programme.step)
            if not cost(constants) < (math.inf if best is None else cost(best)):
                break
            if (found := _shortest(trials, constants, cost, slack(cost(constants)))) is not None:
                return found if best is None else min(found, best, key=cost)
            if programme.costings > costings:
                break
    return best

"""Constants at an optimum among those that keep the constraints. Importing this loads scipy."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy import optimize

from asyncgp._jit._compile import Array
from asyncgp.fitting._curve import Curve, unit_steps
from asyncgp.problems.regression.constraints._guard import Guard
from asyncgp.trees.evaluation._evaluate import evaluate
from asyncgp.trees.formulas._formula import Formula

_STEPS, _EXCHANGES, _PROBES_AT_A_TIME, _MOST_ROWS = 30, 6, 24, 512
# A formula that touches a limit at the probes may cross it between them, or once it is rounded. So it is kept clear
# by each of these in turn, as shares of its range.
_CLEARANCES = (0.0, 1e-4, 1e-3, 1e-2)
_ROUNDING = 1e-6  # the share of the cost that shorter constants may lose


class _Programme:
    """A cost under the probes' inequalities. Equalities need none, because each trial is mended before it is costed.

    A step of length 1 moves the predictions by their standard deviation, so no unit matters.
    """

    def __init__(self, guard: Guard, tree: Array, free: Array, cost: Callable[[Array], float], X: Array) -> None:
        self._guard, self._tree, self._free, self._cost = guard, tree, free, cost
        formula, checks = Formula(tree, (), None, guard.rules.vocabulary), guard.design.checks
        curve = Curve(formula, X[:: 1 + len(X) // _MOST_ROWS], free)
        predictions = np.nan_to_num(curve(curve.start))
        self._spread = float(predictions.std() or abs(predictions).max() or 1.0)
        self._axes = unit_steps(curve.jacobian(curve.start))[0] * self._spread * math.sqrt(len(predictions))
        self.step = np.zeros(self._axes.shape[1])
        self._checks, self._watched = checks[~guard.design.is_equality], np.zeros(0, int)

    def tree_at(self, step: Array) -> Array:
        tree = self._tree.copy()
        tree["value"][self._free] += self._axes @ step
        return self._guard.mended(tree, self._free)

    def _margins(self, step: Array, checks: Array) -> Array:
        used, places = np.unique(checks["points"], return_inverse=True)
        values = evaluate(self.tree_at(step), self._guard.design.points[used], vocabulary=self._guard.rules.vocabulary)
        margins = (checks["weights"] * values[places.reshape(-1, 3)]).sum(axis=1) - checks["limit"]
        return np.asarray(np.nan_to_num(margins / self._spread, nan=-1e3, posinf=-1e3, neginf=-1e3))

    def solve(self, clearance: float) -> None:
        """An exchange method: SLSQP under a few probes, to which the worst are added until none fails."""
        origin = self._cost(self.tree_at(0 * self.step))
        rises = [abs(self._cost(self.tree_at(0.1 * axis)) - origin) for axis in np.eye(len(self.step))]
        unit = 100 * min((each for each in rises if 0 < each < math.inf), default=1.0)

        def cost(step: Array) -> float:
            return float(np.nan_to_num((self._cost(self.tree_at(step)) - origin) / unit, nan=1e6, posinf=1e6))

        # Where the margin is zero whatever the constants are, as on a flat stretch, there can be no clearance.
        is_flat = (
            abs(self._margins(self.step, self._checks)) + abs(self._margins(self.step + 1e-3, self._checks)) < 1e-9
        )
        wanted = np.where(is_flat, -1e-9, clearance)
        for exchange in range(_EXCHANGES):
            shortfalls = wanted - self._margins(self.step, self._checks)
            failing = np.flatnonzero(shortfalls > 1e-9 + clearance / 2)
            if exchange and not len(failing):
                break
            worst_first = failing[np.argsort(-shortfalls[failing], kind="stable")]
            self._watched = np.union1d(self._watched, worst_first[:: 1 + len(failing) // _PROBES_AT_A_TIME])
            checks, least = self._checks[self._watched], wanted[self._watched]
            limits = {"type": "ineq", "fun": lambda step, *given: self._margins(step, given[0]) - given[1]}
            self.step = optimize.minimize(
                cost,
                self.step,
                method="SLSQP",
                constraints=[limits | {"args": (checks, least)}] * bool(len(checks)),
                options={"maxiter": _STEPS, "ftol": 1e-12, "eps": 1e-6},
            ).x


def _shortenings(guard: Guard, tree: Array, free: Array) -> Iterator[Array]:
    """With ever more digits."""
    for digits in range(2, 18):
        shorter = tree.copy()
        shorter["value"][free] = [float(f"{each:.{digits}g}") for each in tree["value"][free]]
        yield guard.mended(shorter, free)


@np.errstate(all="ignore")
def refit_within(
    guard: Guard, fitted: Array, start: Array | None, cost: Callable[[Array], float], free: Array, X: Array
) -> Array | None:
    """`fitted` if it keeps the constraints, or else the same tree with the best constants found that do, or None.

    fitted: a tree whose constants at the positions `free` were fitted with no thought of constraints.
    start: the tree before that fit, if any. If it keeps them, then the answer costs no more than it does.
    cost: of a tree. X: the rows on which that is measured.
    """
    if guard.allows(fitted):
        return fitted
    best = start if start is not None and guard.allows(start) else None
    if not (len(free) and guard.rules.claims and math.isfinite(cost(fitted))):
        return best
    is_same_form = best is not None and np.array_equal(best["op"], fitted["op"])
    # The unconstrained optimum may lie beyond a pole, from where no small step leads back.
    for origin in [fitted, *[best] * is_same_form]:
        programme = _Programme(guard, origin, free, cost, X)
        for clearance in _CLEARANCES if len(programme.step) else ():
            programme.solve(clearance)
            lowest = cost(tree := programme.tree_at(programme.step))
            if not lowest < (math.inf if best is None else cost(best)):
                break
            for each in _shortenings(guard, tree, free) if guard.may_allow(tree) else ():
                if cost(each) <= lowest + _ROUNDING * abs(lowest) and guard.allows(each):
                    return each if best is None else min(each, best, key=cost)
    return best

"""A mixed model moved as little as it can be, so that every group's formula keeps the constraints. It loads scipy."""

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._curve import Curve
from asyncgp.problems.regression.constraints._guard import Guard
from asyncgp.problems.regression.constraints._refitting import refit_within
from asyncgp.problems.regression.groups._fits import GroupFit
from asyncgp.problems.regression.groups._selecting import Selection
from asyncgp.trees._nodes import CONSTANT, VARIABLE
from asyncgp.trees.formulas._formula import Formula

_COSTINGS, _STEPS, _ROUNDING = 100, 10, 1e-4


def _nearest(guard: Guard, fit: GroupFit, values: Array, start: Array, is_free: Array, X: Array) -> Array | None:
    """The allowed constants whose predictions on X are nearest to those of `values`. Only the free ones move."""
    pattern, tree = fit.pattern, fit.pattern.tree.copy()
    places = np.flatnonzero((tree["op"] == VARIABLE) & (tree["column"] >= pattern.inputs))
    owners = tree["column"][places].astype(int) - pattern.inputs
    tree["op"][places], tree["column"][places], tree["value"][places] = CONSTANT, 0, start[owners]
    moving, renumbered = np.unique(owners[is_free[owners]], return_inverse=True)
    formula, bounds = Formula(tree, (), None, guard.rules.vocabulary), (pattern.lower[moving], pattern.upper[moving])
    curve = Curve(formula, X, places[is_free[owners]], renumbered, bounds=bounds)
    wanted = curve(values[moving])

    def distance(constants: Array) -> float:
        return float(np.mean((curve(constants) - wanted) ** 2))

    noise = fit.posterior.variance * fit.errors.scale.spread**2 * (fit.errors.scale.kind == "even")
    found = refit_within(
        guard, tree, curve, values[moving], distance, lambda cost: _ROUNDING * (cost + noise), _COSTINGS
    )
    if found is None:
        return None
    nearest = start.copy()
    nearest[moving] = found
    return nearest


def within_constraints(guard: Guard, fit: GroupFit) -> GroupFit | None:
    """The shared constants are settled first, and then each group's own."""
    effects, rows, selection = fit.effects, fit.rows, Selection(fit.pattern, fit.rows)
    if (shared := _nearest(guard, fit, effects.shared, effects.shared, effects.is_free, rows.X)) is None:
        return None
    own, varies = np.where(effects.varies, effects.own, shared), effects.varies
    if varies.any() and (shared != effects.shared)[~varies].any():
        again = selection.fitted(attrs.evolve(effects, shared=shared, own=own, is_free=varies), fit.errors, _STEPS)
        own = again.effects.own.copy() if again else own
    for values, X in zip(own, np.split(rows.X, np.cumsum(rows.counts)[:-1]), strict=True):
        nearest = _nearest(guard, fit, values, shared, varies, X)
        values[:] = shared if nearest is None else nearest
    return selection.fitted(attrs.evolve(effects, shared=shared, own=own), fit.errors, 0)

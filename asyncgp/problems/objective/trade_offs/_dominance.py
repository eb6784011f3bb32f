"""Comparing rows of costs, with a column for each objective. Lower is better in every column."""

import moocore
import numpy as np

from asyncgp._jit._compile import Array

# The exact hypervolume takes time exponential in the number of objectives.
_MOST_EXACT, _DIRECTIONS = 4, 4096


def crowding(costs: Array, levels: Array) -> Array:
    """NSGA-II's crowding distance of each row among those of its level. It is infinite at a level's ends."""
    distances = np.zeros(len(costs))
    for column in costs.T / 2:  # halved, so that no difference overflows
        order = np.lexsort((column, levels))
        values, in_order = column[order], levels[order]
        if span := values.max() - values.min():
            gaps = np.full(len(costs), np.inf)
            gaps[1:-1] = np.where(in_order[2:] == in_order[:-2], (values[2:] - values[:-2]) / span, np.inf)
            distances[order] += gaps
    return distances


def standings(costs: Array, violations: Array) -> Array:
    """A key for each row: its level in non-dominated sorting, plus a fraction that grows with its crowding.

    Rows that repeat an earlier one come after all the rest, and then come the infeasible, by violation.
    Any other row that is not finite is unfit, and its key is infinite.
    """
    keys = np.full(len(costs), np.inf)
    if len(fit := np.flatnonzero(np.isfinite(costs).all(axis=1))):
        fit = fit[np.lexsort(costs[fit].T)]
        rows = costs[fit]
        levels = moocore.pareto_rank(rows)
        levels[1:] += len(costs) * (rows[1:] == rows[:-1]).all(axis=1)
        keys[fit] = levels + 0.5 / (1 + crowding(rows, levels))
    if (is_infeasible := violations > 0).any():
        keys[is_infeasible] = 2 * len(costs) + np.sort(violations).searchsorted(violations[is_infeasible])
    return keys


def ranked_by_volume(costs: Array, violations: Array) -> Array:
    """The places of the rows that are not unfit, best first.

    As in SMS-EMOA, the last level is ordered by what each row adds to the hypervolume. Unlike crowding, that prefers
    the rows that are further ahead. The best in each objective is kept regardless.
    """
    keys, is_fit = standings(costs, violations), np.isfinite(costs[:, 0])
    if costs.shape[1] <= _MOST_EXACT and is_fit.any():
        level = np.floor(keys[is_fit].max())
        if len(last := np.flatnonzero(np.floor(keys) == level)) > 2:
            spans = np.ptp(costs[last], axis=0)
            rows = (costs[last] - costs[last].min(axis=0)) / np.where(spans > 0, spans, 1)
            volumes = moocore.hv_contributions(rows, ref=2)
            volumes[rows.argmin(axis=0)] = np.inf
            keys[last] = level + 0.5 / (1 + volumes)
    return keys.argsort(kind="stable")[: np.isfinite(keys).sum()]


def hypervolume(costs: Array, reference: Array) -> float:
    """The volume that the rows dominate, up to the reference. With many objectives it is a repeatable estimate."""
    if not len(costs := costs[(costs < reference).all(axis=1)]):
        return 0.0
    if len(reference) <= _MOST_EXACT:
        return float(moocore.hypervolume(costs, ref=reference))
    # The estimate is best in a box with equal sides.
    spans = reference - costs.min(axis=0)
    return float(moocore.hv_approx((costs - reference) / spans, ref=0, nsamples=_DIRECTIONS) * spans.prod())

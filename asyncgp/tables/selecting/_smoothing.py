"""A quick, flexible fit, which shows before any search how much of a target its inputs can explain."""

from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array

_MOST_ROWS, _MOST_TERMS = 800, 40


class Smoothed(NamedTuple):
    """What a smoother misses, on the scale that suited it: the target's own, or its logarithm's."""

    unexplained: float  # the share of the target's variance, on rows that it did not learn from
    variance: float  # of its errors on those rows
    errors: Array  # on the other rows that were asked for


def trimmed_variance(errors: Array) -> float:
    """The mean square without the worst tenth, where a polynomial may have run wild."""
    return float(np.sort(errors**2)[: max(1, round(0.9 * len(errors)))].mean())


def _factors(X: Array) -> Array:
    """Each column and a few functions of it, none above 1 in size."""
    curved = X[:, ~np.isin(X, (0, 1)).all(axis=0)]
    middle = curved - np.median(curved, axis=0)
    every = np.hstack([X, middle**2, np.log(curved), np.sqrt(curved), 1 / curved, np.sin(curved), np.cos(curved)])
    every = every / abs(every).max(axis=0)
    return np.asarray(every[:, np.isfinite(every).all(axis=0)])


def _forward_selection(factors: Array, y: Array, rows: int) -> list[Array]:
    """Predictions after each step. A step adds the best product of a factor and an earlier term, on the first rows."""
    known = factors[:rows]
    terms = basis = np.ones((len(y), 1))
    basis = basis / np.sqrt(rows)  # orthonormal on the first rows
    sizes = terms[:rows].T ** 2 @ known**2  # of each product, by term and factor
    spanned = ((terms * basis)[:rows].T @ known) ** 2  # and of its part that the basis already has
    steps = [np.full(len(y), y[:rows].mean())]
    for _ in range(min(_MOST_TERMS, rows // 3) * bool(factors.size)):
        errors = (y - steps[-1])[:rows]
        is_new = sizes - spanned > 1e-9 * sizes
        gains = np.where(is_new, ((terms[:rows].T * errors) @ known) ** 2 / (sizes - spanned), 0)
        if not gains.max() > 0:
            break
        parent, factor = np.unravel_index(gains.argmax(), gains.shape)
        term = terms[:, parent] * factors[:, factor]
        direction = term - basis @ (basis[:rows].T @ term[:rows])
        direction /= np.linalg.norm(direction[:rows])
        spanned += ((terms[:rows].T * direction[:rows]) @ known) ** 2
        terms, basis = np.column_stack([terms, term]), np.column_stack([basis, direction])
        sizes = np.vstack([sizes, term[:rows] ** 2 @ known**2])
        spanned = np.vstack([spanned, (((basis[:rows].T * term[:rows]) @ known) ** 2).sum(axis=0)])
        steps.append(steps[-1] + direction * (direction[:rows] @ errors))
    return steps


@np.errstate(all="ignore")
def smooth(columns: list[Array], y: Array, known: Array, wanted: Array) -> Smoothed:
    """Learns from most of the rows `known` and is checked on the rest. Both sets of rows are positions."""
    known = np.random.default_rng(0).permutation(known)[:_MOST_ROWS]
    rows, learnt = np.concatenate([known, wanted]), 3 * len(known) // 4
    factors, y = _factors(np.column_stack([each[rows] for each in columns])), y[rows]
    checked, outcomes = slice(learnt, len(known)), []
    for scaled in [y / (abs(y).max() or 1), *([np.log(abs(y))] if (y > 0).all() or (y < 0).all() else [])]:
        steps = [scaled - each for each in _forward_selection(factors, scaled, learnt)]
        errors = min(steps, key=lambda errors: trimmed_variance(errors[checked]))
        variance = trimmed_variance(errors[checked])
        whole = trimmed_variance(scaled[: len(known)] - scaled[: len(known)].mean())
        outcomes.append(Smoothed(variance / whole if whole else 0.0, variance, errors[len(known) :]))
    plain, last = outcomes[0], outcomes[-1]
    return last if 2 * last.unexplained + 1e-12 < plain.unexplained else plain

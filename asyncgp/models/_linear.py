"""The plain models that a formula has to beat."""

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.classes._classifier import softmax

_MOST_CELLS = 2_000_000  # more rows would hardly change a linear fit


def _design(X: Array, trained: Array, wanted: Array) -> tuple[Array, Array, Array]:
    """The rows that are learnt from, their standardised columns with one of ones, and those of the rows wanted."""
    rows = np.flatnonzero(trained)
    most = max(_MOST_CELLS // X.shape[1], 10 * X.shape[1])
    if len(rows) > most:
        rows = np.random.default_rng(0).choice(rows, most, replace=False)
    unit = abs(X[rows]).max(axis=0) + np.finfo(float).tiny  # squares of 1e200 would overflow
    known = X[rows] / unit
    centre, spread = known.mean(axis=0), known.std(axis=0)
    spread[known.min(axis=0) == known.max(axis=0)] = np.inf
    with np.errstate(all="ignore"):
        old, new = (np.nan_to_num((part - centre) / spread) for part in (known, X[wanted] / unit))
    return rows, np.column_stack([old, np.ones(len(old))]), np.column_stack([new, np.ones(len(new))])


def least_squares(X: Array, y: Array, weights: Array, trained: Array, wanted: Array) -> Array:
    """Predictions for the rows `wanted`, from the rows `trained`."""
    rows, old, new = _design(X, trained, wanted)
    roots = np.sqrt(weights[rows] / weights.max())
    return np.asarray(new @ np.linalg.lstsq(old * roots[:, np.newaxis], y[rows] * roots, rcond=1e-10)[0])


def least_squares_by_group(X: Array, y: Array, weights: Array, trained: Array, wanted: Array) -> Array:
    """The same with an intercept for each group, whose codes are the last column. An unseen group has none."""
    groups, own = X[:, -1].astype(int), weights / weights.max() * trained
    totals, columns = np.bincount(groups, own), np.column_stack([y, X[:, :-1], np.zeros(len(y))])
    shares = own / np.where(totals, totals, 1)[groups]
    means = np.column_stack([np.bincount(groups, shares * each) for each in columns.T])[groups]
    within = columns - means
    within *= abs(within[own > 0]).max(axis=0) > 1e-12 * abs(columns).max(axis=0)  # a trait leaves only rounding
    seen, unseen = (least_squares(each[:, 1:], each[:, 0], weights, trained, wanted) for each in (within, columns))
    return np.where(totals[groups[wanted]] > 0, means[wanted, 0] + seen, unseen)


def logistic_regression(X: Array, is_class: Array, weights: Array, trained: Array, wanted: Array) -> Array:
    """Probabilities, likewise. It has the usual ridge of 1 on standardised columns."""
    from scipy.optimize import minimize

    rows, old, new = _design(X, trained, wanted)
    truth, shares = is_class[rows], weights[rows, np.newaxis] / weights[rows].sum()
    ridge = np.append(np.ones(X.shape[1]), 0)[:, np.newaxis] / len(rows) * (2 if truth.shape[1] == 2 else 1)

    def loss_and_slope(flat: Array) -> tuple[float, Array]:
        slopes = flat.reshape(old.shape[1], -1)
        probabilities = softmax(old @ slopes)
        loss = -np.sum(shares * truth * np.log(probabilities + 1e-300)) + np.sum(ridge * slopes**2) / 2
        return loss, (old.T @ (shares * (probabilities - truth)) + ridge * slopes).ravel()

    start = np.zeros(old.shape[1] * truth.shape[1])
    found = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options={"maxiter": 200})
    return softmax(new @ found.x.reshape(old.shape[1], -1))

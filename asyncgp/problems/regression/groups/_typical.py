"""The rows that the search sees: what would have been measured in one typical group.

This is self-modelling regression (Lawton, Sylvestre and Maggio, 1972). A smoother stands in for the unknown form, and
each group's own scale and offset about it are taken out. Where the groups differ in shape too, and one of them has rows
enough to show its own, the search sees that one alone.
"""

from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array

_MOST_CENTRES, _MOST_ROWS, _ROUNDS = 120, 4000, 6
_PENALTIES = np.geomspace(1e-12, 1, 13)  # as shares of the largest eigenvalue
_ROWS_TO_ALIGN = 4  # in the median row's group
_ROWS_ALONE = 15  # for each input
_GROUPS_A_TRAIT = 15  # with fewer, a smoother would only tell the groups apart by their traits
_MISFIT = 2.5  # a group's error about the shared curve, over that about its own, at which it has another shape


class Typical(NamedTuple):
    """A table for the search."""

    X: Array
    y: Array
    weights: Array | None


def traits_among(X: Array, codes: Array) -> Array:
    """For each input: whether it is the same throughout each group, as a subject's weight is."""
    _, firsts, owners = np.unique(codes, return_index=True, return_inverse=True)
    return np.asarray((X[firsts[owners]] == X).all(axis=0))


def _standardised(columns: Array) -> Array:
    columns = columns / np.maximum(abs(columns).max(axis=0), 1e-300)
    return np.asarray((columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-12))


def _basis(X: Array) -> Array:
    """Lines and radial functions, in inputs that are spread out by their ranks and so need no logarithm."""
    ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in X.T]).astype(float)
    points = _standardised(_standardised(ranks) + _standardised(X)) if X.shape[1] == 1 else _standardised(X)
    distinct = np.unique(points, axis=0)
    centres = distinct[np.random.default_rng(0).permutation(len(distinct))[:_MOST_CENTRES]]
    squares = np.square(points).sum(axis=1)[:, np.newaxis] + np.square(centres).sum(axis=1) - 2 * points @ centres.T
    return np.column_stack([points, np.sqrt(squares.clip(0)) ** 3 / X.shape[1] ** 1.5 / 10, np.exp(-squares / 8)])


def _smooth(basis: Array, y: Array, used_up: int) -> tuple[Array, float]:
    """Ridge coefficients by generalised cross-validation, and the deviation that it expects of a new row."""
    sizes, directions = np.linalg.eigh(basis.T @ basis)
    sizes = sizes.clip(0)
    inverses = 1 / (sizes + _PENALTIES[:, np.newaxis] * (sizes[-1] or 1.0))
    trials = inverses * (y @ basis @ directions) @ directions.T
    left = np.maximum(len(y) - used_up - 1.2 * (inverses * sizes).sum(axis=1), 1e-3)
    variances = np.square(trials @ basis.T - y).sum(axis=1) * len(y) / left**2
    return trials[variances.argmin()], float(np.sqrt(variances.min()))


def _means(values: Array, codes: Array) -> Array:
    """Of each group, for a column or for several."""
    sums = np.zeros((codes.max() + 1, *values.shape[1:]))
    np.add.at(sums, codes, values)
    return np.asarray((sums.T / np.bincount(codes)).T)


def _shrunk(estimates: Array, variances: Array) -> Array:
    """Towards their mean, by as much as their errors explain their scatter."""
    mean = np.average(estimates, weights=1 / (variances + np.median(estimates**2) + 1e-300))
    between = max(0.0, float(np.median((estimates - mean) ** 2) / 0.455 - np.median(variances)))
    far = np.maximum(between, (estimates - mean) ** 2 - 9 * variances)
    return np.asarray(mean + (estimates - mean) * far / (far + variances + 1e-300))


def _shared_curve(basis: Array, y: Array, codes: Array) -> Array:
    """By Gauss-Newton steps, in which each group's scale and offset are projected out."""
    groups, counts = codes.max() + 1, np.bincount(codes)
    centred, targets = basis - _means(basis, codes)[codes], y - _means(y, codes)[codes]
    coefficients = _smooth(centred, targets, groups)[0]
    for _ in range(_ROUNDS):
        curve = centred @ coefficients
        squares = _means(curve**2, codes) + 1e-3 * np.mean(curve**2) / counts + 1e-300
        scales = _means(curve * targets, codes) / squares
        slopes = centred - curve[:, np.newaxis] * (_means(centred * curve[:, np.newaxis], codes).T / squares).T[codes]
        # The last row keeps the curve at its size, which the scales would otherwise be free to take over.
        anchor = curve @ centred / (np.linalg.norm(curve) or 1.0)
        slopes = np.vstack([slopes * scales[codes, np.newaxis], anchor])
        aims = slopes @ coefficients + np.append(targets - scales[codes] * curve, 0.0)
        coefficients = _smooth(slopes, aims, 2 * groups)[0]
    return np.asarray(basis @ coefficients)


def _aligned(curve: Array, y: Array, codes: Array) -> tuple[Array, Array]:
    """The targets without their groups' scales and offsets, and each group's scale."""
    counts, curve = np.bincount(codes), curve - curve.mean()
    centred = curve - _means(curve, codes)[codes]
    squares = _means(centred**2, codes) + 1e-12 * np.mean(curve**2) + 1e-300
    scales = _means(centred * y, codes) / squares
    errors = y - _means(y, codes)[codes] - scales[codes] * centred
    scales = _shrunk(scales, errors @ errors / max(1, len(y) - 2 * len(counts)) / (counts * squares))
    offsets = _means(y - scales[codes] * curve, codes)
    # Means keep a form's zeros where they are. If signs differ, the larger side stands for all.
    side = scales * np.sign(scales.sum()) > 0
    if not side.any():
        return y - offsets[codes] + offsets.mean(), np.ones(len(counts))
    scales = scales / scales[side].mean()
    return offsets[side].mean() + (y - offsets[codes]) / scales[codes], scales


def _usable(basis: Array, y: Array, aligned: Array, scales: Array, codes: Array, inputs: int) -> Array | int:
    """A mask of the groups whose aligned rows lie near the shared curve, or the one group to take alone."""
    kept = abs(scales[codes]) > 0.1
    centred = basis - basis[kept].mean(axis=0)
    level = aligned[kept].mean()
    errors = aligned - level - centred @ _smooth(centred[kept], aligned[kept] - level, 1)[0]
    deviations, counts = np.sqrt(_means(errors**2, codes)), np.bincount(codes)
    large = np.flatnonzero(counts >= max(_ROWS_ALONE * inputs, 0.7 * counts.max()))
    misfits, clarities = [], []
    for group in large[np.argsort(-counts[large], kind="stable")[:5]].tolist():
        rows = codes == group
        own = _smooth(basis[rows] - basis[rows].mean(axis=0), y[rows] - y[rows].mean(), 1)[1] + 1e-300
        misfits.append(deviations[group] * abs(scales[group]) / own)
        clarities.append((y[rows].std() / own, group))
    if misfits and np.median(misfits) > _MISFIT:
        return max(clarities)[1]
    return np.asarray(np.isfinite(deviations) & (deviations <= 3 * np.nanmedian(deviations[codes])))


@np.errstate(all="ignore")
def typical_rows(X: Array, y: Array, weights: Array | None, codes: Array, is_named: Array, is_needed: Array) -> Typical:
    """A trait that is taken out becomes 0, which the search has no use for, or its median if a setting names it.

    One that `is_needed` is never taken out.
    """
    codes = np.unique(codes, return_inverse=True)[1]
    counts, is_trait = np.bincount(codes), traits_among(X, codes)
    if len(counts) < 2 or is_trait.all() or np.median(counts[codes]) < _ROWS_TO_ALIGN or y.min() == y.max():
        return Typical(X, y, weights)
    is_hidden = is_trait & ~is_needed & (len(counts) < _GROUPS_A_TRAIT * (1 + is_trait.sum()))
    rows = some_of_each(codes, _MOST_ROWS, _MOST_ROWS // _ROWS_ALONE)
    X, y, codes = X[rows], y[rows], np.unique(codes[rows], return_inverse=True)[1]
    basis, unit = _basis(X[:, ~is_hidden]), abs(y).max() or 1.0
    aligned, scales = _aligned(_shared_curve(basis, y / unit, codes), y / unit, codes)
    usable = _usable(basis, y / unit, aligned, scales, codes, int((~is_trait).sum()))
    if isinstance(usable, int):
        kept, is_hidden = (codes == usable) | (is_trait & is_needed).any(), is_trait & ~is_needed
    else:
        kept, y = usable[codes], aligned * unit
    X = np.where(is_hidden, np.quantile(X[kept], 0.5, axis=0, method="lower") * is_named, X[kept])
    weights = None if weights is None else (weights[rows] * scales[codes] ** 2)[kept].clip(1e-300)
    return Typical(X, y[kept], None if weights is None else weights / weights.mean())


def some_of_each(codes: Array, most_rows: int, most_groups: int) -> Array:
    """The positions of a fixed sample of a long table: of its larger groups, with like numbers of rows from each."""
    random, counts = np.random.default_rng(0), np.bincount(codes)
    if len(codes) <= most_rows:
        return np.arange(len(codes))
    shuffled = random.permutation(len(counts))
    chosen = shuffled[np.argsort(-np.minimum(counts, most_rows // most_groups)[shuffled], kind="stable")]
    chosen = chosen[: max(most_groups, int(np.searchsorted(np.cumsum(counts[chosen]), most_rows)))]
    rows = random.permutation(np.flatnonzero(np.isin(codes, chosen)))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    places = np.arange(len(rows)) - np.searchsorted(codes[rows], codes[rows])
    return np.sort(rows[np.argsort(places, kind="stable")[:most_rows]])

"""A first look at the inputs: where new rows may lie, and which columns look useful."""

import numpy as np

from asyncgp._jit._compile import Array

_MOST_ROWS = 16_384


def box_around(inputs: Array) -> Array:
    """A low and a high end for each column: a little beyond its values, but never across zero."""
    ordered, third = np.sort(inputs[:: 1 + len(inputs) // _MOST_ROWS], axis=0), min(2, len(inputs) - 1)
    low, high = inputs.min(axis=0), inputs.max(axis=0)
    with np.errstate(over="ignore"):
        # Where the last few values lie far apart, a new one may lie as far again.
        margin = 0.1 * high - 0.1 * low
        lower = low - np.maximum(margin, 2 * (ordered[third] - low))
        upper = high + np.maximum(margin, 2 * (high - ordered[-1 - third]))
    lower = np.where(low >= 0, np.maximum(lower, low / 2), lower)
    upper = np.where(high <= 0, np.minimum(upper, high / 2), upper)
    return np.stack([lower, upper], axis=1)


def _standardised(columns: Array) -> Array:
    columns = columns / np.maximum(abs(columns).max(axis=0), 1e-300)
    columns -= columns.mean(axis=0)
    columns /= np.maximum(columns.std(axis=0), 1e-300)
    return columns


def favourites(inputs: Array, aim: Array, count: int) -> Array:
    """`count` column numbers, each as often as the target or its spread follows that column or its square."""
    level, columns = _standardised(aim), _standardised(inputs)
    responses = np.stack([level, _standardised(abs(level))])
    scores = sum(np.einsum("kr,rc->kc", responses, each) ** 2 for each in (columns, _standardised(columns**2)))
    # The fourth root keeps a strong column from hiding a weak one. Chance alone gives a score of about 4.
    chances = np.cumsum(np.maximum(np.sum(scores, axis=0) / len(aim) - 10.0, 1e-12) ** 0.25)
    return np.searchsorted(chances, (np.arange(count) + 0.5) / count * chances[-1])

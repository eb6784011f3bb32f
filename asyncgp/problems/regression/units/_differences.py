"""Pairs of like quantities that matter only through their difference, as two positions or two phases often do.

A polynomial is fitted to the rows. If only a - b matters, then its slopes along a and along b are opposite.
"""

import itertools
import math

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.units._dimensions import Dimensions

Pairs = tuple[tuple[int, int], ...]

_ROWS_A_TERM, _MOST_TERMS, _HIGHEST_DEGREE = 4, 250, 4
# The slopes' sum over their difference, in root mean square. It is 0 for a difference, and about 1 by chance.
_MOST_MISMATCH = 0.2


def _slopes(X: Array, y: Array, degree: int) -> tuple[float, Array]:
    """The share of the variance that the polynomial leaves, and its slope along each input on each row."""
    columns, one = (X - X.mean(axis=0)) / X.std(axis=0), X.shape[1]
    columns = np.column_stack([columns, np.ones(len(X))])
    terms = np.array(list(itertools.combinations_with_replacement(range(one + 1), degree)))
    factors = columns[:, terms]
    weights = np.linalg.lstsq(design := factors.prod(axis=2), y)[0]
    slopes = sum(
        (np.delete(factors, place, axis=2).prod(axis=2) * weights) @ np.eye(one + 1, one)[terms[:, place]]
        for place in range(degree)
    )
    return float(np.var(y - design @ weights) / np.var(y)), slopes / X.std(axis=0)


@np.errstate(all="ignore")
def pairs_that_act_as_differences(dimensions: Dimensions, X: Array, y: Array) -> Pairs:
    """No input is in two of them."""
    varied = [column for column in range(X.shape[1]) if len(np.unique(X[:, column])) > _HIGHEST_DEGREE]
    most = min(_MOST_TERMS, len(X) // _ROWS_A_TERM)
    # A plane has the same slopes everywhere, so they would too often be opposite by chance.
    degrees = [each for each in range(2, _HIGHEST_DEGREE + 1) if math.comb(len(varied) + each, each) <= most]
    places = itertools.combinations(range(len(varied)), 2) if degrees else ()
    like = [(a, b) for a, b in places if dimensions.inputs[varied[a]] == dimensions.inputs[varied[b]]]
    responses = [each for each in (y, np.log(abs(y))) if 0 < np.var(each) < np.inf]
    spreads = X[:, varied].std(axis=0)
    if not (like and responses and ((spreads > 0) & (spreads < np.inf)).all()):
        return ()
    slopes = min((_slopes(X[:, varied], each, degrees[-1]) for each in responses), key=lambda fit: fit[0])[1]
    mismatches = {
        (a, b): np.linalg.norm(slopes[:, a] + slopes[:, b]) / np.linalg.norm(slopes[:, a] - slopes[:, b])
        for a, b in like
    }
    pairs: list[tuple[int, int]] = []
    for a, b in sorted((each for each in like if mismatches[each] < _MOST_MISMATCH), key=mismatches.__getitem__):
        first, second = sorted((varied[a], varied[b]), key=lambda column: -X[:, column].mean())
        if not {first, second} & {column for pair in pairs for column in pair}:
            pairs.append((first, second))
    return tuple(pairs)

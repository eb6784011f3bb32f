"""Which variables are categories, switches and amounts, and the bends that are on offer for an amount."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.additive._terms import Effects, Ramp, rounded
from asyncgp.trees.evaluation._between_rows import two_valued

_KNOT_SHARES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)
_FEWEST_ROWS_BEYOND = 12  # a slope that rests on fewer would be carried far out


class Inputs(NamedTuple):
    """A table's variables by sort. Those that never vary are left out."""

    categories: list[Effects]
    switches: list[int]  # with two values
    amounts: list[int]

    @classmethod
    def of(cls, X: Array, variables: Sequence[str]) -> "Inputs":
        """A category's indicators are named `column=label`, and no row has two of them."""
        varying, is_switch = np.flatnonzero(X.min(axis=0) < X.max(axis=0)).tolist(), two_valued(X)
        by_name: dict[str, list[int]] = {}
        for column in varying:
            name, sign, _ = variables[column].partition("=")
            if sign and is_switch[column] and (X[:, column].min(), X[:, column].max()) == (0, 1):
                by_name.setdefault(name, []).append(column)
        groups = [each for each in by_name.values() if len(each) > 1 and X[:, each].sum(axis=1).max() == 1]
        others = sorted(set(varying).difference(*groups))
        switches, amounts = ([each for each in others if is_switch[each] == sort] for sort in (True, False))
        return cls([Effects(tuple(each)) for each in groups], switches, amounts)


def knots_of(values: Array) -> list[float]:
    """Short numbers near the quantiles, each with enough rows on both sides."""
    ordered = np.sort(values)
    points = np.unique(np.quantile(ordered, (0, *_KNOT_SHARES, 1), method="nearest"))
    gaps = np.minimum(np.diff(points)[:-1], np.diff(points)[1:])
    knots = np.array([rounded(point, gap / 4) for point, gap in zip(points[1:-1], gaps, strict=True)])
    below, above = np.searchsorted(ordered, knots), len(ordered) - np.searchsorted(ordered, knots, "right")
    return list(knots[np.minimum(below, above) >= _FEWEST_ROWS_BEYOND].tolist())


def bends_of(column: int, knots: Sequence[float]) -> list[Ramp]:
    """Hinges that face each way, and thresholds that rise from one knot to the next."""
    hinges = [hinge for knot in knots for hinge in (Ramp(column, high=knot), Ramp(column, low=knot))]
    return hinges + [Ramp(column, low, high) for low, high in itertools.pairwise(knots)]

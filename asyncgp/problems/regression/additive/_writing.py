"""A fitted sum of terms as one tree, with short constants."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.additive._terms import Effects, Single, Term, inputs_of, rounded, weighted_sum
from asyncgp.trees._lookups import lookup
from asyncgp.trees._nodes import Node

# How far a short weight may move the sum, and a short effect its label's rows, in deviations of the noise.
_ROUNDING, _GRID = 0.005, 0.08


def _on_a_grid(effects: Array, within: float) -> Array:
    """Nearly equal effects become equal, and small ones 0. The grid's step is 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(2 * within))
    step = max(each * power for each in (1, 2, 5) if each == 1 or each * power <= 2 * within)
    return np.array([rounded(each, power / 4) for each in step * np.rint(effects / step)])


def _place(term: Term) -> tuple[int, list[int]]:
    """The terms of one input stand together, before those of several."""
    columns = sorted(set(inputs_of(term)))
    return len(columns) > 1, columns


def written(
    weights: Mapping[Term, Array],
    X: Array,
    sums: Array,
    deviation: float,
    nodes_of: Callable[[Single], list[Node]] = lambda term: term.nodes,
) -> list[Node]:
    """`sums` are what the terms and the offset add up to on these rows, and `deviation` is the noise's."""
    singles, tables, offsets = [], [], sums.copy()
    for term, own in sorted(weights.items(), key=lambda each: _place(each[0])):
        values = term.values(X)
        if isinstance(term, Effects):
            # An unseen label gets 0. That becomes the effect on the average row, unless some rows have no label.
            average = np.mean(values @ own) if values.any(axis=1).all() else 0.0
            effects = _on_a_grid(own - average, _GRID * deviation)
            offsets -= values @ effects
            if effects.any():
                columns = np.compress(effects != 0, term.columns).tolist()
                tables.append((1.0, lookup(columns, effects[effects != 0].tolist(), 0.0)))
        elif spread := float(np.ptp(values)):
            weight = rounded(own[0], _ROUNDING * deviation / spread / np.std(values / spread))
            offsets -= weight * values
            singles.append((weight, nodes_of(term)))
    return weighted_sum([*singles, *tables], rounded(offsets.mean(), _ROUNDING * deviation))

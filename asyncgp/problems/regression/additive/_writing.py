"""A fitted sum of terms as one tree, with short constants."""

import math
from collections.abc import Mapping

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.additive._terms import Effects, Ramp, Term, inputs_of, rounded, weighted_sum
from asyncgp.trees._lookups import lookup
from asyncgp.trees._nodes import Node, branch
from asyncgp.trees._primitives import MUL

# How far a short weight may move the sum, and a short effect its label's rows, in deviations of the noise.
_ROUNDING, _GRID = 0.005, 0.08


def _on_a_grid(effects: Array, within: float) -> Array:
    """Nearly equal effects become equal, and small ones 0. The grid's step is 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(2 * within))
    step = max(each * power for each in (1, 2, 5) if each == 1 or each * power <= 2 * within)
    return np.array([rounded(each, power / 4) for each in step * np.rint(effects / step)])


def _place(term: Term) -> tuple[bool, bool, list[int]]:
    """The terms of one input stand together, before those of several. The tables come last."""
    columns = sorted(set(inputs_of(term)))
    return isinstance(term, Effects), len(columns) > 1, columns


def _gathered(weights: Mapping[Term, Array]) -> dict[Term, Array]:
    """An indicator that stands alone joins its category's table."""
    gathered = dict(weights)
    for term in weights:
        if isinstance(term, Effects) and not term.factor:
            gathered[term] = gathered[term] + [gathered.pop(Ramp(column), [0.0])[0] for column in term.columns]
    return gathered


def _table(term: Effects, weights: Array, X: Array, deviation: float) -> tuple[list[Node], Array]:
    """Its nodes, if any effect is left, and its values."""
    values = term.values(X)
    # An unseen label gets 0. That becomes the effect on the average row, unless some rows have no label.
    average = np.mean(values @ weights) if not term.factor and values.any(axis=1).all() else 0.0
    effects = _on_a_grid((weights - average) / term.unit, _GRID * deviation / term.unit)
    nodes = lookup(np.compress(effects != 0, term.columns).tolist(), effects[effects != 0].tolist(), 0.0)
    nodes = branch(MUL, nodes, term.factor.nodes) if term.factor else nodes
    return nodes if effects.any() else [], values @ (effects * term.unit)


def written(weights: Mapping[Term, Array], X: Array, sums: Array, deviation: float) -> list[Node]:
    """`sums` are what the terms and the offset add up to on these rows, and `deviation` is the noise's."""
    parts, offsets = [], sums.copy()
    for term, own in sorted(_gathered(weights).items(), key=lambda each: _place(each[0])):
        if isinstance(term, Effects):
            nodes, values = _table(term, own, X, deviation)
            offsets -= values
            parts += [(1.0, nodes)] * bool(nodes)
        elif 0 < (spread := float(np.ptp(values := term.values(X)))) < math.inf:
            weight = rounded(own[0], _ROUNDING * deviation / spread / np.std(values / spread))
            offsets -= weight * values
            parts.append((weight, term.nodes))
    return weighted_sum(parts, rounded(offsets.mean(), _ROUNDING * deviation))

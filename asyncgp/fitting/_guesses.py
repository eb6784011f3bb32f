"""Random starts for a form's constants, at the sizes that the data call for.

The sizes come from a kind of dimensional analysis. The two sides of a sum should be alike, the argument of a function
such as exp should be near 1, and the whole should be like the target. In logarithms those are linear equations.
"""

import math

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._template import Template
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, fold
from asyncgp.trees._primitives import DIV, MUL, POW

_POWERS = {"neg": 1.0, "abs": 1.0, "square": 2.0, "sqrt": 0.5, "psqrt": 0.5}
_ALIKE = ("add", "sub", "min", "max")
# The target's size says least, since a formula may be far below its factors.
_WEIGHT_OF_TARGET, _WEIGHT_OF_ONE = 0.3, 0.01
# A draw is its size times the exponential of Gaussian noise with one of these deviations.
_SPREADS = (0.0, 0.3, 1.0, 1.0, 2.0, 3.5)
_SHARE_NEGATIVE, _SHARE_OF_GAPS = 0.3, 0.25


def _size_map(template: Template) -> Array:
    """From the logarithms of the inputs, of the target and of e, to those of the constants."""
    inputs, constants, operators = len(template.variables), len(template.names), template.vocabulary.operators
    target, number, equations = inputs + constants, inputs + constants + 1, []

    def unit(index: int) -> Array:
        return np.eye(1, number + 1, index)[0]

    def size(node: Node, below: list[Array]) -> Array:
        if node.op == VARIABLE:
            return unit(node.column)
        if node.op == CONSTANT:
            return unit(number) * (math.log(abs(node.value)) if node.value else math.nan)
        if node.op in (MUL, DIV):
            return below[0] + below[1] * (1 if node.op == MUL else -1)
        if (name := operators[node.op].name) in _POWERS:
            return below[0] * _POWERS[name]
        if name in _ALIKE or name == "ifgtz":
            equations.append(below[-2] - below[-1])
            return np.asarray(np.where(np.isnan(below[-1]), below[-2], (below[-2] + below[-1]) / 2))
        if node.op != POW:
            equations.extend(below)
            return unit(number) * 0
        if not below[1][:number].any():  # a written exponent, whose sign is not known here
            return below[0] * math.exp(np.nan_to_num(below[1][number]))
        equations.append(below[1])
        if below[1][:inputs].any():
            equations.append(below[0])
        return below[0]

    whole = fold(template.tree, size)
    equations += [_WEIGHT_OF_TARGET * (whole - unit(target))]
    equations += [_WEIGHT_OF_ONE * unit(inputs + each) for each in range(constants)]
    matrix = np.array([each for each in equations if np.isfinite(each).all()])
    is_constant = np.isin(np.arange(number + 1), inputs + np.arange(constants))
    return np.asarray(np.linalg.lstsq(matrix[:, is_constant], -matrix[:, ~is_constant], rcond=None)[0])


class Guesser:
    """Draws values for a template's constants, within their bounds."""

    @np.errstate(all="ignore")
    def __init__(self, template: Template, X: Array, y: Array, random: np.random.Generator) -> None:
        self._template, self._random, powers = template, random, _size_map(template)
        self._map, self._offsets = powers[:, :-1], powers[:, -1]
        is_felt = abs(self._map).max(axis=0) > 0
        self._map, self._cells = self._map[:, is_felt], np.column_stack([X, y])[:, is_felt]
        self._typical = np.array([np.median(abs(each[each != 0])) if each.any() else 1.0 for each in self._cells.T])
        self.sizes = np.exp((self._map @ np.log(self._typical) + self._offsets).clip(-600, 600))

    @np.errstate(all="ignore")
    def draw(self, count: int) -> Array:
        """Each value is sized from a row of its own, or from the gap between two. So a centre lands among the rows."""
        random, shape = self._random, (count, len(self.sizes))
        cells, others = (self._cells[random.integers(len(self._cells), size=shape)] for _ in range(2))
        cells = abs(cells - others * (random.random((*shape, 1)) < _SHARE_OF_GAPS))
        logs = (np.log(np.where(cells > 0, cells, self._typical)) * self._map).sum(axis=-1) + self._offsets
        sizes = np.exp((logs + random.choice(_SPREADS, shape) * random.standard_normal(shape)).clip(-600, 600))
        values = np.where(random.random(shape) < _SHARE_NEGATIVE, -sizes, sizes)
        lower, upper = self._template.lower, self._template.upper
        beside_a_bound = np.where(lower > -np.inf, lower + sizes, upper - sizes)
        inside = np.where(upper - lower < np.inf, lower + (upper - lower) * random.random(shape), beside_a_bound)
        return np.where((lower <= values) & (values <= upper), values, inside)

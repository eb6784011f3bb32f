"""The usual curves of growth, decay, saturation and response, as further candidates.

Which constants vary depends on how a curve is spelt, so each is spelt with its own scale, place and rate.
"""

import functools
import math
from collections.abc import Iterator

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._group_curve import GroupCurve
from asyncgp.problems.regression.evidence._shapes import Shape, shape_of
from asyncgp.problems.regression.groups._patterns import constant, substituted
from asyncgp.trees._nodes import VARIABLE, Node
from asyncgp.trees._vocabulary import BUILT_IN
from asyncgp.trees.formulas._parsing import parse

_WEIGHTS = ("a", "b", "c")
_NAMES = ("u", *_WEIGHTS, "rate", "decay", "size", "centre", "width", "exponent")
_SIGMOIDS = ("a/(1 + exp((centre - u)/width))", "a/(1 + exp((u - centre)/width))")
# The laws of simple kinetics, which a scientist keeps until the data refutes them.
_KINETIC = (
    *("a*exp(rate*u)", "a*(1 - exp(decay*u))", "a*u/(size + u)", *_SIGMOIDS),
    *("a*(exp(rate*u) - exp(decay*u))", "a*exp(decay*u) + b*exp(rate*u)"),
)
_SIMPLEST = ("a*u + b", "a*u**exponent")  # which need give way to none of those
# Any of them gains an offset if the rows call for one.
_CURVES = (
    *_KINETIC,
    *_SIMPLEST,
    *("a*u**2 + b*u + c", "a*log(u) + b", "a*log(u/size + 1)", "a/(u + size)", "a*exp(-size/u)", "a*u*exp(decay*u)"),
    *("a*exp(rate*u) + b", "a*(1 - exp(decay*(u - centre)))", "a*(1 - exp(-(u/size)**exponent))"),
    *("a/(1 + (size/u)**exponent)", "a/(1 + (u/size)**exponent)", "a*exp(-exp((centre - u)/width))"),
    *("a*exp(-((u - centre)/width)**2)", "a/(1 + ((u - centre)/width)**2)"),
)
_DRAWS, _MOST_ROWS = 128, 200
_NATS_FOR_AN_OFFSET = 2.0
_FOOT = 0.25  # the share of its top below which a sigmoid has shown its lower bend


@functools.cache
def _trees() -> list[Array]:
    return [parse(text, _NAMES, BUILT_IN)[0] for text in _CURVES]


@functools.cache
def _shapes() -> list[tuple[str, int]]:
    """Each curve's, with its number of constants."""
    odd = dict(enumerate(map(constant, 0.37 + np.arange(len(_NAMES) - 1)), 1))
    filled = (substituted(tree, odd) for tree in _trees())
    return [(shape_of(each, BUILT_IN.operators).spelt(), len(set(each["value"]) - {0, 1})) for each in filled]


def _curve_in(shape: Shape, is_trait: Array) -> Shape | None:
    """The shape without any one trait that it is in proportion to, if what is left has a single input."""
    if len(shape.terms) == 1 and not shape.has_offset:
        rest = tuple(each for each in shape.terms[0] if each[:2] != ("input", 1.0) or not is_trait[each.column])
        if len(rest) == len(shape.terms[0]) - 1 > 0:
            shape = rest[0].arguments[0] if [each[:2] for each in rest] == [("sum", 1.0)] else Shape((rest,), False)
    columns = list(set(shape.columns()))
    return shape if len(columns) == 1 and not is_trait[columns].any() else None


def _spelling(shape: Shape, constants: int, is_trait: Array) -> str | None:
    curve = _curve_in(shape, is_trait)
    key = curve and (curve.spelt(), constants)
    return _CURVES[_shapes().index(key)] if key and key in _shapes() else None


def is_kinetic_law(shape: Shape, constants: int, is_trait: Array, values: Array) -> bool:
    """`values` are the curve's on the rows. The upper half of a sigmoid only imitates a saturation."""
    spelling = _spelling(shape, constants, is_trait)
    return spelling in _KINETIC and (spelling not in _SIGMOIDS or abs(values).min() < _FOOT * abs(values).max())


def is_line_or_power(shape: Shape, constants: int, is_trait: Array) -> bool:
    return _spelling(shape, constants, is_trait) in _SIMPLEST


def nats_as_a_usual_curve(shape: Shape, is_trait: Array) -> float:
    """Those who measure a curve in each of several groups expect one of these, perhaps in proportion to a trait.

    So the curves, taken together, are as probable beforehand as all other forms. Any other shape gets infinity.
    """
    if (curve := _curve_in(shape, is_trait)) is None:
        return math.inf
    usual = {spelt for spelt, _ in _shapes()}
    nats = math.log(len(usual) * np.count_nonzero(~is_trait) * (1 if curve is shape else is_trait.sum()))
    if curve.spelt() in usual:
        return nats
    return nats + _NATS_FOR_AN_OFFSET if curve._replace(has_offset=False).spelt() in usual else math.inf


def _draws(u: Array) -> Array:
    """Trials by names, sized from the input's values. The weights are 0."""
    random, span = np.random.default_rng(0), np.ptp(u)

    def between(low: float, high: float) -> Array:
        return np.asarray(low * (high / low) ** random.random(_DRAWS))

    rate = between(0.2, 20) / span * random.choice([-1, -1, 1], _DRAWS)
    size, centre = between(0.01, 3) * abs(u).max(), u.min() + span * random.uniform(-0.2, 1.1, _DRAWS)
    others = [rate, -between(0.3, 100) / span, size, centre, between(0.03, 0.6) * span, between(0.3, 3)]
    return np.column_stack([np.zeros((_DRAWS, len(_WEIGHTS))), *others])


@np.errstate(all="ignore")
def usual_curves(u: Array, y: Array, column: int = 0) -> Iterator[Array]:
    """Each with the best of some random guesses at its constants, and the weights of least squares for that guess."""
    rows = np.linspace(0, len(y) - 1, min(len(y), _MOST_ROWS)).astype(int)
    u, y = u[rows], y[rows]
    draws, unit = _draws(u), abs(y).max() or 1.0
    for tree in _trees():
        curve = GroupCurve(tree, BUILT_IN, u[:, np.newaxis], np.array([len(u)]))
        weights = np.flatnonzero(np.isin(1 + np.arange(len(_WEIGHTS)), tree["column"][tree["op"] == VARIABLE]))
        terms = np.stack([curve((draws + np.eye(draws.shape[1])[at])[:, np.newaxis]) for at in weights], axis=1)
        lengths = np.linalg.norm(terms, axis=2, keepdims=True)
        is_usable = ((lengths > 0) & (lengths < np.inf)).all(axis=(1, 2))
        if not is_usable.any():
            continue
        terms = (terms / lengths)[is_usable]
        products, sums = terms @ terms.transpose(0, 2, 1) + 1e-9 * np.eye(len(weights)), terms @ (y / unit)
        solutions = np.linalg.solve(products, sums[..., np.newaxis])[..., 0]
        best = int((solutions * sums).sum(axis=1).argmax())
        values = draws[is_usable][best]
        values[weights] = solutions[best] * unit / lengths[is_usable][best, :, 0]
        yield substituted(tree, {0: [Node(VARIABLE, column=column)], **dict(enumerate(map(constant, values), 1))})

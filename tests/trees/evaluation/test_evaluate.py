import itertools

import numpy as np
import pytest

from asyncgp.trees._primitives import OPCODES
from asyncgp.trees.evaluation._evaluate import evaluate
from asyncgp.trees.formulas._parsing import parse
from asyncgp.trees.simd._lanes import DOUBLE, SHORT_SINGLE, SINGLE
from tests.reference import EXACT, FUNCTIONS, VARIABLES, as_calls, random_expression, value_of

precisions = pytest.mark.parametrize("precision", [SINGLE, SHORT_SINGLE, DOUBLE], ids=lambda each: each.name)


def ours(expression, X, precision):
    return evaluate(parse(as_calls(expression), VARIABLES)[0], X, precision)


def test_the_reference_covers_every_primitive():
    assert set(FUNCTIONS) == set(OPCODES)


@precisions
@pytest.mark.parametrize("rows", [1, 31, 32, 33, 63, 64, 65, 127, 129, 8191, 8193])
def test_exactly_rounded_trees_match_numpy_bit_for_bit(precision, rows):
    random = np.random.default_rng(rows)
    X = random.normal(size=(rows, 3)).astype(precision.dtype)
    for _ in range(40):
        expression = random_expression(random, EXACT, 6)
        np.testing.assert_array_equal(ours(expression, X, precision), value_of(expression, X), as_calls(expression))


@precisions
def test_random_trees_of_every_primitive_match_numpy(precision):
    random = np.random.default_rng(1)
    X = random.uniform(-1.5, 2, (70, 3)).astype(precision.dtype)
    compared, tolerance = 0, np.finfo(precision.dtype).eps ** 0.5
    for _ in range(400):
        expression = random_expression(random, list(FUNCTIONS), 3)
        expected = value_of(expression, X)
        # Rows on which the formula itself magnifies rounding say nothing about an evaluator.
        nudged = value_of(expression, X * (1 + 16 * np.finfo(precision.dtype).eps))
        steady = np.isclose(nudged, expected, rtol=tolerance / 8, atol=0, equal_nan=True)
        got = ours(expression, X, precision)
        np.testing.assert_allclose(got[steady], expected[steady], tolerance, tolerance, err_msg=as_calls(expression))
        compared += np.isfinite(expected[steady]).sum()
    assert compared > 15_000


@precisions
@pytest.mark.parametrize("name", FUNCTIONS)
def test_awkward_arguments_match_numpy(precision, name):
    limits = np.finfo(precision.dtype)
    sizes = [
        0,
        limits.smallest_subnormal,
        limits.tiny,
        1e-20,
        0.5,
        1,
        2,
        3,
        200,
        800,
        1e6,
        1e13,
        1e30,
        limits.max / 2,
        np.inf,
    ]
    values = [np.nan, *sizes, *(-float(size) for size in sizes)]
    arity = FUNCTIONS[name][0]
    X = np.zeros((len(values) ** arity, 3), precision.dtype)
    X[:, :arity] = list(itertools.product(values, repeat=arity))
    expression = (name, *VARIABLES[:arity])
    tolerance = limits.eps * (128 if name == "pow" else 4)
    np.testing.assert_allclose(ours(expression, X, precision), value_of(expression, X), tolerance, 2 * limits.tiny)


@pytest.mark.parametrize("shape", ["left", "right"])
def test_the_largest_and_deepest_trees(shape):
    X = np.random.default_rng(0).normal(size=(5, 3))
    text, expected = "a", X[:, 0]
    for _ in range(1023):
        text = f"({text} - b*c)" if shape == "left" else f"(b*c - {text})"
        expected = expected - X[:, 1] * X[:, 2] if shape == "left" else X[:, 1] * X[:, 2] - expected
    np.testing.assert_array_equal(evaluate(parse(text, VARIABLES)[0], X), expected)

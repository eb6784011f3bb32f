"""Easy laws in awkward tables, and limits on the formula."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
import sympy

import asyncgp as gp
from tests.problems.regression.terms.subjects import ROW_LOSSES, check_front, inputs, search, solve
from tests.reference import FUNCTIONS

X, UNSEEN = inputs(), inputs(seed=1)


def names_in(formula, kind):
    return {node.label for node in formula.root.walk() if node.kind == kind}


def test_a_product_prints_as_it_is_written():
    assert str(search(gp.Regression(X, 3 * X[:, 0] * X[:, 1] / X[:, 2], variables=list("xyz"))).best) == "3*x*y/z"


@pytest.mark.parametrize(
    "law",
    [
        lambda x, y, z: 2.7 * x - 0.31 * y * z + 11,
        lambda x, y, z: -0.37 * x**1.3 / np.sqrt(z),
        lambda x, y, z: 1 / (0.3 * x + 1.7 * y),
        lambda x, y, z: np.sqrt(1.9 * x + y**2),
        lambda x, y, z: 4.1 * x * np.exp(-0.63 * y),
        lambda x, y, z: (x - y) * z,
    ],
    ids=["sum", "powers", "reciprocal", "root", "decay", "changing sign"],
)
def test_a_law_holds_beyond_its_rows(law):
    np.testing.assert_allclose(solve(X, law(*X.T)).predict(3 * UNSEEN), law(*3 * UNSEEN.T), rtol=1e-5)


AWKWARD = {
    "timestamps": (lambda X: X * [86_400, 1, 1] + [1.7e9, 0, 0], lambda t, y, z: 2e-5 * (t - 1.7e9) + y),
    "tiny": (lambda X: X * 1e-19, lambda x, y, z: 9e9 * x * y / z**2),
    "huge": (lambda X: X * [1e30, 1e24, 1e11], lambda x, y, z: 6.674e-11 * x * y / z**2),
    "tiny inside a function": (lambda X: X * 1e-19, lambda x, y, z: np.exp(-7e18 * x)),
    "large level": (lambda X: X, lambda x, y, z: 1e8 + 0.01 * x * y),
    "many decades": (lambda X: 10 ** (3 * X), lambda x, y, z: x**2 / y),
    "constant columns": (lambda X: np.c_[X, 0 * X, 7 + 0 * X], lambda x, y, z, *_: x * y + z),
    "duplicated columns": (lambda X: np.c_[X, X, 2 * X], lambda x, y, z, *_: x * y + z),
}


@pytest.mark.parametrize(("table", "law"), AWKWARD.values(), ids=AWKWARD)
def test_awkward_columns_need_no_preparing(table, law):
    best, expected = solve(table(X), law(*table(X).T), within=1e-5), law(*table(UNSEEN).T)
    assert np.std(best.predict(table(UNSEEN)) - expected) < 1e-3 * np.std(expected)


@pytest.mark.parametrize("columns", [8, 40])
def test_irrelevant_columns_are_left_out(columns):
    wide = inputs(300, columns)
    y = 2 * wide[:, 1] * wide[:, 5] + np.random.default_rng(1).normal(0, 0.1, len(wide))
    assert names_in(search(gp.Regression(wide, y), 20_000).best, "variable") == {"x1", "x5"}


@pytest.mark.parametrize("loss", ["squared", "absolute"])
@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (2, 1), (3, 12), (5, 2), (33, 1)])
def test_a_tiny_table_gives_an_honest_front(rows, columns, loss):
    few, y = inputs(rows, columns), np.random.default_rng(1).normal(size=rows)
    result = search(gp.Regression(few, y, loss=loss), 2000)
    assert result.front[0].size == 1
    assert result.best.loss <= np.mean(ROW_LOSSES[loss](np.median(y), y)) * 1.001
    for formula in result.front:
        assert formula.loss == pytest.approx(np.mean(ROW_LOSSES[loss](formula.predict(few), y)), rel=1e-9, abs=1e-20)


def test_text_predict_and_sympy_agree_whatever_the_columns_are_called():
    names = ["lambda", "E", "flow (m³/s)", "pi", "2", "a`b"]
    frame = pd.DataFrame(inputs(200, len(names)), columns=names)
    a, b, c, d, e, f = frame.to_numpy().T
    y = a * b / c + np.sin(2 * d) - np.sqrt(e) * f
    result = search(gp.Regression(frame, y), 30_000)
    check_front(result, frame[names[::-1]], y)
    assert {symbol.name for symbol in result.front[-1].sympy().free_symbols} == set(names)
    for formula in result.front[::3]:
        function = sympy.lambdify([sympy.Symbol(name) for name in names], formula.sympy(), dummify=True)
        np.testing.assert_allclose(function(a, b, c, d, e, f), formula.predict(frame), rtol=1e-7, atol=1e-9)


def test_ones_own_primitive_gets_fitted_constants():
    bump = gp.Primitive(lambda x: math.exp(-x * x), name="bump")
    best = solve(X, 3.3 * np.exp(-((0.43 * X[:, 0]) ** 2)) + X[:, 1], primitives=["add", "mul", bump])
    np.testing.assert_allclose(best.predict(UNSEEN), 3.3 * np.exp(-((0.43 * UNSEEN[:, 0]) ** 2)) + UNSEEN[:, 1], 1e-6)


@pytest.mark.parametrize("seed", range(60))
def test_any_limits_bind_the_whole_formula(seed):
    random = np.random.default_rng(seed)
    primitives = {"mul", *random.choice(list(FUNCTIONS), random.integers(0, 12)).tolist()}
    max_size, max_depth = random.choice([1, 2, 3, 6, 11, 30, 300]), [None, None, 0, 1, 2, 4][random.integers(6)]
    table = inputs(40, random.integers(1, 14), seed) - random.choice([0, 3])
    y = [np.exp, np.sin, np.reciprocal][seed % 3](table[:, 0]) * table[:, -1]
    problem = gp.Regression(table, y, primitives=sorted(primitives), max_size=int(max_size), max_depth=max_depth)
    result = search(problem, 1500, gp.usual_plan(problem, capacity=20, sweep=0.1), seed=seed)
    check_front(result, table, y)
    for formula in result.front:
        assert formula.size <= max_size
        assert max_depth is None or formula.depth <= max_depth
        assert names_in(formula, "function") <= primitives


@pytest.mark.parametrize("loss", ["squared", "absolute", "exponential"])
def test_values_at_the_ends_of_the_range_break_nothing(loss):
    extremes = np.array([0, 5e-324, 1e-300, -1e-150, 1, -1e150, 1e300, 1.7e308, -1.7e308])
    for seed, rows in itertools.product(range(4), (2, 50)):
        random = np.random.default_rng(seed)
        table, y = random.choice(extremes, (rows, 2)), random.choice(extremes[: 3 + 2 * seed], rows)
        result = search(gp.Regression(table, y, loss=loss), 1000, seed=seed)
        assert all(np.isfinite(formula.predict(table)).all() for formula in result.front)

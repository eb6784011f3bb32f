import re

import numpy as np
import pandas as pd
import pytest

import asyncgp as gp
from tests.reference import FUNCTIONS, noisy_table, value_of_text

ARITHMETIC = ["add", "sub", "mul", "div"]
LOSSES = {"squared": np.square, "absolute": np.abs, "exponential": lambda error: np.expm1(abs(error) * np.log(2))}
PLAN = gp.VirtualRamping(gp.SteadyState(capacity=300))


def fit(X, y, rounds=60, initial=(), **settings):
    return gp.run(gp.Regression(X, y, **settings), PLAN, stop=gp.Stop(rounds=rounds), seed=1, initial=initial)


@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("rows", [7, 32, 65, 2100])
def test_every_loss_on_the_front_can_be_recomputed(loss, classic, rows):
    X, y = noisy_table(rows)
    result = fit(X, y, rounds=20, loss=loss, classic=classic, primitives=list(FUNCTIONS))
    assert result.best in result.front
    assert len(result.front) > 1
    for smaller, larger in zip(result.front, result.front[1:], strict=False):
        assert smaller.size < larger.size
        assert smaller.loss > larger.loss
    for formula in result.front:
        again = gp.Formula.parse(str(formula), formula.variables)
        assert again.size == formula.size
        assert formula.loss == pytest.approx(np.mean(LOSSES[loss](again.predict(X) - y)), rel=1e-10)
    assert result.history[-1].best_loss == result.front[-1].loss


def test_a_law_is_found_in_the_frames_own_names():
    frame = pd.DataFrame(noisy_table()[0], columns=["mass", "speed", "radius"])
    y = 3 * frame.mass * frame.speed / frame.radius
    best = fit(frame, y, rounds=200).best
    assert best.size == 7
    np.testing.assert_allclose(value_of_text(str(best), frame * 7), 7 * y, rtol=1e-12)


def test_scale_and_offset_are_the_least_squares_ones():
    X, noisy = noisy_table(200)
    y = 2.37 * X[:, 0] + 4.81 + 1e-3 * noisy  # too precise for a simpler constant to pay
    result = fit(X[:, 0], y, rounds=20, primitives=["add", "mul"], max_size=5)
    residuals = np.polyval(np.polyfit(X[:, 0], y, 1), X[:, 0]) - y
    # Constants are rounded for printing, which may cost a thousandth.
    assert result.front[-1].loss == pytest.approx(np.mean(residuals**2), rel=1e-3)


def test_classic_solves_nothing():
    x = np.linspace(1, 2, 20)
    settings = {"primitives": ["add", "mul"], "constants": range(1, 2), "max_size": 5}
    breeding = gp.Breeding(operators={"crossover": 1})
    assert str(fit(x, 37.5 * x + 11, breeding=breeding, **settings).best) == "37.5*x0 + 11"
    assert fit(x, 37.5 * x + 11, breeding=breeding, classic=True, **settings).best.loss > 1000


@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.parametrize(("max_size", "max_depth"), [(1, None), (3, None), (4, None), (9, None), (30, 1), (30, 3)])
@pytest.mark.parametrize("primitives", [["add", "mul"], ["sub", "div"], ["mul", "sqrt"]])
def test_limits_bind_the_whole_formula(primitives, max_size, max_depth, classic):
    result = fit(*noisy_table(), 10, primitives=primitives, max_size=max_size, max_depth=max_depth, classic=classic)
    marks = {"add": r" \+ ", "sub": " - ", "mul": r"\*", "div": "/", "sqrt": "sqrt"}
    for formula in result.front:
        assert formula.size <= max_size
        assert formula.depth <= (max_depth or max_size)
        assert {name for name, mark in marks.items() if re.search(mark, str(formula))} <= set(primitives)


@pytest.mark.parametrize(
    ("shift", "stretch", "level", "factor"),
    [
        (1.7e9, 1, 0, 1),
        (0, 1e-30, 0, 1),
        (0, 1e40, 0, 1e-30),
        (0, 1, 1e8, 1e-2),
        (0, 1e-50, 0, 1e200),
        (0, 1, 0, 1e-200),
    ],
)
def test_awkward_scales_are_ordinary_data(shift, stretch, level, factor):
    x = np.linspace(1, 5, 50)
    y = level + factor * (2 * x + 1)
    best = fit(shift + stretch * x, y).best
    assert best.size <= 7
    np.testing.assert_allclose((best.predict(shift + stretch * x) - level) / factor, 2 * x + 1, rtol=1e-5)


def test_a_difference_too_fine_for_float32_is_still_found():
    X = noisy_table()[0]
    y = X[:, 0] + 1e-9 * X[:, 1]
    assert fit(X, y, rounds=1000, primitives=ARITHMETIC, constants=(0, 2e-9)).best.loss < 1e-22


def test_a_tree_that_is_not_finite_on_one_row_is_unfit():
    x = np.arange(70.0)[::-1]
    y = np.append(1 / x[:-1], 0)
    result = fit(x, y, initial=["1/x0"], primitives=ARITHMETIC, classic=True)
    assert all(np.isfinite(formula.predict(x)).all() for formula in result.front)
    assert fit(x[:-1], y[:-1], 1, initial=["1/x0"], primitives=ARITHMETIC, classic=True).best.loss == 0


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("value", [0.0, 1 / 3, -4e12])
@pytest.mark.parametrize("rows", [1, 30])
def test_a_constant_target_and_a_single_row_give_the_constant(loss, value, rows):
    best = fit(noisy_table(rows)[0], np.full(rows, value), rounds=3, loss=loss).best
    assert (best.size, best.loss) == (1, 0)
    assert float(str(best)) == value


def test_the_problem_keeps_its_own_copy_of_the_data():
    X, y = noisy_table()
    expected, problem = fit(X, y, rounds=3), gp.Regression(X, y)
    X[:], y[:] = np.nan, np.nan
    assert gp.run(problem, PLAN, stop=gp.Stop(rounds=3), seed=1) == expected

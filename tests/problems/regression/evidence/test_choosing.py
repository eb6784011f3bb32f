"""`best` is the formula that the data supports: no smaller, no larger, and tame between the rows."""

import itertools

import numpy as np
import pytest

import asyncgp as gp
from asyncgp.trees.evaluation._between_rows import is_wild_between


def best_of(problem, matings=40_000, seed=1):
    return gp.run(problem, stop=gp.Stop(matings=matings), seed=seed, threads=1).best


@pytest.mark.parametrize("unit", [1e-3, 1, 365.25, 3.15e7])
def test_six_rows_give_their_power_law_in_any_unit(unit):
    x = np.array([0.4, 0.7, 1, 1.5, 5.2, 9.5])
    best = best_of(gp.Regression(x, unit * (x**1.5 + np.random.default_rng(0).normal(0, 0.01, 6))))
    assert best.size <= 5
    assert np.log(best(8) / best(2)) / np.log(4) == pytest.approx(1.5, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_nine_rows_of_a_sigmoid_get_a_curve_that_bends_both_ways(seed):
    x = np.linspace(5, 85, 9)
    y = 70 / (1 + np.exp(4 - 0.09 * x)) + np.random.default_rng(seed).normal(0, 0.5, 9)
    bends = np.diff(best_of(gp.Regression(x, y))(np.array([10, 25, 40, 55, 70.0])), 2)
    assert bends[0] > 2 > -2 > bends[-1]


@pytest.mark.parametrize("loss", ["auto", "squared"])
def test_three_rows_never_get_a_formula_that_passes_through_them_all(loss):
    assert best_of(gp.Regression([1.0, 2.3, 4.1], [7.7, 31.9, 40.2], loss=loss), 10_000).loss > 1e-6


def test_noise_gets_a_constant_as_a_rule():
    random = np.random.default_rng(0)
    tables = [(random.uniform(1, 5, (rows, 2)), random.normal(size=rows)) for rows in (6, 10, 20, 40) * 3]
    assert sum(best_of(gp.Regression(X, y), 20_000).size > 1 for X, y in tables) <= 2


@pytest.mark.parametrize("levels", [(0, 1), (-1, 1), (3, 10)])
@pytest.mark.parametrize("copies", [1, 2, 3])
@pytest.mark.parametrize("gate", [np.logical_xor, np.logical_and])
def test_a_truth_table_gets_its_perfect_formula(gate, copies, levels):
    bits = np.array(list(itertools.product((0, 1), repeat=2)) * copies)
    X, y = np.take(levels, bits), gate(*bits.T)
    assert (best_of(gp.Classification(X, y), 10_000).predict(X) == y).all()
    np.testing.assert_allclose(best_of(gp.Regression(X, 1.0 * y), 10_000).predict(X), y, atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_no_pole_is_put_on_an_outlier(seed):
    random = np.random.default_rng(seed)
    x = np.sort(random.lognormal(1, 3, 60))
    y = 8 * x**0.75 * random.lognormal(0, 0.3, 60)
    y[48] += 0.3 * y.max()
    between = np.geomspace(x[:-1], x[1:], 2000).ravel()
    values = best_of(gp.Regression(x, y))(between)
    assert np.all(abs(values - 8 * between**0.75) < y.max())


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_pole_that_the_data_shows_is_kept(noise):
    random = np.random.default_rng(0)
    x = np.linspace(0, 4, 40)
    best = best_of(gp.Regression(x, 3 / (x - 1.7) * (1 + noise * random.normal(size=40))))
    np.testing.assert_allclose(best(np.array([1.6, 1.68, 1.72, 1.8])), [-30, -150, 150, 30], rtol=0.15)


@pytest.mark.parametrize(
    ("text", "is_wild"),
    [
        ("x + 1e-9/(x - 2.01)", True),
        ("x/(sin(x) + 1)**0.22", True),
        ("sqrt((x - 2.4)**2 - 1e-4)", True),
        ("x + 50*exp(-100*(x - 2.5)**2)", True),
        ("x/(x*y - 11.3)", True),
        ("sqrt(x - 1)", False),
        ("1/(x**2 - 5*x + 8)", False),
        ("x/(x*y + 0.5) + sin(y)", False),
        ("x/(switch - 0.5)", False),
    ],
)
def test_what_counts_as_wild_between_rows(text, is_wild):
    rows = np.column_stack([np.arange(1.0, 9), [3, 1, 4, 1, 5, 9, 2, 6], [0, 1] * 4])
    formula = gp.Formula.parse(text, ["x", "y", "switch"])
    assert is_wild_between(formula._tree, rows, formula._vocabulary) == is_wild


@pytest.mark.parametrize("seed", range(3))
def test_a_formula_earns_its_nodes_where_no_formula_meets_every_interval(seed):
    random = np.random.default_rng(seed)
    X = random.uniform(1, 5, (100, 2))
    y = 2 * X[:, 0] * X[:, 1] + random.normal(0, 1, 100)
    assert best_of(gp.Regression(X, lower=y - 0.7, upper=y + 0.7)).size <= 7

"""What the default search recommends, and how it prints."""

import numpy as np
import pytest

import asyncgp as gp
from tests.problems.regression.terms.subjects import inputs


def best_for(X, y, matings=60_000, seed=1):
    return gp.run(gp.Regression(X, y), stop=gp.Stop(matings=matings), seed=seed, threads=1).best


@pytest.mark.parametrize(
    ("given", "printed"),
    [
        ("x1 + 2*x0 - x1 + x0*x2 + x2*x0", "2*x0*(1 + x2)"),
        ("x0 + (-1.5)*x1*x2 + (-7.25)", "x0 - 1.5*x1*x2 - 7.25"),
        ("x0*cos(-x1)", "x0*cos(x1)"),
        ("-x0*(x1*x2 - 1)", "x0*(1 - x1*x2)"),
        ("x0**1*x1**0.5/x2**2.0", "x0*sqrt(x1)/x2**2"),
    ],
)
def test_a_clumsy_formula_comes_back_in_its_plain_form(given, printed):
    X, clumsy = inputs(60), gp.Formula.parse(given, ["x0", "x1", "x2"])
    # Rounding noise, since a seed that has no error at all is left as it is.
    problem = gp.Regression(X, clumsy.predict(X) * (1 + 1e-15 * np.random.default_rng(0).normal(size=len(X))))
    assert str(gp.run(problem, gp.SteadyState(capacity=2), stop=gp.Stop(nodes=1), initial=[clumsy]).best) == printed


def test_constants_that_nearly_stand_in_for_each_other_still_end_exact():
    X = inputs(200)
    y = X[:, 0] / np.expm1(0.05 * X[:, 1] / X[:, 2])
    assert gp.refit(gp.Regression(X, y), "x0/(exp(0.07*x1/x2) - 1)").loss < 1e-20 * y.var()


@pytest.mark.parametrize("seed", range(3))
def test_a_dozen_noisy_rows_get_a_short_formula_and_not_one_through_every_point(seed):
    random = np.random.default_rng(seed)
    X, new = random.uniform(1, 5, (12, 2)), random.uniform(1, 5, (200, 2))
    best = best_for(X, 2.7 * X[:, 0] / X[:, 1] + random.normal(0, 0.05, 12), seed=seed)
    assert best.size <= 9
    assert np.median(abs(best.predict(new) - 2.7 * new[:, 0] / new[:, 1])) < 0.1


def test_a_noisy_law_is_not_shunned_for_the_edge_of_its_domain():
    random = np.random.default_rng(0)
    X = random.uniform(0, 1, (500, 2))
    best = best_for(X, np.arcsin(X[:, 0] * X[:, 1]) + random.normal(0, 0.003, 500))
    assert "asin(x0*x1)" in str(best)


def test_five_columns_are_found_among_two_hundred():
    random = np.random.default_rng(0)
    X = random.uniform(1, 5, (300, 200))
    y = X[:, 17] * X[:, 90] / X[:, 3] + 2 * X[:, 150] - X[:, 44]
    assert best_for(X, y, matings=100_000).loss < 1e-20


def test_one_outlier_does_not_make_a_noisy_table_settle_for_too_little():
    random = np.random.default_rng(0)
    X = random.uniform(1, 5, (300, 3))
    clean = 2 * X[:, 0] + X[:, 1] / 3 + X[:, 2] / 3
    y = clean + random.normal(0, 1, 300)
    y[0] += 25
    assert np.mean((best_for(X, y).predict(X) - clean) ** 2) < np.var(X[:, 1] / 3 + X[:, 2] / 3) / 2

"""`refit` keeps a formula's form. `terms/test_losses.py` takes it through each loss."""

import math

import numpy as np
import pytest
from scipy import optimize

import asyncgp as gp
from asyncgp.problems.regression._refitter import FROM_A_SEARCH, Refitter

T = np.linspace(0.1, 6, 40)
NOISE = np.random.default_rng(0).normal(size=len(T))


def constants_of(formula):
    return [node.label for node in formula.root.walk() if node.kind == "constant"]


def form_of(formula):
    return [node.kind == "constant" or node.label for node in formula.root.walk()]


@pytest.mark.parametrize(
    ("form", "law", "truth", "guess"),
    [
        ("{}*x0/({} + x0)", lambda t, a, b: a * t / (b + t), [212, 0.064], [200, 0.1]),
        (
            "{}*(exp({}*x0) - exp({}*x0))",
            lambda t, a, b, c: a * (np.exp(b * t) - np.exp(c * t)),
            [10, -0.08, -1.6],
            [8, -0.1, -1.2],
        ),
        (
            "{}*exp({}*x0) + exp({}*x0)",
            lambda t, a, b, c: a * np.exp(b * t) + np.exp(c * t),
            [2.3, -1.7, -0.4],
            [2, -2, -0.5],
        ),
        ("{}*x0**{}", lambda t, a, b: a * t**b, [0.77, 3.86], [1, 3]),
        ("{}*tanh({}*x0)", lambda t, a, b: a * np.tanh(b * t), [2000, 0.4], [1, 1]),
    ],
)
def test_the_form_stays_and_every_guess_is_fitted(form, law, truth, guess):
    y, given = law(T, *truth) * (1 + 0.02 * NOISE), gp.Formula.parse(form.format(*guess))
    refitted = gp.refit(gp.Regression(T, y), given)
    assert form_of(refitted) == form_of(given)
    np.testing.assert_allclose(constants_of(refitted), optimize.curve_fit(law, T, y, truth, ftol=1e-14)[0], rtol=1e-5)


@pytest.mark.parametrize(
    ("given", "law"),
    [
        ("2*sin(1.3*x0) + 5", "2.5*sin(1.4*x0) + 7"),
        ("3/(1 + 2*x0)", "4.5/(1 + 0.7*x0)"),
        ("2*(x0 - 2)**3", "0.3*(x0 - 2.4)**3"),
        ("x0", "x0"),
    ],
)
def test_exact_data_give_short_constants_and_spare_ones_stay(given, law):
    law = gp.Formula.parse(law)
    refitted = gp.refit(gp.Regression(T, law.predict(T)), given)
    assert refitted.loss < 1e-25
    assert refitted == law


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1000), (1e-20, 0), (1e9, -1e12)])
def test_adding_to_or_scaling_an_own_loss_changes_nothing(scale, offset):
    counts = np.round(414 * T + 30 * NOISE).clip(0)
    problem = gp.Regression(T, counts, loss=lambda p, t: scale * (p - t * math.log(p)) + offset)
    assert constants_of(gp.refit(problem, "400*x0")) == pytest.approx([counts.sum() / T.sum()], rel=1e-6)


def test_the_absolute_loss_ends_at_the_optimum_of_its_linear_program():
    X = np.random.default_rng(1).normal(size=(30, 4))
    y = X @ [50, -3, 0.2, 7] + np.random.default_rng(2).standard_cauchy(30)
    lowest = -optimize.linprog(-y, A_eq=X.T, b_eq=np.zeros(4), bounds=(-1, 1)).fun / len(y)
    assert gp.refit(gp.Regression(X, y, loss="absolute"), "1*x0 + 1*x1 + 1*x2 + 1*x3").loss == pytest.approx(lowest)


def test_a_loss_with_jumps_is_fitted():
    problem = gp.Regression(T, np.sign(T - 5.2), loss=lambda p, t: float(p * t <= 0))
    assert gp.refit(problem, "x0 - 1").loss == 0


def test_a_rare_row_of_a_long_table_counts():
    x, flag = np.linspace(0, 1, 100_000), np.arange(100_000) == 12_345
    assert str(gp.refit(gp.Regression({"x": x, "f": flag}, 2 * x + 1000 * flag), "1*x + 1*f")) == "2*x + 1000*f"


def test_a_tables_refit_keeps_the_simple_constants_that_the_search_chose():
    y = 3.7 * T**1.5 + 0.1 * NOISE
    weight, exponent = constants_of(Refitter(gp.Regression(T, y), FROM_A_SEARCH).refit("3.6*x0**1.5"))
    assert (weight, exponent) == (pytest.approx(T**1.5 @ y / (T**3).sum(), rel=2e-4), 1.5)
    assert len(repr(weight)) < 8


def test_guesses_that_are_alike_are_all_fitted():
    problem = gp.Regression(T, 2.3 * np.exp(-1.7 * T) + 0.6 * np.exp(-0.4 * T))
    assert sorted(constants_of(gp.refit(problem, "1*exp(-1*x0) + 1*exp(-1*x0)"))) == [-1.7, -0.4, 0.6, 2.3]


@pytest.mark.parametrize("given", ["3.6*x0**1.5", "3*x0**1.5 + 1"])
def test_an_offset_to_an_own_loss_changes_neither_digits_nor_which_simple_constants_stay(given):
    y, losses = 3.7 * T**1.5 + 0.1 * NOISE, ["squared", lambda p, t: (p - t) ** 2 + 1000, lambda p, t: (p - t) ** 2 - 9]
    assert len({str(Refitter(gp.Regression(T, y, loss=each), FROM_A_SEARCH).refit(given)) for each in losses}) == 1


def test_a_searchs_constants_that_change_sign_get_the_other_operator():
    X = np.random.default_rng(0).uniform(1, 5, (40, 2))
    problem = gp.Regression(X, X[:, 0] + 8.29 / X[:, 1] - 3.85)
    assert str(Refitter(problem, FROM_A_SEARCH).refit("x0 - 0.13/x1 + 0.27")) == "x0 + 8.29/x1 - 3.85"

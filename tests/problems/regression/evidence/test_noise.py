"""Under loss="auto" the search finds out the noise, and fits a familiar form by its likelihood."""

import math

import numpy as np
import pytest
from scipy import optimize

import asyncgp as gp
from asyncgp.problems.regression.evidence._noise import scales_for, scatter_of
from asyncgp.problems.regression.evidence._prior import prior_nats
from asyncgp.problems.regression.evidence._shapes import shape_of
from asyncgp.trees.simplifying._conventions import conventional
from tests.problems.regression.terms.subjects import check_front, search


def shape(text, variables=("x", "y")):
    formula = gp.Formula.parse(str(text), variables)
    return shape_of(formula._tree, formula._vocabulary.operators)


def found(x, y, matings=40_000, **settings):
    return search(gp.Regression({"x": x}, y, **settings), matings)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("3/(1 + 2*exp(-x))", "1.7/(exp(0.1 - x) + 0.6)"),
        ("x*sqrt(x)/y", "7*(x**3/y**2)**0.5"),
        ("2*(x + 3)", "x - 0.3 + 4*x"),
        ("exp(x)*exp(y)", "3*exp(2*y - x + 1)"),
    ],
)
def test_a_shape_does_not_depend_on_its_spelling(one, other):
    assert shape(one) == shape(other) != shape(f"({one})*y + x**2")


def test_the_prior_prefers_a_handbooks_curve_to_a_shorter_oddity():
    assert prior_nats(shape("70/(1 + 9*exp(-0.1*x))"), 1) + 4 < prior_nats(shape("70*exp(cos(9/x))"), 1)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["even", "counts", "proportional"])
def test_the_kind_of_noise_is_found_out(kind, seed):
    random, x = np.random.default_rng(seed), np.geomspace(1, 200, 80)
    law = 7.3 * x**1.3
    noisy = {
        "even": random.normal(law, 2),
        "counts": random.poisson(law),
        "proportional": law * random.lognormal(0, 0.1, 80),
    }
    result = found(x, noisy[kind], 20_000)
    assert (result.evidence.noise.kind, shape(result.best)) == (kind, shape("x**1.3"))
    assert result.evidence.noise.deviation == pytest.approx(
        {"even": 2, "counts": 1, "proportional": 0.1}[kind], rel=0.25
    )
    check_front(result, {"x": x}, noisy[kind])
    assert all(a.size < b.size and a.loss > b.loss for a, b in zip(result.front, result.front[1:], strict=False))


@pytest.mark.parametrize("through_a_table", [False, True])
def test_proportional_noise_gives_the_straight_line_through_the_logarithms(through_a_table):
    random = np.random.default_rng(0)
    x = random.lognormal(1, 3, 60)
    y = 8 * x**0.75 * random.lognormal(0, 0.5, 60)
    fit = (
        gp.fit_table({"x": x, "y": y}, "y", stop=gp.Stop(matings=20_000), seed=1)
        if through_a_table
        else found(x, y, 20_000)
    )
    np.testing.assert_allclose(
        fit.best(x), np.exp(np.polyval(np.polyfit(np.log(x), np.log(y), 1), np.log(x))), rtol=0.03
    )


def test_outliers_are_named_and_left_out_of_the_fit():
    x = np.linspace(0.5, 20, 40)
    y = 210 * x / (x + 3.3) + np.random.default_rng(0).normal(0, 2, 40)
    y[[7, 30]] += [45, -60]
    result, is_kept = found(x, y), ~np.isin(np.arange(40), [7, 30])
    top, half = optimize.curve_fit(lambda x, top, half: top * x / (x + half), x[is_kept], y[is_kept], (200, 3))[0]
    assert result.evidence.noise.outliers == (7, 30)
    np.testing.assert_allclose(result.best(x), top * x / (x + half), atol=0.3)
    assert found(x, y, 2000, loss="squared").evidence is None


@pytest.mark.parametrize(
    "law",
    [
        "14 + 230*exp(-(x - 4.3)**2/1.9)",
        "0.7*exp(-0.3*x)*cos(2.7*x + 0.8)",
        "2.8 + 1.3*min(x, 5.7)",
        "72/(1 + 41*exp(-0.87*x))",
        "61*exp(-1.4*x) + 17*exp(-0.12*x)",
    ],
)
def test_a_handbooks_curve_is_found_in_its_own_form(law):
    x = np.linspace(0.1, 10, 40)
    clean = gp.Formula.parse(law)(x)
    result = found(x, clean + np.random.default_rng(0).normal(0, 0.01 * clean.std(), 40), 80_000)
    assert shape(result.best) == shape(law)


def test_rivals_are_other_forms_that_fit_as_well_and_share_the_weight():
    x = np.linspace(1, 2, 12)
    y = 5.3 * x / (x + 1.7) + np.random.default_rng(0).normal(0, 0.02, 12)
    evidence = (result := found(x, y)).evidence
    weights = [evidence.weight, *(rival.weight for rival in evidence.rivals)]
    assert (weights, sum(weights)) == (sorted(weights, reverse=True), pytest.approx(1))
    assert (
        len({shape(each) for each in [result.best, *(rival.formula for rival in evidence.rivals)]}) == len(weights) > 2
    )
    assert all(np.std(rival.formula(x) - y) < 0.04 for rival in evidence.rivals)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("cos(11.3*x + 72.95)", f"cos(11.3*x - {24 * math.pi - 72.95:.4f})"),
        ("-3.5*x*tanh(-0.2*x)", "3.5*x*tanh(0.2*x)"),
        ("-3*exp(-x)*cos(11*x - 2.5)", f"3*exp(-x)*cos(11*x + {math.pi - 2.5:.5f})"),
        ("2*sqrt(x + 1)**1.41", "2*(x + 1)**0.705"),
        ("-3.5*cos(-0.2*x)", "-3.5*cos(-0.2*x)"),
        ("-3.5*x*(exp(-2*x) - exp(-0.3*x))", "3.5*x*(exp(-0.3*x) - exp(-2*x))"),
    ],
)
def test_phases_and_signs_are_conventional(given, expected):
    formula = gp.Formula.parse(given)
    assert str(gp.Formula(conventional(formula._tree, True), ("x",)).rounded(5)) == expected


@pytest.mark.parametrize("matings", [1, 30, 100, 400])
def test_the_lowest_loss_ever_scored_is_never_lost(matings):
    x = np.geomspace(1, 200, 30)
    y = 7.3 * x * np.random.default_rng(0).lognormal(0, 0.1, 30)
    lowest, plain = (found(x, y, matings, max_size=3, loss=loss).front[-1].loss for loss in ("auto", "squared"))
    assert lowest <= plain


def test_a_damped_wave_with_few_rows_to_a_period_is_not_passed_over_as_wild():
    random = np.random.default_rng(1)
    x = random.uniform(0, 4, 30)
    law = gp.Formula.parse("3.1*exp(-0.4*x)*cos(11.3*x + 0.7)")
    problem = gp.Regression({"x": x}, law(x) * random.normal(1, 0.02, 30))
    assert shape(gp.run(problem, stop=gp.Stop(matings=20_000), seed=1, initial=[law]).best) == shape(law)


def test_an_exact_law_is_spelt_as_in_a_textbook():
    x = np.linspace(0.1, 12, 100)
    problem, clumsy = (
        gp.Regression({"x": x}, 42 * (np.exp(-0.17 * x) - np.exp(-1.3 * x))),
        "42*(exp(1.13*x) - 1)*exp(-1.3*x)",
    )
    result = gp.run(problem, stop=gp.Stop(matings=1), seed=1, initial=[clumsy])
    assert str(result.best) == "42*(exp(-0.17*x) - exp(-1.3*x))"
    assert result.best in result.front


def test_a_row_without_a_prediction_is_no_outlier():
    y = np.random.default_rng(0).normal(size=100)
    predictions = np.where(np.arange(100) == 7, np.nan, y + 0.01)
    assert {scatter_of(scale, predictions).nats for scale in scales_for(y, None)} == {np.inf}


@pytest.mark.parametrize(("exponent", "is_simple"), [(1.5, True), (1.46, False)])
def test_a_fitted_exponent_becomes_simple_only_if_the_rows_allow_it(exponent, is_simple):
    random = np.random.default_rng(0)
    V, d = random.uniform(1, 20, (2, 60))
    problem = gp.Regression({"V": V, "d": d}, 2.3 * V**exponent / d**2 * random.normal(1, 0.02, 60))
    best = gp.run(problem, stop=gp.Stop(matings=3000), seed=1).best
    assert ("V**1.5/" in str(best)) == is_simple, best

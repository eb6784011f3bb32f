"""Constants end at an optimum of the problem's own loss, as scipy finds it."""

import numpy as np
import pytest
from scipy import optimize

import asyncgp as gp
from tests.problems.regression.terms.subjects import ROW_LOSSES, check_front, inputs, pinball, search

X = inputs(300, 2)
RANDOM = np.random.default_rng(1)
# Lopsided, so that each loss has an optimum of its own.
NOISE = RANDOM.exponential(0.5, len(X)) * RANDOM.choice([-0.3, 1], len(X))
WEIGHTS = RANDOM.exponential(1, len(X)) * np.where(NOISE > 0, 4, 1)
SHAPES = {
    "sum": ("{}*x0 + {}*x1**2 + {}", [2.3, 0.7, 4.2]),
    "product": ("{}*x0**{}/x1**{}", [7.3, 1.27, 0.73]),
    "reciprocal": ("1/({}*x0 + {}*x1 + {})", [0.013, 0.007, 0.021]),
    "root": ("sqrt({}*x0**2 + {}*x1 + {})", [23.0, 37.0, 41.0]),
    "inner constant": ("{}*sin({}*x0) + {}", [8.3, 1.37, 4.2]),
}


def formula(shape, constants):
    return gp.Formula.parse(shape.format(*(f"({float(each)})" for each in constants)), ["x0", "x1"])


def lowest(loss_of, shape, start):
    def loss(constants):
        return loss_of(formula(shape, constants).predict(X))

    return optimize.minimize(loss, start, method="Nelder-Mead", options={"fatol": 1e-6, "xatol": 1e-3}).fun


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("loss", ["squared", "absolute", "exponential", pinball])
@pytest.mark.parametrize(("shape", "constants"), SHAPES.values(), ids=SHAPES)
def test_a_refit_reaches_the_optimum(shape, constants, loss, weights):
    y = formula(shape, constants).predict(X) + NOISE

    def loss_of(predictions):
        return np.average(ROW_LOSSES[loss](predictions, y), weights=weights)

    rough = formula(shape, np.multiply(constants, 1.08))
    refitted = gp.refit(gp.Regression(X, y, loss=loss, weights=weights, max_size=rough.size), rough)
    assert refitted.loss == pytest.approx(loss_of(refitted.predict(X)))
    assert refitted.loss < (1 + 1e-6) * lowest(loss_of, shape, constants) < loss_of(rough.predict(X))


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_a_logistic_refit_is_logistic_regression(weights):
    shape, constants = "{}*x0 + {}*x1 + {}", [2.3, -1.3, -3.2]
    y = np.random.default_rng(2).logistic(size=len(X)) < formula(shape, constants).predict(X)
    refitted = gp.refit(gp.Regression(100 * X, y, loss="logistic", weights=weights), "0.1*x0 + 0.1*x1 + 0.1")
    optimum = lowest(lambda odds: np.average(ROW_LOSSES["logistic"](odds, y), weights=weights), shape, constants)
    assert refitted.loss == pytest.approx(optimum, rel=1e-5)


@pytest.mark.parametrize(("shape", "constants"), SHAPES.values(), ids=SHAPES)
def test_a_refit_threads_lopsided_intervals(shape, constants):
    y = formula(shape, constants).predict(X)
    lower, upper = y - 0.1, y + 0.1 + 3 * abs(NOISE)
    rough = formula(shape, np.multiply(constants, 1.08))
    refitted = gp.refit(gp.Regression(X, lower=lower, upper=upper, max_size=rough.size), rough)
    assert ((lower <= refitted.predict(X)) & (refitted.predict(X) <= upper)).all()


@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.parametrize("loss", ROW_LOSSES)
def test_reported_losses_are_weighted_means(loss, classic):
    y = X[:, 0] * np.sin(X[:, 1]) + NOISE
    y, weights = (y > 0 if loss == "logistic" else y), WEIGHTS * (X[:, 0] < 4.5)
    result = search(gp.Regression(X, y, loss=loss, weights=weights, classic=classic), 1000)
    assert len(result.front) > 1
    check_front(result, X, y, loss, weights)


def test_losses_are_on_all_rows_though_constants_are_fitted_to_a_sample():
    many = inputs(40_000, 2)
    y = 3.7 * many[:, 0] / many[:, 1] + np.random.default_rng(0).normal(0, 0.1, len(many))
    result = search(gp.Regression(many, y), 600)
    assert result.best.loss == pytest.approx(0.01, rel=0.03)
    check_front(result, many, y)


def test_a_row_without_weight_may_be_where_the_law_is_undefined():
    x = np.linspace(0, 3, 31)
    best = search(gp.Regression(x, np.append(0, 2 / x[1:]), weights=x > 0)).best
    assert str(best) == "2/x0"


@pytest.mark.parametrize("loss", ROW_LOSSES)
def test_a_refit_is_never_worse(loss):
    y = X[:, 0] * np.sin(X[:, 1]) + NOISE
    y = y > 0 if loss == "logistic" else y
    found = search(gp.Regression(X[:200], y[:200], loss=loss), 2000).front
    problem = gp.Regression(X, y, loss=loss)
    for before in [*found, gp.Formula.parse("tanh(x0 - x1)**2 - x1", ["x0", "x1"])]:
        after = gp.refit(problem, before)
        assert after.loss == pytest.approx(np.mean(ROW_LOSSES[loss](after.predict(X), y)))
        assert after.loss <= np.mean(ROW_LOSSES[loss](before.predict(X), y)) * (1 + 1e-12)
        assert gp.refit(problem, after).loss <= after.loss


def test_a_classic_refit_only_scores_and_an_undefined_formula_has_an_infinite_loss():
    scored = gp.refit(gp.Regression(X, X[:, 0], classic=True), "3*x0")
    assert (str(scored), scored.loss) == ("3*x0", pytest.approx(np.mean(4 * X[:, 0] ** 2)))
    assert gp.refit(gp.Regression(X, X[:, 0], classic=True), "log(x0 - 9)").loss == np.inf


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: gp.refit(gp.Objective(len, ["x"]), "x"), "problem must be a Regression"),
        (lambda: gp.refit(gp.Regression(X, NOISE), 3), "formula must be a Formula or its text"),
        (lambda: gp.refit(gp.Regression(X, NOISE), "2*z"), "z"),
        (lambda: gp.refit(gp.Regression(X, NOISE, primitives=["mul"]), "x0 + 1"), "uses add"),
        (lambda: gp.Regression([1, 2], [1, 2], weights=[1, -1]), "weights is -1.0 in row 1"),
        (lambda: gp.Regression([1, 2], [1, 2], weights=[np.nan, 1]), "weights is nan in row 0"),
        (lambda: gp.Regression([1, 2], [1, 2], weights=[0, 0]), "must not all be zero"),
        (lambda: gp.Regression([1, 2], [1, 2], weights=[1]), "weights has 1"),
        (lambda: gp.Regression([1, 2], [1, 2], loss="logistic"), "y is 2.0 in row 1 .* needs 0 or 1"),
        (lambda: gp.Regression([1, 2], [0, 1], loss="logistic", relax=0.1), "cannot go with intervals"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises((TypeError, ValueError), match=message):
        attempt()

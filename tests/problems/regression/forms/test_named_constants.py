"""A form with no unknown functions is fitted, with no search."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from sklearn.linear_model import LogisticRegression

import asyncgp as gp
from asyncgp.sklearn import SymbolicClassifier, SymbolicRegressor

NOISE = np.random.default_rng(0).normal(size=60)
T = np.linspace(0.2, 12, 60)
DECAY = pd.DataFrame({"t": T, "y": 5 * np.exp(-0.4 * T) - 0.1 * T + 2 + 0.03 * NOISE})


def values_of(fit):
    return dict(zip(fit.constants.name, fit.constants.value, strict=True))


@pytest.mark.parametrize(
    ("form", "law", "truth", "x"),
    [
        ("a*x/(K + x)", lambda x, a, K: a * x / (K + x), [3e-9, 2e7], T * 1e7),
        ("a*exp(b/(x + c))", lambda x, a, b, c: a * np.exp(b / (x + c)), [0.02, 400, 30], T * 5),
        ("a*sin(w*x + p) + c", lambda x, a, w, p, c: a * np.sin(w * x + p) + c, [2, 7.3, 1, 5], T + 0.05 * NOISE),
        ("a/(1 + (m/x)**n)", lambda x, a, m, n: a / (1 + (m / x) ** n), [90, 4e-6, 2.6], T * 1e-6),
        (
            "a*exp(-((x - m)/s)**2) + b*exp(-((x - n)/s)**2)",
            lambda x, a, m, s, b, n: a * np.exp(-(((x - m) / s) ** 2)) + b * np.exp(-(((x - n) / s) ** 2)),
            [4, 1503, 0.7, 2, 1509],
            T + 1500,
        ),
    ],
)
def test_the_global_optimum_needs_no_start(form, law, truth, x):
    y = law(x, *truth) + 0.01 * law(x, *truth).std() * NOISE
    from_the_truth = optimize.least_squares(lambda each: (law(x, *each * truth) - y) / y.std(), np.ones(len(truth)))
    result = gp.run(gp.Regression({"x": x}, y, form=form))
    assert result.best.loss == pytest.approx(np.mean(from_the_truth.fun**2) * y.var(), rel=1e-6, abs=0)
    assert result.best.loss == pytest.approx(np.mean((result.best.predict({"x": x}) - y) ** 2), rel=1e-9, abs=0)
    assert (result.matings, result.front) == (0, [result.best])


@pytest.mark.parametrize("sigma", [None, 0.02 + 0.002 * T])
def test_constants_and_errors_have_their_names_and_agree_with_scipy(sigma):
    def law(t, A, k, b, c):
        return A * np.exp(-k * t) + b * t + c * k

    table = DECAY if sigma is None else DECAY.assign(error=sigma)
    fit = gp.fit_table(table, "y", form="A*exp(-k*t) + b*t + c*k", sigma=None if sigma is None else "error")
    values, covariance = optimize.curve_fit(law, T, DECAY.y, [5, 0.4, 0, 5], sigma, absolute_sigma=sigma is not None)
    assert list(fit.constants.name) == ["A", "k", "b", "c"]
    np.testing.assert_allclose(fit.constants.value, values, rtol=1e-6)
    np.testing.assert_allclose(fit.constants.error, np.sqrt(np.diag(covariance)), rtol=1e-4)
    assert str(fit.named_formula) == "A*exp(-k*t) + b*t + c*k"
    assert str(fit.best.rounded(1)) == "5*exp(-0.4*t) - 0.1*t + 5*0.4"


def test_numbers_and_fixed_values_stay_and_bounds_hold():
    form = gp.Form("A*exp(-k*t) + b*t*0.5 + c", fixed={"c": 2.1}, bounds={"k": (0.45, None), "b": (None, 0)})
    fit = gp.fit_table(DECAY, "y", form=form)
    A, b = np.linalg.lstsq(np.column_stack([np.exp(-0.45 * T), T / 2]), DECAY.y - 2.1)[0]
    assert values_of(fit) == {"A": pytest.approx(A), "k": 0.45, "b": pytest.approx(b)}
    assert fit.constants.low[1] == 0.45
    assert any("k lies on its bound" in note for note in fit.notes)


@pytest.mark.parametrize("rates", [(0.1, 5), (5, 0.1)])
def test_a_start_decides_between_equal_fits(rates):
    table = {"t": T, "y": np.exp(-0.3 * T) + 2 * np.exp(-2 * T) + 0.001 * NOISE}
    form = gp.Form("a*exp(-p*t) + b*exp(-q*t)", start=dict(zip("pq", rates, strict=True)))
    found = values_of(gp.fit_table(table, "y", form=form))
    assert [found["p"], found["q"]] == pytest.approx([0.3, 2] if rates[0] < rates[1] else [2, 0.3], rel=0.02)


@pytest.mark.parametrize(
    ("loss", "of_rows"),
    [
        ("absolute", lambda p, y: abs(p - y)),
        ("relative", lambda p, y: (p / y - 1) ** 2),
        ("poisson", lambda p, y: 2 * (p - y + y * np.log(y / p))),
    ],
)
def test_constants_are_at_the_optimum_of_the_stated_loss(loss, of_rows):
    y, weights = 300 * np.exp(-0.6 * T + 0.2 * NOISE), 1 + T

    def mean(constants):
        return np.average(of_rows(constants[0] * np.exp(-constants[1] * T), y), weights=weights)

    lowest = optimize.minimize(mean, [300, 0.6], method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-12}).fun
    best = gp.run(gp.Regression({"t": T}, y, weights=weights, loss=loss, form="a*exp(-k*t)")).best
    assert best.loss == pytest.approx(lowest, rel=1e-5)


def test_a_refit_keeps_a_constant_that_stands_twice():
    problem = gp.Regression({"t": T}, 3 * T / (3 + T), form="a*t/(a + t)")
    assert str(gp.refit(problem, "1*t/(1 + t)")) == "3*t/(3 + t)"
    with pytest.raises(ValueError, match="not of the form"):
        gp.refit(problem, "1*t/(2 + t)")


def test_a_table_gives_only_the_columns_that_are_named(tmp_path):
    table = DECAY.assign(spare=np.where(T > 6, np.nan, T), ID=range(60))
    fit = gp.fit_table(table, "y", form="A*exp(-k*t) + b*ID + c")
    assert fit.best.variables == ("t", "ID")
    fit.model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(
        gp.Model.load(tmp_path / "model.json").predict_interval(table), fit.model.predict_interval(table)
    )
    for settings, cause in [
        ({"form": "a*y + t"}, "'y' cannot be an input"),
        ({"form": "a*t + spare", "ignore": "spare"}, "'spare', which is not among the inputs"),
        ({"form": "a*t + Spare"}, "did you mean 'spare'"),
        ({"form": "a*log(-t)"}, "no finite loss"),
        ({"form": "a*t", "classic": True}, "cannot go with classic"),
    ]:
        with pytest.raises(ValueError, match=cause):
            gp.fit_table(table, "y", **settings)


def test_the_estimators_take_a_form():
    regressor = SymbolicRegressor(form="A*exp(-k*t) + b*t + c").fit(DECAY[["t"]], DECAY.y)
    assert regressor.constants_.set_index("name").value["k"] == pytest.approx(0.4, rel=0.05)
    X, y = DECAY[["t"]], T + 2 * NOISE > 6
    expected = LogisticRegression(C=1e12, tol=1e-10).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(SymbolicClassifier(form="k*(t - m)").fit(X, y).predict_proba(X), expected, atol=1e-5)


def test_units_check_a_form():
    units = {"t": "s", "x": "m", "y": "m"}
    with pytest.raises(ValueError, match="cannot be dimensionally sound"):
        gp.Regression({"t": T, "x": T}, T, form="a*(x + t)", units=units)
    with pytest.raises(ValueError, match="may carry no units"):
        gp.Regression({"t": T, "x": T}, T, form="x + v*t", units=units, constant_units=False)


def test_the_notes_give_the_constants_of_log_odds():
    table = {"dose": T, "outcome": np.where(T + 2 * NOISE > 6, "well", "ill")}
    model = LogisticRegression(C=1e12, tol=1e-10).fit(T[:, np.newaxis], table["outcome"])
    fit = gp.fit_table(table, "outcome", form="k*(dose - half)", holdout=0)
    found = re.fullmatch(r"In the log-odds of 'well', k = (.*), half = (.*)", fit.notes[-1]).groups()
    assert list(map(float, found)) == pytest.approx([model.coef_[0, 0], -model.intercept_[0] / model.coef_[0, 0]], 1e-4)


@pytest.mark.parametrize(
    ("form", "cause"),
    [("a*t + b*site", "'site', since that names the groups"), ("a*t² + b*t", "'t²' would be a constant")],
)
def test_what_is_meant_as_a_column_is_never_fitted_as_a_constant(form, cause):
    with pytest.raises(ValueError, match=cause):
        gp.fit_table(DECAY.assign(site=["a", "b"] * 30), "y", form=form, groups="site")


def test_notes_say_what_a_form_leaves_out_and_what_a_bound_holds_back_with_groups_too():
    form = gp.Form("a*exp(-k*t) + c", bounds={"k": (1, None)})
    notes = gp.fit_table(DECAY.assign(site=["a", "b"] * 30, wind=NOISE), "y", form=form, groups="site").notes
    assert "Left out 'wind' (not in the form)." in notes
    assert any(note.startswith("k lies on its bound") for note in notes)

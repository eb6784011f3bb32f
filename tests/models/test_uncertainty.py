import json
import pickle
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import asyncgp as gp

RANDOM = np.random.default_rng(0)
X = np.sort(RANDOM.uniform(0.2, 10, 30))
LAW = 200 * X / (1.3 + X)
Y = LAW + RANDOM.normal(0, 3, 30)
NEW = {"x": np.linspace(0.5, 9.5, 7)}


def saturation(x, top, half):
    return top * x / (half + x)


@pytest.fixture(scope="module")
def found():
    """Fits a table as if a search had chosen this formula. With `rivals`, as if it had weighed the noise."""
    result = gp.run(gp.Regression(X, Y), stop=gp.Stop(matings=1), seed=1)

    def fit(table, text, rivals=None, **options):
        search = gp.TableSearch(table, "y", **options)
        best = gp.refit(search.problem, text)
        weighed = tuple(gp.Rival(gp.refit(search.problem, each), weight) for each, weight in (rivals or {}).items())
        evidence = None if rivals is None else gp.Evidence(gp.Noise("even", 1), 1, weighed)
        return search.conclude(attrs.evolve(result, best=best, front=[best], evidence=evidence))

    return fit


@pytest.mark.parametrize("unit", [1, 1e-150, 1e150])
def test_errors_agree_with_curve_fit_in_any_unit(found, unit):
    fit = found({"x": X, "y": Y * unit}, f"{190 * unit}*x/(1.1 + x)")
    values, covariance = optimize.curve_fit(saturation, X, Y, [200, 1])
    table, errors = fit.constants, np.sqrt(np.diag(covariance)) * [unit, 1]
    assert list(table) == ["name", "group", "value", "error", "low", "high"]
    assert (str(fit.named_formula), list(table.name)) == ("c1*x/(c2 + x)", ["c1", "c2"])
    np.testing.assert_allclose(table[["value", "error"]].T, [values * [unit, 1], errors], rtol=1e-4)
    np.testing.assert_allclose(table.high - table.value, stats.t.ppf(0.975, 28) * errors, rtol=1e-4)
    assert fit.named_formula(X, *table.value) == pytest.approx(fit.best(X), abs=0)


def test_known_deviations_set_the_errors_unless_chi_squared_refutes_them(found):
    sigma = np.linspace(2, 6, 30)
    fit, refuted = (found({"x": X, "y": Y, "s": sigma / each}, "190*x/(1.1 + x)", sigma="s") for each in (1, 10))
    values, known = optimize.curve_fit(saturation, X, Y, [200, 1], sigma, absolute_sigma=True)
    np.testing.assert_allclose(fit.constants.error, np.sqrt(np.diag(known)), rtol=1e-4)
    total = np.sum(((Y - saturation(X, *values)) / sigma) ** 2)
    assert fit.chi_squared == pytest.approx((total, 28, stats.chi2.sf(total, 28)), rel=1e-5)
    scaled = optimize.curve_fit(saturation, X, Y, [200, 1], sigma)[1]
    np.testing.assert_allclose(refuted.constants.error, np.sqrt(np.diag(scaled)), rtol=1e-4)
    assert "widened" in str(refuted.chi_squared)
    with pytest.raises(ValueError, match=r"row 1.*standard deviation"):
        gp.TableSearch({"x": X, "y": Y, "s": sigma - 2}, "y", sigma="s")


def test_constants_that_do_each_others_work_are_undetermined_and_names_avoid_the_columns(found):
    fit = found({"c1": X, "y": Y}, "19*c1*11/(1.1 + c1)")
    assert list(fit.constants.name) == ["c_1", "c_2", "c_3"]
    assert list(np.isinf(fit.constants.error)) == [True, True, False]


def test_a_lines_interval_and_leave_one_out_error_are_the_textbooks(found):
    y = 7 * X - 30 + (Y - LAW)
    fit, design = found({"x": X, "y": y}, "6*x - 20"), np.vander(X, 2)
    slopes, (squares,), *_ = np.linalg.lstsq(design, y)
    inverse, new = np.linalg.inv(design.T @ design), np.vander(NEW["x"], 2)
    # The choice of form costs the noise a degree of freedom, and its five nodes cost one more.
    reach = stats.t.ppf(0.95, 26) * np.sqrt(squares / 26 * (1 + 27 / 28 * np.sum(new @ inverse * new, axis=1)))
    np.testing.assert_allclose(fit.model.predict_interval(NEW, 0.9), new @ slopes + [-reach, reach], atol=1e-5)
    left_out = (y - design @ slopes) / (1 - np.sum(design @ inverse * design, axis=1))
    assert fit.scores["leave_one_out_rmse"] == pytest.approx(np.sqrt(np.mean(left_out**2)), rel=1e-3)
    assert "form was chosen on all rows" in fit.verdict


@pytest.mark.parametrize(
    ("rows", "loss", "noisy"),
    [
        (20, "relative", lambda y, random: y * random.lognormal(0, 0.1, len(y))),
        (40, "poisson", lambda y, random: random.poisson(y)),
        (300, "squared", lambda y, random: y + random.standard_t(2.5, len(y))),
    ],
)
def test_intervals_cover_new_rows_both_small_and_large(found, rows, loss, noisy):
    random, inside = np.random.default_rng(1), []
    x, new = np.linspace(0, 10, rows), np.linspace(0, 10, 1000)
    for _ in range(8):
        y, future = (noisy(300 * np.exp(-0.4 * each), random) for each in (x, new))
        low, high = found({"x": x, "y": y}, "290*exp(-0.39*x)", loss=loss).model.predict_interval({"x": new})
        inside.append((low <= future) & (future <= high))
    assert np.mean(np.reshape(inside, (8, 2, 500)), axis=(0, 2)) == pytest.approx(0.95, abs=0.03)


def test_a_rival_widens_the_interval_where_it_parts_from_the_best(found):
    x = np.append(np.linspace(0, 1, 10), np.linspace(9, 10, 10))
    y = 7 * x - 30 + np.resize([2, -2], 20)
    table = {"x": x, "y": y - y[0], "z": RANDOM.random(20)}  # a target of 0 rules out proportional noise
    fit = found(table, "6*x - 20", {"0.7*x**2 - 30 + 0.1*z": 0.4})
    assert 3 < fit.measure_next["x"] < 7
    rows, alone = (
        {"x": [5.0], "z": [0.5]},
        [found(table, text, {}) for text in ("6*x - 20", str(fit.rivals[0].formula))],
    )
    ends = [np.ravel(each.model.predict_interval(rows)) for each in alone]
    parts = [
        stats.t(df, at.mean(), np.ptp(at) / 2 / stats.t.ppf(0.975, df)) for df, at in zip((16, 14), ends, strict=True)
    ]
    bounds = np.ravel(fit.model.predict_interval(rows))
    assert 0.6 * parts[0].cdf(bounds) + 0.4 * parts[1].cdf(bounds) == pytest.approx([0.025, 0.975], abs=1e-4)
    with pytest.warns(UserWarning, match="leave out a rival.*'z'"):
        assert np.ravel(fit.model.predict_interval({"x": [5.0]})) == pytest.approx(ends[0], rel=1e-4)


def test_rivals_are_refitted_and_weighed_on_all_rows(found):
    x = np.linspace(5, 10, 60)
    y = 7 * x + 30 + np.random.default_rng(0).normal(0, 2, 60)
    fit = found({"x": x, "y": y}, "6*x + 20", {"20*x**0.6": 0.2, "11*x": 0.2})
    ((rival, weight),) = fit.rivals
    assert rival.loss == pytest.approx(np.mean((rival(x) - y) ** 2))
    assert rival.loss == pytest.approx(gp.refit(gp.Regression(x, y, variables=["x"]), rival).loss, rel=0.01)
    assert 0 < weight <= 0.5


def test_a_search_names_an_outlier_by_its_line_in_the_file(tmp_path):
    frame = pd.DataFrame({"x": X, "y": Y, "w": 1.0})
    frame.loc[2, "x"], frame.loc[4, "w"], frame.loc[20, "y"] = np.nan, 0, 20
    frame.to_csv(path := tmp_path / "table.csv", index=False)
    fit = gp.fit_table(path, "y", weights="w", stop=gp.Stop(matings=10_000), seed=1)
    assert (fit.noise.outliers, fit.summary()["outliers"]) == ((20,), ["line 22"])
    assert fit.notes[-1].endswith("line 22.")
    evidence = json.loads(fit.result.to_json())["evidence"]
    assert evidence["noise"]["outliers"] == [18]
    assert evidence["weight"] + sum(each["weight"] for each in evidence["rivals"]) == pytest.approx(1)


def test_intervals_and_ranges_survive_saving(found, tmp_path):
    model = found({"x": X, "y": Y}, "190*x/(1.1 + x)", {"180 - 170*exp(-0.4*x)": 0.3}).model
    model.save(path := tmp_path / "model.json")
    loaded = pickle.loads(pickle.dumps(gp.Model.load(path)))
    np.testing.assert_array_equal(loaded.predict_interval(NEW), model.predict_interval(NEW))
    with pytest.warns(UserWarning, match=r"1 row, from data row 2, 'x' lies far outside"):
        low, high = loaded.predict_interval({"x": [5, 20, None]})
    assert (high - low)[2] > (high - low)[0] > 0
    for level in (0, 1, 95):
        with pytest.raises(ValueError, match="level must"):
            model.predict_interval(NEW, level)
    content = json.loads(path.read_text())
    for holder in (content["ranges"], content["intervals"], content["intervals"]["explanations"][1]):
        for key, original in holder.items():
            for holder[key] in (None, -1, "x(", [[1e400]], {"a": 1}):
                path.write_text(json.dumps(content))
                with pytest.raises(ValueError, match="is damaged"):
                    gp.Model.load(path)
            holder[key] = original


def test_an_older_model_says_that_it_has_no_intervals():
    with pytest.raises(ValueError, match="holds no intervals"):
        gp.Model.load(Path(__file__).with_name("format-1.json")).predict_interval({"floor area": [50]})


@pytest.mark.parametrize("draw", ["uniform", "normal", "lognormal"])
def test_more_rows_of_the_same_kind_raise_no_warning(found, draw):
    x = getattr(np.random.default_rng(0), draw)(size=150)
    model = found({"x": x[:100], "y": 7 * x[:100]}, "7*x").model
    assert model.predict({"x": x[100:]}) == pytest.approx(7 * x[100:])


def test_with_a_constant_for_each_row_nothing_is_known(found):
    fit = found({"x": [1, 3], "y": [2.2, 9.1]}, "6*x - 20")
    assert np.isinf([*fit.constants.error, *np.ravel(fit.model.predict_interval({"x": [2]}))]).all()


def test_under_proportional_noise_the_largest_rows_do_not_decide_the_verdict(found):
    x = np.geomspace(0.01, 1e4, 100)
    fit = found(
        {"x": x, "y": 8 * x**0.75 * np.random.default_rng(0).lognormal(0, 0.3, 100)}, "9*x**0.7", loss="relative"
    )
    assert (fit.noise.kind, fit.noise.deviation) == ("proportional", pytest.approx(0.3, rel=0.2))
    assert "it beats a linear model. With each error measured against its value, R^2 is 0." in fit.verdict


def test_least_squares_on_uneven_errors_gets_the_sandwich_estimate(found):
    x = np.linspace(1, 10, 400)
    y = (7 * x**2 + 9) * np.random.default_rng(0).lognormal(0, 0.1, 400)
    fit, design = found({"x": x, "y": y}, "6*x**2 + 20", holdout=0), np.vander(x**2, 2)
    influences = np.linalg.pinv(design) * 0.1 * fit.best(x)
    assert fit.noise.kind == "proportional"
    np.testing.assert_allclose(fit.constants.error, np.linalg.norm(influences, axis=1), rtol=0.05)


def test_counts_get_the_errors_of_a_quasi_poisson_model(found):
    y = np.random.default_rng(0).poisson(9 * np.exp(-0.4 * X))
    fit = found({"x": X, "y": y}, "exp(2.2 - 0.4*x)", loss="poisson")
    means, design = fit.best(X), np.vander(X, 2, increasing=True)
    covariance = np.linalg.inv(design.T * means @ design) * np.sum((y - means) ** 2 / means) / 28
    np.testing.assert_allclose(fit.constants.error, np.sqrt(np.diag(covariance)), rtol=1e-4)

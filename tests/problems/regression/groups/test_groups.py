"""`groups=`, from arrays to saved models. The tables are simulated, so the true constants are known."""

import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import asyncgp as gp
from asyncgp.cli import main
from asyncgp.models._linear import least_squares_by_group
from asyncgp.problems.regression.groups._typical import typical_rows
from asyncgp.sklearn import SymbolicRegressor

RUN = {"stop": gp.Stop(matings=6000), "seed": 1, "threads": 1}
FORM = "Vm*conc/(K + conc)"


def saturations(groups=6, rows=10, noise=0.3, spread_of_k=0.0, seed=0):
    random = np.random.default_rng(seed)
    codes = np.arange(groups).repeat(rows)
    tops, halves = random.normal(20, 4, groups)[codes], 1.3 * random.lognormal(0, spread_of_k, groups)[codes]
    conc = random.uniform(0.1, 8, len(codes))
    rate = tops * conc / (halves + conc) + random.normal(0, noise, len(codes))
    return pd.DataFrame({"batch": [f"b{each}" for each in codes], "conc": conc, "rate": rate, "top": tops})


def fit_of(table, **options):
    return gp.fit_table(table.drop(columns="top"), "rate", groups="batch", **RUN, **options)


def varying(fit):
    return list(fit.constants.dropna(subset="group")["name"].unique())


def own(fit, name):
    return fit.constants.dropna(subset="group").query("name == @name").set_index("group")


def shared(fit):
    return fit.constants[fit.constants["group"].isna()].set_index("name")


@pytest.fixture(scope="module")
def searched():
    return fit_of(saturations())


def test_a_search_finds_the_form_and_the_one_constant_that_varies(searched):
    assert str(searched.named_formula) in ("c1*conc/(c2 + conc)", "c1*conc/(conc + c2)")
    assert varying(searched) == ["c1"]
    assert shared(searched)["value"]["c2"] == pytest.approx(1.3, rel=0.05)
    truth = saturations().groupby("batch")["top"].first()
    assert own(searched, "c1")["value"].to_dict() == pytest.approx(truth.to_dict(), rel=0.03)


def test_the_table_of_constants_gives_the_predictions_and_the_loss(searched):
    table = saturations()
    tops = own(searched, "c1")["value"][table["batch"]].to_numpy()
    by_hand = searched.named_formula(conc=table["conc"].to_numpy(), c1=tops, c2=shared(searched)["value"]["c2"])
    assert searched.model.predict(table) == pytest.approx(by_hand, rel=1e-12)
    assert searched.best.loss == pytest.approx(np.mean((by_hand - table["rate"]) ** 2), rel=1e-9)


def test_rows_are_held_out_within_groups(searched):
    assert saturations()["batch"][searched._held_out].value_counts().tolist() == [2] * 6


@pytest.mark.parametrize(("spread_of_k", "wanted"), [(0.0, ["Vm"]), (0.4, ["Vm", "K"])])
def test_only_the_constants_that_differ_vary(spread_of_k, wanted):
    assert varying(fit_of(saturations(spread_of_k=spread_of_k), form=FORM)) == wanted


def test_nothing_varies_among_groups_that_are_alike():
    table = saturations(1, 60).assign(batch=np.arange(60) % 6)
    fit = fit_of(table, form=FORM)
    wanted, covariance = optimize.curve_fit(lambda x, a, b: a * x / (b + x), table["conc"], table["rate"], [20, 1])
    assert varying(fit) == []
    assert fit.constants["value"].tolist() == pytest.approx(wanted, rel=1e-3)
    assert fit.constants["error"].tolist() == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-2)


def test_a_group_of_one_poor_row_borrows_from_the_rest():
    lone = pd.DataFrame({"batch": ["lone"], "conc": [0.02], "rate": [0.9]})  # alone, it says that Vm is 59
    tops = own(fit_of(pd.concat([saturations(), lone], ignore_index=True), form=FORM), "Vm")
    assert 18 < tops["value"]["lone"] < 24
    assert tops["error"]["lone"] > 3 * tops["error"].drop("lone").max()


def test_intervals_hold_new_rows_of_seen_and_of_unseen_groups():
    table = saturations(groups=400, rows=12, spread_of_k=0.2)
    is_seen = table.index < 40 * 12
    is_fitted = is_seen & (table.index % 2 == 0)
    model = fit_of(table[is_fitted], form=FORM, holdout=0).model
    with pytest.warns(UserWarning, match="unseen category"):
        low, high = model.predict_interval(table)
    is_inside, widths = (low <= table["rate"]) & (table["rate"] <= high), high - low
    assert 0.91 < is_inside[is_seen & ~is_fitted].mean() < 0.99
    assert 0.88 < is_inside[~is_seen].mean() < 0.99
    assert widths[~is_seen].mean() > 4 * widths[is_seen].mean()


def test_an_unseen_one_of_two_groups_gets_the_shared_values(tmp_path):
    fit = fit_of(saturations(groups=2), form=FORM)
    fit.model.save(tmp_path / "model.json")
    model, new = gp.Model.load(tmp_path / "model.json"), pd.DataFrame({"batch": ["b0", "b1", "new"], "conc": 2.0})
    tops, half = [*own(fit, "Vm")["value"], shared(fit)["value"]["Vm"]], shared(fit)["value"]["K"]
    with pytest.warns(UserWarning, match="unseen category"):
        values, bounds, before = model.predict(new), model.predict_interval(new), fit.model.predict_interval(new)
    assert values == pytest.approx(np.array(tops) * 2 / (half + 2))
    assert np.array(bounds) == pytest.approx(np.array(before))


def test_a_model_of_many_groups_is_saved_whole(tmp_path):
    table = saturations(groups=750, rows=4, noise=0.05, spread_of_k=0.3)
    fit = fit_of(table, form=FORM, holdout=0)
    fit.model.save(tmp_path / "model.json")
    assert varying(fit) == ["Vm", "K"]
    assert gp.Model.load(tmp_path / "model.json").best == fit.best


def test_a_trait_of_the_groups_becomes_a_factor():
    random, codes = np.random.default_rng(0), np.arange(10).repeat(9)
    dose, time = random.uniform(1, 9, 10)[codes], np.tile([0.25, 0.5, 1, 2, 3.5, 5, 8, 12, 24], 10)
    fast, scale = 1.5 * random.lognormal(0, 0.4, 10)[codes], 2 * random.lognormal(0, 0.1, 10)[codes]
    conc = dose * scale * (np.exp(-0.09 * time) - np.exp(-fast * time)) + random.normal(0, 0.15, 90)
    fit = gp.fit_table({"who": codes, "dose": dose, "t": time, "y": conc}, "y", groups="who", holdout=0, **RUN)
    assert str(fit.named_formula) == "c1*dose*(exp(-c2*t) - exp(-c3*t))"
    assert varying(fit) == ["c1", "c3"]


def test_an_exact_law_of_two_inputs_is_found_through_the_groups_differences():
    random, codes = np.random.default_rng(0), np.arange(4).repeat(15)
    X = random.uniform(1, 4, (60, 2))
    y = np.array([1.3, 8.2, 0.4, 3.7])[codes] * X[:, 0] * X[:, 1] ** 2 + np.array([50, -7, 11, 90])[codes]
    problem = gp.Regression(X, y, groups=codes)
    best = gp.run(problem, **RUN).best
    assert best.predict(problem.with_groups([[10, 20], [10, 20]], [1.0, 3])) == pytest.approx([32793, 14890], rel=1e-8)
    assert gp.refit(problem, str(best)).loss < 1e-12


def test_groups_of_different_frequencies_are_searched_on_one_and_all_fitted():
    random, codes = np.random.default_rng(0), np.arange(4).repeat(60)
    t, frequencies = random.uniform(0, 10, 240), np.array([2.1, 2.7, 3.4, 3.9])
    y = 3 * np.cos(frequencies[codes] * t) + random.normal(0, 0.05, 240)
    neither = np.zeros(1, bool)
    assert len(typical_rows(t[:, np.newaxis], y, None, codes, neither, neither).y) == 60
    fit = gp.fit_table({"g": codes, "t": t, "y": y}, "y", groups="g", form="a*cos(w*t)", holdout=0)
    assert abs(own(fit, "w")["value"]).tolist() == pytest.approx(frequencies, rel=1e-3)


def test_an_unknown_function_has_constants_that_vary():
    table = saturations().assign(enzyme=np.random.default_rng(1).uniform(1, 3, 60))
    fit = fit_of(table.assign(rate=table["rate"] * table["enzyme"]), form="enzyme*f(conc)", holdout=0)
    new = table.assign(enzyme=2.0, conc=4.0)
    assert fit.model.predict(new) == pytest.approx(table["top"] * 8 / 5.3, rel=0.04)


def test_bounds_hold_in_every_group():
    fit = fit_of(saturations(spread_of_k=0.4), form=gp.Form(FORM, bounds={"K": (1.2, None)}))
    assert own(fit, "K")["value"].min() == 1.2 < own(fit, "K")["value"].max()


def test_sigma_gives_chi_squared_and_units_label_the_constants():
    fit = fit_of(saturations().assign(s=0.3), form=FORM, sigma="s", units={"conc": "mol/L", "rate": "mol/s"})
    assert 52 <= fit.chi_squared.degrees_of_freedom <= 54  # sixty rows, less six tops and K
    assert fit.chi_squared.p_value > 0.01
    assert dict(zip(fit.constants["name"], fit.constants["unit"], strict=True)) == {"Vm": "mol/s", "K": "mol/L"}


def test_a_gross_outlier_is_left_out():
    table = saturations()
    table.loc[17, "rate"] += 15
    fit = fit_of(table, holdout=0)
    assert fit.noise.outliers == (17,)
    assert fit.noise.deviation == pytest.approx(0.3, rel=0.25)


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    table = saturations()
    problem, path = gp.Regression(table[["conc"]], table["rate"], groups=table["batch"]), tmp_path / "run"
    gp.run(problem, **RUN | {"stop": gp.Stop(matings=2000)}, checkpoint=path)
    resumed = gp.run(pickle.loads(pickle.dumps(problem)), **RUN, checkpoint=path, resume=True)
    assert resumed.best == gp.run(problem, **RUN).best
    regrouped = gp.Regression(
        table[["conc"]], table["rate"], groups=table["batch"][::-1].sample(frac=1, random_state=0)
    )
    with pytest.raises(ValueError, match="groups"):
        gp.run(regrouped, **RUN, checkpoint=path, resume=True)


def test_the_estimator_takes_labels_or_a_column():
    table = saturations()
    by_labels = SymbolicRegressor(form="Vm*x0/(K + x0)").fit(
        table[["conc"]].to_numpy(), table["rate"], groups=table["batch"]
    )
    by_column = SymbolicRegressor(form=FORM, groups="batch").fit(table[["batch", "conc"]], table["rate"])
    values = by_labels.predict(table[["conc"]].to_numpy(), groups=table["batch"].to_numpy())
    assert values == pytest.approx(table["top"] * table["conc"] / (1.3 + table["conc"]), rel=0.04)
    assert pickle.loads(pickle.dumps(by_column)).predict(table[["batch", "conc"]]) == pytest.approx(values)
    assert by_labels.score(table[["conc"]].to_numpy(), table["rate"], groups=table["batch"]) > 0.99


def test_the_command_line_shows_one_form_and_a_table(tmp_path, capsys):
    saturations().drop(columns="top").to_csv(path := tmp_path / "rates.csv", index=False)
    command = ["fit", str(path), "--target", "rate", "--groups", "batch", "--form", FORM]
    main(command)
    text = capsys.readouterr().out
    assert f"rate = {FORM}" in text
    assert "{" not in text
    assert [line.split()[0] for line in text.splitlines() if "+/-" in line] == [f"b{each}" for each in range(6)]
    main([*command, "--json"])
    groups = [each["group"] for each in json.loads(capsys.readouterr().out)["constants"]]
    assert groups == [None, *(f"b{each}" for each in range(6)), None]


def test_the_report_draws_each_groups_own_curve(searched):
    panels = gp.report.plot_groups(searched).axes
    assert [each.get_title() for each in panels] == [f"b{each}" for each in range(6)]
    for panel in panels:
        x, y = panel.lines[1].get_data()
        assert y == pytest.approx(searched.model.predict({"batch": [panel.get_title()] * len(x), "conc": x}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"groups": [1, 2]}, "each of X's 4 row"),
        ({"groups": [1, 1, 1, 1]}, "from 2 to"),
        ({"groups": [1, 2, None, 1]}, "no label in row 2"),
        ({"groups": "batch"}, "fit_table takes a column"),
        ({"loss": "absolute"}, "'auto' or 'squared'"),
        ({"relax": 0.1}, "bounds or relax"),
        ({"classic": True}, "fitted constants"),
        ({"variables": ["group"]}, "names the groups"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gp.Regression([1, 2, 3, 4], [1, 2, 3, 5], **{"groups": [1, 1, 2, 2]} | settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "rate", "groups": "rate"}, "cannot hold the groups"),
        ({"target": "rate", "groups": "bach"}, "batch"),
        ({"target": "rate", "groups": ["a"] * 60}, "must name a column"),
        ({"target": "batch", "groups": "top"}, "target of numbers"),
    ],
)
def test_bad_columns_are_refused(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gp.TableSearch(saturations(), **settings)


@pytest.mark.parametrize(
    ("form", "values", "typical"),
    [
        ("2*x + b", [0.02, 3, 5], np.mean),
        ("3/(x + b)", [0.003, 0.6, 1], np.mean),
        ("3*x/(x + b)", [0.01, 0.1, 1, 10], stats.gmean),
    ],
)
def test_one_value_near_zero_is_not_taken_for_values_that_span_decades(form, values, typical):
    random, codes = np.random.default_rng(0), np.arange(len(values)).repeat(12)
    x = np.tile(np.geomspace(0.01 if typical is stats.gmean else 0.3, 10, 12), len(values))
    y = gp.Formula.parse(form).predict({"x": x, "b": np.take(values, codes)}) + random.normal(0, 0.02, len(x))
    fit = gp.fit_table({"g": codes, "x": x, "y": y}, "y", groups="g", form=form)
    assert shared(fit).loc["b", "value"] == pytest.approx(typical(values), rel=0.1)


def test_memory_does_not_grow_as_rows_times_groups():
    table = saturations(groups=400, rows=100).drop(columns="top")
    tracemalloc.start()
    try:
        search = gp.TableSearch(table, "rate", groups="batch", form=FORM)
        fit = search.conclude(gp.run(search.problem))
        errors = fit.model.predict(table) - table["rate"]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert errors.std() == pytest.approx(0.3, rel=0.05)
    assert peak < 8 * 400 * len(table) / 2


def test_the_linear_rival_has_an_intercept_for_each_group():
    random, groups = np.random.default_rng(0), np.arange(60) % 5
    X, weights = np.column_stack([random.normal(size=60), 0.1 * groups**2, groups]), random.uniform(1, 3, 60)
    y, trained = X[:, 0] + np.sin(groups) + random.normal(size=60), (np.arange(60) < 40) & (groups < 4)
    found = least_squares_by_group(X, y, weights, trained, ~trained)
    for columns, rows in ((np.eye(5)[groups], groups < 4), (np.column_stack([X[:, 1], np.ones(60)]), groups == 4)):
        design, roots = np.column_stack([X[:, 0], columns]), np.sqrt(weights) * trained
        wanted = design @ np.linalg.lstsq(design * roots[:, np.newaxis], y * roots)[0]
        np.testing.assert_allclose(found[rows[~trained]], wanted[rows & ~trained])

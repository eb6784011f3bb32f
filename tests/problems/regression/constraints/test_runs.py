"""Every formula that a user gets is checked on a grid, with nothing of the library but `predict`."""

import json
import pickle

import distributed
import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from sklearn.base import clone

import asyncgp as gp
from asyncgp.cli import main
from asyncgp.sklearn import SymbolicClassifier, SymbolicRegressor

RANDOM = np.random.default_rng(0)
X = np.sort(RANDOM.uniform(0.5, 4, 60))
Z, NOISE = RANDOM.uniform(1, 3, 60), RANDOM.normal(size=60)
HUMP = 6 * X * np.exp(-X / 2.5) + 0.05 * NOISE  # it falls beyond 2.5, so the constraints bind
GRID = np.linspace(0, 6, 3001)
SATURATING = [gp.Increasing("x", over=(0, 6)), gp.Concave("x", over=(0, 6)), gp.Through({"x": 0}, 0)]
RUN = {"stop": gp.Stop(matings=6000), "seed": 1, "threads": 1}


def assert_saturates(values):
    assert abs(values[0]) < 1e-10
    assert np.diff(values).min() > -1e-10
    assert np.diff(values, 2).max() < 1e-10


def everything_in(result):
    return [result.best, *result.front, *(each.formula for each in getattr(result.evidence, "rivals", ()))]


@pytest.mark.parametrize(
    "settings", [{}, {"loss": "absolute"}, {"classic": True}, {"units": {"x": "s", "y": "m"}}], ids=str
)
def test_every_formula_of_a_run_keeps_them(settings):
    result = gp.run(gp.Regression({"x": X}, HUMP, constraints=SATURATING, **settings), **RUN)
    for formula in everything_in(result):
        assert_saturates(formula(GRID))
    assert result.best.loss < (1 if "classic" in settings else 0.25) * HUMP.var()


def test_without_them_the_same_run_breaks_them():
    assert np.diff(gp.run(gp.Regression({"x": X}, HUMP), **RUN).best(GRID[250:2000])).min() < 0


def test_a_tables_formulas_keep_them_after_the_refit_and_when_saved_and_exported(tmp_path):
    fit = gp.fit_table({"x": X, "y": HUMP}, "y", constraints=SATURATING, **RUN)
    fit.model.save(tmp_path / "model.json")
    exported = {}
    exec(fit.model.export("python"), exported)
    for formula in [*gp.Model.load(tmp_path / "model.json").front, *(each.formula for each in fit.rivals)]:
        assert_saturates(formula(GRID))
    assert_saturates(np.array([exported["predict"](each) for each in GRID.tolist()]))
    gp.report.write_page(fit, tmp_path / "page.html")
    assert "Concave(" in (tmp_path / "page.html").read_text()


def test_the_usual_range_is_wider_than_all_the_rows_but_stops_short_of_zero():
    search = gp.TableSearch({"x": X, "y": HUMP}, "y", constraints=[gp.Within(0, None)], holdout=0.9)
    assert search.problem._rules.claims[0].region.tolist() == [[X[0] / 2, pytest.approx(1.1 * X[-1] - 0.1 * X[0])]]


def test_points_are_met_exactly_and_cost_no_more_than_they_must():
    y = 1.9 + 2.3 * X + 0.01 * NOISE
    result = gp.run(gp.Regression({"x": X}, y, constraints=[gp.Through({"x": 1.3}, 4.9)], loss="squared"), **RUN)
    assert [each(1.3) for each in result.front] == pytest.approx([4.9] * len(result.front), abs=1e-10)
    line = np.linalg.lstsq((X - 1.3)[:, np.newaxis], y - 4.9)[1][0] / len(X)
    assert min(each.loss for each in result.front if each.size <= 5) <= 1.002 * line


def test_a_point_holds_for_every_value_of_the_inputs_that_it_leaves_out():
    y = Z * X / (1 + X) + 0.1 * Z + 0.02 * NOISE
    result = gp.run(gp.Regression({"x": X, "z": Z}, y, constraints=[gp.Through({"x": 0}, 0)]), **RUN)
    assert max(abs(each(0, np.linspace(1, 3, 99))).max() for each in everything_in(result)) < 1e-10
    assert result.best.loss < 0.02 * y.var()


def test_limits_on_how_a_formula_is_built():
    y = 1.3 * np.exp(np.sin(1.7 * X)) + 0.4 * Z
    limits = [gp.MaxInputs(1), gp.MaxConstants(2), gp.NotInside(["sin", "cos"], "exp")]
    result = gp.run(gp.Regression({"x": X, "z": Z}, y, constraints=limits), **RUN)
    for formula in everything_in(result):
        nodes = list(formula.root.walk())
        assert len(formula.used_variables) <= 1
        assert sum(each.kind == "constant" and each.label not in np.arange(-5, 5.5, 0.5) for each in nodes) <= 2
        assert not {"sin", "cos"} & {inner.label for each in nodes if each.label == "exp" for inner in each.walk()}
    assert result.best.loss < 0.3 * y.var()


def test_a_curve_that_levels_off_just_beyond_a_limit_is_brought_within_it():
    y, limit = 103 * (1 - np.exp(-1.7 * X)) + 0.5 * NOISE, gp.Within(None, 100, over={"x": (0, 6)})
    result = gp.run(gp.Regression({"x": X}, y, constraints=[limit]), **RUN)
    assert max(each(GRID).max() for each in everything_in(result)) < 100 + 1e-9
    assert result.best.loss < np.mean((100 * (1 - np.exp(-1.7 * X)) - y) ** 2)


def test_a_refit_ends_at_the_constrained_optimum():
    """A parabola that may not turn before 6 has its peak there, which leaves a linear problem."""
    problem = gp.Regression({"x": X}, HUMP, constraints=[gp.Increasing("x", over=(0, 6))])
    lowest = np.linalg.lstsq(np.c_[X**0, (X - 6) ** 2], HUMP)[1][0] / len(X)
    form = gp.Regression({"x": X}, HUMP, constraints=[gp.Increasing("x", over=(0, 6))], form="a + b*x + c*x**2")
    for formula in (gp.refit(problem, "1.1 + 2.2*x - 0.9*x*x"), gp.run(form).best):
        assert np.diff(formula(GRID)).min() >= 0
        assert formula.loss == pytest.approx(lowest, rel=2e-4)


def test_a_form_passes_through_its_point_at_the_least_cost():
    y = 5 * X / (1.2 + X) + 0.1 * NOISE
    best = gp.run(gp.Regression({"x": X}, y, form="V*x/(K + x)", constraints=[gp.Through({"x": 6}, 4.5)])).best
    lowest = optimize.minimize_scalar(lambda K: np.mean((0.75 * (K + 6) * X / (K + X) - y) ** 2), (1, 2)).fun
    assert best(6) == pytest.approx(4.5, abs=1e-10)
    assert best.loss == pytest.approx(lowest, rel=1e-6)


def test_an_unknown_function_keeps_them_as_part_of_the_whole():
    result = gp.run(gp.Regression({"x": X, "z": Z}, Z * HUMP, form="z*f(x)", constraints=SATURATING), **RUN)
    for formula in result.front:
        assert_saturates(formula(GRID, 2.0))
    assert result.best.loss < 0.1 * (Z * HUMP).var()


def test_an_unknown_function_passes_through_a_point():
    y = 1.7 + 2.3 * X + 0.1 * NOISE
    form = gp.Form("0.37*x + f(x)")
    result = gp.run(gp.Regression({"x": X}, y, form=form, constraints=[gp.Through({"x": 1.3}, 4.75)]), **RUN)
    assert all(each(1.3) == pytest.approx(4.75, abs=1e-10) and "0.37*x" in str(each) for each in result.front)
    assert result.best.loss < 0.02


@pytest.mark.parametrize("form", [None, "a*x + b*x**2"])
def test_each_group_keeps_them(form):
    groups = np.arange(60) % 3
    y = (1 + groups / 2) * (HUMP if form is None else 13 * X - 1.2 * X**2 + 0.1 * NOISE)
    problem = gp.Regression({"x": X}, y, groups=groups, form=form, constraints=SATURATING)
    result = gp.run(problem, **RUN)
    for formula in everything_in(result):
        for label in (0, 1, 2, None):
            assert_saturates(formula.predict(problem.with_groups({"x": GRID}, [label] * len(GRID))))
    assert result.best.loss < 0.1 * y.var()


def test_each_group_of_a_table_passes_through_a_point():
    table = {"x": X, "lot": ["a", "b", "c"] * 20, "y": 2 + (X - 1) * (1 + np.arange(60) % 3) + 0.1 * NOISE}
    fit = gp.fit_table(table, "y", groups="lot", form="a + b*x", constraints=[gp.Through({"x": 1}, 2.1)])
    assert fit.model.predict({"x": [1] * 3, "lot": ["a", "b", "c"]}) == pytest.approx([2.1] * 3, abs=1e-10)
    assert fit.best.loss < 0.02
    assert "proven to keep Through" in " ".join(fit.notes)


def test_an_exact_law_that_keeps_them_is_found():
    best = gp.run(gp.Regression({"x": X}, 7.3 * X / (1.9 + X), constraints=SATURATING), **RUN).best
    assert best(GRID) == pytest.approx(7.3 * GRID / (1.9 + GRID), rel=1e-9)


def test_they_are_about_the_log_odds_of_two_classes():
    labels, rising = np.where(HUMP + 0.5 * NOISE > 5, "yes", "no"), [gp.Increasing("x0", over=(0.5, 6))]
    estimator = SymbolicClassifier(constraints=rising, max_time=None, max_matings=4000, random_state=0)
    assert np.diff(clone(estimator).fit(X[:, None], labels).formula_.log_odds(GRID[250:, None])[:, 1]).min() > -1e-10
    with pytest.raises(ValueError, match="two classes, but there are 3"):
        estimator.fit(X[:, None], np.arange(60) % 3)


def test_the_estimator_drops_earlier_formulas_that_break_new_constraints():
    estimator = SymbolicRegressor(max_time=None, max_matings=3000, random_state=0, warm_start=True)
    estimator.fit(pd.DataFrame({"x": X}), HUMP).set_params(constraints=SATURATING).fit(pd.DataFrame({"x": X}), HUMP)
    for formula in pickle.loads(pickle.dumps(estimator)).front_["formula"]:
        assert_saturates(formula(GRID))


def test_the_command_line(tmp_path, capsys):
    pd.DataFrame({"x": X, "y": HUMP}).to_csv(path := tmp_path / "hump.csv", index=False)
    flags = [
        "--constraints",
        "Increasing(x, over=(0, 6)), Concave(x, over=(0, 6))",
        "--constraints",
        "Through({x: 0}, 0)",
    ]
    assert main(["fit", str(path), "--target", "y", "--matings", "3000", "--seed", "1", "--json", *flags]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert_saturates(gp.Formula.parse(summary["formula"], ["x"])(GRID))
    assert "Through({'x': 0}, 0)" in " ".join(summary["notes"])


def test_threads_a_checkpoint_and_a_cluster_change_nothing(tmp_path):
    problem, options = gp.Regression({"x": X}, HUMP, constraints=SATURATING, loss="squared"), {"seed": 1}
    whole, saved = {"stop": gp.Stop(rounds=24), **options}, {"checkpoint": tmp_path / "run"}
    expected = gp.run(problem, threads=1, **whole).front
    gp.run(problem, stop=gp.Stop(rounds=12), threads=2, **saved, **options)
    assert gp.run(problem, resume=True, threads=2, **saved, **whole).front == expected
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **loopback) as cluster:
        assert gp.run(problem, scheduler=cluster, **whole).front == expected
    with pytest.raises(gp.CheckpointError, match="constraints"):
        gp.run(gp.Regression({"x": X}, HUMP, constraints=SATURATING[:2], loss="squared"), resume=True, **saved, **whole)


def test_a_search_or_a_fit_that_cannot_keep_them_says_so():
    arch = [gp.Convex("x"), *(gp.Through({"x": x}, y) for x, y in ((1, 0), (2, 1), (3, 0)))]
    with pytest.raises(ValueError, match=r"no formula that was tried keeps Convex\('x'\)"):
        gp.run(gp.Regression({"x": X}, HUMP, constraints=arch), stop=gp.Stop(matings=500), seed=1)
    with pytest.raises(ValueError, match=r"no constants were found .* keeps Through"):
        gp.run(gp.Regression({"x": X}, HUMP, form="a*x", constraints=[gp.Through({"x": 0}, 1)]))
    with pytest.raises(ValueError, match=r"keeps MaxConstants\(0\)"):
        gp.refit(gp.Regression({"x": X}, HUMP, constraints=[gp.MaxConstants(0), gp.Within(0)]), "1.1*x")

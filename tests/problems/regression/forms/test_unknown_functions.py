"""The search for a form's unknown functions."""

import numpy as np
import pytest

import asyncgp as gp
from tests.engine.saving.subjects import in_full

NAMES = ["x", "y", "z"]
X, WIDER = np.random.default_rng(0).uniform(1, 4, (300, 3)), np.random.default_rng(1).uniform(0.5, 8, (100, 3))
NOISE = np.random.default_rng(2).normal(size=len(X))


def problem_of(law, form, noise=0.0, **settings):
    y = gp.Formula.parse(law, NAMES).predict(X) + noise * NOISE
    return gp.Regression(X, y, variables=NAMES, form=form, **settings)


def search(problem, matings=3000, **options):
    return gp.run(problem, **{"stop": gp.Stop(matings=matings), "seed": 0, "threads": 1} | options)


@pytest.mark.parametrize(
    ("form", "law"),
    [
        ("x*f(y, z)", "x*y**2/z"),
        ("x*f(y) + c", "x*2.5*exp(-0.7*y) + 0.3"),
        ("f(x, y)*g(z)", "(x + 2.5*y)*sin(z)"),
        ("f(x) + y*g(z)", "3*log(x) + y/z"),
        ("1/(1 + exp(f(x, y)))", "1/(1 + exp(0.2*x*y - 2))"),
        ("z*f(x/y)", "z*sin(x/y)"),
        ("z*f(x - c*y)", "z*(x - 0.6*y)**2"),
        ("f(x)/(1 + y*f(x))", "1.7*x**2/(1 + 1.7*y*x**2)"),
    ],
)
def test_a_law_is_found_within_its_form(form, law):
    result = search(problem_of(law, form), stop=gp.Stop(matings=100_000, loss=1e-20))
    np.testing.assert_allclose(result.best.predict(WIDER), gp.Formula.parse(law, NAMES).predict(WIDER), 1e-6, 1e-6)


@pytest.mark.parametrize(
    ("loss", "of_errors"),
    [("squared", np.square), ("absolute", abs), (lambda p, y: (p - y) ** 4, lambda errors: errors**4)],
)
def test_the_front_keeps_the_form_and_has_the_problems_own_loss(loss, of_errors):
    form = gp.Form("f(x)*g(y) + c", bounds={"c": (1, 2)})
    problem = problem_of("x*y*z + 5", form, 0.1, loss=loss, weights=X[:, 0], max_size=25)
    front = search(problem).front
    assert len(front) > 2
    for each in front:
        errors = each.predict(X) - (X.prod(axis=1) + 5 + 0.1 * NOISE)
        assert each.loss == pytest.approx(np.average(of_errors(errors), weights=X[:, 0]))
        product, c = each.root.arguments
        assert (each.root.label, product.label, c.kind) == ("add", "mul", "constant")
        assert 1 <= c.label <= 2
        assert each.size <= 25
        for factor, name in zip(product.arguments, "xy", strict=True):
            assert {node.label for node in factor.walk() if node.kind == "variable"} <= {name}


def fit_of(w, form, **options):
    table = dict(zip(NAMES, X.T, strict=True)) | {"w": w}
    return gp.fit_table(table, "w", form=form, stop=gp.Stop(matings=4000), seed=0, threads=1, **options)


def test_errors_that_grow_with_the_value_are_fitted_as_such():
    w = X[:, 0] * 40 * np.exp(-1.3 * X[:, 1] + 0.1 * NOISE)
    fit = fit_of(w, "x*f(y)")
    slope, intercept = np.polyfit(X[:, 1], np.log(w / X[:, 0]), 1)
    assert str(fit.noise).startswith("The errors are in proportion")
    np.testing.assert_allclose(fit.best(*X.T[:2]), X[:, 0] * np.exp(intercept + slope * X[:, 1]), rtol=0.01)


def test_outliers_are_left_out_and_a_name_stays_one_constant_within_its_bounds():
    w = X[:, 0] * (0.7 + 1.3 * X[:, 1]) + 0.7 * X[:, 2] + 0.02 * NOISE + 30 * np.isin(np.arange(len(X)), [3, 40])
    fit = fit_of(w, gp.Form("x*(a + f(y)) + a*z", bounds={"a": (0, 0.699)}))
    assert fit.noise.outliers == (3, 40)
    assert fit.best(x=0, y=2, z=1) == 0.699
    assert str(fit.best).count("0.699") == 2


def test_rivals_have_the_form():
    x, y = X[:12, 0], X[:12, 1]
    problem = gp.Regression({"x": x, "y": y}, x * y**0.4 + 0.1 * NOISE[:12], form="x*f(y)")
    rivals = search(problem).evidence.rivals
    assert rivals
    for formula, _ in rivals:
        assert formula(x=6, y=2) == pytest.approx(3 * formula(x=2, y=2))


@pytest.mark.parametrize("form", ["a*x + f(y)", "a*x - f(y)", "a*x + f(y) - f(y)*z"])
def test_a_functions_sign_is_merged_with_the_one_before_it(form):
    w = 18.8 * X[:, 0] - 1.54 * X[:, 1] ** 2 * (1 - X[:, 2] * ("z" in form)) + 0.01 * NOISE
    fit, value = fit_of(w, form), 1.54 if form == "a*x - f(y)" else -1.54
    assert " - 1.5" in str(fit.best)
    assert "(-" not in str(fit.best)
    assert list(fit.constants.value) == pytest.approx([18.8, value], rel=1e-3)
    np.testing.assert_allclose(fit.named_formula(*X.T[: len(fit.best.variables)], *fit.constants.value), w, atol=0.05)
    assert fit.notes[-1].startswith(f"f(y) = {value:.1f}")


def test_a_refit_that_turns_a_sign_inside_a_function_prints_one_sign():
    assert str(gp.refit(problem_of("x*(2.2*y - 1.3)", "x*f(y)"), "x*(2.1*y + 0.4)")) == "x*(2.2*y - 1.3)"


@pytest.mark.parametrize(("form", "law"), [("c + z*f(y)", "2.3 + z*(1 - exp(-y))"), ("a*f(y/z)", "2.3*exp(-y/z)")])
def test_a_named_constant_moves_to_meet_a_point_whatever_the_other_inputs_are(form, law):
    best = search(problem_of(law, form, 0.01, constraints=[gp.Through({"y": 0}, 2.3)]), 6000).best
    assert best.loss < 2e-4
    np.testing.assert_allclose(best.predict(X * [1, 0, 1]), 2.3)


@pytest.mark.parametrize(
    ("form", "law"), [("x*f(y) + c", "x"), ("x*c + f(y)", "x"), ("x*c + f(y)", "x - y"), ("-f(y) + x*c", "x - 3")]
)
def test_with_groups_a_function_that_comes_to_nothing_keeps_its_place(form, law):
    group = np.arange(len(X)) % 3
    w = gp.Formula.parse(law, NAMES).predict(X) + (1 + group) * (X[:, 0] if "x*c" in form else 1) + 0.02 * NOISE
    table = {"x": X[:, 0], "y": X[:, 1], "site": np.array(["p", "q", "r"])[group], "w": w}
    fit = gp.fit_table(table, "w", form=form, groups="site", stop=gp.Stop(matings=500), seed=0)
    assert fit.best.loss < 5e-4
    assert set(fit.constants.dropna(subset="group").name) == {"c"}


def test_a_redundant_factor_goes():
    assert search(problem_of("3*x**2 + 1.25", "a*f(x) + b"), 10_000).best.size <= 6


def test_threads_and_a_checkpoint_change_nothing(tmp_path):
    problem, path = problem_of("x*sin(y) + sqrt(z)", "exp(-k*x)*f(y) + g(z, x)", 0.1), tmp_path / "run"
    search(problem, 1500, checkpoint=path)
    assert in_full(search(problem, 4000, checkpoint=path, resume=True, threads=2)) == in_full(search(problem, 4000))
    with pytest.raises(gp.CheckpointError, match="form"):
        search(problem_of("x*sin(y) + sqrt(z)", "f(y) + g(z, x)", 0.1), checkpoint=path, resume=True)


def test_a_run_starts_from_a_formula_of_the_form():
    problem = problem_of("x*sin(13*y)*exp(y/z) + 2", "x*f(y, z) + c")
    assert search(problem, 200, initial=["x*(sin(13*y)*exp(y/z)) + 1"]).best.loss < 1e-20
    with pytest.raises(ValueError, match="not of the form"):
        search(problem, initial=["x + y"])


def test_a_fit_names_its_constants_and_shows_its_function():
    table = dict(zip(NAMES, X.T, strict=True)) | {"w": X[:, 0] * 2.6 / X[:, 1] - 0.8 + 0.01 * NOISE}
    fit = gp.fit_table(table, "w", form="x*f(y) + base", stop=gp.Stop(matings=4000), seed=0)
    assert str(fit.named_formula) == "x*(c1/y) + base"
    slopes = np.column_stack([np.ones(len(X)), X[:, 0] / X[:, 1]])
    np.testing.assert_allclose(fit.constants.value, np.linalg.lstsq(slopes, table["w"])[0], rtol=1e-3)
    errors = np.sqrt(np.diag(np.linalg.inv(slopes.T @ slopes))) * 0.01 * NOISE.std()
    np.testing.assert_allclose(fit.constants.error, errors, rtol=0.05)
    assert any(note.startswith("f(y) = 2.") for note in fit.notes)


def test_every_formula_keeps_the_constraints():
    front = search(problem_of("x*(2 + sin(2*y))", "x*f(y) + c", 0.05, constraints=[gp.Increasing("y")])).front
    line = np.column_stack([np.full(200, 2.0), np.linspace(1, 4, 200), np.ones(200)])
    assert len(front) > 1
    assert all(np.diff(each.predict(line)).min() > -1e-9 for each in front)


def test_without_units_on_constants_every_formula_scales_as_its_units_do():
    units = {"x": "kg", "y": "m", "z": "m", "target": "kg*m"}
    problem = problem_of("x*sqrt(y**2 + z**2)", "x*f(y, z)", 0.05, units=units, constant_units=False)
    front = search(problem, 6000).front
    assert len(front) > 1
    for each in front:
        np.testing.assert_allclose(each.predict(X * [1, 100, 100]), 100 * each.predict(X))


def test_a_factor_that_only_carries_a_unit_stays_inside_the_function():
    units = {"x": "kg", "y": "m", "z": "m", "target": "N"}
    assert str(search(problem_of("x*y", "x*f(y)", units=units)).best) == "x*(1*y)"


def test_rows_that_a_function_cannot_move_still_count():
    inputs = X * np.column_stack([np.arange(len(X)) % 3 > 0, np.ones((len(X), 2))])
    y = inputs[:, 0] * X[:, 1] ** 2 + 0.7 + 0.01 * NOISE
    result = search(gp.Regression(inputs, y, variables=NAMES, form="x*f(y) + c"))
    np.testing.assert_allclose(result.best.predict(WIDER), WIDER[:, 0] * WIDER[:, 1] ** 2 + 0.7, rtol=2e-3)
    assert result.history[-1].leader_loss == pytest.approx(result.best.loss, rel=0.3)

import numpy as np
import pytest

import asyncgp as gp
from asyncgp.problems.regression.terms._model import records_at
from asyncgp.problems.regression.units._dispatching import TAG
from tests.problems.regression.units.reference import check_sound, has_dimensions

FALL = {"h": "m", "v": "km/h", "t": "s", "g": "m/s^2", "y": "m"}


def table(names, rows=60, low=1.0, high=3.0):
    return dict(zip(names, np.random.default_rng(1).uniform(low, high, (len(names), rows)), strict=True))


def noise(rows=60, share=0.02):
    return np.random.default_rng(2).normal(1, share, rows)


def falling(**options):
    X = table("hvtg")
    y = (20 * X["h"] + X["v"] * X["t"] / 3.6 - X["g"] * X["t"] ** 2 / 2) * noise()
    return gp.Regression(X, y, units=FALL, **options), y


def search(problem, matings=12_000, **options):
    return gp.run(problem, stop=gp.Stop(matings=matings), seed=1, **{"threads": 1} | options)


def printed(result):
    return [(str(each), each.loss) for each in (result.best, *result.front)]


@pytest.mark.parametrize("constant_units", [True, False])
def test_every_formula_is_sound_and_has_the_users_loss(constant_units):
    problem, y = falling(constant_units=constant_units, weights=(weights := np.linspace(1, 3, 60)))
    result = search(problem)
    assert result.best.loss < 0.01 * np.var(y)
    for formula in [*result.front, *(each.formula for each in result.evidence.rivals)]:
        carried = check_sound(problem, FALL, formula)
        assert constant_units or not any(map(has_dimensions, carried))
        assert formula.loss == pytest.approx(np.average((formula.predict(problem.X) - y) ** 2, weights=weights))


@pytest.mark.parametrize("options", [{"loss": "absolute"}, {"loss": "relative"}, {"loss": "robust"}, {"relax": 0.01}])
def test_other_losses_keep_to_the_units(options):
    problem, y = falling(constant_units=False, **options)
    result = search(problem, 4000)
    assert np.mean((result.best.predict(problem.X) - y) ** 2) < 0.2 * np.var(y)
    for formula in result.front:
        assert not any(map(has_dimensions, check_sound(problem, FALL, formula)))
        assert formula.loss == pytest.approx(problem._scored(formula).loss)


def test_a_law_with_no_group_is_one_constant_and_may_have_a_cube_root():
    X = table(["G", "M", "T"], 12)
    y = np.cbrt(X["G"] * X["M"] * X["T"] ** 2 / (4 * np.pi**2)) * noise(12)
    units = {"G": "m^3/(kg*s^2)", "M": "kg", "T": "s", "y": "m"}
    problem = gp.Regression(X, y, units=units, constant_units=False)
    best = search(problem, 2000).best
    assert best(8, 27, 8) / best(1, 1, 1) == pytest.approx(24, rel=1e-9)
    assert best(1, 1, 1) == pytest.approx((2 * np.pi) ** (-2 / 3), rel=0.02)


def test_fitted_powers_of_groups_stay_balanced_through_the_refit():
    X = table(["rho", "v", "D", "mu", "k"], 80)
    y = 0.023 * X["k"] / X["D"] * (X["rho"] * X["v"] * X["D"] / X["mu"]) ** 0.8 * noise(80, 0.005)
    units = {"rho": "kg/m^3", "v": "m/s", "D": "m", "mu": "Pa*s", "k": "W/(m*K)", "y": "W/(m^2*K)"}
    fit = gp.fit_table(X | {"y": y}, "y", units=units, constant_units=False, stop=gp.Stop(matings=6000), seed=1)
    assert sorted(fit.constants["value"]) == pytest.approx([0.023, 0.8], rel=0.02)
    for formula in fit.model.front:
        assert check_sound(gp.Regression(X, y, units=units), units, formula) == []


def test_celsius_counts_from_absolute_zero():
    X = table(["n", "V", "R"]) | {"T": np.linspace(-50, 300, 60)}
    units = {"n": "mol", "V": "L", "R": "J/(mol*K)", "T": "°C", "y": "kPa"}
    problem = gp.Regression(X, X["n"] * X["R"] * (X["T"] + 273.15) / X["V"], units=units, constant_units=False)
    best = search(problem, 2000).best
    assert "(T + 273.15)" in str(best)
    assert best(n=2, V=4, R=8, T=1000) == pytest.approx(4 * 1273.15)


def test_a_missing_quantity_becomes_a_constant_with_its_unit():
    X, units = table("Lm"), {"L": "m", "m": "kg", "y": "s"}
    problem = gp.Regression(X, 2.006 * np.sqrt(X["L"]), units=units)
    best = search(problem, 2000).best
    assert (str(best), check_sound(problem, units, best)) == ("2.006*sqrt(L)", ["s/m^0.5"])


def test_rows_on_which_the_divisor_is_zero_still_count():
    X = table("ma", low=-2)
    X["a"][:5] = 0
    y = X["m"] * X["a"] + 0.1 * (X["a"] == 0)
    problem = gp.Regression(X, y, units={"m": "kg", "a": "m/s^2", "y": "N"}, constant_units=False)
    best = search(problem, 2000).best
    assert (str(best), best.loss) == ("m*a", pytest.approx(0.01 * 5 / 60))


def test_units_find_a_law_that_a_few_rows_alone_do_not():
    X = table(["q", "E", "m", "w", "u"], 14)
    y = X["q"] * X["E"] / (X["m"] * (X["w"] ** 2 + X["u"] ** 2)) * noise(14)
    units = {"q": "C", "E": "V/m", "m": "kg", "w": "1/s", "u": "1/s", "y": "m"}
    far = np.random.default_rng(3).uniform(0.1, 30, (50, 5))
    law = far[:, 0] * far[:, 1] / (far[:, 2] * (far[:, 3] ** 2 + far[:, 4] ** 2))
    np.testing.assert_allclose(search(gp.Regression(X, y, units=units), 20_000).best.predict(far), law, rtol=0.05)


def test_a_limit_on_the_loss_ends_the_run_with_a_sound_formula():
    problem, y = falling(constant_units=False, max_size=25)
    result = gp.run(problem, stop=gp.Stop(loss=0.01 * np.var(y), matings=100_000), seed=1, threads=1)
    assert result.best.loss <= 0.01 * np.var(y)
    assert result.matings < 100_000
    assert max(each.size for each in result.front) <= 25


@pytest.mark.parametrize("plan", [None, gp.Islands(gp.SteadyState(capacity=50), count=4, every_rounds=2)])
def test_a_resumed_run_on_two_threads_equals_an_unbroken_one(plan, tmp_path):
    problem, path = falling()[0], tmp_path / "run"
    search(problem, 4000, plan=plan, checkpoint=path)
    resumed = search(problem, 9000, plan=plan, checkpoint=path, resume=True, threads=2)
    assert printed(resumed) == printed(search(problem, 9000, plan=plan))
    with pytest.raises(ValueError, match="units"):
        search(falling(constant_units=False)[0], 9500, plan=plan, checkpoint=path, resume=True)


def test_a_cluster_gives_what_one_process_gives():
    distributed = pytest.importorskip("distributed")
    problem = falling()[0]
    options = {
        "n_workers": 1,
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster:
        remote = gp.run(problem, stop=gp.Stop(matings=9000), seed=1, scheduler=cluster)
    assert printed(remote) == printed(search(problem, 9000))


def test_units_go_with_constraints():
    problem, _ = falling(constant_units=False, constraints=[gp.Increasing("t")])
    for formula in search(problem, 4000).front:
        assert not any(map(has_dimensions, check_sound(problem, FALL, formula)))
        assert (np.diff(formula(2.0, 1.0, np.linspace(1, 3, 50), 3.0)) >= -1e-12).all()


@pytest.mark.parametrize("constant_units", [True, False])
def test_units_go_with_an_unknown_function(constant_units):
    X, units = table("hvt"), {"h": "m", "v": "m/s", "t": "s", "y": "m"}
    y = X["h"] + 2.3 * X["v"] * X["t"]
    problem = gp.Regression(X, y, form="h + f(v, t)", units=units, constant_units=constant_units)
    result = search(problem, 3000)
    assert result.best.loss < 1e-12
    for formula in result.front:
        carried = check_sound(problem, units, formula)
        assert constant_units or not carried


@pytest.mark.parametrize("primitives", [["add", "mul"], ["add", "mul", "div"], ["sub", "mul", "div", "sqrt"]])
def test_formulas_from_groups_keep_to_the_primitives(primitives):
    X, units = table("Lgh"), {"L": "m", "g": "m/s^2", "h": "m", "y": "s"}
    problem = gp.Regression(X, 6.3 * np.sqrt(X["L"] / X["g"]), units=units, primitives=primitives)
    result = search(problem, 3000)
    assert (result.best.loss < 1e-12) == ("sqrt" in primitives)
    for formula in result.front:
        check_sound(problem, units, formula)
        assert {node.label for node in formula.root.walk() if node.kind == "function"} <= set(primitives)


def test_a_saved_model_of_an_unknown_basis_is_refused():
    kind = falling()[0]._kind()
    kind.check_genomes(genomes := kind.unpack(kind.pack(kind.stored(kind.first_guesses()))))
    records_at(genomes, 0, TAG)["basis"] = 9
    with pytest.raises(ValueError, match="basis"):
        kind.check_genomes(genomes)

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import asyncgp as gp
from asyncgp.cli import main
from asyncgp.sklearn import SymbolicRegressor

STOP = gp.Stop(matings=2000)


@pytest.fixture
def trips():
    random = np.random.default_rng(0)
    speed, mass = random.uniform(20, 120, 30), random.uniform(800, 2000, 30)
    return pd.DataFrame({"speed": speed, "mass": mass, "distance": speed**2 / 180 * random.normal(1, 0.01, 30)})


def units_of(table, target, units="header", **options):
    found = gp.TableSearch(table, target, units=units, **options).problem._units
    return [*map(str, found.inputs), str(found.target)]


@pytest.mark.parametrize(
    "header",
    [
        "speed (km/h),mass [kg],distance (m)",
        "speed,mass,distance\nkm/h,kg,m",
        "speed,mass,distance\n[km/h],(kg),in m",
    ],
)
def test_a_file_may_state_its_units(header, trips, tmp_path):
    (path := tmp_path / "trips.csv").write_text(f"{header}\n{trips.to_csv(header=False, index=False)}")
    assert units_of(path, 3) == ["km/h", "kg", "m"]
    assert units_of(path, 3, {"Speed": "mph"}) == ["mph", "kg", "m"]


def test_a_workbook_may_have_a_row_of_units(trips, tmp_path):
    pd.DataFrame([["km/h", "kg", "m"], *trips.to_numpy().tolist()], columns=trips.columns).to_excel(
        path := tmp_path / "trips.xlsx", index=False
    )
    assert units_of(path, "distance") == ["km/h", "kg", "m"]


def test_cells_and_dates_bring_their_units_and_the_rest_are_pure_numbers(trips):
    table = trips.assign(
        mass=[f"{each:.0f} kg" for each in trips["mass"]],
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(30) ** 2 % 37, "D"),
        road=["wet", "dry"] * 15,
    ).rename(columns={"speed": "speed (0-120)"})
    assert units_of(table, "distance", {"distance": "m"}) == ["", "kg", "day", "", "m"]
    notes = " ".join(gp.TableSearch(table, "distance", units={"distance": "m"}).notes)
    assert "Taken as pure numbers: speed (0-120)." in notes
    assert "Some constant must carry a unit" in notes


def test_a_column_that_never_changes_stays_if_it_is_given_a_unit(trips):
    units = {"speed": "km/h", "g": "m/s^2", "distance": "m"}
    table = trips.drop(columns="mass").assign(g=9.81)
    fit = gp.fit_table(table, "distance", units=units, constant_units=False, stop=STOP, seed=1)
    assert fit.best(speed=60, g=2 * 9.81) == pytest.approx(10, rel=0.02)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"units": "header"}, "'distance' has no unit"),
        ({"units": {"distance": "m", "sped": "km/h"}}, "did you mean 'speed'"),
        ({"units": {"distance": "m", "mass": "kg"}, "constant_units": False}, "none involves length"),
    ],
)
def test_a_tables_units_are_checked(options, cause, trips):
    with pytest.raises(ValueError, match=cause):
        gp.TableSearch(trips, "distance", **options)


def test_the_command_prints_saves_and_reports_units(trips, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    trips.to_csv("trips.csv", index=False)
    fit = ["fit", "trips.csv", "--target", "distance", "--units", "speed=km/h,mass=kg,distance=m"]
    fit += ["--matings", "2000", "--seed", "1"]
    assert main([*fit, "--save", "model.json", "--report", "report.html"]) == 0
    assert "m*h^2/km^2" in capsys.readouterr().out
    assert "m*h^2/km^2" in (tmp_path / "report.html").read_text()
    assert main([*fit, "--json"]) == 0
    assert [each["unit"] for each in json.loads(capsys.readouterr().out)["constants"]] == ["m*h^2/km^2"]
    assert main(["export", "model.json", "--to", "python"]) == 0
    assert "in km/h" in capsys.readouterr().out
    assert main([*fit, "--no-constant-units"]) != 0
    assert "gives the target's (m)" in capsys.readouterr().err


def test_the_estimator_takes_units(trips):
    units = {"speed": "km/h", "mass": "kg", "distance": "m"}
    model = clone(SymbolicRegressor(units=units, max_time=None, max_matings=2000, random_state=1))
    model.fit(trips[["speed", "mass"]], trips["distance"])
    assert model.constants_["unit"].tolist() == ["m*h^2/km^2"]


def test_a_name_that_a_form_repeats_has_one_unit():
    t = np.linspace(0.5, 12, 20)
    table = {"t": t, "conc": 9 * 1.5 / 1.4 * (np.exp(-0.1 * t) - np.exp(-1.5 * t))}
    form = gp.Form("C*ka/(ka - ke)*(exp(-ke*t) - exp(-ka*t))", start={"ka": 1, "ke": 0.2})
    constants = gp.fit_table(table, "conc", form=form, units={"t": "h", "conc": "mg/L"}).constants
    assert dict(zip(constants["name"], constants["unit"], strict=True)) == {"C": "mg/L", "ka": "1/h", "ke": "1/h"}


def test_a_fitted_exponent_and_an_exact_number_have_their_units():
    x = np.linspace(1, 3, 20)
    table = {"x": x, "y": 3 * x**1.25 + np.log(x)}
    constants = gp.fit_table(table, "y", form="a*x**b + c*log(x/1)", units={"x": "s", "y": "m"}).constants
    assert constants[["name", "unit"]].to_numpy().tolist() == [["a", "m/s^1.25"], ["b", ""], ["c", "m"], ["1", "s"]]


def test_constants_that_differ_by_group_have_their_units():
    random = np.random.default_rng(0)
    spring, x = np.repeat(list("abcd"), 10), random.uniform(1, 5, 40)
    force = np.repeat([2.0, 3.0, 4.5, 6.0], 10) * x * random.normal(1, 0.01, 40)
    table = {"spring": spring, "x": x, "force": force}
    fit = gp.fit_table(table, "force", groups="spring", units={"x": "cm", "force": "N"}, stop=STOP, seed=1)
    assert fit.constants["unit"].tolist() == ["N/cm"] * 5


def test_the_zero_of_a_scale_and_a_cube_root_are_exact_and_not_estimates():
    random = np.random.default_rng(0)
    T, k, V = random.uniform([-50, 1, 1], [300, 3, 9], (30, 3)).T
    table = {"T": T, "k": k, "V": V, "y": 0.7 * k * (T + 273.15) * np.cbrt(V) * random.normal(1, 0.01, 30)}
    units = {"T": "°C", "k": "W/(m*K)", "V": "m^3", "y": "W"}
    constants = gp.fit_table(table, "y", units=units, constant_units=False, stop=STOP, seed=1).constants
    assert constants[["name", "unit"]].to_numpy().tolist() == [["c1", ""], ["273.15", "degC"]]


def test_words_that_mean_the_same_cancel():
    table = {"price": [1, 2, 3, 4], "sold": [3, 1, 4, 7], "y": [2.4, 1.6, 9.6, 22.4]}
    fit = gp.fit_table(table, "y", form="c*price*sold", units={"price": "$/item", "sold": "items", "y": "k$"})
    assert fit.constants["unit"].tolist() == ["1000"]

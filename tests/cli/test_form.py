import json

import numpy as np
import pandas as pd
import pytest

CONC = np.linspace(0.05, 2, 20)
RATE = 200 * CONC / (0.3 + CONC) + np.random.default_rng(0).normal(0, 0.5, 20)


@pytest.fixture
def fit(command, tmp_path):
    pd.DataFrame({"conc": CONC, "rate": RATE}).to_csv(tmp_path / "enzyme.csv", index=False)
    return lambda *arguments: command("fit", "enzyme.csv", "--target", "rate", *arguments)


def test_a_form_is_fitted_saved_and_reported(fit, command, tmp_path):
    outcome = fit("--form", "Vm*conc/(K + conc)", "--save", "model.json", "--report", "page.html")
    assert outcome.status == 0
    assert "Its constants, in Vm*conc/(K + conc)" in outcome.out
    assert "matings" not in outcome.out + (tmp_path / "page.html").read_text()
    assert "conc" in command("export", "model.json", "--to", "c").out


def test_starts_bounds_and_fixed_values(fit):
    details = ("--start", "Vm=1", "--bounds", "K=0.4:,Vm=:1000", "--fixed", "n=1")
    constants = json.loads(fit("--form", "Vm*conc**n/(K + conc)", *details, "--json").out)["constants"]
    shape = CONC / (0.4 + CONC)
    assert {each["name"]: each["value"] for each in constants} == pytest.approx(
        {"Vm": shape @ RATE / (shape @ shape), "K": 0.4}
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--start", "K=1"), "--start is for the constants of a --form"),
        (("--form", "a*conc", "--bounds", "a=1:0"), "low below its high"),
        (("--form", "a*Conc"), "did you mean 'conc'"),
    ],
)
def test_mistakes_are_named(fit, arguments, cause):
    outcome = fit(*arguments)
    assert outcome.status == 2
    assert cause in outcome.err

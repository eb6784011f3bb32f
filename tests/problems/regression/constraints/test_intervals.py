"""Prediction intervals under `Within`."""

import numpy as np
import pytest

import asyncgp as gp

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0, 3, 80)
READINGS = X**2 + RANDOM.normal(0, 0.5, 80)
ROWS = {"x": np.linspace(0.05, 2.9, 20)}


def model_of(y, limit):
    return gp.fit_table({"x": X, "y": y}, "y", form="a*x**2", constraints=[limit] if limit else []).model


@pytest.mark.parametrize(("sign", "limit"), [(1, gp.Within(0, None)), (-1, gp.Within(-50, 0))])
def test_an_interval_stops_at_the_limit_also_once_saved(sign, limit, tmp_path):
    free = sign * np.array(model_of(sign * abs(READINGS), None).predict_interval(ROWS))
    model_of(sign * abs(READINGS), limit).save(tmp_path / "model.json")
    limited = sign * np.array(gp.Model.load(tmp_path / "model.json").predict_interval(ROWS))
    assert free.min() < -0.1
    np.testing.assert_allclose(limited, free.clip(0), atol=0.01)
    assert limited.min() == 0


def test_a_limit_holds_only_over_its_range():
    low, _ = model_of(abs(READINGS), gp.Within(0, None, over={"x": (0.3, 3)})).predict_interval({"x": [0.2, 0.4]})
    assert low[0] < low[1] == 0


def test_readings_that_pass_the_limit_are_still_covered():
    low, _ = model_of(READINGS, gp.Within(0, None)).predict_interval(ROWS)
    assert low[0] < np.quantile(READINGS[X < 0.5], 0.1) < 0

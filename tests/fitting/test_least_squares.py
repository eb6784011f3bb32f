import numpy as np
import pytest
from scipy import optimize

import asyncgp as gp
from asyncgp.fitting._curve import Curve
from asyncgp.fitting._least_squares import fit_constants


def fitted(text, x, y, sigma=1.0):
    curve = Curve(gp.Formula.parse(text, ["x"]), x[:, None])
    return fit_constants(curve, lambda p: ((p - y) / sigma, np.ones(len(x)) / sigma), curve.start)


@pytest.mark.parametrize("rows", [12, 20_000])
def test_constants_and_covariance_are_those_of_curve_fit(rows):
    x, sigma = np.linspace(0.1, 5, rows), np.linspace(0.5, 2, rows)
    y = 200 * x / (0.7 + x) + np.random.default_rng(0).normal(0, sigma)
    constants, covariance = optimize.curve_fit(lambda x, a, b: a * x / (b + x), x, y, [150, 1], sigma, ftol=1e-14)
    estimate = fitted("150*x/(1 + x)", x, y, sigma)
    np.testing.assert_allclose(estimate.constants, constants, rtol=1e-7)
    np.testing.assert_allclose(estimate.covariance, covariance, rtol=1e-5)


def test_a_constant_that_the_data_do_not_determine_has_an_infinite_variance():
    x = np.linspace(1, 2, 20)
    estimate = fitted("2*(3*x) + 1", x, 5 * x + np.sin(9 * x))
    assert np.isinf(estimate.covariance.diagonal()).tolist() == [True, True, False]
    assert estimate.covariance[2, 2] == pytest.approx(np.polyfit(x, 5 * x + np.sin(9 * x), 1, cov=True)[1][1, 1])


@pytest.mark.parametrize("unit", [1e-150, 1e12, 1e150])
@pytest.mark.parametrize("text", ["0*x + 0", "1*x + 1"])
def test_units_do_not_matter(text, unit):
    x = np.linspace(1, 2, 20)
    np.testing.assert_allclose(fitted(text, x, unit * (3 * x + 2)).constants, [3 * unit, 2 * unit])


def test_a_phase_far_from_zero_is_found():
    x = 1.7e9 + np.linspace(0, 6, 30)
    assert fitted("sin(x - 1700000000.3)", x, np.sin(x - 1700000000.5)).constants == pytest.approx(
        1700000000.5, abs=1e-5
    )


def test_a_start_that_is_not_finite_is_refused():
    with pytest.raises(ValueError, match="must be finite on every row"):
        fitted("log(x - 3)", np.ones(3), np.ones(3))

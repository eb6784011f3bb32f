"""The block algebra of a mixed model, against the same model written with one dense covariance."""

import numpy as np
import pytest
from scipy import optimize, stats

from asyncgp.fitting._group_curve import GroupCurve
from asyncgp.fitting._mixed import Effects, MixedProblem, fit_effects
from asyncgp.trees._vocabulary import BUILT_IN
from asyncgp.trees.formulas._parsing import parse

COUNTS = np.array([1, 2, 9, 4, 12, 7, 3, 8])
CODES = np.arange(len(COUNTS)).repeat(COUNTS)


def fitted(text, x, y, start, ratios, by_factors=(False, False, False)):
    curve = GroupCurve(parse(text, ("x", "a", "b", "c"), BUILT_IN)[0], BUILT_IN, x[:, np.newaxis], COUNTS)
    endless, start = np.full(3, np.inf), np.array(start, float)
    problem = MixedProblem(curve, lambda values: (values - y, np.ones(len(y))), len(y), abs(start), (-endless, endless))
    own = np.tile(start, (len(COUNTS), 1))
    return fit_effects(problem, Effects(start, own, np.array(ratios), endless > 0, np.array(by_factors)), 300, 1e-9)


@pytest.fixture(scope="module")
def parabolas():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, len(CODES))
    y = random.normal(3, 2, 8)[CODES] + random.normal(1, 0.8, 8)[CODES] * x + 0.5 * x**2 + random.normal(0, 0.4, len(x))
    return x, y, fitted("a + b*x + c*x**2", x, y, [1, 1, 1], [1.0, 1.0, 0.0])


def dense(x, ratios):
    """The fixed design, the scaled random one, and the targets' covariance over the noise's variance."""
    indicators = np.eye(len(COUNTS))[CODES]
    random = np.hstack([ratios[0] * indicators, ratios[1] * indicators * x[:, np.newaxis]])
    return np.vander(x, 3, increasing=True), random, np.eye(len(x)) + random @ random.T


def generalised_least_squares(x, y, ratios):
    fixed, _, covariance = dense(x, ratios)
    information = fixed.T @ np.linalg.solve(covariance, fixed)
    shared = np.linalg.solve(information, fixed.T @ np.linalg.solve(covariance, y))
    return shared, information, y - fixed @ shared


def test_the_constants_are_the_best_linear_unbiased_ones(parabolas):
    x, y, found = parabolas
    ratios = found.effects.ratios
    (_, random, covariance), (shared, information, left) = dense(x, ratios), generalised_least_squares(x, y, ratios)
    departures = (random.T @ np.linalg.solve(covariance, left)).reshape(2, -1).T * ratios[:2]
    assert found.effects.shared == pytest.approx(shared, rel=1e-4)
    assert found.effects.own[:, :2] == pytest.approx(shared[:2] + departures, abs=1e-4)
    assert found.covariance == pytest.approx(np.linalg.inv(information), rel=1e-4)


def test_the_nats_are_those_of_the_marginal_density(parabolas):
    x, y, found = parabolas
    fixed, _, covariance = dense(x, found.effects.ratios)
    density = stats.multivariate_normal(fixed @ found.effects.shared, found.variance * covariance).logpdf(y)
    assert found.nats + len(y) * np.log(2 * np.pi * np.e) / 2 == pytest.approx(-density, abs=1e-4)


def test_the_variances_maximise_the_restricted_likelihood(parabolas):
    x, y, found = parabolas

    def restricted(logarithms):
        covariance = dense(x, np.exp(logarithms))[2]
        _, information, left = generalised_least_squares(x, y, np.exp(logarithms))
        determinants = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(information)[1]
        return (len(y) - 3) * np.log(left @ np.linalg.solve(covariance, left)) + determinants

    assert found.effects.ratios[:2] == pytest.approx(np.exp(optimize.minimize(restricted, [0.0, 0.0]).x), rel=2e-3)


def test_the_leverages_give_the_errors_of_rows_left_out(parabolas):
    x, y, found = parabolas
    fixed, _, covariance = dense(x, found.effects.ratios)
    precision = np.linalg.inv(covariance + 1e7 * fixed @ fixed.T)  # a flat prior on the shared constants
    left_out = precision @ y / np.diag(precision)
    assert -found.errors / (1 - found.leverages(COUNTS)) == pytest.approx(left_out, abs=2e-3)


def test_a_curve_that_bends_ends_at_the_mode_of_its_penalised_squares():
    random = np.random.default_rng(1)
    x = random.uniform(0, 5, len(CODES))
    y = 8 * np.exp(-0.7 * random.lognormal(0, 0.4, 8)[CODES] * x) + 1 + random.normal(0, 0.1, len(x))
    effects = fitted("a*exp(-b*x) + c", x, y, [5, 0.3, 0.5], [0.0, 1.0, 0.0], (False, True, False)).effects

    def residuals(values):
        (a, b, c), scores = values[:3], values[3:]
        return np.append(a * np.exp(-b * np.exp(effects.ratios[1] * scores)[CODES] * x) + c - y, scores)

    mode = optimize.least_squares(residuals, [8, 0.7, 1, *np.zeros(8)], xtol=1e-14, ftol=1e-14).x
    assert effects.shared == pytest.approx(mode[:3], rel=1e-4)
    assert effects.own[:, 1] == pytest.approx(mode[1] * np.exp(effects.ratios[1] * mode[3:]), rel=1e-4)

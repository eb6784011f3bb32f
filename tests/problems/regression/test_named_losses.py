import numpy as np
import pytest
from scipy import optimize, special
from sklearn.metrics import mean_poisson_deviance

import asyncgp as gp

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0, 10, 40)
LAW = 30 * np.exp(-0.4 * X)


def huber(y, predictions):
    threshold = 0.05 * np.median(abs(y - np.median(y)))
    return np.mean(special.huber(threshold, y - predictions)) / threshold


@pytest.mark.parametrize(
    ("loss", "y", "reference"),
    [
        ("relative", LAW * RANDOM.lognormal(0, 0.03, 40), lambda y, predictions: np.mean((predictions / y - 1) ** 2)),
        ("poisson", RANDOM.poisson(LAW), mean_poisson_deviance),
        ("robust", LAW + RANDOM.normal(0, 0.3, 40) + 20 * (np.arange(40) < 4), huber),
    ],
)
def test_a_search_reports_the_named_loss_and_ends_at_its_optimum(loss, y, reference):
    best = gp.run(gp.Regression(X, y, loss=loss), stop=gp.Stop(matings=10_000), seed=1).best
    assert best.loss == pytest.approx(reference(y, best(X)))
    found = optimize.minimize(lambda c: reference(y, c[0] * np.exp(-c[1] * X)), [30, 0.4], method="Nelder-Mead")
    assert best.loss < 1.01 * found.fun
    assert np.sqrt(np.mean((best(X) - LAW) ** 2)) < np.sqrt(np.mean((y - LAW) ** 2))


def test_sigma_weighs_each_row_by_its_precision():
    sigma = 0.1 * LAW
    y = LAW + RANDOM.normal(0, sigma)
    values = optimize.curve_fit(lambda x, a, b: a * np.exp(-b * x), X, y, [30, 0.4], sigma)[0]
    formula = gp.refit(gp.Regression(X, y, sigma=sigma), "20*exp(-0.3*x0)")
    assert formula(X) == pytest.approx(values[0] * np.exp(-values[1] * X), rel=1e-5)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"loss": "relative"}, "y is 0.0 in row 1.*divides"),
        ({"loss": "poisson"}, "y is -1.0 in row 2.*not negative"),
        ({"loss": "robust", "relax": 0.1}, "robust loss.*intervals"),
        ({"sigma": [1, 0, 1]}, "sigma is 0.0 in row 1"),
        ({"sigma": 1, "weights": [1, 1, 1]}, "cannot go with weights"),
        ({"sigma": 1, "loss": "absolute"}, "cannot go with loss='absolute'"),
    ],
)
def test_what_makes_no_sense_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        gp.Regression([1, 2, 3], [1, 0, -1], **settings)

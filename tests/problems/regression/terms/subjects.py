"""Tables, and losses in plain numpy, for testing the default search."""

import numpy as np
import pytest

import asyncgp as gp

SMALL = gp.SteadyState(capacity=40, only_if_better=True)


def pinball(prediction, target):
    return max(0.8 * (target - prediction), 0.2 * (prediction - target))


ROW_LOSSES = {
    "squared": lambda p, t: (p - t) ** 2,
    "absolute": lambda p, t: abs(p - t),
    "exponential": lambda p, t: np.expm1(abs(p - t) * np.log(2)),
    "logistic": lambda p, t: np.logaddexp(0, p * (1 - 2 * t)),
    pinball: lambda p, t: np.maximum(0.8 * (t - p), 0.2 * (p - t)),
}


def inputs(rows=100, columns=3, seed=0):
    return np.random.default_rng(seed).uniform(1, 5, (rows, columns))


def search(problem, matings=3000, plan=None, **options):
    return gp.run(problem, plan, stop=gp.Stop(matings=matings), **{"seed": 1, "threads": 1} | options)


def solve(X, y, within=1e-9, **settings):
    """The best formula once its error is this share of the targets' spread. The budget is far more than is needed."""
    stop = gp.Stop(loss=(within * np.std(y)) ** 2, matings=1_000_000)
    best = gp.run(gp.Regression(X, y, **settings), stop=stop, seed=1, threads=1).best
    assert best.loss <= stop.loss
    return best


def check_front(result, X, y, loss="squared", weights=None):
    """Each formula's text, read back, has the size and the loss that were reported."""
    assert result.best in result.front
    for formula in result.front:
        again = gp.Formula.parse(str(formula), formula.variables)
        expected = np.average(ROW_LOSSES[loss](again.predict(X), y), weights=weights)
        assert (formula.size, formula.loss) == (again.size, pytest.approx(expected, rel=1e-8, abs=1e-24))

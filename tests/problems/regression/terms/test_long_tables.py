"""What shows only in a few rows of a long table, or only in all of them together."""

import numpy as np
import pytest

import asyncgp as gp
from asyncgp.problems.regression.terms._samples import _priority_sample
from tests.problems.regression.terms.subjects import check_front, search


@pytest.mark.parametrize("seed", range(5))
def test_a_rare_class_gets_its_law(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(200_000, 2))
    y = random.logistic(size=len(X)) < 2 * X[:, 0] - 8.3
    best = search(gp.Regression(X, y, loss="logistic"), 5000).best
    assert best.used_variables == ("x0",)
    np.testing.assert_allclose(best(np.array([1.0, 3.0]), 0), [-6.3, -2.3], atol=0.3)


@pytest.mark.parametrize("law", [lambda x, z: 0.1 * x, lambda x, z: 0.02 * x, lambda x, z: 0.1 * x * z])
def test_a_faint_law_is_found_under_noise(law):
    random = np.random.default_rng(0)
    X = random.normal(size=(200_000, 2))
    best = search(gp.Regression(X, law(*X.T) + random.normal(size=len(X))), 5000).best
    assert np.std(best.predict(X) - law(*X.T)) < 0.25 * np.std(law(*X.T))


@pytest.mark.parametrize("effect", [lambda x: 1000, lambda x: 50 * x**2, lambda x: 1e-3])
def test_forty_flagged_rows_get_their_term(effect):
    random = np.random.default_rng(0)
    x, flag = random.uniform(1, 5, 100_000), random.permutation(100_000) < 40
    y = 2 * x + effect(x) * flag
    best = search(gp.Regression({"x": x, "flag": flag}, y), 10_000).best
    np.testing.assert_allclose(best(x, flag), y, rtol=1e-9)


@pytest.mark.parametrize("max_size", [120, 13])
def test_the_linear_fit_on_all_rows_is_a_candidate_within_the_size_limit(max_size):
    random = np.random.default_rng(0)
    X = random.normal(7, 1, size=(100_000, 12))
    y = X[:, :8] @ (0.02 * np.arange(2, 10) * (-1) ** np.arange(8)) + 3 + random.normal(size=len(X))
    result = gp.run(gp.Regression(X, y, max_size=max_size), stop=gp.Stop(matings=1), seed=0)
    design = np.c_[X[:, : 8 if max_size == 120 else 0], X[:, 5:8], np.ones(len(X))]
    assert result.best.loss < 1.0001 * np.mean((design @ np.linalg.lstsq(design, y)[0] - y) ** 2)
    assert result.best.size <= max_size
    check_front(result, X, y)


def test_a_priority_sample_estimates_a_sum_without_bias():
    random = np.random.default_rng(0)
    values, sizes = random.normal(3, 1, 500), random.pareto(1, 500) + 1
    samples = [_priority_sample(random, sizes, 50) for _ in range(2000)]
    assert np.mean([values[rows] @ weights for rows, weights in samples]) == pytest.approx(values.sum(), rel=0.015)
    assert all(sizes.argmax() in rows for rows, _ in samples)

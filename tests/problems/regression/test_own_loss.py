import fractions
import math
import pickle

import cloudpickle
import numpy as np
import pytest

import asyncgp as gp
from tests import reference


def pinball(prediction, target):
    return max(0.9 * (target - prediction), 0.1 * (prediction - target))


def search(problem, rounds=10, **options):
    return gp.run(problem, gp.SteadyState(capacity=100), stop=gp.Stop(rounds=rounds), seed=1, **options)


@pytest.mark.parametrize(("rows", "classic"), [(1, True), (37, True), (64, False), (5003, False)])
def test_each_reported_loss_is_the_mean_over_the_rows(rows, classic):
    X, y = reference.noisy_table(rows)
    for formula in search(gp.Regression(X, y, loss=pinball, classic=classic), rounds=3).front:
        assert formula.loss == pytest.approx(np.mean(list(map(pinball, formula.predict(X), y))), rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("classic", [True, False])
def test_the_search_follows_the_loss_to_a_quantile(classic):
    y = np.random.default_rng(0).uniform(0, 4, 200)
    problem = gp.Regression(np.ones(200), y, loss=pinball, primitives=["add"], max_size=3, classic=classic)
    assert search(problem, rounds=30).best(1) == pytest.approx(np.quantile(y, 0.9), abs=0.1)


def test_a_capped_loss_does_not_hide_a_prediction_that_is_not_finite():
    problem = gp.Regression([0.0, 1.0], [9.0, 1.0], loss=lambda p, t: 1.0 if abs(p) < math.inf else 0.0, classic=True)
    assert {formula.loss for formula in search(problem, initial=["log(x0 - 2)", "1 / 0"]).front} == {1.0}


def test_a_loss_may_be_negative_and_undefined_in_places():
    x = np.linspace(1, 3, 20)
    problem = gp.Regression(x, 10 * x * x, loss=lambda p, t: p - t * math.log(p), classic=True)
    best = search(problem).best
    assert best.loss == pytest.approx(np.mean(best(x) - 10 * x * x * np.log(best(x))))
    assert best.loss < -100


def test_one_result_for_any_threads_and_after_pickling():
    problem = gp.Regression(*reference.noisy_table(3000), loss=pinball, classic=True)
    assert search(problem, 3, threads=1) == search(pickle.loads(cloudpickle.dumps(problem)), 3, threads=2)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"loss": lambda error: error}, r"must take \(prediction, target\)"),
        ({"loss": lambda p, t: float(fractions.Fraction(p))}, "must compile, but its use of 'Fraction'"),
        ({"loss": lambda p, t: "bad"}, "must compile, but .* from numbers to a number"),
        ({"loss": pinball, "relax": 0.1}, "cannot go with intervals"),
    ],
)
def test_a_bad_loss_is_refused_when_defined(settings, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        gp.Regression([1, 2], [1, 2], **settings)


def best_of(X, y, loss, matings=20_000):
    return gp.run(gp.Regression(X, y, loss=loss), stop=gp.Stop(matings=matings), seed=1, threads=1).best


@pytest.mark.parametrize(
    ("loss", "link"),
    [(lambda p, t: p - t * math.log(p), lambda y: y), (lambda p, t: math.exp(p) - t * p, np.log)],
    ids=["of the mean", "of its logarithm"],
)
def test_a_poisson_loss_gives_the_exact_constant(loss, link):
    x = np.arange(1.0, 5)
    np.testing.assert_allclose(best_of(x, 414 * x, loss)(x + 4), link(414 * (x + 4)), rtol=1e-5)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 1000), (1e-6, -3), (1e9, 0)])
def test_adding_to_a_loss_or_scaling_it_changes_nothing(scale, shift):
    def loss(p, t):
        return scale * (p - t) ** 2 + shift

    random = np.random.default_rng(0)
    X = random.uniform(1, 5, (100, 2))
    y = 2 * X[:, 0] * X[:, 1]
    assert str(best_of(X, y + 1.7, loss)) == "2*x0*x1 + 1.7"
    noisy = y + random.normal(0, 1, 100)
    best = best_of(X, noisy, loss)
    assert best == best_of(X, noisy, "squared")
    assert best.loss == pytest.approx(np.mean(loss(best.predict(X), noisy)), rel=1e-12)


@pytest.mark.parametrize("labels", [(-1, 1), (0, 1)])
@pytest.mark.parametrize(
    "loss",
    [lambda p, t: 0.0 if (p > 0) == (t > 0) else p * p + 0.01, lambda p, t: 0.0 if (p > 0) == (t > 0) else 1.0],
    ids=["with a slope", "a count"],
)
def test_a_loss_that_asks_only_for_the_right_side_of_zero_finds_the_boundary(loss, labels):
    X = np.random.default_rng(0).uniform(1, 5, (300, 2))
    best = best_of(X, np.where(X[:, 0] + 2 * X[:, 1] > 7.5, labels[1], labels[0]), loss)
    assert (best.loss, best.size <= 11) == (0, True)


def test_ones_own_log_loss_gives_what_the_named_one_does():
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 2))
    y = random.logistic(size=1000) < 7.7 * X[:, 0] + 1.3
    own = best_of(X, y, lambda p, t: math.log1p(math.exp(p * (1 - 2 * t))))
    assert own.size <= 5
    assert own.loss == pytest.approx(best_of(X, y, "logistic").loss, rel=0.01)

import asyncio
import itertools

import numpy as np
import pandas as pd
import pytest
import trio
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

import asyncgp as gp

RANDOM = np.random.default_rng(0)
X, X_NEW = RANDOM.uniform(1, 3, (2, 400, 2))
NAMES = np.array(["high", "low", "middle"])
STOP = gp.Stop(rounds=12)


def true_class(rows):
    """Bands of a ratio. No straight line parts the middle one from the rest."""
    return NAMES[np.select([rows[:, 0] / rows[:, 1] > 1.25, rows[:, 0] / rows[:, 1] < 0.8], [0, 1], 2)]


Y = np.where(RANDOM.random(400) < 0.1, RANDOM.choice(NAMES, 400), true_class(X))


def mean_log_loss(classifier, y, weights=None):
    return np.mean(
        [
            np.average(np.logaddexp(0, np.where(y == label, -1, 1) * formula.predict(X)), weights=weights)
            for label, formula in zip(classifier.classes[::-1], classifier.formulas[::-1], strict=False)
        ]
    )


@pytest.fixture(scope="module")
def result():
    return gp.run(gp.Classification(X, Y), stop=STOP, seed=1, threads=1)


def test_three_classes_are_told_apart_with_probabilities(result):
    assert result.best.classes == tuple(NAMES)
    assert np.mean(result.best.predict(X_NEW) == true_class(X_NEW)) > 0.9
    scores = np.column_stack([formula.predict(X_NEW) for formula in result.best.formulas])
    np.testing.assert_allclose(result.best.predict_proba(X_NEW), softmax(scores, axis=1))


def test_the_front_holds_the_best_and_its_losses_can_be_recomputed(result):
    assert result.best in result.front
    losses = [log_loss(Y, each.predict_proba(X)) for each in result.front]
    assert [each.loss for each in result.front] == pytest.approx(losses)
    assert all(a.size < b.size and a.loss > b.loss for a, b in itertools.pairwise(result.front))
    assert result.front[0].size == 3


def test_the_budget_is_met_exactly_and_threads_change_nothing(result):
    reports = []
    assert gp.run(gp.Classification(X, Y), stop=STOP, seed=1, threads=2, on_round=reports.append) == result
    assert [each.round for each in reports] == [each.round for each in result.history] == list(range(1, 13))
    assert reports[-1].matings == result.matings
    assert gp.run(gp.Classification(X, Y), stop=gp.Stop(matings=100)).matings == 100


def test_two_classes_are_one_logistic_search_with_weights():
    is_high, weights = Y == "high", RANDOM.uniform(0, 2, 400)
    found = gp.run(gp.Classification(X, pd.Series(is_high), weights=weights), stop=STOP, seed=1)
    alone = gp.run(gp.Regression(X, is_high, weights=weights, loss="logistic"), stop=STOP, seed=1)
    assert found.history == alone.history
    assert found.best.loss == pytest.approx(log_loss(is_high, found.best.predict_proba(X), sample_weight=weights))
    assert found.best.predict(X).dtype == bool


def test_a_refit_reaches_the_optimum_that_scipy_finds():
    is_high, line = Y == "high", gp.Formula.parse("0.1*x0 - 0.1*x1 + 0.1")
    refitted = gp.refit(gp.Classification(X, is_high, primitives=["add", "sub", "mul"]), gp.Classifier([0, 1], [line]))
    rival = minimize(lambda line: log_loss(is_high, expit(X @ line[:2] + line[2])), np.zeros(3), tol=1e-8)
    assert refitted.loss == pytest.approx(rival.fun, abs=1e-9)


def test_a_run_resumes_from_a_file_for_each_class(result, tmp_path):
    problem, path = gp.Classification(X, Y), tmp_path / "run"
    gp.run(problem, stop=gp.Stop(rounds=6), seed=1, checkpoint=path)
    assert gp.run(problem, stop=STOP, checkpoint=path, resume=True).front == result.front
    assert {"run", "run.class-2", "run.class-3"} <= {each.name for each in tmp_path.iterdir()}


def test_asyncio_gives_the_same(result):
    assert asyncio.run(gp.asyncio.evolve(gp.Classification(X, Y), stop=STOP, seed=1)) == result


async def test_a_live_run_takes_classifiers_and_new_rows(result):
    plain = gp.Classifier(NAMES.tolist(), result.front[-1].formulas)
    added = mean_log_loss(plain, Y)
    async with gp.open_run(gp.Classification(X, Y), seed=2, initial=[result.front[1]]) as run:
        run.add(plain)
        async for report in run.rounds:
            if report.best_loss <= added * (1 + 1e-9):
                break
        await run.update(gp.Classification(X, Y[::-1]))
        run.pause()
        assert run.best.loss == pytest.approx(mean_log_loss(run.best, Y[::-1]))
    assert run.ended


async def test_cancelling_and_failing_end_every_search():
    def fail(report):
        if report.round == 9:
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine") as raised:
        await gp.evolve(gp.Classification(X, Y), stop=gp.Stop(seconds=600), on_round=fail)
    assert raised.value.result.rounds >= 9
    with trio.CancelScope() as scope:
        await gp.evolve(gp.Classification(X, Y), stop=gp.Stop(seconds=600), on_round=lambda _: scope.cancel())
    assert scope.cancelled_caught


@pytest.mark.parametrize(
    ("y", "settings", "options", "cause"),
    [
        (["a"] * 400, {}, {}, "has 1 class: 'a'"),
        (X[:, 0], {}, {}, "has 400 classes"),
        (["a", np.nan] * 200, {}, {}, "y is nan in row 1"),
        (pd.Series(["a", None] * 200, dtype="string"), {}, {}, "in row 1"),
        (["a", 1] * 200, {}, {}, "all text or all numbers"),
        (Y[:9], {}, {}, "same number"),
        (Y, {"weights": Y == "low"}, {}, "all have one class"),
        (Y, {"loss": "absolute"}, {}, "loss is for a target of numbers"),
        (Y, {}, {"stop": gp.Stop(rounds=2)}, "rounds must be at least 3"),
        (Y, {}, {"log": True}, "follows one search"),
        (Y, {}, {"initial": ["x0"]}, "must be a Classifier"),
    ],
)
def test_bad_input_is_named(y, settings, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        gp.run(gp.Classification(X, y, **settings), **options)

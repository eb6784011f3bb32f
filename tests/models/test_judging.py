import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import asyncgp as gp
from tests.reference import noisy_table

X, Y = noisy_table(100)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=Y)


def r2(actual, predicted):
    return 1 - np.mean((actual - predicted) ** 2) / np.var(actual)


def unseen_by(search):
    return ~np.isin(X[:, 0], search.problem.X[:, 0])


def with_ones(rows):
    return np.column_stack([rows, np.ones(len(rows))])


def concluded(search, *texts):
    """As if a run had found these formulas, and chosen the last."""
    front = [gp.Formula.parse(text, search.problem.variables) for text in texts]
    result = gp.run(search.problem, stop=gp.Stop(matings=1), seed=1)
    return search.conclude(attrs.evolve(result, best=front[-1], front=front))


def test_held_out_scores_come_from_rows_and_constants_that_never_met():
    search = gp.TableSearch(FRAME, "y")
    result = gp.run(search.problem, stop=gp.Stop(rounds=10), seed=1)
    fit, unseen = search.conclude(result), unseen_by(search)
    assert unseen.sum() == 20
    assert fit.scores["holdout_r2"] == pytest.approx(r2(Y[unseen], result.best.predict(X[unseen])))
    slopes = np.linalg.lstsq(with_ones(X[~unseen]), Y[~unseen])[0]
    assert fit.scores["linear_holdout_r2"] == pytest.approx(r2(Y[unseen], with_ones(X[unseen]) @ slopes))
    assert fit.scores["r2"] == pytest.approx(r2(Y, fit.model.predict(FRAME)))
    assert fit.scores["rmse"] == pytest.approx(np.sqrt(fit.best.loss))


@pytest.mark.parametrize(
    ("target", "formula", "verdict"),
    [
        (Y, "a*b + sin(c)", "beats a linear model"),
        (Y, "3*a", "does worse than a linear model"),
        (X[:, 0] + X[:, 1], "a + b", "about as well"),
        (np.sin(1e4 * Y), "a", "Do not rely on it"),
    ],
)
def test_the_verdict(target, formula, verdict):
    assert verdict in concluded(gp.TableSearch(FRAME.assign(y=target), "y"), formula).verdict


def test_a_formula_that_fails_on_a_held_out_row_gives_way():
    frame = FRAME.copy()
    frame.loc[unseen_by(gp.TableSearch(FRAME, "y")).argmax(), "c"] = -1
    fit = concluded(gp.TableSearch(frame, "y"), "a*b", "a*b - log(c)")
    assert (fit.best.used_variables, len(fit.model.front)) == (("a", "b"), 1)
    assert "not finite on every held-out row" in fit.notes[-1]


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_scores_do_not_depend_on_the_unit(scale):
    plain, scaled = (concluded(gp.TableSearch(FRAME * each, "y"), "a").scores for each in (1, scale))
    assert scaled["linear_holdout_r2"] == pytest.approx(plain["linear_holdout_r2"])
    assert scaled["holdout_r2"] == pytest.approx(plain["holdout_r2"])


def test_bounds_are_judged_by_the_share_inside():
    frame = FRAME.drop(columns="y").assign(low=Y - 0.5, high=np.where(X[:, 2] > 4, np.nan, Y + 0.5))
    search = gp.TableSearch(frame, lower="low", upper="high")
    product = X[:, 0] * X[:, 1]
    is_inside = (frame.low <= product) & ~(product > frame.high)
    assert concluded(search, "a*b").scores["holdout_inside"] == pytest.approx(is_inside[unseen_by(search)].mean())


def test_the_share_held_out_can_be_set():
    assert [len(gp.TableSearch(FRAME, "y", holdout=share).problem.X) for share in (0, 0.5)] == [100, 50]
    with pytest.raises(ValueError, match="under two"):
        gp.TableSearch(FRAME, "y", holdout=0.001)


def test_the_final_constants_are_those_of_all_rows_with_their_weights():
    unseen = unseen_by(gp.TableSearch(FRAME, "y"))
    y, weights = Y + 3 * unseen, 1 + 3.0 * unseen
    search = gp.TableSearch(FRAME.assign(y=y, w=weights), "y", weights="w", primitives=["add", "sub", "mul"])
    fit, terms = concluded(search, "2*(a*b) + 3*c + 4"), with_ones(np.column_stack([X[:, 0] * X[:, 1], X[:, 2]]))
    slopes = np.linalg.lstsq(terms * np.sqrt(weights)[:, np.newaxis], y * np.sqrt(weights))[0]
    assert fit.best.loss == pytest.approx(np.average((terms @ slopes - y) ** 2, weights=weights), rel=0.03)
    assert fit.scores["rmse"] == pytest.approx(np.sqrt(fit.best.loss))


@pytest.mark.parametrize("cuts", [[0.5], [0.3, 0.6]])
def test_classes_are_judged_beside_scikit_learns_logistic_regression(cuts):
    labels = np.digitize(Y, np.quantile(Y, cuts))
    search = gp.TableSearch(FRAME.assign(y=labels), "y", classify=True)
    fit, unseen = search.conclude(gp.run(search.problem, stop=gp.Stop(rounds=3), seed=1)), unseen_by(search)
    rival = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-8)).fit(X[~unseen], labels[~unseen])
    expected = log_loss(labels[unseen], rival.predict_proba(X[unseen]))
    assert fit.scores["linear_holdout_log_loss"] == pytest.approx(expected, rel=1e-2)
    assert np.bincount(labels[unseen]).tolist() == (np.bincount(labels) // 5).tolist()


def test_classes_that_no_input_explains_are_not_to_be_relied_on():
    search = gp.TableSearch(FRAME.assign(y=np.arange(100) % 2), "y", loss="logistic")
    fit = search.conclude(gp.run(search.problem, stop=gp.Stop(rounds=2), seed=1))
    assert (fit.model.classes, "Do not rely on it" in fit.verdict) == (("0", "1"), True)


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [("-5", "worse than a logistic"), ("0.1*x - 5", "worse than a logistic"), ("2*x - 7", "about as well")],
)
def test_a_rare_class_is_judged_by_log_loss_and_not_by_accuracy(formula, verdict):
    random = np.random.default_rng(0)
    x = random.normal(size=20_000)
    search = gp.TableSearch({"x": x, "y": random.logistic(size=len(x)) < 2 * x - 7}, "y", classify=True, classic=True)
    classifier = gp.Classifier(search.problem.classes, (gp.Formula.parse(formula, ["x"]),))
    result = attrs.evolve(gp.run(search.problem, stop=gp.Stop(matings=1)), best=classifier, front=[classifier])
    assert verdict in search.conclude(result).verdict


def test_a_target_with_a_detection_limit_is_scored_by_its_distance_from_what_is_known():
    x = np.linspace(0, 10, 100)
    y = 0.5 * x - 3.5 + np.random.default_rng(0).normal(0, 0.02, 100)
    fit = concluded(
        gp.TableSearch({"x": x, "y": ["<0.01" if each < 0.01 else str(each) for each in y]}, "y"), "0.5*x - 3.5"
    )
    errors = np.where(y < 0.01, np.maximum(0, fit.best(x) - 0.01), fit.best(x) - y)
    assert fit.scores["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert "beats a linear model" in fit.verdict

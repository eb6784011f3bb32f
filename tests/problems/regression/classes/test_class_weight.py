import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_sample_weight

import asyncgp as gp
from asyncgp.cli import main
from asyncgp.cli.settings._class_weights import class_weights
from asyncgp.sklearn import SymbolicClassifier

STOP = gp.Stop(matings=6000)


def true_log_odds(X):
    return 1.5 * X[:, 0] * X[:, 1] + 1.2 * X[:, 2] - 5.2


def rare(rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 5))
    return X, random.random(rows) < expit(true_log_odds(X))


X, Y = rare(1000, 3)  # 29 rows are of the rare class


@pytest.mark.parametrize("settings", [{"class_weight": "balanced"}, {"weights": compute_sample_weight("balanced", Y)}])
def test_balancing_a_rare_class_does_not_overfit(settings):
    best = gp.run(gp.Classification(X, Y, **settings), stop=STOP, seed=1).best
    X_new, y_new = rare(50_000, 100)
    truth, weights = expit(true_log_odds(X_new) - logit(y_new.mean())), compute_sample_weight("balanced", y_new)
    own, ideal = (log_loss(y_new, each, sample_weight=weights) for each in (best.predict_proba(X_new), truth))
    assert own < 1.15 * ideal
    assert best.loss == pytest.approx(
        log_loss(Y, best.predict_proba(X), sample_weight=compute_sample_weight("balanced", Y))
    )


@pytest.mark.parametrize("classic", [False, True])
def test_class_weights_multiply_those_of_the_rows(classic):
    weights = np.random.default_rng(0).uniform(0, 1, 1000) * (np.arange(1000) % 9 > 0)
    problem = gp.Classification(X, Y, weights=weights, class_weight={True: 7}, classic=classic)
    best = gp.run(problem, stop=gp.Stop(matings=500), seed=1).best
    assert best.loss == pytest.approx(log_loss(Y, best.predict_proba(X), sample_weight=weights * np.where(Y, 7, 1)))


def test_where_inputs_say_nothing_the_probabilities_are_the_weighted_shares():
    estimator = SymbolicClassifier(class_weight={"a": 6, "c": 0}, max_time=None, max_matings=300, random_state=0)
    rows = np.arange(240.0)[:, np.newaxis] // 4 % 2
    fitted = estimator.fit(rows, list("abbc") * 60)
    np.testing.assert_allclose(fitted.predict_proba(rows[:5]), [[0.75, 0.25, 0]] * 5, atol=0.005)


def test_the_command_line_weighs_the_fit_and_its_scores(tmp_path, capsys):
    table = pd.DataFrame(X, columns=list("abcde")).assign(y=Y.astype(int))
    table.to_csv(tmp_path / "rare.csv", index=False)
    options = ["--target", "y", "--classify", "--class-weight", "1=30", "--matings", "500", "--seed", "1", "--json"]
    main(["fit", str(tmp_path / "rare.csv"), *options, "--save", str(tmp_path / "model.json")])
    summary, chances = json.loads(capsys.readouterr().out), gp.Model.load(tmp_path / "model.json").predict_proba(table)
    expected = log_loss(Y, chances, sample_weight=np.where(Y, 30, 1))
    assert (summary["loss"], summary["log_loss"]) == pytest.approx((expected, expected))
    assert np.average(chances[:, 1], weights=np.where(Y, 30, 1)) > 0.3


def test_labels_on_the_command_line_may_hold_commas_and_equals_signs():
    assert class_weights("<=50K=1, yes, sir = 2.5e1") == {"<=50K": 1, "yes, sir": 25}


@pytest.mark.parametrize(
    ("class_weight", "cause"),
    [
        ("balance", "must be 'balanced' or a mapping"),
        ([1, 2], "must be 'balanced' or a mapping"),
        ({"Yes": 2}, "names 'Yes', but the classes are 'no'"),
        ({"yes": -1}, "weight of the class 'yes'"),
        ({"yes": np.nan}, "weight of the class 'yes'"),
        ({"yes": 0}, "all have one class"),
    ],
)
def test_bad_class_weights_are_named(class_weight, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        gp.Classification(X, np.where(Y, "yes", "no"), class_weight=class_weight)


def test_a_target_of_numbers_has_no_class_weights():
    with pytest.raises(ValueError, match="class_weight is for a target of classes"):
        gp.TableSearch({"x": X[:, 0], "y": X[:, 1]}, "y", class_weight="balanced")

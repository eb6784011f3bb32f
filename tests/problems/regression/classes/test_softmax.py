import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

import asyncgp as gp
from asyncgp.problems.regression.classes import _softmax
from asyncgp.problems.regression.classes._softmax import Labels, fit_softmax, gains_of


def table(classes, rows=400, slope=1.0):
    random = np.random.default_rng(classes)
    X = random.normal(size=(rows, 3))
    y = (slope * X @ random.normal(size=(3, classes)) + random.gumbel(size=(rows, classes))).argmax(axis=1)
    return X, y, Labels(y[:, np.newaxis] == np.arange(classes), random.uniform(0.5, 1.5, rows))


def fitted(X, labels):
    """With one prior for all the columns."""
    design = np.column_stack([np.ones(len(X)), X])
    active, groups = np.ones((labels.scores, design.shape[1]), bool), np.array([0, *[1] * X.shape[1]])
    return fit_softmax(design, labels, active, groups, np.zeros(active.shape), np.full(len(groups), np.nan))


@pytest.mark.parametrize("classes", [2, 4])
def test_the_weights_are_scikit_learns_under_the_chosen_penalty(classes):
    X, y, labels = table(classes)
    posterior = fitted(X, labels)
    rival = LogisticRegression(C=posterior.variances[1], tol=1e-9).fit(X, y, labels.weights)
    np.testing.assert_allclose(posterior.weights[:, 1:], rival.coef_, atol=2e-3)


def test_the_evidence_is_the_integral_over_the_weights(monkeypatch):
    monkeypatch.setattr(_softmax, "_nats_for_straying", lambda *_: 0.0)
    X, y, labels = table(2)
    posterior = fitted(X[:, :1], labels)
    offsets, slopes = np.meshgrid(*[np.linspace(-3, 3, 121)] * 2)
    margins = (offsets[..., np.newaxis] + slopes[..., np.newaxis] * X[:, 0]) * (2 * y - 1)
    priors = norm.logpdf([offsets, slopes], scale=np.sqrt(posterior.variances).reshape(2, 1, 1)).sum(axis=0)
    integral = logsumexp(np.log(expit(margins)) @ labels.weights + priors) + 2 * np.log(0.05)
    assert posterior.nats == pytest.approx(-integral, abs=0.05)


def test_the_penalty_follows_the_strength_of_the_signal():
    weak, strong = (fitted(X, labels).variances[1] for X, _, labels in (table(3, slope=0.1), table(3, slope=4)))
    assert (weak < 0.2, strong > 4) == (True, True)


def test_the_score_test_forecasts_the_gain_in_evidence():
    X, _, labels = table(2, rows=3000, slope=0.2)
    without, design = fitted(X[:, :2], labels), np.column_stack([np.ones(len(X)), X[:, :2]])
    forecast = gains_of(X[:, 2:], design, labels, np.ones((1, 3), bool), without)
    assert forecast.item() == pytest.approx(without.nats - fitted(X, labels).nats, rel=0.1)


def test_log_odds_of_scores_stay_exact_where_a_class_is_all_but_certain():
    scores = np.array([[0.3, -1, 2], [800, 0, -5], [1, 1, 1], [np.inf, 0, 1], [np.nan, 0, 1]])
    classifier = gp.JointClassifier("abc", [gp.Formula.parse(each, ["p", "q", "r"]) for each in "pqr"])
    expected = [[row[k] - logsumexp(np.delete(row, k)) for k in range(3)] for row in scores[:3]]
    np.testing.assert_allclose(classifier.log_odds(scores[:3]), expected)
    np.testing.assert_allclose(classifier.predict_proba(scores), [*softmax(scores[:3], 1), [1, 0, 0], [np.nan] * 3])
    assert classifier.predict(scores).tolist() == ["c", "a", "a", "a", None]

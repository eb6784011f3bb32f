"""Softmax regression with shrunk weights. Two classes need only one score, which makes it logistic regression.

Each group of columns has a Gaussian prior on its weights, and the groups' variances are drawn towards a common one.
All of them are chosen by the evidence, in Laplace's approximation (MacKay, 1992). Importing this loads scipy.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from asyncgp._jit._compile import Array
from asyncgp._support._blas import one_blas_thread
from asyncgp.problems.regression.classes._effort import work_of_a_step

# Columns are standardised, so a weight is log-odds for each standard deviation.
_USUAL_VARIANCE, _OFFSET_VARIANCE = 0.5, 1e4
# As many weights as this would count for: the common variance in a group's, and the usual variance in the common one.
_PULL_ON_A_GROUP, _PULL_ON_ALL = 12.0, 0.25
_MOST_STEPS, _MOST_HALVINGS, _NATS_TO_GO_ON = 40, 30, 0.02


class Labels(NamedTuple):
    """The rows' classes, as evidence."""

    is_class: Array  # rows by classes
    weights: Array  # how many rows each is worth

    @property
    def scores(self) -> int:
        """How many formulas the classes need."""
        classes = self.is_class.shape[1]
        return 1 if classes == 2 else classes

    def log_probabilities(self, scores: Array) -> Array:
        if self.scores == 1:
            scores = np.column_stack([np.zeros(len(scores)), scores])
        scores = scores - scores.max(axis=1, keepdims=True)
        return np.asarray(scores - np.log(np.exp(scores).sum(axis=1, keepdims=True)))

    def nats(self, scores: Array) -> float:
        return -float(self.weights @ self.log_probabilities(scores)[self.is_class])

    def expected(self, scores: Array) -> tuple[Array, Array]:
        """The probabilities of the classes that have a score, and the slope of `nats` in each of those scores."""
        shares = np.exp(self.log_probabilities(scores))[:, -self.scores :]
        return shares, self.weights[:, np.newaxis] * (shares - self.is_class[:, -self.scores :])


class Posterior(NamedTuple):
    """What the rows say of the weights."""

    weights: Array  # scores by columns
    variances: Array  # of each column's prior
    covariance: Array  # of the active weights, in the order of `weights[active]`
    nats: float  # minus the logarithm of the evidence
    work: float  # the multiplications that it took


def _curvature(columns: list[Array], weights: Array, shares: Array) -> Array:
    """The Hessian of the log loss. `columns` has those of each score."""
    ends = np.cumsum([0, *(each.shape[1] for each in columns)])
    hessian = np.zeros((ends[-1], ends[-1]))
    if len(columns) > 1:
        scaled = np.hstack([each * (np.sqrt(weights) * shares[:, k])[:, np.newaxis] for k, each in enumerate(columns)])
        hessian -= scaled.T @ scaled
    for k, each in enumerate(columns):
        scaled = each * np.sqrt(weights * shares[:, k] * (1 - shares[:, k]))[:, np.newaxis]
        hessian[ends[k] : ends[k + 1], ends[k] : ends[k + 1]] = scaled.T @ scaled
    return hessian


def _nats_for_straying(variances: Array | float, centre: float, pull: float) -> float:
    ratios = centre / np.asarray(variances)
    return float(pull / 2 * np.sum(ratios - 1 - np.log(ratios)))


class _Prior:
    """The variance of each group's weights, and the common one. Group 0 holds the offsets."""

    def __init__(self, groups: Array, guesses: Array) -> None:
        self._groups = groups  # of each weight
        self._is_shrunk = np.bincount(groups) > 0
        self._is_shrunk[0] = False
        self.variances = np.full(len(self._is_shrunk), np.nan)
        self.variances[groups] = guesses
        known = self.variances[self._is_shrunk & ~np.isnan(self.variances)]
        self._common = 1 / float(np.mean(1 / known)) if len(known) else _USUAL_VARIANCE
        self.variances[np.isnan(self.variances)] = self._common
        self.variances[0] = _OFFSET_VARIANCE

    @property
    def nats(self) -> float:
        of_groups = _nats_for_straying(self.variances[self._is_shrunk], self._common, _PULL_ON_A_GROUP)
        return of_groups + _nats_for_straying(self._common, _USUAL_VARIANCE, _PULL_ON_ALL)

    def update(self, weights: Array, doubts: Array) -> None:
        """`doubts` are the weights' posterior variances."""
        groups, is_shrunk = self._groups, self._is_shrunk
        squares = np.bincount(groups, weights**2)[is_shrunk]
        determined = np.bincount(groups, np.maximum(0, 1 - doubts / self.variances[groups]))[is_shrunk]
        variances = self.variances[is_shrunk]
        for _ in range(5):
            pooled = self._common * (squares @ (1 / variances)) + _PULL_ON_ALL * _USUAL_VARIANCE
            self._common = pooled / (determined.sum() + _PULL_ON_ALL)
            variances = (squares + _PULL_ON_A_GROUP * self._common) / (determined + _PULL_ON_A_GROUP)
        self.variances[is_shrunk] = variances


def fit_softmax(design: Array, labels: Labels, active: Array, groups: Array, start: Array, guesses: Array) -> Posterior:
    """Newton's method, with the prior revised at each step.

    design: rows by columns, of which the first is all ones.
    active, start: scores by columns; which weights may differ from 0, and their first values.
    groups, guesses: each column's group, and the first variance of its prior, or NaN.
    """
    positions = np.nonzero(active)[1]
    prior, columns = _Prior(groups[positions], guesses[positions]), [design[:, own] for own in active]
    weights, last, work = start * active, math.inf, 0.0

    def cost(trial: Array, precisions: Array) -> float:
        return labels.nats(design @ trial.T) + float(precisions @ trial[active] ** 2) / 2

    with one_blas_thread():
        for steps_left in reversed(range(_MOST_STEPS)):
            precisions = 1 / prior.variances[groups[positions]]
            shares, slopes = labels.expected(design @ weights.T)
            factor = cho_factor(_curvature(columns, labels.weights, shares) + np.diag(precisions), check_finite=False)
            covariance = cho_solve(factor, np.eye(len(positions)), check_finite=False)
            gradient = (slopes.T @ design)[active] + precisions * weights[active]
            step, before = np.zeros_like(weights), cost(weights, precisions)
            step[active] = covariance @ gradient
            gain = float(gradient @ step[active]) / 2
            for _ in range(_MOST_HALVINGS):
                if (after := cost(weights - step, precisions)) <= before:
                    break
                step /= 2
            weights = weights - step
            nats = after + np.log(np.diag(factor[0])).sum() - np.log(precisions).sum() / 2 + prior.nats
            work += work_of_a_step(len(design), len(positions))
            if not steps_left or (gain < _NATS_TO_GO_ON and abs(last - nats) < _NATS_TO_GO_ON):
                break
            last = nats
            prior.update(weights[active], np.diag(covariance))
    variances = np.full(design.shape[1], np.nan)
    variances[positions] = 1 / precisions
    return Posterior(weights, variances, covariance, float(nats), work)


def gains_of(candidates: Array, design: Array, labels: Labels, active: Array, fitted: Posterior) -> Array:
    """Scores by candidate columns: the nats of evidence that one more weight would bring, by the score test."""
    shares, slopes = labels.expected(design @ fitted.weights.T)
    gains, usual = [], np.median(np.append(fitted.variances[1:], _USUAL_VARIANCE))
    with one_blas_thread():
        for k, own in enumerate(active):
            roots = np.sqrt(labels.weights * shares[:, k] * (1 - shares[:, k]))[:, np.newaxis]
            old, new = design[:, own] * roots, candidates * roots
            overlap = old.T @ new
            explained = overlap * np.linalg.solve(old.T @ old + np.diag(1 / fitted.variances[own]), overlap)
            information = np.maximum(0, np.einsum("rc,rc->c", new, new) - explained.sum(axis=0))
            pull = (slopes[:, k] @ candidates) ** 2
            gains.append(pull / (information + 1 / usual) / 2 - np.log1p(information * usual) / 2)
    return np.array(gains)

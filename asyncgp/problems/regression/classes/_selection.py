"""Stepwise selection: a term joins if it raises the evidence by more than its price, and leaves if it does not."""

import math

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.classes._fitter import Choice, Fitted, JointFitter, Term
from asyncgp.problems.regression.classes._offers import Offers
from asyncgp.problems.regression.classes._softmax import gains_of
from asyncgp.trees._nodes import VARIABLE

_MOST_AT_ONCE, _MOST_REFUSALS = 4, 3


def _without(choice: Choice, term: Term) -> Choice:
    return {each: own for each, own in choice.items() if each != term}


class Selector:
    """Improves choices of terms from one set of offers."""

    def __init__(self, fitter: JointFitter, offers: Offers) -> None:
        self._fitter, self._offers = fitter, offers
        self._terms, self._prices = list(offers.prices), np.array(list(offers.prices.values()))
        self._values = np.reshape(fitter.values(self._terms), (-1, len(fitter.X))).T

    def _nats(self, fitted: Fitted) -> float:
        return fitted.posterior.nats + self._offers.price_of(fitted.choice)

    def _promising(self, fitted: Fitted, passed_over: set[Term], most: int) -> Choice:
        """The best term by the score test, and any that come near it from other inputs."""
        gains = gains_of(self._values, fitted.design, self._fitter.labels, fitted.active, fitted.posterior)
        self._fitter.work += self._values.size * (fitted.active.sum() + 30 * len(gains))
        gains = np.maximum(0, gains - math.log(len(gains)) / 2)  # for saying which classes have it
        net = np.where([each in passed_over for each in self._terms], 0, gains.sum(axis=0) - self._prices)
        chosen: dict[Term, Array] = {}
        used: set[int] = set()
        for at in np.argsort(-net, kind="stable")[: np.count_nonzero(net > max(0, net.max(initial=0) / 2))]:
            columns = {node.column for node in self._terms[at] if node.op == VARIABLE}
            if len(chosen) < most and used.isdisjoint(columns):
                chosen[self._terms[at]], used = gains[:, at] > 0, used | columns
        return chosen

    def _weakest(self, fitted: Fitted) -> Term | None:
        """If any term falls short of its price, by the Savage-Dickey ratio."""
        posterior, choice, positions = fitted.posterior, fitted.choice, np.nonzero(fitted.active)[1]
        whole, worths = self._offers.price_of(choice), {}
        for at, term in enumerate(fitted.terms, 1):
            if (price := whole - self._offers.price_of(_without(choice, term))) > 0:
                own, weights = np.flatnonzero(positions == at), posterior.weights[fitted.active[:, at], at]
                doubts = posterior.covariance[np.ix_(own, own)]
                narrowing = np.linalg.slogdet(doubts / posterior.variances[at])[1]
                worths[term] = (weights @ np.linalg.solve(doubts, weights) + narrowing) / 2 - price
        return min((term for term in worths if worths[term] < 0), key=worths.__getitem__, default=None)

    def _cleaned(self, fitted: Fitted, limit: float) -> Fitted:
        while self._fitter.work < limit and (weakest := self._weakest(fitted)):
            trial = self._fitter.fit(_without(fitted.choice, weakest), fitted)
            if self._nats(trial) > self._nats(fitted):
                break
            fitted = trial
        return fitted

    def improved(self, fitted: Fitted, work: float) -> Fitted:
        limit, most, refused = self._fitter.work + work, _MOST_AT_ONCE, set[Term]()
        fitted = self._cleaned(fitted, limit)
        while self._fitter.work < limit and len(refused) < _MOST_REFUSALS:
            if not (new := self._promising(fitted, refused.union(fitted.terms), most)):
                break
            trial = self._fitter.fit({**fitted.choice, **new}, fitted)
            if self._nats(trial) < self._nats(fitted):
                fitted = self._cleaned(trial, limit)
            elif len(new) > 1:
                most = 1
            else:
                refused.update(new)
        return fitted

"""Dropping weights one at a time, while the others make up for them (the optimal brain surgeon)."""

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.classes._fitter import Fitted, JointFitter


class Pruner:
    """Works on the Gaussian approximation of one fit. Each method prunes further, and then fits what is left."""

    def __init__(self, fitter: JointFitter, fitted: Fitted) -> None:
        self._fitter, self._fitted = fitter, fitted
        self._scores, self._columns = np.nonzero(fitted.active)
        self._weights, self._covariance = fitted.posterior.weights[fitted.active], fitted.posterior.covariance.copy()
        self._is_left = self._columns > 0  # offsets always stay
        nodes = (1 if fitter.is_in_a_table(term) else len(term) + 3 for term in fitted.terms)
        self._nodes = np.array([1, *nodes])[self._columns]

    @np.errstate(all="ignore")
    def _costs(self) -> Array:
        """The nats that dropping each weight would lose."""
        return np.where(self._is_left, self._weights**2 / np.diag(self._covariance) / 2, np.inf)

    def _drop(self, at: np.intp) -> None:
        shares = self._covariance[at] / self._covariance[at, at]
        self._weights -= shares * self._weights[at]
        self._covariance -= np.outer(shares, self._covariance[at])
        self._is_left[at] = False

    def _spread(self, values: Array) -> Array:
        """As scores by columns."""
        spread = np.zeros(self._fitted.active.shape, values.dtype)
        spread[self._scores, self._columns] = values * (self._is_left | (self._columns == 0))
        return spread

    def _refitted(self) -> Fitted:
        fitted, active = self._fitted, self._spread(np.ones_like(self._is_left))
        if np.array_equal(active, fitted.active):
            return fitted
        near = fitted._replace(active=active, posterior=fitted.posterior._replace(weights=self._spread(self._weights)))
        return self._fitter.fit(near.choice, near)

    def within_limits(self) -> Fitted:
        """Of size and depth."""
        fitter, terms = self._fitter, self._fitted.terms
        for score in range(fitter.labels.scores):
            while not fitter.allows(fitter.tree(terms, self._spread(self._weights)[score], score)):
                self._drop(np.where(self._scores == score, self._costs() / self._nodes, np.inf).argmin())
        return self._refitted()

    def without_weights_under(self, nats: float) -> Fitted:
        while (costs := self._costs()).min() < nats:
            self._drop(costs.argmin())
        return self._refitted()

    def down_to(self, count: int) -> Fitted:
        """So many weights, besides the offsets."""
        while self._is_left.sum() > count:
            self._drop((self._costs() / self._nodes).argmin())
        return self._refitted()

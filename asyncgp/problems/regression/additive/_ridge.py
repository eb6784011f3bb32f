"""Ridge regression on terms, with penalties chosen by the evidence (MacKay, 1992)."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.additive._terms import Effects, Term

_STEPS = 5
# Penalties are in rows: one of 10 shrinks the effect of a label with 10 rows by half.
_FIRST_PENALTY, _LEAST_PENALTY = 4.0, 1e-6
# Each pool is taken to hold so many more weights, of the size that this penalty suits. That steadies a small pool.
_DOUBT, _USUAL_PENALTY = 0.5, 20.0
_CHANCE = 0.1  # the nats that a degree of freedom must explain. A weak term is shrunk, so it does little harm
_FLAT = 1e-12
_LEAST_VARIANCE = 1e-8  # where the response's range is 1. Less would be bought with terms that mend the shrinkage


class Frame(NamedTuple):
    """A weighted least-squares problem. The mean weight is 1."""

    X: Array
    response: Array
    weights: Array

    def centred(self, values: Array) -> Array:
        """Columns in which a plain dot product is the weighted covariance."""
        return np.asarray((values - self.weights @ values / len(values)) * np.sqrt(self.weights)[:, np.newaxis])

    def standardised(self, values: Array) -> tuple[Array, Array]:
        """Also gives what each column was divided by, which is infinite if it is constant or not finite."""
        largest = abs(values).max(axis=0, initial=1e-300)
        columns = self.centred(values / largest)
        spreads = np.sqrt(np.einsum("rc,rc->c", columns, columns) / len(columns))
        spreads = np.where(spreads > _FLAT, spreads, np.inf)
        return np.nan_to_num(columns / spreads, copy=False), np.where(largest < np.inf, spreads * largest, np.inf)


class Ridge:
    """The posterior of some terms' weights. Terms of one pool share a penalty.

    `pools` gives each term's pool, and `penalties` are where tuning starts from.
    """

    def __init__(self, frame: Frame, pools: Mapping[Term, Hashable], penalties: Mapping[Hashable, float]) -> None:
        self.frame, self.pools, self.penalties = frame, dict(pools), dict(penalties)
        rows = len(frame.X)
        values = [term.values(frame.X).reshape(rows, -1) for term in pools]
        self._owners = np.repeat(np.arange(len(values)), [each.shape[1] for each in values])
        stacked = np.hstack([np.zeros((rows, 0)), *values])
        self.design, self._scales = frame.standardised(stacked)
        # A rare label must be shrunk more than a common one, so indicators keep their own scale.
        is_label = np.array([isinstance(term, Effects) for term in pools], bool)[self._owners]
        is_label &= self._scales < np.inf
        self.design[:, is_label] *= self._scales[is_label]
        self._scales[is_label] = 1.0
        self._unit = float(np.ptp(frame.response)) or 1.0  # so that no square overflows
        self._response = frame.centred(frame.response[:, np.newaxis] / self._unit)[:, 0]
        self._gram, self._moments = self.design.T @ self.design, self._response @ self.design
        self._solve()

    def _solve(self) -> None:
        own = [self.penalties.setdefault(pool, _FIRST_PENALTY) for pool in self.pools.values()]
        self._diagonal = np.array(own)[self._owners]
        self.covariance = np.linalg.inv(self._gram + np.diag(self._diagonal))  # in units of the noise's variance
        self._slopes = self.covariance @ self._moments
        self._freedoms = 1 - self._diagonal * np.diag(self.covariance)
        self._residuals = self._response - self.design @ self._slopes
        freedom = max(1.0, len(self._residuals) - 1 - self._freedoms.sum())
        self._variance = max(float(self._residuals @ self._residuals) / freedom, _LEAST_VARIANCE)

    def tune(self) -> None:
        members: dict[Hashable, list[int]] = {}
        for position, pool in enumerate(self.pools.values()):
            members.setdefault(pool, []).append(position)
        for _ in range(_STEPS):
            freedoms, squares = (np.bincount(self._owners, each) for each in (self._freedoms, self._slopes**2))
            for pool, positions in members.items():
                signal = squares[positions].sum() / self._variance + _DOUBT / _USUAL_PENALTY
                self.penalties[pool] = max(_LEAST_PENALTY, (freedoms[positions].sum() + _DOUBT) / signal)
            self._solve()

    def eliminate(self, charges: Sequence[float], sizes: Sequence[int], room: int) -> None:
        """Drops the weakest term, until each explains more nats than its charge and their sizes fit the room."""
        covariance, slopes, terms = self.covariance.copy(), self._slopes.copy(), list(self.pools)
        places = {at: np.flatnonzero(self._owners == at) for at in range(len(terms))}
        is_kept = np.ones(len(slopes), bool)
        chance = np.bincount(self._owners, self._freedoms) * _CHANCE
        while places:
            # Exact for one column. The labels of a category are nearly independent, given its penalty.
            nats = np.bincount(self._owners[is_kept], slopes[is_kept] ** 2 / np.diag(covariance)[is_kept], len(terms))
            worth = (nats / (2 * self._variance) - chance - charges) / sizes
            weakest = min(places, key=worth.__getitem__)
            if worth[weakest] > 0 and sum(sizes[at] for at in places) <= room:
                break
            place = places.pop(weakest)
            gains = np.linalg.solve(covariance[np.ix_(place, place)], covariance[place]).T
            slopes -= gains @ slopes[place]
            covariance -= gains @ covariance[place]
            is_kept[place] = False
        self.pools = {terms[at]: self.pools[terms[at]] for at in places}
        self._owners = np.unique(self._owners[is_kept], return_inverse=True)[1]
        self._scales, self._moments = self._scales[is_kept], self._moments[is_kept]
        self.design, self._gram = self.design[:, is_kept], self._gram[np.ix_(is_kept, is_kept)]
        self._solve()

    @property
    def weights(self) -> dict[Term, Array]:
        """In the terms' own units."""
        weights = self._slopes * self._unit / self._scales
        return {term: weights[self._owners == at] for at, term in enumerate(self.pools)}

    @property
    def fitted(self) -> Array:
        return np.asarray(self.frame.response - self._residuals * self._unit / np.sqrt(self.frame.weights))

    @property
    def left_out(self) -> Array:
        """Each row's fitted value, had it been left out."""
        leverages = np.einsum("rc,rc->r", self.design @ self.covariance, self.design)
        leverages += self.frame.weights / len(leverages)
        return np.asarray(self.frame.response - (self.frame.response - self.fitted) / np.maximum(1 - leverages, 1e-6))

    @property
    def deviation(self) -> float:
        """Of the noise, on a row of mean weight."""
        return math.sqrt(self._variance) * self._unit

    @property
    def residuals(self) -> Array:
        """Weighted, and in deviations."""
        return np.asarray(self._residuals / math.sqrt(self._variance))

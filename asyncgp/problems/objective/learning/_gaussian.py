"""The search distribution of CMA-ES, with the active update and the usual rates (Hansen's tutorial, 2016)."""

import functools
import math
from typing import NamedTuple

import attrs
import numpy as np
from scipy.linalg import lapack

from asyncgp._jit._compile import Array
from asyncgp._support._columns import require
from asyncgp.problems.objective.learning._box import Box
from asyncgp.problems.objective.learning._state import require_moderate

_WIDEST = 0.3  # no coordinate's deviation grows past this share of its range
_NARROWEST_IN_CELL = 0.3  # nor falls below this share of a whole number's cell


class _Rates(NamedTuple):
    """The weights and learning rates for one size of generation."""

    rewards: Array  # for the better half; they add up to 1
    penalties: Array  # for the worse half
    parents: float  # the effective number
    rank_one: float
    rank_mu: float
    shape_path: float
    size_path: float
    damping: float


@functools.lru_cache(maxsize=64)
def _rates(dimensions: int, size: int) -> _Rates:
    weights = np.abs(math.log((size + 1) / 2) - np.log(np.arange(1, size + 1)))
    rewards, penalties = (half / half.sum() for half in np.split(weights, [size // 2]))
    parents = 1 / float(rewards @ rewards)
    rank_one = 2 / ((dimensions + 1.3) ** 2 + parents)
    rank_mu = min(0.9 - rank_one, 2 * (parents - 1.75 + 1 / parents) / ((dimensions + 2) ** 2 + parents))
    penalties *= min(1 + rank_one / rank_mu, 1 + 2 / (penalties @ penalties) / (parents + 2))
    shape_path = (4 + parents / dimensions) / (dimensions + 4 + 2 * parents / dimensions)
    size_path = (parents + 2) / (dimensions + parents + 5)
    damping = 1 + size_path + 2 * max(0, math.sqrt((parents - 1) / (dimensions + 1)) - 1)
    return _Rates(rewards, penalties, parents, rank_one, rank_mu, shape_path, size_path, damping)


def squared_lengths(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)


@attrs.define(eq=False)
class Gaussian:
    """A normal distribution that moves and stretches towards better points.

    The covariance is kept as a triangular factor, which stays accurate when coordinates differ greatly in scale.
    """

    mean: Array
    step_size: float
    factor: Array  # a sample is mean + step_size * factor @ a standard normal vector
    whitener: Array  # the factor's inverse
    shape_path: Array
    size_path: Array

    @classmethod
    def around(cls, mean: Array, step_size: float) -> "Gaussian":
        count = len(mean)
        return cls(mean, step_size, np.eye(count), np.eye(count), np.zeros(count), np.zeros(count))

    def check(self) -> None:
        require_moderate(*attrs.astuple(self, recurse=False))
        scales = np.append([self.factor.diagonal(), self.whitener.diagonal()], self.step_size)
        require(scales > 0, "a search distribution is flat")

    def sample(self, random: np.random.Generator, count: int) -> Array:
        return self.mean + self.step_size * (random.standard_normal((count, len(self.mean))) @ self.factor.T)

    def deviations(self) -> Array:
        return self.step_size * np.sqrt(squared_lengths(self.factor))

    def steps_to(self, points: Array) -> Array:
        return (points - self.mean) / self.step_size

    def keep_within(self, box: Box) -> None:
        """The mean may lie just outside, so that an optimum on a bound is hit exactly. No cell may trap the search."""
        deviations = self.deviations()
        margins = np.minimum(2 * deviations, 0.1)
        lowest, highest, allowed = -margins, 1 + margins, np.minimum(deviations, _WIDEST)
        if box.has_cells:
            lowest, highest = np.where(box.is_whole, box.end_cells, (lowest, highest))
            allowed = np.maximum(allowed, _NARROWEST_IN_CELL * box.cell_widths(self.mean))
        self.mean = np.minimum(np.maximum(self.mean, lowest), highest)
        self.factor *= (stretches := allowed / deviations)[:, None]
        self.whitener /= stretches

    def reshape(self, covariance: Array) -> None:
        """Takes a new covariance, given in the coordinates in which the present one is the identity."""
        self.factor = self.factor @ np.linalg.cholesky(covariance)
        self.whitener = np.ascontiguousarray(lapack.dtrtri(self.factor, lower=1)[0])

    def _whitened(self, steps: Array) -> Array:
        """Steps that are longer than a sample's could well be are cut short, so that a stray point does no harm."""
        whitened, count = steps @ self.whitener.T, len(self.mean)
        longest = math.sqrt(count) + 2 * count / (count + 2)
        return whitened * (longest / np.maximum(longest, np.sqrt(squared_lengths(whitened))))[:, None]

    def update(self, ranked: Array, birth_steps: Array | None = None, shrinking: float = 1.0) -> None:
        """One generation, from points in order of merit.

        birth_steps: each point's step from the mean at its birth. The shape is learnt from these, since a stale
            child lags behind the mean, and would otherwise count against the very direction of progress.
        shrinking: how fast the step size may fall, as a share of the usual rate.
        """
        count = len(self.mean)
        rates, steps = _rates(count, len(ranked)), self._whitened(self.steps_to(ranked))
        move = rates.rewards @ steps[: len(rates.rewards)]
        shift = self.factor @ move
        self.mean = self.mean + self.step_size * shift

        self.size_path = _faded(self.size_path, rates.size_path, math.sqrt(rates.parents) * move)
        by_chance = math.sqrt(count) * (1 - 1 / (4 * count) + 1 / (21 * count**2))
        excess = math.sqrt(self.size_path @ self.size_path) / by_chance - 1
        is_steady = excess < 0.4 + 2 / (count + 1)
        self.shape_path = _faded(self.shape_path, rates.shape_path, is_steady * math.sqrt(rates.parents) * shift)

        self._learn_shape(rates, steps if birth_steps is None else self._whitened(birth_steps))
        self.step_size *= math.exp(min(0.7, rates.size_path / rates.damping * max(excess, shrinking * excess)))

    def _learn_shape(self, rates: _Rates, steps: Array) -> None:
        count, path = len(self.mean), self.whitener @ self.shape_path
        better, worse = steps[: len(rates.rewards)], steps[len(rates.rewards) :]
        gain = rates.rank_one * path[:, None] * path + rates.rank_mu * (better.T * rates.rewards) @ better
        loss = rates.rank_mu * (worse.T * (rates.penalties * count / (squared_lengths(worse) + 1e-9))) @ worse
        kept, refund = 1 - rates.rank_one - rates.rank_mu, rates.rank_mu * rates.penalties.sum()
        # The norm bounds the largest eigenvalue, so the covariance stays positive definite.
        share = min(1, 0.7 * kept / max(np.linalg.norm(loss) - 0.7 * refund, 1e-9))
        covariance = gain - share * loss
        covariance.flat[:: count + 1] += kept + share * refund
        self.reshape(covariance)


def _faded(path: Array, rate: float, step: Array) -> Array:
    return (1 - rate) * path + math.sqrt(rate * (2 - rate)) * step

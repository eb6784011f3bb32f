"""A model of the loss as a formula's distance from an unknown target.

Each scored formula is a point, given by its values at the probes, and its cost says how far the target is from there.
Many such distances locate the target, as in trilateration. Taking the best formula as the origin, and its distance
as the unit, makes that linear: `cost / best cost - 1 = |step|**2 - 2 step . target`.
"""

import numpy as np
from scipy import linalg

from asyncgp._jit._compile import Array

_ERROR = 0.15  # the probes are not the loss's own points, so a distance is wrong by some such share
_DIRECTIONS = 10  # how many the prior spreads the target's distance over
_LEAST_UNEXPLAINED = 0.05
_STRETCH_DOUBT = 0.3  # of the unit of distance


def mean_squares(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows) / rows.shape[1]


class Target:
    """Bayesian ridge regression with Cauchy errors. Raises a LinAlgError if the scores say too little.

    values: a row for each formula, the best first.
    rises: by what share each one's squared distance exceeds the best's.
    """

    def __init__(self, values: Array, rises: Array) -> None:
        self._best, steps, count = values[0], values - values[0], values.shape[1]
        is_apart = (squares := mean_squares(steps)) > 0
        steps, squares, rises = steps[is_apart], squares[is_apart], rises[is_apart]
        if len(rises) < 10:
            raise np.linalg.LinAlgError("too few formulas differ")
        is_far = rises >= min(2, np.sort(rises)[-len(rises) // 5])
        self._unit = float(np.sqrt(np.median(squares[is_far] / rises[is_far])))
        if not 0 < self._unit < np.inf:
            raise np.linalg.LinAlgError("the costs do not rise with distance")
        steps, lengths = steps / self._unit, np.sqrt(squares) / self._unit

        # Steps along one line are wrong in the same way, so they share one vote.
        directions = steps / lengths[:, None]
        votes = 1 / (((directions @ directions.T / count) ** 2 > 0.9) & (lengths < 2 * lengths[:, None])).sum(axis=1)
        errors, prior = _ERROR * lengths * (lengths + 1), np.sqrt(count / _DIRECTIONS)
        design = np.hstack([-2 * prior / count * steps, _STRETCH_DOUBT * lengths[:, None] ** 2]) / errors[:, None]
        wanted = (rises - lengths**2) / errors
        residuals = _ERROR * wanted
        for _ in range(3):
            weights = votes / (1 + residuals**2)
            weighted = design.T * weights
            factor = linalg.cholesky(weighted @ design + np.eye(count + 1), lower=True, check_finite=False)
            solution = linalg.cho_solve((factor, True), weighted @ wanted, check_finite=False)
            residuals = wanted - design @ solution
        shift = prior * solution[:count] / max(1 + _STRETCH_DOUBT * solution[count], 0.3)
        if not np.isfinite(shift).all():
            raise np.linalg.LinAlgError("the costs have overflowed")
        inverse = linalg.lapack.dtrtri(factor, lower=1)[0]
        self.values = self._best + self._unit * shift
        self._unexplained = max(1 - float(np.mean(shift**2)), _LEAST_UNEXPLAINED)
        self._doubt = inverse[:, :count].T * (2 * prior / count * np.sqrt(count + 1))

        leverages = weights * ((design @ inverse.T) ** 2).sum(axis=1)
        left_out = np.abs(residuals * errors / np.maximum(1 - leverages, 0.05)) / (rises + 1)
        self.misfit = float(np.average(np.fmin(np.log(0.01 + left_out), 1), weights=votes))  # by cross-validation

    def hopes(self, values: Array) -> Array:
        """For each row, the log of its predicted cost over the best's, less one deviation of the model's doubt."""
        costs = mean_squares((values - self.values) / self._unit) + self._unexplained
        doubts = np.sqrt(mean_squares((values - self._best) / self._unit @ self._doubt))
        hopes: Array = np.log(costs) - doubts / costs
        return hopes

    def scalings(self, values: Array) -> tuple[Array, Array]:
        """Factors and offsets that take each row nearest to the target: with neither, with a factor, and with both."""
        means, mean = values.mean(axis=1), self.values.mean()
        factors, offsets = np.ones((3, len(values))), np.zeros((3, len(values)))
        for form, rows in enumerate((values, values - means[:, None]), 1):
            factors[form] = rows @ self.values / len(self.values) / mean_squares(rows)
        offsets[2] = mean - factors[2] * means
        return factors, offsets

    def scaled_costs(self, values: Array) -> Array:
        """The log of each row's predicted cost, were it given the best factor and offset."""
        values, target = values - values.mean(axis=1, keepdims=True), (self.values - self.values.mean()) / self._unit
        misses = np.mean(target**2) - (values @ target / len(target)) ** 2 / mean_squares(values)
        costs: Array = np.log(np.maximum(misses, 0) + self._unexplained)
        return costs

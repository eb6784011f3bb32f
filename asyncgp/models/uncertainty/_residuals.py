"""What a formula leaves of a table's targets, under the noise that its fit assumed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.evidence._noise import Scale, Scatter, scales_for, scatter_of

RESISTS_OUTLIERS = ("absolute", "robust")


class Residuals(NamedTuple):
    """A scale on which the errors are even, each row's weight there, and the rows that do not count."""

    scale: Scale
    roots: Array  # of the weights, and 0 for an outlier

    def of(self, predictions: Array) -> tuple[Array, Array]:
        """The residuals, and their slopes with respect to the predictions."""
        errors, slopes = self.scale.residuals(predictions)
        return np.where(self.roots > 0, errors * self.roots, 0.0), slopes * self.roots

    @property
    def outliers(self) -> Array:
        return np.flatnonzero(self.roots == 0)

    def degrees_of_freedom(self, constants: int) -> int:
        return max(0, int(np.count_nonzero(self.roots)) - constants)

    def deviation(self, predictions: Array, constants: int) -> float:
        """NaN if no row is left over to show it."""
        length = float(linalg.norm(self.of(predictions)[0], check_finite=False))
        return length / (math.sqrt(self.degrees_of_freedom(constants)) or math.nan)


def _likeliest(scales: Sequence[Scale], predictions: Array) -> Scatter:
    return min((scatter_of(scale, predictions) for scale in scales), key=lambda scatter: scatter.nats)


def as_fitted(y: Array, weights: Array | None, predictions: Array, loss: str) -> Residuals:
    """`loss` is "auto" only if the formula was fitted by the likelihood of its noise."""
    scales, roots = scales_for(y, weights), np.ones(len(y))
    if loss == "auto" or loss in RESISTS_OUTLIERS:
        scatter = _likeliest(scales if loss == "auto" else scales[:1], predictions)
        roots[scatter.outliers] = 0
        return Residuals(scatter.scale, roots)
    if loss == "relative":
        return Residuals(scales[0]._replace(kind="proportional"), 1 / abs(y))
    if loss == "poisson":  # Pearson's residuals, as in a generalised linear model
        return Residuals(scales[0]._replace(kind="counts"), np.maximum(predictions, 1e-12 * (y.max() or 1.0)) ** -0.5)
    return Residuals(scales[0], roots)


def as_on_new_rows(y: Array, predictions: Array, fitted: Residuals) -> Residuals:
    """New rows come with no weights, and their noise is what the errors show, whatever the fit assumed."""
    return Residuals(_likeliest(scales_for(y, None), predictions).scale, 1.0 * (fitted.roots > 0))

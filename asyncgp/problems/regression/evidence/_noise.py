"""Models of the noise: even, that of counts, or in proportion to the value; each with or without outliers.

Each transforms both the targets and the predictions so that the errors are even (Carroll and Ruppert, 1984).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._plain import Plain
from asyncgp._support._text import counted

_LEAST_RATIO = 0.01  # below this share of its target, a prediction's logarithm goes on as a straight line
_ROWS_AN_OUTLIER = 10  # at most one row in so many is one
_NATS_FOR_OUTLIERS = 4.0
_GAUSSIAN = 0.5 * math.log(2 * math.pi * math.e)
_RESOLUTION = 1e-11  # of an exact fit, as a share of the spread


@attrs.frozen
class Noise(Plain):
    """How a table's targets scatter about a formula.

    kind: "even", "counts" (the variance is in proportion to the value) or "proportional" (the deviation is).
    deviation: of an error; of an error over the root of the value; or of the logarithm of their ratio.
    outliers: rows, counting from 0, that are too far off to be such noise, and are left out of the fit.
    """

    kind: str
    deviation: float
    outliers: tuple[int, ...] = ()

    @property
    def suits_least_squares(self) -> bool:
        return self.kind == "even" and not self.outliers

    def __str__(self) -> str:
        size = {
            "even": f"even, with a deviation of {self.deviation:.3g}",
            "counts": f"like those of counts, with a deviation of {self.deviation:.3g} times the root of the value",
            "proportional": f"in proportion to the value, with a deviation of {100 * self.deviation:.3g}%",
        }[self.kind]
        outliers = f" The fit leaves out {counted(len(self.outliers), 'outlier')}." if self.outliers else ""
        return f"The errors are {size}.{outliers}"


class Scale(NamedTuple):
    """One kind of noise, on one table."""

    kind: str
    residuals: Callable[[Array], tuple[Array, Array]]  # and their slopes, given the predictions
    nats: float  # for its prior, and for the change of variables
    spread: float  # of the transformed targets
    width: float  # of their range


class Scatter(NamedTuple):
    """The likeliest account of one formula's errors."""

    nats: float  # to describe the targets, given the formula
    precision: float  # the logarithm of the targets' spread over that of the errors
    scale: Scale
    deviation: float
    outliers: Array


def _scale(kind: str, residuals: Callable[[Array], tuple[Array, Array]], nats: float, transformed: Array) -> Scale:
    largest = abs(transformed).max() or 1.0
    spread = max(float(np.std(transformed / largest)), 1e-4) * largest
    return Scale(kind, residuals, nats, spread, max(float(np.ptp(transformed)), spread))


@np.errstate(all="ignore")
def scales_for(targets: Array, weights: Array | None) -> list[Scale]:
    """The even one first. Weights already say how the errors vary."""
    roots = np.ones(len(targets)) if weights is None else np.sqrt(weights)
    scales = [_scale("even", lambda predictions: ((predictions - targets) * roots, roots), 0.0, targets)]
    if weights is not None:
        return scales

    def in_proportion(predictions: Array) -> tuple[Array, Array]:
        kept = np.maximum(ratios := predictions / targets, _LEAST_RATIO)
        return np.log(kept) + (ratios - kept) / kept, 1 / (kept * targets)

    if targets.all():
        logarithms = np.log(abs(targets))
        scales.append(_scale("proportional", in_proportion, 0.5 + logarithms.sum(), logarithms))

    are_whole = bool((targets == np.rint(targets)).all())
    lifted = targets + (lift := 0.375 * are_whole)  # as in Anscombe's transform

    def of_counts(predictions: Array) -> tuple[Array, Array]:
        kept = np.maximum(predictions + lift, _LEAST_RATIO * lifted)
        return 2 * (np.sqrt(kept) - np.sqrt(lifted)) + (predictions + lift - kept) / np.sqrt(kept), kept**-0.5

    if (lifted > 0).all():
        nats = (1.0 if are_whole else 3.0) + np.log(lifted).sum() / 2
        scales.append(_scale("counts", of_counts, nats, 2 * np.sqrt(lifted)))
    return scales


@np.errstate(all="ignore")
def scatter_of(scale: Scale, predictions: Array) -> Scatter:
    """An outlier costs the nats to say which row it is, and where in the targets' range it lies."""
    errors = np.nan_to_num(abs(scale.residuals(predictions)[0]) / scale.spread, nan=np.inf)
    order, rows = np.argsort(errors), len(errors)
    left_out = np.arange(1 + rows // _ROWS_AN_OUTLIER)
    kept = rows - left_out
    shares = np.maximum(np.sqrt(np.cumsum(errors[order] ** 2)[kept - 1] / kept), _RESOLUTION)
    naming = np.append(0.0, _NATS_FOR_OUTLIERS + np.cumsum(np.log(kept[:-1] / left_out[1:])))
    nats = kept * np.log(shares) + naming + left_out * (math.log(2 * scale.width / scale.spread) - _GAUSSIAN)
    best = int(nats.argmin())
    total = float(nats[best]) + rows * math.log(scale.spread) + scale.nats
    total = total if np.isfinite(predictions).all() else math.inf  # a row with no value is no outlier
    return Scatter(total, -math.log(shares[best]), scale, shares[best] * scale.spread, np.sort(order[kept[best] :]))

"""Constants that minimise a sum of squared residuals, and their covariance."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from asyncgp._jit._compile import Array
from asyncgp.fitting._curve import Curve, column_lengths, unit_steps

# From each row's prediction to its residual, and the residual's slope with respect to that prediction.
Residuals = Callable[[Array], tuple[Array, Array]]


class Estimate(NamedTuple):
    """A curve's free constants. The variance of one that the data do not determine is infinite."""

    constants: Array
    covariance: Array


@np.errstate(all="ignore")
def fit_constants(
    curve: Curve, residuals: Residuals, start: Array, steps: int = 1000, tolerance: float = 1e-14
) -> Estimate:
    """The local optimum that trust-region steps reach from `start`, within the curve's bounds.

    It stops after `steps`, or when one gains less than `tolerance` as a share of the sum of squares.
    The covariance takes the noise's variance from the residuals.
    """
    errors, slopes = residuals(curve(start))
    if not np.isfinite(errors).all():
        raise ValueError("the formula must be finite on every row before its constants can be fitted")
    # scipy sees residuals of length 1 and changes that each move them by 1, so no unit matters.
    unit, first = linalg.norm(errors) or 1.0, curve.triangle(start, errors, slopes)[:, 1:]
    scales = (unit / column_lengths(first)).clip(1e-300, 1e300)
    is_felt = first.any(axis=0)  # rounding must not move the 3 of x**3 where x is negative

    def constants(change: Array) -> Array:
        return np.clip(start + change * scales * is_felt, *curve.bounds)

    def turned(change: Array) -> Array:
        """The residuals, turned to lie along the first axis, as they do in the triangle."""
        length = linalg.norm(residuals(curve(constants(change)))[0], check_finite=False)
        return np.append(length / unit, np.zeros(len(change)))

    def jacobian(change: Array) -> Array:
        at = constants(change)
        return (curve.triangle(at, *residuals(curve(at)))[:, 1:] if change.any() else first) * scales / unit

    reach = [(each - start) / scales for each in curve.bounds]
    found = optimize.least_squares(
        turned, 0 * scales, jacobian, reach, x_scale="jac", ftol=tolerance, xtol=tolerance, gtol=1e-15, max_nfev=steps
    )
    if 0 < found.fun[0] < 1e-3 and found.nfev < steps:  # the start was so far off that its units are too coarse
        return fit_constants(curve, residuals, constants(found.x), steps - found.nfev, tolerance)
    directions, is_undetermined = unit_steps(found.jac / scales)
    covariance = directions @ directions.T * found.fun[0] ** 2 / np.float64(len(errors) - directions.shape[1])
    covariance[is_undetermined, is_undetermined] = np.inf
    # scipy's steps stay just inside a bound.
    on_a_bound = np.where(found.active_mask < 0, *curve.bounds)
    return Estimate(np.where(found.active_mask, on_a_bound, constants(found.x)), covariance)

"""A local model of the loss: a Gaussian process that is a quadratic plus a smooth remainder."""

import math
from typing import NamedTuple

import attrs
import numpy as np
from scipy.linalg import lapack

from asyncgp._jit._compile import Array
from asyncgp._support._columns import require, within
from asyncgp.problems.objective.learning._gaussian import Gaussian, squared_lengths

# The parts of the model. Each has a variance, so the data decide how much of each there is.
_LINEAR, _SPHERE, _DIAGONAL, _QUADRATIC, _SMOOTH, _NOISE, _RELATIVE_NOISE = range(7)
_OFFSET_VARIANCE = 10.0
_SHARPNESS = 1.2  # the data's radius over the smooth part's length scale
# Relative noise grows with the square of the loss, so that the model is most exact near the best points.
_NOISE_AT_BEST, _MOST_RELATIVE_NOISE = 0.01, 0.03
# Box-Cox powers by which losses may be warped, so that a few terrible ones do not hide the differences among the good.
_POWERS = np.array([2, 1.4, 1, 0.7, 0.5, 0.25, 0.01, -0.4])
_OUTLIER = 2.5  # deviations
_UNWARPED, _WARP_SHIFT = 2, 0.1
_LEAD_TO_WARP = 10.0  # in log likelihood
_DAMPINGS = 2.0 ** np.array([2, 1, 0, -1, -2, -3, -5, -8, -14, -30])


@attrs.define(eq=False)
class Hyperparameters:
    """Each fit moves these one step towards the most likely, so they track a run at little cost."""

    variances: Array = attrs.Factory(lambda: np.array([1, 1, 0.1, 0.1, 0.1, 0.01, 0.01]))
    warp: int = _UNWARPED

    def check(self) -> None:
        require(
            0 <= self.warp < len(_POWERS) and within(self.variances, 1e-12, 1e5), "a model's settings are out of range"
        )


class _Features(NamedTuple):
    """What the kernels need of some points."""

    whitened: Array
    radii: Array  # squared
    squares: Array  # of the genome's own coordinates


class Surrogate:
    """Fitted in the coordinates of a search distribution. It predicts warped losses: 0 is the best, and 1 the median.

    Raises LinAlgError if the points cannot be fitted. The losses must be finite, and not all equal.
    If they are `noisy`, it fits again with less trust in the outliers.
    """

    def __init__(
        self,
        points: Array,
        losses: Array,
        centre: Array,
        gaussian: Gaussian,
        tuned: Hyperparameters,
        noisy: bool = False,
    ) -> None:
        self._centre = centre
        self._radius = (
            math.sqrt(_median(squared_lengths((points - centre) @ gaussian.whitener.T))) or gaussian.step_size
        )
        self._whitener, self._factor = gaussian.whitener / self._radius, gaussian.factor * self._radius
        self._deviations = np.sqrt(squared_lengths(self._factor))
        self._known = self._features(points)
        kernels, (warped, log_slopes) = _kernels(self._known, self._known), _warps(losses)
        doubts = np.zeros(len(points))
        for _ in range(3 if len(points) <= 6 * len(centre) else 1 + noisy):
            precisions = self._fit(kernels, warped[tuned.warp], doubts, tuned)
            if noisy:  # by how far each loss is from what all the others predict for it
                doubts = np.maximum(
                    0, (self._weights / precisions) ** 2 - _OUTLIER**2 * np.abs(1 / precisions - doubts)
                )
        likelihoods = log_slopes - len(points) / 2 * np.log(squared_lengths(warped @ self._root.T))
        likelihoods[_UNWARPED] += _LEAD_TO_WARP
        tuned.warp += int(np.sign(likelihoods.argmax() - tuned.warp))

    def _fit(self, kernels: Array, targets: Array, doubts: Array, tuned: Hyperparameters) -> Array:
        """`doubts` add to each point's noise. Gives the diagonal of the covariance's inverse."""
        self._variances, count = tuned.variances, len(targets)
        noises = np.array([np.ones(count), _NOISE_AT_BEST + targets**2])
        covariance = self._summed(kernels)
        covariance.flat[:: count + 1] = covariance.diagonal() * (1 + 1e-12) + self._variances[_NOISE:] @ noises + doubts
        triangle, has_failed = lapack.dpotrf(covariance.T, lower=1, overwrite_a=1)
        if has_failed:
            tuned.variances = Hyperparameters().variances
            raise np.linalg.LinAlgError
        self._root = lapack.dtrtri(triangle, lower=1, overwrite_c=1)[0]
        self._weights = weights = self._root.T @ (self._root @ targets)

        # MacKay's fixed point: a variance grows if its part explains more than was expected of it.
        precision = self._root.T @ self._root
        explained = np.concatenate([kernels @ weights @ weights, noises @ weights**2])
        expected = np.concatenate([kernels.reshape(_NOISE, -1) @ precision.ravel(), noises @ precision.diagonal()])
        ratios = np.abs(explained) / np.maximum(np.abs(expected), 1e-300)
        tuned.variances = _kept_alive(self._variances * ratios.clip(0.03, 10))
        return precision.diagonal()

    def _features(self, points: Array) -> _Features:
        offsets = points - self._centre
        whitened = offsets @ self._whitener.T
        return _Features(whitened, squared_lengths(whitened), (offsets / self._deviations) ** 2)

    def _summed(self, kernels: Array) -> Array:
        return (self._variances[:_NOISE] @ kernels.reshape(_NOISE, -1)).reshape(kernels.shape[1:]) + _OFFSET_VARIANCE

    def predict(self, points: Array) -> Array:
        return self._summed(_kernels(self._features(points), self._known)) @ self._weights

    def compare(self, points: Array) -> tuple[Array, float]:
        """Predictions, and the variance of their errors, leaving out any error that they all share."""
        features = self._features(points)
        links = self._summed(_kernels(features, self._known))
        predictions, explained = links @ self._weights, links @ self._root.T
        errors = self._summed(_kernels(features, features)) - explained @ explained.T
        noise = self._variances[_NOISE:] @ (1, _NOISE_AT_BEST + _median(predictions) ** 2)
        return predictions, errors.trace() / len(points) - errors.mean() + noise

    def _derivatives(self, point: Array) -> tuple[Array, Array]:
        """The gradient and the Hessian, in whitened coordinates."""
        known, variances, weights = self._known, self._variances, self._weights
        at, axes = self._whitener @ (point - self._centre), self._factor / self._deviations[:, None]
        hessian = 2 * variances[_QUADRATIC] * (known.whitened.T * weights) @ known.whitened
        hessian += 2 * variances[_DIAGONAL] * (axes.T * (weights @ known.squares)) @ axes
        hessian.flat[:: len(at) + 1] += 2 * variances[_SPHERE] * (weights @ known.radii)
        gradient = variances[_LINEAR] * weights @ known.whitened + hessian @ at

        offsets = _SHARPNESS * (at - known.whitened)
        distances = np.sqrt(squared_lengths(offsets))
        bends = variances[_SMOOTH] * weights * np.exp(-distances) / 3
        slopes = -(1 + distances) * bends
        hessian += _SHARPNESS**2 * (offsets.T * bends) @ offsets
        hessian.flat[:: len(at) + 1] += _SHARPNESS**2 * slopes.sum()
        return gradient + _SHARPNESS * slopes @ offsets, hessian

    def curvature(self, point: Array, gaussian: Gaussian) -> Array:
        """The Hessian, in the coordinates that the distribution has now."""
        change = self._whitener @ gaussian.factor
        return change.T @ self._derivatives(point)[1] @ change

    def newton_steps(self, point: Array, reach: float) -> Array:
        """Where Newton's method leads, from heavily damped to not at all, within `reach` times the data's radius."""
        gradient, hessian = self._derivatives(point)
        curvatures, directions = np.linalg.eigh(hessian)
        dampings = (math.sqrt(gradient @ gradient) + 1e-100) / reach * _DAMPINGS
        steps = -(gradient @ directions) / (curvatures - min(0, curvatures[0]) + dampings[:, None])
        steps *= (reach / np.maximum(reach, np.sqrt(squared_lengths(steps))))[:, None]
        return point + steps @ (self._factor @ directions).T


def _median(values: Array) -> float:
    """Ten times as quick as numpy's."""
    return float(np.sort(values)[len(values) // 2])


def _kernels(these: _Features, those: _Features) -> Array:
    kernels = np.empty((_NOISE, len(these.radii), len(those.radii)))
    products = np.matmul(these.whitened, those.whitened.T, out=kernels[_LINEAR])
    np.multiply(these.radii[:, None], those.radii, out=kernels[_SPHERE])
    np.matmul(these.squares, those.squares.T, out=kernels[_DIAGONAL])
    np.square(products, out=kernels[_QUADRATIC])
    squared = np.abs(these.radii[:, None] + those.radii - 2 * products) * _SHARPNESS**2
    distances = np.sqrt(squared)
    np.multiply(1 + distances + squared / 3, np.exp(-distances), out=kernels[_SMOOTH])  # Matérn 5/2
    return kernels


def _warps(losses: Array) -> tuple[Array, Array]:
    """The losses under each warp, and the sum of the logs of its slopes, by which likelihoods can be compared."""
    excesses = losses / 2 - losses.min() / 2  # halved, so that no difference overflows
    scale = _median(excesses) or float(excesses.max())
    logs = np.log(np.minimum(excesses, 1e12 * scale) / scale + _WARP_SHIFT)
    bottoms = _WARP_SHIFT**_POWERS
    spans = (1 + _WARP_SHIFT) ** _POWERS - bottoms
    warped = (np.exp(_POWERS[:, None] * logs) - bottoms[:, None]) / spans[:, None]
    return warped, (_POWERS - 1) * logs.sum() + len(losses) * np.log(_POWERS / spans)


def _kept_alive(variances: Array) -> Array:
    """No part may fall so far behind the others that it could not come back within a few fits."""
    variances = variances.clip(1e-12, 1e4)
    # Unchecked, relative noise would explain every loss but the best.
    variances[_RELATIVE_NOISE] = min(variances[_RELATIVE_NOISE], _MOST_RELATIVE_NOISE)
    signal, noise, simple = variances[:_NOISE], variances[_NOISE:], variances[:_QUADRATIC]
    np.maximum(signal, 1e-3 * noise.sum(), out=signal)
    np.maximum(noise, 1e-6 * variances[_SMOOTH], out=noise)
    np.maximum(simple, 1e-3 * signal.max(), out=simple)
    return variances

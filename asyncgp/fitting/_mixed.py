"""Constants that differ by group: a non-linear mixed-effects fit, after Lindstrom and Bates (1990).

A varying constant is Gaussian about its shared value, or its logarithm is. Each step linearises the curve, updates the
variances, and moves every constant by penalised Levenberg-Marquardt. Groups meet only through the shared values, so a
step takes time in proportion to the rows and the groups.
"""

import functools
import math
from collections.abc import Callable

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._group_curve import WORK_OF_A_CALL, GroupCurve

# The least deviation of the noise, as a share of the targets' spread. Below it the normal equations lose their digits.
RESOLUTION = 1e-6
_DIFFERENCE = 1e-7  # of a constant, for its slope
_MOST_DAMPING, _LONGEST_LOG_STEP, _LARGEST_RATIO_STEP = 1e5, 2.0, 30.0
_PINNED = 1e8
_VARIANCES = np.geomspace(0.03, 1e12, 36)  # to try for a constant, over the variance of one group's own estimate


@attrs.frozen(eq=False)
class Effects:
    """The constants of every group, and how they scatter about the shared ones."""

    shared: Array
    own: Array  # groups by constants
    ratios: Array  # each constant's deviation between groups, over the noise's. It is 0 unless the constant varies.
    is_free: Array  # otherwise it is held where it is
    is_logarithmic: Array  # if it varies: by factors, and not by amounts

    @property
    def varies(self) -> Array:
        return np.asarray(self.ratios > 0)

    @property
    def by_factors(self) -> Array:
        return np.asarray(self.is_logarithmic & self.varies)

    @property
    def departures(self) -> Array:
        """Of each group from the shared values, on the scale on which they are Gaussian."""
        return np.where(self.by_factors, np.log(self.own / self.shared), self.own - self.shared)

    @property
    def scores(self) -> Array:
        """The departures, in units that make each count like one residual."""
        return np.asarray(self.departures / np.where(self.varies, self.ratios, np.inf))


@attrs.frozen(eq=False)
class MixedProblem:
    """A curve, and the rows that it is fitted to."""

    curve: GroupCurve
    # From predictions to residuals, as shares of the targets' spread, and their slopes. Both are 0 on a row left out.
    residuals: Callable[[Array], tuple[Array, Array]]
    rows: int  # that are not left out
    sizes: Array  # typical of each constant
    bounds: tuple[Array, Array]

    def moved(self, effects: Effects, shared: Array, own: Array) -> Effects:
        def move(values: Array, step: Array) -> Array:
            factors = np.exp(step.clip(-_LONGEST_LOG_STEP, _LONGEST_LOG_STEP))
            return np.asarray(np.where(effects.by_factors, values * factors, values + step).clip(*self.bounds))

        return attrs.evolve(effects, shared=move(effects.shared, shared), own=move(effects.own, own))

    def squares(self, effects: Effects) -> float:
        """Of the residuals and of the departures."""
        errors = self.residuals(self.curve(effects.own[np.newaxis])[0])[0]
        return float(errors @ errors + np.square(effects.scores).sum())

    def linearised(self, effects: Effects) -> "Posterior":
        own, count = effects.own, len(effects.shared)
        steps = _DIFFERENCE * np.where(effects.by_factors, own, np.maximum(abs(own), self.sizes))
        steps = np.where(own + steps > self.bounds[1], -steps, steps)
        values = self.curve(own + np.eye(count + 1)[:, np.newaxis, 1:] * steps)
        errors, slopes = self.residuals(values[0])
        units = (np.where(effects.by_factors, own, 1.0) / steps).T.repeat(self.curve.counts, axis=1)
        jacobian = (values[1:] - values[0]) * units * slopes
        jacobian[~np.isfinite(jacobian)] = 0.0
        gradients = -self.curve.sums(jacobian * errors).T
        # A constant that is pressed against a bound stays there.
        push = np.where(effects.varies, gradients, gradients.sum(axis=0)) * np.where(effects.by_factors, own, 1.0)
        is_pinned = np.where(push > 0, own >= self.bounds[1], own <= self.bounds[0])
        products = np.array([self.curve.sums(jacobian * each) for each in jacobian]).reshape(count, count, len(own))
        self.curve.work += 4 * WORK_OF_A_CALL + count**2 * (self.curve.rows + len(own) * count) // 4
        return Posterior(effects, self.rows, values[0], errors, jacobian, products.T, gradients, is_pinned)


def _times(matrices: Array, vectors: Array) -> Array:
    return np.asarray((matrices @ vectors[..., np.newaxis])[..., 0])


def _diagonals(matrices: Array) -> Array:
    return np.diagonal(matrices, axis1=-2, axis2=-1)


class Posterior:
    """What the rows say of the constants, if the curve is straight in them. Covariances are for noise of variance 1."""

    def __init__(
        self,
        effects: Effects,
        rows: int,
        predictions: Array,
        errors: Array,
        jacobian: Array,
        products: Array,
        gradients: Array,
        is_pinned: Array,
    ) -> None:
        self.effects, self.rows, self.predictions, self.errors = effects, rows, predictions, errors
        self._jacobian, self._products, self._gradients = jacobian, products, gradients
        self._is_pinned = is_pinned
        ratios, varies, self._scores = effects.ratios, effects.varies, effects.scores
        self.squares = float(errors @ errors + np.square(self._scores).sum())
        coupling = ratios[:, np.newaxis] * products
        self._precisions = coupling * ratios + np.eye(len(ratios))
        self._within = np.linalg.inv(self._precisions)  # of a group's scores, given the shared values
        self._following = self._within @ coupling  # how far those fall back as the shared values rise
        pull = ratios * gradients - self._scores
        self._alone = _times(self._within, pull)  # their step, if the shared values stayed
        # Each group's part in the equations for the shared values. Subtraction would leave a varying one no digits.
        transposed, divisors = coupling.transpose(0, 2, 1), np.where(varies, ratios, 1.0)
        stable = self._following / divisors[:, np.newaxis]
        rest = np.where(varies, stable.transpose(0, 2, 1), products - transposed @ self._following)
        self._information = np.where(varies[:, np.newaxis], stable, rest)
        self._push = np.where(
            varies, (self._scores + self._alone) / divisors, gradients - _times(transposed, self._alone)
        )
        self._total = self._information.sum(axis=0)
        lengths = np.sqrt(abs(_diagonals(self._total)))
        units = np.where(effects.is_free & (varies | ~is_pinned[0]) & (lengths > 0), 1 / lengths, 0.0)
        units = np.outer(units, units)
        self._inflation = np.linalg.inv(self._total * units + 1e-12 * np.eye(len(ratios)))
        self.covariance = self._inflation * units  # of the shared values
        self.shared_step = self.covariance @ self._push.sum(axis=0)
        self._score_step = self._alone - self._following @ self.shared_step
        self.forecast = float(self.shared_step @ self._push.sum(axis=0) + (pull * self._alone).sum())

    def under(self, ratios: Array, damping: Array | float = 0.0) -> "Posterior":
        products = self._products * (1 + damping * np.eye(len(ratios)))
        effects = attrs.evolve(self.effects, ratios=ratios)
        return Posterior(
            effects,
            self.rows,
            self.predictions,
            self.errors,
            self._jacobian,
            products,
            self._gradients,
            self._is_pinned,
        )

    def damped(self, damping: float) -> "Posterior":
        """A group's constant that is pressed against a bound is damped until it stays there."""
        dampings = np.where(self._is_pinned & self.effects.varies, _PINNED, damping)
        return self.under(self.effects.ratios, dampings[:, np.newaxis]) if dampings.any() else self

    @property
    def own_step(self) -> Array:
        return np.asarray(self.shared_step + self.effects.ratios * self._score_step)

    @property
    def variance(self) -> float:
        """Of the noise, at the likelihood's maximum."""
        return max(self.squares / self.rows, RESOLUTION**2)

    def _nats_for(self, squares: Array | float) -> Array:
        variance = np.maximum(squares / self.rows, RESOLUTION**2)
        return np.asarray((self.rows * (np.log(variance) - 1) + squares / variance) / 2)

    @functools.cached_property
    def nats(self) -> float:
        """Minus the logarithm of the marginal likelihood, by Laplace's approximation, less a constant for each row."""
        nats = float(self._nats_for(self.squares) + np.linalg.slogdet(self._precisions)[1].sum() / 2)
        return math.inf if math.isnan(nats) else nats

    @property
    def _used_up(self) -> Array:
        """The degrees of freedom that each constant's departures take."""
        through_shared = ((self._following @ self.covariance) * self._following).sum(axis=2)
        return np.asarray((1 - _diagonals(self._within) - through_shared).sum(axis=0))

    @property
    def degrees_of_freedom(self) -> float:
        """Those that are left to show the noise."""
        return float(self.rows - self.effects.is_free.sum() - self._used_up.sum())

    def better_ratios(self) -> Array:
        """One fixed-point step towards the restricted likelihood's maximum (Schall, 1991)."""
        left = (self.squares - self.forecast) / max(1, self.rows - self.effects.is_free.sum())
        squares = np.square(self._scores + self._score_step).sum(axis=0)
        factors = np.sqrt(squares / np.maximum(self._used_up, 1e-9) / max(left, RESOLUTION**2))
        return np.asarray(self.effects.ratios * factors.clip(1 / 3, _LARGEST_RATIO_STEP))

    @property
    def _pushes_left(self) -> Array:
        return np.asarray(self._push - self._information @ self.shared_step)

    def _gain_from(self, drop: Array) -> Array:
        left = max(self.squares - self.forecast, 0.0)
        return np.asarray(self._nats_for(left) - self._nats_for(np.maximum(left - drop, 1e-6 * left)))

    def gains_from_varying(self) -> tuple[Array, Array]:
        """A forecast of the nats that each constant would save if it varied, and the ratio at which it would."""
        information = _diagonals(self._information).clip(0)
        variances = _VARIANCES[:, np.newaxis] / information.mean(axis=0)
        inflated = 1 + variances[:, np.newaxis] * information
        drops = (variances[:, np.newaxis] * self._pushes_left**2 / inflated).sum(axis=1)
        gains = np.nan_to_num(self._gain_from(drops) - np.log(inflated).sum(axis=1) / 2, nan=-math.inf)
        return gains.max(axis=0), np.sqrt(variances[gains.argmax(axis=0), np.arange(gains.shape[1])])

    def gains_from_freeing(self) -> Array:
        """Likewise for each held constant. One whose work the others can do has none."""
        unexplained = _diagonals(self._total - self._total @ self.covariance @ self._total)
        is_new = unexplained > 1e-9 * _diagonals(self._total)
        return np.where(is_new, self._gain_from(self._pushes_left.sum(axis=0) ** 2 / unexplained), -math.inf)

    def losses_from_sharing(self) -> Array:
        """The nats that each varying constant saves, by the Savage-Dickey ratio."""
        within = _diagonals(self._within)
        return np.asarray((self._scores**2 / (within * self.variance) + np.log(within)).sum(axis=0) / 2)

    @property
    def is_undetermined(self) -> Array:
        """For each constant: whether others can do its work."""
        return np.asarray(self.effects.is_free & ~(_diagonals(self._inflation) < 1e10))

    def own_covariance(self) -> tuple[Array, Array]:
        """By group: how its constants move with the shared ones, and their covariance if those were known."""
        ratios = self.effects.ratios[:, np.newaxis]
        return np.eye(len(ratios)) - ratios * self._following, ratios * self._within * ratios.T

    def leverages(self, counts: Array) -> Array:
        """How far each row's fitted value follows its own target."""
        slopes, within = self.own_covariance()
        covariances = within + slopes @ self.covariance @ slopes.transpose(0, 2, 1)
        by_group = zip(np.split(self._jacobian, np.cumsum(counts)[:-1], axis=1), covariances, strict=True)
        return np.concatenate([(covariance @ jacobian * jacobian).sum(axis=0) for jacobian, covariance in by_group])


def _stepped(problem: MixedProblem, here: Posterior, damping: float) -> tuple[Effects | None, float]:
    """The constants after a step that lowers the penalised squares, and the damping for the next."""
    while damping < _MOST_DAMPING:
        damped = here.damped(damping)
        moved = problem.moved(here.effects, damped.shared_step, damped.own_step)
        if problem.squares(moved) < here.squares:
            return moved, damping / 10 * (damping > 1e-6)
        damping = max(10 * damping, 1e-4)
    return None, damping


@np.errstate(all="ignore")
def fit_effects(problem: MixedProblem, start: Effects, steps: int, tolerance: float) -> Posterior | None:
    """Stops after `steps`, or when one is worth under `tolerance` nats. None if the curve is not finite on the rows."""
    found, effects, damping = None, start, 0.0
    try:
        for step in range(steps + 1):
            if not (here := problem.linearised(effects)).nats < math.inf:
                break
            found = here
            if step == steps:
                break
            if effects.varies.any():
                here = here.under(here.better_ratios())
            gain = here.forecast / here.variance / 2
            if gain < tolerance and abs(here.nats - found.nats) < tolerance:
                break
            moved, damping = _stepped(problem, here, damping)
            if moved is None:
                break
            effects = moved
    except np.linalg.LinAlgError:  # slopes so steep that the penalty is lost in rounding
        pass
    return found


@np.errstate(all="ignore")
def sharpened(problem: MixedProblem, found: Posterior) -> Posterior:
    """After steps that are worth no nats, but that give exact rows their last digits."""
    for _ in range(4):
        after = problem.linearised(problem.moved(found.effects, found.shared_step, found.own_step))
        if not after.squares < found.squares:
            break
        found = after
    return found

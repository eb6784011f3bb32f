"""How a model of the loss steers a search distribution, and picks the children that are worth paying for."""

import math

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.objective.learning._box import Box
from asyncgp.problems.objective.learning._gaussian import Gaussian, squared_lengths
from asyncgp.problems.objective.learning._surrogate import Hyperparameters, Surrogate

# A loss this high is a penalty, such as for breaking a constraint. It can be ranked, but not modelled.
PENALTY = 1e290

_SCREENED = 8  # samples that the model sees for each that is paid for
_GENERATION = 14
_LEAST_SIGNAL = 2.0  # the variance of the model's predictions over that of its errors
_SHRINKING, _NOISY_SHRINKING = 0.5, 0.1  # the model's optimum is not quite the true one, so close in slowly
_HESSIAN_RATE = 0.3
_NEWTON_STEPS = 4
_MOST_IDLE_FITS = 8  # after which the hyperparameters start afresh, since they can settle on a poor account
_FAILURE_WINDOW = 60
_MOST_FAILED = 0.4  # with more, as near a constraint, the edge of the failures matters more than the loss


def model_size(dimensions: int) -> int:
    """Rather more points than a quadratic has coefficients, while that is affordable."""
    return min(16 + 4 * (dimensions + 1) * (dimensions + 2) // 5, 280)


@attrs.frozen
class Advice:
    """What one fit of the model came to."""

    has_moved: bool  # generations were played on it
    samples: Array
    optimum: Array


@attrs.define(eq=False)
class Guide:
    """Fits a model afresh whenever it is consulted, and keeps only how far that can be trusted."""

    _box: Box
    _noisy: bool
    tuned: Hyperparameters = attrs.Factory(Hyperparameters)
    reach: float = 1.0  # of the trust region
    idle_fits: int = 0  # in a row, on which no generation could be played
    has_hit: bool = False  # since the last fit, the model's optimum has proved the best point yet

    def learn(self, is_best: bool) -> None:
        """Hears how an optimum that it offered has scored."""
        self.reach = min(2 * self.reach, 8.0) if is_best else max(self.reach / 2, 0.25)
        self.has_hit |= is_best and not self._noisy

    def consult(self, gaussian: Gaussian, scored: Array, fresh: int, random: np.random.Generator) -> Advice | None:
        """Moves the distribution. `scored` has a loss and a point in each row, and its last `fresh` rows are new."""
        box, rows, centre = self._box, scored[scored[:, 0] < PENALTY], self._box.snapped(gaussian.mean)
        distances = squared_lengths((rows[:, 1:] - centre) @ gaussian.whitener.T)
        rows = rows[distances.argsort()[: model_size(box.dimensions)]]
        losses, points = rows[:, 0], rows[:, 1:]
        if len(losses) <= box.dimensions + 2 or losses.min() / 2 == losses.max() / 2:
            return None
        try:
            model = Surrogate(points, losses, centre, gaussian, self.tuned, self._noisy)
        except np.linalg.LinAlgError:
            return None
        best, has_hit, self.has_hit = points[losses.argmin()], self.has_hit, False
        if _leads_to_failure(model, scored[-_FAILURE_WINDOW:]):
            return None
        if has_hit:  # that child is stale by now, and the mean may already have gone past it
            gaussian.mean = self._optimum(model, gaussian, best, _NEWTON_STEPS if self.reach >= 2 else 0)
        has_moved = self._play_generations(model, gaussian, random, fresh)
        self.idle_fits = 0 if has_moved else self.idle_fits + 1
        if self.idle_fits == _MOST_IDLE_FITS:
            self.tuned, self.idle_fits = Hyperparameters(), 0

        samples = gaussian.sample(random, (fresh + 1) * _SCREENED)
        winners = model.predict(box.snapped(samples)).reshape(fresh + 1, -1).argmin(axis=1)
        screened = samples[winners + _SCREENED * np.arange(fresh + 1)]
        return Advice(has_moved, screened, self._optimum(model, gaussian, best, _NEWTON_STEPS))

    def _play_generations(self, model: Surrogate, gaussian: Gaussian, random: np.random.Generator, most: int) -> bool:
        """Stops when the differences that the model predicts are no longer well above its own errors."""
        played = 0
        while played < most:
            samples = gaussian.sample(random, _GENERATION)
            predictions, error = model.compare(self._box.snapped(samples))
            if not predictions.var() > _LEAST_SIGNAL * max(error, 0):
                break
            gaussian.update(samples[predictions.argsort()], shrinking=_NOISY_SHRINKING if self._noisy else _SHRINKING)
            gaussian.keep_within(self._box)
            played += 1
        if played:
            # The best shape is the inverse of the Hessian. Slight curvatures are mostly error, so they count as equal.
            curvatures, directions = np.linalg.eigh(model.curvature(self._box.snapped(gaussian.mean), gaussian))
            logs = np.log(np.maximum(np.abs(curvatures), 0.3 * np.abs(curvatures).mean() + 1e-300))
            gaussian.reshape((directions * np.exp(_HESSIAN_RATE * (logs.mean() - logs))) @ directions.T)
            gaussian.keep_within(self._box)
        return played > 0

    def _optimum(self, model: Surrogate, gaussian: Gaussian, best: Array, steps: int) -> Array:
        """The model's best point within the trust region, starting from the mean or from the best child."""
        box, starts = self._box, np.array([best, self._box.snapped(gaussian.mean)])
        point = starts[model.predict(starts).argmin()]
        for _ in range(steps):
            rivals = [point[None], model.newton_steps(point, self.reach)]
            if box.has_cells:  # a rounded Newton step may miss the best cell nearby
                moves = np.diag(box.cell_widths(point))[box.is_whole]
                rivals += [point + 1.01 * moves, point - moves]
            candidates = box.snapped(np.concatenate(rivals))
            if (winner := model.predict(candidates).argmin()) == 0:
                break
            point = candidates[winner]
        return point


def _leads_to_failure(model: Surrogate, latest: Array) -> bool:
    """The model knows nothing of failures. That does no harm unless they lie where it expects the best."""
    failed = latest[:, 0] >= PENALTY
    if not 0 < failed.mean() <= _MOST_FAILED:
        return bool(failed.any())
    # A rank-sum test, so that failures which strike anywhere alike seldom count.
    ranks = model.predict(latest[:, 1:]).argsort().argsort()
    return bool(np.corrcoef(ranks, failed)[0, 1] * math.sqrt(len(latest)) < -0.7)

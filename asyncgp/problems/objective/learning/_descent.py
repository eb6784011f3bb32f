"""One run of CMA-ES that never waits, hurried along by a model of the loss."""

import math

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._columns import require
from asyncgp.problems.objective.learning._blas import one_blas_thread
from asyncgp.problems.objective.learning._box import Box
from asyncgp.problems.objective.learning._gaussian import Gaussian, squared_lengths
from asyncgp.problems.objective.learning._state import Rows
from asyncgp.problems.objective.learning._surrogate import Hyperparameters, Surrogate

# Where a child came from. A foreign one was not proposed by the learner.
ORIGINS = ("covariance", "model", "hop")
SAMPLE, OPTIMUM, HOP, FOREIGN = range(len(ORIGINS) + 1)

MOST_GROWTH = 256.0

_RECENT = 20  # the fewest scorings by which a descent is judged
_WIDEST = 0.3  # no coordinate's deviation grows past this share of its range
_NARROWEST_IN_CELL = 0.3  # nor falls below this share of a whole number's cell
_SETTLED, _FINEST = 1e-3, 1e-11  # deviations

_REFIT_EVERY = 0.3  # scorings for each dimension
_SCREENED = 8  # samples that the model sees for each that is paid for
_MODEL_GENERATION = 14
_LEAST_SIGNAL = 2.0  # the variance of the model's predictions over that of its errors
_MODEL_SHRINKING, _NOISY_SHRINKING = 0.5, 0.1  # the model's optimum is not quite the true one, so close in slowly
_HESSIAN_RATE = 0.3
_NEWTON_STEPS = 4
_MOST_IDLE_FITS = 8  # after which the hyperparameters start afresh, since they can settle on a poor account
# A loss this high is a penalty, such as for breaking a constraint. It can be ranked, but not modelled.
_PENALTY = 1e290


@attrs.define(eq=False)
class Descent:
    """Follows the loss down to one optimum.

    While the model can rank samples, generations are played on the model, and real children only keep it true.
    Otherwise a generation is whichever children have come back, in any order.
    """

    _box: Box
    _noisy: bool
    number: int
    gaussian: Gaussian
    growth: float  # generations are this many times their usual size
    has_model: bool
    tuned: Hyperparameters = attrs.Factory(Hyperparameters)
    reach: float = 1.0  # of the trust region
    best_loss: float = math.inf
    scorings: int = 0
    improved_at: int = 0
    fitted_at: int = 0
    idle_fits: int = 0  # in a row, on which no generation could be played
    has_hit: bool = False  # since the last fit, the model's optimum has proved the best point yet
    has_settled: bool = False  # it has chosen its optimum, and is slow in closing on it
    has_ended: bool = False
    scored: Rows = attrs.field(init=False)  # the latest children: loss, snapped point
    generation: Rows = attrs.field(init=False)  # loss, point, step at birth
    screened: Rows = attrs.field(init=False)  # the next children: origin, point

    def __attrs_post_init__(self) -> None:
        count = self._box.dimensions
        self.scored, self.generation, self.screened = Rows(1 + count), Rows(1 + 2 * count), Rows(1 + count)
        self._keep_in_bounds()

    @property
    def _model_size(self) -> int:
        """Rather more points than a quadratic has coefficients."""
        count = self._box.dimensions
        return min(16 + 4 * (count + 1) * (count + 2) // 5, 280)

    def check(self) -> None:
        """Of one that was restored from a file."""
        require(1 <= self.growth <= MOST_GROWTH and self.gaussian.step_size > 0, "a descent is out of range")
        self.tuned.check()

    def propose(self, random: np.random.Generator, boldness: float) -> tuple[int, Array]:
        """`boldness` widens a sample, for when the usual ones have all been tried."""
        if self.screened:
            row = self.screened.pop()
            return int(row[0]), row[1:]
        gaussian = self.gaussian
        return SAMPLE, gaussian.mean + boldness * (gaussian.sample(random, 1)[0] - gaussian.mean)

    def learn(self, origin: int, point: Array, birth_step: Array, loss: float) -> None:
        is_best = loss < self.best_loss
        self.scorings += 1
        self.scored.append(np.concatenate([[loss], self._box.snapped(point)]))
        if origin == OPTIMUM:
            self.reach = min(2 * self.reach, 8.0) if is_best else max(self.reach / 2, 0.25)
        if is_best:
            self.best_loss, self.improved_at = loss, self.scorings
        if origin == SAMPLE:
            self.generation.append(np.concatenate([[loss], point, birth_step]))
        elif is_best and not self._noisy:
            if origin == OPTIMUM:
                self.has_hit = True
            else:
                self.gaussian.mean = point.copy()
            self.generation.append(np.concatenate([[loss], point, np.zeros(len(point))]))

    def advance(self, random: np.random.Generator, lag: float, record: float) -> None:
        """Acts on what has been learnt. `lag` is how many children are in flight, and `record` the best loss ever."""
        count = self._box.dimensions
        size = int(self.growth * max((4 + int(3 * math.log(count))) * (1 + self._noisy), lag / 4))
        fresh = self.scorings - self.fitted_at
        has_moved = False
        if self.has_model and self.scorings > count + 2 and fresh >= max(2, _REFIT_EVERY * count, size / 3):
            self.fitted_at = self.scorings
            with one_blas_thread():
                has_moved = self._consult_model(random, fresh)
        if len(self.generation) >= size:
            rows = self.generation.all[self.generation.all[:, 0].argsort(kind="stable")]
            with one_blas_thread():
                self.gaussian.update(rows[:, 1 : 1 + count], rows[:, 1 + count :])
            self._keep_in_bounds()
            self.generation.clear()
            has_moved = True
        if has_moved:
            reals = self.gaussian.deviations()[~self._box.is_whole]
            self.has_ended = (len(reals) > 0 and bool(reals.max() < _FINEST)) or self._is_spent(size, record)
            self.has_settled = self.scorings > 100 * count + 10 * lag and bool(reals.max(initial=0) < _SETTLED)
        if len(self.scored) > 4 * (kept := max(self._model_size, size)):
            self.scored.replace(self.scored.all[-3 * kept :])

    def _keep_in_bounds(self) -> None:
        """The mean may lie just outside, so that an optimum on a bound is hit exactly. No cell may trap the search."""
        gaussian, box = self.gaussian, self._box
        deviations = gaussian.deviations()
        margins = np.minimum(2 * deviations, 0.1)
        lowest, highest, allowed = -margins, 1 + margins, np.minimum(deviations, _WIDEST)
        if box.has_cells:
            lowest, highest = np.where(box.is_whole, box.end_cells, (lowest, highest))
            allowed = np.maximum(allowed, _NARROWEST_IN_CELL * box.cell_widths(gaussian.mean))
        gaussian.mean = np.minimum(np.maximum(gaussian.mean, lowest), highest)
        gaussian.stretch(allowed / deviations)

    def _is_spent(self, size: int, record: float) -> bool:
        if self.scorings < (window := max(2 * size, _RECENT)):
            return False
        deviations, recent = self.gaussian.deviations(), np.sort(self.scored.all[-window:, 0])
        is_stagnant = self.scorings - self.improved_at > 60 * (size + len(deviations))
        if is_stagnant or recent[0] == recent[-1] or deviations.min() < 1e-15:
            return True
        best, middle = float(recent[0]), float(recent[len(recent) // 2])
        is_rounding = middle - best < 1e-13 * abs(best) and bool(deviations.max() < _SETTLED)
        # What is left to gain here could not make up the gap to an earlier descent.
        return is_rounding or 0 < middle - best < 0.01 * (self.best_loss - record) < 0.01 * _PENALTY

    def _consult_model(self, random: np.random.Generator, fresh: int) -> bool:
        """Plays generations on the model, and picks the next children. Says whether the distribution has moved."""
        self.screened.clear()
        gaussian, box, rows = self.gaussian, self._box, self.scored.all
        rows, centre = rows[rows[:, 0] < _PENALTY], box.snapped(gaussian.mean)
        rows = rows[squared_lengths((rows[:, 1:] - centre) @ gaussian.whitener.T).argsort()[: self._model_size]]
        losses, points = rows[:, 0], rows[:, 1:]
        if len(losses) <= box.dimensions + 2 or losses.min() / 2 == losses.max() / 2:
            return False
        try:
            model = Surrogate(points, losses, centre, gaussian, self.tuned, self._noisy)
        except np.linalg.LinAlgError:
            return False
        if self._leads_to_failure(model):
            self.has_hit = False
            return False
        best = points[losses.argmin()]
        if self.has_hit:
            # That child is stale by now, and the mean may already have gone past it.
            steps = _NEWTON_STEPS if self.reach >= 2 else 0
            gaussian.mean, self.has_hit = self._optimum(model, best, steps), False
        has_moved = self._play_generations(model, random, fresh)
        self.idle_fits = 0 if has_moved else self.idle_fits + 1
        if self.idle_fits == _MOST_IDLE_FITS:
            self.tuned, self.idle_fits = Hyperparameters(), 0

        samples = gaussian.sample(random, (fresh + 1) * _SCREENED)
        winners = model.predict(box.snapped(samples)).reshape(fresh + 1, -1).argmin(axis=1)
        for point in samples[winners + _SCREENED * np.arange(fresh + 1)]:
            self.screened.append(np.concatenate([[SAMPLE], point]))
        self.screened.append(np.concatenate([[OPTIMUM], self._optimum(model, best, _NEWTON_STEPS)]))
        return has_moved

    def _leads_to_failure(self, model: Surrogate) -> bool:
        """The model knows nothing of failures. That does no harm unless they lie where it expects the best."""
        rows = self.scored.all[-3 * _RECENT :]
        failed = rows[:, 0] >= _PENALTY
        if not failed.any() or failed.all():
            return bool(failed.all())
        ranks = model.predict(rows[:, 1:]).argsort().argsort()
        # A rank-sum test, so that failures which strike anywhere alike seldom count.
        return bool(np.corrcoef(ranks, failed)[0, 1] * math.sqrt(len(rows)) < -0.7)

    def _play_generations(self, model: Surrogate, random: np.random.Generator, most: int) -> bool:
        """Stops when the differences that the model predicts are no longer well above its own errors."""
        gaussian, played = self.gaussian, 0
        while played < most:
            samples = gaussian.sample(random, _MODEL_GENERATION)
            predictions, error = model.compare(self._box.snapped(samples))
            if not predictions.var() > _LEAST_SIGNAL * max(error, 0):
                break
            gaussian.update(
                samples[predictions.argsort()], shrinking=_NOISY_SHRINKING if self._noisy else _MODEL_SHRINKING
            )
            self._keep_in_bounds()
            played += 1
        if played:
            # The best shape is the inverse of the Hessian. Slight curvatures are mostly error, so they count as equal.
            curvatures, directions = np.linalg.eigh(model.curvature(self._box.snapped(gaussian.mean), gaussian))
            logs = np.log(np.maximum(np.abs(curvatures), 0.3 * np.abs(curvatures).mean() + 1e-300))
            gaussian.reshape((directions * np.exp(_HESSIAN_RATE * (logs.mean() - logs))) @ directions.T)
            self._keep_in_bounds()
            self.generation.clear()
        return played > 0

    def _optimum(self, model: Surrogate, best: Array, steps: int) -> Array:
        """The model's best point within the trust region, starting from the mean or from the best child."""
        box, starts = self._box, np.array([best, self._box.snapped(self.gaussian.mean)])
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

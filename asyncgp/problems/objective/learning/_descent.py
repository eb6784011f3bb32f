"""One run of CMA-ES that never waits, hurried along by a model of the loss."""

import math

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._blas import one_blas_thread
from asyncgp._support._columns import require
from asyncgp.problems.objective.learning._box import Box
from asyncgp.problems.objective.learning._gaussian import Gaussian
from asyncgp.problems.objective.learning._guide import PENALTY, Guide, model_size
from asyncgp.problems.objective.learning._state import Rows, require_moderate

# Where a child came from. A foreign one was not proposed by the learner.
ORIGINS = ("covariance", "model", "hop")
SAMPLE, OPTIMUM, HOP, FOREIGN = range(len(ORIGINS) + 1)

MOST_GROWTH = 256.0

_RECENT = 20  # the fewest scorings by which a descent is judged
_SETTLED, _FINEST = 1e-3, 1e-11  # deviations
_REFIT_EVERY = 0.3  # scorings for each dimension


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
    best_loss: float = math.inf
    scorings: int = 0
    improved_at: int = 0
    fitted_at: int = 0
    has_settled: bool = False  # it has chosen its optimum, and is slow in closing on it
    has_ended: bool = False
    guide: Guide = attrs.field(init=False)
    scored: Rows = attrs.field(init=False)  # the latest children: loss, snapped point
    generation: Rows = attrs.field(init=False)  # loss, point, step at birth
    screened: Rows = attrs.field(init=False)  # the next children: origin, point

    def __attrs_post_init__(self) -> None:
        count = self._box.dimensions
        self.guide = Guide(self._box, self._noisy)
        self.scored, self.generation, self.screened = Rows(1 + count), Rows(1 + 2 * count), Rows(1 + count)
        self.gaussian.keep_within(self._box)

    def check(self) -> None:
        """Of one that was restored from a file."""
        require(1 <= self.growth <= MOST_GROWTH and self.guide.reach > 0, "a descent is out of range")
        require_moderate(self.guide.reach, self.screened.all, self.scored.all[:, 1:], self.generation.all[:, 1:])
        require(np.isin(self.screened.all[:, 0], (SAMPLE, OPTIMUM)), "a child has an unknown origin")
        self.gaussian.check()
        self.guide.tuned.check()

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
            self.guide.learn(is_best)
        if is_best:
            self.best_loss, self.improved_at = loss, self.scorings
        if origin == SAMPLE:
            self.generation.append(np.concatenate([[loss], point, birth_step]))
        elif is_best and not self._noisy:
            if origin == FOREIGN:
                self.gaussian.mean = point.copy()
            self.generation.append(np.concatenate([[loss], point, np.zeros(len(point))]))

    def advance(self, random: np.random.Generator, lag: float, record: float) -> None:
        """Acts on what has been learnt. `lag` is how many children are in flight, and `record` the best loss ever."""
        count = self._box.dimensions
        size = int(self.growth * max((4 + int(3 * math.log(count))) * (1 + self._noisy), lag / 4))
        if self.growth == 1 and not self.has_model:  # with answers several generations late, CMA-ES stalls
            size = max(size, int(0.75 * lag))
        fresh = self.scorings - self.fitted_at
        has_moved = False
        if self.has_model and self.scorings > count + 2 and fresh >= max(2, _REFIT_EVERY * count, size / 3):
            self.fitted_at = self.scorings
            has_moved = self._consult_model(random, fresh)
        if len(self.generation) >= size:
            rows = self.generation.all[self.generation.all[:, 0].argsort(kind="stable")]
            with one_blas_thread():
                self.gaussian.update(rows[:, 1 : 1 + count], rows[:, 1 + count :])
            self.gaussian.keep_within(self._box)
            self.generation.clear()
            has_moved = True
        if has_moved:
            reals = self.gaussian.deviations()[~self._box.is_whole]
            self.has_ended = (len(reals) > 0 and bool(reals.max() < _FINEST)) or self._is_spent(size, record)
            self.has_settled = self.scorings > 100 * count + 10 * lag and bool(reals.max(initial=0) < _SETTLED)
        if len(self.scored) > 4 * (kept := max(model_size(count), size)):
            self.scored.replace(self.scored.all[-3 * kept :])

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
        return is_rounding or 0 < middle - best < 0.01 * (self.best_loss - record) < 0.01 * PENALTY

    def _consult_model(self, random: np.random.Generator, fresh: int) -> bool:
        """Says whether the distribution has moved."""
        self.screened.clear()
        with one_blas_thread():
            advice = self.guide.consult(self.gaussian, self.scored.all, fresh, random)
        if advice is None:
            return False
        for origin, point in [*((SAMPLE, each) for each in advice.samples), (OPTIMUM, advice.optimum)]:
            self.screened.append(np.concatenate([[origin], point]))
        if advice.has_moved:
            self.generation.clear()
        return advice.has_moved

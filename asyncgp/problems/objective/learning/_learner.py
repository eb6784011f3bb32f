"""Proposes children, and learns from their losses in whatever order they come."""

import hashlib
import math
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._columns import require
from asyncgp.problems.objective.learning._box import Box
from asyncgp.problems.objective.learning._descent import FOREIGN, HOP, MOST_GROWTH, Descent
from asyncgp.problems.objective.learning._gaussian import Gaussian
from asyncgp.problems.objective.learning._state import require_moderate, restore, state_of

# Past these, a covariance and a model cost too much to keep up, and need too many scorings.
MOST_DIMENSIONS, MOST_MODELLED = 200, 100

_MOST_IN_FLIGHT, MOST_REMEMBERED, MOST_TRIES = 20_000, 20_000, 30
# The step sizes at which descents begin, as shares of each range.
_WIDE_STEP, _LOCAL_STEP, _REFINING_STEP = 0.2, 0.1, 0.001
# Hops that may fail in a row, for each dimension: at a new optimum, and once one has succeeded.
_FIRST_PATIENCE, _PATIENCE = 25, 150
_NO_DESCENT = -1


@attrs.define(eq=False)
class _Progress:
    """How the search as a whole stands."""

    best_point: Array
    uses_model: bool
    best_loss: float = math.inf
    descents: int = 0
    growth: float = 1.0  # of the latest wide descent
    wide_scorings: int = 0
    local_scorings: int = 0
    patience: int = 0  # the hops that may still fail
    has_hopped: bool = False  # a hop has succeeded since the explorer last held the record
    needs_refining: bool = False
    proposed: int = 0
    answered: int = 0
    lag: float = 0.0  # how many children are proposed while one is away


class Learner:
    """Minimises a loss over a box, which must have at least one dimension.

    Three searches share the children. The explorer descends to an optimum and then starts again elsewhere, by turns
    with ever larger generations and with a quick local descent. The refiner closes in on the best optimum so far.
    Hops leave that one along a single coordinate, and get more children while they succeed.

    Its course depends only on the generators that it is given and on the order of calls. It uses only ratios of
    differences between losses, so adding to the loss or scaling it changes nothing but rounding.

    model: use a model of the loss, which saves many scorings and costs some tenths of a millisecond for each.
    hops, restarts: for studies, these can be turned off. With no restarts, each descent begins at the best point.
    noisy: one low loss may be luck.
    start: values at which the first descent begins, in place of the middle of the box.
    step_size: its first deviation, as a share of each range.
    """

    def __init__(
        self,
        box: Box,
        *,
        model: bool = True,
        hops: bool = True,
        restarts: bool = True,
        noisy: bool = False,
        start: Array | None = None,
        step_size: float = _WIDE_STEP,
    ) -> None:
        self._box, self._hops, self._restarts, self._noisy = box, hops, restarts, noisy
        mean = np.full(box.dimensions, 0.5) if start is None else box.points(start)
        self._progress = _Progress(mean, model and box.dimensions <= MOST_MODELLED)
        self._explorer, self._refiner = self._new_descent(mean, step_size), self._new_descent(mean, _REFINING_STEP)
        self._refiner.has_ended = True
        # By the digest of its values, each child in flight: origin, descent, birth number, point, step.
        self._flying: dict[int, Array] = {}
        self._tried: dict[int, None] = {}

    def propose(self, random: np.random.Generator) -> tuple[Array, int]:
        """A child's values, and its origin. It is neither in flight nor lately scored, if any such can be found."""
        progress = self._progress
        descent = self._whose_turn(random)
        for tries in range(MOST_TRIES):
            if descent is None:
                origin, point = HOP, self._hop(random)
            else:
                origin, point = descent.propose(random, 1.2 ** max(0, tries - 8))
            values = self._box.values(point)
            if (digest := digest_of(values)) not in self._tried or self._noisy:
                break
        progress.proposed += 1
        header = origin, _NO_DESCENT if descent is None else descent.number, progress.proposed
        step = point if descent is None else descent.gaussian.steps_to(point)
        remember(self._flying, digest, np.concatenate([header, point, step]), _MOST_IN_FLIGHT)
        remember(self._tried, digest, None, MOST_REMEMBERED)
        return values, origin

    def learn(self, values: Array, loss: float) -> None:
        """Takes the loss of any values in the box, proposed or not. One that is not finite counts as the worst."""
        progress, count, digest = self._progress, self._box.dimensions, digest_of(values)
        loss = float(loss) if math.isfinite(loss) else math.inf
        if (ticket := self._flying.pop(digest, None)) is None:
            if digest in self._tried and not self._noisy:
                return
            origin, owner, point, step = FOREIGN, self._explorer.number, self._box.points(values), np.zeros(count)
            remember(self._tried, digest, None, MOST_REMEMBERED)
        else:
            origin, owner, point, step = int(ticket[0]), int(ticket[1]), ticket[3 : 3 + count], ticket[3 + count :]
            progress.answered += 1
            progress.lag += (progress.proposed - float(ticket[2]) - progress.lag) / min(progress.answered, 100)
        if is_best := loss < progress.best_loss:
            progress.best_point, progress.best_loss = self._box.snapped(point), loss
        if origin == HOP and is_best:
            progress.patience, progress.has_hopped, progress.needs_refining = _PATIENCE * count, True, True
        for descent in (self._explorer, self._refiner):
            if descent.number == owner:
                descent.learn(origin, point, step, loss)

    def _whose_turn(self, random: np.random.Generator) -> Descent | None:
        """The descent that is to propose a child, brought up to date, or None for a hop."""
        progress, count = self._progress, self._box.dimensions
        if self._explorer.has_ended or self._explorer.has_settled:
            self._restart(random)
        if progress.needs_refining and (self._refiner.has_ended or self._refiner.scorings > 30 * count):
            progress.needs_refining, self._refiner = False, self._new_descent(progress.best_point, _REFINING_STEP)
        refining = 0 if self._refiner.has_ended else 1
        hopping = 0 if progress.patience <= 0 else 3 if progress.has_hopped else 1
        total = 1 + refining + hopping
        if (draw := total * random.random()) < hopping:
            progress.patience -= 1
            return None
        descent, share = (self._refiner, refining) if draw < hopping + refining else (self._explorer, 1)
        descent.advance(random, progress.lag * share / total, progress.best_loss)
        return descent

    def _hop(self, random: np.random.Generator) -> Array:
        """The best point with one value changed by much. This crosses ridges that no descent would."""
        point = self._progress.best_point.copy()
        coordinate = random.integers(len(point))
        moved = point[coordinate] + (random.integers(2) - 0.5) * 50 ** -random.random()
        is_redrawn = self._box.is_whole[coordinate] or not 0 <= moved <= 1
        point[coordinate] = random.random() if is_redrawn else moved
        return point

    def _restart(self, random: np.random.Generator) -> None:
        progress, count, last = self._progress, self._box.dimensions, self._explorer
        if last.growth > 1:
            progress.wide_scorings += last.scorings
        elif progress.growth > 1:
            progress.local_scorings += last.scorings
        if last.best_loss <= progress.best_loss:
            self._refiner, progress.has_hopped, progress.needs_refining = last, False, False
            progress.patience = _FIRST_PATIENCE * count if self._hops and not self._noisy else 0

        if not self._restarts:
            self._explorer = self._new_descent(progress.best_point, _LOCAL_STEP)
        elif self._noisy or progress.wide_scorings <= 2 * progress.local_scorings:
            progress.growth = min(2 * progress.growth, MOST_GROWTH)
            self._explorer = self._new_descent(random.uniform(0.3, 0.7, count), _WIDE_STEP, progress.growth)
        else:
            self._explorer = self._new_descent(random.uniform(0.1, 0.9, count), _LOCAL_STEP)

    def _new_descent(self, mean: Array, step_size: float, growth: float = 1.0) -> Descent:
        """A wide one goes without the model, which would hurry it into the nearest basin."""
        self._progress.descents += 1
        has_model = self._progress.uses_model and growth == 1
        gaussian = Gaussian.around(mean.copy(), step_size)
        return Descent(self._box, self._noisy, self._progress.descents, gaussian, growth, has_model)

    def state(self) -> dict[str, Any]:
        """All that has been learnt, as nested dicts of arrays."""
        return {
            "progress": state_of(self._progress),
            "explorer": state_of(self._explorer),
            "refiner": state_of(self._refiner),
            "flying": np.array(list(self._flying), np.int64),
            "tickets": np.array(list(self._flying.values())).reshape(-1, 3 + 2 * self._box.dimensions),
            "tried": np.array(list(self._tried), np.int64),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Takes back the `state` of a learner on the same box. Raises a ValueError if it cannot be one."""
        restore(self._progress, state["progress"])
        restore(self._explorer, state["explorer"])
        restore(self._refiner, state["refiner"])
        for descent in (self._explorer, self._refiner):
            descent.check()
        progress, tickets = self._progress, state["tickets"].astype(float)
        require_moderate(progress.best_point, progress.lag, tickets)
        require(1 <= progress.growth <= MOST_GROWTH, "the size of a generation is out of range")
        require(tickets.shape == (len(state["flying"]), 3 + 2 * self._box.dimensions), "a child in flight is missing")
        self._flying = dict(zip(state["flying"].tolist(), tickets, strict=True))
        self._tried = dict.fromkeys(state["tried"].tolist())


def digest_of(values: Array) -> int:
    return int.from_bytes(hashlib.blake2b(values.tobytes(), digest_size=8).digest(), signed=True)


def remember(table: dict[int, Any], key: int, value: Any, most: int) -> None:
    """A full table forgets its older half."""
    table[key] = value
    if len(table) > most:
        for old in list(table)[: most // 2]:
            del table[old]

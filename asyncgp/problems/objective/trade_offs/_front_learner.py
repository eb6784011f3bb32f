"""Proposes children for several objectives, and learns from their scores in whatever order they come."""

import contextlib
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._blas import one_blas_thread
from asyncgp._support._columns import require
from asyncgp.problems._scoring import key_of
from asyncgp.problems.objective.learning._box import Box
from asyncgp.problems.objective.learning._learner import (
    MOST_MODELLED,
    MOST_REMEMBERED,
    MOST_TRIES,
    Learner,
    digest_of,
    remember,
)
from asyncgp.problems.objective.learning._state import Rows, restore, state_of
from asyncgp.problems.objective.learning._surrogate import Hyperparameters
from asyncgp.problems.objective.trade_offs._dominance import ranked_by_volume
from asyncgp.problems.objective.trade_offs._moves import MOVES, Random
from asyncgp.problems.objective.trade_offs._screening import Models, leads, most_promising, seem_feasible

ORIGINS = (*MOVES, "model", "random", "end")
_MODEL, _RANDOM, _END = range(len(MOVES), len(ORIGINS))

_FOUNDERS = 12
# A small pool advances quickest, and a large one covers the front best, so it grows with the scorings.
_FIRST_POOL, _LAST_POOL, _SCORINGS_A_PLACE = 12, 200, 150
_MODELLED, _PICKED = 100, 6  # the latest points that the models see, and the children that one fit gives
_GENERATIONS, _CANDIDATES = 4, 40  # of the search on the models, and for each move in each of those
_MODELS_HEAD_START = 300  # the scorings for which they are favoured, before their gains alone must speak for them
# The rest stay on the wall that they crossed. An optimum often lies there, but most of a front does not.
_SHARE_REFLECTED = 0.7
_LEAST_SHARE, _MEMORY = 0.08, 30
_SHARE_OF_ENDS = 0.35  # while children break constraints
_HOP, _MORE_FOR_HOPS = ORIGINS.index("hop"), 0.15  # their gains are too rare for a running mean to see
_LARGEST_COST = 1e150


@attrs.define(eq=False)
class _Knowledge:
    """A row of `pool` or `latest` is a point, its costs and its violation."""

    pool: Rows  # best first
    latest: Rows
    picked: Rows  # points that the models chose, and that are yet to be proposed
    gains: Array  # for each origin, a running mean of how far its children pushed the front
    answered: int = 0


class FrontLearner:
    """An SMS-EMOA on a pool of its own, which favours whichever moves have lately advanced the front.

    With `model`, one of those moves breeds many candidates and lets a model of each objective pick among them.
    Where constraints bind, the front's ends lie along narrow ridges, so a CMA-ES for each objective goes after them.
    Its course depends only on the generators that it is given and on the order of calls.
    """

    def __init__(self, box: Box, objectives: int, *, model: bool) -> None:
        self._box, self._arms = box, len(MOVES) + (model and box.dimensions <= MOST_MODELLED)
        width = box.dimensions + objectives + 1
        self._known = _Knowledge(Rows(width), Rows(width), Rows(box.dimensions), np.full(self._arms, 1e-3))
        self._tuned = [Hyperparameters() for _ in range(objectives)]
        self._ends = [Learner(box, model=False, hops=False) for _ in range(objectives)]
        self._flying: dict[int, Array] = {}  # by the digest of its values, each child's origin (plus its end) and point
        self._tried: dict[int, None] = {}

    def _parts(self, rows: Array) -> tuple[Array, Array, Array]:
        return rows[:, : self._box.dimensions], rows[:, self._box.dimensions : -1], rows[:, -1]

    def propose(self, random: Random) -> tuple[Array, int]:
        """A child's values, and its origin. It has not been proposed lately, if any such can be found."""
        for tries in range(MOST_TRIES):
            if not tries and self._known.latest.all[:, -1].any() and random.random() < _SHARE_OF_ENDS:
                end = int(random.integers(len(self._ends)))
                origin, values = _END + end, self._ends[end].propose(random)[0]
            else:
                origin, point = self._draw(random, is_stuck=2 * tries > MOST_TRIES)
                values = self._box.values(point)
            if (digest := digest_of(values)) not in self._tried:
                break
        remember(self._flying, digest, np.append(origin, self._box.points(values)), MOST_REMEMBERED)
        remember(self._tried, digest, None, MOST_REMEMBERED)
        return values, min(origin, _END)

    def _draw(self, random: Random, is_stuck: bool) -> tuple[int, Array]:
        known = self._known
        if is_stuck or len(self._tried) < _FOUNDERS or len(known.pool) < _FOUNDERS // 3:
            return _RANDOM, random.random(self._box.dimensions)
        shares = _LEAST_SHARE + known.gains / (known.gains.sum() or 1)
        shares[_HOP] += _MORE_FOR_HOPS
        shares[_MODEL:] += 1 / (1 + (known.answered / _MODELS_HEAD_START) ** 2)
        if (origin := int(shares.cumsum()[:-1].searchsorted(shares.sum() * random.random()))) == _MODEL:
            if not len(known.picked):
                with one_blas_thread(), contextlib.suppress(np.linalg.LinAlgError):
                    self._consult_models(random)
            if len(known.picked):
                return origin, known.picked.pop()
            origin = int(random.integers(len(MOVES)))
        (point,) = [*MOVES.values()][origin](self._parts(known.pool.all)[0], 1, random)
        return origin, 1 - abs(1 - abs(point)) if random.random() < _SHARE_REFLECTED else point

    def _consult_models(self, random: Random) -> None:
        (pool, pool_costs, _), (points, costs, _) = map(self._parts, (self._known.pool.all, self._known.latest.all))
        if (is_feasible := np.isfinite(costs[:, 0])).sum() < _FOUNDERS:
            return
        models = Models(points[is_feasible], costs[is_feasible], self._tuned)
        # Children in flight count as part of the front, so that no two go to the same gap.
        flying = [ticket[1:] for ticket in list(self._flying.values())[-_MODELLED:] if ticket[0] == _MODEL]
        front = models.predict(np.vstack([pool[np.isfinite(pool_costs[:, 0])], *flying]))
        parents, best = pool, pool[:0]
        for _ in range(_GENERATIONS):
            candidates = self._box.snapped(np.vstack([move(parents, _CANDIDATES, random) for move in MOVES.values()]))
            if not is_feasible.all():
                candidates = candidates[seem_feasible(candidates, points, is_feasible)]
            if len(candidates := np.vstack([best, candidates])):
                best = candidates[most_promising(models.predict(candidates), front, 2 * _PICKED)]
            parents = np.vstack([best, pool[random.integers(len(pool), size=2 * _PICKED)]])
        self._known.picked.replace(best[:_PICKED][::-1])

    def learn(self, values: Array, costs: Array, violation: float) -> None:
        """Takes the score of any values in the box, proposed or not. The costs of the unfit are infinite."""
        known, ticket = self._known, self._flying.pop(digest := digest_of(values), None)
        remember(self._tried, digest, None, MOST_REMEMBERED)
        costs = costs.clip(-_LARGEST_COST, _LARGEST_COST) if np.isfinite(costs[0]) else costs
        row = np.concatenate([self._box.points(values), costs, [violation]])
        if ticket is not None and 0 <= (origin := int(ticket[0])) < self._arms:
            known.gains[origin] += (self._gain(costs) - known.gains[origin]) / _MEMORY
        elif ticket is not None and 0 <= (end := origin - _END) < len(self._ends):
            self._ends[end].learn(values, key_of(float(costs[end]), violation))
        known.answered += 1
        known.latest.replace(np.vstack([known.latest.all[1 - _MODELLED :], row]))
        rows = np.vstack([row, known.pool.all])
        places = min(_FIRST_POOL + known.answered // _SCORINGS_A_PLACE, _LAST_POOL)
        known.pool.replace(rows[ranked_by_volume(*self._parts(rows)[1:])[:places]])

    def _gain(self, costs: Array) -> float:
        """How far a child is ahead of the pool, as a share of the pool's own range."""
        pool = self._parts(self._known.pool.all)[1]
        if not (np.isfinite(costs[0]) and len(pool := pool[np.isfinite(pool[:, 0])])):
            return 0.0
        spans = np.ptp(np.vstack([pool, costs]), axis=0)
        spans[spans == 0] = 1
        return max(0.0, float(leads(costs[None] / spans, pool / spans)[0]))

    def state(self) -> dict[str, Any]:
        return {
            "known": state_of(self._known),
            "ends": [end.state() for end in self._ends],
            "tuned": list(map(state_of, self._tuned)),
            "flying": np.array(list(self._flying), np.int64),
            "tickets": np.array(list(self._flying.values())).reshape(-1, 1 + self._box.dimensions),
            "tried": np.array(list(self._tried), np.int64),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Takes back the `state` of a learner on the same box. Raises a ValueError if it cannot be one."""
        restore(self._known, state["known"])
        for end, saved in zip(self._ends, state["ends"], strict=True):
            end.restore(saved)
        for settings, saved in zip(self._tuned, state["tuned"], strict=True):
            restore(settings, saved)
            settings.check()
        tickets = state["tickets"].astype(float)
        require(tickets.shape[1:] == (1 + self._box.dimensions,) and np.isfinite(tickets), "a child in flight is wrong")
        self._flying = dict(zip(state["flying"].tolist(), tickets, strict=True))
        self._tried = dict.fromkeys(state["tried"].tolist())

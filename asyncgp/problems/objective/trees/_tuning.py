"""Tunes one tree's constants as a real vector."""

import math
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.objective.learning._box import Axis, Box
from asyncgp.problems.objective.learning._learner import Learner
from asyncgp.problems.objective.learning._state import restore, state_of
from asyncgp.problems.objective.trees._fingerprints import digest
from asyncgp.trees._nodes import CONSTANT
from asyncgp.trees.variation._grammar import Grammar

MOST_CONSTANTS = 8
_FIRST_STEP = 0.03
_REACH = 2.0  # how far a constant may move, as a multiple of itself


def real_constants(tree: Array, grammar: Grammar) -> Array:
    """Their positions."""
    positions = np.flatnonzero(tree["op"] == CONSTANT)
    return positions[~grammar.symbols["whole"][tree["column"][positions]]]


def shape_of(tree: Array) -> int:
    """The same for trees that differ only in their constants."""
    return digest(b"shape" + tree["op"].tobytes() + (tree["column"] * (tree["op"] != CONSTANT)).tobytes())


@attrs.define(eq=False)
class _Progress:
    """How a tuning stands."""

    best: float
    milestone: float  # the cost after the last gain that was large enough to count
    since_milestone: int = 0


class Tuning:
    """Runs the real-vector `Learner` around a tree's constants, until that stops gaining."""

    def __init__(self, tree: Array, cost: float, grammar: Grammar, *, model: bool) -> None:
        self.tree, self._positions = tree.copy(), real_constants(tree, grammar)
        self._shape, start = shape_of(tree), tree["value"][self._positions]
        reaches = _REACH * np.where(start, np.abs(start), 1.0).clip(1e-150, 1e150)
        self._lows, self._highs = start - reaches, np.nextafter(start + reaches, math.inf)
        box = Box(list(map(Axis, self._lows.tolist(), self._highs.tolist())))
        self._learner = Learner(box, model=model, hops=False, restarts=False, start=start, step_size=_FIRST_STEP)
        self._progress = _Progress(cost, cost)
        self._patience = (20 + 10 * len(start)) * (1 if model else 2)

    @property
    def has_ended(self) -> bool:
        return self._progress.since_milestone >= self._patience

    def propose(self, random: np.random.Generator) -> Array:
        self._progress.since_milestone += 1
        tree = self.tree.copy()
        tree["value"][self._positions] = self._learner.propose(random)[0]
        return tree

    def learn(self, tree: Array, cost: float, least_gain: float) -> bool:
        """Says whether the tree is the best that this tuning has seen. One from an earlier tuning teaches nothing."""
        if shape_of(tree) != self._shape:
            return False
        progress = self._progress
        self._learner.learn(tree["value"][self._positions].clip(self._lows, self._highs), cost)
        if cost < progress.milestone - least_gain:
            progress.milestone, progress.since_milestone = cost, 0
        is_best, progress.best = cost < progress.best, min(cost, progress.best)
        return is_best

    def state(self) -> dict[str, Any]:
        return {"progress": state_of(self._progress), "learner": self._learner.state()}

    def restore(self, state: dict[str, Any]) -> None:
        restore(self._progress, state["progress"])
        self._learner.restore(state["learner"])

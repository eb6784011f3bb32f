"""The objectives that a user has named, and how a loss's answer is read as them."""

import math
import reprlib
import weakref
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_choice, check_real
from asyncgp.problems._score import Score
from asyncgp.problems._scoring import UNFIT, Outcome
from asyncgp.problems.objective._items import Item, ItemScorer

SIZE = "size"
_SIGNS = {"min": 1.0, "max": -1.0}
_MOST_OBJECTIVES = 30


def checked_objectives(objectives: Any, reference: Any) -> tuple[dict[str, str] | None, dict[str, float] | None]:
    if objectives is None:
        if reference is not None:
            raise ValueError("reference= is for the hypervolume, so it needs objectives=")
        return None, None
    if not isinstance(objectives, Mapping) or not all(isinstance(name, str) for name in objectives):
        raise TypeError(f"objectives must be a dict such as {{'cost': 'min', 'strength': 'max'}}, not {objectives!r}")
    if not 2 <= len(objectives) <= _MOST_OBJECTIVES:
        raise ValueError(f"objectives must name from 2 to {_MOST_OBJECTIVES}, not {len(objectives)}")
    for name, direction in objectives.items():
        check_choice(f"the direction of {name!r}", direction, tuple(_SIGNS))
    if reference is None:
        return dict(objectives), None
    if not isinstance(reference, Mapping) or reference.keys() != objectives.keys():
        raise ValueError(f"reference must be a dict with a number for each of {list(objectives)}, not {reference!r}")
    for name, value in reference.items():
        check_real(f"the reference for {name!r}", value, -1e300, 1e300)
    return dict(objectives), {name: float(reference[name]) for name in objectives}


class Objectives:
    """Turns a scored item into a row of costs. The lead, which stands as its `loss`, is the first that is not size."""

    def __init__(self, directions: Mapping[str, str]) -> None:
        self.names, self.signs = list(directions), np.array([_SIGNS[each] for each in directions.values()])
        self.directions = directions
        self.asked = [name for name in directions if name != SIZE]  # what the loss must give
        self.lead = self.names.index(self.asked[0])
        self._unfit = np.full(len(self.names), np.inf)
        self._rows: weakref.WeakKeyDictionary[Item, Array] = weakref.WeakKeyDictionary()

    def losses_of(self, item: Item) -> dict[str, float]:
        """In the user's own terms. The item must have an outcome."""
        assert item.outcome is not None
        if item.outcome.score is None or not isinstance(given := item.outcome.score.loss, dict):
            given = {self.asked[0]: float(self.signs[self.lead] * item.outcome.cost)}
        return {name: given.get(name, item.size) for name in self.names}

    def costs_of(self, item: Item) -> Array:
        """Lower is better. All are infinite if the item is unfit or infeasible."""
        if (row := self._rows.get(item)) is None:
            if (item.outcome or UNFIT).cost == math.inf:
                return self._unfit
            row = self._rows[item] = self.signs * list(self.losses_of(item).values())
        return row


class ParetoScorer(ItemScorer):
    """Reads a dict or a list as the objectives. If size is one of only two, the loss may answer as usual."""

    objectives: Objectives

    def read(self, value: Any) -> Outcome | None:
        score, names, asked = value if isinstance(value, Score) else Score(value), *self._names
        if isinstance(score.loss, list) and len(asked) > 1 and len(score.loss) in (len(asked), len(names)):
            named = zip(names if len(score.loss) == len(names) else asked, score.loss, strict=True)
            score = attrs.evolve(score, loss=dict(named))
        return super().read(score)

    @property
    def _names(self) -> tuple[list[str], list[str]]:
        return self.objectives.names, self.objectives.asked

    def _read_loss(self, value: Any) -> Outcome | None:
        names, asked = self._names
        if not isinstance(value, dict) and (len(asked) == 1 or (isinstance(value, float) and not math.isfinite(value))):
            return super()._read_loss(value)
        if not (isinstance(value, dict) and set(asked) <= value.keys() <= set(names)):
            raise ValueError(f"the loss must give a number for each of {asked}, not {reprlib.repr(value)}")
        costs = self.objectives.signs * [value.get(name, 0.0) for name in names]
        if not (costs > -np.inf).all():
            return None
        return Outcome(float(costs[self.objectives.lead]) if (costs < np.inf).all() else math.inf)

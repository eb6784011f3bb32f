"""Decides which children of a bit string the model improves, and keeps that model up to date."""

from typing import Any

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._blas import one_blas_thread
from asyncgp._support._columns import as_column, count, joined, parted, require, within
from asyncgp.problems.objective.bits._walsh import (
    FIRST_PENALTY,
    GROUPS,
    LEAST_PENALTY,
    MOST_FOUND,
    MOST_PENALTY,
    WalshModel,
)
from asyncgp.problems.objective.learning._credit import Credit
from asyncgp.problems.objective.learning._state import restore, state_of

MOST_BITS = 1000
_WINDOW = 2000  # the latest scores, which are all that the model sees
_LEAST_NEWS, _NEWS_SHARE = 12, 0.1  # how many new scores, and what share of the window, call for a new fit
_LEAST_DOUBT, _MOST_DOUBT, _DOUBT_STEP = 0.5, 100.0, 1.15
_CREDIT_MEMORY = 200
_UNFIT = 1e290  # the keys of infeasible strings lie above this


class Guide:
    """Moves a child to where a `WalshModel` expects a lower loss, as often as such children beat their mothers."""

    def __init__(self, length: int) -> None:
        self._length, self._doubt = length, 1.0
        self._credit = Credit(np.ones(2), _CREDIT_MEMORY)  # of children as they were bred, and of guided ones
        self._costs: dict[bytes, float] = {}  # by packed string, oldest first
        self._awaited: dict[bytes, tuple[bool, float]] = {}  # whether it was guided, and its mother's cost
        # The model is of the first `_fitted` costs, with these terms and priors.
        self._fitted, self._found, self._penalties = 0, np.zeros((0, length), bool), np.full(GROUPS, FIRST_PENALTY)
        self._model: WalshModel | None = None

    def improved(self, bits: Array, mother_cost: float, random: np.random.Generator) -> Array:
        """`bits` itself, unless it is the model's turn and the model finds something new."""
        as_bred, guided = self._credit.rates()
        child = bits
        if random.random() * (as_bred + guided) < guided and len(self._costs) >= _LEAST_NEWS:
            # The second start has a stretch of random bits, so that the search can leave the population's basin.
            starts, (first, end) = np.array([bits, bits]), np.sort(random.integers(self._length + 1, size=2))
            starts[1, first:end] = random.random(end - first) < 0.5
            with one_blas_thread():
                lowest = self._latest_model().lowest_near(starts, self._doubt * random.random(), random)
            # A model that offers only what has been tried is too sure of itself.
            is_new = self._is_new(_packed(lowest))
            self._doubt = min(max(self._doubt * _DOUBT_STEP ** (-1 if is_new else 1), _LEAST_DOUBT), _MOST_DOUBT)
            child = lowest if is_new else bits
        if self._is_new(key := _packed(child)):
            self._awaited[key] = child is not bits, mother_cost
            if len(self._awaited) > _WINDOW:  # some are never scored
                del self._awaited[next(iter(self._awaited))]
        return child

    def learn(self, bits: Array, cost: float) -> None:
        self._costs.setdefault(key := _packed(bits), cost)
        if awaited := self._awaited.pop(key, None):
            self._credit.note(int(awaited[0]), cost < awaited[1])

    def _is_new(self, key: bytes) -> bool:
        return key not in self._costs and key not in self._awaited

    def _latest_model(self) -> WalshModel:
        if self._model is None and self._fitted:
            self._model = self._fit()
        news = len(self._costs) - self._fitted
        if self._model is None or news >= max(_LEAST_NEWS, _NEWS_SHARE * max(self._fitted, self._length)):
            if self._model is not None:
                self._found, self._penalties = self._model.next_found(), self._model.next_penalties()
            self._costs = dict(list(self._costs.items())[-_WINDOW:])
            self._fitted = len(self._costs)
            self._model = self._fit()
        return self._model

    def _fit(self) -> WalshModel:
        """A string that is unfit counts as the worst of the others."""
        costs = np.array(list(self._costs.values())[: self._fitted])
        is_fit = np.abs(costs) < _UNFIT
        costs[~is_fit] = costs[is_fit].max() if is_fit.any() else 0.0
        return WalshModel(self._unpacked(list(self._costs)[: self._fitted]), costs, self._found, self._penalties)

    def _unpacked(self, keys: list[bytes]) -> Array:
        rows = np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), (self._length + 7) // 8)
        return np.unpackbits(rows, axis=1, count=self._length).view(bool)

    def state(self) -> dict[str, Any]:
        return {
            "strings": joined(list(self._costs)),
            "costs": np.fromiter(self._costs.values(), float),
            "awaited": joined(list(self._awaited)),
            "were_guided": np.array([guided for guided, _ in self._awaited.values()], bool),
            "mother_costs": np.array([cost for _, cost in self._awaited.values()], float),
            "fitted": self._fitted,
            "found": joined(list(map(_packed, self._found))),
            "penalties": self._penalties,
            "doubt": self._doubt,
            "credit": state_of(self._credit),
        }

    def restore(self, state: dict[str, Any]) -> None:
        strings, awaited, found = (parted(state[name]) for name in ("strings", "awaited", "found"))
        require({*map(len, strings + awaited + found)} <= {(self._length + 7) // 8}, "a string has a wrong length")
        costs, mother_costs, penalties = (as_column(state[n], float, n) for n in ("costs", "mother_costs", "penalties"))
        were_guided = as_column(state["were_guided"], bool, "were_guided")
        self._costs = dict(zip(strings, costs.tolist(), strict=True))
        self._awaited = dict(zip(awaited, zip(were_guided.tolist(), mother_costs.tolist(), strict=True), strict=True))
        self._fitted, self._doubt = count(state["fitted"], min(len(self._costs), _WINDOW) + 1), float(state["doubt"])
        self._found, self._penalties, self._model = self._unpacked(found), penalties, None
        is_sound = len(penalties) == GROUPS and within(penalties, LEAST_PENALTY, 2 * MOST_PENALTY).all()
        require(is_sound and len(found) <= MOST_FOUND and 0 < self._doubt <= _MOST_DOUBT, "the model is out of range")
        restore(self._credit, state["credit"])


def _packed(bits: Array) -> bytes:
    return np.packbits(bits).tobytes()

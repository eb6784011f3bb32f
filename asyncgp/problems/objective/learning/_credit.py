"""Moves rates towards whatever has lately been winning."""

import attrs
import numpy as np

from asyncgp._jit._compile import Array

_PRIOR_WINS, _MOST_CHANGE = 2.0, 4.0


@attrs.define(eq=False)
class Credit:
    """Scales each option's usual rate by its wins, over those that it would have had at the common rate of winning."""

    _usual: Array
    _memory: int  # in tries
    wins: Array = attrs.field(init=False)
    tries: Array = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self.wins, self.tries = np.zeros((2, len(self._usual)))

    def note(self, option: int, has_won: bool) -> None:
        self.wins *= 1 - 1 / self._memory
        self.tries *= 1 - 1 / self._memory
        self.wins[option] += has_won
        self.tries[option] += 1

    def rates(self) -> Array:
        expected = self.tries * ((self.wins.sum() + 1) / (self.tries.sum() + 10))
        ratios = (self.wins + _PRIOR_WINS) / (expected + _PRIOR_WINS)
        rates: Array = self._usual * np.minimum(np.maximum(ratios, 1 / _MOST_CHANGE), _MOST_CHANGE)
        return rates

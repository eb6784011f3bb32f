"""The best individual of each niche, as in MAP-Elites."""

import math
from typing import Any

import numpy as np

from asyncgp.problems.objective._items import Item


class Niches:
    """Keeps one feasible item for each niche that the loss has named."""

    def __init__(self) -> None:
        self.elites: list[Item] = []  # in the order that their niches were found
        self._places: dict[Any, int] = {}

    def offer(self, item: Item) -> None:
        """A tie goes to the smaller, and then to the newer, so that a niche can drift across a plateau."""
        if (outcome := item.outcome) is None or outcome.niche is None or outcome.cost == math.inf:
            return
        place = self._places.setdefault(outcome.niche, len(self.elites))
        if place == len(self.elites):
            self.elites.append(item)
        elif (held := self.elites[place]).outcome and (outcome.cost, item.size) <= (held.outcome.cost, held.size):
            self.elites[place] = item

    def draw(self, random: np.random.Generator) -> Item:
        return self.elites[random.integers(len(self.elites))]

"""Operators for bit strings that change one thing at a time, so that each scoring says whether that thing helped."""

from typing import Any

import numpy as np

from asyncgp._jit._compile import Array, Record
from asyncgp.population._layout import CREATE, MATE
from asyncgp.problems.objective._genomes import Random
from asyncgp.problems.objective._variation import GenomeVariation
from asyncgp.trees.variation._breeding import CROSSOVER, POINT

_CROSS_RATE, _RUN_RATE = 0.8, 0.25
# The chances that a mutation stops after each bit that it flips, in a run and anywhere.
_RUN_ENDS, _SCATTER_ENDS = 0.35, 0.9


class BitVariation(GenomeVariation):
    """A child is crossed or mutated, but never both. Either may take neighbouring bits to belong together."""

    _is_plain = False

    def prepare(self, learning: str) -> None:
        self._is_plain = learning == "off"

    def breed(self, child: Record, mother: Any, father: Any, loss: float) -> Any:
        if self._is_plain or child["origin"] == CREATE:
            return super().breed(child, mother, father, loss)
        random, bits = self._streams.generator(child["stream"]), mother.copy()
        differing = np.flatnonzero(mother != father)
        if child["origin"] == MATE and len(differing) > 1 and random.random() < _CROSS_RATE:
            child["operator"], flipped = CROSSOVER, _stretch(differing, random)
        else:
            child["operator"], flipped = POINT, _mutation(len(bits), random)
        bits[flipped] ^= True
        bits.flags.writeable = False
        return bits


def _stretch(differing: Array, random: Random) -> Array:
    """Some of the places where the parents differ, in a row. The logarithm of their number is uniform."""
    share, place = random.random(2).tolist()
    count, start = min(len(differing) - 1, int(2 * (len(differing) / 2) ** share)), int(place * len(differing))
    return differing.take(range(start, start + count), mode="wrap")


def _mutation(length: int, random: Random) -> Array:
    """Mostly one bit, and sometimes a run of neighbours, which can leave a local optimum in one step."""
    choice, place = random.random(2).tolist()
    if choice < _RUN_RATE:
        return (int(place * length) + np.arange(1 + random.geometric(_RUN_ENDS))) % length
    return (random.random(random.geometric(_SCATTER_ENDS)) * length).astype(np.intp)

"""Operators for bit strings that change one thing at a time, so that each scoring says whether that thing helped."""

from typing import Any

import numpy as np

from asyncgp._jit._compile import Array, Record
from asyncgp.population._layout import CREATE, MATE
from asyncgp.problems.objective._genomes import BitString, Random
from asyncgp.problems.objective._variation import GenomeVariation
from asyncgp.problems.objective.bits._guide import MOST_BITS, Guide
from asyncgp.trees.variation._breeding import CROSSOVER, POINT

_CROSS_RATE, _RUN_RATE = 0.8, 0.25
# The chances that a mutation stops after each bit that it flips, in a run and anywhere.
_RUN_ENDS, _SCATTER_ENDS = 0.35, 0.9


class BitVariation(GenomeVariation):
    """A child is crossed or mutated, but never both. Either may take neighbouring bits to belong together.

    With `learning="full"` a `Guide` may then improve it.
    """

    operators = (*GenomeVariation.operators, "model")

    def __init__(self, space: BitString) -> None:
        super().__init__(space)
        self._length, self._learning = space.length, ""
        self._guide: Guide | None = None

    def prepare(self, learning: str) -> None:
        if not self._learning:
            self._learning = learning
            self._guide = Guide(self._length) if learning == "full" and self._length <= MOST_BITS else None

    def breed(self, child: Record, mother: Any, father: Any, loss: float) -> Any:
        return self._bred(child, mother, father, loss, self._guide if child["origin"] == MATE else None)

    def vary(self, child: Record, genome: Any, loss: float) -> Any:
        return self._bred(child, genome, genome, loss, None)

    def _bred(self, child: Record, mother: Any, father: Any, loss: float, guide: Guide | None) -> Any:
        if self._learning == "off" or child["origin"] == CREATE:
            return super().breed(child, mother, father, loss)
        random, bits = self._streams.generator(child["stream"]), mother.copy()
        differing = np.flatnonzero(mother != father)
        if child["origin"] == MATE and len(differing) > 1 and random.random() < _CROSS_RATE:
            child["operator"], flipped = CROSSOVER, _stretch(differing, random)
        else:
            child["operator"], flipped = POINT, _mutation(len(bits), random)
        bits[flipped] ^= True
        if guide and (improved := guide.improved(bits, loss, random)) is not bits:
            child["operator"], bits = self.operators.index("model"), improved
        bits.flags.writeable = False
        return bits

    def learn(self, genome: Array, cost: float) -> None:
        if self._guide:
            self._guide.learn(genome, cost)

    def stand_aside(self) -> None:
        self._guide = None

    def memory(self) -> dict[str, Any] | None:
        return self._guide.state() if self._guide else None

    def recall(self, memory: dict[str, Any] | None) -> None:
        if memory is not None and self._guide:
            self._guide.restore(memory)
        else:
            super().recall(memory)
            self._guide = None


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

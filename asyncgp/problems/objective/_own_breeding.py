"""Breeding by a user's operators that await, or that see how the parents scored."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array, Record
from asyncgp._support._callables import is_async
from asyncgp.population._layout import CREATE, GIVEN
from asyncgp.problems._breeding import AwaitingBreeder, OnHost, Streams
from asyncgp.problems._scoring import UNFIT
from asyncgp.problems.objective._items import Item, ItemBreeder
from asyncgp.problems.objective._variation import GenomeVariation, Steps, taken_at_once
from asyncgp.trees.variation._breeding import CROSSOVER

_PURPOSES_AN_ATTEMPT = 8  # the engine draws from a child's stream for the purposes below this


class OwnBreeder(ItemBreeder, AwaitingBreeder):
    """Conceives a child as an `Item` that has parents and no genome. If its breeding fails, it never gets one."""

    _variation: GenomeVariation

    def __init__(self, variation: GenomeVariation, cache_size: int, decode: Callable[[Item, float], Any]) -> None:
        super().__init__(variation, cache_size)
        self._space, self._decode, self._streams = variation._space, decode, Streams()

    def breed(self, genomes: Array, child: Record, cell: int) -> None:
        if child["origin"] == GIVEN:
            self._take_measure(child, genomes[cell], is_looked_up=genomes[cell].genome is not None)
            return
        genomes[cell] = item = Item(None, 0, parents=self._parents(genomes, child))
        child["size"], child["operator"] = 0, CROSSOVER  # until its breeding says, it may take from both
        self.pacer.start(child["serial"], child["birth"])  # for when its delivery may look nothing up
        if not self._space._awaits:
            steps = self._steps(item, child, self._streams.generator(child["stream"]))
            self.deliver(genomes, child, cell, taken_at_once(steps), is_looked_up=True)

    def _parents(self, genomes: Array, child: Record) -> tuple[Item, ...]:
        """Copies, as they stand now. A member with no genome gives way to the other, and two of them to `create`."""
        if child["origin"] == CREATE:
            return ()
        if not (cells := [cell for cell in (child["mother"], child["father"]) if genomes[cell].genome is not None]):
            return ()
        child["mother"], child["father"] = cells[0], cells[-1]
        return tuple(attrs.evolve(genomes[cell], cache_key=None) for cell in (cells[0], cells[-1]))

    def _steps(self, item: Item, child: Record, random: np.random.Generator) -> Steps:
        sees_scores = self._space._breed is not None
        parents = [
            self._decode(each, (each.outcome or UNFIT).cost) if sees_scores else each.genome
            for each in item.parents or ()
        ]
        return self._variation.steps(child, parents, random)

    def is_unfinished(self, genome: Item) -> bool:
        return genome.parents is not None

    async def finish_breeding(self, genomes: Array, child: Record, cell: int, attempt: int, call: OnHost) -> Any:
        # Other children are bred meanwhile, so each has a generator of its own.
        random = Streams().generator(child["stream"], attempt * _PURPOSES_AN_ATTEMPT)
        steps, genome = self._steps(genomes[cell], child, random), None
        while True:
            try:
                operator, arguments = steps.send(genome)
            except StopIteration as end:
                return end.value
            waits = is_async(operator) or self._space._is_on_threads
            genome = await call(operator, *arguments) if waits else operator(*arguments)

    def deliver(self, genomes: Array, child: Record, cell: int, genome: Any, *, is_looked_up: bool) -> None:
        genomes[cell] = Item(genome, self._variation.size(genome))
        self._take_measure(child, genomes[cell], is_looked_up=is_looked_up)

    def as_bytes(self, genome: Any) -> bytes | None:
        return self._variation.as_bytes(genome) if self._space._can_be_saved else None

    def from_bytes(self, content: bytes) -> Any:
        return self._variation.from_bytes([content])[0]

"""What an `Objective` keeps for each individual, and how those are bred and scored."""

import collections
import math
import zlib
from collections.abc import Callable
from typing import Any

import attrs

from asyncgp._jit._compile import Array, Record
from asyncgp.population._layout import CREATE, GIVEN
from asyncgp.problems._breeding import Breeder
from asyncgp.problems._call import Call
from asyncgp.problems._score import Score
from asyncgp.problems._scoring import UNFIT, Outcome, Scorer, Verdict
from asyncgp.problems.objective._novelty import Novelty
from asyncgp.problems.objective._variation import Variation
from asyncgp.problems.objective.trade_offs._pacing import Pacer


@attrs.define(eq=False)
class Item:
    """What is stored in a cell. Scoring a noisy one again adds to the same item."""

    genome: Any
    size: int
    outcome: Outcome | None = None  # for a noisy loss, the mean so far
    scorings: int = 0
    serial: int = 0  # in the birth log, when first scored
    cache_key: bytes | None = None  # set while its score is still to be remembered
    squares: float = 0.0  # of the deviations of a noisy one's scores from their mean
    parents: "tuple[Item, ...] | None" = None  # set while it is still to be bred from them, and so has no genome


class ItemBreeder(Breeder):
    """Breeds for all of a run's populations, and remembers the latest scores so that none is paid for twice."""

    def __init__(self, variation: Variation, cache_size: int) -> None:
        self._variation, self._cache_size = variation, cache_size
        self.cache: collections.OrderedDict[bytes, Outcome] = collections.OrderedDict()
        self.novelty, self.avoids_repeats = Novelty(variation), False
        self.take_in: Callable[[Record, Item], None]  # the kind's, which learns from each genome's first score
        self.pacer: Pacer

    def breed(self, genomes: Array, child: Record, cell: int) -> None:
        origin, variation = child["origin"], self._variation
        if origin != GIVEN:
            if origin == CREATE:
                genome = variation.breed(child, None, None, 0.0)
            else:
                mother, father = genomes[child["mother"]].genome, genomes[child["father"]].genome
                genome = variation.breed(child, mother, father, child["mother_cost"])
            genomes[cell] = Item(genome, variation.size(genome))
        item = genomes[cell]
        if self.avoids_repeats and not item.scorings and (origin == GIVEN or not variation.learns):
            genome = self.novelty.made_new(child, item.genome)
            if genome is not item.genome:
                item = genomes[cell] = Item(genome, variation.size(genome))
        self._take_measure(child, item, is_looked_up=True)

    def _take_measure(self, child: Record, item: Item, *, is_looked_up: bool) -> None:
        child["size"] = item.size
        if is_looked_up and not item.scorings:
            self.pacer.start(child["serial"], child["birth"])
        # Looked up at conception and stored at admission, so that who finishes first cannot matter in birth order.
        if self._cache_size and is_looked_up:
            item.cache_key = self._variation.key(item.genome)
            item.outcome = self.cache.get(item.cache_key)

    def learn(self, genomes: Array, child: Record, cell: int) -> None:
        item = genomes[cell]
        if item.scorings <= 1:
            self.take_in(child, item)
        if item.cache_key is not None and item.outcome is not None:
            self.cache[item.cache_key] = item.outcome
            self.cache.move_to_end(item.cache_key)
            if len(self.cache) > self._cache_size:
                self.cache.popitem(last=False)
        item.cache_key = None


class ItemScorer(Scorer):
    """Keeps each outcome with its item. For a noisy loss it keeps their mean, and estimates the noise."""

    def __init__(self, variation: Variation, maximize: bool, noisy: bool) -> None:
        super().__init__(maximize)
        self._variation, self._noisy = variation, noisy
        self.squared_noise, self.repeats = 0.0, 0
        self.pacer = Pacer(self.sign)
        self.is_feasible: Callable[[Any], bool] = lambda genome: True

    def needs_scoring(self, item: Item) -> bool:
        return item.genome is not None and (item.outcome is None or self._noisy) and self.is_feasible(item.genome)

    def call(self, child: Record, genome: Item) -> Call:
        return Call(serial := int(child["serial"]), self.pacer.given.get(serial, ()), self.sign)

    def read(self, value: Any) -> Outcome | None:
        if self._noisy and isinstance(value, Score) and value.niche is not None:
            raise ValueError("a noisy loss cannot name a niche, which would keep one lucky score for ever")
        return super().read(value)

    def argument(self, item: Item) -> Any:
        return item.genome

    def as_plain(self, item: Item) -> Any:
        return None if item.genome is None else self._variation.as_plain(item.genome)

    def checksum(self, item: Item) -> int:
        return 0 if item.genome is None else zlib.crc32(self._variation.as_bytes(item.genome))

    def record(self, child: Record, item: Item, verdict: Verdict) -> None:
        if not item.scorings:
            item.serial, item.parents = child["serial"], None
        if (new := verdict.outcome) is not None:
            item.outcome = new if item.outcome is None else self._mean_with(item, item.outcome, new)
            item.scorings += 1
        child["estimate"] = cost = (item.outcome or UNFIT).cost
        child["key"] = (item.outcome or UNFIT).key
        # One noisy score is no exact loss, so it earns no place on a population's front.
        child["cost"], child["work"] = math.nan if self._noisy else cost, verdict.calls * item.size

    def _mean_with(self, item: Item, mean: Outcome, new: Outcome) -> Outcome:
        """The first score is left out of the mean, since it may be the luck for which the item was picked."""
        if not math.isfinite(new.cost - mean.cost):
            return Outcome(math.inf, None, new.score if new.violation else mean.score)
        count, deviation = item.scorings - 1, new.cost - mean.cost
        squares = deviation * count / (count + 1) * deviation
        item.squares, self.squared_noise = item.squares + squares, self.squared_noise + squares
        self.repeats += count > 0
        cases = None if mean.cases is None or new.cases is None else (mean.cases * count + new.cases) / (count + 1)
        return Outcome((mean.cost * count + new.cost) / (count + 1), cases, new.score)

    @property
    def noise(self) -> float:
        """The deviation of one scoring, pooled over all that have been repeated."""
        return math.sqrt(self.squared_noise / max(1, self.repeats))

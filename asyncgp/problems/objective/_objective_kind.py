"""Individuals that are bred and scored from Python."""

import collections
import math
import reprlib
from typing import TYPE_CHECKING, Any

import numpy as np

from asyncgp._jit._compile import Array, Record
from asyncgp.population._layout import CREATE, GIVEN
from asyncgp.problems._kind import Kind
from asyncgp.problems.objective._breeders import GenomeBreeder, TreeBreeder
from asyncgp.problems.objective._genomes import Genome
from asyncgp.problems.objective._items import UNFIT, Item, Outcome
from asyncgp.problems.objective._saved_items import pack_cache, pack_items, unpack_cache, unpack_items

if TYPE_CHECKING:
    from asyncgp.problems.objective._objective import Objective


class ObjectiveKind(Kind):
    most_work = effort = math.inf

    def __init__(self, problem: "Objective") -> None:
        self.problem, space = problem, problem._space
        self.breeder = GenomeBreeder(space) if isinstance(space, Genome) else TreeBreeder(space)
        self.largest_size = self.breeder.largest_size
        if isinstance(space, Genome):
            self.operators = tuple("mutation" if name == "point" else name for name in self.operators)
        self._sign = -1.0 if problem.maximize else 1.0
        self._cache: collections.OrderedDict[bytes, Outcome] = collections.OrderedDict()
        self._case_count: int | None = None
        self._squared_noise, self._repeats = 0.0, 0

    def storage(self, cells: int) -> Array:
        return np.empty(cells, object)

    def encode(self, solution: Any) -> Item:
        return Item(solution, self.breeder.size(solution))

    def unscored(self, genome: Item) -> Item:
        return Item(genome.genome, genome.size)

    def decode(self, genome: Item, cost: float) -> Any:
        return self.breeder.solution(genome.genome, self.loss_of(cost))

    def pack(self, genomes: Array) -> dict[str, Any]:
        return pack_items(self.breeder, genomes.tolist())

    def unpack(self, saved: dict[str, Any]) -> Array:
        return self.stored(unpack_items(self.breeder, saved, self._case_count))

    def memory(self) -> dict[str, Any]:
        noise = {"squared_noise": self._squared_noise, "repeats": self._repeats}
        return {"cache": pack_cache(self._cache), "case_count": self._case_count, **noise}

    def recall(self, memory: dict[str, Any]) -> None:
        self._case_count = memory["case_count"] and int(memory["case_count"])
        self._squared_noise, self._repeats = abs(float(memory["squared_noise"])), abs(int(memory["repeats"]))
        self._cache = collections.OrderedDict(unpack_cache(memory["cache"], self._case_count))

    def loss_of(self, cost: float) -> float:
        return self._sign * cost

    def cost_of(self, loss: float) -> float:
        return self._sign * loss

    def breed(self, genomes: Array, child: Record, cell: int) -> None:
        origin = child["origin"]
        if origin == CREATE:
            genomes[cell] = self.encode(self.breeder.breed(child, None, None, 0.0))
        elif origin != GIVEN:
            mother, father = genomes[child["mother"]].genome, genomes[child["father"]].genome
            genomes[cell] = self.encode(self.breeder.breed(child, mother, father, child["mother_cost"]))
        item = genomes[cell]
        child["size"] = item.size
        # Looked up at conception and stored at admission, so that who finishes first cannot matter in birth order.
        if self.problem.cache:
            key = self.breeder.key(item.genome)
            item.outcome = self._cache.get(key)
            item.cache_key = key

    def needs_scoring(self, item: Item) -> bool:
        return item.outcome is None or self.problem.noisy

    def remember(self, item: Item) -> None:
        if item.cache_key is not None and item.outcome is not None:
            self._cache[item.cache_key] = item.outcome
            self._cache.move_to_end(item.cache_key)
            if len(self._cache) > self.problem.cache:
                self._cache.popitem(last=False)
        item.cache_key = None

    def read(self, value: Any) -> Outcome | None:
        """What the user's loss returned. None for NaN, and for a score that is infinitely good."""
        if isinstance(value, float | int):
            outcome = Outcome(self._sign * float(value))
        else:
            cases = np.asarray(value)
            if cases.dtype.kind not in "biuf" or cases.ndim > 1 or cases.size == 0:
                raise TypeError(f"the loss must be a number or a list of numbers, not {reprlib.repr(value)}")
            cases = self._sign * cases.astype(float)
            with np.errstate(all="ignore"):
                outcome = Outcome(float(cases.sum()) / cases.size, cases if cases.ndim else None)
        if outcome.cases is not None and self._case_count not in (None, len(outcome.cases)):
            raise ValueError(f"the loss gave {len(outcome.cases)} cases, but it gave {self._case_count} before")
        if outcome.cases is not None:
            self._case_count = len(outcome.cases)
        return outcome if outcome.cost > -math.inf else None

    def record(
        self, child: Record, item: Item, outcome: Outcome | None, calls: int, failure: str | None = None
    ) -> None:
        """Writes a score into the child. `outcome` is None if scoring failed, or if the cache had it."""
        item.answers[child["serial"]] = (outcome, calls, failure)
        if not item.scorings:
            item.serial = child["serial"]
        if outcome is not None:
            item.outcome = (
                outcome if item.outcome is None else self._mean_with(item.outcome, item.scorings - 1, outcome)
            )
            item.scorings += 1
        cost = (item.outcome or UNFIT).cost
        child["key"] = child["estimate"] = cost
        # One noisy score is no exact loss, so it earns no place on a population's front.
        child["cost"], child["work"] = math.nan if self.problem.noisy else cost, calls * item.size

    def _mean_with(self, mean: Outcome, count: int, new: Outcome) -> Outcome:
        """The first score is left out of the mean, since it may be the luck for which the item was picked."""
        if not math.isfinite(new.cost - mean.cost):
            return UNFIT
        self._squared_noise += (new.cost - mean.cost) ** 2 * count / (count + 1)
        self._repeats += count > 0
        cases = None if mean.cases is None or new.cases is None else (mean.cases * count + new.cases) / (count + 1)
        return Outcome((mean.cost * count + new.cost) / (count + 1), cases)

    @property
    def noise(self) -> float:
        """The deviation of one scoring, pooled over all that have been repeated."""
        return math.sqrt(self._squared_noise / max(1, self._repeats))

"""The seam between the engine and a kind of individual."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from asyncgp._jit._compile import Array, Record, by_first_argument
from asyncgp.population._layout import Population
from asyncgp.trees.variation._breeding import OPERATORS


class Kind(ABC):
    """Made afresh for each run. Genomes live in an array that the engine indexes by cell and never looks into."""

    largest_size: int  # larger individuals share one place on the front
    operators: tuple[str, ...] = OPERATORS  # what each individual's `operator` stands for
    crossovers: tuple[str, ...] = ("crossover",)  # the operators that may take something from the father
    most_work: float  # an upper bound on the nodes evaluated for one individual
    effort: float  # rough microseconds to score one, worked out from the problem and never from a clock
    exact_cost = -math.inf  # a fit this good can only be shortened

    @abstractmethod
    def storage(self, cells: int) -> Array: ...

    @abstractmethod
    def encode(self, solution: Any) -> Any:
        """A genome from what the problem's `_checked` gave."""

    @abstractmethod
    def decode(self, genome: Any, cost: float) -> Any:
        """What the user gets: something with a `size` and a `loss`."""

    def basis_of(self, population: int) -> int:
        """Which rows and weights a population ranks its members on. Keys on different bases cannot be compared."""
        return 0

    @abstractmethod
    def pack(self, genomes: Array) -> dict[str, Any]:
        """Stored genomes as arrays of plain numbers, for a checkpoint."""

    @abstractmethod
    def unpack(self, saved: dict[str, Any]) -> Array:
        """Undoes `pack`."""

    def check_genomes(self, genomes: Array) -> None:  # noqa: B027
        """Of those that were unpacked from a file. Raises a ValueError unless kernels can safely be given them."""

    def memory(self) -> dict[str, Any]:
        """Whatever else the kind has learnt that bears on the run's course."""
        return {}

    def recall(self, memory: dict[str, Any]) -> None:  # noqa: B027
        """Takes back a `memory`, before any genome is unpacked."""

    def stored(self, genomes: Sequence[Any]) -> Array:
        storage = self.storage(len(genomes))
        for cell, genome in enumerate(genomes):
            storage[cell] = genome
        return storage

    def first_guesses(self) -> list[Any]:
        """Genomes that take the place of random ones in the first population."""
        return []

    def unscored(self, genome: Any) -> Any:
        """A stored genome, of this kind or one on the same space, ready to be scored afresh."""
        return genome

    def raise_any_error(self) -> None:  # noqa: B027
        """Raises what a user's code could not, because a kernel had called it."""

    def loss_of(self, cost: float) -> float:
        return cost

    def cost_of(self, loss: float) -> float:
        return loss

    def choose(self, sizes: Sequence[int], costs: Sequence[float], genomes: Sequence[Any]) -> int:
        """Which entry of a front, in order of size, is best."""
        return len(sizes) - 1


class CompiledKind(Kind):
    """Breeds and scores inside kernels, through named tuples that have the methods below."""

    is_slow_to_compile = False  # so that a seldom-used loop is better played in Python

    @abstractmethod
    def breeder(self, population: int) -> Any:
        """One for each population."""

    @abstractmethod
    def scorer(self) -> Any:
        """One for each worker."""


@by_first_argument
def breed(breeder: Any, genomes: Array, population: Population, cell: int) -> None:
    """Writes the genome in `cell` as its individual's `origin` asks, and sets `size` and `operator`."""


@by_first_argument
def score(scorer: Any, genome: Array, individual: Record) -> None:
    """Sets `key`, `estimate`, `cost` and `work`. It may read nothing that changes after breeding."""


class Problem(ABC):
    _usual_order: ClassVar[str]
    _space: Any  # equal for two problems whose genomes can be exchanged

    @abstractmethod
    def _checked(self, solution: Any) -> Any:
        """A user's own solution, ready for the kind's `encode`. Compiles nothing."""

    @abstractmethod
    def _kind(self) -> Kind:
        """May be slow, and may compile."""

    @abstractmethod
    def _identity(self) -> dict[str, Any]:
        """The data and the settings that a saved run rests on, `described`, with the class's name as "type"."""

"""The seam between the engine and a kind of individual."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from asyncgp._jit._compile import Array, Record, by_first_argument
from asyncgp._support._columns import opaque
from asyncgp.population._archive import Archive
from asyncgp.population._layout import Population
from asyncgp.population._plans import LEXICASES, Scheme, VirtualRamping
from asyncgp.problems._scoring import Fitness, Outcome, Scorer
from asyncgp.trees.variation._breeding import OPERATORS


class Kind(ABC):
    """How one sort of individual is stored, bred, scored and saved. A problem makes one afresh for each run.

    Genomes live in an array that the engine indexes by cell and never looks into.
    """

    ranks_together = False  # a key depends on the other members, so `standings` is asked before each admission
    has_own_parents = False  # while it is set, `draw_parent` takes the place of the tournament
    is_compiled = False  # whether the breeder and the scorer run in kernels, as a `CompiledKind`'s do
    is_slow_to_compile = False  # so that a seldom-used loop is better played in Python
    largest_size: int  # larger individuals share one place on the front
    operators: tuple[str, ...] = OPERATORS  # what each individual's `operator` stands for
    crossovers: tuple[str, ...] = ("crossover",)  # the operators that may take something from the father
    most_work = math.inf  # an upper bound on the nodes evaluated for one individual
    effort = math.inf  # rough microseconds to score one, worked out from the problem and never from a clock
    exact_cost = -math.inf  # a fit this good can only be shortened
    # Which breeders may learn: none ("off"), the "cheap" ones, or all ("full"). Set before any breeding or `recall`.
    learning = "cheap"
    has_own_selection = False  # the user chose how parents are picked, so breeders must use them
    has_own_plan = False  # it is not one that sizes itself, as an `Objective`'s usual plan does by its `patience`

    @abstractmethod
    def storage(self, cells: int) -> Array: ...

    @abstractmethod
    def breeder(self, population: int) -> Any:
        """The `Breeder` for the population with this number."""

    def scorer(self) -> Any:
        """The `Scorer`, which must be the same one each time if it remembers anything."""
        return Scorer()

    def archive(self, cost_limit: float) -> Archive:
        return Archive(self.decode, self.choose, cost_limit)

    @abstractmethod
    def encode(self, solution: Any) -> Any:
        """A genome from what the problem's `_checked` gave."""

    @abstractmethod
    def decode(self, genome: Any, cost: float) -> Any:
        """What the user gets: something with a `size` and a `loss`."""

    @property
    def breeds_from_parents(self) -> bool:
        """False while a learner makes the children, and takes no notice of the parents that were drawn."""
        return True

    def sample_of(self, population: int) -> int:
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
        """Whatever the kind, its breeders and its scorer have learnt, as JSON's values and arrays."""
        return {}

    def recall(self, memory: dict[str, Any]) -> None:  # noqa: B027
        """Takes back a `memory`, before any genome is unpacked."""

    def store(self, genomes: Array, cell: int, genome: Any) -> None:
        genomes[cell] = genome

    def stored(self, genomes: Sequence[Any]) -> Array:
        storage = self.storage(len(genomes))
        for cell, genome in enumerate(genomes):
            self.store(storage, cell, genome)
        return storage

    def first_guesses(self) -> list[Any]:
        """Genomes that take the place of random ones in the first population."""
        return []

    def unscored(self, genome: Any) -> Any:
        """A stored genome, of this kind or one on the same space, ready to be scored afresh."""
        return genome

    def outcome_of(self, genome: Any) -> Outcome | None:
        """A member's costs case by case, for lexicase selection and users' rules."""
        raise ValueError("only an Objective has a loss for each case")

    def objectives_of(self, genome: Any) -> Array:
        """A member's cost in each objective, for users' rules."""
        raise ValueError("only an Objective with objectives= has several")

    def standings(self, genomes: Array) -> Array:
        """A key for each of these, among the others. Of equals the earlier should win, since newcomers come first."""
        raise NotImplementedError

    def draw_parent(self, random: np.random.Generator, genomes: Array, parent: Record, cell: int) -> None:
        """Lends a genome from a store of its own: writes it in `cell`, and sets its `serial` and `estimate`."""
        raise NotImplementedError

    def findings(self) -> dict[str, Any]:
        """Any more fields of the `Result`. It may be called from another thread."""
        return {}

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
    """Its breeders and scorers are named tuples with the kernels below as methods. It must estimate its `effort`."""

    is_compiled = True

    @abstractmethod
    def scorer(self) -> Any:
        """One for each worker."""

    def store(self, genomes: Array, cell: int, genome: Array) -> None:
        opaque(genomes)[cell] = opaque(genome)


@by_first_argument
def breed(breeder: Any, genomes: Array, population: Population, cell: int) -> None:
    """Writes the genome in `cell` as its individual's `origin` asks, and sets `size` and `operator`."""


@by_first_argument
def score(scorer: Any, genome: Array, individual: Record) -> None:
    """Sets `key`, `estimate`, `cost` and `work`. It may read nothing that changes after breeding."""


class Problem(ABC):
    """What a run solves: a `Regression`, a `Classification` or an `Objective`."""

    _usual_order: ClassVar[str] = "arrival"
    _space: Any = None  # equal for two problems whose genomes can be exchanged
    _breeding_awaits = False  # whether its kind has an `AwaitingBreeder` that leaves children unfinished
    _origin: Mapping[str, Any] = {}  # plain values that a checkpoint keeps, for whoever poses the problem again

    @property
    def _fitness(self) -> Fitness | None:
        """The function that workers call to score a child. None if the kind scores in kernels."""
        return None

    @abstractmethod
    def _identity(self) -> dict[str, Any]:
        """The data and the settings that a saved run rests on, `described`, with the class's name as "type"."""

    def _checked(self, solution: Any) -> Any:
        """A user's own solution, ready for the kind's `encode`. Compiles nothing."""
        return solution

    def _usual_plan(self) -> VirtualRamping:
        return VirtualRamping()

    def _check_plan(self, scheme: Scheme) -> None:
        """Raises a ValueError if its individuals cannot evolve in this way."""
        if scheme.selection in LEXICASES:
            raise ValueError(f"selection={scheme.selection!r} needs an Objective that gives a loss for each case")

    def _seconds_to_search(self, seconds: float) -> float:
        """Of a run's, less what it will probably take to conclude."""
        return seconds

    def _object_to_no_result(self) -> None:  # noqa: B027
        """Raises a ValueError if it knows why a search that scored individuals has found none that is fit."""

    def _check_saving(self) -> None:  # noqa: B027
        """Raises a ValueError if its genomes cannot go into a checkpoint."""


class SingleProblem(Problem):
    """A problem that one search solves."""

    @abstractmethod
    def _kind(self) -> Kind:
        """May be slow, and may compile."""

    @property
    def _needs_search(self) -> bool:
        """If not, a run has no populations, and ends with the `_solution`."""
        return True

    def _solution(self) -> Any:
        raise NotImplementedError

    def _conclusion(self, kind: Kind, archive: Archive) -> dict[str, Any]:
        """Fields of the `Result` that take the place of the archive's once the search has ended. May be slow."""
        return {}


class JointProblem(Problem):
    """A problem with a search for each of its parts. `_checked` gives a solution for each."""

    _parts: Sequence[SingleProblem]

    @abstractmethod
    def _joined(self, solutions: Iterable[Any]) -> Any:
        """The whole's solution, from one for each part."""

    def _concluded(self, kinds: Sequence[Kind], best: Any, front: list[Any]) -> tuple[Any, list[Any]]:
        """The final best and front, from those that were joined when the searches ended. May be slow."""
        return best, front

    def _identity(self) -> dict[str, Any]:
        return {"type": type(self).__name__, "parts": [part._identity() for part in self._parts]}

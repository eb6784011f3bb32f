"""What an `Objective` does with a genome of each space: vary it, measure it, save it and show it."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, Record, bind, compiling, entry, new_record
from asyncgp._support._checks import check_whole
from asyncgp._support._columns import require
from asyncgp.population._layout import CREATE, INDIVIDUAL, MATE
from asyncgp.problems._breeding import Streams
from asyncgp.problems.objective._genomes import Genome, Solution
from asyncgp.trees._nodes import NODE
from asyncgp.trees.evaluation._evaluate import evaluate
from asyncgp.trees.formulas._space import FormulaSpace
from asyncgp.trees.programs._programs import Programs
from asyncgp.trees.variation._breeding import COPY, CROSSOVER, NUMERIC, OPERATORS, POINT
from asyncgp.trees.variation._checking import check_trees
from asyncgp.trees.variation._create import create
from asyncgp.trees.variation._grammar import Grammar
from asyncgp.trees.variation._variation import move_some_constants, vary

Space = FormulaSpace | Programs | Genome
# Yields each operator with its arguments, is sent its answer, and returns the genome. So the caller may await them.
Steps = Generator[tuple[Callable[..., Any], tuple[Any, ...]], Any, Any]


def present(space: Space, genome: Any) -> Any:
    """What the user's fitness is given."""
    return space._shown(genome) if isinstance(space, Genome) else space.present(np.frombuffer(genome, NODE))


class Evidence(NamedTuple):
    """All of one genome's noisy scorings. The mean and the squared deviations leave out the first."""

    scorings: int
    mean: float
    squares: float


class Variation(ABC):
    """The operators of one space of genomes."""

    largest_size: int
    operators: tuple[str, ...] = OPERATORS
    needs_own_breeder = False  # a user's operators await, or see scores, so `breed` alone will not do
    learns = False  # a learner breeds, which never repeats a child, and expects to see each one again
    repeats = False  # the learner does repeat the leaders under a noisy loss, and has `evidence` of them

    @abstractmethod
    def breed(self, child: Record, mother: Any, father: Any, loss: float) -> Any:
        """The genome that the child's origin asks for. Sets its `operator`. `loss` is the mother's."""

    @abstractmethod
    def size(self, genome: Any) -> int: ...

    @abstractmethod
    def key(self, genome: Any) -> bytes:
        """Equal for genomes that must score the same."""

    @abstractmethod
    def as_bytes(self, genome: Any) -> bytes: ...

    @abstractmethod
    def from_bytes(self, pieces: list[bytes]) -> list[Any]:
        """Raises unless each is a genome of this space."""

    @abstractmethod
    def solution(self, genome: Any, loss: float | None) -> Any: ...

    def as_plain(self, genome: Any) -> Any:
        """As JSON's values, for the record."""
        return str(self.solution(genome, None))

    def meaning(self, genome: Any) -> bytes | None:
        """Equal for genomes that are one thing written differently. None for one that is not worth a scoring."""
        return self.key(genome)

    def vary(self, child: Record, genome: Any, loss: float) -> Any:
        """A variant of one genome. `child` is scratch, which holds a random stream and gets the operator."""
        return self.breed(child, genome, genome, loss)

    def follow_own_plan(self) -> None:  # noqa: B027
        """Said before `prepare`, if the plan is not the usual one for a single loss."""

    def prepare(self, learning: str) -> None:  # noqa: B027
        """Takes the kind's `learning`, before any breeding. Only the first call counts."""

    def learn(self, genome: Any, cost: float) -> None:  # noqa: B027
        """Sees each genome's first score, which is infinite if scoring failed."""

    def learn_objectives(self, genome: Any, costs: Array, violation: float) -> None:  # noqa: B027
        """Is called in place of `learn` when there are several objectives."""

    def stand_aside(self) -> None:
        """From now on the run keeps niches, so children must come from the parents given, and not from a learner."""
        self.learns = False

    def evidence(self, genome: Any) -> Evidence | None:
        """For a noisy loss, what a learner that repeats its genomes knows of this one."""
        return None

    def memory(self) -> dict[str, Any] | None:
        return None

    def recall(self, memory: dict[str, Any] | None) -> None:
        require(memory is None, "it was made with learners, and this run has none")


@entry
def _breed_tree(grammar: Grammar, child: Record, mother: Array, father: Array, loss: float, tree: Array) -> int:
    if child.origin == CREATE:
        create(grammar, child.stream, tree)
    elif child.origin == MATE:
        child.operator = vary(grammar, child.stream, mother, father, loss, tree)
    else:
        child.operator = NUMERIC
        move_some_constants(grammar, child.stream, mother, loss, tree)
    return tree[0].span


class TreeVariation(Variation):
    """A genome is its nodes' bytes, which are cheap to keep, compare and send."""

    def __init__(self, space: FormulaSpace | Programs) -> None:
        self._space, self._grammar, self.largest_size = space, space.grammar(), space.max_size
        self._tree = np.zeros(space.max_size, NODE)
        self._bytes, parent = self._tree.view(np.uint8).data, np.frombuffer(b"", NODE)
        self._step = bind(_breed_tree, self._grammar, new_record(INDIVIDUAL), parent, parent, 0.0, self._tree)
        if isinstance(space, FormulaSpace):
            # The fitness may call `predict`, which must not compile on the host's loop or against a timeout.
            with compiling.running():
                evaluate(space.tree_of("1"), np.zeros((1, 0)), vocabulary=space.vocabulary)

    def breed(self, child: Record, mother: bytes | None, father: bytes | None, loss: float) -> bytes:
        parents = np.frombuffer(mother or b"", NODE), np.frombuffer(father or b"", NODE)
        return bytes(self._bytes[: NODE.itemsize * self._step(self._grammar, child, *parents, loss, self._tree)])

    def size(self, genome: bytes) -> int:
        return len(genome) // NODE.itemsize

    def key(self, genome: bytes) -> bytes:
        return genome

    def as_bytes(self, genome: bytes) -> bytes:
        return genome

    def from_bytes(self, pieces: list[bytes]) -> list[bytes]:
        lengths, leftovers = np.divmod(np.fromiter(map(len, pieces), np.int64), NODE.itemsize)
        require(leftovers == 0, "a tree ends in the middle of a node")
        check_trees(np.frombuffer(b"".join(pieces), NODE), lengths, self._grammar)
        return pieces

    def solution(self, genome: bytes, loss: float | None) -> Any:
        return self._space.present(np.frombuffer(genome, NODE), loss)


class GenomeVariation(Variation):
    """Calls a `Genome`'s own operators."""

    largest_size = 1024
    operators = tuple("mutation" if name == "point" else name for name in OPERATORS)

    def __init__(self, space: Genome) -> None:
        self._space, self._streams = space, Streams()
        self._has_been_read_back, self.needs_own_breeder = False, space._awaits or space._breed is not None
        if space._breed is not None:
            self.operators = tuple("breed" if name == "crossover" else name for name in self.operators)

    def breed(self, child: Record, mother: Any, father: Any, loss: float) -> Any:
        parents = () if child["origin"] == CREATE else (mother, father)
        return taken_at_once(self.steps(child, parents, self._streams.generator(child["stream"])))

    def steps(self, child: Record, parents: Sequence[Any], random: np.random.Generator) -> Steps:
        """The parents are genomes, or for a `breed` function `Solution`s."""
        space, is_mating = self._space, child["origin"] == MATE
        if not parents:
            return _returned("create", (yield space.create, (random,)))
        if space._breed is not None:
            return _returned("breed", (yield space._breed, (tuple(parents), random)))
        genome, operator = space.copy(parents[0]), COPY
        if is_mating and space.cross is not None and random.random() < space.cross_rate:
            genome = _returned("cross", (yield space.cross, (genome, space.copy(parents[1]), random)))
            operator = CROSSOVER
        if space.mutate is not None and (not is_mating or random.random() < space.mutate_rate):
            genome, operator = _returned("mutate", (yield space.mutate, (genome, random))), min(operator, POINT)
        child["operator"] = operator
        return genome

    def size(self, genome: Any) -> int:
        if genome is None:  # it is still to be bred, or that has failed
            return 0
        size = 1 if self._space.size is None else self._space.size(genome)
        if type(size) is not int or not 0 <= size < 2**31:
            check_whole("a genome's size", size, 0, 2**31 - 1)
        return int(size)

    def key(self, genome: Any) -> bytes:
        return self._space._key(genome)

    def as_bytes(self, genome: Any) -> bytes:
        content = self._space._as_bytes(genome)
        if not self._has_been_read_back:  # so that a wrong `decode` shows now, and not after a night's work
            self._space._check_reads_back(content)
            self._has_been_read_back = True
        return content

    def as_plain(self, genome: Any) -> Any:
        return self._space._as_plain(genome)

    def from_bytes(self, pieces: list[bytes]) -> list[Any]:
        return [self._space._from_bytes(piece) for piece in pieces]

    def solution(self, genome: Any, loss: float | None) -> Solution:
        return Solution(None if genome is None else self._space._shown(genome), self.size(genome), loss)


def _returned(operator: str, genome: Any) -> Any:
    if genome is None:
        raise TypeError(f"{operator} must return the genome, but it returned None")
    if inspect.iscoroutine(genome):
        genome.close()
        raise TypeError(f"{operator} returned a coroutine, so it must be an `async def`, or a functools.partial of one")
    return genome


def taken_at_once(steps: Steps) -> Any:
    answer = None
    while True:
        try:
            operator, arguments = steps.send(answer)
        except StopIteration as end:
            return end.value
        answer = operator(*arguments)

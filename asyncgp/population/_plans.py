"""Plans: how one population evolves, and in what order populations are made and merged."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import attrs
from attrs.validators import optional

from asyncgp._support._callables import check_callable
from asyncgp._support._checks import Validator, check_choice, one_of, real, whole
from asyncgp.population._halving import HALVINGS
from asyncgp.population._layout import REPLACEMENTS

MAX_CAPACITY = 10_000_000
MAX_IN_FLIGHT = 1_000_000
MAX_ISLANDS = 1024
ORDERS = ("birth", "arrival")
LEARNINGS = ("off", "cheap", "full")
LEXICASES = ("lexicase", "epsilon-lexicase")
USUAL_ACTORS = 8

SAVED = 0
# By this step, whatever doubles has met its cap, or no run could get there.
STEPS_TO_LEVEL_OFF = 64


@attrs.frozen(kw_only=True)
class Epoch:
    """One population's evolving for some rounds. A population that is not alive is created first."""

    population: int
    phase: str
    capacity: int
    rounds: float
    step: int = 0
    patience: int = 0  # if set, it ends once its leader has not improved for this many rounds
    absorbs: tuple[int, ...] = ()  # populations to merge in first
    role: int | None = None  # the kind treats it as the population with this number, and not by its own
    is_last: bool = False  # the population is dropped afterwards


# Epochs that run side by side, in the order that they get the budget.
Stage = tuple[Epoch, ...]


def _rule(names: Sequence[str], *arguments: str) -> Validator:
    """A built-in rule's name, or a function."""

    def check(_: Any, field: Any, rule: Any) -> None:
        if callable(rule):
            check_callable(field.name, rule, *arguments)
        else:
            check_choice(field.name, rule, names)

    return check


class Plan(ABC):
    """Which populations evolve, for how long, and which of them merge."""

    @property
    @abstractmethod
    def _scheme(self) -> "Scheme": ...

    @property
    def _crews(self) -> int:
        """How many populations have the scheme's `actors` to themselves. With 1, they all share."""
        return 1

    @property
    def _each(self) -> "Plan":
        """What each of its islands follows, which is all of it if it has none."""
        return self

    @abstractmethod
    def _with_scheme(self, scheme: "Scheme") -> "Plan": ...

    @abstractmethod
    def _stages(self, skip_to: int = 0) -> Iterator[Stage]:
        """With `skip_to`, a long plan may leave out steps that are all alike, up to just before that one."""


@attrs.frozen(kw_only=True)
class Scheme(Plan):
    """What `SteadyState` and `Generational` share. The first describes these settings."""

    capacity: int = attrs.field(default=1000, validator=whole(2, MAX_CAPACITY))
    actors: int | None = attrs.field(default=None, validator=optional(whole(1, MAX_IN_FLIGHT)))
    brood: int | None = attrs.field(default=None, validator=optional(whole(1)))
    order: str | None = attrs.field(default=None, validator=optional(one_of(ORDERS)))
    selection: str | Callable[..., int] = attrs.field(
        default="tournament", validator=_rule(("tournament", *LEXICASES), "members", "random")
    )
    tournament: int = attrs.field(default=3, validator=whole(1, MAX_CAPACITY))
    parsimony: bool = attrs.field(default=False, converter=bool)
    sweep: float = attrs.field(default=0.0, validator=real(0, 1))
    learning: str | None = attrs.field(default=None, validator=optional(one_of(LEARNINGS)))
    extra_founders: bool = attrs.field(default=True, converter=bool)

    def __attrs_post_init__(self) -> None:
        if (in_flight := (self.actors or 1) * (self.brood or 1)) > MAX_IN_FLIGHT:
            raise ValueError(f"actors times brood must be at most {MAX_IN_FLIGHT:,}, not {in_flight:,}")

    @property
    def _most_in_flight(self) -> int:
        """Unless the user asks for more."""
        return max(1, self.capacity // 20)

    def _crew(self, scoring_is_quick: bool) -> tuple[int, int]:
        """The number of actors and the size of a brood."""
        if not scoring_is_quick:
            return int(self.actors or USUAL_ACTORS), int(self.brood or 1)
        in_flight = self._most_in_flight
        actors = self.actors or min(USUAL_ACTORS, max(1, in_flight // (self.brood or 1)))
        return int(actors), int(self.brood or min(64, max(1, in_flight // actors)))

    @property
    def _waits_for_rounds(self) -> bool:
        """Whether a round's children are all scored before the next round's, if an `Objective` scores them."""
        return self.order == "birth" or getattr(self, "barrier", True)

    @property
    def _has_python_rules(self) -> bool:
        return self.selection != "tournament" or callable(getattr(self, "replacement", None))

    @property
    def _scheme(self) -> "Scheme":
        return self

    def _with_scheme(self, scheme: "Scheme") -> Plan:
        return scheme

    def _stages(self, skip_to: int = 0) -> Iterator[Stage]:
        yield (Epoch(population=SAVED, phase="single", capacity=self.capacity, rounds=math.inf),)


@attrs.frozen(kw_only=True)
class SteadyState(Scheme):
    """Each child displaces a member as soon as it is admitted.

    capacity: the number of members, and of matings in a round.
    actors, brood: how many matings are in flight: each actor breeds `brood` children on its turn.
        By default an `Objective` has 8, and for a table they add up to at most 5% of the capacity.
    order: children are admitted in order of "birth", which is repeatable, or of "arrival", which idles no worker.
        A table uses the first by default, and an `Objective` the second.
    selection: parents are the winners of a "tournament", or of "lexicase" selection, which needs a loss for each
        case. "epsilon-lexicase" is its form for real-valued losses. Or your own `selection(members, random)`, which
        gives a slot of the `Members`, or "create" for a random child.
    tournament: how many members compete to be a parent.
    parsimony: whether a tie goes to the smaller individual.
    sweep: the share of the members whose constants are mutated in place after each round.
    learning: what an `Objective`'s breeders may spend on making each scoring count. "full" is the default under
        `Stop(scorings=)` and in `AskTell`, and "cheap" otherwise. "off" leaves the plain operators, for studies.
        A resumed run keeps what it began with.
    extra_founders: whether actors that outnumber the first members make more founders. If not, they all breed
        from the first few to be scored.
    replacement: who is displaced: the loser of a reverse "tournament", the "worst", the "oldest", a "random"
        member, or the child's first "parent" (or a tournament's loser, if that parent has already gone).
        Or your own `replacement(members, newcomer, random)`, which gives a slot, or None to turn the child away.
        In the default search for a table, a child with nearly the error of a member competes only with that twin,
        whichever built-in rule is named.
    only_if_better: whether a child that is worse than that member is turned away.
    barrier: whether a round's children are all scored before any of them is let in.
    sweet: selection while evaluating. Children still being scored enter tournaments too, and one that meets any
        rival wins half the time. It offsets the head start that children get from being quick to score.
        It needs tournament selection and no barrier, and on a table it needs single trees.
    """

    replacement: str | Callable[..., int | None] = attrs.field(
        default="tournament", validator=_rule(REPLACEMENTS, "members", "newcomer", "random")
    )
    only_if_better: bool = attrs.field(default=False, converter=bool)
    barrier: bool = attrs.field(default=False, converter=bool)
    sweet: bool = attrs.field(default=False, converter=bool)

    @sweet.validator
    def _check_sweet(self, _: Any, sweet: bool) -> None:
        if sweet and (self.barrier or self.selection != "tournament"):
            raise ValueError("sweet=True needs selection='tournament' and no barrier")

    @barrier.validator
    def _check_barrier(self, _: Any, barrier: bool) -> None:
        if barrier and callable(self.replacement):
            raise ValueError("barrier=True works only with a built-in replacement, not with a function")


@attrs.frozen(kw_only=True)
class Generational(Scheme):
    """Each round's children replace the whole population.

    elitism: how many of the best members stay on, in place of the worst children.

    The other settings are those of `SteadyState`.
    """

    elitism: int = attrs.field(default=0, validator=whole(0))

    @elitism.validator
    def _check_elitism(self, _: Any, elitism: int) -> None:
        if elitism >= self.capacity:
            raise ValueError(f"elitism must be less than the capacity of {self.capacity}, not {elitism}")


def _check_scheme(_: Any, field: Any, value: Any) -> None:
    if not isinstance(value, Scheme):
        raise TypeError(f"{field.name} must be a SteadyState or a Generational, not {value!r}")


@attrs.frozen
class _Doubling(Plan):
    """Evolves populations in steps, each twice as many rounds long as the one before."""

    scheme: Scheme = attrs.field(factory=SteadyState, validator=_check_scheme)
    first_rounds: int = attrs.field(default=1, validator=whole(1), kw_only=True)
    max_rounds: int | None = attrs.field(default=None, validator=optional(whole(1)), kw_only=True)
    patience: int | None = attrs.field(default=None, validator=optional(whole(1)), kw_only=True)

    @max_rounds.validator
    def _check_max_rounds(self, _: Any, rounds: int | None) -> None:
        if rounds is not None and rounds < self.first_rounds:
            raise ValueError(f"max_rounds must be at least first_rounds, {self.first_rounds}, not {rounds}")

    @property
    def _scheme(self) -> Scheme:
        return self.scheme

    def _with_scheme(self, scheme: Scheme) -> Plan:
        return attrs.evolve(self, scheme=scheme)

    def _steps(self, skip_to: int) -> Iterator[tuple[int, float]]:
        rounds: float = (self.max_rounds or math.inf) if self.patience else int(self.first_rounds)
        early = range(1, STEPS_TO_LEVEL_OFF)
        for step in itertools.chain(early, itertools.count(max(early.stop, skip_to - 1))):
            yield step, rounds
            rounds = min(2 * rounds, self.max_rounds or math.inf)

    def _epoch(self, population: int, phase: str, capacity: int, rounds: float, step: int, **more: Any) -> Epoch:
        patience = int(self.patience or 0)
        return Epoch(
            population=population, phase=phase, capacity=capacity, rounds=rounds, step=step, patience=patience, **more
        )


@attrs.frozen
class Restarts(_Doubling):
    """Evolves one fresh population after another, for twice as many rounds each time, and merges nothing."""

    def _stages(self, skip_to: int = 0) -> Iterator[Stage]:
        capacity = self.scheme.capacity
        for step, rounds in self._steps(skip_to):
            yield (self._epoch(step - 1, "fresh", capacity, rounds, step, is_last=True),)


@attrs.frozen
class VirtualRamping(_Doubling):
    """Fernandez's Virtual Ramping (2004).

    Evolves a saved population for g rounds. Then, over and over: evolves a fresh one for g rounds, halves both by
    tournament, merges the halves, evolves the result for g rounds, and doubles g.

    scheme: the `SteadyState` or `Generational` that each population follows.
    first_rounds, max_rounds: the first g, and a cap on it.
    patience: for an `Objective`, takes the place of g. A population evolves until it stalls: its leader has not
        improved for this many rounds, nor for half as many as it took to get there.
    islands: the number of fresh populations in each step. Together they fill half of the merged one.
    overlap: whether the next fresh population evolves beside the saved one. False is the paper's strict sequence.
    halving: "pairs" has each member play once; "draws" draws the players with replacement.
    """

    islands: int = attrs.field(default=1, validator=whole(1, MAX_ISLANDS), kw_only=True)
    overlap: bool = attrs.field(default=True, converter=bool, kw_only=True)
    halving: str = attrs.field(default="pairs", validator=one_of(HALVINGS), kw_only=True)

    max_capacity: ClassVar[int] = 0

    @islands.validator
    def _check_islands(self, _: Any, islands: int) -> None:
        if islands > self.scheme.capacity // 2:
            raise ValueError(f"islands must be at most half the capacity of {self.scheme.capacity}, not {islands}")

    def _stages(self, skip_to: int = 0) -> Iterator[Stage]:
        capacity = self.scheme.capacity
        saved = self._epoch(SAVED, "saved", capacity, next(self._steps(0))[1], 0)
        for step, rounds in self._steps(skip_to):
            numbers = tuple(range((step - 1) * self.islands + 1, step * self.islands + 1))
            fresh = tuple(self._epoch(number, "fresh", capacity, rounds, step) for number in numbers)
            yield from [(saved, *fresh)] if self.overlap else [(saved,), fresh]
            capacity *= 2 if 2 * capacity <= self.max_capacity else 1
            saved = self._epoch(SAVED, "merged", capacity, rounds, step, absorbs=numbers)


@attrs.frozen
class Ramping(VirtualRamping):
    """Plain Ramping: a merge keeps everyone, so the capacity doubles along with g.

    max_capacity: the cap on memory. Once doubling would pass it, merges halve as in `VirtualRamping`.
    """

    max_capacity: int = attrs.field(default=100_000, validator=whole(2, MAX_CAPACITY), kw_only=True)  # type: ignore[misc]

    def __attrs_post_init__(self) -> None:
        if self.max_capacity < self.scheme.capacity:
            raise ValueError(
                f"max_capacity must be at least the first capacity, {self.scheme.capacity}, not {self.max_capacity}"
            )

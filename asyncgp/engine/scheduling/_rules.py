"""Selection and replacement that run in Python: lexicase, and the user's own."""

import itertools
import numbers
import operator
import weakref
from typing import Any, NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, bind, new_record
from asyncgp._jit._random import STREAM
from asyncgp.engine.state._deme import Deme, Setup
from asyncgp.population._layout import MATE, NOWHERE
from asyncgp.population._lexicase import lexicase, median_deviations
from asyncgp.population._plans import LEXICASES
from asyncgp.problems._breeding import Streams
from asyncgp.problems._scoring import UNFIT, Outcome

_SELECTING, _REPLACING = 1, 2


class Mating(NamedTuple):
    """The mating that a rule of your own is being asked about.

    id: counts up from 0 in each population.
    parents: the slots of those chosen so far, which is both for a replacement rule. They are the slots at
        conception, and None stands for a parent that was not a member here.
    """

    id: int
    parents: tuple[int | None, ...]


class Members:
    """The standing population, as a rule of your own sees it. Index each array by slot.

    population, capacity: its number in the run's reports, and how many members it has once it is full.
    mating: the `Mating` in hand. None if the newcomer is a founder or was given.
    state: a dict for your rules' own use. Each population starts with an empty one, and checkpoints hold it.
    """

    def __init__(self, deme: Deme, rules: "Rules", mating: Mating | None = None) -> None:
        self._deme, self._rules = deme, rules
        self._slots = deme.members
        self.population, self.capacity = deme.epoch.population, deme.epoch.capacity
        self.mating, self.state = mating, deme.rule_state

    def __len__(self) -> int:
        return len(self._slots)

    @property
    def keys(self) -> Array:
        """What the built-in rules rank by. Lower is better, also when maximising; infinity is unfit."""
        return self._slots["key"].copy()

    @property
    def sizes(self) -> Array:
        """Each member's size, in nodes for a tree."""
        return self._slots["size"].copy()

    @property
    def ages(self) -> Array:
        """In rounds: the admissions since each was conceived, over the capacity."""
        conceived_at = self._deme.individuals["conceived_at"][self._slots["cell"]]
        ages: Array = (self._deme.counters["admissions"] - conceived_at) / self.capacity
        return ages

    @property
    def cases(self) -> Array:
        """Slots by cases. Lower is better here too."""
        return self._rules.case_table(self._deme).costs.T.copy()

    @property
    def objectives(self) -> Array:
        """Slots by objectives, in the order that they were named. Lower is better; the infeasible have infinity."""
        return np.array(list(map(self._deme.kind.objectives_of, self._deme.genomes[self._slots["cell"]])))

    @property
    def violations(self) -> Array:
        """The `violation` of each member's `Score`, or 0."""
        return np.array([_outcome_in(self._deme, cell).violation for cell in self._slots["cell"].tolist()])

    def solution(self, slot: int) -> Any:
        """The member in that slot, as a result would give it."""
        return self._rules.solution_in(self._deme, int(self._slots[slot]["cell"]))


class _CaseTable:
    """The members' costs as cases by slots, kept up to date by copying only the slots that have changed."""

    def __init__(self, capacity: int) -> None:
        self._outcomes: list[Outcome | None] = [None] * capacity
        self._costs = np.zeros((0, capacity))
        self._fingerprints = np.zeros(capacity, np.int64)
        self.costs = self._costs

    def update(self, deme: Deme) -> None:
        items = deme.genomes[deme.members["cell"]]
        # Not the items themselves, since a noisy leader's outcome changes while it keeps its slot.
        outcomes = list(map(deme.kind.outcome_of, items.tolist()))
        for slot in itertools.compress(itertools.count(), map(operator.is_not, outcomes, self._outcomes)):
            self._store(slot, outcomes[slot])
        self.costs = self._costs[:, : len(items)]

    def _store(self, slot: int, outcome: Outcome | None) -> None:
        if outcome is not None and outcome.cases is not None:
            if not len(self._costs):
                self._costs = np.full((len(outcome.cases), len(self._outcomes)), np.inf)
            self._costs[:, slot] = cases = outcome.cases + 0.0  # no negative zeros, which would differ as bytes
            self._fingerprints[slot] = hash(cases.tobytes()) if cases.min() < np.inf else 0
        elif outcome is None or outcome.cost == np.inf:
            self._costs[:, slot], self._fingerprints[slot] = np.inf, 0
        else:
            raise ValueError("selecting by cases needs a loss for each case, but the loss gave one number")
        self._outcomes[slot] = outcome

    def twins(self) -> Array:
        """For each slot, the first slot with the same costs."""
        _, firsts, groups = np.unique(self._fingerprints[: self.costs.shape[1]], return_index=True, return_inverse=True)
        return firsts[groups]


class Rules:
    """Calls a scheme's Python rules, and writes their choices where the kernels read them."""

    def __init__(self, setup: Setup) -> None:
        self._kind, self._selection = setup.kind, setup.scheme.selection
        self._replacement: Any = getattr(setup.scheme, "replacement", None)
        self.selects, self.replaces = self._selection != "tournament", callable(self._replacement)
        self._streams = Streams()
        self._tables: weakref.WeakKeyDictionary[Deme, _CaseTable] = weakref.WeakKeyDictionary()
        if self._selection in LEXICASES:
            scratch = np.zeros(1, np.int64)
            self._lexicase = bind(
                lexicase, np.zeros((2, 3))[:, :2], np.zeros(2), scratch, new_record(STREAM), scratch, scratch
            )

    def case_table(self, deme: Deme) -> _CaseTable:
        if deme not in self._tables:
            self._tables[deme] = _CaseTable(deme.epoch.capacity)
        self._tables[deme].update(deme)
        return self._tables[deme]

    def solution_in(self, deme: Deme, cell: int) -> Any:
        return self._kind.decode(deme.genomes[cell], float(deme.individuals[cell]["estimate"]))

    def _own_parents(self, deme: Deme, child: Any) -> tuple[int, ...]:
        """Empty if the rule asks for a random child."""
        assert callable(self._selection)
        members, random = Members(deme, self), self._streams.generator(child["stream"], _SELECTING)
        parents: tuple[int, ...] = ()
        for _ in range(2):
            members.mating = Mating(int(child["matings_before"]), parents)
            slot = self._selection(members, random)
            if isinstance(slot, str) and slot == "create":
                return ()
            parents += (_slot("selection", slot, len(members)),)
        return parents

    def choose_parents(self, deme: Deme, cell: int) -> bool:
        """False for a mating that is to have no parents."""
        child, slots = deme.individuals[cell], deme.population.slots
        if child["origin"] != MATE:
            return True
        if callable(self._selection):
            if not (parents := self._own_parents(deme, child)):
                child["mother_slot"] = child["father_slot"] = NOWHERE
                return False
            mother, father = parents
        else:
            table = self.case_table(deme)
            costs, twins = table.costs, table.twins()
            pool, order = np.empty(costs.shape[1], np.int64), np.empty(len(costs), np.int64)
            margins = np.zeros(len(costs)) if self._selection == "lexicase" else median_deviations(costs)
            mother, father = (self._lexicase(costs, margins, twins, child["stream"], pool, order) for _ in range(2))
        child["mother_slot"], child["mother"], child["father"] = mother, slots[mother]["cell"], slots[father]["cell"]
        child["mother_cost"] = deme.individuals[child["mother"]]["estimate"]
        child["mother_birth"] = deme.individuals[child["mother"]]["birth"]
        child["father_slot"] = father
        return True

    def choose_loser(self, deme: Deme, cell: int) -> None:
        child, members = deme.individuals[cell], Members(deme, self)
        if len(members) == deme.epoch.capacity and (child["origin"] == MATE or child["mother_slot"] == NOWHERE):
            if child["origin"] == MATE:
                slots = (int(child["mother_slot"]), int(child["father_slot"]))
                parents = tuple(None if slot == NOWHERE else slot for slot in slots)
                members.mating = Mating(int(child["matings_before"]), parents)
            random = self._streams.generator(child["stream"], _REPLACING)
            slot = self._replacement(members, Newcomer(deme, cell, self), random)
            child["loser"] = NOWHERE if slot is None else _slot("replacement", slot, len(members))


class Newcomer:
    """The child that a replacement rule of your own is placing. It has a `key` and a `size`, as the members do."""

    def __init__(self, deme: Deme, cell: int, rules: Rules) -> None:
        self._deme, self._cell, self._rules = deme, cell, rules
        self.key, self.size = float(deme.individuals[cell]["key"]), int(deme.individuals[cell]["size"])

    @property
    def cases(self) -> Array:
        """As a row of `Members.cases`."""
        cases = _outcome_in(self._deme, self._cell).cases
        return np.full(len(self._rules.case_table(self._deme).costs), np.inf) if cases is None else cases.copy()

    @property
    def objectives(self) -> Array:
        """As a row of `Members.objectives`."""
        return self._deme.kind.objectives_of(self._deme.genomes[self._cell]).copy()

    @property
    def violation(self) -> float:
        """The `violation` of its `Score`, or 0."""
        return _outcome_in(self._deme, self._cell).violation

    def solution(self) -> Any:
        """The child, as a result would give it."""
        return self._rules.solution_in(self._deme, self._cell)


def _outcome_in(deme: Deme, cell: int) -> Outcome:
    return deme.kind.outcome_of(deme.genomes[cell]) or UNFIT


def _slot(rule: str, slot: Any, members: int) -> int:
    if isinstance(slot, bool) or not isinstance(slot, numbers.Integral) or not 0 <= int(slot) < members:
        raise ValueError(f"{rule} must return a slot from 0 to {members - 1}, not {slot!r}")
    return int(slot)

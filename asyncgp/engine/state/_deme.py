"""One living population, with its genomes and its schedule."""

import collections
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, new_record, records_of
from asyncgp._support._columns import opaque
from asyncgp.engine.state._schedule import COUNTERS, NO_LIMIT, Schedule
from asyncgp.population._archive import Find
from asyncgp.population._layout import CHOSEN, GIVEN, MATE, NOWHERE, REPLACEMENTS, Population
from asyncgp.population._plans import Epoch, Generational, Scheme, SteadyState
from asyncgp.problems._kind import Kind

# A population that has climbed for long is given that much longer for its next gain.
_SHARE_OF_CLIMB = 0.5


class Setup(NamedTuple):
    """What all of a run's populations have in common."""

    kind: Kind
    scheme: Scheme
    actors: int
    brood: int
    seed: int
    cost_limit: float
    crews: int = 1

    @property
    def workers(self) -> int:
        """The actors of the whole run."""
        return self.actors * self.crews


class Deme:
    """One population for one epoch, with its genomes, its breeder and its counters."""

    def __init__(self, setup: Setup, epoch: Epoch, extra_in_flight: int = 0) -> None:
        kind, scheme, actors, brood, seed, cost_limit, _ = setup
        role = epoch.population if epoch.role is None else epoch.role
        self.epoch, self.extra_in_flight, capacity = epoch, extra_in_flight, int(epoch.capacity)
        steady = scheme if isinstance(scheme, SteadyState) else SteadyState(barrier=True)
        counters = new_record(
            COUNTERS,
            seed=np.random.SeedSequence([seed, epoch.population]).generate_state(1, np.uint64)[0],
            sample=kind.sample_of(role),
            actors=actors,
            barrier=steady.barrier,
            generational=isinstance(scheme, Generational),
            elites=scheme.elitism if isinstance(scheme, Generational) else 0,
            sweet=steady.sweet,
            extra_founders=scheme.extra_founders,
            sweeps=round(scheme.sweep * capacity),
            breeding_limit=NO_LIMIT,
            node_limit=NO_LIMIT,
            admission_limit=NO_LIMIT,
            cost_limit=cost_limit,
            left_in_round=capacity,
            creates_due=capacity,
        )
        in_flight = actors * brood + extra_in_flight
        self.counters, self.schedule = counters, Schedule.empty(counters, capacity, brood, in_flight)
        self.population = Population.empty(
            capacity,
            spare_cells=in_flight + 1 + capacity * (2 if steady.barrier else 1),
            largest_size=kind.largest_size,
            tournament=scheme.tournament,
            replacement=CHOSEN if callable(steady.replacement) else REPLACEMENTS.index(steady.replacement),
            parsimony=scheme.parsimony,
            only_if_better=steady.only_if_better,
        )
        self.individuals = self.population.individuals
        self.records = records_of(self.individuals)
        self.genomes = kind.storage(len(self.individuals))
        self.kind, self.breeder = kind, kind.breeder(role)
        self.rounds_granted = 0
        self.has_stalled, self._lowest_key, self._improved_in_round = False, np.inf, 0
        self._last_mating = min(epoch.rounds * capacity, NO_LIMIT)
        self.successor: Deme | None = None  # set at a merge
        self.backlog: collections.deque[tuple[Any, tuple[int, int, int]]] = collections.deque()
        self._front_changes_seen = 0
        self.rule_state: dict[Any, Any] = {}  # what users' rules remember

    @property
    def has_ended(self) -> bool:
        last = self.rounds_granted * self.epoch.capacity if self.has_stalled else self._last_mating
        return self.counters["matings"] >= last

    @property
    def members(self) -> Array:
        """The slots that are filled."""
        return self.population.slots[: self.population.book["members"]]

    def claim(self, count: int) -> Array:
        book = self.population.book
        book["free_cells"] -= count
        cells: Array = self.population.free[book["free_cells"] :][:count][::-1].copy()
        self.individuals["holders"][cells] = 1
        return cells

    def give(self, genomes: Iterable[Any], slots: Sequence[int] | None = None) -> None:
        """Queues genomes for scoring and admission. While the population is filling, they replace random ones.

        With `slots`, each is a member, and goes back to its own slot.
        """
        for index, genome in enumerate(genomes):
            cell = 0 if slots is None else int(self.population.slots[slots[index]]["cell"])
            seat = (NOWHERE if slots is None else slots[index], cell, int(self.individuals[cell]["birth"]))
            self.backlog.append((genome, seat))
        self.take_from_backlog()

    def take_from_backlog(self) -> None:
        counters = self.counters
        count = min(len(self.backlog), self.epoch.capacity - int(counters["given_due"]))
        # Reversed, because they are drawn from the top of a stack.
        for cell, immigrant in zip(
            self.claim(count).tolist(), [self.backlog.popleft() for _ in range(count)][::-1], strict=True
        ):
            genome, seat = immigrant
            self.kind.store(self.genomes, cell, genome)
            child = self.individuals[cell]
            child["origin"], (child["mother_slot"], child["mother"], child["mother_birth"]) = GIVEN, seat
            self.schedule.given[counters["given_due"]] = cell
            counters["given_due"] += 1
            counters["creates_due"] -= seat[0] == NOWHERE and counters["creates_due"] > 0

    @property
    def may_rescore(self) -> bool:
        """Behind a barrier no mating starts while a member is being scored, so that waits for the round's end."""
        members, capacity, counters = self.population.book["members"], self.epoch.capacity, self.counters
        is_in_round = counters["barrier"] and counters["bred"] > counters["matings"] - counters["matings"] % capacity
        return bool(members and not is_in_round and not self.has_ended)

    def rescore(self, genome: Any) -> None:
        """Queues a scored Python object to be scored again. It keeps its slot if it has one, and gains none."""
        if slots := np.flatnonzero(self.genomes[self.members["cell"]] == genome)[:1].tolist():
            self.give([genome], slots)
        else:
            self.backlog.append((genome, (0, 0, -1)))  # the seat of a member who was never born
            self.take_from_backlog()

    def under_way(self) -> set[Any]:
        """The Python objects that are waiting to be scored or admitted."""
        is_held = self.individuals["holders"] > 0
        is_held[self.members["cell"]] = False
        return {*self.genomes[is_held], *(genome for genome, _ in self.backlog)}

    def _is_unscored_immigrant(self) -> Array:
        individuals = self.individuals
        is_immigrant: Array = (
            (individuals["origin"] == GIVEN) & (individuals["holders"] > 0) & (individuals["mother_slot"] == NOWHERE)
        )
        is_immigrant[self.members["cell"]] = False
        is_immigrant[self.population.front["cell"][self.population.front["cell"] != NOWHERE]] = False
        return is_immigrant

    def _immigrants_in_backlog(self) -> list[Any]:
        return [genome for genome, seat in self.backlog if seat[0] == NOWHERE]

    @property
    def has_unscored_immigrants(self) -> bool:
        return bool(self._is_unscored_immigrant().any() or self._immigrants_in_backlog())

    def unscored_immigrants(self) -> list[Any]:
        """Given genomes that are not yet members, whether they are waiting or in flight."""
        return [*self.genomes[self._is_unscored_immigrant()], *self._immigrants_in_backlog()]

    def waiting_immigrants(self) -> list[Any]:
        """Those of the `unscored_immigrants` that have not been drawn."""
        cells = self.schedule.given[: self.counters["given_due"]]
        cells = cells[self.individuals["mother_slot"][cells] == NOWHERE]
        return [*self.genomes[cells], *self._immigrants_in_backlog()]

    def adopt(self, home: "Deme", cells: Array) -> Array:
        """Copies individuals from another population, and gives their new cells."""
        adopted = self.claim(len(cells))
        individuals = home.individuals[cells]
        individuals["holders"], individuals["mother_slot"] = 1, NOWHERE
        individuals["place_in_flight"] = individuals["father_slot"] = NOWHERE
        individuals["conceived_at"] += self.counters["admissions"] - home.counters["admissions"]
        self.individuals[adopted] = individuals
        opaque(self.genomes)[adopted] = opaque(home.genomes)[cells]
        return adopted

    def rescore_if_foreign(self, cell: int) -> None:
        """A child that was scored on another sample counts as unfit, and a copy is scored on this one."""
        child = self.records[cell]
        if child["sample"] != self.counters["sample"]:
            self.give(self.genomes[cell : cell + 1].copy())
            child["key"] = child["estimate"] = np.inf
            child["sample"], child["fingerprint"] = self.counters["sample"], 0

    def queued(self) -> Array:
        """The cells in flight, in birth order."""
        return self.schedule.queue[np.arange(self.counters["head"], self.counters["tail"]) % len(self.schedule.queue)]

    def enqueue(self, cells: Array) -> None:
        """Puts adopted children at the back of the birth order."""
        counters, is_mating = self.counters, self.individuals["origin"][cells] == MATE
        before = np.count_nonzero(self.individuals["origin"][self.queued()] == MATE)
        self.individuals["matings_before"][cells] = before + np.cumsum(is_mating) - is_mating
        self.individuals["sample"][cells] = counters["sample"]  # none of them has been scored yet
        self.schedule.queue[counters["tail"] :][: len(cells)] = cells
        counters["tail"] += len(cells)
        counters["turns_in_flight"] += np.count_nonzero(self.individuals["ends_turn"][cells])

    def find(self, cell: int) -> Find:
        individual = self.individuals[cell]
        seniority = (self.epoch.population, int(individual["birth"]), int(individual["serial"]))
        return int(individual["size"]), float(individual["cost"]), seniority, self.genomes[cell : cell + 1].copy()[0]

    def new_finds(self) -> list[Find]:
        """The front, if it has changed since the last call."""
        changes = self.population.book["front_changes"]
        if changes == self._front_changes_seen:
            return []
        self._front_changes_seen = changes
        cells = self.population.front["cell"]
        return [self.find(cell) for cell in cells[cells != NOWHERE].tolist()]

    def take_rounds(self) -> list[Any]:
        records: list[Any] = self.schedule.rounds[: self.counters["rounds_unread"]].tolist()
        self.counters["rounds_unread"] = 0
        if records and self.epoch.patience:
            self._watch_for_stall()
        return records

    def note_gain(self) -> None:
        """Puts off a stall. Keys that depend on the other members cannot show whether a population is advancing."""
        self._improved_in_round = int(self.counters["matings"]) // self.epoch.capacity

    def _watch_for_stall(self) -> None:
        matings, capacity = int(self.counters["matings"]), self.epoch.capacity
        if (leader := float(self.members["key"].min())) < self._lowest_key:
            self._lowest_key, self._improved_in_round = leader, matings // capacity
        # With more children in flight than members, a gain takes several rounds to show in its offspring.
        rounds_in_flight = max(1.0, int(self.counters["lag"]) / matings / capacity)
        wait = max(self.epoch.patience * rounds_in_flight, _SHARE_OF_CLIMB * self._improved_in_round)
        self.has_stalled |= matings // capacity - self._improved_in_round >= wait

"""Migrants on their way between islands."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, bind
from asyncgp._support._columns import opaque
from asyncgp.engine.state._deme import Deme
from asyncgp.population._islands import Islands
from asyncgp.population._layout import NOWHERE
from asyncgp.population._replacement import displace


class Party(NamedTuple):
    """Copies of members that travel together. Each one's `conceived_at` counts back from when it left."""

    individuals: Array
    genomes: Array


def _best_first(deme: Deme) -> Array:
    return np.lexsort((deme.members["size"], deme.members["key"]))


def emigrants(deme: Deme, count: int) -> Party:
    """An unfit member stays at home, as does one that is waiting to be scored again."""
    members = deme.members[_best_first(deme)]
    cells = members["cell"][np.isfinite(members["key"])][:count]
    individuals = deme.individuals[cells]
    individuals["conceived_at"] -= deme.counters["admissions"]
    return Party(individuals, opaque(deme.genomes)[cells].view(deme.genomes.dtype))


def compile_migration(deme: Deme) -> None:
    bind(displace, deme.population, 0, 0)


def settle_in(deme: Deme, parties: Sequence[Party]) -> None:
    """They displace the worst members, but never the best. One whose twin is already there is left out."""
    losers, counters = _best_first(deme).tolist(), deme.counters
    fingerprints = set(deme.individuals["fingerprint"][deme.members["cell"]].tolist())
    for individuals, genomes in parties:
        for index, fingerprint in enumerate(individuals["fingerprint"].tolist()):
            if len(losers) < 2 or (fingerprint and fingerprint in fingerprints):
                continue
            fingerprints.add(fingerprint)
            (cell,) = deme.claim(1).tolist()
            deme.individuals[cell] = individuals[index]
            opaque(deme.genomes)[cell] = opaque(genomes)[index]
            migrant = deme.individuals[cell]
            migrant["holders"], migrant["mother_slot"], migrant["birth"] = 1, NOWHERE, counters["births"]
            migrant["conceived_at"] += counters["admissions"]
            counters["births"] += 1
            displace(deme.population, losers.pop(), cell)


class Migration:
    """One stage's traffic between islands. Each island numbers its migrations from 1, and sends before it receives."""

    def __init__(self, plan: Islands, is_repeatable: bool) -> None:
        self.plan, self._graph = plan, plan._graph
        self._is_free = not (plan.wait or is_repeatable)  # so that an island takes whatever has come
        self.sent, self.received = [0] * plan.count, [0] * plan.count
        # For each island, the parties that it has yet to take, by their sender and their migration's number.
        self.waiting: list[dict[tuple[int, int], Party]] = [{} for _ in range(plan.count)]
        self.last_settled: dict[int, list[Party]] = {}  # for whoever keeps a copy of an island in step

    def copy(self) -> "Migration":
        twin = copy.copy(self)
        twin.sent, twin.received, twin.waiting = [*self.sent], [*self.received], [*map(dict, self.waiting)]
        twin.last_settled = {}
        return twin

    def is_island(self, deme: Deme) -> bool:
        return deme.epoch.population < self.plan.count

    def period(self, deme: Deme) -> int:
        """The matings between two of its migrations."""
        return int(self.plan.every_rounds * deme.epoch.capacity)

    def send(self, island: int, party: Party) -> None:
        self.sent[island] += 1
        for target in self._graph[island]:
            if self._is_free:
                self.waiting[target].pop((island, self.sent[island] - 1), None)
            self.waiting[target][island, self.sent[island]] = party

    def _awaited(self, island: int) -> int:
        """The number of the migration whose parties it takes next."""
        return self.sent[island] - (not self.plan.wait)

    def has_all_for(self, island: int) -> bool:
        senders = (sender for sender, targets in enumerate(self._graph) if island in targets)
        return all(self.sent[sender] >= self._awaited(island) for sender in senders)

    def receive(self, island: int) -> list[Party]:
        waiting, self.received[island] = self.waiting[island], self.sent[island]
        return [waiting.pop(name) for name in sorted(waiting) if self._is_free or name[1] <= self._awaited(island)]

    def holds_up(self, deme: Deme) -> bool:
        """Whether it must migrate before it is granted another round."""
        if not (self.plan.wait and self.is_island(deme)):
            return False
        return deme.rounds_granted >= (self.received[deme.epoch.population] + 1) * self.plan.every_rounds

    def exchange(self, stage: Sequence[Deme]) -> None:
        """Does all that is due. No worker may be playing an island."""
        islands = list(filter(self.is_island, stage))
        for island, deme in enumerate(islands):
            if deme.counters["matings"] >= (self.sent[island] + 1) * self.period(deme):
                self.send(island, emigrants(deme, self.plan.migrants))
        due = [island for island in range(len(islands)) if self.received[island] < self.sent[island]]
        if due and self.plan.wait:
            at_work = [sent for sent, deme in zip(self.sent, islands, strict=True) if not deme.has_ended]
            due = [island for island in due if self.sent[island] <= min(at_work, default=self.sent[island])]
        for island in due:
            self.last_settled[island] = self.receive(island)
            settle_in(islands[island], self.last_settled[island])

    def drop_those_waiting(self) -> None:
        for parties in self.waiting:
            parties.clear()

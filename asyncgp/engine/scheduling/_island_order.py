"""Arrival order for islands."""

import collections

from asyncgp.engine.scheduling._arrival_order import ArrivalOrder
from asyncgp.engine.state._deme import Deme
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.state._flights import Brood


class IslandOrder(ArrivalOrder):
    """Keeps each island to its own actors, and lets those idle while it waits to migrate."""

    def __init__(self, evolution: Evolution) -> None:
        super().__init__(evolution)
        self._at_work = collections.Counter(out.brood.deme for out in self._flights.out.values())

    def _start_next_round(self) -> Brood | None:
        for deme in sorted(filter(self._has_free_actor, self.evolution.stage), key=lambda each: each.rounds_granted):
            self._grant_beyond(deme, deme.counters["bred"])
            limit = deme.counters["mating_limit"]
            if deme.counters["bred"] < limit and (brood := self._start(deme, limit)):
                return brood
        return None

    def _has_free_actor(self, deme: Deme) -> bool:
        return self._at_work[deme] < self.evolution.setup.actors

    def _grant_beyond(self, deme: Deme, matings: int) -> None:
        assert self.evolution.migration is not None
        if not self.evolution.migration.holds_up(deme):
            super()._grant_beyond(deme, matings)

    def _start_early(self) -> Brood | None:
        return None

    def _start(self, deme: Deme, breeding_limit: int) -> Brood | None:
        brood = super()._start(deme, breeding_limit) if self._has_free_actor(deme) else None
        if brood:
            self._at_work[deme] += 1
        return brood

    def _tell(self, brood: Brood) -> None:
        self._at_work[brood.deme] -= 1
        if not self._at_work[brood.deme]:
            del self._at_work[brood.deme]  # which lets a retired population go
        super()._tell(brood)

    def _move_on(self) -> None:
        """A founder or a rescored member may have come back while its island was waiting."""
        super()._move_on()
        for _ in range(len(self._held)):
            self._take_in(self._held.popleft())

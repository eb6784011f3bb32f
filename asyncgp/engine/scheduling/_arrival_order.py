"""Arrival order. A child is admitted as soon as it is scored, so no actor waits for another."""

import math

from asyncgp._jit._compile import bind
from asyncgp.engine.scheduling._order import Order
from asyncgp.engine.scheduling._turns import admit_step, draw_step
from asyncgp.engine.state._deme import Deme
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.state._flights import Brood


class ArrivalOrder(Order):
    """Gives any free actor a brood, and admits each child as soon as it is told."""

    _follows_timing = True

    def __init__(self, evolution: Evolution) -> None:
        super().__init__(evolution)
        deme = evolution.stage[0]
        self._draw = bind(draw_step, deme.population, deme.schedule)
        self._admit = bind(admit_step, deme.population, deme.schedule, 0)
        self._in_flight, self._held = len(self._flights.out), self._flights.held
        self.finished, self.actors = evolution.has_met_limit, evolution.calls_at_once()

    def _ask(self) -> Brood | None:
        flights = self._flights
        if flights.is_resumed:  # perhaps with more budget
            flights.is_resumed = False
            for _ in range(len(self._held)):
                self._take_in(self._held.popleft())
            self._move_on()
        if flights.again and not self.finished:
            return flights.again.popleft()
        brood = None if self.finished else self._start_granted() or self._start_next_round() or self._start_early()
        self.finished |= brood is None and self._in_flight == 0
        return brood

    def _start_granted(self) -> Brood | None:
        for deme in self.evolution.stage:
            limit = deme.counters["mating_limit"]
            if deme.counters["bred"] < limit and (brood := self._start(deme, limit)):
                return brood
        return None

    def _start_next_round(self) -> Brood | None:
        for deme in sorted(self.evolution.stage, key=lambda each: each.rounds_granted):
            self._grant_beyond(deme, deme.counters["bred"])
            if brood := self._start_granted():
                return brood
        return None

    def _grant_beyond(self, deme: Deme, matings: int) -> None:
        while deme.counters["mating_limit"] <= matings and self.evolution.may_grant(deme):
            self.evolution.grant_round(deme)

    def _start_early(self) -> Brood | None:
        """Breeds for the population that the next merge will make, so that no actor idles before it."""
        evolution = self.evolution
        spare = 0 if evolution.next_in_line() else evolution.matings_sure_after_merge()
        for deme in evolution.stage:
            if (
                spare > 0
                and not (deme.epoch.is_last or deme.has_ended)
                and (brood := self._start(deme, deme.counters["bred"] + spare))
            ):
                return brood
        return None

    def _start(self, deme: Deme, breeding_limit: int) -> Brood | None:
        deme.counters["breeding_limit"] = breeding_limit
        if deme.backlog and deme.counters["extra_founders"]:  # random ones must not go ahead of the user's own
            deme.take_from_backlog()
        if not (drawn := self._draw(deme.population, deme.schedule)):
            return None
        cells = deme.schedule.brood[:drawn].copy()
        self._breed(deme, cells)
        self._in_flight += 1
        return Brood(deme, cells)

    def _tell(self, brood: Brood) -> None:
        self._in_flight -= 1
        if self._take_in(brood):
            self._move_on()

    def catch_up(self, more_in_flight: int) -> None:
        """Follows on from a kernel that has started and admitted children by itself."""
        self._in_flight += more_in_flight
        if any(deme.counters["rounds_unread"] for deme in self.evolution.stage):
            self.evolution.publish()
        for deme in self.evolution.stage:
            self.evolution.note(deme)
        self.finished = self.evolution.has_met_limit
        self._move_on()

    def _move_on(self) -> None:
        evolution = self.evolution
        while not self.finished and evolution.has_budget and all(deme.has_ended for deme in evolution.stage):
            evolution.next_stage()
            # They all wait for the same population, so once one is held again the rest would be too.
            waiting = self._held.copy()
            self._held.clear()
            while waiting and not self._held:
                self._take_in(waiting.popleft())
            self._held.extend(waiting)

    def _take_in(self, brood: Brood) -> bool:
        """Says whether a round ended."""
        evolution, (home, cells) = self.evolution, brood
        deme = home
        while deme.successor is not None:
            deme = deme.successor
        counters = deme.counters
        has_ended_round = False
        for index, cell in enumerate(cells.tolist()):
            if counters["matings"] == counters["mating_limit"]:
                self._grant_beyond(deme, counters["matings"])
            if self.finished or counters["matings"] == counters["mating_limit"]:
                self._hold(Brood(home, cells[index:]))
                break
            if deme is not home:
                (cell,) = deme.adopt(home, cells[index : index + 1]).tolist()
                deme.rescore_if_foreign(cell)
            self._before_admitting(deme, cell)
            self._admit(deme.population, deme.schedule, cell)
            evolution.note(deme)
            evolution.queue_rescorings(deme)
            if counters["rounds_unread"]:
                has_ended_round = True
                self._round_ended(deme)
                evolution.publish()
            self.finished = evolution.has_met_limit
        return has_ended_round

    def _hold(self, brood: Brood) -> None:
        """The run may end before these children are admitted, so their work and their finds count now."""
        home, cells = brood
        if not (home.epoch.is_last and home.has_ended):
            self._held.append(brood)
        self.evolution.ledger.nodes += int(home.individuals["work"][cells].sum())
        home.individuals["work"][cells] = 0
        self.evolution.archive.add([home.find(cell) for cell in cells[home.individuals["cost"][cells] < math.inf]])

"""Birth order. Each population's course depends on its seed alone, so threads cannot change the result."""

from asyncgp._jit._compile import bind
from asyncgp.engine.scheduling._order import Order
from asyncgp.engine.scheduling._turns import PAUSED, advance_step, hand_out
from asyncgp.engine.state._deme import Deme
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.state._flights import Brood
from asyncgp.engine.state._schedule import MOST_ROUNDS_UNREAD

_BATCH_MICROSECONDS = 60_000


def next_batch(evolution: Evolution) -> list[Deme]:
    """Shares out some rounds that the populations can play in any order. Empty when the run is over."""
    flights = evolution.flights
    with flights:
        # A run that was saved in the middle of a batch has nothing to report or to decide until its end.
        if not (flights.is_resumed and flights.batch):
            flights.batch = _new_batch(evolution)
        flights.is_resumed = False
        for deme in flights.batch:
            evolution.ledger.count(deme)
        for deme in flights.batch:
            deme.counters["node_limit"] = deme.counters["nodes"] + evolution.nodes_left
    return list(flights.batch)


def _new_batch(evolution: Evolution) -> list[Deme]:
    evolution.publish()
    if evolution.has_met_limit:
        return []
    # A batch that was interrupted is finished first.
    batch = [deme for deme in evolution.stage if deme.counters["matings"] < deme.counters["mating_limit"]]
    return batch or grant_batch(evolution)


def grant_batch(evolution: Evolution) -> list[Deme]:
    if not evolution.has_budget:
        return []
    if evolution.next_in_line() is None:
        evolution.next_stage()
        if evolution.inbox:  # a short stage may be over before its populations are next looked at
            evolution.note(evolution.stage[0])

    kind = evolution.setup.kind
    batch: dict[Deme, None] = {}
    effort = most_nodes = 0.0
    periods: set[int] = set()
    for _ in range(MOST_ROUNDS_UNREAD):
        if (deme := evolution.next_in_line()) is None or (deme in batch and effort > _BATCH_MICROSECONDS):
            break
        # Islands migrate between batches, so none holds rounds from both sides of a migration.
        if evolution.migration is not None:
            periods.add(deme.rounds_granted // evolution.migration.plan.every_rounds)
            if len(periods) > 1:
                break
        counters = deme.counters
        chores = counters["sweeps"] + (deme not in batch) * int(
            counters["creates_due"] + counters["given_due"] + counters["chores_in_flight"]
        )
        crew = evolution.setup.actors * evolution.setup.brood
        if counters["extra_founders"] and counters["matings"] == 0 and crew > deme.epoch.capacity:
            chores += crew + deme.epoch.capacity
        most_nodes += (deme.epoch.capacity + chores) * kind.most_work
        # Which population meets a limit on nodes would depend on who ran first.
        if most_nodes >= evolution.nodes_left and len({*batch, deme}) > 1:
            break
        effort += deme.epoch.capacity * kind.effort
        evolution.grant_round(deme)
        batch[deme] = None
    return list(batch)


class BirthOrder(Order):
    """Holds scored children back until all older ones have been admitted."""

    def __init__(self, evolution: Evolution) -> None:
        super().__init__(evolution)
        deme = evolution.stage[0]
        self._advance = bind(advance_step, deme.population, deme.schedule)
        self._hand_out = bind(hand_out, deme.population, deme.schedule)
        self._playing: list[Deme] = []
        self._told = self._flights.told

    def _ask(self) -> Brood | None:
        while not self.finished:
            for deme in list(self._playing):
                if brood := self._next_brood(deme):
                    return brood
            if self._playing:
                break
            self._playing = next_batch(self.evolution)
            self.finished = not self._playing
        return None

    def _next_brood(self, deme: Deme) -> Brood | None:
        for index, brood in enumerate(self._flights.again):
            if brood.deme is deme:
                del self._flights.again[index]
                return brood
        population, schedule = deme.population, deme.schedule
        while not (count := self._hand_out(population, schedule)):
            rounds = deme.counters["rounds_unread"]
            deme.counters["actors"] = self.evolution.turns_at_once(deme)
            drawn = self._advance(population, schedule)
            deme.counters["actors"] = self.evolution.setup.actors  # as a checkpoint must find it
            if deme.counters["rounds_unread"] > rounds:
                self._round_ended(deme)
            self.evolution.note(deme)
            if drawn == PAUSED:
                self._playing.remove(deme)
                return None
            self.evolution.queue_rescorings(deme)
            if drawn:
                self._breed(deme, schedule.brood[:drawn])
                continue
            # Only now may the oldest child count as scored, so that Python's part in admitting it comes in order.
            oldest = int(schedule.queue[deme.counters["head"] % len(schedule.queue)])
            if (deme, oldest) not in self._told:
                return None
            self._told.remove((deme, oldest))
            self._before_admitting(deme, oldest)
            deme.records[oldest]["scored"] = True
        return Brood(deme, schedule.brood[:count].copy())

    def _tell(self, brood: Brood) -> None:
        self._told.update((brood.deme, cell) for cell in brood.cells.tolist())

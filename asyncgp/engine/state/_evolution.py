"""A run's populations, budget and records. Nothing here waits: an order decides who does what next."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from asyncgp._jit._compile import bind
from asyncgp.engine._results import Report, Result
from asyncgp.engine._stop import Stop
from asyncgp.engine.lab._recorder import Recorder
from asyncgp.engine.state._deme import Deme, Setup
from asyncgp.engine.state._flights import Brood, Flights
from asyncgp.engine.state._ledger import Ledger
from asyncgp.engine.state._merging import merge
from asyncgp.engine.state._migrants import Migration, compile_migration
from asyncgp.engine.state._rescoring import rescored
from asyncgp.engine.state._schedule import NO_LIMIT
from asyncgp.population._halving import compile_halving
from asyncgp.population._islands import Islands
from asyncgp.population._plans import Epoch, Plan, Scheme
from asyncgp.population._replacement import seat_all
from asyncgp.problems._kind import Kind
from asyncgp.problems._scoring import Verdict

_MATINGS_TO_SHORTEN = 5_000  # for each node of an exact fit
_SCORINGS_AN_ACTOR = 4


class Evolution:
    """The whole state of one run. It follows the plan, and hands out the budget a round at a time."""

    def __init__(
        self,
        kind: Kind,
        plan: Plan,
        stop: Stop | None,
        seed: int,
        initial: Sequence[Any],
        clock: Callable[[], float],
        on_round: Callable[[Report], None],
    ) -> None:
        self._plan, self._stop, scheme = plan, stop, plan._scheme
        self._use(kind, seed)
        self._rescorings = 0
        self.ledger = Ledger(kind, self.archive, clock, on_round)
        self.inbox: list[Any] = []  # genomes that the user has added, until a population is free to take them
        # A driver may object to how the run ended.
        self.last_check: Callable[[bool, bool], None] = lambda has_best, has_spent_budget: None
        self.recorder: Recorder | None = None
        self.flights = Flights()
        self.born = 0  # numbers the children that are bred in Python
        self.matings_left = min((stop and stop.matings) or NO_LIMIT, NO_LIMIT)
        self.rounds_left = min((stop and stop.rounds) or NO_LIMIT, NO_LIMIT)
        self._budget = (self.matings_left, self.rounds_left)
        self._node_limit = min((stop and stop.nodes) or NO_LIMIT, NO_LIMIT)
        self._stages = plan._stages()
        self._alive: dict[int, Deme] = {}
        self.stage: list[Deme] = []
        self.migration: Migration | None = None
        self._upcoming = next(self._stages)
        self.next_stage()
        room = max(scheme.capacity, len(initial))
        self.stage[0].give(([kind.encode(each) for each in initial] + kind.first_guesses())[:room])
        if self.migration is not None:
            compile_migration(self.stage[0])
        if not isinstance(plan._each, Scheme):
            compile_halving()
            bind(seat_all, self.stage[0].population, self.stage[0].queued())

    def _use(self, kind: Kind, seed: int) -> None:
        scheme, stop = self._plan._scheme, self._stop
        kind.learning = scheme.learning or "cheap"
        # A learner that took no notice of parents would also make all islands one.
        kind.has_own_selection = scheme.selection != "tournament" or isinstance(self._plan, Islands)
        kind.has_own_plan = not getattr(self._plan, "patience", None)
        cost_limit = -math.inf if stop is None or stop.loss is None else kind.cost_of(stop.loss)
        self.setup = Setup(kind, scheme, *scheme._crew(kind.is_compiled), seed, cost_limit, self._plan._crews)
        self._exact_size, self._solved_at = 0, NO_LIMIT
        self.archive = kind.archive(cost_limit)

    def change_kind(self, kind: Kind) -> None:
        """Scores the populations and the front afresh. Nothing may be playing them."""
        if self.has_budget and all(deme.has_ended for deme in self.stage):
            self.next_stage()  # the front must go to a population that will play
        front = self.archive.genomes()
        self._use(kind, self.setup.seed)
        self.ledger.kind, self.ledger.archive = kind, self.archive
        if self.recorder is not None:
            self.recorder.drop_those_in_flight(self.setup.workers)
        front, self.inbox = [*reversed(front), *self.inbox], []
        playing = next((deme for deme in self.stage if not deme.has_ended), self.stage[0])
        for population, old in self._alive.items():
            self._alive[population] = rescored(self.setup, old, front if old is playing else [])
            self.ledger.transfer(old, self._alive[population])
        self.stage = [self._alive[deme.epoch.population] for deme in self.stage]
        self.flights = Flights(self.flights.is_watched)
        if self.migration is not None:
            self.migration.drop_those_waiting()
        self.ledger.failures += self.ledger.failures_in_flight
        self.ledger.failures_in_flight.clear()

    @property
    def is_scoring_immigrants(self) -> bool:
        """A population that has ended its rounds does not count: its members are scored after its merge.

        Nor do members that a merge scores again, since under a plan of short stages there may always be some.
        """
        return any(deme.has_unscored_immigrants for deme in self.stage if not deme.has_ended)

    def next_stage(self) -> None:
        for deme in self.stage:
            if deme.epoch.is_last:
                self.inbox += deme.waiting_immigrants()
                self._retire(deme.epoch.population)
        self.stage = [self._deme_for(epoch) for epoch in self._upcoming]
        self._upcoming = next(self._stages, ())
        if isinstance(self._plan, Islands):
            self.migration = Migration(self._plan, is_repeatable=self._plan._scheme.order == "birth")

    def _deme_for(self, epoch: Epoch) -> Deme:
        if epoch.absorbs:
            saved, *islands = map(self._retire, (epoch.population, *epoch.absorbs))
            deme = merge(self.setup, epoch, saved, islands, getattr(self._plan._each, "halving", "pairs"))
        else:
            deme = Deme(self.setup, epoch)
            if deme.counters["sample"]:
                self.archive.set_costs_to_beat(deme.population.front)
        self._alive[epoch.population] = deme
        return deme

    def _retire(self, population: int) -> Deme:
        deme = self._alive.pop(population)
        self.ledger.close(deme)
        self.archive.harvest(deme.population, deme.genomes)
        return deme

    @property
    def has_budget(self) -> bool:
        return self.matings_left > 0 and self.rounds_left > 0

    @property
    def granted(self) -> tuple[int, int]:
        """The matings and the rounds that have been handed out."""
        return self._budget[0] - self.matings_left, self._budget[1] - self.rounds_left

    def may_grant(self, deme: Deme) -> bool:
        return deme.rounds_granted < deme.epoch.rounds and not deme.has_stalled and self.has_budget

    def next_in_line(self) -> Deme | None:
        """Who gets the next round of the budget: the populations take turns, the saved one first."""
        return min(filter(self.may_grant, self.stage), key=lambda deme: deme.rounds_granted, default=None)

    def grant_round(self, deme: Deme) -> None:
        matings = min(deme.epoch.capacity, self.matings_left)
        deme.rounds_granted += 1
        deme.counters["mating_limit"] += matings
        self.matings_left -= matings
        self.rounds_left -= 1

    def matings_sure_after_merge(self) -> int:
        """How many more children may start early, for the merged population, without outrunning the budget."""
        capacity = self.stage[0].epoch.capacity
        left = min(self.matings_left, self.rounds_left * capacity)
        if not any(epoch.absorbs for epoch in self._upcoming):
            left -= sum(int(epoch.patience or epoch.rounds) * epoch.capacity for epoch in self._upcoming)
        started = sum(
            max(0, int(deme.counters["bred"] - deme.counters["mating_limit"])) for deme in self._alive.values()
        )
        # The merged population gets the first round, and at least half of an even share of those after it.
        populations = 1 + getattr(self._plan, "islands", 1)
        return min(left, max(capacity, left // (2 * populations))) - started

    @property
    def scorings_left(self) -> int | None:
        """Calls that have yet to come back. Whoever makes the calls keeps to this; an order knows nothing of it."""
        return None if self._stop is None or self._stop.scorings is None else self._stop.scorings - self.ledger.scorings

    def calls_at_once(self) -> int:
        """The actors, unless they would spend a noisy run's whole budget before any score could be checked."""
        scorings = self._stop and self._stop.scorings
        if scorings and self.archive.rescores_as_it_goes:
            return min(self.setup.workers, max(1, scorings // _SCORINGS_AN_ACTOR))
        return self.setup.workers

    def turns_at_once(self, deme: Deme) -> int:
        """The same for birth order, which may not read the budget: a noisy run gains an actor with each admission."""
        if self.archive.rescores_as_it_goes and not deme.epoch.absorbs and deme.epoch.population == 0:
            return min(self.setup.actors, 1 + int(deme.counters["admissions"]))
        return self.setup.actors

    @property
    def nodes_left(self) -> int:
        return self._node_limit - self.ledger.nodes

    @property
    def has_met_limit(self) -> bool:
        """Whether the loss or the nodes evaluated have reached theirs, or an exact fit has stopped shrinking."""
        return self.nodes_left <= 0 or self.archive.has_met_limit or self.ledger.matings >= self._solved_at

    @property
    def ends_when_exact(self) -> bool:
        return self._stop is not None and not self._stop._is_counted

    def _watch_for_exact_fit(self) -> None:
        size, matings = self.archive.size_within(self.setup.kind.exact_cost), self.ledger.matings
        if size is not None and size != self._exact_size and self.ends_when_exact:
            self._exact_size, self._solved_at = size, matings + max(_MATINGS_TO_SHORTEN * size, matings // 4)

    def note(self, deme: Deme) -> None:
        """Takes in a population's counts and discoveries. No worker may be playing it."""
        self.ledger.count(deme)
        if finds := deme.new_finds():
            self.archive.add(finds)
        if self.inbox and not deme.has_ended:
            deme.give(self.inbox)
            self.inbox = []
        elif deme.backlog:
            deme.take_from_backlog()
        self.ledger.report_interim(deme, is_last=False)

    def queue_rescorings(self, deme: Deme) -> None:
        """Those that have fallen due. An order calls this at moments that no budget can move."""
        while self._rescorings < self.archive.rescorings_after(self.ledger.admissions) and deme.may_rescore:
            genome = self.archive.next_to_rescore(self._rescorings, deme.population, deme.genomes, deme.under_way())
            self._rescorings += 1
            if genome is not None:
                deme.rescore(genome)

    def record(self, brood: Brood, verdicts: Sequence[Verdict], is_written: bool = False) -> None:
        """Counts what a fitness answered, and writes it into the children unless that has been done."""
        deme, scorer = brood.deme, self.setup.kind.scorer()
        for cell, verdict in zip(brood.cells.tolist(), verdicts, strict=True):
            if not is_written:
                scorer.record(deme.records[cell], deme.genomes[cell], verdict)
            self.ledger.scorings += verdict.calls
            if verdict.failure:
                self.ledger.failures[verdict.failure] += 1
        if self.recorder is not None:
            self.recorder.verdicts[brood.name] = verdicts

    def publish(self, is_final: bool = False) -> None:
        self.setup.kind.raise_any_error()
        for deme in self.stage:
            self.note(deme)
            if deme.counters["rounds_unread"] or is_final:
                self.archive.review(deme.population, deme.genomes, None if is_final else deme.give)
            if deme.counters["rounds_unread"]:
                self.queue_rescorings(deme)
        self.ledger.report(self.stage)
        if self.migration is not None:
            self.migration.exchange(self.stage)
        if is_final:
            self.ledger.report_interim(self.stage[0], is_last=True)
        self._watch_for_exact_fit()

    def close(self) -> None:
        try:
            self.publish(is_final=True)
        finally:
            self.ledger.detach()
            if self.recorder is not None:
                counts = {
                    "matings": self.ledger.matings,
                    "failures": self.ledger.all_failures,
                    "asks": self.flights.asks,
                }
                self.recorder.close(
                    best=self.archive.best_serial(), loss=getattr(self.archive.best(), "loss", None), **counts
                )

    def result(self) -> Result:
        ledger = self.ledger
        return Result(
            best=self.archive.best(),
            front=self.archive.front(),
            hypervolume=self.archive.hypervolume,
            **self.archive.evidence(),
            **self.setup.kind.findings(),
            matings=ledger.matings,
            scorings=ledger.scorings,
            rounds=ledger.rounds,
            nodes_evaluated=ledger.nodes,
            selection_lag=ledger.lag / max(1, ledger.matings),
            failures=ledger.all_failures,
            seconds=ledger.clock(),
            seed=self.setup.seed,
            utilisation=ledger.utilisation,
            log=self.recorder.log if self.recorder else None,
            record=self.recorder.record if self.recorder else None,
            history=ledger.history.reports(),
        )

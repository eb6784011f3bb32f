"""Adds up the populations' counts, and turns their rounds into reports."""

import collections
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Record
from asyncgp.engine._results import INTERIM, History, Report
from asyncgp.engine.state._deme import Deme
from asyncgp.population._archive import Archive
from asyncgp.problems._kind import Kind

_INTERIM_SECONDS = 1.0


@attrs.define
class _Account:
    """How much of one population's counters have been counted, and how much reported."""

    matings: int = 0
    nodes: int = 0
    lag: int = 0
    admissions: int = 0
    rounds_reported: int = 0
    nodes_reported: int = 0
    lag_reported: int = 0


class Ledger:
    """A run's totals, failures and history."""

    def __init__(
        self, kind: Kind, archive: Archive, clock: Callable[[], float], on_round: Callable[[Report], None]
    ) -> None:
        self.kind, self.archive, self.clock, self._on_round = kind, archive, clock, on_round
        self._accounts: dict[Deme, _Account] = collections.defaultdict(_Account)
        self.matings = self.nodes = self.lag = self.rounds = self.scorings = self.admissions = 0
        self._last_heard = (0, -np.inf, np.inf)  # the scorings, seconds and lowest cost of the latest report
        self._matings_reported = self._nodes_reported = 0
        self.failures: collections.Counter[str] = collections.Counter()
        self.failures_in_flight: collections.Counter[str] = collections.Counter()  # of broods that are not yet recorded
        self._simulated: Record | None = None
        self.history = History()

    def follow(self, simulated: Record) -> tuple[float, float]:
        """Tells the time by a simulated clock. Gives the time and the busy time of any that it takes over from."""
        before, self._simulated, self.clock = self._simulated, simulated, lambda: float(simulated["now"])
        return (0.0, 0.0) if before is None else (before["now"], before["busy"])

    def detach(self) -> None:
        """Lets go of the run. A cycle through it would keep its populations until some later garbage collection."""
        seconds = self.clock()
        self.clock, self._on_round = lambda: seconds, lambda _: None

    @property
    def all_failures(self) -> dict[str, int]:
        return dict(self.failures.copy() + self.failures_in_flight.copy())  # copied, since any thread may ask

    @property
    def utilisation(self) -> float | None:
        state = self._simulated
        return None if state is None else float(state["busy"] / (state["workers"] * state["now"] or 1))

    def count(self, deme: Deme) -> None:
        account, counters = self._accounts[deme], deme.counters
        matings, nodes, lag = counters["matings"], counters["nodes"], counters["lag"]
        self.matings += matings - account.matings
        self.nodes += nodes - account.nodes
        self.lag += lag - account.lag
        self.admissions += counters["admissions"] - account.admissions
        account.matings, account.nodes, account.lag, account.admissions = matings, nodes, lag, counters["admissions"]

    def close(self, deme: Deme) -> None:
        self.count(deme)
        del self._accounts[deme]

    def transfer(self, old: Deme, new: Deme) -> None:
        self._accounts[new] = self._accounts.pop(old, _Account())

    def report(self, demes: Sequence[Deme]) -> None:
        """Reports finished rounds in the order that the budget was shared, whichever thread ran ahead."""
        finished = [
            (number, place, deme, record)
            for place, deme in enumerate(demes)
            for number, record in enumerate(deme.take_rounds(), self._accounts[deme].rounds_reported)
        ]
        seconds = self.clock()
        for _, _, deme, record in sorted(finished):
            report = self._describe(deme, record, seconds)
            self.history.add(report)
            self._announce(report)

    def _announce(self, report: Report) -> None:
        self._last_heard = (self.scorings, report.seconds, self.archive.lowest_cost)
        self._on_round(report)

    def report_interim(self, deme: Deme, is_last: bool) -> None:
        """A round of a slow loss is long. So a new best, a second's wait and the last scoring are reported too."""
        scorings, since, cost = self._last_heard
        if self.scorings == scorings or deme.counters["rounds_unread"] or not deme.population.book["members"]:
            return
        seconds, lowest = self.clock(), self.archive.lowest_cost
        if not (is_last or lowest < cost or seconds - since >= _INTERIM_SECONDS):
            return
        keys, epoch, loss_of = (
            np.sort(deme.individuals["estimate"][deme.members["cell"]]),
            deme.epoch,
            self.kind.loss_of,
        )
        report = Report(
            round=self.rounds,
            population=epoch.population,
            phase=INTERIM,
            step=epoch.step,
            capacity=epoch.capacity,
            best_loss=loss_of(lowest),
            best_size=self.archive.size_within(lowest) or 0,
            leader_loss=loss_of(float(keys[0])),
            median_loss=loss_of(float(keys[len(keys) // 2])),
            mean_size=float(deme.members["size"].mean()),
            diversity=len(set(keys.tolist())) / len(keys),
            selection_lag=self.lag / max(1, self.matings),
            matings=self.matings,
            nodes_evaluated=self.nodes,
            seconds=seconds,
            scorings=self.scorings,
            hypervolume=self.archive.hypervolume,
        )
        self._announce(report)

    def _describe(self, deme: Deme, record: Any, seconds: float) -> Report:
        leader, median, mean_size, diversity, best, best_size, nodes, lag = record
        account, epoch, loss_of = self._accounts[deme], deme.epoch, self.kind.loss_of
        self.rounds += 1
        self._matings_reported += epoch.capacity
        self._nodes_reported += nodes - account.nodes_reported
        best, best_size = self.archive.best_reported(best, best_size)
        round_lag = lag - account.lag_reported
        account.rounds_reported, account.nodes_reported, account.lag_reported = account.rounds_reported + 1, nodes, lag
        return Report(
            round=self.rounds,
            population=epoch.population,
            phase=epoch.phase,
            step=epoch.step,
            capacity=epoch.capacity,
            best_loss=loss_of(best),
            best_size=best_size,
            leader_loss=loss_of(leader),
            median_loss=loss_of(median),
            mean_size=mean_size,
            diversity=diversity,
            selection_lag=round_lag / epoch.capacity,
            matings=self._matings_reported,
            nodes_evaluated=self._nodes_reported,
            scorings=self.scorings,
            hypervolume=self.archive.hypervolume,
            seconds=seconds,
        )

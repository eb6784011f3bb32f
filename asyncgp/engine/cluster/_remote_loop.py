"""Has a table's populations played on a cluster's workers, with the result that threads would give.

A batch is too short to be worth a journey, but the run decides between batches whether to end. So copies of the
populations play many batches at a time. If none came near a limit, no decision was missed, and the copies take the
populations' places. Otherwise they are dropped, and that stretch is played again batch by batch.
"""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import trio

from asyncgp.engine.cluster._connection import Cluster, ClusterError, pickled
from asyncgp.engine.cluster._jobs import Calls, open_job
from asyncgp.engine.cluster._player import UNRIVALLED_SECONDS, Parcel, Player
from asyncgp.engine.cluster._residents import Residents
from asyncgp.engine.scheduling._birth_order import grant_batch, next_batch
from asyncgp.engine.state._deme import Deme
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.state._schedule import MOST_ROUNDS_UNREAD, NO_LIMIT
from asyncgp.engine.workers._handover import Gate
from asyncgp.engine.workers._processes import Crashed

# Bounds the age of what the user reads, and the work that cancelling throws away.
_STRETCH_SECONDS = 4.0
# A population goes back to the queue after each stint, so that all of a stretch's end at about the same time.
_STINT_SECONDS = 0.25
# A large one stays away for longer, so that its journeys stay a small part of its time.
_MEMBERS_A_SECOND_AWAY = 4000


class _Grants(NamedTuple):
    """How the budget stands."""

    matings_left: int
    rounds_left: int
    shares: dict[Deme, tuple[int, int]]  # rounds, and the limit on matings

    @classmethod
    def of(cls, evolution: Evolution) -> "_Grants":
        shares = {deme: (deme.rounds_granted, deme.counters["mating_limit"]) for deme in evolution.stage}
        return cls(evolution.matings_left, evolution.rounds_left, shares)

    def apply(self, evolution: Evolution) -> None:
        evolution.matings_left, evolution.rounds_left = self.matings_left, self.rounds_left
        for deme, share in self.shares.items():
            deme.rounds_granted, deme.counters["mating_limit"] = share

    @property
    def unplayed(self) -> dict[Deme, int]:
        return {deme: left for deme, (_, limit) in self.shares.items() if (left := limit - deme.counters["matings"])}

    @property
    def fits_records(self) -> bool:
        return all(
            deme.counters["rounds_unread"] + rounds - deme.counters["matings"] // deme.epoch.capacity
            <= MOST_ROUNDS_UNREAD
            for deme, (rounds, _) in self.shares.items()
        )


class RemoteLoop:
    """Drives a table's run by sending its populations to a cluster's workers."""

    def __init__(self, evolution: Evolution, problem: Any, gate: Gate, seconds_left: Callable[[], float]) -> None:
        self._evolution, self._gate, self._seconds_left = evolution, gate, seconds_left
        self._kind, self._player = evolution.setup.kind, pickled(Player(problem, evolution.setup))
        self._matings_a_second = 0.0
        self._batch_by_batch_until = 0

    async def drive(self, cluster: Cluster, off_the_clock: Callable[[], AbstractContextManager[None]]) -> None:
        evolution = self._evolution
        async with open_job(cluster, self._player) as call:
            self._residents = Residents(call, self._gate)
            with off_the_clock():
                async with trio.open_nursery() as nursery:
                    example = Parcel.of(evolution.stage[0], self._kind)
                    for worker in call.threads or [None]:
                        nursery.start_soon(self._stint, call, example, 0.0, worker)
            while batch := next_batch(evolution):
                started, stretch = time.perf_counter(), self._stretch()
                matings = sum((stretch or _Grants.of(evolution)).unplayed.values())
                if stretch is None or not await self._try_stretch(call, stretch):
                    await self._play(call, {deme: Parcel.of(deme, self._kind) for deme in batch}, is_for_real=True)
                self._matings_a_second = matings / (time.perf_counter() - started)

    @property
    def _decisive_cost(self) -> float:
        """From the moment that a population has done this well, it matters where each batch ends."""
        setup = self._evolution.setup
        return max(setup.cost_limit, setup.kind.exact_cost if self._evolution.ends_when_exact else -math.inf)

    def _stretch(self) -> _Grants | None:
        """How the budget would stand some batches from now, or None if this batch must be played alone."""
        evolution, ledger = self._evolution, self._evolution.ledger
        # Near a limit on nodes, where a batch ends depends on how those before it went.
        has_two_limits = evolution.setup.cost_limit > -math.inf and evolution.nodes_left < NO_LIMIT // 2
        has_immigrants = evolution.inbox or any(deme.backlog for deme in evolution.stage)
        is_decisive = -math.inf < self._decisive_cost >= evolution.archive.lowest_cost
        if has_two_limits or has_immigrants or is_decisive or ledger.matings < self._batch_by_batch_until:
            return None
        wanted = min(
            self._matings_a_second * min(_STRETCH_SECONDS, self._seconds_left() / 2),
            evolution.nodes_left / 2 * ledger.matings / max(1, ledger.nodes),
        )
        now = furthest = _Grants.of(evolution)
        while evolution.next_in_line() is not None and grant_batch(evolution):
            further = _Grants.of(evolution)
            if sum(further.unplayed.values()) > wanted or not further.fits_records:
                break
            furthest = further
        now.apply(evolution)
        # Islands stay on their workers only in a stretch, so for them even one batch makes one.
        return None if furthest is now and evolution.migration is None else furthest

    async def _try_stretch(self, call: Calls, stretch: _Grants) -> bool:
        evolution, unplayed = self._evolution, stretch.unplayed
        limits = {deme: (stretch.shares[deme][1], deme.counters["nodes"] + evolution.nodes_left) for deme in unplayed}
        migration = evolution.migration
        parcels = {
            deme: Parcel.of(deme, self._kind) for deme in unplayed if not (migration and migration.is_island(deme))
        }
        for deme, parcel in parcels.items():
            parcel.counters["mating_limit"], parcel.counters["node_limit"] = limits.pop(deme)
        islands: dict[Deme, Parcel] = {}
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._play, call, parcels, False)
            if migration and limits and not (migration := await self._residents.play(migration, limits, islands)):
                nursery.cancel_scope.cancel()
        if len(islands) < len(limits):
            self._residents.forget()
            return False
        parcels |= islands

        nodes = sum(int(parcel.counters["nodes"]) - deme.counters["nodes"] for deme, parcel in parcels.items())
        lowest = min(parcel.arrays["front"]["cost"][-1] for parcel in parcels.values())
        if nodes >= evolution.nodes_left or lowest <= self._decisive_cost:
            self._batch_by_batch_until = evolution.ledger.matings + sum(unplayed.values())
            self._residents.forget()
            return False
        with evolution.flights:
            stretch.apply(evolution)
            evolution.migration = migration
            for deme, parcel in parcels.items():
                parcel.unpack_into(deme, self._kind)
        return True

    async def _play(self, call: Calls, parcels: dict[Deme, Parcel], is_for_real: bool) -> None:
        """Plays each to its limit, and leaves the outcome in `parcels`."""
        playing, threads = set(parcels), sum(call.threads.values())

        async def play(deme: Deme) -> None:
            while deme in playing:
                await self._gate.wait()
                seconds = _STINT_SECONDS if len(playing) > threads else UNRIVALLED_SECONDS
                seconds = max(seconds, deme.epoch.capacity / _MEMBERS_A_SECOND_AWAY)
                home = self._residents.homes.get(deme.epoch.population)
                parcels[deme], has_met_limit = await self._stint(call, parcels[deme], seconds, home)
                if has_met_limit:
                    playing.remove(deme)
                if is_for_real:
                    with self._evolution.flights:
                        parcels[deme].unpack_into(deme, self._kind)
                        self._evolution.note(deme)
                    parcels[deme] = Parcel.of(deme, self._kind)  # it may have been given newcomers

        async with trio.open_nursery() as nursery:
            for deme in parcels:
                nursery.start_soon(play, deme)

    async def _stint(self, call: Calls, parcel: Parcel, seconds: float, near: str | None = None) -> Any:
        try:
            return await call("play_stint", parcel, seconds, near=near)
        except Crashed as crash:
            raise ClusterError(f"population {parcel.epoch.population} cannot be evolved: {crash}") from None

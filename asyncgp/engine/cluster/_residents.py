"""Keeps each island on one worker, so that only its migrants travel.

An island goes as far as its senders allow, with no barrier. At the end of a stretch a copy of it comes home, for the
reports and the checkpoint. If a worker is lost, the run goes on from those copies.
"""

import collections
import itertools
import math
from typing import NamedTuple

import trio

from asyncgp.engine.cluster._jobs import Calls
from asyncgp.engine.cluster._player import Errand, Parcel, Progress
from asyncgp.engine.state._deme import Deme
from asyncgp.engine.state._migrants import Migration, Party
from asyncgp.engine.workers._handover import Gate
from asyncgp.engine.workers._processes import Crashed


class _Stay(NamedTuple):
    """The worker that has an island, its name for the island's present state, and how far that state has got."""

    worker: str
    ticket: int
    admissions: int


def spread(homes: dict[int, str], islands: int, threads: dict[str, int]) -> dict[int, str]:
    """A worker for each island. One moves only if its worker has gone, or has more than its share."""
    load: collections.Counter[str] = collections.Counter()
    spread, total = {}, sum(threads.values())
    for island, worker in homes.items():
        if worker in threads and load[worker] < math.ceil(islands * threads[worker] / total):
            spread[island] = worker
            load[worker] += 1
    for island in range(islands if threads else 0):
        if island not in spread:
            spread[island] = min(threads, key=lambda worker: (load[worker] + 1) / threads[worker])
            load[spread[island]] += 1
    return spread


class Residents:
    """The coordinator's side of the islands that live on workers."""

    def __init__(self, call: Calls, gate: Gate) -> None:
        self._call, self._gate, self._tickets = call, gate, itertools.count()
        self.homes: dict[int, str] = {}
        self._stays: dict[Deme, _Stay] = {}
        self._senders_news = trio.lowlevel.ParkingLot()

    async def play(
        self, migration: Migration, limits: dict[Deme, tuple[int, int]], parcels: dict[Deme, Parcel]
    ) -> Migration | None:
        """Plays islands to their limits on matings and nodes, into `parcels`, and gives the migration as it then is.

        Gives None if one was lost, or stopped short. Nothing at home is changed.
        """
        self.homes = spread(self.homes, migration.plan.count, self._call.threads)
        if not self.homes:
            return None
        ahead, stays, self._stays = migration.copy(), self._stays, {}

        async def play_one(deme: Deme) -> None:
            stay, island = stays.get(deme), deme.epoch.population
            is_as_left = stay and stay.admissions == deme.counters["admissions"] and not deme.counters["given_due"]
            if stay and is_as_left and stay.worker == self.homes[island]:
                parcel = await self._tour(deme, ahead, *limits[deme], stay.ticket, migration.last_settled.get(island))
            else:
                parcel = await self._tour(deme, ahead, *limits[deme], Parcel.of(deme, deme.kind), None)
            if parcel is None:
                nursery.cancel_scope.cancel()
            else:
                parcels[deme] = parcel

        async with trio.open_nursery() as nursery:
            for deme in limits:
                nursery.start_soon(play_one, deme)
        return ahead if limits.keys() <= parcels.keys() else None

    def forget(self) -> None:
        """The workers' islands have gone further than the run has."""
        self._stays = {}

    async def _tour(
        self, deme: Deme, ahead: Migration, limit: int, nodes: int, state: Parcel | int, parties: list[Party] | None
    ) -> Parcel | None:
        island, period = deme.epoch.population, ahead.period(deme)
        while True:
            await self._gate.wait()
            goal, ticket = min(limit, (ahead.sent[island] + 1) * period), next(self._tickets)
            errand = Errand(island, state, ticket, parties or [], goal, nodes, ahead.plan.migrants, goal == limit)
            try:
                progress: Progress | None = await self._call("run_errand", errand, on=self.homes[island])
            except Crashed:
                return None
            if progress is None:
                return None
            state, parties = ticket, None
            if progress.emigrants is None:
                continue
            if goal == (ahead.sent[island] + 1) * period:
                ahead.send(island, progress.emigrants)
                self._senders_news.unpark_all()
            if progress.parcel is not None:
                self._stays[deme] = _Stay(self.homes[island], ticket, int(progress.parcel.counters["admissions"]))
                return progress.parcel
            while not ahead.has_all_for(island):
                await self._senders_news.park()
            parties = ahead.receive(island)

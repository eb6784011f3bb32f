"""Plays the actors' turns in kernels, for some milliseconds at a time, where a trio task's hop would dominate."""

import threading
import time
from collections.abc import Iterator

import trio

from asyncgp._jit._compile import bind
from asyncgp.engine.scheduling._birth_order import next_batch
from asyncgp.engine.scheduling._turns import play
from asyncgp.engine.state._deme import Deme
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.workers._handover import Gate
from asyncgp.engine.workers._threads import Threads, open_threads
from asyncgp.problems._kind import Kind

# Bounds the wait for a run to pause, and the age of what its user reads.
_HOP_SECONDS = 0.025
# One thread draws, breeds and admits every child, so it can keep only so many others scoring.
_LEADING_MICROSECONDS = 0.7


class Scorers(threading.local):
    """Gives each thread its `own` scratch."""

    def __init__(self, kind: Kind) -> None:
        self.own = kind.scorer()


class CompiledLoop:
    """Drives a compiled kind in birth order, on threads, without trio tasks for actors."""

    def __init__(self, kind: Kind, evolution: Evolution, threads: int, gate: Gate) -> None:
        setup, deme = evolution.setup, evolution.stage[0]
        self._evolution, self._threads, self._gate, self._scorers = evolution, threads, gate, Scorers(kind)
        self._scorers_each = max(1, min(int(kind.effort / _LEADING_MICROSECONDS), setup.actors * setup.brood))
        self._play = bind(play, deme.population, deme.schedule, deme.breeder, self._scorers.own, deme.genomes, True)
        # Hops soon grow, but one that is too long cannot be cut short.
        self._admissions_a_hop = max(1.0, _HOP_SECONDS * 5e3 / kind.effort)

    async def drive(self) -> None:
        async with open_threads(self._threads, abandons=False) as workers:
            try:
                while playing := next_batch(self._evolution):
                    while playing:
                        await self._gate.wait()
                        async with self._gate.hands_off:
                            playing = await self._hop(playing, workers)
            finally:
                for deme in self._evolution.stage:
                    deme.counters["admission_limit"] = 0  # cuts short a hop that was cancelled

    async def _hop(self, demes: list[Deme], workers: Threads) -> list[Deme]:
        """Gives the populations with more to play. Where a hop ends changes nothing, so it may follow the clock."""
        allowed = int(self._admissions_a_hop)
        for deme in demes:
            deme.counters["admission_limit"] = deme.counters["admissions"] + allowed
        threads = min(self._threads, self._scorers_each * len(demes))
        being_led: set[Deme] = set()
        waiting = iter(demes)  # shared, so that a thread that finishes early takes the next
        started = time.perf_counter()
        async with trio.open_nursery() as nursery:
            for thread in range(threads):
                nursery.start_soon(workers.run, self._work, demes, waiting, thread, threads, being_led)
        with self._evolution.flights:
            for deme in demes:
                self._evolution.note(deme)
        unfinished = [deme for deme in demes if deme.counters["admissions"] == deme.counters["admission_limit"]]
        room = _HOP_SECONDS / max(time.perf_counter() - started, 1e-6)
        if unfinished or room < 1:
            self._admissions_a_hop = max(1.0, allowed * min(4.0, room))
        return unfinished

    def _work(
        self, demes: list[Deme], waiting: Iterator[Deme], thread: int, threads: int, being_led: set[Deme]
    ) -> None:
        def step(deme: Deme, leads: bool) -> bool:
            return self._play(deme.population, deme.schedule, deme.breeder, self._scorers.own, deme.genomes, leads)

        for deme in waiting:
            being_led.add(deme)
            try:
                while not step(deme, leads=True):
                    time.sleep(1e-5)
            finally:
                being_led.remove(deme)
        if threads > 1 and self._scorers_each > 1:
            for offset in range(len(demes)):
                deme = demes[(thread + offset) % len(demes)]
                step(deme, leads=False)
                while deme in being_led:
                    time.sleep(1e-5)
                    step(deme, leads=False)

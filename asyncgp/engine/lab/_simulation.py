"""Drives the real engine by a simulated clock: a child is scored at once, and handed back when its time is up."""

import math
import numbers
import time
from collections.abc import Awaitable, Callable, Sequence

import numpy as np
import trio

from asyncgp._jit._compile import bind
from asyncgp.engine.lab._clock import SimulatedClock
from asyncgp.engine.lab._notes import Notes
from asyncgp.engine.lab._simulated_turns import Lane, simulate
from asyncgp.engine.lab._timeline import Timeline, duration_step, finish_step, start_step
from asyncgp.engine.scheduling._arrival_order import ArrivalOrder
from asyncgp.engine.scheduling._order import Order
from asyncgp.engine.state._deme import Deme
from asyncgp.engine.state._flights import Brood
from asyncgp.engine.workers._handover import Gate
from asyncgp.population._layout import GIVEN, NOWHERE
from asyncgp.problems._breeding import Streams
from asyncgp.problems._scoring import UNFIT, Verdict

# The simulation runs on the host's loop, and lets it have a turn this often.
_SLICE_SECONDS = 0.005
_NOTES_A_SLICE = 1000
_TIMING, _TIMING_OF_BREEDING = 3, 6


class Child:
    """What a clock's own function is told."""

    def __init__(self, order: Order, deme: Deme, cell: int) -> None:
        self._kind, self._genome = order.evolution.setup.kind, deme.genomes[cell]
        self._cost, self.size = deme.records[cell]["estimate"], deme.records[cell]["size"]
        self.loss, self.population = self._kind.loss_of(self._cost), deme.epoch.population

    def solution(self) -> object:
        return self._kind.decode(self._genome, self._cost)


class Simulation:
    """Plays the actors of an order against a `Timeline`."""

    def __init__(self, order: Order, clock: SimulatedClock, seconds: float | None, gate: Gate) -> None:
        evolution, kind = order.evolution, order.evolution.setup.kind
        self._order, self._evolution, self._gate = order, evolution, gate
        self._clock, self._streams = clock, Streams()
        end = math.inf if seconds is None else seconds
        self._timeline = Timeline.of(clock, evolution.setup.workers, end, kind.cost_of)
        self._state = state = self._timeline.state
        state["now"], state["busy"] = evolution.ledger.follow(state)
        self._homes: dict[int, Deme] = {}
        self._answers: dict[tuple[int, int, int], tuple[Sequence[Verdict], bool]] = {}

        deme = evolution.stage[0]
        self._start = bind(start_step, self._timeline, np.uint64(0), deme.records[0], 0, 0, 1.0, 0.0)
        self._finish = bind(finish_step, self._timeline)
        self._simulate = None
        if clock._breeding is not None:
            self._breeding = Timeline.of(clock._breeding, 0, end, kind.cost_of)
            self._duration = bind(duration_step, self._breeding, np.uint64(0), deme.records[0])
        needs_python = clock._functions or clock._breeding or evolution.setup.scheme._has_python_rules
        compiles = type(order) is ArrivalOrder and not needs_python
        if compiles and kind.is_compiled and not kind.is_slow_to_compile:
            self._scorer, self._steps = kind.scorer(), max(1, int(_SLICE_SECONDS * 1e6 / kind.effort))
            if evolution.recorder is not None:
                self._steps = min(self._steps, _NOTES_A_SLICE)
            self._notes = Notes.with_room(self._steps if evolution.recorder else 0)
            self._simulate = bind(simulate, self._lanes(), self._scorer, self._timeline, self._notes, 0, 0)

    async def drive(self, score: Callable[[Brood], Awaitable[bool]]) -> None:
        """As with `run_actors`, a worker whose brood gets no call does no more."""
        workers = self._order.actors
        order, state, slice_ends = self._order, self._state, 0.0
        while not order.finished:
            if time.perf_counter() > slice_ends:
                await trio.lowlevel.checkpoint()
                await self._gate.wait()
                slice_ends = time.perf_counter() + _SLICE_SECONDS
            if self._simulate is not None and len(self._evolution.stage) <= 2 and not self._run_ahead():
                continue
            if state["in_flight"] < workers and (brood := order.ask()):
                if await score(brood):
                    self._put_on_worker(brood)
                else:
                    workers -= 1
            elif order.finished or not state["in_flight"] or not self._hand_back_soonest():
                return

    def hold(self, brood: Brood, verdicts: Sequence[Verdict]) -> None:
        """Keeps a fitness's answer from the run until its time is up. The clock may need the loss now."""
        (deme, (cell,)), (verdict,) = brood, verdicts
        child = deme.records[cell]
        is_written = child["origin"] != GIVEN or child["mother_slot"] == NOWHERE
        if is_written:
            deme.kind.scorer().record(child, deme.genomes[cell], verdict)
        else:  # it is being scored again, so others can see its mean
            child["estimate"] = (verdict.outcome or UNFIT).cost
        self._answers[brood.name] = verdicts, is_written

    def _put_on_worker(self, brood: Brood) -> None:
        deme, cell = brood.deme, int(brood.cells[0])
        child, seed, breeding = deme.records[cell], deme.counters["seed"], 0.0
        if self._clock._breeding is not None and child["origin"] != GIVEN:
            breeding = self._duration(self._breeding, seed ^ _TIMING_OF_BREEDING, child)
            breeding *= self._times(self._clock._breeding, deme, cell, _TIMING_OF_BREEDING)
        times = self._times(self._clock, deme, cell, _TIMING)
        self._start(self._timeline, seed, child, self._home_of(deme), cell, times, breeding)

    def _times(self, clock: SimulatedClock, deme: Deme, cell: int, purpose: int) -> float:
        """The product of what the clock's own functions give."""
        times = 1.0
        if clock._functions:
            random = self._streams.generator(deme.records[cell]["stream"], purpose)
            for function in clock._functions:
                seconds = function(Child(self._order, deme, cell), random)
                if not isinstance(seconds, numbers.Real) or not 0 <= float(seconds) < math.inf:
                    raise ValueError(f"a clock's function must give a finite time of at least 0, not {seconds!r}")
                times *= float(seconds)
        return times

    def _hand_back_soonest(self) -> bool:
        """False if the time is up first."""
        state = self._state
        finish, _, home, cell = self._timeline.events[0].tolist()
        if finish > state["end"]:
            state["busy"] += state["in_flight"] * (state["end"] - state["now"])
            state["now"] = state["end"]
            return False
        self._finish(self._timeline)
        brood = Brood(self._homes[home], np.array([cell], np.int32))
        if answer := self._answers.pop(brood.name, None):
            self._evolution.record(brood, *answer)
        self._order.tell(brood)
        return True

    def _home_of(self, deme: Deme) -> int:
        if id(deme) not in self._homes:
            # Populations with nobody left in flight are let go, so that memory stays flat.
            in_use = set(self._timeline.events["home"][: self._state["in_flight"]].tolist())
            in_use.update(map(id, self._evolution.stage))
            self._homes = {home: each for home, each in self._homes.items() if home in in_use} | {id(deme): deme}
        return id(deme)

    def _lanes(self) -> tuple[Lane, Lane]:
        evolution = self._evolution

        def lane(deme: Deme) -> Lane:
            may_get_more = evolution.may_grant(deme) or not deme.counters["barrier"]
            return Lane(deme.population, deme.schedule, deme.breeder, deme.genomes, self._home_of(deme), may_get_more)

        return lane(evolution.stage[0]), lane(evolution.stage[-1])

    def _run_ahead(self) -> bool:
        """Says whether the next step is Python's."""
        assert self._simulate is not None
        assert isinstance(self._order, ArrivalOrder)
        evolution, notes, in_flight = self._evolution, self._notes, self._state["in_flight"]
        if evolution.recorder is not None:
            notes.counts["born"] = evolution.recorder.born
        lanes = self._lanes()
        is_stuck = self._simulate(lanes, self._scorer, self._timeline, notes, self._steps, evolution.nodes_left)
        if evolution.recorder is not None:
            evolution.recorder.follow(notes, evolution.stage, evolution.flights)
        self._order.catch_up(self._state["in_flight"] - in_flight)
        return is_stuck and not self._order.finished

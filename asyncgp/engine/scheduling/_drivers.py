"""Who plays the actors' turns: trio tasks, or one compiled loop for each population."""

import contextlib
import functools
import logging
import math
import threading
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import trio

from asyncgp._jit._compile import bind
from asyncgp.engine.cluster._connection import Cluster
from asyncgp.engine.cluster._remote_loop import RemoteLoop
from asyncgp.engine.cluster._scoring import remote_caller_for
from asyncgp.engine.lab._clock import SimulatedClock
from asyncgp.engine.lab._simulation import Simulation
from asyncgp.engine.saving._journal import Journal
from asyncgp.engine.scheduling._actors import run_actors
from asyncgp.engine.scheduling._arrival_order import ArrivalOrder
from asyncgp.engine.scheduling._birth_order import BirthOrder
from asyncgp.engine.scheduling._compiled_loop import CompiledLoop, Scorers
from asyncgp.engine.scheduling._island_order import IslandOrder
from asyncgp.engine.scheduling._order import Order
from asyncgp.engine.scheduling._turns import score_brood
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.state._flights import Brood
from asyncgp.engine.workers._breeding import open_breeding
from asyncgp.engine.workers._callers import caller_for
from asyncgp.engine.workers._fitness import Scoring
from asyncgp.engine.workers._handover import Gate
from asyncgp.engine.workers._threads import open_threads
from asyncgp.population._plans import USUAL_ACTORS
from asyncgp.problems._breeding import OnHost
from asyncgp.problems._kind import Kind, Problem
from asyncgp.problems._scoring import Fitness

Driver = Callable[[], Awaitable[None]]

# Trio's hand-over to a thread takes some 150 microseconds, which should be a small part of scoring a brood.
_WORTH_A_HOP_MICROSECONDS = 4000.0


class Means(NamedTuple):
    """What a session lends to its driver: threads, clocks, a journal and a cluster."""

    threads: int
    gate: Gate
    on_host: OnHost
    clock: SimulatedClock | None = None
    seconds: float | None = None  # on that clock, if there is one
    elapsed: Callable[[], float] = float
    off_the_clock: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext
    journal: Journal | None = None
    cluster: Cluster | None = None


def new_order(evolution: Evolution, name: str) -> Order:
    if name == "birth":
        return BirthOrder(evolution)
    return ArrivalOrder(evolution) if evolution.migration is None else IslandOrder(evolution)


def choose_driver(problem: Problem, evolution: Evolution, order: str, means: Means) -> Driver:
    """Compiles what the driver needs."""
    kind, scheme, _, brood, *_ = evolution.setup
    if fitness := problem._fitness:
        return _calling_driver(fitness, new_order(evolution, order), means, problem._breeding_awaits)
    if means.cluster is not None:
        seconds = math.inf if means.seconds is None else means.seconds
        loop = RemoteLoop(evolution, problem, means.gate, lambda: seconds - means.elapsed())
        return functools.partial(loop.drive, means.cluster, means.off_the_clock)
    needs_python = scheme._has_python_rules or evolution.recorder or means.clock
    if order == "birth" and kind.effort * brood < _WORTH_A_HOP_MICROSECONDS and not needs_python:
        return CompiledLoop(kind, evolution, means.threads, means.gate).drive
    return _kernel_driver(kind, new_order(evolution, order), means)


def _kernel_driver(kind: Kind, order: Order, means: Means) -> Driver:
    scorers, example = Scorers(kind), order.evolution.stage[0]
    score_step = bind(score_brood, scorers.own, example.genomes, example.individuals, example.schedule.brood)

    # On a long table a whole brood would keep a cancelled run waiting.
    at_a_time, is_over = max(1, int(_WORTH_A_HOP_MICROSECONDS / kind.effort)), threading.Event()

    def score_here(brood: Brood) -> None:
        for start in range(0, len(brood.cells), at_a_time):
            if not is_over.is_set():
                cells = brood.cells[start : start + at_a_time]
                score_step(scorers.own, brood.deme.genomes, brood.deme.individuals, cells)

    async def score_at_once(brood: Brood) -> bool:
        score_here(brood)
        return True

    if means.clock is not None:
        return functools.partial(Simulation(order, means.clock, means.seconds, means.gate).drive, score_at_once)

    async def drive() -> None:
        async with open_threads(means.threads, abandons=False) as threads:

            async def score(brood: Brood) -> bool:
                await threads.run(score_here, brood)
                return True

            try:
                await run_actors(order, score, means.gate, order.actors)
            finally:
                is_over.set()

    return drive


def _calling_driver(fitness: Fitness, order: Order, means: Means, breeding_awaits: bool) -> Driver:
    if fitness.loss is None:
        raise ValueError("an Objective without a loss is only for AskTell")
    evolution = order.evolution
    in_flight = evolution.setup.workers * evolution.setup.brood
    if order.actors < evolution.setup.workers > USUAL_ACTORS:
        logging.getLogger("asyncgp").warning(
            f"With so few scorings of a noisy loss, only {order.actors:,} run at once, to leave some for rescoring."
        )
    if means.cluster is None:
        open_caller = caller_for(fitness, means.on_host, means.threads, in_flight)
    else:
        open_caller = remote_caller_for(fitness, means.cluster, in_flight)
    simulation = means.clock and Simulation(order, means.clock, means.seconds, means.gate)

    async def drive() -> None:
        opening = open_breeding(fitness, order, means.on_host, means.journal) if breeding_awaits else None
        async with (
            open_caller() as call,
            opening or contextlib.nullcontext() as breeding,
            trio.open_nursery() as nursery,
        ):
            scoring = Scoring(fitness, evolution, call, breeding, means.journal, isinstance(order, BirthOrder))
            if simulation:
                scoring.record = simulation.hold
            evolution.last_check = scoring.check_something_worked
            nursery.start_soon(scoring.warn_of_silence)
            await (
                simulation.drive(scoring.score)
                if simulation
                else run_actors(order, scoring.score, means.gate, order.actors)
            )
            nursery.cancel_scope.cancel()

    return drive

"""Turns in birth order: turn t breeds just after turn t - actors is admitted.

Trio tasks and the compiled loop both go through `advance`, which is why they give the same result.
"""

from typing import Any

import numpy as np

from asyncgp._jit._atomic import compare_and_swap, fence
from asyncgp._jit._compile import Array, address_of, as_int, entry, kernel, worker_entry
from asyncgp.engine.scheduling._mating import admit, draw_brood
from asyncgp.engine.state._schedule import CLAIMED, READY, Schedule
from asyncgp.population._front import entry_for
from asyncgp.population._layout import NOWHERE, Population
from asyncgp.problems._kind import breed, score

PAUSED = -1
_PATIENCE = 20_000  # looks at an empty queue, which take some tens of microseconds


@kernel
def _queued(schedule: Schedule, position: int) -> int:
    return as_int(schedule.queue[np.uint64(position & (len(schedule.queue) - 1))])


@kernel
def advance(population: Population, schedule: Schedule) -> int:
    """Admits scored children, oldest first, until an actor is free to draw a brood. Gives its size.

    Gives 0 if the oldest child has yet to be scored, and PAUSED at a limit.
    """
    counters = schedule.counters
    while (
        counters.matings < counters.mating_limit
        and counters.nodes < counters.node_limit
        and counters.admissions < counters.admission_limit
        and population.front[-1].cost > counters.cost_limit
    ):
        drawn = draw_brood(population, schedule) if counters.turns_in_flight < counters.actors else 0
        if drawn:
            for index in range(drawn):
                schedule.queue[np.uint64((counters.tail + index) & (len(schedule.queue) - 1))] = schedule.brood[index]
            population.individuals[schedule.brood[drawn - 1]].ends_turn = True
            counters.tail += drawn
            counters.turns_in_flight += 1
            return drawn
        oldest = _queued(schedule, counters.head)
        if not population.individuals[oldest].scored:
            return 0
        fence()
        counters.head += 1
        counters.turns_in_flight -= population.individuals[oldest].ends_turn
        admit(population, schedule, oldest)
    return PAUSED


@kernel
def breed_brood(population: Population, breeder: Any, genomes: Array, cells: Array) -> None:
    for cell in cells:
        breed(breeder, genomes, population, as_int(cell))
        child = population.individuals[cell]
        child.bar = entry_for(population, as_int(child.size)).bar


@kernel
def _mark_ready(population: Population, schedule: Schedule) -> None:
    """Children past the mating limit wait, since the budget may never reach them."""
    counters, ready = schedule.counters, schedule.cursors[READY]
    while (
        ready < counters.tail
        and population.individuals[_queued(schedule, ready)].matings_before < counters.mating_limit
    ):
        ready += 1
    if ready != schedule.cursors[READY]:
        fence()
        schedule.cursors[READY] = ready


@kernel
def _claim(schedule: Schedule) -> int:
    """The cell of the oldest child that is ready and has no scorer, or NOWHERE."""
    while True:
        fence()
        position = schedule.cursors[CLAIMED]
        if position >= schedule.cursors[READY]:
            return NOWHERE
        if compare_and_swap(address_of(schedule.cursors[CLAIMED:]), position, position + 1):
            return _queued(schedule, position)


@worker_entry
def play(population: Population, schedule: Schedule, breeder: Any, scorer: Any, genomes: Array, leads: bool) -> bool:
    """The one thread that `leads` plays every actor's turns. Any others only help it to score.

    Gives True at a limit, and False after a short wait with nothing to do.
    """
    idle = 0
    while idle < _PATIENCE:
        if leads:
            drawn = advance(population, schedule)
            if drawn == PAUSED:
                return True
            breed_brood(population, breeder, genomes, schedule.brood[:drawn])
            _mark_ready(population, schedule)
            if drawn:
                continue
        cell = _claim(schedule)
        idle = idle + 1 if cell == NOWHERE else 0
        if cell != NOWHERE:
            score(scorer, genomes[cell], population.individuals[cell])
            fence()
            population.individuals[cell].scored = True
    return False


@entry
def hand_out(population: Population, schedule: Schedule) -> int:
    """Fills `schedule.brood` with the next children to score, and says how many."""
    _mark_ready(population, schedule)
    for count in range(len(schedule.brood)):
        schedule.brood[count] = _claim(schedule)
        if schedule.brood[count] == NOWHERE:
            return count
    return len(schedule.brood)


@worker_entry
def score_brood(scorer: Any, genomes: Array, individuals: Array, cells: Array) -> None:
    for cell in cells:
        score(scorer, genomes[cell], individuals[cell])


# The same steps, for actors that are trio tasks.
advance_step, draw_step = entry(advance), entry(draw_brood)
breed_step, admit_step = entry(breed_brood), entry(admit)

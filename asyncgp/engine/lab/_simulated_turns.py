"""Arrival order on a simulated clock, compiled, for the stretches in which nothing needs Python.

It makes the choices that `ArrivalOrder` would, and a test holds it to that.
"""

from typing import Any, NamedTuple

from asyncgp._jit._compile import Array, as_int, kernel, worker_entry
from asyncgp.engine.lab._notes import Notes, note_finish, note_start
from asyncgp.engine.lab._timeline import Timeline, finish_scoring, start_scoring
from asyncgp.engine.scheduling._mating import admit, draw_brood
from asyncgp.engine.scheduling._turns import breed_brood
from asyncgp.engine.state._schedule import Schedule
from asyncgp.population._layout import Population
from asyncgp.problems._kind import score


class Lane(NamedTuple):
    """One of the stage's populations."""

    population: Population
    schedule: Schedule
    breeder: Any
    genomes: Array
    home: int
    may_get_more: bool  # once its grant is bred, Python may find it more to do


@kernel
def _start_one(lanes: tuple[Lane, Lane], scorer: Any, timeline: Timeline, notes: Notes) -> bool:
    for index in range(len(lanes)):
        population, schedule, breeder, genomes, home, _ = lanes[index]
        counters = schedule.counters
        counters.breeding_limit = counters.mating_limit
        if counters.bred < counters.mating_limit and draw_brood(population, schedule):
            cell = as_int(schedule.brood[0])
            breed_brood(population, breeder, genomes, schedule.brood)
            note_start(notes, index, timeline.state.now, population.individuals, cell)
            score(scorer, genomes[cell], population.individuals[cell])
            start_scoring(timeline, counters.seed, population.individuals[cell], home, cell, 1.0, 0.0)
            return True
    return False


@worker_entry
def simulate(
    lanes: tuple[Lane, Lane], scorer: Any, timeline: Timeline, notes: Notes, steps: int, nodes_left: int
) -> bool:
    """Takes up to `steps` starts and finishes. Says whether the next step is one that Python must take."""
    state = timeline.state
    for _ in range(steps):
        if state.in_flight < state.workers:
            if _start_one(lanes, scorer, timeline, notes):
                continue
            for index in range(len(lanes)):
                counters = lanes[index].schedule.counters
                if lanes[index].may_get_more and counters.bred >= counters.mating_limit:
                    return True
        home, cell = timeline.events[0].home, timeline.events[0].cell
        lane = as_int(home != lanes[0].home)
        population, schedule, _, _, lane_home, _ = lanes[lane]
        counters = schedule.counters
        is_ours = state.in_flight > 0 and home == lane_home and counters.matings < counters.mating_limit
        if not is_ours or timeline.events[0].finish > state.end:
            return True
        finish_scoring(timeline)
        note_finish(notes, lane, state.now, population.individuals, cell, counters.admissions)
        nodes_left -= population.individuals[cell].work
        admit(population, schedule, cell)
        if counters.rounds_unread or nodes_left <= 0 or population.front[-1].cost <= counters.cost_limit:
            break
    return False

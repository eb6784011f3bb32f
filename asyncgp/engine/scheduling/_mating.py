"""The two ends of a mating: drawing the parents, and admitting the child."""

from asyncgp._jit._compile import Record, as_int, kernel, subroutine
from asyncgp._jit._random import below, start_stream
from asyncgp.engine.state._schedule import Schedule
from asyncgp.population._census import take_census
from asyncgp.population._front import offer, size_of_best
from asyncgp.population._layout import CREATE, GIVEN, MATE, NOWHERE, SWEEP, Population, claim_cell
from asyncgp.population._replacement import replace_generation, settle, succeed_mother
from asyncgp.population._selection import list_in_flight, pick_parent, unlist_in_flight


@kernel
def _next_origin(population: Population, counters: Record) -> int:
    if counters.given_due:
        return GIVEN
    if counters.creates_due:
        return CREATE
    if counters.sweeps_due:
        return SWEEP
    at_barrier = counters.barrier and (
        counters.chores_in_flight > 0 or counters.bred - counters.matings == counters.left_in_round
    )
    if at_barrier or counters.bred >= counters.breeding_limit:
        return NOWHERE
    # Otherwise spare actors would wait for the first member, and then all breed from it.
    members = population.book.members
    if counters.extra_founders and members < len(population.slots) and members <= counters.bred - counters.matings:
        return CREATE
    return MATE if members else NOWHERE


@kernel
def _conceive(population: Population, schedule: Schedule, origin: int) -> int:
    counters, slots = schedule.counters, population.slots
    counters.given_due -= origin == GIVEN
    cell = as_int(schedule.given[counters.given_due]) if origin == GIVEN else claim_cell(population)
    child = population.individuals[cell]
    start_stream(child.stream, counters.seed, counters.births)
    child.birth, child.conceived_at, child.matings_before = counters.births, counters.admissions, counters.bred
    child.origin, child.sample, child.ends_turn, child.scored = origin, counters.sample, False, False
    counters.births += 1

    child.place_in_flight, child.mother_cost = NOWHERE, 1.0
    if origin == MATE:
        counters.bred += 1
        child.mother_slot, child.mother = pick_parent(population, child.stream)
        child.father_slot, child.father = pick_parent(population, child.stream)
    else:
        counters.chores_in_flight += 1
        counters.creates_due -= origin == CREATE and counters.creates_due > 0
        if origin != SWEEP:
            # One that is given to be scored again already names its own slot.
            child.mother_slot = child.mother_slot if origin == GIVEN else NOWHERE
            return cell
        # A run of slots from a random start: each member is as likely, and none is picked twice.
        if counters.sweeps_due == counters.sweeps:
            counters.sweep_slot = below(child.stream, population.book.members)
        counters.sweeps_due -= 1
        child.mother_slot = (counters.sweep_slot + counters.sweeps_due) % population.book.members
        child.mother = child.father = slots[child.mother_slot].cell
    mother = population.individuals[child.mother]
    child.mother_birth = mother.birth
    child.mother_cost = mother.mother_cost if child.mother_slot == NOWHERE else mother.estimate
    return cell


@kernel
def draw_brood(population: Population, schedule: Schedule) -> int:
    """Fills `schedule.brood` with as many new children as may start now, and says how many."""
    drawn = 0
    while drawn < len(schedule.brood):
        origin = _next_origin(population, schedule.counters)
        if origin == NOWHERE:
            break
        schedule.brood[drawn] = _conceive(population, schedule, origin)
        drawn += 1
    # Listed only now, since none of them has a genome until the brood is bred.
    for index in range(drawn * schedule.counters.sweet):
        list_in_flight(population, as_int(schedule.brood[index]))
    return drawn


@subroutine
def _end_round(population: Population, schedule: Schedule) -> None:
    counters = schedule.counters
    if counters.generational:
        replace_generation(population, schedule.waiting, counters.elites, schedule.census.ranking)
    elif counters.barrier:
        for cell in schedule.waiting:
            settle(population, as_int(cell))
    record = schedule.rounds[counters.rounds_unread]
    take_census(population, schedule.census, record)
    record.best, record.nodes, record.lag = population.front[-1].cost, counters.nodes, counters.lag
    record.best_size = size_of_best(population)
    counters.rounds_unread += 1
    counters.left_in_round, counters.sweeps_due = len(population.slots), counters.sweeps


@kernel
def admit(population: Population, schedule: Schedule, cell: int) -> None:
    counters, child = schedule.counters, population.individuals[cell]
    is_mating, lag = child.origin == MATE, counters.admissions - child.conceived_at
    counters.admissions += 1
    counters.nodes += child.work
    offer(population, cell)
    if child.place_in_flight != NOWHERE:
        unlist_in_flight(population, cell)
    if is_mating and counters.barrier:
        # It is let in when the round ends, after all those conceived before it.
        lag = child.matings_before % len(schedule.waiting)
        schedule.waiting[lag] = cell
    elif child.origin == SWEEP or (child.origin == GIVEN and child.mother_slot != NOWHERE):
        succeed_mother(population, cell)
    else:
        settle(population, cell)

    if not is_mating:
        counters.chores_in_flight -= 1
        return
    counters.matings += 1
    counters.lag += lag
    counters.left_in_round -= 1
    if counters.left_in_round == 0:
        _end_round(population, schedule)

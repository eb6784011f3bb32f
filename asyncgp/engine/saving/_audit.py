"""Whether a population from a file is one that the engine could have made.

Kernels check no bounds, so every number that one of them uses as an index or a count must be checked here.
"""

import numpy as np

from asyncgp._jit._compile import Array, Record
from asyncgp._support._columns import require, within
from asyncgp.engine.state._deme import Deme, Setup
from asyncgp.engine.state._flights import Flights
from asyncgp.engine.state._migrants import Migration
from asyncgp.engine.state._schedule import CLAIMED, MOST_ROUNDS_UNREAD, NO_LIMIT, READY
from asyncgp.population._layout import CREATE, GIVEN, MATE, NOWHERE, ORIGINS

_COUNTERS_SETTINGS = (
    "seed",
    "sample",
    "actors",
    "barrier",
    "generational",
    "sweet",
    "extra_founders",
    "elites",
    "sweeps",
)
_BOOK_SETTINGS = ("tournament", "replacement", "parsimony", "only_if_better")
_COUNTS = ("births", "admissions", "bred", "matings", "nodes", "head", "tail", "mating_limit")


def settings_of(deme: Deme) -> list[object]:
    """What follows from the plan, and so must be the same after loading as before."""
    return [
        *(deme.counters[name] for name in _COUNTERS_SETTINGS),
        *(deme.population.book[name] for name in _BOOK_SETTINGS),
    ]


def _cells(pieces: list[Array]) -> Array:
    return np.concatenate([np.zeros(0, np.int64), *pieces])


def _check_individuals(individuals: Array, capacity: int) -> None:
    require(within(individuals["loser"], NOWHERE, capacity), "a loser names no slot")
    for name in ("size", "tried_at", "work"):
        require(individuals[name] >= 0, f"an individual's {name} is negative")
    require(individuals["origin"] < len(ORIGINS), "an origin is unknown")
    require(~np.isnan([individuals["key"], individuals["estimate"]]), "a rank is not a number")
    # That would meet even the absence of a limit on the loss, and pause its population for ever.
    require(individuals["cost"] != -np.inf, "a cost is infinitely good")


def _check_ranges(deme: Deme) -> None:
    counters, population, book, capacity = deme.counters, deme.population, deme.population.book, deme.epoch.capacity
    cells, members = len(deme.individuals), book["members"]
    ranges: list[tuple[Record, str, int]] = [
        *((counters, name, NO_LIMIT // 2) for name in _COUNTS),
        *((counters, name, capacity) for name in ("given_due", "creates_due")),
        (counters, "sweeps_due", counters["sweeps"] * (members > 0)),
        (counters, "sweep_slot", capacity - 1),
        (counters, "rounds_unread", MOST_ROUNDS_UNREAD),
        (book, "members", capacity),
        (book, "oldest", capacity - 1),
        (book, "free_cells", cells),
        (book, "listed_in_flight", len(population.in_flight) * counters["sweet"]),
    ]
    for record, name, highest in ranges:
        require(0 <= record[name] <= highest, f"{name} is out of range")
    require(within(population.slots["cell"], 0, cells), "a slot names no cell")
    require(within(population.front["cell"], NOWHERE, cells), "the front names no cell")
    require(population.front["cost"] > -np.inf, "a cost is infinitely good")
    require(within(population.losers, NOWHERE, members), "the bracket names no member")
    require(within(population.twins, 0, capacity), "the table of twins names no slot")
    _check_individuals(deme.individuals, capacity)
    require(~np.isnan(population.slots["key"]), "a rank is not a number")
    require(all(NOWHERE <= seat[0] < members for _, seat in deme.backlog), "a waiting genome names no member")
    require(all(0 <= seat[1] < cells and abs(seat[2]) < NO_LIMIT for _, seat in deme.backlog), "a seat is wrong")


def _check_rounds(deme: Deme) -> None:
    counters, capacity, granted = deme.counters, deme.epoch.capacity, deme.rounds_granted
    require(0 <= granted <= deme.epoch.rounds and -(-counters["mating_limit"] // capacity) == granted, "a wrong budget")
    require(counters["matings"] <= counters["mating_limit"], "there are more matings than the budget")
    require(counters["left_in_round"] == capacity - counters["matings"] % capacity, "the round is miscounted")


def _check_queue(deme: Deme, setup: Setup, flights: Flights, out: Array) -> Array:
    """Birth order. Gives the cells in flight."""
    counters, cursors = deme.counters, deme.schedule.cursors
    require(counters["head"] <= cursors[CLAIMED] <= cursors[READY] <= counters["tail"], "the queue is out of order")
    require(counters["tail"] - counters["head"] < len(deme.schedule.queue), "the queue is too long")
    queued = deme.queued()
    require(within(queued, 0, len(deme.individuals)), "the queue names no cell")
    children = deme.individuals[queued]
    require(children["sample"] == counters["sample"], "a child in the queue has a wrong sample")
    turns = np.diff(np.flatnonzero(np.append(True, children["ends_turn"])))
    require(len(turns) == counters["turns_in_flight"] and turns.sum() == len(queued), "the turns are miscounted")
    require(turns <= setup.brood, "a brood is too large")
    is_mating = children["origin"] == MATE
    require(
        children["matings_before"] == counters["matings"] + np.cumsum(is_mating) - is_mating, "the births are mixed"
    )

    told = np.array([cell for home, cell in flights.told if home is deme], np.int64)
    accounted = _cells([queued[children["scored"]], told, out])
    require(sorted(accounted) == sorted(queued[: cursors[CLAIMED] - counters["head"]]), "a child has no scorer")
    rounds_to_come = deme.rounds_granted - counters["matings"] // deme.epoch.capacity
    require(counters["rounds_unread"] + rounds_to_come <= MOST_ROUNDS_UNREAD, "the batch is too long")
    return queued


def _behind_barrier(deme: Deme, children: Array) -> Array:
    """The cells of this round's children that have been admitted."""
    counters, capacity = deme.counters, deme.epoch.capacity
    first = counters["matings"] - counters["matings"] % capacity
    places, bred = children["matings_before"][children["origin"] == MATE] - first, counters["bred"] - first
    require(bred <= capacity and (bred == 0 or len(deme.members) == capacity), "the barrier is overrun")
    require(within(places, 0, bred) & (len(set(places.tolist())) == len(places)), "a child has no place in its round")
    return np.delete(deme.schedule.waiting[:bred], places)


def _check_holders(deme: Deme, held: list[Array]) -> None:
    population, cells = deme.population, len(deme.individuals)
    alone, front = _cells([deme.members["cell"], *held]), population.front["cell"]
    require(within(alone, 0, cells), "an individual has no cell")
    holders = np.bincount(alone, minlength=cells)
    require(holders <= 1, "an individual is in two places")
    require(~np.isin(_cells(held[:2]), front), "an unscored child is on the front")
    holders += np.bincount(front[front != NOWHERE], minlength=cells)
    require(holders == deme.individuals["holders"], "the cells are miscounted")
    free = np.sort(population.free[: population.book["free_cells"]])
    require(np.array_equal(free, np.flatnonzero(holders == 0)), "the free cells are miscounted")


def _check_living(deme: Deme, setup: Setup, flights: Flights, order: str) -> None:
    counters, individuals, capacity = deme.counters, deme.individuals, deme.epoch.capacity
    broods = [*(each.brood for each in flights.out.values()), *flights.held]
    own = _cells([cells for home, cells in broods if home is deme])
    if order == "birth":
        own = _check_queue(deme, setup, flights, own)
    else:
        require(counters["head"] == counters["tail"] and not counters["rounds_unread"], "it is not in arrival order")
    require(len(own) <= setup.actors * setup.brood + deme.extra_in_flight, "too many children are in flight")
    foreign = [home.individuals[cells] for home, cells in broods if home.successor is deme]
    require(not (counters["barrier"] and any((each["origin"] == MATE).any() for each in foreign)), "a stray child")
    origins = _cells([individuals["origin"][own], *(each["origin"] for each in foreign)])
    require(counters["bred"] - counters["matings"] == np.count_nonzero(origins == MATE), "the matings are miscounted")
    require(counters["chores_in_flight"] == np.count_nonzero(origins != MATE), "the chores are miscounted")

    given = deme.schedule.given[: counters["given_due"]]
    waiting = [_behind_barrier(deme, individuals[own])] if counters["barrier"] else []
    _check_holders(deme, [own, given, *waiting])
    require(individuals["origin"][given] == GIVEN, "a given genome has another origin")
    coming = individuals[_cells([own, given, *waiting])]
    require(within(coming["mother_slot"], NOWHERE, len(deme.members)), "a mother names no member")

    newcomers = np.count_nonzero(origins == CREATE) + np.count_nonzero(
        (coming["origin"] == GIVEN) & (coming["mother_slot"] == NOWHERE)
    )
    filled = len(deme.members) + counters["creates_due"] + newcomers
    require(filled >= (capacity if counters["barrier"] and not deme.has_ended else 1), "the population would not fill")

    places, listed = individuals["place_in_flight"][own], deme.population.book["listed_in_flight"]
    is_listed = places != NOWHERE
    require(sorted(places[is_listed]) == list(range(listed)), "the children in flight are miscounted")
    require(deme.population.in_flight[places[is_listed]] == own[is_listed], "a child in flight is out of place")


def audit(living: list[Deme], retired: list[Deme], setup: Setup, flights: Flights, order: str) -> None:
    """Raises a ValueError that says what is wrong. A retired population is kept only for its children in flight."""
    broods = [*(each.brood for each in flights.out.values()), *flights.held]
    for home, cells in broods:
        require(0 < len(cells) <= setup.brood and within(cells, 0, len(home.individuals)).all(), "a wrong brood")
        require(home.individuals["holders"][cells] > 0, "a child in flight has no genome")
        require(home.individuals["sample"][cells] == home.counters["sample"], "a child in flight has a wrong sample")
    if order == "birth":
        require(not (retired or flights.held), "it is not in birth order")
    else:
        require(not (flights.told or flights.batch), "it is not in arrival order")
    for deme in [*living, *retired]:
        _check_ranges(deme)
        _check_rounds(deme)
    for deme in retired:
        require(deme.has_ended and (deme.successor is None or deme.successor in living), "a retired one is at work")
    for deme in living:
        require(deme.successor is None, "a living population has a successor")
        _check_living(deme, setup, flights, order)


def audit_migration(migration: Migration, stage: list[Deme]) -> None:
    require(len(migration.sent) == len(migration.received) == migration.plan.count, "an island is missing")
    for island, deme in enumerate(filter(migration.is_island, stage)):
        due, sent = deme.counters["matings"] // migration.period(deme), migration.sent[island]
        require(due - 1 <= sent <= due and sent - 1 <= migration.received[island] <= sent, "a migration is miscounted")
        for individuals, genomes in migration.waiting[island].values():
            require(len(individuals) == len(genomes), "a migrant has no genome")
            require(individuals["sample"] == deme.counters["sample"], "a migrant has a wrong sample")
            _check_individuals(individuals, deme.epoch.capacity)

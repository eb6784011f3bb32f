"""Who gives up a slot to a newcomer. A new rule is a name in `REPLACEMENTS` and a case in `_loser`."""

import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, entry, kernel, subroutine
from asyncgp._jit._random import below
from asyncgp.population._layout import CHOSEN, NOWHERE, OLDEST, PARENT, RANDOM, WORST, Population, release_cell
from asyncgp.population._selection import beats, partition, tournament


@kernel
def _mother_is_seated(population: Population, child: Record) -> bool:
    # Her cell may have gone to someone else since, and he may even have her slot.
    return (
        child.mother_slot != NOWHERE
        and population.slots[child.mother_slot].cell == child.mother
        and population.individuals[child.mother].birth == child.mother_birth
    )


@kernel
def _place_of_fingerprint(population: Population, individual: Record) -> int:
    return as_int(individual.fingerprint & np.uint64(len(population.twins) - 1))


@kernel
def _twin(population: Population, child: Record) -> int:
    """The slot of a member with the child's fingerprint, or NOWHERE."""
    if child.fingerprint == 0 or population.book.replacement == CHOSEN:
        return NOWHERE
    slot = as_int(population.twins[_place_of_fingerprint(population, child)])
    return slot if population.individuals[population.slots[slot].cell].fingerprint == child.fingerprint else NOWHERE


@kernel
def _loser(population: Population, child: Record) -> int:
    book = population.book
    if book.replacement == CHOSEN:
        return as_int(child.loser)
    if book.replacement == WORST:
        return as_int(population.losers[1])
    if book.replacement == OLDEST:
        return book.oldest
    if book.replacement == RANDOM:
        return below(child.stream, book.members)
    if book.replacement == PARENT and _mother_is_seated(population, child):
        return as_int(child.mother_slot)
    return tournament(population, child.stream, True)


@kernel
def _replay_bracket(population: Population, slot: int) -> None:
    losers, slots = population.losers, population.slots
    match = len(slots) + slot
    losers[match] = slot
    while match > 1:
        one, other = losers[match], losers[match ^ 1]
        if other != NOWHERE and beats(slots[one], slots[other], population.book.parsimony):
            one = other
        match >>= 1
        losers[match] = one


@kernel
def _describe(slot: Record, individuals: Array, cell: int) -> None:
    slot.key, slot.size, slot.cell = individuals[cell].key, individuals[cell].size, cell


@kernel
def _seat(population: Population, slot: int, cell: int) -> None:
    if slot == population.book.members:
        population.book.members += 1
    else:
        release_cell(population, as_int(population.slots[slot].cell))
    _describe(population.slots[slot], population.individuals, cell)
    population.twins[_place_of_fingerprint(population, population.individuals[cell])] = slot
    if population.book.replacement == WORST:
        _replay_bracket(population, slot)


@kernel
def settle(population: Population, cell: int) -> None:
    """Gives the individual in `cell` a free slot, or a loser's. It can displace only its twin, if it has one."""
    book, child = population.book, population.individuals[cell]
    slot = book.members
    if slot == len(population.slots):
        twin = _twin(population, child)
        slot = _loser(population, child) if twin == NOWHERE else twin
        must_win = book.only_if_better or twin != NOWHERE
        if slot == NOWHERE or (must_win and beats(population.slots[slot], child, book.parsimony)):
            release_cell(population, cell)
            return
        if twin == NOWHERE:
            book.oldest = slot + 1 if slot + 1 < book.members else 0
    _seat(population, slot, cell)


@kernel
def succeed_mother(population: Population, cell: int) -> None:
    """An altered copy takes its original's slot, unless the original has lost it meanwhile."""
    child = population.individuals[cell]
    if _mother_is_seated(population, child):
        _seat(population, as_int(child.mother_slot), cell)
    else:
        release_cell(population, cell)


@subroutine
def replace_generation(population: Population, cells: Array, elites: int, ranking: Array) -> None:
    """The children in `cells` take every slot, but the best `elites` members stay instead of the worst."""
    slots, capacity, parsimony = population.slots, len(population.slots), population.book.parsimony
    if elites:
        for slot in range(capacity):
            ranking[slot] = slots[slot]
        partition(ranking, capacity, elites, parsimony)
        for slot in range(capacity):
            slots[slot] = ranking[slot]
    for index in range(capacity):
        _describe(ranking[index], population.individuals, as_int(cells[index]))
    if elites:
        partition(ranking, capacity, capacity - elites, parsimony)
    for index in range(capacity):
        cell = as_int(ranking[index].cell)
        if elites + index < capacity:
            _seat(population, elites + index, cell)
        else:
            release_cell(population, cell)


@entry
def displace(population: Population, slot: int, cell: int) -> None:
    _seat(population, slot, cell)


@entry
def seat_all(population: Population, cells: Array) -> None:
    """Fills free slots."""
    for cell in cells:
        _seat(population, population.book.members, as_int(cell))


@entry
def take_new_keys(population: Population) -> None:
    """Brings the slots up to date, after the members' own keys have been changed."""
    for slot in range(population.book.members):
        population.slots[slot].key = population.individuals[population.slots[slot].cell].key
    if population.book.replacement == WORST:
        for slot in range(population.book.members):
            _replay_bracket(population, slot)

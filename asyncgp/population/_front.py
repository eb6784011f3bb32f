"""The best individual at each size that beats every smaller one."""

import math

from asyncgp._jit._compile import Array, Record, as_int, kernel
from asyncgp.population._layout import NOWHERE, Population, release_cell


@kernel
def entry_for(population: Population, size: int) -> Record:
    return population.front[min(size, len(population.front) - 1)]


@kernel
def size_of_best(population: Population) -> int:
    """The smallest size that has the lowest cost, or 0 while nothing is fit."""
    size = 0
    while population.front[size].cost > population.front[-1].cost:
        size += 1
    # The last entry also stands for all larger sizes.
    cell = population.front[size].cell
    return size if cell == NOWHERE else as_int(population.individuals[cell].size)


@kernel
def _lower_bar(front: Array, place: int, estimate: float) -> None:
    for size in range(place, len(front)):
        if front[size].bar <= estimate:
            break
        front[size].bar = estimate


@kernel
def offer(population: Population, cell: int) -> None:
    front, individual = population.front, population.individuals[cell]
    if individual.tried_at:
        _lower_bar(front, as_int(individual.tried_at), individual.estimate)
    if not individual.cost < math.inf:
        return
    place = min(individual.size, len(front) - 1)
    if not individual.tried_at:
        _lower_bar(front, place, individual.estimate)
    if individual.cost >= front[place].cost:
        return
    for size in range(place, len(front)):
        if front[size].cost < individual.cost:
            break
        if front[size].cell != NOWHERE:
            release_cell(population, front[size].cell)
        front[size].cost, front[size].cell = individual.cost, NOWHERE
    front[place].cell = cell
    individual.holders += 1
    population.book.front_changes += 1

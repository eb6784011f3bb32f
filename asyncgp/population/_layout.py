"""A population's arrays.

Each individual lives in a numbered cell, from conception until nothing holds it. A kind keeps the genome under
the same number. Slots and the front hold cell numbers, so admitting a child copies no genome.
"""

from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, new_record, record_type
from asyncgp._jit._random import STREAM

# Where an individual comes from. Only MATE counts as a mating.
ORIGINS = ("mate", "create", "given", "sweep")
MATE, CREATE, GIVEN, SWEEP = range(len(ORIGINS))

REPLACEMENTS = ("tournament", "worst", "oldest", "random", "parent")
# CHOSEN is a user's own rule, which has named the `loser` beforehand.
TOURNAMENT, WORST, OLDEST, RANDOM, PARENT, CHOSEN = range(len(REPLACEMENTS) + 1)

NOWHERE = -1

INDIVIDUAL = record_type(
    # Fixed at conception.
    stream=STREAM,
    birth=np.int64,
    conceived_at=np.int64,  # admissions so far
    matings_before=np.int64,  # matings conceived so far
    mother_birth=np.int64,
    mother_cost=np.float64,  # her estimate; if she has none yet, her own mother's
    serial=np.int64,  # its number in the run; a compiled kind has one only for a birth log
    place_in_flight=np.int32,  # in the population's `in_flight`, if it is listed there
    mother=np.int32,  # the parents' cells, good only until the next admission
    father=np.int32,
    mother_slot=np.int32,
    father_slot=np.int32,  # only for users' rules
    origin=np.uint8,
    sample=np.uint8,
    ends_turn=np.bool_,
    # Set by breeding.
    operator=np.uint8,
    size=np.int32,
    bar=np.float64,  # the estimate to beat to have a chance of the front
    # Set by scoring. Lower is better, and infinity is unfit.
    key=np.float64,  # ranks members
    estimate=np.float64,  # of the cost
    cost=np.float64,  # the exact loss on the kind's own monotone scale; NaN if not worked out
    work=np.int64,
    fingerprint=np.uint64,  # twins share one, and may not both be members; 0 for none
    tried_at=np.int32,  # the size at which it beat the bar, if that is not its final size; 0 for none
    scored=np.bool_,
    loser=np.int32,
    holders=np.int32,
)
SLOT = record_type(key=np.float64, size=np.int32, cell=np.int32)
# `bar` and `cost` are the lowest seen at this size or any smaller one.
FRONT_ENTRY = record_type(bar=np.float64, cost=np.float64, cell=np.int64)
BOOK = record_type(
    tournament=np.int64,
    replacement=np.int64,
    parsimony=np.bool_,
    only_if_better=np.bool_,
    members=np.int64,
    listed_in_flight=np.int64,
    oldest=np.int64,
    free_cells=np.int64,
    front_changes=np.int64,
)


class Population(NamedTuple):
    """The slots, the individuals and the front of one population, as kernels take them."""

    book: Record
    individuals: Array
    slots: Array
    front: Array  # by size; the last entry serves all larger sizes too
    free: Array  # a stack of cells
    losers: Array  # a knock-out bracket over the slots, with the worst at index 1
    in_flight: Array  # the cells being scored, if they may be parents
    twins: Array  # by the low bits of a fingerprint, the slot last taken by an individual with those

    @classmethod
    def empty(cls, capacity: int, spare_cells: int, largest_size: int, **rules: int) -> "Population":
        cells = capacity + spare_cells + largest_size + 1
        front = np.zeros(largest_size + 1, FRONT_ENTRY)
        front[:] = (np.inf, np.inf, NOWHERE)
        return cls(
            book=new_record(BOOK, free_cells=cells, **rules),
            individuals=np.zeros(cells, INDIVIDUAL),
            slots=np.zeros(capacity, SLOT),
            front=front,
            free=np.arange(cells, dtype=np.int32)[::-1].copy(),
            in_flight=np.zeros(spare_cells, np.int32),
            twins=np.zeros(4 << (capacity - 1).bit_length(), np.int32),
            losers=np.full(2 * capacity, NOWHERE, np.int32),
        )


@kernel
def claim_cell(population: Population) -> int:
    population.book.free_cells -= 1
    cell = as_int(population.free[population.book.free_cells])
    population.individuals[cell].holders = 1
    return cell


@kernel
def release_cell(population: Population, cell: int) -> None:
    individual = population.individuals[cell]
    individual.holders -= 1
    if individual.holders == 0:
        population.free[population.book.free_cells] = cell
        population.book.free_cells += 1

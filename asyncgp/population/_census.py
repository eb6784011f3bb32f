"""Statistics of the standing population."""

from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, Record, subroutine
from asyncgp._jit._random import scramble
from asyncgp.population._layout import SLOT, Population
from asyncgp.population._selection import partition


class CensusScratch(NamedTuple):
    """Room to find a population's median and count its distinct losses."""

    ranking: Array
    seen: Array  # a hash set of estimates

    @classmethod
    def for_capacity(cls, capacity: int) -> "CensusScratch":
        return cls(np.zeros(capacity + 2, SLOT), np.zeros(4 << (capacity - 1).bit_length(), np.uint64))


@subroutine
def take_census(population: Population, scratch: CensusScratch, census: Record) -> None:
    """Fills in `leader`, `median` (the lower one), `mean_size` and `diversity`, the share of distinct costs."""
    ranking, seen = scratch
    members, last = population.book.members, np.uint64(len(seen) - 1)
    for index in range(len(seen)):
        seen[index] = 0
    leader, total_size, distinct = np.inf, 0, 0
    for index in range(members):
        slot = population.slots[index]
        estimate = ranking[index].key = population.individuals[slot.cell].estimate
        leader = min(leader, estimate)
        total_size += slot.size
        fingerprint = scramble(~np.float64(estimate).view(np.uint64))  # never 0, as an estimate is never NaN
        place = fingerprint & last
        while seen[place] != 0 and seen[place] != fingerprint:
            place = (place + np.uint64(1)) & last
        distinct += seen[place] == 0
        seen[place] = fingerprint
    middle = (members - 1) // 2
    partition(ranking, members, middle, False)
    census.leader, census.median = leader, ranking[middle].key
    census.mean_size, census.diversity = total_size / members, distinct / members

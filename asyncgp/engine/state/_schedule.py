"""The arrays that say where one population stands in its rounds."""

from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, Record, record_type
from asyncgp.population._census import CensusScratch

NO_LIMIT = 2**62
# A batch of the run holds at most this many rounds, so their records always fit.
MOST_ROUNDS_UNREAD = 256

COUNTERS = record_type(
    # Settings.
    seed=np.uint64,
    sample=np.int64,  # what the kind ranks this population's members on
    actors=np.int64,
    barrier=np.bool_,  # a round's children wait for each other
    generational=np.bool_,  # and then replace everyone
    sweet=np.bool_,  # children in flight may be parents
    extra_founders=np.bool_,  # actors that outnumber the first members make more of them
    elites=np.int64,
    sweeps=np.int64,  # members whose constants move after each round
    # Limits, which the run moves on as it hands out its budget.
    mating_limit=np.int64,
    breeding_limit=np.int64,
    node_limit=np.int64,
    admission_limit=np.int64,
    cost_limit=np.float64,
    # Counts.
    births=np.int64,
    admissions=np.int64,
    bred=np.int64,  # matings conceived
    matings=np.int64,  # and admitted
    left_in_round=np.int64,
    nodes=np.int64,
    lag=np.int64,
    rounds_unread=np.int64,
    # Individuals that are not matings.
    given_due=np.int64,
    creates_due=np.int64,
    sweeps_due=np.int64,
    sweep_slot=np.int64,
    chores_in_flight=np.int64,
    # Birth order: positions in the queue. Those from `head` to `tail` are in flight.
    head=np.int64,
    tail=np.int64,
    turns_in_flight=np.int64,
)
ROUND = record_type(
    leader=np.float64,
    median=np.float64,
    mean_size=np.float64,
    diversity=np.float64,
    best=np.float64,
    best_size=np.int64,
    nodes=np.int64,
    lag=np.int64,
)

# Two more positions in the queue, which all scoring threads watch, so each has a cache line to itself.
# Children before CLAIMED have a scorer, and those before READY may be given one.
CLAIMED, READY = 8, 24


class Schedule(NamedTuple):
    """A deme's counters and queues, as kernels take them."""

    counters: Record
    brood: Array  # the cells drawn last
    queue: Array  # a ring of the cells in flight, in birth order
    cursors: Array
    given: Array  # a stack of cells that hold users' genomes
    waiting: Array  # this round's children, behind a barrier
    rounds: Array
    census: CensusScratch

    @classmethod
    def empty(cls, counters: Record, capacity: int, brood: int, most_in_flight: int) -> "Schedule":
        return cls(
            counters=counters,
            brood=np.zeros(brood, np.int32),
            queue=np.zeros(1 << most_in_flight.bit_length(), np.int32),
            cursors=np.zeros(READY + 8, np.int64),
            given=np.zeros(capacity, np.int32),
            waiting=np.zeros(capacity, np.int32),
            rounds=np.zeros(MOST_ROUNDS_UNREAD, ROUND),
            census=CensusScratch.for_capacity(capacity),
        )

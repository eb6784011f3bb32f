import numpy as np

from asyncgp._jit._compile import Array, Record, entry
from asyncgp._jit._random import below

_MEMBERS_MEASURED = 64


def median_deviations(costs: Array) -> Array:
    """Each case's median absolute deviation, which is La Cava's margin. A large population is sampled evenly."""
    sample = costs[:, :: -(-costs.shape[1] // _MEMBERS_MEASURED)]
    if not (count := (sample := sample[:, np.isfinite(sample).all(axis=0)]).shape[1]):
        return np.zeros(len(costs))
    medians = np.sort(sample)[:, count // 2, None]
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(np.sort(abs(sample - medians))[:, count // 2])


@entry
def lexicase(costs: Array, margins: Array, twins: Array, stream: Record, pool: Array, order: Array) -> int:
    """Takes the cases in random order, keeping those within each one's margin of the best, and gives a slot left.

    `costs` is cases by slots. `twins` has, for each slot, the first slot with the same costs. Only those compete,
    since no case can part twins. `pool` and `order` are scratch, one place for each member and for each case.
    """
    left = 0
    for slot in range(len(twins)):
        pool[left] = slot
        left += twins[slot] == slot
    for case in range(len(order)):
        order[case] = case
    for taken in range(len(order)):
        if left == 1:
            break
        pick = taken + below(stream, len(order) - taken)
        row, margin = costs[order[pick]], margins[order[pick]]
        order[pick] = order[taken]
        lowest = row[pool[0]]
        for index in range(1, left):
            lowest = min(lowest, row[pool[index]])
        kept = 0
        for index in range(left):
            pool[kept] = pool[index]
            kept += row[pool[index]] <= lowest + margin
        left = kept
    winner, left = pool[0], 0
    for slot in range(len(twins)):
        pool[left] = slot
        left += twins[slot] == winner
    return pool[below(stream, left)]

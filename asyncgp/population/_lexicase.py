from asyncgp._jit._compile import Array, Record, entry
from asyncgp._jit._random import below


@entry
def lexicase(costs: Array, twins: Array, stream: Record, pool: Array, order: Array) -> int:
    """Takes the cases in random order, keeping only the best at each, and gives a slot of those left.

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
        row = costs[order[pick]]
        order[pick] = order[taken]
        lowest = row[pool[0]]
        for index in range(1, left):
            lowest = min(lowest, row[pool[index]])
        kept = 0
        for index in range(left):
            pool[kept] = pool[index]
            kept += row[pool[index]] == lowest
        left = kept
    winner, left = pool[0], 0
    for slot in range(len(twins)):
        pool[left] = slot
        left += twins[slot] == winner
    return pool[below(stream, left)]

"""Proves a claim about a tree over a region, by interval arithmetic on ever smaller boxes (branch and bound)."""

import math

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, kernel, record_type, subroutine
from asyncgp.problems.regression.constraints._gate import BROKEN, PROVEN, SAMPLED
from asyncgp.trees.evaluation._derivative_bounds import derivative_bounds

# That `sign` times the derivative of this order along `column` is at least `limit`. Order 0 is the value.
CLAIM = record_type(order=np.int64, column=np.int64, sign=np.float64, limit=np.float64)

MOST_BOXES = 256
# Not a half, or a pole at a round number could hide on the border between two boxes.
_CUT = 0.4871392
_NARROWEST = 1e-7  # as a share of the region
_LEAST_MARGIN = -1e300  # anything lower means that the value itself is unbounded


@attrs.frozen(eq=False)
class Prover(Bundle):
    """What is known of the inputs, and one worker's scratch."""

    is_switch: Array  # by input: it is only ever 0 or 1
    sources: Array  # by input: the first of its category's indicators, of which at most one is 1; or else itself
    sides: Array
    boxes: Array  # over only the inputs in use
    margins: Array
    lowest: Array  # the point that has come nearest to breaking the claim
    stack: Array

    @classmethod
    def of(cls, is_switch: Array, sources: Array, room: int) -> "Prover":
        used = min(len(sources), room)
        shapes = [(len(sources), 2), (MOST_BOXES + 1, used, 2), (MOST_BOXES,), (used, 2), (room, 6)]
        return cls(np.array(is_switch), np.array(sources), *(np.zeros(shape) for shape in shapes))


@subroutine
def _margin(prover: Prover, claim: Record, tree: Array, used: Array, box: Array) -> float:
    """The least by which the claim holds in the box. Minus infinity if the tree may not be finite there."""
    for place in range(len(used)):
        prover.sides[used[place], 0], prover.sides[used[place], 1] = box[place, 0], box[place, 1]
    jet = derivative_bounds(tree, prover.sides, claim.column, prover.stack)
    if not (math.isfinite(jet[0][0]) and math.isfinite(jet[0][1])):
        return -math.inf
    margin = (jet[claim.order][0] if claim.sign > 0 else -jet[claim.order][1]) - claim.limit
    return margin if margin > _LEAST_MARGIN else _LEAST_MARGIN


@subroutine
def _copy_box(source: Array, target: Array) -> None:
    for place in range(len(source)):
        target[place, 0], target[place, 1] = source[place, 0], source[place, 1]


@kernel
def _is_switch(prover: Prover, claim: Record, region: Array, column: int) -> bool:
    is_whole = region[column, 0] == 0.0 and region[column, 1] == 1.0
    return bool(prover.is_switch[column] and column != claim.column and is_whole)


@kernel
def _widest(prover: Prover, claim: Record, region: Array, used: Array, box: Array) -> tuple[int, float]:
    """A place in `used`, and the box's share of the region there. Switches come first."""
    widest, largest = 0, 0.0
    for place in range(len(used)):
        share = (box[place, 1] - box[place, 0]) / (region[used[place], 1] - region[used[place], 0])
        share *= 1 + _is_switch(prover, claim, region, used[place])
        if share > largest:
            widest, largest = place, share
    return widest, largest


@kernel
def _split(prover: Prover, used: Array, place: int, is_switch: bool, lower: Array, upper: Array) -> None:
    _copy_box(lower, upper)
    if not is_switch:
        lower[place, 1] = upper[place, 0] = lower[place, 0] + _CUT * (lower[place, 1] - lower[place, 0])
        return
    for other in range(len(used)):
        if prover.sources[used[other]] == prover.sources[used[place]]:
            upper[other, 1] = upper[other, 0]
    lower[place, 1], upper[place, 0], upper[place, 1] = 0.0, 1.0, 1.0


@kernel
def _descend(prover: Prover, claim: Record, region: Array, tree: Array, used: Array, least: float) -> float:
    """Looks for a point that breaks the claim, by compass search from the lowest so far. Gives its margin."""
    point, step = prover.lowest, 1.0
    while step > 1e-3 and least >= 0.0:
        for turn in range(2 * len(used)):
            place = turn // 2
            if _is_switch(prover, claim, region, used[place]):
                continue
            low, high, before = region[used[place], 0], region[used[place], 1], point[place, 0]
            # On the very edge, a derivative may be infinity times zero.
            inset, moved = _NARROWEST * (high - low), before + (step if turn % 2 else -step) * (high - low)
            point[place, 0] = point[place, 1] = min(max(moved, low + inset), high - inset)
            margin = _margin(prover, claim, tree, used, point)
            if margin < least:
                least = margin
            else:
                point[place, 0] = point[place, 1] = before
        step *= 0.7
    return least


@kernel
def _turns_across(prover: Prover, claim: Record, region: Array, tree: Array, used: Array, box: Array) -> bool:
    """Whether a jump or a kink in a tiny box goes the wrong way. `sides` must hold the box's centre."""
    for place in range(len(used)):
        low, high = region[used[place], 0], region[used[place], 1]
        if used[place] == claim.column and low < box[place, 0] and box[place, 1] < high:
            rise, slack = 0.0, -claim.limit * (high - low)
            for end in range(2):
                prover.sides[claim.column, 0] = prover.sides[claim.column, 1] = box[place, end]
                level = derivative_bounds(tree, prover.sides, claim.column, prover.stack)[claim.order - 1][0]
                rise, slack = level - rise, slack + 1e-12 * abs(level)
            return bool(claim.sign * rise < -slack)
    return False


@subroutine
def prove(prover: Prover, claim: Record, region: Array, tree: Array, used: Array) -> int:
    """`used` lists the tree's inputs. SAMPLED means that it is proven finite, and no point was found to break it."""
    boxes, margins, centre, least = prover.boxes, prover.margins, prover.boxes[MOST_BOXES], math.inf
    for place in range(len(used)):
        boxes[0, place, 0], boxes[0, place, 1] = region[used[place], 0], region[used[place], 1]
    margins[0], count, is_decided = _margin(prover, claim, tree, used, boxes[0]), 1, True
    while True:
        worst = 0
        for index in range(count):
            worst = index if margins[index] <= margins[worst] else worst
        if margins[worst] >= 0.0:
            break
        box = boxes[worst]
        for place in range(len(used)):
            share = 0.0 if _is_switch(prover, claim, region, used[place]) else 0.5
            centre[place, 0] = centre[place, 1] = box[place, 0] + share * (box[place, 1] - box[place, 0])
        margin = _margin(prover, claim, tree, used, centre)
        if margin <= least:
            least = margin
            _copy_box(centre, prover.lowest)
        place, share = _widest(prover, claim, region, used, box)
        if least < 0.0 or (margins[worst] == -math.inf and (share < _NARROWEST or count == MOST_BOXES)):
            return BROKEN
        if share < _NARROWEST:
            if _turns_across(prover, claim, region, tree, used, box):
                return BROKEN
            margins[worst], is_decided = math.inf, False
        elif count == MOST_BOXES:
            is_decided = False
            break
        else:
            _split(prover, used, place, share > 1.0, box, boxes[count])
            margins[worst] = _margin(prover, claim, tree, used, box)
            margins[count], count = _margin(prover, claim, tree, used, boxes[count]), count + 1
    if is_decided:
        return PROVEN
    return BROKEN if _descend(prover, claim, region, tree, used, least) < 0.0 else SAMPLED

"""Interval arithmetic: the range of a tree over a box of inputs, which is infinite if the box may hold a pole.

Each node is evaluated on a grid over its arguments' ranges, with their ends and zero among the points. That is exact
for arithmetic and monotone functions, close for the rest, and needs nothing from a primitive but its value.
"""

import math
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, address_of, bind, subroutine, worker_entry
from asyncgp.trees._nodes import CONSTANT, NODE, VARIABLE
from asyncgp.trees._primitives import COS, MOST_ARGUMENTS, SIN, TAN
from asyncgp.trees._vocabulary import Vocabulary
from asyncgp.trees.evaluation._evaluate import Workspace, run_tree, table_of
from asyncgp.trees.simd._lanes import DOUBLE, aligned_zeros

_POINTS = DOUBLE.lanes
_AT_ZERO = -1.0
# A faster wave can fit any few distinct values, and says as little about those between them as a pole does.
MOST_RADIANS = 60.0


def _grid_shares() -> Array:
    """By arity, argument and point: how far along the argument's range the point lies."""
    shares = np.zeros((MOST_ARGUMENTS, MOST_ARGUMENTS, _POINTS))
    for arity in range(1, MOST_ARGUMENTS + 1):
        axis = [*np.linspace(0, 1, int(_POINTS ** (1 / arity)) - 1), _AT_ZERO]
        for argument, grid in enumerate(np.meshgrid(*[axis] * arity)):
            shares[arity - 1, argument] = np.resize(grid, _POINTS)
    return shares


_SHARES = _grid_shares()


@attrs.frozen(eq=False)
class Box(Bundle):
    """The range of each input, and room to work out a tree's range over them."""

    sides: Array  # a low and a high end for each input
    most_radians: Array  # that a wave may go through
    stack: Array  # scratch from here on
    grid: Array
    table: Record
    call: Array

    @classmethod
    def of(cls, sides: Array, room: int, most_radians: float = MOST_RADIANS) -> "Box":
        grid = aligned_zeros((MOST_ARGUMENTS + 1, _POINTS), np.float64)
        call = np.array([(VARIABLE, 1, max(0, place - 1), 0, 0, 0) for place in range(MOST_ARGUMENTS + 1)], NODE)
        return cls(
            sides, np.array([most_radians], float), np.zeros((room, 2)), grid, table_of(grid, _POINTS, DOUBLE), call
        )


@subroutine
def bounds_of(tree: Array, box: Box, workspace: Workspace) -> tuple[float, float]:
    sides, stack, grid, call = box.sides, box.stack, box.grid, box.call
    top = -1
    for position in range(tree[0].span - 1, -1, -1):
        node = tree[position]
        if node.op == CONSTANT:
            low = high = node.value
        elif node.op == VARIABLE:
            low, high = sides[node.column, 0], sides[node.column, 1]
        else:
            for argument in range(node.arity):
                low, high = stack[top, 0], stack[top, 1]
                top -= 1
                if (node.op == SIN or node.op == COS) and high - low > box.most_radians[0]:
                    return -math.inf, math.inf
                if node.op == TAN and np.rint(low / math.pi) != np.rint(high / math.pi):
                    return -math.inf, math.inf
                for point in range(_POINTS):
                    share = _SHARES[node.arity - 1, argument, point]
                    grid[argument, point] = min(max(0.0, low), high) if share < 0 else low + share * (high - low)
            call[0].op, call[0].arity, call[0].span = node.op, node.arity, node.arity + 1
            run_tree(call, box.table, workspace, 1, address_of(grid[MOST_ARGUMENTS]))
            low, high = math.inf, -math.inf
            for value in grid[MOST_ARGUMENTS]:
                if not math.isfinite(value):
                    return -math.inf, math.inf
                low, high = min(low, value), max(high, value)
        top += 1
        stack[top, 0], stack[top, 1] = low, high
    return stack[0, 0], stack[0, 1]


@worker_entry
def _bound_segments(tree: Array, starts: Array, ends: Array, box: Box, workspace: Workspace, bounds: Array) -> None:
    for segment in range(len(starts)):
        for column in range(starts.shape[1]):
            start, end = starts[segment, column], ends[segment, column]
            box.sides[column, 0], box.sides[column, 1] = min(start, end), max(start, end)
        bounds[segment, 0], bounds[segment, 1] = bounds_of(tree, box, workspace)


def segment_bounds(
    tree: Array, starts: Array, ends: Array, vocabulary: Vocabulary, most_radians: float = MOST_RADIANS
) -> Array:
    """A low and a high end for the tree's values on the straight line from each start to its end."""
    box, bounds = Box.of(np.zeros((starts.shape[1], 2)), len(tree), most_radians), np.zeros((len(starts), 2))
    workspace = Workspace.for_trees(max(len(tree), MOST_ARGUMENTS + 1), vocabulary)
    arguments: Any = (*(np.array(each, order="C") for each in (tree, starts, ends)), box, workspace, bounds)
    bind(_bound_segments, *arguments)(*arguments)
    return bounds

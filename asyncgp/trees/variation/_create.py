"""Random trees."""

import math

import numpy as np

from asyncgp._jit._compile import Array, Record, kernel, subroutine
from asyncgp._jit._random import below, uniform
from asyncgp.trees._nodes import CONSTANT, depth_of, measure_spans
from asyncgp.trees.variation._breeding import FULL, RAMPED
from asyncgp.trees.variation._grammar import Grammar


@subroutine
def shorten(value: float, tolerance: float) -> float:
    """The number with the fewest decimal digits within `tolerance` of `value`, so that it prints briefly."""
    if not 1e-22 <= tolerance < 1e22:  # powers of ten are exact only this far
        return 0.0 if abs(value) <= tolerance else value
    places = -math.floor(math.log10(tolerance))
    shift = 10.0 ** abs(places)
    return (np.rint(value * shift) / shift if places >= 0 else np.rint(value / shift) * shift) + 0.0


@kernel
def make_node(symbol: Record, stream: Record, node: Record) -> None:
    node.op, node.column, node.arity, node.type = symbol.op, symbol.column, symbol.arity, symbol.type
    node.value = 0.0
    if symbol.op == CONSTANT:
        width = symbol.high - symbol.low
        if symbol.whole:
            node.value = symbol.low + np.floor(uniform(stream) * (width + 1.0))
        else:
            drawn = shorten(symbol.low + uniform(stream) * width, width * 1e-3)
            node.value = min(max(drawn, symbol.low), symbol.high)


@subroutine
def grow(grammar: Grammar, stream: Record, returns: int, depth: int, full: bool, room: int, tree: Array) -> int:
    """Writes a random tree of at most `room` nodes, and gives its size.

    Room for the smallest tree of each open hole is held back, so the tree can always be completed.
    """
    symbols, groups, holes = grammar.symbols, grammar.groups, grammar.holes
    holes[0].type, holes[0].depth = returns, depth
    open_holes, size, held_back = 1, 0, groups[returns].least_size
    while open_holes:
        open_holes -= 1
        group, depth_left = groups[holes[open_holes].type], holes[open_holes].depth
        held_back -= group.least_size
        functions, leaves = group.first_leaf - group.first, group.end - group.first_leaf

        choice = -1
        if functions and depth_left > 0 and (full or size == 0 or leaves == 0 or below(stream, 2) == 0):
            choice = group.first + below(stream, functions)
        if choice < 0 or size + held_back + symbols[choice].least_size > room:
            choice = group.first_leaf + below(stream, leaves) if leaves else group.smallest

        symbol = symbols[choice]
        make_node(symbol, stream, tree[size])
        size += 1
        held_back += symbol.least_size - 1
        for argument in range(symbol.arity - 1, -1, -1):
            holes[open_holes].type, holes[open_holes].depth = symbol.takes[argument], depth_left - 1
            open_holes += 1
    measure_spans(tree, size)
    return size


@kernel
def too_deep(grammar: Grammar, tree: Array) -> bool:
    limit = grammar.rules.max_depth
    return tree[0].span > limit + 1 and depth_of(tree, grammar.levels) > limit


@kernel
def create(grammar: Grammar, stream: Record, tree: Array) -> None:
    rules = grammar.rules
    depth = rules.shallowest + below(stream, rules.deepest - rules.shallowest + 1)
    full = below(stream, 2) == 0 if rules.start == RAMPED else rules.start == FULL
    # A type without leaves can overrun the depth asked for.
    for shallower in range(depth, -1, -1):
        grow(grammar, stream, 0, shallower, full, rules.max_size, tree)
        if not too_deep(grammar, tree):
            return

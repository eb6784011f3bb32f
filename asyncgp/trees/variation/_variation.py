"""Crossover and mutation. Each operator writes a whole child, or returns False if it found no place to act."""

import math

import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp._jit._random import below, normal, uniform
from asyncgp.trees._nodes import CONSTANT, copy_nodes, copy_tree, splice
from asyncgp.trees.variation._breeding import COPY, CROSSOVER, DELETE, INSERT, NUMERIC, POINT, SUBTREE
from asyncgp.trees.variation._create import grow, make_node, shorten, too_deep
from asyncgp.trees.variation._grammar import Grammar

_ATTEMPTS = 16
_DEEPEST_GRAFT = 4
# Keeps a constant finite, in single precision too, when the loss that sets its step has overflowed.
_LARGEST_STEP = 1e30


@kernel
def _pick_cut(tree: Array, stream: Record, inner_bias: float) -> int:
    size = tree[0].span
    wants_function = (uniform(stream) < inner_bias) & (size > 1)
    while True:
        position = below(stream, size)
        if (tree[position].arity > 0) == wants_function:
            return position


@kernel
def room_at(grammar: Grammar, tree: Array, cut: int) -> int:
    return grammar.rules.max_size - as_int(tree[0].span) + as_int(tree[cut].span)


@kernel
def _crossover(grammar: Grammar, stream: Record, mother: Array, father: Array, child: Array) -> bool:
    cut = _pick_cut(mother, stream, grammar.rules.inner_bias)
    room = room_at(grammar, mother, cut)
    start = _pick_cut(father, stream, grammar.rules.inner_bias)
    # A subtree that does not fit gives way to a part of itself, which is quicker than drawing again.
    while father[start].span > room:
        start += 1 + below(stream, father[start].span - 1)
    if father[start].type != mother[cut].type:
        return False
    splice(mother, cut, father[start:], child)
    return True


@kernel
def _replace_subtree(grammar: Grammar, stream: Record, mother: Array, child: Array) -> bool:
    cut = below(stream, mother[0].span)
    depth = below(stream, _DEEPEST_GRAFT + 1)
    grow(grammar, stream, as_int(mother[cut].type), depth, False, room_at(grammar, mother, cut), grammar.graft)
    splice(mother, cut, grammar.graft, child)
    return True


@kernel
def _replace_node(grammar: Grammar, stream: Record, mother: Array, child: Array) -> bool:
    position = below(stream, mother[0].span)
    old = mother[position]
    group = grammar.groups[old.type]
    first, end = (group.first, group.first_leaf) if old.arity else (group.first_leaf, group.end)
    if first == end:
        return False
    symbol = grammar.symbols[first + below(stream, end - first)]
    if symbol.arity != old.arity or (symbol.op == old.op != CONSTANT and symbol.column == old.column):
        return False
    argument = position + 1
    for index in range(old.arity):
        if symbol.takes[index] != mother[argument].type:
            return False
        argument += mother[argument].span
    copy_tree(mother, child)
    make_node(symbol, stream, child[position])
    return True


@kernel
def _insert(grammar: Grammar, stream: Record, mother: Array, child: Array) -> bool:
    """Puts a new function above a subtree, with the smallest trees as its other arguments."""
    cut = below(stream, mother[0].span)
    group, graft = grammar.groups[mother[cut].type], grammar.graft
    if group.first == group.first_leaf:
        return False
    symbol = grammar.symbols[group.first + below(stream, group.first_leaf - group.first)]
    kept, kept_size = below(stream, symbol.arity), as_int(mother[cut].span)
    grown = symbol.least_size - group.least_size + kept_size
    if symbol.takes[kept] != mother[cut].type or grown > room_at(grammar, mother, cut):
        return False
    make_node(symbol, stream, graft[0])
    graft[0].span = grown
    size = 1
    for index in range(symbol.arity):
        if index == kept:
            copy_nodes(mother, cut, kept_size, graft, size)
            size += kept_size
        else:
            wanted = as_int(symbol.takes[index])
            size += grow(grammar, stream, wanted, 0, False, grown - size, graft[size:])
    splice(mother, cut, graft, child)
    return True


@kernel
def _delete(stream: Record, mother: Array, child: Array) -> bool:
    """Replaces a function with one of its arguments."""
    cut = _pick_cut(mother, stream, 1.0)
    if mother[cut].arity == 0:
        return False
    argument = cut + 1
    for _ in range(below(stream, mother[cut].arity)):
        argument += mother[argument].span
    if mother[argument].type != mother[cut].type:
        return False
    splice(mother, cut, mother[argument:], child)
    return True


@subroutine
def _move_constant(grammar: Grammar, stream: Record, node: Record, loss: float) -> None:
    if grammar.rules.step_by_loss:
        step = min(abs(loss) / 10.0, _LARGEST_STEP)
    else:
        step = (abs(node.value) if node.value else 1.0) * 10.0 ** (-3.0 * uniform(stream))
    symbol = grammar.symbols[node.column]
    if symbol.whole:
        moved = np.rint(node.value + max(step, 1.0) * normal(stream))
        if not symbol.low <= moved <= symbol.high:  # the other way, so that a constant at an end still moves
            moved = min(max(2.0 * node.value - moved, symbol.low), symbol.high)
    else:
        moved = shorten(node.value + step * normal(stream), step * 0.1)
    if math.isfinite(moved):
        node.value = moved


@kernel
def _move_one_constant(grammar: Grammar, stream: Record, mother: Array, loss: float, child: Array) -> bool:
    found = 0
    for position in range(mother[0].span):
        grammar.levels[found] = position
        found += mother[position].op == CONSTANT
    if found == 0:
        return False
    copy_tree(mother, child)
    _move_constant(grammar, stream, child[grammar.levels[below(stream, found)]], loss)
    return True


@kernel
def move_some_constants(grammar: Grammar, stream: Record, mother: Array, loss: float, child: Array) -> None:
    copy_tree(mother, child)
    for position in range(child[0].span):
        if child[position].op == CONSTANT and uniform(stream) < grammar.rules.numeric_share:
            _move_constant(grammar, stream, child[position], loss)


@kernel
def vary(grammar: Grammar, stream: Record, mother: Array, father: Array, loss: float, child: Array) -> int:
    """Writes one child within the limits, and gives the operator that made it. `loss` is the mother's."""
    draw, operator = uniform(stream), 0
    for total in range(COPY):
        operator += draw >= grammar.rules.rate_totals[total]
    return apply_operator(grammar, stream, operator, mother, father, loss, child)


@kernel
def apply_operator(
    grammar: Grammar, stream: Record, operator: int, mother: Array, father: Array, loss: float, child: Array
) -> int:
    """Gives `operator`, or COPY if it found no way to act."""
    for _ in range(_ATTEMPTS):
        if operator == CROSSOVER:
            bred = _crossover(grammar, stream, mother, father, child)
        elif operator == SUBTREE:
            bred = _replace_subtree(grammar, stream, mother, child)
        elif operator == POINT:
            bred = _replace_node(grammar, stream, mother, child)
        elif operator == INSERT:
            bred = _insert(grammar, stream, mother, child)
        elif operator == DELETE:
            bred = _delete(stream, mother, child)
        elif operator == NUMERIC and _move_one_constant(grammar, stream, mother, loss, child):
            bred = True
        else:
            break
        if bred and not too_deep(grammar, child):
            return operator
    copy_tree(mother, child)
    return COPY

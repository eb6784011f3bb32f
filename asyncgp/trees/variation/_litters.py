"""Many children in one call, for a breeder that chooses among them before any is scored."""

import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, entry, kernel, record_type, subroutine
from asyncgp._jit._random import below, uniform
from asyncgp.trees._nodes import CONSTANT, copy_nodes, copy_tree, splice
from asyncgp.trees.variation._breeding import COPY, OPERATORS
from asyncgp.trees.variation._create import create, grow, make_node, too_deep
from asyncgp.trees.variation._grammar import Grammar
from asyncgp.trees.variation._variation import apply_operator, room_at

LITTER_OPERATORS = (*OPERATORS, "combine", "swap", "round", "random")
COMBINE, SWAP, ROUND, RANDOM = range(len(OPERATORS), len(LITTER_OPERATORS))

# The mother's subtree at `start` is changed by `first`, and the result by `second`.
RECIPE = record_type(mother=np.int64, start=np.int64, father=np.int64, first=np.int64, second=np.int64)

_ATTEMPTS = 8


@kernel
def _combine(grammar: Grammar, stream: Record, mother: Array, father: Array, child: Array) -> bool:
    """Puts a new function above a subtree. Its other arguments are parts of the father, or are new and small."""
    cut = below(stream, mother[0].span) if uniform(stream) < 0.75 else 0
    group, graft, room = grammar.groups[mother[cut].type], grammar.graft, room_at(grammar, mother, cut)
    if group.first == group.first_leaf:
        return False
    symbol = grammar.symbols[group.first + below(stream, group.first_leaf - group.first)]
    kept, kept_size = below(stream, symbol.arity), as_int(mother[cut].span)
    spare = room - (symbol.least_size - group.least_size + kept_size)
    if symbol.takes[kept] != mother[cut].type or spare < 0:
        return False
    make_node(symbol, stream, graft[0])
    size = 1
    for index in range(symbol.arity):
        wanted, start = as_int(symbol.takes[index]), below(stream, father[0].span)
        allowed = spare + grammar.groups[wanted].least_size
        if index == kept:
            copy_nodes(mother, cut, kept_size, graft, size)
        elif father[start].type == wanted and father[start].span <= allowed and below(stream, 2):
            copy_nodes(father, start, as_int(father[start].span), graft, size)
        else:
            grow(grammar, stream, wanted, below(stream, 2), False, allowed, graft[size:])
        if index != kept:
            spare = allowed - as_int(graft[size].span)
        size += as_int(graft[size].span)
    graft[0].span = size
    splice(mother, cut, graft, child)
    return True


@kernel
def _swap(stream: Record, mother: Array, child: Array) -> bool:
    """Exchanges two neighbouring arguments of a function."""
    parent = below(stream, mother[0].span)
    if mother[parent].arity < 2:
        return False
    left = parent + 1
    for _ in range(below(stream, mother[parent].arity - 1)):
        left += as_int(mother[left].span)
    right = left + as_int(mother[left].span)
    if mother[left].type != mother[right].type:
        return False
    copy_tree(mother, child)
    copy_nodes(mother, right, as_int(mother[right].span), child, left)
    copy_nodes(mother, left, right - left, child, left + as_int(mother[right].span))
    return True


@kernel
def _round(stream: Record, mother: Array, child: Array) -> None:
    """Takes most constants to the nearest whole number, or small ones to a half."""
    copy_tree(mother, child)
    for position in range(child[0].span):
        node = child[position]
        if node.op == CONSTANT and below(stream, 4):
            node.value = (np.rint(node.value) if abs(node.value) > 0.7 else np.rint(2 * node.value) / 2) + 0.0


@subroutine
def _change(grammar: Grammar, stream: Record, operator: int, mother: Array, father: Array, child: Array) -> None:
    if operator <= COPY:
        apply_operator(grammar, stream, operator, mother, father, 1.0, child)
    elif operator == RANDOM:
        create(grammar, stream, child)
    elif operator == ROUND:
        _round(stream, mother, child)
    else:
        for _ in range(_ATTEMPTS):
            bred = (
                _swap(stream, mother, child) if operator == SWAP else _combine(grammar, stream, mother, father, child)
            )
            if bred and not too_deep(grammar, child):
                return
        copy_tree(mother, child)


@entry
def breed_litter(
    grammar: Grammar, stream: Record, recipes: Array, mothers: Array, fathers: Array, spare: Array, litter: Array
) -> None:
    """`mothers`, `fathers` and `litter` have a row for each tree, and `spare` is room for one."""
    for index in range(len(recipes)):
        recipe = recipes[index]
        father = fathers[recipe.father]
        _change(grammar, stream, recipe.first, mothers[recipe.mother][recipe.start :], father, spare)
        _change(grammar, stream, recipe.second, spare, father, litter[index])

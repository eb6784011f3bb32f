"""Sums of products in one canonical form, `a + 2*b - c*d + 1`, with like terms gathered and the constant last."""

import numpy as np

from asyncgp._jit._compile import Array, kernel, subroutine
from asyncgp._jit._random import scramble
from asyncgp.trees._nodes import CONSTANT, measure_spans, put, put_constant
from asyncgp.trees._primitives import ADD, MUL, NEG, SUB
from asyncgp.trees.simplifying._products import NO_ROOM, Product, add_part, allows, gather, start_product, write_product

_THE_OFFSET = -1


@kernel
def is_sum(op: int) -> bool:
    return (op == ADD) | (op == SUB)


@kernel
def start_sum(product: Product, offset: float) -> None:
    product.state.offset, product.state.addends = offset, 0


@subroutine
def add_addend(product: Product, tree: Array, position: int, weight: float) -> None:
    """Addends are ordered by size, and then by their first variable."""
    state, size, first, mark = product.state, 0, np.uint64(0), np.uint64(0)
    start_product(product, weight)
    gather(product, tree, position)
    for factor in product.factors[: state.count]:
        if factor.amount:
            first = first if size else min(factor.rank, np.uint64(0x3FF))
            size += 1 + tree[factor.position].span
            mark = scramble(mark + factor.rank) + np.float64(factor.amount).view(np.uint64)
    if size:
        rank = np.uint64(size) << np.uint64(54) | first << np.uint64(44) | scramble(mark) >> np.uint64(20)
        state.addends = add_part(product.addends, state.addends, position, rank, state.coefficient)
    else:
        state.offset += state.coefficient


@kernel
def gather_sum(product: Product, tree: Array, position: int) -> None:
    """Adds the subtree at `position` to the sum."""
    signs, top = product.signs, 0
    signs[0] = 1.0
    while top >= 0:
        node, sign = tree[position], signs[top]
        if node.op == ADD or node.op == SUB:
            signs[top], signs[top + 1] = sign if node.op == ADD else -sign, sign
            top, position = top + 1, position + 1
        elif node.op == NEG:
            signs[top], position = -sign, position + 1
        elif node.op == MUL and tree[position + 1].op == CONSTANT and abs(tree[position + 1].value) == 1.0:
            signs[top], position = sign * tree[position + 1].value, position + 2
        else:
            add_addend(product, tree, position, sign)
            top, position = top - 1, position + node.span


@kernel
def drop_scale(product: Product) -> None:
    """Divides the sum by its first coefficient, unless it has a 1 already."""
    addends, scale = product.addends[: product.state.addends], 0.0
    for addend in addends:
        if abs(addend.amount) == 1.0:
            return
        scale = scale or abs(addend.amount)
    if scale and abs(product.state.offset) != 1.0:
        product.state.offset /= scale
        for addend in addends:
            addend.amount /= scale


@subroutine
def write_sum(product: Product, tree: Array, is_final: bool, out: Array) -> int:
    """Writes the sum at the start of `out`. Gives its size, or NO_ROOM.

    Something positive leads, if there is any. Without subtraction something negative does, and so needs no brackets.
    """
    addends, offset, subtracts = product.addends[: product.state.addends], product.state.offset, allows(product, SUB)
    count, leader, sign = 0, _THE_OFFSET, 1.0 if subtracts else -1.0 if is_final else 0.0
    for index in range(len(addends)):
        amount = addends[index].amount
        if amount and (count == 0 or sign * addends[leader].amount < 0.0 < sign * amount):
            leader = index
        count += amount != 0.0
    if count and sign * addends[leader].amount < 0.0 < sign * offset:
        leader = _THE_OFFSET
    # The operators come first, the last one outermost.
    operator = at = count - (leader != _THE_OFFSET and offset == 0.0)
    for turn in range(-1, len(addends) + 1):
        index = leader if turn < 0 else turn if turn < len(addends) else _THE_OFFSET
        amount = offset if index == _THE_OFFSET else addends[index].amount
        if at + 4 > len(out):
            return NO_ROOM
        if turn >= 0:
            if index == leader or amount == 0.0:
                continue
            operator -= 1
            is_taken = subtracts and (amount < 0.0 or not allows(product, ADD))
            put(out, operator, SUB if is_taken else ADD, 2)
            amount = -amount if is_taken else amount
        if index == _THE_OFFSET:
            at = put_constant(out, at, amount)
            continue
        start_product(product, 1.0)
        gather(product, tree, addends[index].position)
        product.state.coefficient = amount
        size = write_product(product, tree, is_final, out[at:])
        if size == NO_ROOM:
            return NO_ROOM
        at += size
    measure_spans(out, at)
    return at

"""Products in one canonical form, `c*a*b**2/(d*e)`, with equal factors gathered and the constant in front."""

import math

import attrs
import numpy as np

from asyncgp._bundle import Bundle
from asyncgp._compile import Array, Record, as_int, kernel, new_record, record_type, subroutine
from asyncgp.trees._nodes import CONSTANT, NODE, VARIABLE, copy_nodes, mark_of, measure_spans, put, put_constant
from asyncgp.trees._primitives import ADD, DIV, MUL, NEG, POW, SQRT, SQUARE, SUB

FACTOR = record_type(position=np.int64, rank=np.uint64, exponent=np.float64)
PRODUCT = record_type(primitives=np.int64, coefficient=np.float64, count=np.int64)
NO_ROOM = -1


@attrs.frozen(eq=False)
class Product(Bundle):
    """Scratch. Its factors are positions in a tree that the caller keeps."""

    state: Record
    factors: Array
    powers: Array
    is_inside: Array
    spare: Array

    @classmethod
    def for_trees(cls, room: int, primitives: int) -> "Product":
        """`primitives` has a bit for each opcode that may be written."""
        state = new_record(PRODUCT, primitives=primitives)
        return cls(state, np.zeros(room, FACTOR), np.zeros(room), np.zeros(room, np.bool_), np.zeros(room, NODE))


@kernel
def allows(product: Product, op: int) -> bool:
    return (product.state.primitives >> op) & 1 == 1


@kernel
def start_product(product: Product, coefficient: float) -> None:
    product.state.coefficient, product.state.count = coefficient, 0


@subroutine
def add_factor(state: Record, factors: Array, tree: Array, position: int, exponent: float) -> None:
    """Keeps the factors in order: variables by column, and then the rest by size."""
    node = tree[position]
    rank = np.uint64(node.column)
    if node.op != VARIABLE:
        rank = np.uint64(node.span) << np.uint64(50) | mark_of(tree, position) >> np.uint64(14)
    place = 0
    while place < state.count and factors[place].rank < rank:
        place += 1
    if place < state.count and factors[place].rank == rank:
        factors[place].exponent += exponent
        return
    for later in range(state.count, place, -1):
        factors[later] = factors[later - 1]
    factors[place].position, factors[place].rank, factors[place].exponent = position, rank, exponent
    state.count += 1


@subroutine
def gather(product: Product, tree: Array, position: int) -> None:
    """Multiplies the product by the subtree at `position`."""
    state, powers = product.state, product.powers
    top, powers[0] = 0, 1.0
    while top >= 0:
        node, power = tree[position], powers[top]
        if node.op == MUL or node.op == DIV:
            powers[top], powers[top + 1] = power if node.op == MUL else -power, power
            top += 1
        elif node.op == SQUARE:
            powers[top] *= 2.0
        elif node.op == NEG:
            state.coefficient *= -1.0 if abs(power) == 1.0 else 1.0
        else:
            last = tree[position + node.span - 1]
            if node.op == CONSTANT:
                state.coefficient *= node.value if power == 1.0 else node.value**power
            elif node.op == POW and tree[position + 1].span + 2 == node.span and last.op == CONSTANT:
                add_factor(state, product.factors, tree, position + 1, power * last.value)
            else:
                add_factor(state, product.factors, tree, position, power)
            position += node.span - 1
            top -= 1
        position += 1


@kernel
def _write_power(
    product: Product, tree: Array, position: int, power: float, is_final: bool, out: Array, at: int
) -> int:
    """The search writes whole powers out where it can, since `pow` is slow."""
    span, has_pow = as_int(tree[position].span), allows(product, POW)
    if at + span + 16 > len(out):
        return NO_ROOM
    while allows(product, SQUARE) and (
        power == 2.0 or (power % 2.0 == 0.0 and power < 99 and not (is_final & has_pow))
    ):
        at, power = put(out, at, SQUARE, 1), power / 2.0
    if power == 0.5 and allows(product, SQRT):
        at, power = put(out, at, SQRT, 1), 1.0
    if power != 1.0 and has_pow and (is_final or span > 1 or (power != 3.0 and power != 5.0)):
        copy_nodes(tree, position, span, out, put(out, at, POW, 2))
        return put_constant(out, at + 1 + span, power)
    if at + power * (span + 1) + 2 > len(out):
        return NO_ROOM
    for _ in range(int(power) - 1):
        at = put(out, at, MUL, 2)
    for _ in range(int(power)):
        copy_nodes(tree, position, span, out, at)
        at += span
    return at


@subroutine
def write_product(product: Product, tree: Array, is_final: bool, out: Array) -> int:
    """Writes the product at the start of `out`. Gives its size, or NO_ROOM."""
    factors, coefficient = product.factors[: product.state.count], product.state.coefficient
    above = below = 0
    for factor in factors:
        above += factor.exponent > 0.0
        below += factor.exponent < 0.0
    if len(out) < above + below + 4 or not math.isfinite(coefficient):
        return NO_ROOM
    negates = coefficient == -1.0 and above > 0 and is_final and allows(product, NEG)
    has_constant = above == 0 or (coefficient != 1.0 and not negates)
    at = put(out, 0, DIV, 2) if below else 0
    for side in (1.0, -1.0):
        operands = above + has_constant if side > 0 else below
        if at + operands + 2 > len(out):
            return NO_ROOM
        for _ in range(operands - 1):
            at = put(out, at, MUL, 2)
        if side > 0 and has_constant:
            at = put_constant(out, at, coefficient)
        elif side > 0 and negates:
            at = put(out, at, NEG, 1)
        for factor in factors:
            if side * factor.exponent > 0.0:
                at = _write_power(product, tree, factor.position, abs(factor.exponent), is_final, out, at)
                if at == NO_ROOM:
                    return NO_ROOM
    measure_spans(out, at)
    return at


@kernel
def _is_product(node: Record) -> bool:
    return (node.op == MUL) | (node.op == DIV) | (node.op == SQUARE)


@subroutine
def tidy(product: Product, tree: Array, is_final: bool, out: Array) -> int:
    """Rewrites every product in `tree`, and drops each `+ 0`. The result ends `out`: gives its start, or NO_ROOM."""
    size, is_inside = as_int(tree[0].span), product.is_inside
    is_inside[0] = False
    for position in range(size):
        argument = position + 1
        for _ in range(tree[position].arity):
            is_inside[argument] = _is_product(tree[position])
            argument += tree[argument].span
    top = len(out)
    for position in range(size - 1, -1, -1):
        if top == 0:
            return NO_ROOM
        top -= 1
        out[top] = tree[position]
        span = 1
        for _ in range(out[top].arity):
            span += out[top + span].span
        out[top].span, end = span, top + span
        if _is_product(out[top]) and not is_inside[position]:
            start_product(product, 1.0)
            gather(product, out, top)
            span = write_product(product, out, is_final, product.spare)
            if span == NO_ROOM or span > end:
                return NO_ROOM
        elif (out[top].op == ADD or out[top].op == SUB) and out[top + 1].span + 2 == span:
            if out[end - 1].op != CONSTANT or out[end - 1].value != 0.0:
                continue
            span -= 2
            copy_nodes(out, top + 1, span, product.spare, 0)
        else:
            continue
        top = end - span
        copy_nodes(product.spare, 0, span, out, top)
    return top

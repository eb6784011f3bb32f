"""Products in one canonical form, `c*a*b**2/(d*e)`, with equal factors gathered and the constant in front."""

import math

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, as_int, kernel, new_record, record_type, subroutine
from asyncgp.trees._nodes import CONSTANT, NODE, VARIABLE, copy_nodes, mark_of, measure_spans, put, put_constant
from asyncgp.trees._primitives import DIV, MUL, NEG, POW, SQRT, SQUARE

# A factor and its exponent, or an addend and its coefficient.
PART = record_type(position=np.int64, rank=np.uint64, amount=np.float64)
PRODUCT = record_type(primitives=np.int64, coefficient=np.float64, count=np.int64, offset=np.float64, addends=np.int64)
NO_ROOM = -1


@attrs.frozen(eq=False)
class Product(Bundle):
    """Scratch for a product, and for a sum of products. Their parts are positions in a tree that the caller keeps."""

    state: Record
    factors: Array
    addends: Array
    powers: Array
    signs: Array
    roles: Array
    spare: Array

    @classmethod
    def for_trees(cls, room: int, primitives: int) -> "Product":
        """`primitives` has a bit for each opcode that may be written."""
        state = new_record(PRODUCT, primitives=primitives)
        return cls(state, *(np.zeros(room, each) for each in (PART, PART, float, float, np.uint8, NODE)))


@kernel
def allows(product: Product, op: int) -> bool:
    return (product.state.primitives >> op) & 1 == 1


@kernel
def start_product(product: Product, coefficient: float) -> None:
    product.state.coefficient, product.state.count = coefficient, 0


@subroutine
def add_part(parts: Array, count: int, position: int, rank: np.uint64, amount: float) -> int:
    """Keeps the parts in order of rank, and gathers those of the same rank. Gives their new count."""
    place = 0
    while place < count and parts[place].rank < rank:
        place += 1
    if place < count and parts[place].rank == rank:
        parts[place].amount += amount
        return count
    for later in range(count, place, -1):
        parts[later] = parts[later - 1]
    parts[place].position, parts[place].rank, parts[place].amount = position, rank, amount
    return count + 1


@kernel
def add_factor(product: Product, tree: Array, position: int, exponent: float) -> None:
    """Variables come first, by column, and then the rest by size."""
    node = tree[position]
    rank = np.uint64(node.column)
    if node.op != VARIABLE:
        rank = np.uint64(node.span) << np.uint64(50) | mark_of(tree, position) >> np.uint64(14)
    product.state.count = add_part(product.factors, product.state.count, position, rank, exponent)


@kernel
def is_fixed_power(tree: Array, position: int) -> bool:
    return tree[position].op == POW and tree[position + 1 + tree[position + 1].span].op == CONSTANT


@subroutine
def raised(value: float, power: float) -> float:
    """A call of its own, or the compiler would work it out ahead of the test that spares it."""
    return 1.0 / value if power == -1.0 else value**power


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
        elif node.op == SQRT and power % 2.0 == 0.0:
            powers[top] /= 2.0
        elif node.op == NEG:
            state.coefficient *= -1.0 if abs(power) == 1.0 else 1.0
        else:
            last = tree[position + node.span - 1]
            if node.op == CONSTANT:
                state.coefficient *= node.value if power == 1.0 else raised(node.value, power)
            elif is_fixed_power(tree, position):
                add_factor(product, tree, position + 1, power * last.value)
            else:
                add_factor(product, tree, position, power)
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
        above += factor.amount > 0.0
        below += factor.amount < 0.0
    if coefficient == 0.0:
        return put_constant(out, 0, 0.0)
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
            if side * factor.amount > 0.0:
                at = _write_power(product, tree, factor.position, abs(factor.amount), is_final, out, at)
                if at == NO_ROOM:
                    return NO_ROOM
    measure_spans(out, at)
    return at

"""A model as one ordinary tree."""

import math

import attrs
import numpy as np

from asyncgp._bundle import Bundle
from asyncgp._compile import Array, as_int, kernel, subroutine
from asyncgp.problems.terms._model import FIRST_TERM, HEAD, LOGGED, PRODUCT, RECIPROCAL, ROOT
from asyncgp.trees._nodes import NODE, copy_nodes, copy_tree, measure_spans, put, put_constant
from asyncgp.trees._primitives import ADD, DIV, EXP, MUL, SQRT, SUB
from asyncgp.trees._products import NO_ROOM, Product, add_factor, allows, gather, start_product, tidy, write_product

_NO_TERM = -1


@attrs.frozen(eq=False)
class Assembler(Bundle):
    product: Product
    parts: Array  # a copy of the model, and then new factors
    draft: Array
    tree: Array

    @classmethod
    def for_models(cls, room: int, primitives: int) -> "Assembler":
        return cls(Product.for_trees(4 * room, primitives), *(np.zeros(4 * room, NODE) for _ in range(3)))


@kernel
def _leading_term(model: Array) -> tuple[int, int]:
    """The first plain term with a positive weight, or else the first of all; and how many there are."""
    leader, count, term = _NO_TERM, 0, as_int(FIRST_TERM)
    while term < model[HEAD].span:
        if model[term].op != LOGGED:
            count += 1
            if leader == _NO_TERM or model[leader].value < 0.0 < model[term].value:
                leader = term
        term += model[term].span
    return leader, count


@kernel
def _write_term(product: Product, model: Array, term: int, weight: float, out: Array, at: int) -> int:
    start_product(product, weight)
    gather(product, model, term + 1)
    size = write_product(product, model, True, out[at:])
    return NO_ROOM if size == NO_ROOM or at + size + 2 > len(out) else at + size


@subroutine
def _write_sum(product: Product, model: Array, offset: float, out: Array) -> int:
    """The plain terms and the offset, led by something positive if there is any. Gives the size, or NO_ROOM."""
    leader, count = _leading_term(model)
    subtracts = allows(product, SUB)
    if count == 0 or (model[leader].value < 0.0 < offset and subtracts):
        leader = _NO_TERM
    trailing_offset = offset != 0.0 and leader != _NO_TERM
    # The operators come first, the last one outermost.
    operator = at = count - (leader != _NO_TERM) + trailing_offset
    if leader == _NO_TERM:
        at = put_constant(out, at, offset)
    else:
        at = _write_term(product, model, leader, model[leader].value, out, at)
    term = as_int(FIRST_TERM)
    while term < model[HEAD].span and at != NO_ROOM:
        weight = model[term].value
        if model[term].op != LOGGED and term != leader:
            operator -= 1
            put(out, operator, SUB if weight < 0.0 and subtracts else ADD, 2)
            at = _write_term(product, model, term, abs(weight) if subtracts else weight, out, at)
        term += model[term].span
    if at == NO_ROOM:
        return NO_ROOM
    if trailing_offset:
        put(out, 0, ADD, 2)
        at = put_constant(out, at, offset)
    measure_spans(out, at)
    return at


@kernel
def _write_negated(model: Array, position: int, out: Array) -> int:
    span, first = as_int(model[position].span), as_int(model[position + 1].span)
    if model[position].op == SUB:
        out[0] = model[position]
        copy_nodes(model, position + 1 + first, span - 1 - first, out, 1)
        copy_nodes(model, position + 1, first, out, span - first)
        return span
    copy_nodes(model, position, span, out, put_constant(out, put(out, 0, MUL, 2), -1.0))
    out[0].span = span + 2
    return span + 2


@kernel
def _write_powers(assembler: Assembler, model: Array) -> int:
    product, parts = assembler.product, assembler.parts
    copy_tree(model, parts)
    exponential, size = as_int(model[HEAD].span), 0
    if _leading_term(model)[1]:
        size = _write_sum(product, model, 0.0, parts[exponential + 1 : exponential + len(parts) // 4])
        if size == NO_ROOM:
            return NO_ROOM
        put(parts, exponential, EXP, 1)
        parts[exponential].span = size + 1
    start_product(product, math.exp(model[HEAD].value) * (-1.0 if model[HEAD].type else 1.0))
    if size:
        add_factor(product.state, product.factors, parts, exponential, 1.0)
    term, end = as_int(FIRST_TERM), exponential + size + 1
    while term < model[HEAD].span:
        if model[term].op == LOGGED:
            position, exponent = term + 1, model[term].value
            if model[term].type and exponent % 2.0 != 0.0:
                if model[position].op != SUB and exponent % 2.0 == 1.0:
                    product.state.coefficient *= -1.0
                else:
                    position, end = end, end + _write_negated(model, position, parts[end:])
            add_factor(product.state, product.factors, parts, position, exponent)
        term += model[term].span
    return write_product(product, parts, True, assembler.draft) if product.state.coefficient else NO_ROOM


@subroutine
def assemble(assembler: Assembler, model: Array, is_final: bool) -> int:
    """Writes the model at the end of `assembler.tree`, and gives its start. It is empty if it cannot be written."""
    draft, link = assembler.draft, model[HEAD].op
    if link == PRODUCT:
        size = _write_powers(assembler, model)
    else:
        at = put(draft, 0, SQRT, 1) if link == ROOT else 0
        if link == RECIPROCAL:
            at = put_constant(draft, put(draft, 0, DIV, 2), 1.0)
        size = _write_sum(assembler.product, model, model[HEAD].value, draft[at:])
        if at:
            draft[0].span = at + size
    start = NO_ROOM if size == NO_ROOM else tidy(assembler.product, draft, is_final, assembler.tree)
    return len(assembler.tree) if start == NO_ROOM else start

"""A model as one ordinary tree."""

import math

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, as_int, kernel, subroutine
from asyncgp.problems.regression.terms._model import FIRST_TERM, LOGGED, head_of, term_of
from asyncgp.problems.regression.terms.links import PREFIX_SIZES, PREFIXES, PRODUCT
from asyncgp.trees._nodes import NODE, copy_nodes, copy_tree, measure_spans, put, put_constant
from asyncgp.trees._primitives import EXP, MUL, SUB
from asyncgp.trees.simplifying._products import NO_ROOM, Product, add_factor, start_product, write_product
from asyncgp.trees.simplifying._sums import add_addend, start_sum, write_sum
from asyncgp.trees.simplifying._tidying import tidy


@attrs.frozen(eq=False)
class Assembler(Bundle):
    """Scratch for writing a model as a tree."""

    product: Product
    parts: Array  # a copy of the model, and then new factors
    draft: Array
    tree: Array

    @classmethod
    def for_models(cls, room: int, primitives: int) -> "Assembler":
        return cls(Product.for_trees(4 * room, primitives), *(np.zeros(4 * room, NODE) for _ in range(3)))


@kernel
def _write_sum(product: Product, model: Array, offset: float, out: Array) -> int:
    """The plain terms and the offset. Gives the size, or NO_ROOM."""
    start_sum(product, offset)
    term = as_int(FIRST_TERM)
    while term < head_of(model).length:
        if term_of(model, term).form != LOGGED:
            add_addend(product, model, term + 1, term_of(model, term).weight)
        term += model[term].span
    return write_sum(product, model, True, out)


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
    exponential = as_int(head_of(model).length)
    size = _write_sum(product, model, 0.0, parts[exponential + 1 : exponential + len(parts) // 4])
    if size == NO_ROOM:
        return NO_ROOM
    start_product(product, math.exp(head_of(model).offset) * (-1.0 if head_of(model).is_negative else 1.0))
    if product.state.addends:
        put(parts, exponential, EXP, 1)
        parts[exponential].span = size + 1
        add_factor(product, parts, exponential, 1.0)
    term, end = as_int(FIRST_TERM), exponential + size + 1
    while term < head_of(model).length:
        if term_of(model, term).form == LOGGED:
            position, exponent = term + 1, term_of(model, term).weight
            is_odd, is_turned = exponent % 2.0 == 1.0, term_of(model, term).is_negative != 0 and exponent % 2.0 != 0.0
            # A sign goes wherever it costs no node.
            if is_odd and (product.state.coefficient < 0.0 if model[position].op == SUB else is_turned):
                product.state.coefficient, is_turned = -product.state.coefficient, not is_turned
            if is_turned:
                position, end = end, end + _write_negated(model, position, parts[end:])
            add_factor(product, parts, position, exponent)
        term += model[term].span
    return write_product(product, parts, True, assembler.draft) if product.state.coefficient else NO_ROOM


@subroutine
def assemble(assembler: Assembler, model: Array, is_final: bool) -> int:
    """Writes the model at the end of `assembler.tree`, and gives its start. It is empty if it cannot be written."""
    draft, link = assembler.draft, as_int(head_of(model).link)
    if link == PRODUCT:
        size = _write_powers(assembler, model)
    else:
        at = PREFIX_SIZES[link]
        copy_nodes(PREFIXES[link], 0, at, draft, 0)
        size = _write_sum(assembler.product, model, head_of(model).offset, draft[at:])
        if at and size != NO_ROOM:
            measure_spans(draft, at + size)
    start = NO_ROOM if size == NO_ROOM else tidy(assembler.product, draft, is_final, assembler.tree)
    return len(assembler.tree) if start == NO_ROOM else start

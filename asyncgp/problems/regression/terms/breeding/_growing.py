"""Adding terms to a model: inherited, changed or new."""

import math

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, as_int, kernel, record_type, subroutine
from asyncgp._jit._random import below, uniform
from asyncgp.problems.regression.terms._assembly import Assembler
from asyncgp.problems.regression.terms._model import (
    FIRST_TERM,
    LOGGED,
    PLAIN,
    add_terms,
    append_term,
    head_of,
    is_product,
    is_transcendental,
    start_model,
    term_of,
)
from asyncgp.problems.regression.terms.breeding._families import put_family
from asyncgp.problems.regression.terms.breeding._moves import move
from asyncgp.problems.regression.terms.breeding._mutator import (
    FEW_INPUTS,
    Mutator,
    draw_input,
    draw_operand,
    put_variable,
)
from asyncgp.problems.regression.terms.links import LINKS, PREFIX_SIZES, PREFIXES, PRODUCT
from asyncgp.trees._nodes import CONSTANT, copy_tree, measure_spans, put, put_constant
from asyncgp.trees._primitives import EXP, MUL
from asyncgp.trees.simplifying._products import NO_ROOM
from asyncgp.trees.simplifying._tidying import tidy
from asyncgp.trees.variation._create import create

OPERATORS = ("change", "sprout", "invent", "borrow", "remove", "multiply", "relink", "distil", "refit", "numeric")

# How one population mates. `Strategy` describes the fields.
MATING_RATES = record_type(
    operator_totals=(np.float64, len(OPERATORS) - 1),
    link_totals=(np.float64, len(LINKS)),
    term_size=np.int64,
    again=np.float64,
    attempts=np.int64,
    family=np.float64,
    retune=np.float64,
    worth_refining=np.float64,
)


@attrs.frozen(eq=False)
class Grower(Bundle):
    """All that is needed to give a model new terms."""

    mating: Record
    mutator: Mutator
    assembler: Assembler
    trees: Array  # scratch


@kernel
def _is_sensible(tree: Array) -> bool:
    """No function inside itself, no deep nests of them, none of constants alone, and no overflowed constant."""
    outer_end = inner_end = outer_op = 0
    for position in range(as_int(tree[0].span)):
        node = tree[position]
        if node.op == CONSTANT and not math.isfinite(node.value):
            return False
        if node.span == node.arity + 1 > 1 and tree[position + 1].op == tree[position + node.arity].op == CONSTANT:
            return False
        if is_transcendental(as_int(node.op)):
            if position >= outer_end:
                outer_end, outer_op = position + node.span, as_int(node.op)
            elif position < inner_end or node.op == outer_op:
                return False
            else:
                inner_end = position + node.span
    return True


@subroutine
def add_tree(grower: Grower, model: Array, tree: Array, limit: int) -> bool:
    """Adds the tree's parts to the model if they are within `limit` and make sense."""
    tidied, end = grower.trees[2], as_int(head_of(model).length)
    start = tidy(grower.mutator.product, tree, False, tidied)
    if start == NO_ROOM:
        return False
    add_terms(model, tidied[start:])
    term = end
    while term < head_of(model).length:
        if limit and (model[term].span - 1 > limit or not _is_sensible(model[term + 1 :])):
            head_of(model).length = end
        term += model[term].span
    return head_of(model).length > end


@subroutine
def unwrap(model: Array, term: int, out: Array) -> None:
    """The term as it acts on the link's terms: under a product, a plain term is an exponential."""
    is_exponential = is_product(model) and term_of(model, term).form == PLAIN
    copy_tree(model[term + 1 :], out[as_int(is_exponential) :])
    if is_exponential:
        put(out, 0, EXP, 1)
        out[0].span = model[term].span


@kernel
def _draw_family(grower: Grower, stream: Record, source: Array, term: int, donor: Array, out: Array) -> None:
    """A curve in an input or in a product of some. It may multiply the term that is being changed, or some inputs."""
    mutator, at = grower.mutator, 0
    has_several_inputs = mutator.rates.inputs > 1
    if below(stream, 2) and (has_several_inputs or term >= 0):
        if term >= 0:
            unwrap(source, term, out[1:])
        else:
            draw_operand(mutator, stream, donor, out[1:])
        at = put(out, 0, MUL, 2) + as_int(out[1].span)
    draw_operand(mutator, stream, donor, mutator.operand)
    if not has_several_inputs or mutator.operand[0].span > 7 or below(stream, 2):
        put_variable(mutator.operand, 0, draw_input(mutator, stream, donor))
    measure_spans(out, put_family(mutator, stream, mutator.operand, out, at))


@subroutine
def add_moved(grower: Grower, stream: Record, model: Array, source: Array, term: int, donor: Array) -> None:
    """Adds a changed copy of the source's term, or a new tree if `term` is negative."""
    mating, mutator = grower.mating, grower.mutator
    for _ in range(mating.attempts):
        tree, other, moves = grower.trees[0], grower.trees[1], 1
        if mating.family and uniform(stream) < mating.family:
            _draw_family(grower, stream, source, term, donor, tree)
            moves = 0
        elif term >= 0:
            unwrap(source, term, tree)
        elif below(stream, 8):
            draw_operand(mutator, stream, donor, tree)
            moves = below(stream, 3) + (is_product(model))
        else:
            create(mutator.grammar, stream, tree)
            moves = 0
        limit = max(mating.term_size, as_int(tree[0].span))
        while moves and uniform(stream) < mating.again:
            moves += 1
        for _ in range(2 * moves + 2):
            if moves and move(mutator, stream, tree, donor, False, other):
                tree, other, moves = other, tree, moves - 1
        if moves == 0 and add_tree(grower, model, tree, limit):
            return


@subroutine
def start_child(grower: Grower, stream: Record, model: Array, link: int) -> None:
    """A product always has powers of inputs on offer, since a new factor often needs them changed."""
    start_model(model, link)
    inputs, leaf, nothing = grower.mutator.rates.inputs, grower.trees[0], grower.trees[1]
    put_constant(nothing, 0, 0.0)
    for index in range((inputs if inputs <= FEW_INPUTS else 3) * (link == PRODUCT)):
        put_variable(leaf, 0, index if inputs <= FEW_INPUTS else draw_input(grower.mutator, stream, nothing))
        append_term(model, leaf, 0, LOGGED, False)


@kernel
def inherit(grower: Grower, model: Array, mother: Array, left_out: int, are_new: bool) -> None:
    term, has_all_powers = as_int(FIRST_TERM), grower.mutator.rates.inputs <= FEW_INPUTS
    while term < head_of(mother).length:
        if term != left_out and not (
            has_all_powers and term_of(mother, term).form == LOGGED and mother[term].span == 2
        ):
            append_term(model, mother, term + 1, as_int(term_of(mother, term).form), are_new)
        term += mother[term].span


@kernel
def add_whole(grower: Grower, model: Array, tree: Array) -> None:
    """Adds a whole formula, less the link if it has that at its root."""
    link = head_of(model).link
    root = PREFIX_SIZES[link]
    for position in range(PREFIX_SIZES[link]):
        root *= tree[position].op == PREFIXES[link, position].op
    add_tree(grower, model, tree[root:], 0)

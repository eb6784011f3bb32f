"""Breeding models. A mating changes one term as a rule, and scoring then prunes what does not earn its place."""

import math

import attrs
import numpy as np

from asyncgp._bundle import Bundle
from asyncgp._compile import Array, Record, as_int, kernel, record_type, subroutine
from asyncgp._random import below, uniform
from asyncgp.population._layout import CREATE, GIVEN, SWEEP, Population
from asyncgp.problems.terms import _model as layout
from asyncgp.problems.terms._assembly import Assembler, assemble
from asyncgp.problems.terms._model import (
    FIRST_TERM,
    HEAD,
    LOGGED,
    NOTES,
    PLAIN,
    PRODUCT,
    RECIPROCAL,
    ROOT,
    add_terms,
    append_term,
    count_terms,
    printed_at,
    start_model,
    term_at,
)
from asyncgp.problems.terms._moves import Mover, draw, draw_operand, move, put_variable
from asyncgp.trees._create import create
from asyncgp.trees._nodes import CONSTANT, copy_tree, measure_spans, put
from asyncgp.trees._primitives import DIV, EXP, MUL, SQRT
from asyncgp.trees._products import NO_ROOM, allows, tidy
from asyncgp.trees._variation import move_some_constants

OPERATORS = ("change", "sprout", "invent", "borrow", "remove", "multiply", "relink", "refit", "numeric")
CHANGE, SPROUT, INVENT, BORROW, REMOVE, MULTIPLY_ALL, RELINK, REFIT, NUMERIC = range(len(OPERATORS))

STYLE = record_type(
    operator_totals=(np.float64, NUMERIC),
    link_totals=(np.float64, 4),
    term_size=np.int64,
    nesting=np.int64,  # of the functions below
    nestable=np.int64,  # a bit for each opcode; a user's own primitives are never limited
    again=np.float64,  # the chance of one more move
)
_ATTEMPTS = 6
_MOST_POWERS = 10  # of inputs, offered to each product


@attrs.frozen(eq=False)
class TermBreeder(Bundle):
    style: Record
    mover: Mover
    assembler: Assembler
    trees: Array  # scratch

    def breed(self, genomes: Array, population: Population, cell: int) -> None:
        child, genome = population.individuals[cell], genomes[cell]
        breed_model(self, genomes, child, genome[: printed_at(genome)], genome[printed_at(genome) + 1 :])
        child.size = 1
        if genome[NOTES].arity != layout.SEED:
            for size in range(len(population.front)):
                stair = layout.stair_at(genome, size)
                stair.bar, stair.cost = population.front[size].bar, population.front[size].cost


@kernel
def _is_sensible(style: Record, tree: Array) -> bool:
    """No function inside itself, no deep nests of them, and no constant that has overflowed."""
    outer_end = inner_end = outer_op = 0
    for position in range(as_int(tree[0].span)):
        node = tree[position]
        if node.op == CONSTANT and not math.isfinite(node.value):
            return False
        if node.op < 64 and (style.nestable >> node.op) & 1:
            if position >= outer_end:
                outer_end, outer_op = position + node.span, as_int(node.op)
            elif style.nesting < 2 or position < inner_end or node.op == outer_op:
                return False
            else:
                inner_end = position + node.span
    return True


@subroutine
def _add_tree(breeder: TermBreeder, model: Array, tree: Array, limit: int) -> bool:
    """Adds the tree's parts to the model if they are within `limit` and make sense."""
    tidied, end = breeder.trees[2], as_int(model[HEAD].span)
    start = tidy(breeder.mover.product, tree, False, tidied)
    if start == NO_ROOM:
        return False
    add_terms(model, tidied[start:])
    term = end
    while term < model[HEAD].span:
        if limit and (model[term].span - 1 > limit or not _is_sensible(breeder.style, model[term + 1 :])):
            model[HEAD].span = end
        term += model[term].span
    return model[HEAD].span > end


@kernel
def _unwrap(model: Array, term: int, out: Array) -> None:
    """The term as it acts on the link's terms: under a product, a plain term is an exponential."""
    is_exponential = model[HEAD].op == PRODUCT and model[term].op == PLAIN
    copy_tree(model[term + 1 :], out[as_int(is_exponential) :])
    if is_exponential:
        put(out, 0, EXP, 1)
        out[0].span = model[term].span


@kernel
def _random_term(stream: Record, model: Array) -> int:
    """Powers of inputs are less likely than their number, since most are as they should be. -1 if there is none."""
    count, term = count_terms(model), -1
    for _ in range(3 * (count > 0)):
        term = term_at(model, below(stream, count))
        if model[term].op != LOGGED or model[term].span > 2:
            break
    return term


@subroutine
def _add_moved(breeder: TermBreeder, stream: Record, model: Array, source: Array, term: int, donor: Array) -> None:
    """Adds a changed copy of the source's term, or a new tree if `term` is negative."""
    style, mover = breeder.style, breeder.mover
    for _ in range(_ATTEMPTS):
        tree, other, moves = breeder.trees[0], breeder.trees[1], 1
        if term >= 0:
            _unwrap(source, term, tree)
        elif below(stream, 8):
            draw_operand(mover, stream, donor, tree)
            moves = below(stream, 3) + (model[HEAD].op == PRODUCT)
        else:
            create(mover.grammar, stream, tree)
            moves = 0
        limit = max(style.term_size, as_int(tree[0].span))
        while moves and uniform(stream) < style.again:
            moves += 1
        for _ in range(2 * moves + 2):
            if (
                moves
                and 2 * (tree[0].span + donor[0].span) + 8 < len(other)
                and move(mover, stream, tree, donor, other)
            ):
                tree, other, moves = other, tree, moves - 1
        if moves == 0 and _add_tree(breeder, model, tree, limit):
            return


@kernel
def _start(breeder: TermBreeder, stream: Record, model: Array, link: int) -> None:
    """A product always has powers of inputs on offer, since a new factor often needs them changed."""
    start_model(model, link)
    inputs, leaf = breeder.mover.habits.inputs, breeder.trees[0]
    for index in range(min(inputs, _MOST_POWERS if inputs <= _MOST_POWERS else 3) * (link == PRODUCT)):
        put_variable(leaf, 0, index if inputs <= _MOST_POWERS else below(stream, inputs))
        append_term(model, leaf, 0, LOGGED, False)


@kernel
def _inherit(breeder: TermBreeder, model: Array, mother: Array, left_out: int, are_new: bool) -> None:
    term, has_all_powers = as_int(FIRST_TERM), breeder.mover.habits.inputs <= _MOST_POWERS
    while term < mother[HEAD].span:
        if term != left_out and not (has_all_powers and mother[term].op == LOGGED and mother[term].span == 2):
            append_term(model, mother, term + 1, as_int(mother[term].op), are_new)
        term += mother[term].span


@kernel
def _add_whole(breeder: TermBreeder, model: Array, tree: Array) -> None:
    """Adds a whole formula, less the link if it has that at its root."""
    link, root = model[HEAD].op, 0
    if link == ROOT and tree[0].op == SQRT:
        root = 1
    elif link == RECIPROCAL and tree[0].op == DIV and tree[1].op == CONSTANT:
        root = 2
    _add_tree(breeder, model, tree[root:], 0)


@kernel
def _multiply_all(breeder: TermBreeder, stream: Record, model: Array, mother: Array, donor: Array) -> None:
    mover, tree = breeder.mover, breeder.trees[0]
    draw_operand(mover, stream, donor, mover.operand)
    op = DIV if allows(mover.product, DIV) and below(stream, 2) else MUL
    if mother[HEAD].value:
        copy_tree(mover.operand, tree[2:])
        put(tree, 0, op, 2)
        put(tree, 1, CONSTANT, 0)
        tree[0].span, tree[1].value = 2 + mover.operand[0].span, 1.0
        _add_tree(breeder, model, tree, breeder.style.term_size)
    term = as_int(FIRST_TERM)
    while term < mother[HEAD].span:
        span = as_int(mother[term].span)
        copy_tree(mother[term + 1 :], tree[put(tree, 0, op, 2) :])
        copy_tree(mover.operand, tree[span:])
        measure_spans(tree, span + mover.operand[0].span)
        _add_tree(breeder, model, tree, max(breeder.style.term_size, span))
        term += span


@kernel
def _mate(breeder: TermBreeder, stream: Record, model: Array, mother: Array, father: Array) -> int:
    operator, link = draw(stream, breeder.style.operator_totals), as_int(mother[HEAD].op)
    term, fathers = _random_term(stream, mother), _random_term(stream, father)
    donor = breeder.trees[3]
    if term >= 0 and below(stream, 2):
        copy_tree(mother[term_at(mother, below(stream, count_terms(mother))) + 1 :], donor)
    elif fathers >= 0:
        copy_tree(father[fathers + 1 :], donor)
    else:
        put_variable(donor, 0, 0)
    if term < 0 or (operator == BORROW and fathers < 0) or (operator == MULTIPLY_ALL and link == PRODUCT):
        operator = INVENT
    if operator == RELINK:
        link = draw(stream, breeder.style.link_totals)
        operator = RELINK if link != mother[HEAD].op else CHANGE

    _start(breeder, stream, model, link)
    model[NOTES].value = math.inf if operator == RELINK else mother[NOTES].value
    if operator == RELINK:
        tree = breeder.assembler.tree[assemble(breeder.assembler, mother, False) :]
        if len(tree):
            _add_whole(breeder, model, tree)
    elif operator == MULTIPLY_ALL:
        _multiply_all(breeder, stream, model, mother, donor)
    else:
        _inherit(breeder, model, mother, term if operator == CHANGE or operator == REMOVE else -1, operator == REFIT)
    inherited = as_int(model[HEAD].span)
    if operator == BORROW:
        _unwrap(father, fathers, breeder.trees[0])
        _add_tree(breeder, model, breeder.trees[0], 0)
    elif operator == CHANGE or operator == SPROUT or operator == INVENT:
        _add_moved(breeder, stream, model, mother, -1 if operator == INVENT else term, donor)
    if operator == CHANGE or operator == SPROUT or operator == INVENT or operator == BORROW:
        model[NOTES].span = max(0, model[HEAD].span - inherited - (operator == CHANGE) * mother[term].span)
    return operator


@subroutine
def breed_model(breeder: TermBreeder, genomes: Array, child: Record, model: Array, formula: Array) -> None:
    stream, is_seed = child.stream, child.origin == GIVEN and model[NOTES].arity == layout.SEED
    model[NOTES].arity, model[NOTES].value = layout.SEED if is_seed else layout.BRED, math.inf
    model[NOTES].span = 0
    if is_seed:
        _start(breeder, stream, model, as_int(model[HEAD].op))
        _add_whole(breeder, model, formula)
    elif child.origin == GIVEN or child.origin == SWEEP:
        # Its constants suit another basis, or are about to be moved.
        mother = breeder.trees[3]
        copy_tree(model if child.origin == GIVEN else genomes[child.mother], mother)
        _start(breeder, stream, model, as_int(mother[HEAD].op))
        _inherit(breeder, model, mother, -1, True)
        term = as_int(FIRST_TERM)
        while child.origin == SWEEP and term < model[HEAD].span:
            child.operator = NUMERIC
            move_some_constants(breeder.mover.grammar, stream, model[term + 1 :], 1.0, model[term + 1 :])
            term += model[term].span
    elif child.origin == CREATE:
        _start(breeder, stream, model, draw(stream, breeder.style.link_totals))
        put_variable(breeder.trees[3], 0, 0)
        for _ in range(below(stream, 3) + (model[HEAD].op != PRODUCT)):
            _add_moved(breeder, stream, model, model, -1, breeder.trees[3])
    else:
        child.operator = _mate(breeder, stream, model, genomes[child.mother], genomes[child.father])

"""Breeding models. A mating changes one term as a rule, and scoring then prunes what does not earn its place."""

import math

import attrs

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp._jit._random import below, uniform
from asyncgp.population._layout import CREATE, GIVEN, SWEEP, Population
from asyncgp.problems.regression.terms._assembly import assemble
from asyncgp.problems.regression.terms._model import (
    BRED,
    FIRST_TERM,
    LOGGED,
    MOST_HARSHNESS,
    SEED,
    append_term,
    count_terms,
    front_at,
    head_of,
    is_product,
    notes_of,
    printed_at,
    stair_at,
    term_at,
    term_of,
)
from asyncgp.problems.regression.terms.breeding._growing import (
    OPERATORS,
    Grower,
    add_moved,
    add_tree,
    add_whole,
    inherit,
    start_child,
    unwrap,
)
from asyncgp.problems.regression.terms.breeding._moves import move
from asyncgp.problems.regression.terms.breeding._mutator import draw, draw_operand, draw_part, put_variable
from asyncgp.problems.regression.terms.links import PRODUCT
from asyncgp.trees._nodes import CONSTANT, copy_tree, measure_spans, put
from asyncgp.trees._primitives import DIV, MUL
from asyncgp.trees.simplifying._digits import nearest_simple
from asyncgp.trees.simplifying._products import allows
from asyncgp.trees.variation._variation import move_some_constants

CHANGE, SPROUT, INVENT, BORROW, REMOVE, MULTIPLY_ALL, RELINK, DISTIL, REFIT, NUMERIC = range(len(OPERATORS))


@attrs.frozen(eq=False)
class TermBreeder(Grower):
    """Breeds one population's models, inside kernels."""

    def breed(self, genomes: Array, population: Population, cell: int) -> None:
        child, genome = population.individuals[cell], genomes[cell]
        breed_model(self, genomes, child, genome[: front_at(len(genome))], genome[printed_at(len(genome)) + 1 :])
        child.size = 1
        copy_front(population, genome)


@kernel
def copy_front(population: Population, genome: Array) -> None:
    if notes_of(genome).state != SEED:
        for size in range(len(population.front)):
            stair = stair_at(genome, size)
            stair.bar, stair.cost = population.front[size].bar, population.front[size].cost


@kernel
def _random_term(stream: Record, model: Array) -> int:
    """Powers of inputs are less likely than their number, since most are as they should be. -1 if there is none."""
    count, term = count_terms(model), -1
    for _ in range(3 * (count > 0)):
        term = term_at(model, below(stream, count))
        if term_of(model, term).form != LOGGED or model[term].span > 2:
            break
    return term


@kernel
def _multiply_all(breeder: TermBreeder, stream: Record, model: Array, mother: Array, donor: Array) -> None:
    mutator, tree = breeder.mutator, breeder.trees[0]
    draw_operand(mutator, stream, donor, mutator.operand)
    op = DIV if allows(mutator.product, DIV) and below(stream, 2) else MUL
    if head_of(mother).offset:
        copy_tree(mutator.operand, tree[2:])
        put(tree, 0, op, 2)
        put(tree, 1, CONSTANT, 0)
        tree[0].span, tree[1].value = 2 + mutator.operand[0].span, 1.0
        add_tree(breeder, model, tree, breeder.mating.term_size)
    term = as_int(FIRST_TERM)
    while term < head_of(mother).length:
        span = as_int(mother[term].span)
        copy_tree(mother[term + 1 :], tree[put(tree, 0, op, 2) :])
        copy_tree(mutator.operand, tree[span:])
        measure_spans(tree, span + mutator.operand[0].span)
        add_tree(breeder, model, tree, max(breeder.mating.term_size, span))
        term += span


@kernel
def _distil(breeder: TermBreeder, stream: Record, model: Array, mother: Array, donor: Array) -> None:
    """A pile of terms often holds the right argument. This drops most of them, and tries another function of it."""
    term, tree, other = as_int(FIRST_TERM), breeder.trees[0], breeder.trees[1]
    while term < head_of(mother).length and head_of(model).link == head_of(mother).link:
        if below(stream, 2) if mother[term].span < 6 else below(stream, 6) == 0:
            append_term(model, mother, term + 1, as_int(term_of(mother, term).form), False)
        term += mother[term].span
    if not (draw_part(breeder.mutator, stream, donor, tree) or draw_part(breeder.mutator, stream, donor, tree)):
        copy_tree(donor, tree)
    for _ in range(1 + (below(stream, 3) == 0)):
        if move(breeder.mutator, stream, tree, donor, True, other):
            tree, other = other, tree
    add_tree(breeder, model, tree, breeder.mating.term_size)


@kernel
def _snap_all(model: Array, reach: float) -> None:
    """Constants that stand in for each other can be made simple only together."""
    for node in model[FIRST_TERM : head_of(model).length]:
        if node.op == CONSTANT and abs(node.value - nearest_simple(node.value)) < reach:
            node.value = nearest_simple(node.value)


@kernel
def _mate(breeder: TermBreeder, stream: Record, model: Array, mother: Array, father: Array) -> int:
    operator, link = draw(stream, breeder.mating.operator_totals), as_int(head_of(mother).link)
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
        link = draw(stream, breeder.mating.link_totals)
        operator = RELINK if link != head_of(mother).link else CHANGE
    elif operator == DISTIL and below(stream, 2):
        link = draw(stream, breeder.mating.link_totals)

    start_child(breeder, stream, model, link)
    notes_of(model).share_left = notes_of(mother).share_left
    if operator == DISTIL:
        notes_of(model).share_left = max(notes_of(mother).share_left, breeder.mating.worth_refining)
        _distil(breeder, stream, model, mother, donor)
    elif operator == RELINK:
        notes_of(model).share_left = math.inf
        tree = breeder.assembler.tree[assemble(breeder.assembler, mother, False) :]
        if len(tree):
            add_whole(breeder, model, tree)
        if below(stream, 4):
            notes_of(model).share_left = notes_of(mother).share_left
            add_moved(breeder, stream, model, mother, -1, donor)
    elif operator == MULTIPLY_ALL:
        _multiply_all(breeder, stream, model, mother, donor)
    else:
        are_tuned = operator == REFIT or (breeder.mating.retune > 0.0 and uniform(stream) < breeder.mating.retune)
        inherit(breeder, model, mother, term if operator == CHANGE or operator == REMOVE else -1, are_tuned)
    inherited = as_int(head_of(model).length)
    if operator == REFIT:
        _snap_all(model, math.exp(-3.0 - 10.0 * uniform(stream)))
        # Harsher pruning gives the front its shorter formulas.
        notes_of(model).harshness = below(stream, MOST_HARSHNESS)
    elif operator == BORROW:
        unwrap(father, fathers, breeder.trees[0])
        add_tree(breeder, model, breeder.trees[0], 0)
    elif operator == CHANGE or operator == SPROUT or operator == INVENT:
        add_moved(breeder, stream, model, mother, -1 if operator == INVENT else term, donor)
    if operator == CHANGE or operator == SPROUT or operator == INVENT or operator == BORROW:
        notes_of(model).nodes_added = head_of(model).length - inherited
    notes_of(model).nodes_removed = mother[term].span if operator == CHANGE or operator == REMOVE else 0
    return operator


@subroutine
def breed_model(breeder: TermBreeder, genomes: Array, child: Record, model: Array, formula: Array) -> None:
    stream, is_seed = child.stream, child.origin == GIVEN and notes_of(model).state == SEED
    notes_of(model).state, notes_of(model).share_left = SEED if is_seed else BRED, math.inf
    notes_of(model).nodes_added = notes_of(model).nodes_removed = notes_of(model).harshness = 0
    if is_seed:
        start_child(breeder, stream, model, as_int(head_of(model).link))
        add_whole(breeder, model, formula)
    elif child.origin == GIVEN or child.origin == SWEEP:
        # Its constants suit another sample, or are about to be moved.
        mother = breeder.trees[3]
        copy_tree(model if child.origin == GIVEN else genomes[child.mother], mother)
        start_child(breeder, stream, model, as_int(head_of(mother).link))
        inherit(breeder, model, mother, -1, True)
        term = as_int(FIRST_TERM)
        while child.origin == SWEEP and term < head_of(model).length:
            child.operator = NUMERIC
            move_some_constants(breeder.mutator.grammar, stream, model[term + 1 :], 1.0, model[term + 1 :])
            term += model[term].span
    elif child.origin == CREATE:
        start_child(breeder, stream, model, draw(stream, breeder.mating.link_totals))
        put_variable(breeder.trees[3], 0, 0)
        for _ in range(below(stream, 3) + (not is_product(model))):
            add_moved(breeder, stream, model, model, -1, breeder.trees[3])
    else:
        child.operator = _mate(breeder, stream, model, genomes[child.mother], genomes[child.father])

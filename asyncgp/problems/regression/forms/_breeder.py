"""Breeding a form's unknown functions. A mating changes one of them, by the default search's own moves."""

import math

import attrs

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp._jit._random import below, uniform
from asyncgp.population._layout import CREATE, GIVEN, MATE, Population
from asyncgp.problems.regression.forms._genome import (
    ACTIVE,
    FIT_ACTIVE,
    FIT_ALL,
    KEY,
    NAMED,
    POLISH_FIRST,
    TASK,
    Layout,
    copy_form,
    model_at,
    number_at,
)
from asyncgp.problems.regression.terms._finishing import free_constants
from asyncgp.problems.regression.terms._model import BRED, FIRST_TERM, SEED, head_of, is_product, notes_of, term_of
from asyncgp.problems.regression.terms.breeding._breeder import NUMERIC, REFIT, TermBreeder, breed_model, copy_front
from asyncgp.trees._nodes import copy_tree

# The shares of matings that take a factor or an offset out of a function, and that draw a named constant afresh.
_SHARE_NORMALISED, _SHARE_REDRAWN = 0.01, 0.005


@attrs.frozen(eq=False)
class FormBreeder(Bundle):
    """Breeds one population of a form, inside kernels."""

    layout: Layout
    breeders: tuple[TermBreeder, ...]  # for each function, with repeats up to the most that a form may have
    starts: Array  # genomes, from which a founder takes all but one function
    guesses: Array  # draws by named constants
    parents: Array  # scratch for two models

    def breed(self, genomes: Array, population: Population, cell: int) -> None:
        child, genome = population.individuals[cell], genomes[cell]
        _breed_form(self, genomes, child, genome)
        child.size = 1
        copy_front(population, genome[: self.layout.shape.length])


@kernel
def _normalise(stream: Record, model: Array) -> None:
    """In f(x)*g(z) or f(x) + c, another part can do the work of f's factor or offset, and so save two nodes."""
    head = head_of(model)
    if is_product(model) or head.length == FIRST_TERM or below(stream, 2):
        head.offset, head.is_negative = 0.0, 0
        return
    term, unit = as_int(FIRST_TERM), term_of(model, FIRST_TERM).weight
    head.offset /= unit
    while term < head.length:
        term_of(model, term).weight /= unit
        term += model[term].span


@kernel
def _breed_function(breeder: FormBreeder, genomes: Array, child: Record, model: Array, function: int) -> None:
    mother, father = child.mother, child.father
    copy_tree(model, breeder.parents[0])
    if child.origin == MATE:
        copy_tree(genomes[father][model_at(breeder.layout, function)], breeder.parents[1])
    child.mother, child.father = 0, 1
    breed_model(breeder.breeders[function], breeder.parents, child, model, model)
    child.mother, child.father = mother, father


@subroutine
def _breed_form(breeder: FormBreeder, genomes: Array, child: Record, genome: Array) -> None:
    layout, shape, stream = breeder.layout, breeder.layout.shape, child.stream
    task, key = genome[number_at(TASK)], genome[number_at(KEY)]
    if child.origin == GIVEN:
        notes_of(genome).state = SEED if notes_of(genome).state == SEED else BRED
        task.value, key.value = FIT_ALL, math.inf
        return
    is_founder = child.origin == CREATE
    copy_form(
        layout, breeder.starts[below(stream, len(breeder.starts))] if is_founder else genomes[child.mother], genome
    )
    active, chance = below(stream, shape.functions), uniform(stream) if child.origin == MATE else 1.0
    notes_of(genome).state, genome[number_at(ACTIVE)].value, task.value = BRED, active, FIT_ACTIVE
    model, anchor = genome[model_at(layout, active)], genome[model_at(layout, shape.functions)]
    if chance < _SHARE_NORMALISED and shape.functions + shape.constants > 1:
        other = below(stream, shape.functions)
        _normalise(stream, genome[model_at(layout, other)])
        child.operator, task.value = REFIT, POLISH_FIRST if other == active else FIT_ACTIVE
    elif chance < _SHARE_NORMALISED + _SHARE_REDRAWN and shape.constants:
        index, child.operator = below(stream, shape.constants), NUMERIC
        genome[number_at(NAMED + index)].value = breeder.guesses[below(stream, len(breeder.guesses)), index]
    else:
        copy_tree(model, anchor)
        _breed_function(breeder, genomes, child, model, active)
        return
    free_constants(model)
    copy_tree(model, anchor)
    notes_of(model).share_left = key.value = math.inf

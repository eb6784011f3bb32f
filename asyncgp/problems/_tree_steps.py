"""Breeding and scoring single trees.

A genome is two header nodes, for the scale and the offset, and then the tree. A header's `span` is the number of
nodes that it adds to the printed formula: 2 if it is in use, and otherwise 0.
"""

import math
from typing import NamedTuple

import numpy as np

from asyncgp._compile import Array, Record, as_int, kernel, record_type
from asyncgp._random import below
from asyncgp.population._layout import CREATE, MATE, SWEEP, Population
from asyncgp.problems._scaling import Fit, cost_of_tree, polish
from asyncgp.trees._breeding import NUMERIC
from asyncgp.trees._create import create
from asyncgp.trees._evaluate import Workspace
from asyncgp.trees._grammar import Grammar
from asyncgp.trees._nodes import depth_of
from asyncgp.trees._variation import move_some_constants, vary

SCALE, OFFSET, BODY = range(3)

FACTS = record_type(
    rows=np.int64,
    may_scale=np.bool_,
    may_offset=np.bool_,
    logarithmic=np.bool_,  # the cost is log2(1 + loss)
    loss_per_cost=np.float64,
    rough_floor=np.float64,  # float32 cannot rank costs below this
    noise=np.float64,  # nor can float64, below this
    slack=np.float64,  # how far rounding a constant may move a model within its intervals
    size_charge=np.float64,
)

# The front needs the bare forms too, so one child in this many goes without a scale, an offset or both.
_BARE_FORMS_IN = 24


@kernel
def _choose_form(grammar: Grammar, facts: Record, stream: Record, genome: Array) -> None:
    room = (grammar.rules.max_size - genome[BODY].span) // 2
    if genome[BODY].span + 1 > grammar.rules.max_depth:
        room = min(room, grammar.rules.max_depth - depth_of(genome[BODY:], grammar.levels))
    draw = below(stream, _BARE_FORMS_IN)
    has_scale = facts.may_scale and room > 0 and draw > 1
    has_offset = facts.may_offset and room > has_scale and draw != 0 and draw != 2
    genome[SCALE].span, genome[OFFSET].span = 2 * has_scale, 2 * has_offset


@kernel
def printed_size(genome: Array) -> int:
    if genome[SCALE].span and genome[SCALE].value == 0.0:
        return 1
    return as_int(genome[SCALE].span) + genome[OFFSET].span + genome[BODY].span


class TreeBreeder(NamedTuple):
    grammar: Grammar
    facts: Record

    def breed(self, genomes: Array, population: Population, cell: int) -> None:
        grammar, facts = self
        child, genome = population.individuals[cell], genomes[cell]
        if child.origin == CREATE:
            create(grammar, child.stream, genome[BODY:])
        elif child.origin == MATE or child.origin == SWEEP:
            mother, father = genomes[child.mother, BODY:], genomes[child.father, BODY:]
            loss = child.mother_cost * facts.loss_per_cost
            if facts.logarithmic and grammar.rules.step_by_loss:
                loss = math.expm1(loss * math.log(2.0))
            if child.origin == MATE:
                child.operator = vary(grammar, child.stream, mother, father, loss, genome[BODY:])
            else:
                child.operator = NUMERIC
                move_some_constants(grammar, child.stream, mother, loss, genome[BODY:])
        genome[SCALE].span = genome[OFFSET].span = 0
        if facts.may_scale or facts.may_offset:
            _choose_form(grammar, facts, child.stream, genome)
        genome[SCALE].value, genome[OFFSET].value = 1.0, 0.0
        child.size = printed_size(genome)


class TreeScorer(NamedTuple):
    rough: Record
    exact: Record
    workspace: Workspace
    fit: Fit

    def score(self, genome: Array, child: Record) -> None:
        """Scores roughly, and again exactly if the child may reach the front or float32 cannot rank it."""
        view, fit, facts = self.rough, self.fit, self.fit.facts
        has_scale, has_offset = genome[SCALE].span > 0, genome[OFFSET].span > 0
        child.work, child.cost, child.estimate = 0, math.nan, math.nan
        while True:
            cost = cost_of_tree(genome[BODY:], view, self.workspace, fit, has_scale, has_offset)
            child.work += genome[BODY].span * facts.rows
            # The rough figure stands if it is near, so that copies of this child tie with it.
            if child.estimate < facts.rough_floor or not cost * (1.0 - 1e-4) <= child.estimate:
                child.estimate = cost
            if not view.table.single or (cost >= child.bar and cost >= facts.rough_floor):
                break
            view = self.exact

        if not view.table.single and not (has_scale or has_offset):
            child.cost = cost
        elif not view.table.single and min(cost, child.estimate) < math.inf and child.estimate <= child.bar:
            child.cost = polish(view, fit, has_scale, has_offset, cost)
            genome[SCALE].value, genome[OFFSET].value = fit.sums[0].scale, fit.sums[0].offset
            genome[SCALE].span *= genome[SCALE].value != 1.0
            genome[OFFSET].span *= genome[OFFSET].value != 0.0
            child.size = printed_size(genome)
        child.key = child.estimate
        if facts.size_charge:
            child.key += (abs(child.estimate) + facts.noise) * facts.size_charge * child.size

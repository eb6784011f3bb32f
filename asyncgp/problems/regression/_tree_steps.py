"""Breeding and scoring single trees."""

import math
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, Record, record_type
from asyncgp.population._layout import CREATE, MATE, SWEEP, Population
from asyncgp.problems.regression._measuring import Meter, cost_of_tree
from asyncgp.problems.regression.constraints._gate import breach, is_guarded, keeps
from asyncgp.trees.evaluation._evaluate import Workspace
from asyncgp.trees.evaluation._subtree_memo import SubtreeMemo, abridge
from asyncgp.trees.variation._breeding import NUMERIC
from asyncgp.trees.variation._create import create
from asyncgp.trees.variation._grammar import Grammar
from asyncgp.trees.variation._variation import move_some_constants, vary

FACTS = record_type(
    logarithmic=np.bool_,  # the cost is log2(1 + loss)
    loss_per_cost=np.float64,
    rough_floor=np.float64,  # float32 cannot rank costs below this
    noise=np.float64,  # nor can float64, below this
    baseline=np.float64,  # the lowest that the cost can be
    size_charge=np.float64,
)
_KEY_IN_BREACH = 1e200  # ranks a tree that breaks a constraint behind all that keep them


class TreeBreeder(NamedTuple):
    """Breeds single trees, inside kernels."""

    grammar: Grammar
    facts: Record

    def breed(self, genomes: Array, population: Population, cell: int) -> None:
        grammar, facts = self
        child, tree = population.individuals[cell], genomes[cell]
        if child.origin == CREATE:
            create(grammar, child.stream, tree)
        elif child.origin == MATE or child.origin == SWEEP:
            mother, father = genomes[child.mother], genomes[child.father]
            loss = child.mother_cost * facts.loss_per_cost
            if facts.logarithmic and grammar.rules.step_by_loss:
                loss = math.expm1(loss * math.log(2.0))
            if child.origin == MATE:
                child.operator = vary(grammar, child.stream, mother, father, loss, tree)
            else:
                child.operator = NUMERIC
                move_some_constants(grammar, child.stream, mother, loss, tree)
        child.size = tree[0].span


class TreeScorer(NamedTuple):
    """Scores single trees, inside kernels."""

    rough: Record
    exact: Record
    workspace: Workspace
    memo: SubtreeMemo  # of the rough view
    meter: Meter
    facts: Record
    gate: Array

    def score(self, tree: Array, child: Record) -> None:
        """Scores roughly, and again exactly if the child may reach the front or float32 cannot rank it."""
        view, facts = self.rough, self.facts
        child.work, child.estimate = 0, math.nan
        to_run = tree
        if len(self.memo.columns):
            abridge(self.memo, tree, view.table, self.workspace)
            to_run = self.memo.abridged
        while True:
            cost = cost_of_tree(to_run, view, self.workspace, self.meter)
            child.work += tree[0].span * view.rows
            # The rough figure stands if it is near, so that copies of this child tie with it.
            if child.estimate < facts.rough_floor or not cost * (1.0 - 1e-4) <= child.estimate:
                child.estimate = cost
            if not view.table.single or (cost >= child.bar and cost >= facts.rough_floor):
                break
            view, to_run = self.exact, tree
        child.cost, child.key = math.nan if view.table.single else cost, child.estimate
        if facts.size_charge:
            child.key += (abs(child.estimate - facts.baseline) + facts.noise) * facts.size_charge * child.size
        if is_guarded(self.gate) and child.key < math.inf:
            # Only one that may reach the front is worth a proof.
            share, is_ahead = breach(self.gate, tree), child.cost < child.bar
            if share or (is_ahead and not keeps(self.gate, tree)):
                child.key, is_ahead = _KEY_IN_BREACH * (1.0 + share), False
            child.cost = child.cost if is_ahead else math.nan

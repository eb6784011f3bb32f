"""Breeding and scoring models that belong to different bases, inside kernels.

Basis 0 is the user's own variables. A model is bred and fitted in its own basis, but its formula is printed in the
user's variables, and has its size and its cost there.
"""

import math

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, as_int, entry, kernel, read_as, record_type, subroutine
from asyncgp._jit._random import below
from asyncgp.population._layout import CREATE, GIVEN, Population
from asyncgp.problems._kind import breed, score
from asyncgp.problems.regression.constraints._gate import keeps
from asyncgp.problems.regression.terms._assembly import assemble
from asyncgp.problems.regression.terms._constraints import is_allowed
from asyncgp.problems.regression.terms._finishing import cost_on
from asyncgp.problems.regression.terms._model import BRED, PRINTED, front_at, notes_of, printed_at, stair_at
from asyncgp.problems.regression.terms._scoring import TermScorer
from asyncgp.problems.regression.terms._settings import MAIN
from asyncgp.problems.regression.terms.breeding._breeder import TermBreeder
from asyncgp.problems.regression.units._balancing import Balancer, balance
from asyncgp.trees._nodes import copy_tree
from asyncgp.trees._substitution import Substitution, substitute
from asyncgp.trees.simplifying._products import NO_ROOM, Product
from asyncgp.trees.simplifying._tidying import tidy

BASES = 4  # every bundle of a class must hold as many
# A model's head, which has a spare byte for its basis.
TAG = record_type(before=np.uint32, basis=np.uint8, after=(np.uint8, 11))
RULES = record_type(constant_units=np.bool_)
# Where constants may carry no unit: the nodes that an island charges for one that does, and the key that keeps such a
# model from outlasting any sound one in the saved population.
_NODES_FOR_A_UNIT, _UNSOUND = 2.0, 1e6


@subroutine
def restate(substitution: Substitution, product: Product, formula: Array, draft: Array, out: Array) -> int:
    """Writes the whole formula at the end of `out`, and gives its start. It is empty if there is no room."""
    start = tidy(product, draft, True, out) if substitute(substitution, formula, draft) > 0 else NO_ROOM
    return len(out) if start == NO_ROOM else start


restate_tree = entry(restate)


@kernel
def _tag(genome: Array) -> Record:
    return read_as(genome[0], TAG)


@attrs.frozen(eq=False)
class UnitsBreeder(Bundle):
    """Breeds each child in its mother's basis."""

    breeders: tuple[TermBreeder, ...]
    ratios: Array  # of each basis's costs to the user's
    founders: Array  # the bases that new models are drawn from

    def breed(self, genomes: Array, population: Population, cell: int) -> None:
        child, genome = population.individuals[cell], genomes[cell]
        if child.origin == CREATE:
            basis = self.founders[below(child.stream, len(self.founders))]
        elif child.origin == GIVEN:
            basis = as_int(_tag(genome).basis)
        else:
            basis = as_int(_tag(genomes[child.mother]).basis)
            if child.father >= 0 and _tag(genomes[child.father]).basis != basis:
                child.father = child.mother
        breed(self.breeders[basis], genomes, population, cell)
        _tag(genome).basis = basis
        for size in range(len(population.front) * (self.ratios[basis] != 1.0)):
            stair = stair_at(genome, size)
            stair.bar, stair.cost = stair.bar * self.ratios[basis], stair.cost * self.ratios[basis]


@attrs.frozen(eq=False)
class UnitsScorer(Bundle):
    """Scores each model in its own basis, and lets only sound formulas be printed."""

    scorers: tuple[TermScorer, ...]
    ratios: Array
    substitutions: tuple[Substitution, ...]
    balancer: Balancer
    rules: Record

    def score(self, genome: Array, child: Record) -> None:
        basis = as_int(_tag(genome).basis)
        score(self.scorers[basis], genome, child)
        child.estimate /= self.ratios[basis]
        if notes_of(genome).state == PRINTED:
            _print_whole(self, basis, genome, child)
        if basis == 0 and not self.rules.constant_units:
            _charge_for_units(self, genome, child)


@subroutine
def _print_whole(scorer: UnitsScorer, basis: int, genome: Array, child: Record) -> None:
    own, balancer, printed = scorer.scorers[0], scorer.balancer, genome[printed_at(len(genome)) + 1 :]
    assembler, tree = own.assembler, printed
    if basis:
        tree = assembler.tree[
            restate(scorer.substitutions[basis], assembler.product, printed, assembler.draft, assembler.tree) :
        ]
    size = balance(balancer, tree) if len(tree) and tree[0].span <= len(balancer.natural) else 0
    is_sound = scorer.rules.constant_units or balancer.state.dimensional_constants == 0
    is_sound = is_sound and size > 0 and is_allowed(own.constraints, balancer.tree[:size])
    if not (is_sound and keeps(own.constraints.gate, balancer.tree)):
        notes_of(genome).state, child.cost = BRED, math.nan
        return
    copy_tree(balancer.tree, printed)
    child.size = size
    if basis:
        child.cost = cost_on(own.workspace, own.all_rows, printed)
        child.work += size * own.all_rows.rows


@subroutine
def _charge_for_units(scorer: UnitsScorer, genome: Array, child: Record) -> None:
    own, balancer = scorer.scorers[0], scorer.balancer
    tree = own.assembler.tree[assemble(own.assembler, genome[: front_at(len(genome))], True) :]
    if not 0 < len(tree) <= len(balancer.natural):
        child.key = math.inf
        return
    balance(balancer, tree)
    count = balancer.state.dimensional_constants
    child.key += count * _NODES_FOR_A_UNIT * own.samples[child.sample].charge
    if count and child.sample == MAIN:
        child.key += _UNSOUND
        if not child.cost < math.inf:  # it must not raise the bar for sound models
            child.tried_at = 0

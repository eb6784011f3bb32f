"""Finishing a model that may reach the front: a fit on many rows, short constants, and its cost on all rows."""

import math

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, as_int, kernel, record_type, subroutine
from asyncgp.problems.regression._measuring import cost_of_tree
from asyncgp.problems.regression.terms._assembly import Assembler, assemble
from asyncgp.problems.regression.terms._caution import risk_of_whole
from asyncgp.problems.regression.terms._desk import Desk
from asyncgp.problems.regression.terms._fitting import Fit, fit_model
from asyncgp.problems.regression.terms._model import (
    FIRST_TERM,
    HEAD,
    NOTES,
    PRINTED,
    SEED,
    SUM,
    appraise,
    printed_at,
    stair_at,
)
from asyncgp.problems.regression.terms._samples import GLANCE, JUDGE, MAIN
from asyncgp.trees._nodes import CONSTANT, copy_tree, depth_of
from asyncgp.trees.evaluation._machine import CALL_OUT
from asyncgp.trees.simplifying._digits import to_digits
from asyncgp.trees.simplifying._products import NO_ROOM, allows
from asyncgp.trees.simplifying._tidying import tidy

FINISH = record_type(
    max_depth=np.int64,
    baseline=np.float64,  # a cost on all rows is this plus the excess, which is all that a sample measures
    sampling_error=np.float64,  # how far the judge's cost may lie above the cost on all rows, as a share
)
# How much worse than the front a model may look before its final fit.
_GLANCE_SLACK = 0.15
# How much of its cost a formula may give up for shorter constants.
_ROUNDING_SLACK = 2e-4
_MOST_DIGITS = 15


@attrs.frozen(eq=False)
class Finisher(Bundle):
    desk: Desk
    bases: Array
    frames: Array  # by basis and link
    all_rows: Record
    finish: Record
    assembler: Assembler
    trial: Array
    spare: Array
    levels: Array


@kernel
def fit_on(finisher: Finisher, basis: int, model: Array, goal: float) -> Fit:
    return fit_model(
        finisher.desk, finisher.bases[basis], finisher.frames[basis, model[HEAD].op], model, finisher.spare, goal
    )


@subroutine
def cost_on(desk: Desk, view: Record, tree: Array) -> float:
    desk.state.work += tree[0].span * view.rows
    return cost_of_tree(tree, view, desk.workspace, desk.meter)


@kernel
def above(cost: float, share: float) -> float:
    return cost * (1.0 + math.copysign(share, cost))


@kernel
def fits_limits(finisher: Finisher, tree: Array) -> bool:
    for node in tree:
        if node.op < CALL_OUT and not allows(finisher.assembler.product, as_int(node.op)):
            return False
    return (
        0 < len(tree) <= finisher.desk.state.max_size and depth_of(tree, finisher.levels) <= finisher.finish.max_depth
    )


@kernel
def _round_constants(tree: Array, digits: int, out: Array) -> None:
    copy_tree(tree, out)
    for node in out[: len(tree)]:
        if node.op == CONSTANT:
            node.value = to_digits(node.value, digits)


@kernel
def _write_rounded(finisher: Finisher, tree: Array, out: Array) -> None:
    """Finds the fewest digits that keep the cost, by bisection."""
    basis = finisher.bases[JUDGE]
    cost = cost_on(finisher.desk, basis.sample, tree)
    limit = above(cost, _ROUNDING_SLACK) + (0.0 if basis.sample.has_intervals else 0.03 * basis.floor)
    too_few, enough = 0, _MOST_DIGITS + 1
    while enough - too_few > 1:
        digits = (too_few + enough) // 2
        _round_constants(tree, digits, out)
        too_few, enough = (too_few, digits) if cost_on(finisher.desk, basis.sample, out) <= limit else (digits, enough)
    if enough > _MOST_DIGITS:
        copy_tree(tree, out)
    else:
        _round_constants(tree, enough, out)
    # Rounding may have left a factor or a power of 1.
    start = tidy(finisher.assembler.product, out, True, finisher.assembler.draft)
    if start != NO_ROOM and fits_limits(finisher, finisher.assembler.draft[start:]):
        copy_tree(finisher.assembler.draft[start:], out)


@kernel
def _cost_to_beat(finisher: Finisher, genome: Array, size: int) -> float:
    if genome[NOTES].arity == SEED:
        return math.inf
    cost = stair_at(genome, min(size, len(genome) - printed_at(genome) - 1)).cost - finisher.finish.baseline
    # Only a shorter formula can improve on an exact one.
    return -math.inf if abs(cost) <= finisher.bases[JUDGE].floor else cost


@kernel
def finish_model(finisher: Finisher, genome: Array, child: Record) -> None:
    """Refits a copy on many rows. If it beats the front there, prints it and takes its cost on all rows."""
    trial, finish, printed = finisher.trial, finisher.finish, genome[printed_at(genome) :]
    floor = finisher.bases[JUDGE].floor
    # An island's near miss can wait for the merge. So can its poles, which would keep safer formulas off the front.
    is_main = child.sample == MAIN or genome[NOTES].arity == SEED
    doubt = finish.sampling_error if is_main else -finish.sampling_error
    copy_tree(genome, trial)
    term = as_int(FIRST_TERM)
    while term < trial[HEAD].span:
        trial[term].arity = 1
        term += trial[term].span
    for basis, slack in ((GLANCE, _GLANCE_SLACK), (JUDGE, 0.0)):
        fit = fit_on(finisher, basis, trial, math.inf)
        # A model is often a node or two shorter in print.
        if not fit.cost < above(_cost_to_beat(finisher, genome, max(1, fit.size - 1)), slack + doubt):
            return
    tree = finisher.assembler.tree[assemble(finisher.assembler, trial, True) :]
    cautious = above(fit.cost, math.expm1(fit.risk * (1.0 if is_main else 4.0)))
    if not fits_limits(finisher, tree) or not cautious < above(_cost_to_beat(finisher, genome, len(tree)), doubt):
        return
    _write_rounded(finisher, tree, finisher.spare)
    cost, size = cost_on(finisher.desk, finisher.all_rows, finisher.spare), as_int(finisher.spare[0].span)
    wins_a_tie = size < child.size + (child.cost != finish.baseline)
    if cost == math.inf and genome[NOTES].arity != SEED:
        child.key, child.tried_at = math.inf, 0
    elif not cost > child.cost + floor and (not cost > child.cost - floor or wins_a_tie):
        copy_tree(finisher.spare, printed[1:])
        genome[NOTES].arity, child.cost, child.size = PRINTED, cost, size
        whole = 0.0 if trial[HEAD].op == SUM else risk_of_whole(finisher.desk, finisher.bases[JUDGE], finisher.spare)
        appraise(printed, max(fit.risk, whole))

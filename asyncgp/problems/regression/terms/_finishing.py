"""Finishing a model that may reach the front: a fit on many rows, short constants, and its cost on all rows."""

import math

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, as_int, kernel, record_type, subroutine
from asyncgp.problems.regression._measuring import cost_of_tree
from asyncgp.problems.regression.constraints._gate import admits, mend
from asyncgp.problems.regression.terms._assembly import Assembler, assemble
from asyncgp.problems.regression.terms._constraints import Constraints, charge_for, is_allowed
from asyncgp.problems.regression.terms._model import (
    FIRST_TERM,
    PRINTED,
    SEED,
    appraise,
    head_of,
    notes_of,
    printed_at,
    stair_at,
    term_of,
)
from asyncgp.problems.regression.terms._settings import FINAL, MAIN, SCREENING
from asyncgp.problems.regression.terms.links import SUM
from asyncgp.problems.regression.terms.solving._fitting import Rating, fit_model
from asyncgp.problems.regression.terms.solving._risk import risk_of_whole
from asyncgp.problems.regression.terms.solving._workspace import FitWorkspace
from asyncgp.trees._nodes import CONSTANT, copy_tree
from asyncgp.trees.simplifying._digits import to_digits
from asyncgp.trees.simplifying._products import NO_ROOM
from asyncgp.trees.simplifying._tidying import tidy

FINISH = record_type(
    baseline=np.float64,  # a cost on all rows is this plus the excess, which is all that a sample measures
    sampling_error=np.float64,  # how far the final sample's cost may lie above the cost on all rows, as a share
)
MOST_DIGITS = 15


@attrs.frozen(eq=False)
class Finisher(Bundle):
    """All that one worker needs to fit a model and print it."""

    workspace: FitWorkspace
    samples: Array
    frames: Array  # by sample and link
    all_rows: Record
    finish: Record
    assembler: Assembler
    trial: Array
    spare: Array
    constraints: Constraints


@kernel
def fit_on(finisher: Finisher, sample: int, model: Array, goal: float) -> Rating:
    return fit_model(
        finisher.workspace,
        finisher.samples[sample],
        finisher.frames[sample, head_of(model).link],
        model,
        finisher.spare,
        goal,
    )


@subroutine
def cost_on(workspace: FitWorkspace, view: Record, tree: Array) -> float:
    workspace.state.work += tree[0].span * view.rows
    return cost_of_tree(tree, view, workspace.evaluator, workspace.meter)


@kernel
def free_constants(model: Array) -> None:
    term = as_int(FIRST_TERM)
    while term < head_of(model).length:
        term_of(model, term).is_tunable = 1
        term += model[term].span


@kernel
def above(cost: float, share: float) -> float:
    return cost * (1.0 + math.copysign(share, cost))


@kernel
def round_constants(tree: Array, digits: int, out: Array) -> None:
    copy_tree(tree, out)
    for node in out[: len(tree)]:
        if node.op == CONSTANT:
            node.value = to_digits(node.value, digits)


@kernel
def cost_after_rounding(sample: Record, cost: float) -> float:
    """The most that it may be."""
    return float(above(cost, sample.rounding_slack) + (0.0 if sample.subset.has_intervals else 0.03 * sample.floor))


@kernel
def _write_rounded(finisher: Finisher, tree: Array, out: Array) -> None:
    """Finds the fewest digits that keep the cost, by bisection."""
    sample = finisher.samples[FINAL]
    cost = cost_on(finisher.workspace, sample.subset, tree)
    limit, too_few, enough = cost_after_rounding(sample, cost), 0, MOST_DIGITS + 1
    while enough - too_few > 1:
        digits = (too_few + enough) // 2
        round_constants(tree, digits, out)
        mend(finisher.constraints.gate, out)
        too_few, enough = (
            (too_few, digits) if cost_on(finisher.workspace, sample.subset, out) <= limit else (digits, enough)
        )
    if enough > MOST_DIGITS:
        copy_tree(tree, out)
    else:
        round_constants(tree, enough, out)
    # Rounding may have left a factor or a power of 1.
    start = tidy(finisher.assembler.product, out, True, finisher.assembler.draft)
    if start != NO_ROOM and is_allowed(finisher.constraints, finisher.assembler.draft[start:]):
        copy_tree(finisher.assembler.draft[start:], out)


@kernel
def cost_to_beat(finisher: Finisher, genome: Array, size: int) -> float:
    if notes_of(genome).state == SEED:
        return math.inf
    cost = stair_at(genome, size).cost - finisher.finish.baseline
    # Only a shorter formula can improve on an exact one.
    return -math.inf if abs(cost) <= finisher.samples[FINAL].floor else cost


@kernel
def print_if_better(finisher: Finisher, genome: Array, child: Record, tree: Array) -> bool:
    """Takes the tree's cost on all rows, and makes it the child's formula unless that is a seed's better one."""
    floor = finisher.samples[FINAL].floor
    cost, size = cost_on(finisher.workspace, finisher.all_rows, tree), as_int(tree[0].span)
    wins_a_tie = size < child.size + (child.cost != finisher.finish.baseline)
    if cost == math.inf and notes_of(genome).state != SEED:
        child.key, child.tried_at = math.inf, 0
    elif not cost > child.cost + floor and (not cost > child.cost - floor or wins_a_tie):
        copy_tree(tree, genome[printed_at(len(genome)) + 1 :])
        notes_of(genome).state, child.cost, child.size = PRINTED, cost, size
        return True
    return False


@subroutine
def finish_model(finisher: Finisher, genome: Array, child: Record) -> None:
    """Refits a copy on many rows. If it beats the front there, prints it and takes its cost on all rows."""
    trial, finish, printed = finisher.trial, finisher.finish, genome[printed_at(len(genome)) :]
    # An island's near miss can wait for the merge. So can its poles, which would keep safer formulas off the front.
    is_main = child.sample == MAIN or notes_of(genome).state == SEED
    doubt = finish.sampling_error if is_main else -finish.sampling_error
    copy_tree(genome, trial)
    free_constants(trial)
    for sample, slack in ((SCREENING, finisher.samples[SCREENING].screening_slack), (FINAL, 0.0)):
        fit = fit_on(finisher, sample, trial, math.inf)
        # A model is often a node or two shorter in print.
        if not fit.cost < above(cost_to_beat(finisher, genome, max(1, fit.size - 1)), slack + doubt):
            return
    tree = finisher.assembler.tree[assemble(finisher.assembler, trial, True) :]
    if head_of(trial).length == FIRST_TERM and len(tree) > 1:
        return  # a function of a constant could gain only digits
    cautious = above(fit.cost, math.expm1(fit.risk * (1.0 if is_main else finisher.samples[FINAL].risk_to_an_answer)))
    if not is_allowed(finisher.constraints, tree) or not cautious < above(
        cost_to_beat(finisher, genome, len(tree)), doubt
    ):
        return
    _write_rounded(finisher, tree, finisher.spare)
    if not admits(finisher.constraints.gate, finisher.spare):
        # It must not raise the bar for those that do keep the constraints.
        child.key, child.tried_at = child.key + charge_for(finisher.constraints, 0.0, is_main), 0
        return
    if print_if_better(finisher, genome, child, finisher.spare):
        whole = (
            0.0
            if head_of(trial).link == SUM
            else risk_of_whole(finisher.workspace, finisher.samples[FINAL], finisher.spare)
        )
        appraise(printed, max(fit.risk, whole))

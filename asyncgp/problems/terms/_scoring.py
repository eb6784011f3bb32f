"""Scoring a model: on its population's basis, and then, if it may reach the front, as a finished formula."""

import math

import attrs
import numpy as np

from asyncgp._bundle import Bundle
from asyncgp._compile import Array, Record, as_int, kernel, record_type, subroutine
from asyncgp._random import scramble
from asyncgp.problems._measuring import cost_of_tree
from asyncgp.problems.terms._assembly import Assembler, assemble
from asyncgp.problems.terms._desk import Desk
from asyncgp.problems.terms._fitting import Fit, fit_model
from asyncgp.problems.terms._model import FIRST_TERM, HEAD, NOTES, PRINTED, SEED, printed_at, stair_at
from asyncgp.trees._digits import to_digits
from asyncgp.trees._machine import CALL_OUT
from asyncgp.trees._nodes import CONSTANT, copy_tree, depth_of, mark_of
from asyncgp.trees._products import allows

FINISH = record_type(
    glance=np.int64,  # the basis for a quick look on many rows
    judge=np.int64,  # and for the final fit
    max_depth=np.int64,
    sampling_error=np.float64,  # how far the judge's cost may lie above the cost on all rows, as a share
)
# How much worse than the front a model may look before its final fit.
_GLANCE_SLACK = 0.15
# How much of its cost a formula may give up for shorter constants.
_ROUNDING_SLACK = 2e-4
_MOST_DIGITS = 15


@attrs.frozen(eq=False)
class TermScorer(Bundle):
    desk: Desk
    bases: Array
    frames: Array  # by basis and link
    all_rows: Record
    finish: Record
    assembler: Assembler
    trial: Array
    spare: Array
    levels: Array

    def score(self, genome: Array, child: Record) -> None:
        score_model(self, genome, child)


@kernel
def _fit(scorer: TermScorer, basis: int, model: Array, goal: float) -> Fit:
    return fit_model(scorer.desk, scorer.bases[basis], scorer.frames[basis, model[HEAD].op], model, scorer.spare, goal)


@subroutine
def _cost(desk: Desk, view: Record, tree: Array) -> float:
    desk.state.work += tree[0].span * view.rows
    return cost_of_tree(tree, view, desk.workspace, desk.meter)


@kernel
def _above(cost: float, share: float) -> float:
    return cost * (1.0 + math.copysign(share, cost))


@kernel
def _fits_limits(scorer: TermScorer, tree: Array) -> bool:
    for node in tree:
        if node.op < CALL_OUT and not allows(scorer.assembler.product, as_int(node.op)):
            return False
    return 0 < len(tree) <= scorer.desk.state.max_size and depth_of(tree, scorer.levels) <= scorer.finish.max_depth


@kernel
def _round_constants(tree: Array, digits: int, out: Array) -> None:
    copy_tree(tree, out)
    for node in out[: len(tree)]:
        if node.op == CONSTANT:
            node.value = to_digits(node.value, digits)


@kernel
def _write_rounded(scorer: TermScorer, tree: Array, out: Array) -> None:
    """Finds the fewest digits that keep the cost, by bisection."""
    basis = scorer.bases[scorer.finish.judge]
    cost = _cost(scorer.desk, basis.sample, tree)
    limit = _above(cost, _ROUNDING_SLACK) + (0.0 if basis.sample.has_intervals else 1e-3 * basis.floor)
    too_few, enough = 0, _MOST_DIGITS + 1
    while enough - too_few > 1:
        digits = (too_few + enough) // 2
        _round_constants(tree, digits, out)
        too_few, enough = (too_few, digits) if _cost(scorer.desk, basis.sample, out) <= limit else (digits, enough)
    if enough > _MOST_DIGITS:
        copy_tree(tree, out)
    else:
        _round_constants(tree, enough, out)


@kernel
def _cost_to_beat(genome: Array, size: int, floor: float) -> float:
    if genome[NOTES].arity == SEED:
        return math.inf
    cost = stair_at(genome, min(size, len(genome) - printed_at(genome) - 1)).cost
    # Only a shorter formula can improve on an exact one.
    return -math.inf if 0.0 <= cost <= floor else cost


@kernel
def _finish(scorer: TermScorer, genome: Array, child: Record) -> None:
    """Refits a copy on many rows. If it beats the front there, prints it and takes its cost on all rows."""
    trial, finish, printed = scorer.trial, scorer.finish, genome[printed_at(genome) :]
    floor = scorer.bases[finish.judge].floor
    copy_tree(genome, trial)
    term = as_int(FIRST_TERM)
    while term < trial[HEAD].span:
        trial[term].arity = 1
        term += trial[term].span
    for basis, slack in ((finish.glance, _GLANCE_SLACK), (finish.judge, 0.0)):
        fit = _fit(scorer, basis, trial, math.inf)
        # A model is often a node or two shorter in print.
        if not fit.cost < _above(_cost_to_beat(genome, max(1, fit.size - 1), floor), slack + finish.sampling_error):
            return
    tree = scorer.assembler.tree[assemble(scorer.assembler, trial, True) :]
    if not _fits_limits(scorer, tree) or not fit.cost < _above(
        _cost_to_beat(genome, len(tree), floor), finish.sampling_error
    ):
        return
    _write_rounded(scorer, tree, scorer.spare)
    cost = _cost(scorer.desk, scorer.all_rows, scorer.spare)
    wins_a_tie = len(tree) < child.size + (child.cost != 0.0)
    if cost == math.inf and genome[NOTES].arity != SEED:
        child.key, child.tried_at = math.inf, 0
    elif not cost > child.cost + floor and (not cost > child.cost - floor or wins_a_tie):
        copy_tree(scorer.spare, printed[1:])
        genome[NOTES].arity, child.cost, child.size = PRINTED, cost, len(tree)
        printed[0].value = fit.risk + scorer.bases[finish.judge].charge * (fit.bulk - fit.size)


@kernel
def _mark(basis: Record, model: Array, key: float, fit: Fit) -> int:
    """Models with nearly the same error are twins, unless they are exact."""
    if abs(fit.cost) <= basis.floor:
        mark, term = np.uint64(model[HEAD].op), as_int(FIRST_TERM)
        while term < model[HEAD].span:
            mark, term = mark + mark_of(model, term + 1), term + model[term].span
    else:
        mark = np.float64(np.floor((key - basis.charge * fit.bulk - fit.risk) / basis.grain)).view(np.uint64)
    return scramble(mark) | np.uint64(1 << 63)


@subroutine
def score_model(scorer: TermScorer, genome: Array, child: Record) -> None:
    state, basis, model = scorer.desk.state, scorer.bases[child.basis], genome[: printed_at(genome)]
    state.work = basis.sample.rows
    goal = model[NOTES].value * basis.slack * math.exp(-basis.charge * model[NOTES].span)
    fit = _fit(scorer, as_int(child.basis), model, goal)
    child.key, child.size, child.cost, child.tried_at = fit.key, min(fit.size, state.max_size), math.nan, 0
    if scorer.finish.max_depth < state.max_size and not _fits_limits(
        scorer, scorer.assembler.tree[assemble(scorer.assembler, model, True) :]
    ):
        child.key = math.inf
    child.estimate = fit.cost if child.key < math.inf else math.inf
    child.mark = _mark(basis, model, child.key, fit)
    if genome[NOTES].arity == SEED:
        printed = genome[printed_at(genome) :]
        child.cost, child.size, printed[0].value = (
            _cost(scorer.desk, scorer.all_rows, printed[1:]),
            printed[1].span,
            0.0,
        )
        _finish(scorer, genome, child)
        genome[NOTES].arity = PRINTED
    elif (
        _above(max(child.estimate, basis.floor) if child.estimate >= 0.0 else child.estimate, 0.02 * basis.charge)
        < stair_at(genome, as_int(child.size)).bar
    ):
        child.tried_at = child.size
        _finish(scorer, genome, child)
    child.work = state.work

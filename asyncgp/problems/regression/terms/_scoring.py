"""Scoring a model on its population's basis. Only one that beats the best of its size there is finished."""

import math

import attrs
import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp._jit._random import scramble
from asyncgp.problems.regression.terms._assembly import assemble
from asyncgp.problems.regression.terms._finishing import Finisher, above, cost_on, finish_model, fit_on, fits_limits
from asyncgp.problems.regression.terms._fitting import Fit
from asyncgp.problems.regression.terms._model import (
    FIRST_TERM,
    HEAD,
    NOTES,
    PRINTED,
    SEED,
    appraise,
    printed_at,
    stair_at,
)
from asyncgp.problems.regression.terms._ranking import share_to_match
from asyncgp.trees._nodes import mark_of


@attrs.frozen(eq=False)
class TermScorer(Finisher):
    def score(self, genome: Array, child: Record) -> None:
        score_model(self, genome, child)


@kernel
def _mark(basis: Record, model: Array, key: float, fit: Fit) -> int:
    """Models with nearly the same error are twins, unless they are exact."""
    if abs(fit.cost) <= basis.floor:
        mark, term = np.uint64(model[HEAD].op), as_int(FIRST_TERM)
        while term < model[HEAD].span:
            mark, term = mark + mark_of(model, term + 1), term + model[term].span
    else:
        mark = np.float64(np.floor((key - basis.charge * fit.bulk) / basis.grain)).view(np.uint64)
    return scramble(mark) | np.uint64(1 << 63)


@kernel
def _is_ahead(basis: Record, estimate: float, risk: float, bar: float) -> bool:
    return above(max(estimate, basis.floor) if estimate >= -basis.floor else estimate, basis.lead + risk) < bar


@subroutine
def score_model(scorer: TermScorer, genome: Array, child: Record) -> None:
    state, basis, model = scorer.desk.state, scorer.bases[child.sample], genome[: printed_at(genome)]
    state.work = basis.sample.rows
    goal = share_to_match(basis, model[NOTES].value, as_int(model[NOTES].span) - as_int(model[NOTES].column))
    fit = fit_on(scorer, as_int(child.sample), model, goal)
    child.key, child.size, child.cost, child.tried_at = fit.key, min(fit.size, state.max_size), math.nan, 0
    if scorer.finish.max_depth < state.max_size and not fits_limits(
        scorer, scorer.assembler.tree[assemble(scorer.assembler, model, True) :]
    ):
        child.key = math.inf
    excess, baseline = fit.cost if child.key < math.inf else math.inf, scorer.finish.baseline
    child.estimate = excess + baseline
    child.fingerprint = _mark(basis, model, child.key, fit)
    if genome[NOTES].arity == SEED:
        printed = genome[printed_at(genome) :]
        child.cost, child.size = cost_on(scorer.desk, scorer.all_rows, printed[1:]), printed[1].span
        appraise(printed, 0.0)
        finish_model(scorer, genome, child)
        genome[NOTES].arity = PRINTED
    elif _is_ahead(basis, excess, fit.risk, stair_at(genome, as_int(child.size)).bar - baseline):
        child.tried_at = child.size
        finish_model(scorer, genome, child)
    child.work = state.work

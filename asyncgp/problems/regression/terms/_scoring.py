"""Scoring a model on its population's sample. Only one that beats the best of its size there is finished."""

import math

import attrs
import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp._jit._random import scramble
from asyncgp.problems.regression.constraints._gate import is_guarded, keeps
from asyncgp.problems.regression.terms._constraints import breach_of, charge_for, violation
from asyncgp.problems.regression.terms._finishing import Finisher, above, cost_on, finish_model, fit_on
from asyncgp.problems.regression.terms._model import (
    FIRST_TERM,
    PRINTED,
    SEED,
    appraise,
    front_at,
    head_of,
    notes_of,
    printed_at,
    stair_at,
)
from asyncgp.problems.regression.terms._settings import MAIN
from asyncgp.problems.regression.terms.solving._fitting import Rating
from asyncgp.problems.regression.terms.solving._ranking import share_to_match
from asyncgp.trees._nodes import mark_of


@attrs.frozen(eq=False)
class TermScorer(Finisher):
    """Scores models, inside kernels."""

    def score(self, genome: Array, child: Record) -> None:
        score_model(self, genome, child)


@kernel
def fingerprint_of(sample: Record, model: Array, key: float, fit: Rating) -> int:
    """Models with nearly the same error are twins, unless they are exact."""
    if abs(fit.cost) <= sample.floor:
        fingerprint, term = np.uint64(head_of(model).link), as_int(FIRST_TERM)
        while term < head_of(model).length:
            fingerprint, term = fingerprint + mark_of(model, term + 1), term + model[term].span
    else:
        fingerprint = np.float64(np.floor((key - sample.charge * fit.bulk) / (sample.twin_grain * sample.charge))).view(
            np.uint64
        )
    return scramble(fingerprint) | np.uint64(1 << 63)


@kernel
def beats_bar(sample: Record, estimate: float, risk: float, bar: float) -> bool:
    return above(max(estimate, sample.floor) if estimate >= -sample.floor else estimate, sample.lead + risk) < bar


@kernel
def goal_of(sample: Record, model: Array) -> float:
    notes = notes_of(model)
    return share_to_match(sample, notes.share_left, as_int(notes.nodes_added) - as_int(notes.nodes_removed))


@kernel
def cost_seed(scorer: TermScorer, genome: Array, child: Record) -> None:
    """A formula that was given has its size and its cost as it is printed. One that breaks a constraint has no cost."""
    printed = genome[printed_at(len(genome)) :]
    child.cost, child.size = cost_on(scorer.workspace, scorer.all_rows, printed[1:]), printed[1].span
    if not keeps(scorer.constraints.gate, printed[1:]):
        child.cost = math.nan
    appraise(printed, 0.0)


@subroutine
def score_model(scorer: TermScorer, genome: Array, child: Record) -> None:
    state, sample, model = scorer.workspace.state, scorer.samples[child.sample], genome[: front_at(len(genome))]
    state.work = sample.subset.rows
    goal = goal_of(sample, model)
    fit = fit_on(scorer, as_int(child.sample), model, goal)
    child.key, child.size, child.cost, child.tried_at = fit.key, min(fit.size, state.max_size), math.nan, 0
    child.key += violation(scorer.constraints, model)
    excess, baseline = fit.cost if child.key < math.inf else math.inf, scorer.finish.baseline
    child.estimate = excess + baseline
    child.fingerprint = fingerprint_of(sample, model, child.key, fit)
    is_seed, constraints = notes_of(genome).state == SEED, scorer.constraints
    is_ahead = is_seed or beats_bar(sample, excess, fit.risk, stair_at(genome, as_int(child.size)).bar - baseline)
    if is_guarded(constraints.gate) and child.key < math.inf:
        could_win = is_ahead or notes_of(model).share_left <= constraints.limits.reach * goal
        if (breach := breach_of(constraints, model) if could_win else 0.1) > 0.0:
            child.key, is_ahead = child.key + charge_for(constraints, breach, child.sample == MAIN), False
    if is_seed:
        cost_seed(scorer, genome, child)
        finish_model(scorer, genome, child)
        notes_of(genome).state = PRINTED
    elif is_ahead:
        child.tried_at = child.size
        finish_model(scorer, genome, child)
    child.work = state.work

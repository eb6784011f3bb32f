"""Scoring a form's genome. Only one that beats its mother is polished, and only the best of its size is finished."""

import math

import attrs
import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp._jit._random import scramble
from asyncgp.problems.regression.constraints._gate import breach, is_guarded
from asyncgp.problems.regression.forms._finishing import finish_form
from asyncgp.problems.regression.forms._fitting import fit_function, refit
from asyncgp.problems.regression.forms._genome import ACTIVE, FIT_ACTIVE, FIT_ALL, KEY, TASK, model_at, number_at
from asyncgp.problems.regression.forms._workspace import FormWorkspace, is_settled, is_sound, write_formula
from asyncgp.problems.regression.terms._constraints import charge_for
from asyncgp.problems.regression.terms._finishing import above
from asyncgp.problems.regression.terms._model import PRINTED, SEED, notes_of, printed_at, stair_at
from asyncgp.problems.regression.terms._scoring import beats_bar, cost_seed, fingerprint_of, goal_of
from asyncgp.problems.regression.terms._settings import MAIN
from asyncgp.problems.regression.terms.solving._fitting import Rating

_WORTH_POLISHING = 0.5  # a gain on the mother's key, in nodes
_WORTH_CHECKING = 0.5  # a child whose key is further above its mother's is charged without a check of any constraints
_NEAR_THE_FRONT = 3.0  # how far its cost may then lie above the best of its size, likewise
_STEPS = 1


@attrs.frozen(eq=False)
class FormScorer(FormWorkspace):
    """Scores a form's genomes, inside kernels."""

    def score(self, genome: Array, child: Record) -> None:
        _score_form(self, genome, child)


@kernel
def _fit(scorer: FormScorer, index: int, genome: Array) -> Rating:
    layout, task, active = scorer.layout, genome[number_at(TASK)].value, as_int(genome[number_at(ACTIVE)].value)
    if task == FIT_ACTIVE:
        goal = goal_of(scorer.parts[active].scorer.samples[index], genome[model_at(layout, active)])
        fit = fit_function(scorer, index, genome, active, genome[model_at(layout, layout.shape.functions)], goal)
        charge = scorer.whole.samples[index].charge
        to_beat = genome[number_at(KEY)].value - _WORTH_POLISHING * charge
        bar = stair_at(genome[: layout.shape.length], fit.size).bar - scorer.whole.finish.baseline
        is_near_the_front = fit.cost < above(bar, _NEAR_THE_FRONT * charge) or to_beat == math.inf
        if is_settled(scorer, index) or not (fit.key < to_beat and is_near_the_front):
            return fit
    first, end = (0, layout.shape.functions) if task == FIT_ALL else (active, active + 1)
    return refit(scorer, index, genome, first, end, _STEPS)


@kernel
def _breach(scorer: FormScorer, genome: Array) -> float:
    """How badly it fails the quick checks of the user's constraints and units, from 0 to 1."""
    if not (write_formula(scorer, genome) and is_sound(scorer, scorer.tree)):
        return 1.0
    return breach(scorer.whole.constraints.gate, scorer.tree)


@subroutine
def _score_form(scorer: FormScorer, genome: Array, child: Record) -> None:
    whole, head = scorer.whole, genome[: scorer.layout.shape.length]
    state, sample, baseline = whole.workspace.state, whole.samples[child.sample], whole.finish.baseline
    state.work = sample.subset.rows
    mothers_key, fit = genome[number_at(KEY)].value, _fit(scorer, as_int(child.sample), genome)
    child.key, child.size, child.cost, child.tried_at = fit.key, min(fit.size, state.max_size), math.nan, 0
    genome[number_at(KEY)].value = child.key
    excess = fit.cost if child.key < math.inf else math.inf
    child.estimate, fingerprint = excess + baseline, np.uint64(0)
    for function in range(scorer.layout.shape.functions):
        model = genome[model_at(scorer.layout, function)]
        fingerprint = scramble(fingerprint + fingerprint_of(sample, model, child.key, fit))
    child.fingerprint = fingerprint | np.uint64(1)
    is_seed, gate = notes_of(genome).state == SEED, whole.constraints.gate
    is_ahead = is_seed or beats_bar(sample, excess, fit.risk, stair_at(head, as_int(child.size)).bar - baseline)
    if (is_guarded(gate) or len(scorer.balancer.tree)) and child.key < math.inf:
        could_win = is_ahead or child.key < mothers_key + _WORTH_CHECKING
        if (grade := _breach(scorer, genome) if could_win else 0.1) > 0.0:
            child.key, is_ahead = child.key + charge_for(whole.constraints, grade, child.sample == MAIN), False
    if is_seed:
        cost_seed(whole, head, child)
        if not is_sound(scorer, head[printed_at(len(head)) + 1 :]):
            child.cost = math.nan
        finish_form(scorer, genome, child)
        notes_of(genome).state = PRINTED
    elif is_ahead:
        child.tried_at = child.size
        finish_form(scorer, genome, child)
    child.work = state.work

"""Fitting and ranking a form's genome on one sample."""

import math

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp.problems.regression.forms._genome import (
    ACTIVE,
    RISKS,
    SIZES,
    SURPLUSES,
    model_at,
    nodes_in_arguments,
    number_at,
)
from asyncgp.problems.regression.forms._linearising import pose
from asyncgp.problems.regression.forms._polishing import cost_and_size, polish
from asyncgp.problems.regression.forms._workspace import FormWorkspace, is_settled
from asyncgp.problems.regression.terms._finishing import fit_on, free_constants
from asyncgp.problems.regression.terms._model import head_of
from asyncgp.problems.regression.terms.solving._fitting import Rating
from asyncgp.problems.regression.terms.solving._ranking import key_of
from asyncgp.trees._nodes import copy_tree


@kernel
def _unfit() -> Rating:
    return Rating(math.inf, math.inf, 1, 1.0, 0.0)


@subroutine
def _rating(workspace: FormWorkspace, sample: Record, genome: Array, cost: float) -> Rating:
    """With the size and the charges that each function had when it was last fitted."""
    layout, state = workspace.layout, workspace.whole.workspace.state
    size, surplus, risk = layout.shape.own_nodes, 0.0, 0.0
    for function in range(layout.shape.functions):
        size += layout.calls[function] * as_int(min(max(1.0, genome[number_at(SIZES + function)].value), 1e6))
        surplus += genome[number_at(SURPLUSES + function)].value
        risk += genome[number_at(RISKS + function)].value
    key = key_of(sample, state.degree, cost, risk, size + surplus)
    return Rating(key if size <= state.max_size and key < math.inf else math.inf, cost, size, size + surplus, risk)


@kernel
def rate(workspace: FormWorkspace, sample: Record, genome: Array) -> Rating:
    """By the problem's own loss."""
    return _rating(workspace, sample, genome, cost_and_size(workspace, sample, genome)[0])


@subroutine
def fit_function(
    workspace: FormWorkspace, index: int, genome: Array, function: int, anchor: Array, goal: float
) -> Rating:
    """Solves and prunes one function's model, and rates the whole."""
    layout, part, sample = workspace.layout, workspace.parts[function], workspace.whole.samples[index]
    model, working = genome[model_at(layout, function)], part.working[index]
    if not (working.is_settled or pose(workspace, index, genome, function, anchor, as_int(head_of(model).link))):
        copy_tree(anchor, model)  # or its weights would be whatever the cell last held
        return _unfit()
    part.scorer.workspace.state.work = 0
    own = fit_on(part.scorer, index, model, goal)
    workspace.whole.workspace.state.work += part.scorer.workspace.state.work
    if not own.key < math.inf:
        return _unfit()
    genome[number_at(SIZES + function)].value = own.size + nodes_in_arguments(layout, model, function)
    genome[number_at(SURPLUSES + function)].value = own.bulk - own.size
    genome[number_at(RISKS + function)].value = own.risk
    if not (working.is_settled or part.facts.is_exact):
        return rate(workspace, sample, genome)
    whole = _rating(workspace, sample, genome, working.ratio * own.cost + working.rest)
    # Where all members share one working problem, its key is better: it is on the scale of what is unknown.
    if working.is_settled and whole.key < math.inf:
        return Rating(own.key, whole.cost, whole.size, own.bulk, own.risk)
    return whole


@kernel
def _refit_function(workspace: FormWorkspace, index: int, genome: Array, function: int) -> Rating:
    """Around its own values. If the form bends too much for that step, the function stays as it was."""
    layout, sample = workspace.layout, workspace.whole.samples[index]
    model, anchor = genome[model_at(layout, function)], genome[model_at(layout, layout.shape.functions)]
    size, surplus = genome[number_at(SIZES + function)], genome[number_at(SURPLUSES + function)]
    free_constants(model)
    copy_tree(model, anchor)
    genome[number_at(ACTIVE)].value = function
    is_safe = workspace.parts[function].facts.is_exact or is_settled(workspace, index)
    before, charges = _unfit() if is_safe else rate(workspace, sample, genome), (size.value, surplus.value)
    after = fit_function(workspace, index, genome, function, anchor, math.inf)
    to_beat = key_of(sample, workspace.whole.workspace.state.degree, before.cost, after.risk, before.bulk)
    if is_safe or (after.key < math.inf and not after.key > to_beat):
        return after
    copy_tree(anchor, model)
    size.value, surplus.value = charges
    return _rating(workspace, sample, genome, before.cost)


@subroutine
def refit(workspace: FormWorkspace, index: int, genome: Array, first: int, end: int, steps: int) -> Rating:
    """Polishes all the constants, and then fits these functions again, which prunes what is no longer needed."""
    fit = _unfit()
    if not is_settled(workspace, index):
        polish(workspace, workspace.whole.samples[index], genome, steps)
    for function in range(first, end):
        fit = _refit_function(workspace, index, genome, function)
    return fit

"""Fitting and ranking a form's genome on one sample."""

import math

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp.problems.regression.forms._genome import ACTIVE, RISKS, SURPLUSES, model_at, number_at
from asyncgp.problems.regression.forms._linearising import pose
from asyncgp.problems.regression.forms._polishing import cost_and_size, polish
from asyncgp.problems.regression.forms._workspace import FormWorkspace, has_one_part
from asyncgp.problems.regression.terms._finishing import fit_on, free_constants
from asyncgp.problems.regression.terms._model import head_of
from asyncgp.problems.regression.terms.solving._fitting import Rating
from asyncgp.problems.regression.terms.solving._ranking import key_of
from asyncgp.trees._nodes import copy_tree


@subroutine
def rate(workspace: FormWorkspace, sample: Record, genome: Array) -> Rating:
    """By the problem's own loss, and by the charges that each function earned when it was last fitted."""
    cost, size = cost_and_size(workspace, sample, genome)
    bulk, risk, state = 1.0 * size, 0.0, workspace.whole.workspace.state
    for function in range(workspace.layout.shape.functions):
        bulk += genome[number_at(SURPLUSES + function)].value
        risk += genome[number_at(RISKS + function)].value
    key = key_of(sample, state.degree, cost, risk, bulk)
    return Rating(key if size <= state.max_size and key < math.inf else math.inf, cost, max(size, 1), bulk, risk)


@subroutine
def fit_function(
    workspace: FormWorkspace, index: int, genome: Array, function: int, anchor: Array, goal: float
) -> Rating:
    """Solves and prunes one function's model, and rates the whole."""
    scorer, model = workspace.parts[function].scorer, genome[model_at(workspace.layout, function)]
    own = Rating(math.inf, math.inf, 1, 1.0, 0.0)
    if pose(workspace, index, genome, function, anchor, as_int(head_of(model).link)):
        scorer.workspace.state.work = 0
        own = fit_on(scorer, index, model, goal)
        workspace.whole.workspace.state.work += scorer.workspace.state.work
    else:  # its weights would be whatever the cell last held
        copy_tree(anchor, model)
    if not own.key < math.inf:
        return Rating(math.inf, math.inf, 1, 1.0, 0.0)
    genome[number_at(SURPLUSES + function)].value = own.bulk - own.size
    genome[number_at(RISKS + function)].value = own.risk
    whole = rate(workspace, workspace.whole.samples[index], genome)
    # Where all members share one working problem, its key is better: it is on the scale of what is unknown.
    if has_one_part(workspace) and whole.key < math.inf:
        return Rating(own.key, whole.cost, whole.size, own.bulk, own.risk)
    return whole


@kernel
def refit_function(workspace: FormWorkspace, index: int, genome: Array, function: int) -> Rating:
    """Around its own values. If the form bends too much for that step, the function stays as it was."""
    layout, sample = workspace.layout, workspace.whole.samples[index]
    model, anchor = genome[model_at(layout, function)], genome[model_at(layout, layout.shape.functions)]
    surplus, degree = genome[number_at(SURPLUSES + function)], workspace.whole.workspace.state.degree
    free_constants(model)
    copy_tree(model, anchor)
    genome[number_at(ACTIVE)].value = function
    if workspace.parts[function].facts.is_exact:
        return fit_function(workspace, index, genome, function, anchor, math.inf)
    before, charged = rate(workspace, sample, genome), surplus.value
    after = fit_function(workspace, index, genome, function, anchor, math.inf)
    if after.key < math.inf and not after.key > key_of(sample, degree, before.cost, after.risk, before.bulk):
        return after
    copy_tree(anchor, model)
    surplus.value = charged
    return rate(workspace, sample, genome)


@subroutine
def refit(workspace: FormWorkspace, index: int, genome: Array, first: int, end: int, steps: int) -> Rating:
    """Polishes all the constants, and then fits these functions again, which prunes what is no longer needed."""
    fit = Rating(math.inf, math.inf, 1, 1.0, 0.0)
    if not has_one_part(workspace):
        polish(workspace, workspace.whole.samples[index], genome, steps)
    for function in range(first, end):
        fit = refit_function(workspace, index, genome, function)
    return fit

"""Fitting one model on one sample.

Least squares in the link's own space gives a first guess. Reweighted least squares then moves it to the loss's optimum.
"""

import math
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, Record, kernel, subroutine
from asyncgp._jit._random import scramble
from asyncgp.problems.regression._measuring import linearise_loss, measure
from asyncgp.problems.regression.terms._model import LOGGED, head_of, is_product, notes_of, term_of
from asyncgp.problems.regression.terms.links import SUM, apply_link, link_slopes
from asyncgp.problems.regression.terms.solving._columns import weighted_dot
from asyncgp.problems.regression.terms.solving._least_squares import add_up
from asyncgp.problems.regression.terms.solving._pruning import prune
from asyncgp.problems.regression.terms.solving._ranking import key_of
from asyncgp.problems.regression.terms.solving._risk import risk_of
from asyncgp.problems.regression.terms.solving._tuning import tune
from asyncgp.problems.regression.terms.solving._workspace import FIRST_COLUMN, OFFSET, RESPONSE, FitWorkspace
from asyncgp.trees._nodes import copy_tree
from asyncgp.trees.simd._rows import copy_rows, row_map, row_sum, sum_rows

_times = row_map(lambda values, factors: values * factors)
_with_signs = row_map(lambda values, signs: values.with_sign_of(signs))
_working_weights = row_map(lambda curvatures, slopes, unit: curvatures * (slopes * unit) * (slopes * unit))
_shifts = row_map(lambda errors, slopes: (abs(slopes) > 1e-300).choose(errors / slopes, 0.0))
_moved = row_map(lambda anchors, stretch, shifts: anchors - stretch * shifts)
_largest = row_sum(lambda total, values: total.at_least(abs(values)))


class Rating(NamedTuple):
    """How a fitted model ranks on one sample."""

    key: float
    cost: float
    size: int
    bulk: float  # the size, with the charges for constants
    risk: float


@kernel
def _predict(workspace: FitWorkspace, sample: Record, model: Array) -> bool:
    """Says whether the predictions may change sign by a factor's doing."""
    state, rows, has_signs = workspace.state, sample.rows, False
    add_up(workspace, sample)
    apply_link(head_of(model).link, rows, state.predictions, (state.sums,))
    if not is_product(model):
        return False
    for column in workspace.columns[FIRST_COLUMN : state.columns]:
        entry = workspace.entries[column.entry]
        if entry.sign == 0 and column.weight % 2.0 == 1.0 and term_of(model, column.term).form == LOGGED:
            _times(rows, state.predictions, (state.predictions, entry.signs))
            has_signs = True
    _times(rows, state.raw, (state.predictions, state.error_unit))
    head_of(model).is_negative = weighted_dot(rows, (sample.subset.weights, sample.subset.targets, state.raw)) < 0.0
    if head_of(model).is_negative:
        _times(rows, state.predictions, (state.predictions, -1.0))
    return has_signs


@subroutine
def _settle(workspace: FitWorkspace, sample: Record, model: Array, share: float) -> Rating:
    """Prunes a solved model, and measures what is left."""
    state, view = workspace.state, sample.subset
    size, bulk = prune(workspace, sample, model, share)
    share = workspace.matrix[RESPONSE, RESPONSE]
    if state.is_least_squares and head_of(model).link == SUM and share > 1e-8:
        cost = ranked = share * (workspace.columns[OFFSET].scale * state.error_unit) ** 2
    else:
        has_signs = _predict(workspace, sample, model)
        cost = ranked = measure(view, workspace.meter, state.predictions, 0, view.table.blocks)
        if is_product(model) and not sample.is_cautious and (has_signs or view.changes_sign):
            _with_signs(sample.rows, state.raw, (state.predictions, view.targets))
            ranked = min(cost, sample.wrong_signs * measure(view, workspace.meter, state.raw, 0, view.table.blocks))
    risk = risk_of(workspace, sample, model, size) if sample.is_cautious and cost < math.inf else 0.0
    key = key_of(sample, state.degree, ranked, risk, bulk)
    return Rating(key if size <= state.max_size and key < math.inf else math.inf, cost, size, bulk, risk)


@kernel
def _linearise(workspace: FitWorkspace, sample: Record, model: Array, cost: float) -> None:
    """Linearises the loss around the predictions in hand."""
    state, rows = workspace.state, sample.rows
    linearise_loss(
        sample.subset, workspace.meter, state.predictions, cost, state.shifts, state.working_weights, sample.smoothing
    )
    link_slopes(head_of(model).link, rows, state.slopes, (state.predictions,))
    _working_weights(
        rows, state.working_weights, (state.working_weights, state.slopes, 1.0 / _largest(rows, (state.slopes,)))
    )
    _shifts(rows, state.shifts, (state.shifts, state.slopes))
    copy_rows(rows, state.anchors, (state.sums,))


@kernel
def _use_working_frame(workspace: FitWorkspace, sample: Record, stretch: float) -> None:
    state, frame = workspace.state, workspace.state.frame
    _moved(sample.rows, state.working_response, (state.anchors, stretch, state.shifts))
    state.frames += 1
    frame.response, frame.weights = state.working_response, state.working_weights
    frame.total_weight, frame.salt = sum_rows(sample.rows, (frame.weights,)), scramble(np.uint64(-state.frames))


@subroutine
def fit_model(
    workspace: FitWorkspace, sample: Record, first_frame: Record, model: Array, spare: Array, goal: float
) -> Rating:
    """Fits and prunes the model in place. It is refined only while it may leave less than `goal` of the variance."""
    frame = workspace.state.frame
    frame.response, frame.weights = first_frame.response, first_frame.weights
    frame.total_weight, frame.salt = first_frame.total_weight, first_frame.salt
    best = Rating(math.inf, math.inf, 1, 1.0, 0.0)
    full_stretch = stretch = 1.05 if sample.subset.has_intervals else 1.0  # to land inside them, not on their edges
    for reweighing in range(sample.reweighings[head_of(model).link] + 1):
        if reweighing:
            copy_tree(model, spare)
            _use_working_frame(workspace, sample, stretch)
            share = tune(workspace, sample, model, math.inf, sample.later_steps)
        else:
            share = tune(workspace, sample, model, goal, sample.first_steps)
        fit = _settle(workspace, sample, model, share)
        if reweighing == 0:
            notes_of(model).share_left = max(share, workspace.matrix[RESPONSE, RESPONSE])
        elif not fit.key < best.key:
            copy_tree(spare, model)
            stretch /= 3.0
            if stretch < 0.1:
                break
            continue
        has_stalled = best.key - fit.key < max(1e-3 * sample.charge, sample.least_gain)
        best, stretch = fit, full_stretch
        is_last = reweighing == sample.reweighings[head_of(model).link]
        if is_last or has_stalled or notes_of(model).share_left > goal or not sample.floor < abs(fit.cost) < math.inf:
            break
        _linearise(workspace, sample, model, fit.cost)
    return best

"""Fitting one model on one basis.

Least squares in the link's own space gives a first guess. Reweighted least squares then moves it to the loss's optimum.
"""

import math
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, Record, kernel, subroutine
from asyncgp._jit._random import scramble
from asyncgp.problems.regression._measuring import measure, measure_pulls
from asyncgp.problems.regression.terms._caution import risk_of
from asyncgp.problems.regression.terms._columns import weighted_dot
from asyncgp.problems.regression.terms._desk import FIRST_COLUMN, OFFSET, RESPONSE, Desk
from asyncgp.problems.regression.terms._least_squares import add_up
from asyncgp.problems.regression.terms._links import apply_link, link_slopes
from asyncgp.problems.regression.terms._model import HEAD, LOGGED, NOTES, PRODUCT, SUM
from asyncgp.problems.regression.terms._pruning import prune
from asyncgp.problems.regression.terms._ranking import tapered
from asyncgp.problems.regression.terms._tuning import tune
from asyncgp.trees._nodes import copy_tree
from asyncgp.trees.simd._rows import copy_rows, row_map, row_sum, sum_rows

# How much worse a product with the right sizes and the wrong signs ranks than one with both right.
_WRONG_SIGNS = 3.0

_times = row_map(lambda values, factors: values * factors)
_with_signs = row_map(lambda values, signs: values.with_sign_of(signs))
_working_weights = row_map(lambda pulls, slopes, unit: pulls * (slopes * unit) * (slopes * unit))
_shifts = row_map(lambda errors, slopes: (abs(slopes) > 1e-300).choose(errors / slopes, 0.0))
_moved = row_map(lambda anchors, stretch, shifts: anchors - stretch * shifts)
_largest = row_sum(lambda total, values: total.at_least(abs(values)))


class Fit(NamedTuple):
    key: float
    cost: float
    size: int
    bulk: float  # the size, with the charges for constants
    risk: float


@kernel
def _predict(desk: Desk, basis: Record, model: Array) -> bool:
    """Says whether the predictions may change sign by a factor's doing."""
    state, rows, has_signs = desk.state, basis.rows, False
    add_up(desk, basis)
    apply_link(model[HEAD].op, rows, state.sums, state.predictions)
    if model[HEAD].op != PRODUCT:
        return False
    for column in desk.columns[FIRST_COLUMN : state.columns]:
        entry = desk.entries[column.entry]
        if entry.sign == 0 and column.weight % 2.0 == 1.0 and model[column.term].op == LOGGED:
            _times(rows, state.predictions, (state.predictions, entry.signs))
            has_signs = True
    _times(rows, state.raw, (state.predictions, state.error_unit))
    model[HEAD].type = weighted_dot(rows, (basis.sample.weights, basis.sample.targets, state.raw)) < 0.0
    if model[HEAD].type:
        _times(rows, state.predictions, (state.predictions, -1.0))
    return has_signs


@subroutine
def _settle(desk: Desk, basis: Record, model: Array, share: float) -> Fit:
    """Prunes a solved model, and measures what is left."""
    state, view = desk.state, basis.sample
    size, bulk = prune(desk, basis, model, share)
    share = desk.matrix[RESPONSE, RESPONSE]
    if state.is_least_squares and model[HEAD].op == SUM and share > 1e-8:
        cost = ranked = share * (desk.columns[OFFSET].scale * state.error_unit) ** 2
    else:
        has_signs = _predict(desk, basis, model)
        cost = ranked = measure(view, desk.meter, state.predictions, 0, view.table.blocks)
        if model[HEAD].op == PRODUCT and not basis.is_cautious and (has_signs or view.changes_sign):
            _with_signs(basis.rows, state.raw, (state.predictions, view.targets))
            ranked = min(cost, _WRONG_SIGNS * measure(view, desk.meter, state.raw, 0, view.table.blocks))
    risk = risk_of(desk, basis, model, size) if basis.is_cautious and cost < math.inf else 0.0
    # A user's own loss may have no lowest value.
    error = (
        math.log(max(ranked, basis.floor) + basis.cushion)
        if ranked >= -basis.floor
        else 2.0 * math.log(basis.floor) - math.log(-ranked)
    )
    key = tapered(basis, (error - basis.log_unit) * 2.0 / state.degree + risk) + basis.charge * bulk
    return Fit(key if size <= state.max_size and key < math.inf else math.inf, cost, size, bulk, risk)


@kernel
def _find_pulls(desk: Desk, basis: Record, model: Array, cost: float) -> None:
    """Linearises the loss around the predictions in hand."""
    state, rows = desk.state, basis.rows
    measure_pulls(basis.sample, desk.meter, state.predictions, cost, state.shifts, state.working_weights)
    link_slopes(model[HEAD].op, rows, state.predictions, state.slopes)
    _working_weights(
        rows, state.working_weights, (state.working_weights, state.slopes, 1.0 / _largest(rows, (state.slopes,)))
    )
    _shifts(rows, state.shifts, (state.shifts, state.slopes))
    copy_rows(rows, state.anchors, (state.sums,))


@kernel
def _use_working_frame(desk: Desk, basis: Record, stretch: float) -> None:
    state, frame = desk.state, desk.state.frame
    _moved(basis.rows, state.working_response, (state.anchors, stretch, state.shifts))
    state.frames += 1
    frame.response, frame.weights = state.working_response, state.working_weights
    frame.total_weight, frame.salt = sum_rows(basis.rows, (frame.weights,)), scramble(np.uint64(-state.frames))


@subroutine
def fit_model(desk: Desk, basis: Record, first_frame: Record, model: Array, spare: Array, goal: float) -> Fit:
    """Fits and prunes the model in place. It is refined only while it may leave less than `goal` of the variance."""
    frame = desk.state.frame
    frame.response, frame.weights = first_frame.response, first_frame.weights
    frame.total_weight, frame.salt = first_frame.total_weight, first_frame.salt
    best = Fit(math.inf, math.inf, 1, 1.0, 0.0)
    full_stretch = stretch = 1.05 if basis.sample.has_intervals else 1.0  # to land inside them, not on their edges
    for reweighing in range(basis.reweighings[model[HEAD].op] + 1):
        if reweighing:
            copy_tree(model, spare)
            _use_working_frame(desk, basis, stretch)
        share = tune(desk, basis, model, math.inf if reweighing else goal, basis.steps)
        fit = _settle(desk, basis, model, share)
        if reweighing == 0:
            model[NOTES].value = max(share, desk.matrix[RESPONSE, RESPONSE])
        elif not fit.key < best.key:
            copy_tree(spare, model)
            stretch /= 3.0
            if stretch < 0.1:
                break
            continue
        has_stalled = best.key - fit.key < 1e-3 * basis.charge
        best, stretch = fit, full_stretch
        is_last = reweighing == basis.reweighings[model[HEAD].op]
        if is_last or has_stalled or model[NOTES].value > goal or not basis.floor < abs(fit.cost) < math.inf:
            break
        _find_pulls(desk, basis, model, fit.cost)
    return best

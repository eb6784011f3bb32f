"""Fitting one unknown function while the rest of the form stands still (backfitting).

The loss is linearised in the function's value on each row, as in a Gauss-Newton step. That gives the *working problem*:
weighted least squares on the function's own arguments, which the default search's solver takes as it is.
"""

import math
from typing import Any

import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp._jit._random import scramble
from asyncgp.problems.regression._measuring import linearise_loss
from asyncgp.problems.regression.forms._genome import NAMED, model_at, number_at, put_argument
from asyncgp.problems.regression.forms._workspace import (
    ERRORS,
    LEVELS,
    PREDICTIONS,
    SLOPES,
    WEIGHTS,
    FormWorkspace,
    Part,
    cost_of_predictions,
    predict,
    row_of,
    write_bodies,
    write_body,
)
from asyncgp.problems.regression.terms._model import FIRST_TERM, head_of, term_of
from asyncgp.problems.regression.terms.links import LINKS, PRODUCT, link_slopes
from asyncgp.trees._nodes import copy_tree, mark_of, measure_spans, put, put_constant
from asyncgp.trees._primitives import ADD
from asyncgp.trees.evaluation._evaluate import run_tree
from asyncgp.trees.simd import _vector_math as vector
from asyncgp.trees.simd._lanes import Lanes
from asyncgp.trees.simd._rows import row_map, row_sum, row_switch, sum_rows

_STEP = 1e-7
_LEAST_SIZES = np.array([link.least_size for link in LINKS])


def _where_finite(tested: Lanes, values: Lanes) -> Lanes:
    return (abs(tested) < math.inf).choose(values, 0.0)


_inverse = row_switch(
    [(lambda y: vector.log(abs(y))) if at == PRODUCT else each.inverse for at, each in enumerate(LINKS)]
)
_slopes = row_map(lambda moved, still, step: _where_finite(moved - still, (moved - still) / step))
_response = row_map(lambda levels, errors, slopes: levels - errors / slopes)
_weighed = row_map(
    lambda response, weights, slopes, unit: _usable(response, weights * (slopes * unit) * (slopes * unit))
)
_cleaned = row_map(lambda response, weights: (weights > 0.0).choose(response, 0.0))
_sizes = row_map(lambda values, unit, least: abs(values) * unit + least)
_times = row_map(lambda values, factor: values * factor)
_total_size = row_sum(lambda total, values: total + _where_finite(values, abs(values)))
_squares_left_out = row_sum(
    lambda total, kept, weights, errors, unit: (
        total + (kept > 0.0).choose(0.0, (errors * unit) * (errors * unit) * weights)
    )
)
_count_negative = row_sum(lambda total, values: (values < 0.0).choose(total + 1.0, total))
_count_positive = row_sum(lambda total, values: (values > 0.0).choose(total + 1.0, total))


def _usable(response: Lanes, weights: Lanes) -> Lanes:
    return _where_finite(response * weights, weights)


@kernel
def _reweigh(rows: int, response: int, weights: int, slopes: int, out: int) -> float:
    """Writes the weights times the squared slopes, with a row that is not finite left out. Gives their sum."""
    _weighed(rows, out, (response, weights, slopes, rows / _total_size(rows, (slopes,))))
    _cleaned(rows, response, (response, out))
    return sum_rows(rows, (out,))


@kernel
def _write_arguments(workspace: FormWorkspace, sample: Record, own: Record, genome: Array, function: int) -> None:
    table, tree = sample.subset.table, workspace.spare
    for index in range(workspace.parts[function].facts.arguments):
        measure_spans(tree, put_argument(workspace.layout, genome, function, index, tree, 0))
        column = own.subset.table.cells + index * own.subset.table.column_bytes
        run_tree(tree, table, workspace.whole.workspace.evaluator, table.blocks, column)


@subroutine
def _linearise(workspace: FormWorkspace, index: int, genome: Array, function: int) -> bool:
    """Around the bodies in hand."""
    part, sample, body = workspace.parts[function], workspace.whole.samples[index], workspace.bodies[function]
    own, rows, scratch = part.scorer.samples[index], sample.rows, workspace.whole.workspace
    view, levels, slopes = own.subset, row_of(workspace, LEVELS), row_of(workspace, SLOPES)
    predictions, errors, weights = row_of(workspace, PREDICTIONS), row_of(workspace, ERRORS), row_of(workspace, WEIGHTS)
    if not part.working[index].has_arguments:
        _write_arguments(workspace, sample, own, genome, function)
        part.working[index].has_arguments = not part.facts.arguments_move
    run_tree(body, view.table, scratch.evaluator, view.table.blocks, levels)
    step = _total_size(rows, (levels,)) / rows
    step = (step if step > 0.0 else part.facts.scale) * (1.0 if part.facts.is_linear else _STEP)
    predict(workspace, sample, genome, PREDICTIONS)
    copy_tree(body, workspace.spare)
    copy_tree(workspace.spare, body[put_constant(body, put(body, 0, ADD, 2), step) :])
    body[0].span = 2 + workspace.spare[0].span
    if not predict(workspace, sample, genome, SLOPES):
        return False
    _slopes(rows, slopes, (slopes, predictions, step))
    cost = cost_of_predictions(workspace, sample)
    linearise_loss(sample.subset, scratch.meter, predictions, cost, errors, weights, 0.0)
    _response(rows, view.targets, (levels, errors, slopes))
    total = _reweigh(rows, view.targets, weights, slopes, view.weights)
    _times(rows, view.weights, (view.weights, view.rows / total))
    if part.facts.is_exact:
        working, unit = part.working[index], scratch.meter.sums[0].error_unit
        ratio = unit / part.scorer.workspace.meter.sums[0].error_unit * _total_size(rows, (slopes,)) / rows
        working.ratio = ratio * ratio * total / view.rows
        working.rest = _squares_left_out(rows, (view.weights, weights, errors, unit)) / view.rows
    view.changes_sign = min(_count_negative(rows, (view.targets,)), _count_positive(rows, (view.targets,))) > 0.0
    return 0.0 < total < math.inf


@subroutine
def _fill_frame(workspace: FormWorkspace, part: Part, index: int, link: int) -> None:
    """The first guess under a link: least squares in the link's own space."""
    own, frame, slopes = part.scorer.samples[index], part.scorer.frames[index, link], row_of(workspace, SLOPES)
    view, rows = own.subset, own.rows
    _inverse(link, rows, frame.response, (view.targets,))
    _sizes(rows, slopes, (view.targets, view.rows / _total_size(rows, (view.targets,)), _LEAST_SIZES[link]))
    link_slopes(link, rows, slopes, (slopes,))
    frame.total_weight = _reweigh(rows, frame.response, view.weights, slopes, frame.weights)


@kernel
def _bits(value: float) -> Any:
    return np.float64(value).view(np.uint64)


@kernel
def _mark_of_model(model: Array) -> int:
    """Of all that decides its values."""
    head, term = head_of(model), as_int(FIRST_TERM)
    mark = _bits(head.offset) + np.uint64(2 * as_int(head.link) + as_int(head.is_negative))
    while term < head.length:
        mark = scramble(mark + np.uint64(term_of(model, term).is_negative)) + mark_of(model, term)
        term += model[term].span
    return mark


@kernel
def _salt(workspace: FormWorkspace, index: int, genome: Array, function: int, anchor: Array) -> int:
    """A hash of all that the working problem depends on."""
    layout, salt = workspace.layout, scramble(np.uint64(1 + index))
    for other in range(layout.shape.functions):
        if other != function or not workspace.parts[function].facts.is_exact:
            salt = scramble(salt + _mark_of_model(anchor if other == function else genome[model_at(layout, other)]))
    for constant in range(layout.shape.constants):
        salt = scramble(salt + mark_of(genome, as_int(number_at(NAMED + constant))))
    return salt


@subroutine
def pose(workspace: FormWorkspace, index: int, genome: Array, function: int, anchor: Array, link: int) -> bool:
    """Puts the working problem around the `anchor` model in the function's sample, unless it is there already."""
    part, state = workspace.parts[function], workspace.whole.workspace.state
    working, frame = part.working[index], part.scorer.frames[index, link]
    salt = _salt(workspace, index, genome, function, anchor)
    if working.salt != salt:
        put_constant(workspace.bodies[function], 0, 0.0)
        is_written = part.facts.is_exact or write_body(workspace, anchor, function)
        work, working.salt = state.work, 0
        is_written = is_written and write_bodies(workspace, genome, function)
        is_posed = is_written and _linearise(workspace, index, genome, function)
        state.work = work  # the count must not depend on what this worker did last
        if not is_posed:
            return False
        working.salt = salt
    if frame.salt != scramble(salt + np.uint64(link)):
        frame.salt = scramble(salt + np.uint64(link))
        _fill_frame(workspace, part, index, link)
    return True

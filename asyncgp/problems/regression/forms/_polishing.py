"""Levenberg-Marquardt on the named constants and those of all the functions together, by the problem's own loss.

Fitting one function at a time closes in slowly wherever the parts can stand in for each other.
"""

import math

import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, record_type, subroutine
from asyncgp.problems.regression._measuring import linearise_loss
from asyncgp.problems.regression.forms._genome import NAMED, model_at, number_at
from asyncgp.problems.regression.forms._workspace import (
    ERRORS,
    FIRST_SLOPE,
    PREDICTIONS,
    WEIGHTS,
    FormWorkspace,
    cost_of_predictions,
    predict,
    row_of,
    write_bodies,
    write_body,
)
from asyncgp.problems.regression.terms._model import FIRST_TERM, head_of, is_product
from asyncgp.problems.regression.terms.solving._columns import weighted_dot
from asyncgp.problems.regression.terms.solving._least_squares import COLLINEAR, sweep
from asyncgp.trees._nodes import CONSTANT
from asyncgp.trees.simd._rows import row_map
from asyncgp.trees.simplifying._digits import is_simple

MOST_MOVING = 24  # of the functions' own constants
MOVING = record_type(
    position=np.int64,  # in the genome. An offset and a weight lie where a node has its value.
    function=np.int64,  # -1 for a named constant
    before=np.float64,
    step=np.float64,
    lower=np.float64,
    upper=np.float64,
    length=np.float64,  # of its column of slopes
)
_STEP, _ATTEMPTS = 1e-7, 4

_less = row_map(lambda values, others: values - others)


@kernel
def _list(moving: Record, genome: Array, position: int, function: int, least: float) -> None:
    moving.position, moving.function, moving.before = position, function, genome[position].value
    moving.step, moving.lower, moving.upper = _STEP * max(abs(moving.before), least), -math.inf, math.inf


@kernel
def _list_constants(workspace: FormWorkspace, genome: Array) -> int:
    """Simple numbers in the functions stay as they are."""
    layout, moving = workspace.layout, workspace.moving
    count = layout.shape.constants
    for index in range(count):
        _list(moving[index], genome, number_at(NAMED + index), -1, 1e-3 * workspace.sizes[index])
        moving[index].lower, moving[index].upper = layout.lower[index], layout.upper[index]
    for function in range(layout.shape.functions):
        model, start = genome[model_at(layout, function)], layout.shape.length + function * layout.shape.room
        term = as_int(FIRST_TERM)
        for position in range(as_int(head_of(model).length)):
            value, is_log = model[position].value, position == 0 and is_product(model)
            is_number = position == 0 or position == term or (position > 1 and model[position].op == CONSTANT)
            if is_number and value != 0.0 and (is_log or not is_simple(value)) and count < len(moving):
                _list(moving[count], genome, start + position, function, 1.0 * is_log)
                count += 1
            term += model[position].span * (position == term)
    return count


@kernel
def _write_normal_equations(workspace: FormWorkspace, sample: Record, genome: Array, count: int) -> None:
    """The errors come first. The bodies must be in hand, and the errors and the weights."""
    rows, weights, errors = sample.rows, row_of(workspace, WEIGHTS), row_of(workspace, ERRORS)
    layout, products = workspace.layout, workspace.products
    for index in range(count):
        moving, slope = workspace.moving[index], row_of(workspace, FIRST_SLOPE + index)
        function, model = moving.function, genome[model_at(layout, max(moving.function, 0))]
        genome[moving.position].value += moving.step
        is_written = function < 0 or write_body(workspace, model, function)
        is_written = is_written and predict(workspace, sample, genome, FIRST_SLOPE + index) > 0
        genome[moving.position].value = moving.before
        if function >= 0 and index + 1 < count and workspace.moving[index + 1].function != function:
            write_body(workspace, model, function)
        _less(rows, slope, (slope, row_of(workspace, PREDICTIONS)))
        length, fall = (
            math.sqrt(weighted_dot(rows, (weights, slope, slope))),
            -weighted_dot(rows, (weights, slope, errors)),
        )
        is_pressed = moving.before == (moving.upper if fall > 0.0 else moving.lower)
        moving.length = length if is_written and 0.0 < length < math.inf and not is_pressed else 0.0
        products[0, index + 1] = products[index + 1, 0] = fall / length if moving.length else 0.0
        for other in range(index):
            product, lengths = 0.0, moving.length * workspace.moving[other].length
            if lengths:
                product = weighted_dot(rows, (weights, slope, row_of(workspace, FIRST_SLOPE + other))) / lengths
            products[index + 1, other + 1] = products[other + 1, index + 1] = product


@kernel
def _step(workspace: FormWorkspace, genome: Array, count: int, damping: float) -> None:
    matrix = workspace.matrix
    for row in range(count + 1):
        for column in range(count + 1):
            matrix[row, column] = 1.0 + damping if row == column else workspace.products[row, column]
    for index in range(count):
        if workspace.moving[index].length and matrix[index + 1, index + 1] > COLLINEAR:
            sweep(matrix, count + 1, index + 1)
        else:
            workspace.moving[index].length = 0.0
    for index in range(count):
        moving = workspace.moving[index]
        move = matrix[0, index + 1] * moving.step / moving.length if moving.length else 0.0
        genome[moving.position].value = min(max(moving.before + move, moving.lower), moving.upper)


@subroutine
def cost_and_size(workspace: FormWorkspace, sample: Record, genome: Array) -> tuple[float, int]:
    """Leaves the bodies, the formula and its predictions in hand."""
    size = predict(workspace, sample, genome, PREDICTIONS) if write_bodies(workspace, genome, -1) else 0
    return cost_of_predictions(workspace, sample) if size else math.inf, size


@subroutine
def polish(workspace: FormWorkspace, sample: Record, genome: Array, steps: int) -> None:
    """Never raises the cost. Fast progress is the sign of an exact fit ahead, so it uses up no step."""
    cost, damping, meter = cost_and_size(workspace, sample, genome)[0], 0.0, workspace.whole.workspace.meter
    errors, weights = row_of(workspace, ERRORS), row_of(workspace, WEIGHTS)
    for _ in range(4 * steps + 8):
        count = _list_constants(workspace, genome)
        if not (steps > 0 and count and 1e-4 * sample.floor < abs(cost) < math.inf):
            return
        linearise_loss(sample.subset, meter, row_of(workspace, PREDICTIONS), cost, errors, weights, sample.smoothing)
        _write_normal_equations(workspace, sample, genome, count)
        tried = math.inf
        for _ in range(_ATTEMPTS):
            _step(workspace, genome, count, damping)
            tried = cost_and_size(workspace, sample, genome)[0]
            if tried < cost:
                break
            damping = max(30.0 * damping, 1e-3)
        if not tried < cost:
            for moving in workspace.moving[:count]:
                genome[moving.position].value = moving.before
            return
        steps = (steps - (tried > 0.3 * cost)) * (cost - tried > 0.02 * sample.charge * abs(cost))
        cost, damping = tried, damping / 30.0

"""Least squares by the sweep operator (Goodnight, 1979), which also tells what fixing each weight would cost.

Once the free columns are swept, the RESPONSE row of the matrix holds their coefficients, and its first cell the share
of the variance that is left. The free columns' own block holds minus the inverse of their correlations.
"""

import math

from asyncgp._jit._compile import Array, Record, address_of, as_int, kernel, subroutine
from asyncgp.problems.regression.terms._model import FIRST_TERM, MOST_TERMS, head_of, term_of
from asyncgp.problems.regression.terms.solving._columns import correlation, response_column, term_column, weighted_dot
from asyncgp.problems.regression.terms.solving._workspace import (
    DROPPED,
    FIRST_COLUMN,
    FREE,
    OFFSET,
    PINNED,
    RESPONSE,
    FitWorkspace,
)
from asyncgp.trees.simd._rows import fill_rows, row_map

# A column with less than this share of its own adds only rounding error.
COLLINEAR = 1e-9
# The matrix cannot resolve a smaller share of the variance, so the solution is then refined on its residuals.
_RESOLVED = 1e-9

_less_multiple = row_map(lambda row, factor, pivots: row - factor * pivots, lanes=4)
_copy_short = row_map(lambda row: row, lanes=4)
_plus_multiple = row_map(lambda sums, factor, values: values.fma(factor, sums))


@subroutine
def sweep(matrix: Array, count: int, pivot: int) -> None:
    """Sweeping a column again takes it out of the model, and leaves its own row and column meaningless."""
    pivots, inverse = matrix[len(matrix) - 1], 1.0 / matrix[pivot, pivot]
    _copy_short(count, address_of(pivots), (address_of(matrix[pivot]),))
    for row in range(count):
        address = address_of(matrix[row])
        _less_multiple(count, address, (address, pivots[row] * inverse, address_of(pivots)))
    for row in range(count):
        matrix[row, pivot] = matrix[pivot, row] = pivots[row] * inverse
    matrix[pivot, pivot] = -inverse


@subroutine
def list_columns(workspace: FitWorkspace, sample: Record, model: Array) -> None:
    state, columns = workspace.state, workspace.columns
    state.solves += 1
    columns[RESPONSE].entry = response_column(workspace, sample)
    count, term = FIRST_COLUMN, as_int(FIRST_TERM)
    while term < head_of(model).length and count < FIRST_COLUMN + MOST_TERMS:
        columns[count].entry, columns[count].term = term_column(workspace, sample, model, term), term
        # Only changed terms count, so that the figure does not depend on what a worker's memo holds.
        state.work += term_of(model, term).is_tunable * (model[term].span - 1) * sample.subset.rows
        count, term = count + 1, term + model[term].span
    state.columns = count


@subroutine
def solve(workspace: FitWorkspace, sample: Record, count: int, damping: float) -> None:
    """Sweeps the first `count` columns, but drops those that add nothing to the earlier ones."""
    columns, matrix, entries = workspace.columns, workspace.matrix, workspace.entries
    response = entries[columns[RESPONSE].entry]
    matrix[OFFSET, OFFSET], columns[OFFSET].state = -1.0, FREE
    columns[OFFSET].scale = response.norm / response.unit
    for row in range(count):
        if row == OFFSET:
            continue
        entry = entries[columns[row].entry]
        is_usable = entry.norm > 0.0
        columns[row].state = FREE if is_usable else DROPPED
        columns[row].scale = columns[OFFSET].scale * (entry.unit / entry.norm)
        matrix[row, row] = 1.0
        matrix[row, OFFSET] = matrix[OFFSET, row] = entry.mean * entry.unit / entry.norm if is_usable else 0.0
        for column in range(row):
            if column != OFFSET:
                value = 0.0
                if is_usable and columns[column].state == FREE:
                    value = correlation(workspace, sample.rows, entry, entries[columns[column].entry])
                matrix[row, column] = matrix[column, row] = value
    for pivot in range(FIRST_COLUMN, count):
        if pivot == workspace.state.columns:
            for slope in range(pivot, count):
                matrix[slope, slope] *= 1.0 + damping
        if columns[pivot].state == FREE and matrix[pivot, pivot] > COLLINEAR:
            sweep(matrix, count, pivot)
        else:
            columns[pivot].state = DROPPED
    if matrix[RESPONSE, RESPONSE] < _RESOLVED:
        _refine(workspace, sample, count)
    read_weights(workspace, count)


@subroutine
def _refine(workspace: FitWorkspace, sample: Record, count: int) -> None:
    """One step of iterative refinement, which wins back the digits that squaring the columns lost."""
    matrix, frame, residuals, rows = workspace.matrix, workspace.state.frame, workspace.state.sums, sample.rows
    fill_rows(rows, residuals, (0.0,))
    for index in range(count):
        if index != OFFSET and workspace.columns[index].state == FREE:
            entry, coefficient = (
                workspace.entries[workspace.columns[index].entry],
                -matrix[RESPONSE, index] if index else 1.0,
            )
            _plus_multiple(rows, residuals, (residuals, coefficient / entry.norm, entry.values))
    share = weighted_dot(rows, (frame.weights, residuals, residuals)) / frame.total_weight
    for index in range(FIRST_COLUMN, count):
        if workspace.columns[index].state == FREE:
            entry = workspace.entries[workspace.columns[index].entry]
            gradient = weighted_dot(rows, (frame.weights, residuals, entry.values)) / (frame.total_weight * entry.norm)
            for other in range(OFFSET, count):
                matrix[RESPONSE, other] -= matrix[index, other] * gradient
            matrix[len(matrix) - 1, index] = gradient
    for index in range(FIRST_COLUMN, count):
        if workspace.columns[index].state == FREE:
            share -= (matrix[RESPONSE, index] - matrix[index, RESPONSE]) * matrix[len(matrix) - 1, index]
    matrix[RESPONSE, RESPONSE] = share
    for index in range(OFFSET, count):
        matrix[index, RESPONSE] = matrix[RESPONSE, index]


@kernel
def read_weights(workspace: FitWorkspace, count: int) -> None:
    for index in range(OFFSET, count):
        column = workspace.columns[index]
        if column.state != PINNED:
            column.weight = workspace.matrix[RESPONSE, index] * column.scale if column.state == FREE else 0.0


@kernel
def cost_of_pinning(workspace: FitWorkspace, index: int, weight: float) -> float:
    """The share of the variance that would be lost if this column had this weight."""
    shift = (workspace.columns[index].weight - weight) / workspace.columns[index].scale
    return shift * shift / abs(workspace.matrix[index, index])


@kernel
def pin(workspace: FitWorkspace, index: int, weight: float) -> None:
    matrix, column = workspace.matrix, workspace.columns[index]
    matrix[RESPONSE, index] = matrix[index, RESPONSE] = (column.weight - weight) / column.scale
    sweep(matrix, workspace.state.columns, index)
    column.state, column.weight = PINNED if weight else DROPPED, weight
    read_weights(workspace, workspace.state.columns)


@subroutine
def add_up(workspace: FitWorkspace, sample: Record) -> None:
    """Writes the weighted sum of the terms in `sums`."""
    state, columns = workspace.state, workspace.columns
    level = columns[OFFSET].weight
    for column in columns[FIRST_COLUMN : state.columns]:
        level += column.weight * workspace.entries[column.entry].mean if column.weight else 0.0
    fill_rows(sample.rows, state.sums, (level,))
    for column in columns[FIRST_COLUMN : state.columns]:
        if column.weight:
            entry = workspace.entries[column.entry]
            _plus_multiple(sample.rows, state.sums, (state.sums, column.weight / entry.unit, entry.values))


@kernel
def share_left(workspace: FitWorkspace) -> float:
    """The share of the frame's variance that the solved model leaves."""
    share = workspace.matrix[RESPONSE, RESPONSE]
    return max(share, 0.0) if share < math.inf else math.inf


@kernel
def share_floor(workspace: FitWorkspace) -> float:
    """What is left of an exact fit by rounding."""
    return 1e-22 + (4e-15 / workspace.entries[workspace.columns[RESPONSE].entry].norm) ** 2

"""Least squares through given points, for the default search.

Each point is a row of huge weight, added to the solved problem by a rank-one update as in recursive least squares.
Tuning and pruning read the same matrix, so they too know what a change would cost once the points are met.
"""

import math

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, address_of, kernel, subroutine, view_at
from asyncgp.problems.regression.terms._model import LOGGED, head_of, term_of
from asyncgp.problems.regression.terms.solving._columns import step_for
from asyncgp.problems.regression.terms.solving._least_squares import read_weights
from asyncgp.problems.regression.terms.solving._workspace import (
    FIRST_COLUMN,
    FREE,
    MOST_COLUMNS,
    OFFSET,
    RESPONSE,
    FitWorkspace,
)
from asyncgp.trees._nodes import NODE
from asyncgp.trees.evaluation._evaluate import run_tree
from asyncgp.trees.simd._lanes import DOUBLE, aligned_zeros

# A point's variance, as a share of the largest terms in its prediction's. It keeps the matrix clear of rounding.
_SOFTNESS = 1e-12


@attrs.frozen(eq=False)
class Anchorer(Bundle):
    """The points, and scratch for adding them to one worker's least squares."""

    workspace: FitWorkspace
    table: Record
    responses: Array  # by link and point; not finite where the link's sum cannot say it
    values: Array  # by column and point
    gains: Array
    variances: Array  # of the columns' weights, before any point is added
    # A memo of the values at the points, beside each of the workspace's entries.
    fingerprints: Array
    known: Array
    raw: Array

    @classmethod
    def of(cls, workspace: FitWorkspace, table: Record, responses: Array) -> "Anchorer":
        points, entries = responses.shape[1], len(workspace.entries)
        return cls(
            workspace,
            table,
            responses,
            values=np.zeros((MOST_COLUMNS, points)),
            gains=np.zeros(MOST_COLUMNS),
            variances=np.zeros(MOST_COLUMNS),
            fingerprints=np.zeros(entries, np.uint64),
            known=np.zeros((entries, points)),
            raw=aligned_zeros((points + DOUBLE.lanes,), np.float64),
        )


@subroutine
def _evaluate(anchorer: Anchorer, model: Array, column: Record, is_slope: bool) -> None:
    """The column's term at the points. For a slope, that is after the small step in its constant."""
    workspace, raw = anchorer.workspace, anchorer.raw
    term = workspace.columns[column.term].term if is_slope else column.term
    if is_slope:
        model[column.position].value += step_for(column.before)
    run_tree(model[term + 1 :], anchorer.table, workspace.evaluator, anchorer.table.blocks, address_of(raw))
    if is_slope:
        model[column.position].value = column.before
    is_logged = term_of(model, term).form == LOGGED
    for point in range(anchorer.known.shape[1]):
        anchorer.known[column.entry, point] = math.log(abs(raw[point])) if is_logged else raw[point]
    anchorer.fingerprints[column.entry] = workspace.entries[column.entry].fingerprint


@kernel
def _fill_rows(anchorer: Anchorer, model: Array, count: int, is_centred: bool) -> None:
    """Each free column's value at each point, on the scale of the matrix."""
    workspace, points = anchorer.workspace, anchorer.responses.shape[1]
    for index in range(FIRST_COLUMN, count):
        column, values = workspace.columns[index], anchorer.values[index]
        if column.state != FREE:
            continue
        entry, is_slope = workspace.entries[column.entry], index >= workspace.state.columns
        if anchorer.fingerprints[column.entry] != entry.fingerprint:
            _evaluate(anchorer, model, column, is_slope)
        for point in range(points):
            values[point] = (anchorer.known[column.entry, point] - entry.mean * is_centred) * entry.unit
            if is_slope:
                own = workspace.entries[workspace.columns[column.term].entry]
                values[point] -= anchorer.values[column.term, point] * own.norm
            values[point] /= entry.norm
    response = workspace.entries[workspace.columns[RESPONSE].entry]
    for point in range(points):
        wanted = anchorer.responses[head_of(model).link, point] - response.mean * is_centred
        anchorer.values[RESPONSE, point], anchorer.values[OFFSET, point] = wanted * response.unit / response.norm, 1.0


@kernel
def _repeats_the_last(anchorer: Anchorer, point: int, count: int) -> bool:
    """As a point does if it differs only in inputs that no longer matter there."""
    for index in range(count * (point > 0)):
        values = anchorer.values[index]
        if anchorer.workspace.columns[index].state == FREE and values[point] != values[point - 1]:
            return False
    return point > 0 and bool(anchorer.values[RESPONSE, point] == anchorer.values[RESPONSE, point - 1])


@kernel
def _add_point(anchorer: Anchorer, point: int, count: int) -> None:
    matrix, columns, gains = anchorer.workspace.matrix, anchorer.workspace.columns, anchorer.gains
    for index in range(count):
        gains[index] = 0.0
    gains[RESPONSE], softness, variance = -anchorer.values[RESPONSE, point], 0.0, 0.0
    for index in range(OFFSET, count):
        if columns[index].state == FREE:
            value = anchorer.values[index, point]
            softness += _SOFTNESS * value * value * anchorer.variances[index]
            for other in range(count):
                gains[other] += matrix[index, other] * value
    for index in range(OFFSET, count):
        variance -= gains[index] * anchorer.values[index, point] if columns[index].state == FREE else 0.0
    # A term that is not finite at the point is left for the probes to judge.
    if math.isfinite(gains[RESPONSE] + variance + softness):
        for index in range(count):
            factor = gains[index] / (max(variance, 0.0) + softness)
            for other in range(count):
                matrix[index, other] += factor * gains[other]


def anchor(anchorer: Anchorer, model_address: int, length: int, count: int) -> None:
    """For a model whose first `count` columns have just been solved."""
    workspace, model = anchorer.workspace, view_at(model_address, length, NODE)
    can_be_met = False
    for response in anchorer.responses[head_of(model).link]:
        can_be_met |= math.isfinite(response)
    if not can_be_met:
        return
    # Slopes have no usable mean. The offset is not read while they are in play, so it can be that of centred columns.
    is_centred = count > workspace.state.columns
    for index in range(count):
        if is_centred:
            workspace.matrix[index, OFFSET] = workspace.matrix[OFFSET, index] = -1.0 * (index == OFFSET)
        anchorer.variances[index] = abs(workspace.matrix[index, index])
    _fill_rows(anchorer, model, count, is_centred)
    for point in range(anchorer.responses.shape[1]):
        if not _repeats_the_last(anchorer, point, count):
            _add_point(anchorer, point, count)
    read_weights(workspace, count)

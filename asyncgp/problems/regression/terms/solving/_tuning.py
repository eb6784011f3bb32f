"""Levenberg-Marquardt on the constants inside terms. The weights are solved again after each step."""

import math

from asyncgp._jit._compile import Array, Record, address_of, call, kernel, subroutine
from asyncgp.problems.regression.terms._model import term_of
from asyncgp.problems.regression.terms.solving._columns import slope_column, step_for
from asyncgp.problems.regression.terms.solving._least_squares import list_columns, share_floor, share_left, solve
from asyncgp.problems.regression.terms.solving._workspace import (
    FIRST_COLUMN,
    FREE,
    MOST_CONSTANTS,
    RESPONSE,
    FitWorkspace,
)
from asyncgp.trees._nodes import CONSTANT
from asyncgp.trees.simplifying._digits import is_simple


@kernel
def _solve(workspace: FitWorkspace, sample: Record, model: Array, count: int, damping: float) -> None:
    solve(workspace, sample, count, damping)
    if workspace.state.anchoring:
        call(workspace.state.anchoring, workspace.state.anchorer, address_of(model), len(model), count)


@kernel
def _list_slopes(workspace: FitWorkspace, sample: Record, model: Array) -> int:
    """Adds a column for each constant that may move. Simple ones stay as they are. Gives the count of all columns."""
    columns, count = workspace.columns, workspace.state.columns
    for index in range(workspace.state.columns - 1, FIRST_COLUMN - 1, -1):
        term, own = columns[index].term, workspace.entries[columns[index].entry]
        if not term_of(model, term).is_tunable or columns[index].state != FREE:
            continue
        for position in range(term + 1, term + model[term].span):
            node = model[position]
            if node.op == CONSTANT and not is_simple(node.value) and count < workspace.state.columns + MOST_CONSTANTS:
                columns[count].entry = slope_column(workspace, sample, model, term, position, own)
                columns[count].term, columns[count].position, columns[count].before = index, position, node.value
                workspace.state.work += (model[term].span - 1) * sample.subset.rows
                count += 1
    return count


@kernel
def _step(workspace: FitWorkspace, model: Array, count: int, reach: float) -> None:
    for slope in workspace.columns[workspace.state.columns : count]:
        # A term's weight times the move in its constant acts like a weight on the slope.
        move = step_for(slope.before) * slope.weight / workspace.columns[slope.term].weight
        limit = reach * abs(slope.before)
        if math.isfinite(move):
            model[slope.position].value += min(max(move, -limit), limit)


@subroutine
def tune(workspace: FitWorkspace, sample: Record, model: Array, goal: float, steps: int) -> float:
    """Solves the model, and gives the share of the variance left. Gives up on constants once `goal` is out of reach."""
    share, damping, count, misses = math.inf, 0.0, 0, 0
    while True:
        list_columns(workspace, sample, model)
        _solve(workspace, sample, model, workspace.state.columns, 0.0)
        tried = share_left(workspace)
        if count and not tried < share:
            for slope in workspace.columns[workspace.state.columns : count]:
                model[slope.position].value = slope.before
            count, damping, misses = 0, max(8.0 * damping, 1.0), misses + 1
            steps *= misses < 2 + steps // 8
            continue
        # Fast progress is the sign of an exact fit ahead, so it costs no step.
        steps -= count > 0 and tried > 0.2 * share
        steps *= not (count > 0 and tried > share * (1.0 - 0.1 * sample.charge))
        share, damping = tried, damping / 8.0 if count else damping
        count = _list_slopes(workspace, sample, model) if steps > 0 and share > 1e-4 * share_floor(workspace) else 0
        if count <= workspace.state.columns:
            return share
        _solve(workspace, sample, model, count, damping)
        foreseen = workspace.matrix[RESPONSE, RESPONSE]
        if share > 1e-12 and (foreseen > goal or foreseen > share * (1.0 - 0.05 * sample.charge)):
            _solve(workspace, sample, model, workspace.state.columns, 0.0)
            return share
        _step(workspace, model, count, sample.longest_step / (1.0 + damping))

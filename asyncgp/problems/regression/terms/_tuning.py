"""Levenberg-Marquardt on the constants inside terms. The weights are solved again after each step."""

import math

from asyncgp._jit._compile import Array, Record, kernel, subroutine
from asyncgp.problems.regression.terms._columns import slope_column, step_for
from asyncgp.problems.regression.terms._desk import FIRST_COLUMN, FREE, MOST_CONSTANTS, RESPONSE, Desk
from asyncgp.problems.regression.terms._least_squares import list_columns, share_floor, share_left, solve
from asyncgp.trees._nodes import CONSTANT
from asyncgp.trees.simplifying._digits import is_simple

_LONGEST_STEP = 4.0  # times the constant


@kernel
def _list_slopes(desk: Desk, basis: Record, model: Array) -> int:
    """Adds a column for each constant that may move. Simple ones stay as they are. Gives the count of all columns."""
    columns, count = desk.columns, desk.state.columns
    for index in range(desk.state.columns - 1, FIRST_COLUMN - 1, -1):
        term, own = columns[index].term, desk.entries[columns[index].entry]
        if not model[term].arity or columns[index].state != FREE:
            continue
        for position in range(term + 1, term + model[term].span):
            node = model[position]
            if node.op == CONSTANT and not is_simple(node.value) and count < desk.state.columns + MOST_CONSTANTS:
                columns[count].entry = slope_column(desk, basis, model, term, position, own)
                columns[count].term, columns[count].position, columns[count].before = index, position, node.value
                desk.state.work += (model[term].span - 1) * basis.sample.rows
                count += 1
    return count


@kernel
def _step(desk: Desk, model: Array, count: int, reach: float) -> None:
    for slope in desk.columns[desk.state.columns : count]:
        # A term's weight times the move in its constant acts like a weight on the slope.
        move = step_for(slope.before) * slope.weight / desk.columns[slope.term].weight
        limit = reach * abs(slope.before)
        if math.isfinite(move):
            model[slope.position].value += min(max(move, -limit), limit)


@subroutine
def tune(desk: Desk, basis: Record, model: Array, goal: float, steps: int) -> float:
    """Solves the model, and gives the share of the variance left. Gives up on constants once `goal` is out of reach."""
    share, damping, count, misses = math.inf, 0.0, 0, 0
    while True:
        list_columns(desk, basis, model)
        solve(desk, basis, desk.state.columns, 0.0)
        tried = share_left(desk)
        if count and not tried < share:
            for slope in desk.columns[desk.state.columns : count]:
                model[slope.position].value = slope.before
            count, damping, misses = 0, max(8.0 * damping, 1.0), misses + 1
            steps *= misses < 2 + steps // 8
            continue
        # Fast progress is the sign of an exact fit ahead, so it costs no step.
        steps -= count > 0 and tried > 0.2 * share
        steps *= not (count > 0 and tried > share * (1.0 - 0.1 * basis.charge))
        share, damping = tried, damping / 8.0 if count else damping
        count = _list_slopes(desk, basis, model) if steps > 0 and share > 1e-4 * share_floor(desk) else 0
        if count <= desk.state.columns:
            return share
        solve(desk, basis, count, damping)
        foreseen = desk.matrix[RESPONSE, RESPONSE]
        if share > 1e-12 and (foreseen > goal or foreseen > share * (1.0 - 0.05 * basis.charge)):
            solve(desk, basis, desk.state.columns, 0.0)
            return share
        _step(desk, model, count, _LONGEST_STEP / (1.0 + damping))

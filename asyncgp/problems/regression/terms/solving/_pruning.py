"""Stepwise simplifying of a solved model: a weight becomes 0 or a simple number if that saves more than it costs."""

import math

import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp.problems.regression.terms._model import (
    FIRST_TERM,
    LOGGED,
    MOST_HARSHNESS,
    head_of,
    is_product,
    is_transcendental,
    notes_of,
    term_of,
)
from asyncgp.problems.regression.terms.links import PREFIX_SIZES
from asyncgp.problems.regression.terms.solving._least_squares import cost_of_pinning, pin, share_floor
from asyncgp.problems.regression.terms.solving._ranking import price_of_a_node
from asyncgp.problems.regression.terms.solving._workspace import DROPPED, FIRST_COLUMN, FREE, OFFSET, FitWorkspace
from asyncgp.trees._nodes import CONSTANT, copy_nodes
from asyncgp.trees._primitives import DIV
from asyncgp.trees.simplifying._digits import is_simple, nearest_simple


@kernel
def _nodes_for(weight: float, is_logged: bool) -> int:
    size = abs(weight)
    return 0 if size == 1.0 else 1 if is_logged and (size == 2.0 or size == 0.5) else 2


@kernel
def _describe_terms(workspace: FitWorkspace, model: Array) -> None:
    workspace.columns[OFFSET].size = -1  # it prints as a constant and an operator, like a weight
    workspace.columns[OFFSET].constants = 0
    for column in workspace.columns[FIRST_COLUMN : workspace.state.columns]:
        first, span = column.term + 1, as_int(model[column.term].span) - 1
        column.size, column.constants = span, 0
        for node in model[first : first + span]:
            column.constants += node.op == CONSTANT and not is_simple(node.value)
            column.constants += 0.5 * is_transcendental(as_int(node.op))
        # The weight takes the place of the 1 in 1/x.
        column.size -= 2 * (model[first].op == DIV and model[first + 1].op == CONSTANT)


@kernel
def _allowed_power(workspace: FitWorkspace, sample: Record, column: Record, power: float) -> float:
    """Huge powers that all but cancel can imitate anything, and so lead nowhere."""
    largest = sample.largest_power if column.size > 1 else sample.largest_input_power
    power = min(max(power, -largest), largest)
    if workspace.entries[column.entry].sign == 0:
        return np.rint(power)  # only a whole power of a negative number is real
    return nearest_simple(power) if sample.has_simple_powers and column.size > 1 else power


@subroutine
def prune(workspace: FitWorkspace, sample: Record, model: Array, share: float) -> tuple[int, float]:
    """Writes the weights into the model and closes the gaps. Gives its size in nodes, and as it is charged."""
    state, columns = workspace.state, workspace.columns
    _describe_terms(workspace, model)
    if not state.has_offset and not is_product(model):
        share += cost_of_pinning(workspace, OFFSET, 0.0)
        pin(workspace, OFFSET, 0.0)
    share, price, priced_at = max(share, share_floor(workspace)), 0.0, 0.0
    while True:
        size, bulk, terms = PREFIX_SIZES[head_of(model).link] - 1, 0.0, 0
        if share > 1.2 * priced_at:
            price, priced_at = (
                price_of_a_node(sample, share) * (1 << 2 * min(as_int(notes_of(model).harshness), MOST_HARSHNESS)),
                share,
            )
        # The best pin, the best drop, and any pin that is forced.
        best, best_weight, best_ratio, weakest, weakest_ratio, forced = -1, 0.0, price, -1, math.inf, -1
        for index in range(OFFSET, state.columns):
            column = columns[index]
            if column.state == DROPPED:
                continue
            is_logged = index > OFFSET and term_of(model, column.term).form == LOGGED
            extra = (sample.exponent if is_logged else sample.constant) * (column.state == FREE)
            nodes = 2 if column.state == FREE or index == OFFSET else _nodes_for(column.weight, is_logged)
            size += 1 + column.size + nodes
            bulk += extra + sample.constant * column.constants
            is_counted = index > OFFSET and not (is_logged and column.size == 1)
            terms += is_counted
            if column.state != FREE:
                continue
            if is_logged and _allowed_power(workspace, sample, column, column.weight) != column.weight:
                forced = index
            ratio = cost_of_pinning(workspace, index, 0.0) / (
                3 + column.size + extra + sample.constant * column.constants
            )
            if ratio < best_ratio:
                best, best_weight, best_ratio = index, 0.0, ratio
            if ratio < weakest_ratio and (is_counted or size > state.max_size):
                weakest, weakest_ratio = index, ratio
            simple = nearest_simple(column.weight)
            saved = extra + (2 - _nodes_for(simple, is_logged)) * (index > OFFSET)
            ratio = cost_of_pinning(workspace, index, simple) / saved
            if ratio < best_ratio and not (index == OFFSET and is_product(model)):
                best, best_weight, best_ratio = index, simple, ratio
        if weakest >= 0 and terms > (sample.most_factors if is_product(model) else sample.most_terms):
            best, best_weight = weakest, 0.0
        elif best < 0 and forced >= 0:
            best, best_weight = forced, columns[forced].weight
        elif best < 0 and weakest >= 0 and size > state.max_size:
            best, best_weight = weakest, 0.0
        elif best < 0:
            break
        if best > OFFSET and best_weight and term_of(model, columns[best].term).form == LOGGED:
            best_weight = _allowed_power(workspace, sample, columns[best], best_weight)
        share += cost_of_pinning(workspace, best, best_weight)
        pin(workspace, best, best_weight)
    _close_gaps(workspace, model)
    return max(1, size), max(1, size) + bulk


@kernel
def _close_gaps(workspace: FitWorkspace, model: Array) -> None:
    end = as_int(FIRST_TERM)
    for column in workspace.columns[FIRST_COLUMN : workspace.state.columns]:
        if column.state != DROPPED:
            span = as_int(model[column.term].span)
            if column.term != end:
                copy_nodes(model, column.term, span, model, end)
            term_of(model, end).weight, term_of(model, end).is_negative = (
                column.weight,
                workspace.entries[column.entry].sign < 0,
            )
            column.term, end = end, end + span
    head_of(model).length, head_of(model).offset = end, workspace.columns[OFFSET].weight

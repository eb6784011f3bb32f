"""Terms as columns of a least-squares problem. A mating changes few terms, so most are found in the memo."""

import math

import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp._jit._random import scramble
from asyncgp.problems.regression.terms._model import LOGGED, head_of, term_of
from asyncgp.problems.regression.terms.solving._workspace import FitWorkspace
from asyncgp.trees._nodes import mark_of
from asyncgp.trees.evaluation._evaluate import run_tree
from asyncgp.trees.simd import _vector_math as vector
from asyncgp.trees.simd._rows import copy_rows, row_map, row_sum

# Less variation than this, as a share of the values, is rounding noise on a constant.
_FLAT = 1e-13
_STEP = 1e-7
_TINY = 1e-300

# Symmetric to the last bit, so that it does not matter which way round a product entered the memo.
weighted_dot = row_sum(lambda total, weights, one, other: (one * other).fma(weights, total))
_weighted_sum = row_sum(lambda total, weights, values: values.fma(weights, total))
_weighted_size = row_sum(lambda total, weights, values: abs(values).fma(weights, total))
_weight_of_zeros = row_sum(lambda total, weights, values: total + values.equals(0.0).choose(weights, 0.0))
_count_negative = row_sum(lambda total, values: (values < 0.0).choose(total + 1.0, total))
_signs = row_map(lambda values: values.like(1.0).with_sign_of(values))
_logs = row_map(lambda values: vector.log(abs(values).at_least(_TINY)))
_centred = row_map(lambda values, mean, unit: (values - mean) * unit)
_less = row_map(lambda values, others: values - others)


@kernel
def _claim(workspace: FitWorkspace, sample: Record, fingerprint: int) -> tuple[int, bool]:
    """The entry with this fingerprint, and whether it has yet to be filled. Columns of the problem in hand stay put."""
    place = fingerprint & np.uint64(len(workspace.places) - 1)
    index, shelf = as_int(workspace.places[place]), workspace.shelves[sample.shelf]
    is_new = workspace.entries[index].fingerprint != fingerprint
    while is_new:
        shelf.hand = shelf.hand + 1 if shelf.hand + 1 < shelf.count else 0
        index = shelf.first + shelf.hand
        if not workspace.entries[index].is_recent and workspace.entries[index].used_at != workspace.state.solves:
            workspace.places[place], workspace.entries[index].fingerprint = index, fingerprint
            break
        workspace.entries[index].is_recent = False
    workspace.entries[index].used_at, workspace.entries[index].is_recent = workspace.state.solves, not is_new
    return index, is_new


@subroutine
def _fill(entry: Record, frame: Record, rows: int, values: int) -> None:
    entry.mean = _weighted_sum(rows, (frame.weights, values)) / frame.total_weight
    entry.unit = frame.total_weight / max(_weighted_size(rows, (frame.weights, values)), _TINY * frame.total_weight)
    _centred(rows, entry.values, (values, entry.mean, entry.unit))
    _measure_norm(entry, frame, rows)


@kernel
def _measure_norm(entry: Record, frame: Record, rows: int) -> None:
    norm = math.sqrt(weighted_dot(rows, (frame.weights, entry.values, entry.values)) / frame.total_weight)
    entry.norm = norm if _FLAT < norm < math.inf else 0.0


@subroutine
def _evaluate(workspace: FitWorkspace, sample: Record, model: Array, term: int, entry: Record) -> bool:
    """Leaves the term's values in `raw`. False if it is logged and has a zero that counts."""
    rows, raw = sample.rows, workspace.state.raw
    table, values, is_new = sample.subset.table, raw, True
    if sample.reweighings[head_of(model).link] > 1:
        # Each reweighing makes every column anew, but seldom from new values.
        index, is_new = _claim(workspace, sample, scramble(mark_of(model, term + 1) + np.uint64(table.cells)))
        values = workspace.entries[index].values
    if is_new:
        run_tree(model[term + 1 :], table, workspace.evaluator, table.blocks, values)
    if values != raw:
        copy_rows(rows, raw, (values,))
    entry.sign = 1
    if term_of(model, term).form != LOGGED:
        return True
    negatives = _count_negative(rows, (raw,))
    if negatives:
        entry.sign = -1 if negatives == rows else 0
        _signs(rows, entry.signs, (raw,))
    has_zero = _weight_of_zeros(rows, (workspace.state.frame.weights, raw)) > 0.0
    _logs(rows, raw, (raw,))
    return not has_zero


@kernel
def response_column(workspace: FitWorkspace, sample: Record) -> int:
    frame = workspace.state.frame
    index, is_new = _claim(workspace, sample, frame.salt)
    if is_new:
        _fill(workspace.entries[index], frame, sample.rows, frame.response)
        workspace.entries[index].norm = max(workspace.entries[index].norm, _FLAT)
    return index


@kernel
def term_column(workspace: FitWorkspace, sample: Record, model: Array, term: int) -> int:
    index, is_new = _claim(
        workspace, sample, scramble(mark_of(model, term + 1) + workspace.state.frame.salt + term_of(model, term).form)
    )
    if is_new:
        entry = workspace.entries[index]
        is_usable = _evaluate(workspace, sample, model, term, entry)
        _fill(entry, workspace.state.frame, sample.rows, workspace.state.raw)
        entry.norm *= is_usable
    return index


@kernel
def step_for(constant: float) -> float:
    return constant * _STEP


@kernel
def slope_column(workspace: FitWorkspace, sample: Record, model: Array, term: int, position: int, own: Record) -> int:
    """How the term's column, `own`, changes when the constant at `position` takes a small step."""
    index, is_new = _claim(workspace, sample, scramble(own.fingerprint + np.uint64(position - term)))
    if is_new:
        entry, frame, rows, raw = workspace.entries[index], workspace.state.frame, sample.rows, workspace.state.raw
        constant = model[position].value
        model[position].value += step_for(constant)
        _evaluate(workspace, sample, model, term, entry)
        model[position].value = constant
        entry.mean, entry.unit = _weighted_sum(rows, (frame.weights, raw)) / frame.total_weight, own.unit
        _centred(rows, raw, (raw, entry.mean, own.unit))
        _less(rows, entry.values, (raw, own.values))
        _measure_norm(entry, frame, rows)
    return index


@kernel
def correlation(workspace: FitWorkspace, rows: int, one: Record, other: Record) -> float:
    fingerprint = one.fingerprint + other.fingerprint
    memo, frame = workspace.products[fingerprint & np.uint64(len(workspace.products) - 1)], workspace.state.frame
    if memo.fingerprint != fingerprint:
        memo.fingerprint = fingerprint
        memo.value = weighted_dot(rows, (frame.weights, one.values, other.values))
        memo.value /= frame.total_weight * (one.norm * other.norm)
    return memo.value

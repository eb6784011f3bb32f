"""Terms as columns of a least-squares problem. A mating changes few terms, so most are found in the memo."""

import math

import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp._jit._random import scramble
from asyncgp.problems.regression.terms._desk import Desk
from asyncgp.problems.regression.terms._model import LOGGED
from asyncgp.trees._nodes import mark_of
from asyncgp.trees.evaluation._evaluate import run_tree
from asyncgp.trees.simd import _vector_math as vector
from asyncgp.trees.simd._rows import row_map, row_sum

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
def _claim(desk: Desk, basis: Record, mark: int) -> tuple[int, bool]:
    """The entry with this mark, and whether it has yet to be filled. Columns of the problem in hand stay put."""
    place = mark & np.uint64(len(desk.places) - 1)
    index, shelf = as_int(desk.places[place]), desk.shelves[basis.shelf]
    is_new = desk.entries[index].mark != mark
    while is_new:
        shelf.hand = shelf.hand + 1 if shelf.hand + 1 < shelf.count else 0
        index = shelf.first + shelf.hand
        if not desk.entries[index].is_recent and desk.entries[index].used_at != desk.state.solves:
            desk.places[place], desk.entries[index].mark = index, mark
            break
        desk.entries[index].is_recent = False
    desk.entries[index].used_at, desk.entries[index].is_recent = desk.state.solves, not is_new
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
def _evaluate(desk: Desk, basis: Record, model: Array, term: int, entry: Record) -> bool:
    """Leaves the term's values in `raw`. False if it is logged and has a zero that counts."""
    rows, raw = basis.rows, desk.state.raw
    run_tree(model[term + 1 :], basis.sample.table, desk.workspace, basis.sample.table.blocks, raw)
    entry.sign = 1
    if model[term].op != LOGGED:
        return True
    negatives = _count_negative(rows, (raw,))
    if negatives:
        entry.sign = -1 if negatives == rows else 0
        _signs(rows, entry.signs, (raw,))
    has_zero = _weight_of_zeros(rows, (desk.state.frame.weights, raw)) > 0.0
    _logs(rows, raw, (raw,))
    return not has_zero


@kernel
def response_column(desk: Desk, basis: Record) -> int:
    frame = desk.state.frame
    index, is_new = _claim(desk, basis, frame.salt)
    if is_new:
        _fill(desk.entries[index], frame, basis.rows, frame.response)
        desk.entries[index].norm = max(desk.entries[index].norm, _FLAT)
    return index


@kernel
def term_column(desk: Desk, basis: Record, model: Array, term: int) -> int:
    index, is_new = _claim(desk, basis, scramble(mark_of(model, term + 1) + desk.state.frame.salt + model[term].op))
    if is_new:
        entry = desk.entries[index]
        is_usable = _evaluate(desk, basis, model, term, entry)
        _fill(entry, desk.state.frame, basis.rows, desk.state.raw)
        entry.norm *= is_usable
    return index


@kernel
def step_for(constant: float) -> float:
    return constant * _STEP


@kernel
def slope_column(desk: Desk, basis: Record, model: Array, term: int, position: int, own: Record) -> int:
    """How the term's column, `own`, changes when the constant at `position` takes a small step."""
    index, is_new = _claim(desk, basis, scramble(own.mark + np.uint64(position - term)))
    if is_new:
        entry, frame, rows, raw = desk.entries[index], desk.state.frame, basis.rows, desk.state.raw
        constant = model[position].value
        model[position].value += step_for(constant)
        _evaluate(desk, basis, model, term, entry)
        model[position].value = constant
        entry.mean, entry.unit = _weighted_sum(rows, (frame.weights, raw)) / frame.total_weight, own.unit
        _centred(rows, raw, (raw, entry.mean, own.unit))
        _less(rows, entry.values, (raw, own.values))
        _measure_norm(entry, frame, rows)
    return index


@kernel
def correlation(desk: Desk, rows: int, one: Record, other: Record) -> float:
    mark = one.mark + other.mark
    memo, frame = desk.products[mark & np.uint64(len(desk.products) - 1)], desk.state.frame
    if memo.mark != mark:
        memo.mark = mark
        memo.value = weighted_dot(rows, (frame.weights, one.values, other.values))
        memo.value /= frame.total_weight * (one.norm * other.norm)
    return memo.value

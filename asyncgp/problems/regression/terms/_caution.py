"""A charge for terms that may misbehave on new rows: those with a pole, or with wild values, in or near the data."""

import math

import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp.problems.regression.terms._desk import DROPPED, FIRST_COLUMN, OFFSET, RESPONSE, Desk
from asyncgp.problems.regression.terms._model import HEAD, LOGGED, RECIPROCAL, ROOT
from asyncgp.trees._nodes import mark_of
from asyncgp.trees.evaluation._bounds import bounds_of

# Against the logarithm of the squared error.
_FOR_A_POLE = 0.25
_FOR_EACH_E_FOLD = 0.04
_FOR_THE_WHOLE = 0.05  # at most, since inputs that move together never reach the box's corners
# A term that swings the sum by this many of its standard deviations is still tame.
_TAME = 25.0
# A short formula that leaves so little is likely to be a law, whose poles are real. It is charged only a few nodes.
_LAWS_SIZE, _LAWS_SHARE, _LAWS_NODES = 28, 0.02, 2.0
# The search may pass through a risky formula on its way to a safe one, so it charges less than the answer should.
_MORE_FOR_AN_ANSWER = 3.0


def risks_of_an_answer(risks: Array, charge: float, rows: int) -> Array:
    """From those found on a sample with this charge for a node. What a law may be charged stays a few nodes."""
    of_a_law, on_all_rows = _LAWS_NODES * charge, 2 * _LAWS_NODES * 1.5 / rows
    mild = np.minimum(risks, of_a_law)
    more = _MORE_FOR_AN_ANSWER * np.maximum(0.0, risks - max(of_a_law, on_all_rows))
    return np.asarray(risks - mild + mild * min(1.0, on_all_rows / of_a_law) + more)


@kernel
def _range_of(desk: Desk, model: Array, term: int) -> tuple[float, float]:
    mark = mark_of(model, term + 1)
    memo = desk.ranges[mark & np.uint64(len(desk.ranges) - 1)]
    if memo.mark != mark:
        memo.mark = mark
        memo.low, memo.high = bounds_of(model[term + 1 :], desk.box, desk.workspace)
    low, high = memo.low, memo.high
    if model[term].op != LOGGED:
        return low, high
    largest = math.log(max(-low, high))
    if low > 0.0 or high < 0.0:
        return math.log(min(abs(low), abs(high))), largest
    is_real = model[term].value == np.rint(model[term].value) or low == 0.0 or high == 0.0
    # A factor that passes through zero is harmless above the line.
    return (largest, largest) if model[term].value > 0.0 and is_real else (-math.inf, math.inf)


@subroutine
def risk_of(desk: Desk, basis: Record, model: Array, size: int) -> float:
    """For a model that has just been pruned."""
    risk, lowest, highest = 0.0, model[HEAD].value, model[HEAD].value
    for column in desk.columns[FIRST_COLUMN : desk.state.columns]:
        if column.state != DROPPED:
            low, high = _range_of(desk, model, column.term)
            swing = abs(column.weight) * (high - low) / (_TAME * desk.columns[OFFSET].scale)
            if not swing <= 1.0:
                risk += min(_FOR_EACH_E_FOLD * math.log(swing), _FOR_A_POLE) if swing < math.inf else _FOR_A_POLE
            lowest += min(column.weight * low, column.weight * high)
            highest += max(column.weight * low, column.weight * high)
    link = model[HEAD].op
    if (link == ROOT and not lowest >= 0.0) or (link == RECIPROCAL and not lowest * highest > 0.0):
        risk += _FOR_A_POLE
    return _unless_like_a_law(desk, basis, size, risk)


@kernel
def _unless_like_a_law(desk: Desk, basis: Record, size: int, risk: float) -> float:
    is_like_a_law = size <= _LAWS_SIZE and desk.matrix[RESPONSE, RESPONSE] < _LAWS_SHARE
    return min(risk, _LAWS_NODES * basis.charge) if is_like_a_law else risk


@kernel
def risk_of_whole(desk: Desk, basis: Record, tree: Array) -> float:
    """For the formula of the model just fitted. Under a link, terms that are tame may still give wild predictions."""
    if not basis.is_cautious or basis.log_unit == 0.0:
        return 0.0
    low, high = bounds_of(tree, desk.box, desk.workspace)
    e_folds = math.log((high - low) * desk.state.error_unit / _TAME) - basis.log_unit / desk.state.degree
    risk = min(_FOR_EACH_E_FOLD * e_folds, _FOR_THE_WHOLE) if e_folds > 0.0 else 0.0
    return _unless_like_a_law(desk, basis, as_int(tree[0].span), risk)

"""A charge for terms that may misbehave on new rows: those with a pole, or with wild values, in or near the data."""

import math

import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp.problems.regression.terms._model import LOGGED, head_of, term_of
from asyncgp.problems.regression.terms.links import may_be_undefined
from asyncgp.problems.regression.terms.solving._workspace import DROPPED, FIRST_COLUMN, OFFSET, RESPONSE, FitWorkspace
from asyncgp.trees._nodes import mark_of
from asyncgp.trees.evaluation._bounds import bounds_of


def risks_of_an_answer(risks: Array, sample: Record, rows: int) -> Array:
    """From those found on this sample of the rows. What a law may be charged stays a few nodes."""
    of_a_law, on_all_rows = sample["laws_nodes"] * sample["charge"], sample["laws_nodes"] * 2 * sample["nats"] / rows
    mild = np.minimum(risks, of_a_law)
    more = (sample["risk_to_an_answer"] - 1) * np.maximum(0.0, risks - max(of_a_law, on_all_rows))
    return np.asarray(risks - mild + mild * min(1.0, on_all_rows / of_a_law) + more)


@kernel
def _range_of(workspace: FitWorkspace, model: Array, term: int) -> tuple[float, float]:
    fingerprint = mark_of(model, term + 1)
    memo = workspace.ranges[fingerprint & np.uint64(len(workspace.ranges) - 1)]
    if memo.fingerprint != fingerprint:
        memo.fingerprint = fingerprint
        memo.low, memo.high = bounds_of(model[term + 1 :], workspace.box, workspace.evaluator)
    low, high = memo.low, memo.high
    if term_of(model, term).form != LOGGED:
        return low, high
    largest = math.log(max(-low, high))
    if low > 0.0 or high < 0.0:
        return math.log(min(abs(low), abs(high))), largest
    is_real = term_of(model, term).weight == np.rint(term_of(model, term).weight) or low == 0.0 or high == 0.0
    # A factor that passes through zero is harmless above the line.
    return (largest, largest) if term_of(model, term).weight > 0.0 and is_real else (-math.inf, math.inf)


@subroutine
def risk_of(workspace: FitWorkspace, sample: Record, model: Array, size: int) -> float:
    """For a model that has just been pruned."""
    risk, lowest, highest = 0.0, head_of(model).offset, head_of(model).offset
    for column in workspace.columns[FIRST_COLUMN : workspace.state.columns]:
        if column.state != DROPPED:
            low, high = _range_of(workspace, model, column.term)
            swing = abs(column.weight) * (high - low) / (sample.tame_swing * workspace.columns[OFFSET].scale)
            if not swing <= 1.0:
                risk += (
                    min(sample.swing_risk * math.log(swing), sample.pole_risk) if swing < math.inf else sample.pole_risk
                )
            lowest += min(column.weight * low, column.weight * high)
            highest += max(column.weight * low, column.weight * high)
    if may_be_undefined(as_int(head_of(model).link), lowest, highest):
        risk += sample.pole_risk
    return _unless_like_a_law(workspace, sample, size, risk)


@kernel
def _unless_like_a_law(workspace: FitWorkspace, sample: Record, size: int, risk: float) -> float:
    is_like_a_law = size <= sample.laws_size and workspace.matrix[RESPONSE, RESPONSE] < sample.laws_share
    return min(risk, sample.laws_nodes * sample.charge) if is_like_a_law else risk


@kernel
def risk_of_whole(workspace: FitWorkspace, sample: Record, tree: Array) -> float:
    """For the formula of the model just fitted. Under a link, terms that are tame may still give wild predictions."""
    if not sample.is_cautious or sample.log_unit == 0.0:
        return 0.0
    low, high = bounds_of(tree, workspace.box, workspace.evaluator)
    e_folds = (
        math.log((high - low) * workspace.state.error_unit / sample.tame_swing)
        - sample.log_unit / workspace.state.degree
    )
    risk = min(sample.swing_risk * e_folds, sample.most_whole_risk) if e_folds > 0.0 else 0.0
    return _unless_like_a_law(workspace, sample, as_int(tree[0].span), risk)

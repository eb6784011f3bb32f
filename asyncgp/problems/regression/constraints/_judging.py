"""The routine behind a gate: it grades a tree, mends its constants, or proves that it keeps the constraints."""

import math
from typing import NamedTuple

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, address_of, kernel, record_type, subroutine, view_at
from asyncgp.problems.regression.constraints._gate import BROKEN, GATE, GRADE, MEND_FITTED, PROVE, PROVEN, SAMPLED
from asyncgp.problems.regression.constraints._proving import Prover, prove
from asyncgp.trees._nodes import CONSTANT, NODE, VARIABLE
from asyncgp.trees._substitution import Substitution, substitute
from asyncgp.trees.evaluation._evaluate import Workspace, run_tree
from asyncgp.trees.evaluation._machine import CALL_OUT
from asyncgp.trees.simplifying._digits import is_simple, to_digits

# That a weighted sum of the values at three points is at least `limit`, less `slack`: a value, a rise or a bend.
PROBE = record_type(points=(np.int32, 3), weights=(np.float64, 3), limit=np.float64, slack=np.float64)
FACTS = record_type(most_inputs=np.int64, most_constants=np.int64, tolerance=np.float64, movable=np.int64)

MOST_MOVABLE = 64
_STEP, _NEWTON_STEPS = 1e-7, 8


class Probes(NamedTuple):
    """A table of points, and what must hold among the values there."""

    table: Record
    checks: Array


@attrs.frozen(eq=False)
class Judge(Bundle):
    """The constraints as arrays, and one worker's scratch."""

    facts: Record
    is_banned: Array  # by the outer primitive and the inner
    claims: Array
    regions: Array  # by claim
    coarse: Probes
    fine: Probes
    anchors: Record  # a table of points that it must pass through
    anchor_values: Array
    substitution: Substitution  # from the search's tree to the whole formula, in the user's variables
    prover: Prover
    evaluator: Workspace
    expanded: Array
    used: Array
    values: Array
    movable: Array  # the positions of the constants that mending may change
    system: Array  # for each of those, and then for the errors: a number for each anchor
    pivots: Array


@subroutine
def _list_inputs(judge: Judge, tree: Array) -> int:
    """In `used`. Gives their count."""
    used, count = judge.used, 0
    for node in tree:
        if node.op == VARIABLE:
            used[count], place = node.column, 0
            while used[place] != node.column:
                place += 1
            count += place == count
    return count


@subroutine
def _excess(judge: Judge, tree: Array) -> int:
    """How many inputs, constants and nested functions it has too many."""
    inputs = constants = nested = 0
    if judge.facts.most_inputs < len(judge.prover.sources):
        used, sources = judge.used, judge.prover.sources
        for place in range(_list_inputs(judge, tree)):
            first = 0
            while sources[used[first]] != sources[used[place]]:
                first += 1
            inputs += first == place
    for position in range(len(tree)):
        node = tree[position]
        constants += node.op == CONSTANT and node.value != 0.0 and not is_simple(node.value)
        if node.arity and len(judge.is_banned):
            for inner in tree[position + 1 : position + node.span]:
                nested += inner.arity > 0 and judge.is_banned[node.op, inner.op]
    return int(max(0, inputs - judge.facts.most_inputs) + max(0, constants - judge.facts.most_constants) + nested)


@subroutine
def _share_failed(judge: Judge, probes: Probes, tree: Array) -> float:
    if len(probes.checks) == 0:
        return 0.0
    values, failed = judge.values, 0
    run_tree(tree, probes.table, judge.evaluator, probes.table.blocks, address_of(values))
    for check in probes.checks:
        a = check.weights[0] * values[np.uint64(check.points[0])]
        b = check.weights[1] * values[np.uint64(check.points[1])]
        c = check.weights[2] * values[np.uint64(check.points[2])]
        rounding = 1e-13 * (abs(a) + abs(b) + abs(c))
        failed += not ((a + b + c >= check.limit - check.slack - rounding) & (rounding < math.inf))
    return failed / len(probes.checks)


@subroutine
def _errors_at_anchors(judge: Judge, tree: Array, errors: Array) -> float:
    """Gives the largest, or infinity."""
    substitute(judge.substitution, tree, judge.expanded)
    run_tree(judge.expanded, judge.anchors, judge.evaluator, judge.anchors.blocks, address_of(judge.values))
    largest = 0.0
    for anchor in range(len(errors)):
        errors[anchor] = judge.values[anchor] - judge.anchor_values[anchor]
        largest = max(largest, abs(errors[anchor]) if math.isfinite(errors[anchor]) else math.inf)
    return largest


@kernel
def _newton_step(judge: Judge, tree: Array, count: int) -> int:
    """Moves as few constants as it can, by elimination with full pivoting. Lists those first, and gives their count."""
    system, movable, pivots, errors = judge.system, judge.movable, judge.pivots, judge.system[MOST_MOVABLE]
    for index in range(count):
        node, before = tree[movable[index]], tree[movable[index]].value
        node.value *= 1.0 + _STEP
        is_finite = _errors_at_anchors(judge, tree, system[index]) < math.inf
        node.value = before
        for anchor in range(len(errors)):
            system[index, anchor] = (system[index, anchor] - errors[anchor]) / _STEP if is_finite else 0.0
    chosen, least = 0, 0.0
    while chosen < count:
        best, row, largest = -1, 0, least
        for anchor in range(len(errors)):
            is_free = True
            for earlier in pivots[:chosen]:
                is_free &= earlier != anchor
            for index in range(chosen, count * is_free):
                if abs(system[index, anchor]) > largest:
                    best, row, largest = index, anchor, abs(system[index, anchor])
        if best < 0:
            break
        movable[best], movable[chosen], pivots[chosen] = movable[chosen], movable[best], row
        for anchor in range(len(errors)):
            system[best, anchor], system[chosen, anchor] = system[chosen, anchor], system[best, anchor]
        for anchor in range(len(errors)):
            factor = system[chosen, anchor] / system[chosen, row] * (anchor != row)
            errors[anchor] -= factor * errors[row]
            for index in range(chosen, count):
                system[index, anchor] -= factor * system[index, row]
        chosen, least = chosen + 1, max(least, 1e-6 * largest)
    for index in range(chosen):
        tree[movable[index]].value *= 1.0 - errors[pivots[index]] / system[index, pivots[index]]
    return chosen


@subroutine
def _mend(judge: Judge, tree: Array) -> None:
    """Moves some of the movable constants until the tree passes through the anchors, with no needless digits."""
    errors, tolerance, count = judge.system[MOST_MOVABLE], judge.facts.tolerance / 4, judge.facts.movable
    for steps in range(_NEWTON_STEPS + 1):
        error = _errors_at_anchors(judge, tree, errors)
        if error == math.inf or count == 0 or (steps == 0 and error <= tolerance):
            return
        if error <= tolerance / 16 or steps == _NEWTON_STEPS:
            break
        count = _newton_step(judge, tree, count)
    for position in judge.movable[:count]:
        exact = tree[position].value
        for digits in range(17):
            tree[position].value = exact if digits == 16 else to_digits(exact, digits) if digits else 0.0
            if _errors_at_anchors(judge, tree, errors) <= tolerance:
                break


@kernel
def _list_fitted(judge: Judge, tree: Array) -> None:
    judge.facts.movable = 0
    for position in range(len(tree)):
        node, places = tree[position], 0
        for other in tree[: len(tree) * (node.op == CONSTANT and node.type == 0 and not is_simple(node.value))]:
            places += other.op == CONSTANT and abs(other.value) == abs(node.value)
        if places == 1 and judge.facts.movable < MOST_MOVABLE:
            judge.movable[judge.facts.movable] = position
            judge.facts.movable += 1


@kernel
def _grade(judge: Judge, tree: Array) -> float:
    excess = _excess(judge, tree)
    return min(1.0, excess / (excess + 4.0) + _share_failed(judge, judge.coarse, tree))


@kernel
def _verdict(judge: Judge, tree: Array) -> int:
    if _excess(judge, tree) or _share_failed(judge, judge.coarse, tree):
        return BROKEN
    verdict, used = PROVEN, judge.used[: _list_inputs(judge, tree)]
    for node in tree:
        if node.arity and node.op >= CALL_OUT and len(judge.claims):  # a user's own primitive has no interval rule
            verdict = SAMPLED
    for index in range(len(judge.claims) * (verdict == PROVEN)):
        verdict = min(verdict, prove(judge.prover, judge.claims[index], judge.regions[index], tree, used))
        if verdict == BROKEN:
            return BROKEN
    return BROKEN if verdict == SAMPLED and _share_failed(judge, judge.fine, tree) else verdict


def answer(judge: Judge, gate_address: int, tree_address: int, size: int) -> None:
    gate, tree = view_at(gate_address, 1, GATE)[0], view_at(tree_address, size, NODE)
    if gate.question == GRADE or gate.question == PROVE:
        whole = judge.expanded[: substitute(judge.substitution, tree, judge.expanded)]
        gate.answer = _grade(judge, whole) if gate.question == GRADE else _verdict(judge, whole)
    elif len(judge.anchor_values):
        if gate.question == MEND_FITTED:
            _list_fitted(judge, tree)
        _mend(judge, tree)

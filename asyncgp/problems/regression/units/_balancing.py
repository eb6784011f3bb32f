"""Dimensional analysis of a tree: which unit each constant must carry, and where one is missing.

A unit is a row of numbers: an exponent for each dimension, the logarithm of its scale, and then an exponent for each of
the user's words. The words only spell it, so N and kg*m/s^2 are equal, but km and m are not.
"""

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, as_int, entry, kernel, new_record, record_type, subroutine
from asyncgp.trees._nodes import CONSTANT, NODE, VARIABLE, measure_spans, put, put_constant
from asyncgp.trees._primitives import ADD, DIV, MUL, NEG, OPCODES, SQRT, SQUARE, SUB
from asyncgp.trees.simplifying._digits import is_simple
from asyncgp.trees.simplifying._products import is_fixed_power

ABS, AQ, IFGTZ, MAX, MIN, PDIV, PSQRT = (
    OPCODES[name] for name in ("abs", "aq", "ifgtz", "max", "min", "pdiv", "psqrt")
)
TOLERANCE = 1e-9
# How readily a subtree takes another unit: it has no constant to carry one, or a round one, or a fitted one.
_RIGID, _ROUND, _FITTED = range(3)

BALANCE = record_type(dimensions=np.int64, dimensional_constants=np.int64)


@attrs.frozen(eq=False)
class Balancer(Bundle):
    """The units of a table, and scratch for balancing one tree."""

    state: Record
    units: Array  # of each input, and last of the target
    zeros: Array  # what turns a column's temperatures into absolute ones
    natural: Array  # by node: its unit if its constants are pure numbers, as far as they can be
    ease: Array
    wanted: Array
    tree: Array  # the balanced tree
    carried: Array  # by node of that: its unit

    @classmethod
    def of(cls, units: Array, dimensions: int, zeros: Array, room: int) -> "Balancer":
        natural, wanted, carried = (np.zeros((rows, units.shape[1])) for rows in (room, room, 3 * room))
        state, ease, tree = (
            new_record(BALANCE, dimensions=dimensions),
            np.zeros(room, np.int64),
            np.zeros(3 * room, NODE),
        )
        return cls(state, units, zeros, natural, ease, wanted, tree, carried)


@subroutine
def _combine(out: Array, one: Array, times: float, other: Array, others_times: float) -> None:
    for index in range(len(out)):
        out[index] = times * one[index] + others_times * other[index]


@kernel
def _is_alike(op: int) -> bool:
    """Whether its last two arguments must have one unit, which is its own."""
    return (op == ADD) | (op == SUB) | (op == MIN) | (op == MAX) | (op == IFGTZ)


@kernel
def _arguments(tree: Array, position: int) -> tuple[int, int]:
    """The positions of the two that give the node its unit. With only one, they are the same."""
    first = position + 1
    if tree[position].op == IFGTZ:
        first += as_int(tree[first].span)
    return first, first + as_int(tree[first].span) * (tree[position].arity > 1)


@subroutine
def _powers(tree: Array, position: int) -> tuple[float, float]:
    """The powers of its arguments' units that make a node's own. Any other function takes and gives pure numbers."""
    op = tree[position].op
    if op == MUL:
        return 1.0, 1.0
    if op == DIV or op == PDIV:
        return 1.0, -1.0
    if is_fixed_power(tree, position):
        return tree[_arguments(tree, position)[1]].value, 0.0
    if op == SQUARE:
        return 2.0, 0.0
    if op == SQRT or op == PSQRT:
        return 0.5, 0.0
    return 1.0 * (op == NEG or op == ABS or op == AQ), 0.0


@kernel
def _say_in_a_sum(balancer: Balancer, tree: Array, position: int) -> int:
    """The addend with the most say gives a sum its unit. So in 1 - c*x the 1 stays pure, and in c*x + d the c does."""
    if tree[position].op == CONSTANT:
        return 3 if abs(tree[position].value) == 1.0 else 0
    return 4 if balancer.ease[position] == _RIGID else 3 - balancer.ease[position]


@kernel
def _find_natural_units(balancer: Balancer, tree: Array) -> None:
    natural, ease, target = balancer.natural, balancer.ease, balancer.units[-1]
    for position in range(as_int(tree[0].span) - 1, -1, -1):
        node = tree[position]
        if node.op == CONSTANT:
            _combine(natural[position], target, 0.0, target, 0.0)
            ease[position] = _ROUND if is_simple(node.value) else _FITTED
        elif node.op == VARIABLE:
            _combine(natural[position], balancer.units[node.column], 1.0, target, 0.0)
            ease[position] = _RIGID
        else:
            first, second = _arguments(tree, position)
            if _is_alike(as_int(node.op)):
                leads = _say_in_a_sum(balancer, tree, first) >= _say_in_a_sum(balancer, tree, second)
                powers, ease[position] = (1.0 * leads, 1.0 - leads), min(ease[first], ease[second])
            else:
                powers = _powers(tree, position)
                ease[position] = max(ease[first] * (powers[0] != 0.0), ease[second] * (powers[1] != 0.0))
            _combine(natural[position], natural[first], powers[0], natural[second], powers[1])


@subroutine
def _differ(one: Array, other: Array, count: int) -> bool:
    for index in range(count):  # noqa: SIM110
        if abs(one[index] - other[index]) > TOLERANCE:
            return True
    return False


@kernel
def _pass_down(balancer: Balancer, tree: Array, position: int) -> None:
    """Says what is wanted of a node's arguments. In a product, the one that takes a unit more readily makes it up."""
    natural, wanted, ease = balancer.natural, balancer.wanted, balancer.ease
    (first, second), argument = _arguments(tree, position), position + 1
    for _ in range(tree[position].arity):  # only its sign matters in a condition
        _combine(wanted[argument], natural[argument], 1.0 * (tree[position].op == IFGTZ), wanted[position], 0.0)
        argument += as_int(tree[argument].span)
    if _is_alike(as_int(tree[position].op)):
        for argument in (first, second):
            _combine(wanted[argument], wanted[position], 1.0, wanted[position], 0.0)
        return
    power, others_power = _powers(tree, position)
    if others_power and ease[second] > ease[first]:
        first, second, power, others_power = second, first, others_power, power
    if others_power:
        _combine(wanted[second], natural[second], 1.0, natural[second], 0.0)
    if power:
        _combine(wanted[first], wanted[position], 1.0 / power, natural[second], -others_power / power)


@subroutine
def _count(balancer: Balancer, at: int) -> None:
    """Zero is zero in any unit, and the zero of a scale of temperature is no constant of nature."""
    value = abs(balancer.tree[at].value)
    for zero in balancer.zeros:
        if value == zero:
            return
    for index in range(balancer.state.dimensions):
        if abs(balancer.carried[at, index]) > TOLERANCE:
            balancer.state.dimensional_constants += 1
            return


@subroutine
def balance(balancer: Balancer, tree: Array) -> int:
    """Writes the tree with a factor of 1 wherever a unit needs a constant to carry it, and gives its size."""
    natural, wanted, carried, out, at = balancer.natural, balancer.wanted, balancer.carried, balancer.tree, 0
    _find_natural_units(balancer, tree)
    _combine(wanted[0], balancer.units[-1], 1.0, natural[0], 0.0)
    balancer.state.dimensional_constants = 0
    for position in range(as_int(tree[0].span)):
        differs = _differ(wanted[position], natural[position], balancer.state.dimensions + 1)
        if differs and balancer.ease[position] == _RIGID:
            _combine(carried[at], wanted[position], 1.0, natural[position], 0.0)
            _combine(carried[at + 1], wanted[position], 1.0, natural[position], -1.0)
            at = put_constant(out, put(out, at, MUL, 2), 1.0)
            _count(balancer, at - 1)
        if not differs or balancer.ease[position] == _RIGID:
            _combine(wanted[position], natural[position], 1.0, natural[position], 0.0)
        out[at] = tree[position]
        _combine(carried[at], wanted[position], 1.0, natural[position], 0.0)
        if tree[position].op == CONSTANT:
            _count(balancer, at)
        elif tree[position].op != VARIABLE:
            _pass_down(balancer, tree, position)
        at += 1
    measure_spans(out, at)
    return at


balance_tree = entry(balance)

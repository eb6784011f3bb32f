"""Small changes to one tree. They look at its values, so that new constants suit the data's own scale."""

import math

import attrs
import numpy as np

from asyncgp._bundle import Bundle
from asyncgp._compile import Array, Record, address_of, as_int, kernel, record_type, subroutine
from asyncgp._random import below, normal, uniform
from asyncgp.trees._digits import is_simple, nearest_simple
from asyncgp.trees._evaluate import TABLE, Workspace, run_tree
from asyncgp.trees._grammar import Grammar
from asyncgp.trees._lanes import DOUBLE
from asyncgp.trees._nodes import CONSTANT, VARIABLE, copy_nodes, copy_tree, measure_spans, put, put_constant, splice
from asyncgp.trees._primitives import ADD, DIV, MUL, POW, SQUARE, SUB
from asyncgp.trees._products import Product, allows
from asyncgp.trees._variation import vary

MOVES = ("multiply", "add", "shift", "wrap", "scale", "power", "snap", "rename", "echo", "vary")
MULTIPLY, ADD_ON, SHIFT, WRAP, SCALE, POWER, SNAP, RENAME, ECHO, VARY = range(len(MOVES))
MOST_FUNCTIONS = 64

HABITS = record_type(
    probe=TABLE,
    inputs=np.int64,
    move_totals=(np.float64, len(MOVES)),
    functions=(np.int64, MOST_FUNCTIONS),  # of one argument, each as often as it is to be drawn
    function_count=np.int64,
    plain=np.float64,  # how often values near 1 are left unscaled
    centred=np.float64,  # how often a function's argument is centred
)
# Values within this factor of each other may meet without a constant between them.
_COMPARABLE = 30.0
_PROBE_ROWS = DOUBLE.lanes


@attrs.frozen(eq=False)
class Mover(Bundle):
    habits: Record
    grammar: Grammar
    product: Product
    workspace: Workspace
    values: Array
    operand: Array
    graft: Array


@kernel
def draw(stream: Record, totals: Array) -> int:
    """An index, given the running totals of the chances."""
    drawn, index = uniform(stream), 0
    for total in totals[:-1]:
        index += drawn >= total
    return index


@kernel
def put_variable(tree: Array, at: int, column: int) -> int:
    put(tree, at, VARIABLE, 0)
    tree[at].column = column
    return at + 1


@subroutine
def _look_at(mover: Mover, stream: Record, tree: Array) -> tuple[float, float, float]:
    """The tree's value on a random row, its typical size, and its typical distance from that value."""
    values = mover.values
    run_tree(tree, mover.habits.probe, mover.workspace, 1, address_of(values))
    one, size, spread = values[below(stream, _PROBE_ROWS)], 0.0, 0.0
    for row in range(_PROBE_ROWS):
        size += abs(values[row])
        spread += abs(values[row] - one)
    return one, size / _PROBE_ROWS, spread / _PROBE_ROWS


@kernel
def _factor_for(mover: Mover, stream: Record, ratio: float) -> float:
    """A constant near `ratio`, or 1 if none is needed."""
    if 1.0 / _COMPARABLE < ratio < _COMPARABLE and uniform(stream) < mover.habits.plain:
        return 1.0
    return ratio * math.exp(normal(stream))


@kernel
def _put_scaled(graft: Array, at: int, factor: float, tree: Array, position: int) -> int:
    if factor != 1.0:
        at = put_constant(graft, put(graft, at, MUL, 2), factor)
    copy_nodes(tree, position, as_int(tree[position].span), graft, at)
    return at + as_int(tree[position].span)


@kernel
def _either(mover: Mover, stream: Record, usual: int, other: int) -> int:
    return other if allows(mover.product, other) and below(stream, 2) else usual


@subroutine
def draw_operand(mover: Mover, stream: Record, donor: Array, out: Array) -> None:
    """An input, its square, a product or ratio of two, or a part of the donor."""
    inputs, shape, at = mover.habits.inputs, below(stream, 10), 0
    if shape >= 8:
        position = below(stream, as_int(donor[0].span))
        if donor[position].arity:
            copy_tree(donor[position:], out)
            return
    elif shape == 7 and allows(mover.product, SQUARE):
        at = put(out, at, SQUARE, 1)
    elif shape >= 5:
        at = put_variable(out, put(out, at, _either(mover, stream, MUL, DIV), 2), below(stream, inputs))
    measure_spans(out, put_variable(out, at, below(stream, inputs)))


@kernel
def _multiply(mover: Mover, stream: Record, tree: Array, cut: int) -> int:
    op, factor = _either(mover, stream, MUL, DIV), 1.0
    if cut:
        size = _look_at(mover, stream, mover.operand)[1]
        if not 1.0 / _COMPARABLE < size < _COMPARABLE or uniform(stream) > mover.habits.plain:
            factor = size if op == DIV else 1.0 / size
    at = _put_scaled(mover.graft, put(mover.graft, 0, op, 2), factor, tree, cut)
    return _put_scaled(mover.graft, at, 1.0, mover.operand, 0)


@kernel
def _add(mover: Mover, stream: Record, tree: Array, cut: int) -> int:
    ratio = _look_at(mover, stream, tree[cut:])[1] / _look_at(mover, stream, mover.operand)[1]
    at = _put_scaled(mover.graft, put(mover.graft, 0, _either(mover, stream, ADD, SUB), 2), 1.0, tree, cut)
    factor = _factor_for(mover, stream, ratio)
    return _put_scaled(mover.graft, at, factor if factor == 1.0 else 0.4 * factor, mover.operand, 0)


@kernel
def _shift(mover: Mover, stream: Record, tree: Array, cut: int) -> int:
    one, size, _ = _look_at(mover, stream, tree[cut:])
    constant = (
        -one
        if uniform(stream) < mover.habits.centred
        else _factor_for(mover, stream, size) * (1 - 2 * below(stream, 2))
    )
    if constant == -1.0 and allows(mover.product, SUB) and below(stream, 2):
        return _put_scaled(mover.graft, put_constant(mover.graft, put(mover.graft, 0, SUB, 2), 1.0), 1.0, tree, cut)
    return put_constant(mover.graft, _put_scaled(mover.graft, put(mover.graft, 0, ADD, 2), 1.0, tree, cut), constant)


@kernel
def _wrap(mover: Mover, stream: Record, tree: Array, cut: int) -> int:
    habits, graft = mover.habits, mover.graft
    function = habits.functions[below(stream, habits.function_count)]
    one, size, spread = _look_at(mover, stream, tree[cut:])
    at, sign = put(graft, 0, abs(function) - 1, 1), 1.0 - 2.0 * below(stream, 2)
    is_far_from_zero = spread * _COMPARABLE < size
    if allows(mover.product, ADD) and uniform(stream) < (0.8 if is_far_from_zero else habits.centred):
        if function < 0:
            at = put_constant(graft, put(graft, at, MUL, 2), sign * math.exp(normal(stream)) / spread)
        return put_constant(graft, _put_scaled(graft, put(graft, at, ADD, 2), 1.0, tree, cut), -one)
    factor = _factor_for(mover, stream, 1.0 / size) if function < 0 else 1.0
    if function < 0 and factor == 1.0:
        factor = (1.0, 1.0, 1.0, 0.5, 2.0, -1.0)[below(stream, 6)]
    elif function < 0:
        factor *= sign
    return _put_scaled(graft, at, factor, tree, cut)


@kernel
def _find(stream: Record, tree: Array, op: int) -> int:
    """The position of a random node with this op, or -1."""
    found, count = -1, 0
    for position in range(as_int(tree[0].span)):
        if tree[position].op == op:
            count += 1
            found = position if below(stream, count) == 0 else found
    return found


@kernel
def _snap(stream: Record, tree: Array) -> bool:
    """Makes a constant simple, or frees a simple one."""
    position = _find(stream, tree, CONSTANT)
    if position >= 0:
        value = tree[position].value
        snapped = nearest_simple(value) if below(stream, 3) else math.copysign(1.0, value) * below(stream, 2)
        tree[position].value = value * (1.0 + 0.05 * normal(stream)) if is_simple(value) else snapped
    return position >= 0


@kernel
def _rename(mover: Mover, stream: Record, tree: Array, all_of_them: bool) -> bool:
    chosen = _find(stream, tree, VARIABLE)
    for position in range(as_int(tree[0].span)):
        if tree[position].op == VARIABLE and (all_of_them or position == chosen):
            tree[position].column = below(stream, mover.habits.inputs)
    return chosen >= 0


@subroutine
def move(mover: Mover, stream: Record, tree: Array, donor: Array, out: Array) -> bool:
    """Writes a changed copy of `tree` to `out`, which has room for both trees twice over. False if it could not."""
    kind, graft = draw(stream, mover.habits.move_totals), mover.graft
    # The root is a likelier place than the rest.
    cut = max(0, below(stream, as_int(tree[0].span) + 1) - 1)
    if kind == VARY:
        if tree[0].span > mover.grammar.rules.max_size:
            return False
        vary(mover.grammar, stream, tree, donor, 1.0, out)
        return True
    if kind == SNAP or kind == RENAME:
        copy_tree(tree, out)
        return _snap(stream, out) if kind == SNAP else _rename(mover, stream, out, False)
    if tree[cut].op == CONSTANT and kind != MULTIPLY and kind != ADD_ON:
        return False
    if kind == ECHO:
        copy_tree(tree[cut:], mover.operand)
        _rename(mover, stream, mover.operand, below(stream, 2) == 0)
    elif kind == MULTIPLY or kind == ADD_ON:
        draw_operand(mover, stream, donor, mover.operand)

    if kind == MULTIPLY:
        size = _multiply(mover, stream, tree, cut)
    elif kind == ADD_ON or kind == ECHO:
        size = _add(mover, stream, tree, cut)
    elif kind == SHIFT:
        size = _shift(mover, stream, tree, cut)
    elif kind == WRAP:
        size = _wrap(mover, stream, tree, cut)
    elif kind == SCALE:
        factor = (2.0, 0.5, -1.0, math.exp(normal(stream)), math.exp(0.1 * normal(stream)))[below(stream, 5)]
        size = _put_scaled(graft, 0, factor, tree, cut)
    else:
        size = put_constant(
            graft, _put_scaled(graft, put(graft, 0, POW, 2), 1.0, tree, cut), math.exp(0.3 * normal(stream))
        )
    measure_spans(graft, size)
    splice(tree, cut, graft, out)
    return True

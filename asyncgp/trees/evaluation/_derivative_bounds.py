"""Bounds on a tree's value and on its first two derivatives along one input, over a box of inputs.

This is forward differentiation in interval arithmetic, with a rule for each built-in primitive. Rounding is not
tracked. Unlike the estimates in `_bounds.py`, these bounds hold everywhere in the box.
"""

import math

from asyncgp._jit._compile import Array, as_int, kernel, subroutine
from asyncgp.trees._nodes import CONSTANT, VARIABLE
from asyncgp.trees._primitives import ADD, COS, DIV, EXP, LOG, MUL, NEG, OPCODES, POW, SIN, SQRT, SQUARE, SUB

Interval = tuple[float, float]
Jet = tuple[Interval, Interval, Interval]  # the value, the slope and the curvature

_ABS, _MIN, _MAX, _IFGTZ = (OPCODES[name] for name in ("abs", "min", "max", "ifgtz"))
_TAN, _TANH, _ASIN, _ACOS, _ATAN = (OPCODES[name] for name in ("tan", "tanh", "asin", "acos", "atan"))
_AQ, _PDIV, _PLOG, _PSQRT = (OPCODES[name] for name in ("aq", "pdiv", "plog", "psqrt"))

_ZERO, _ONE, _ANY, _UNDEFINED = (0.0, 0.0), (1.0, 1.0), (-math.inf, math.inf), (math.nan, math.nan)


@kernel
def _plus(a: Interval, b: Interval) -> Interval:
    low, high = a[0] + b[0], a[1] + b[1]
    return low if low == low else -math.inf, high if high == high else math.inf


@kernel
def _minus(a: Interval) -> Interval:
    return -a[1], -a[0]


@kernel
def _hull(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), max(a[1], b[1])


@kernel
def _times_ends(x: float, y: float) -> float:
    """An infinite end is never reached, so zero times it is zero."""
    return 0.0 if x == 0.0 or y == 0.0 else x * y


@subroutine
def _times(a: Interval, b: Interval) -> Interval:
    if not (a[0] <= a[1] and b[0] <= b[1]):
        return _UNDEFINED
    p, q, r, s = _times_ends(a[0], b[0]), _times_ends(a[0], b[1]), _times_ends(a[1], b[0]), _times_ends(a[1], b[1])
    return min(p, q, r, s), max(p, q, r, s)


@subroutine
def _raised(a: Interval, power: float) -> Interval:
    if power == 0.0 or power == 1.0:
        return a if power else _ONE
    has_both_signs, is_odd = a[0] < 0.0 < a[1], power % 2.0 == 1.0
    if (a[0] < 0.0 and power % 1.0 != 0.0) or (has_both_signs and power < 0.0 and is_odd):
        return _UNDEFINED
    left, right = abs(a[0]) ** power, abs(a[1]) ** power
    if has_both_signs:
        return (-left, right) if is_odd else _hull((min(left, right), max(left, right)), (0.0**power, 0.0**power))
    sizes = min(left, right), max(left, right)
    return _minus(sizes) if is_odd and a[0] < 0.0 else sizes


@kernel
def _holds_one_of(a: Interval, first: float, period: float) -> bool:
    return not (a[1] - a[0] < period and -((first - a[0]) // period) * period + first > a[1])


@subroutine
def _wave(a: Interval, is_cosine: bool) -> Interval:
    left, right = (math.cos(a[0]), math.cos(a[1])) if is_cosine else (math.sin(a[0]), math.sin(a[1]))
    peak = 0.0 if is_cosine else math.pi / 2
    low = -1.0 if _holds_one_of(a, peak + math.pi, math.tau) else min(left, right)
    return low, 1.0 if _holds_one_of(a, peak, math.tau) else max(left, right)


@subroutine
def _function(op: int, a: Interval) -> Jet:
    """A smooth function of one argument, and its derivatives with respect to that argument."""
    if op == EXP:
        value = math.exp(a[0]), math.exp(a[1])
        return value, value, value
    if op == LOG and a[0] >= 0.0:
        return (math.log(a[0]), math.log(a[1])), _raised(a, -1.0), _minus(_raised(a, -2.0))
    if op == SIN or op == COS:
        value, other = _wave(a, op == COS), _wave(a, op == SIN)
        return value, other if op == SIN else _minus(other), _minus(value)
    if op == _TAN and not _holds_one_of(a, math.pi / 2, math.pi):
        value = math.tan(a[0]), math.tan(a[1])
        slope = _plus(_ONE, _raised(value, 2.0))
        return value, slope, _times(_plus(value, value), slope)
    if op == _TANH:
        value = math.tanh(a[0]), math.tanh(a[1])
        slope = _plus(_ONE, _minus(_raised(value, 2.0)))
        return value, slope, _minus(_times(_plus(value, value), slope))
    if op == _ATAN:
        slope = _raised(_plus(_ONE, _raised(a, 2.0)), -1.0)
        return (math.atan(a[0]), math.atan(a[1])), slope, _minus(_times(_plus(a, a), _raised(slope, 2.0)))
    if (op == _ASIN or op == _ACOS) and a[0] >= -1.0 and a[1] <= 1.0:
        slope = _raised(_plus(_ONE, _minus(_raised(a, 2.0))), -0.5)
        curvature = _times(a, _raised(slope, 3.0))
        if op == _ASIN:
            return (math.asin(a[0]), math.asin(a[1])), slope, curvature
        return (math.acos(a[1]), math.acos(a[0])), _minus(slope), _minus(curvature)
    return _UNDEFINED, _ANY, _ANY


@subroutine
def _chain(outer: Jet, inner: Jet) -> Jet:
    curvature = _plus(_times(outer[2], _raised(inner[1], 2.0)), _times(outer[1], inner[2]))
    return outer[0], _times(outer[1], inner[1]), curvature


@kernel
def _is_level(a: Jet) -> bool:
    return a[1][0] == 0.0 and a[1][1] == 0.0


@subroutine
def _power(a: Jet, power: float) -> Jet:
    value = _raised(a[0], power)
    if power == 0.0 or _is_level(a):
        return value, _ZERO, _ZERO
    if power == 1.0:
        return a
    slope, factor = _times((power, power), _raised(a[0], power - 1.0)), power * (power - 1.0)
    return _chain((value, slope, _times((factor, factor), _raised(a[0], power - 2.0))), a)


@subroutine
def _product(a: Jet, b: Jet) -> Jet:
    cross = _times(a[1], b[1])
    curvature = _plus(_plus(_times(a[2], b[0]), _times(a[0], b[2])), _plus(cross, cross))
    return _times(a[0], b[0]), _plus(_times(a[1], b[0]), _times(a[0], b[1])), curvature


@subroutine
def _sum(a: Jet, b: Jet) -> Jet:
    return _plus(a[0], b[0]), _plus(a[1], b[1]), _plus(a[2], b[2])


@kernel
def _negated(a: Jet) -> Jet:
    return _minus(a[0]), _minus(a[1]), _minus(a[2])


@kernel
def _constant(value: float) -> Jet:
    return (value, value), _ZERO, _ZERO


@subroutine
def _larger(a: Jet, b: Jet) -> Jet:
    """Where the two cross there is a kink, which is convex."""
    if a[0][0] >= b[0][1] or b[0][0] >= a[0][1]:
        return a if a[0][0] >= b[0][1] else b
    curvature = _ZERO if _is_level(a) and _is_level(b) else (min(a[2][0], b[2][0]), math.inf)
    return (max(a[0][0], b[0][0]), max(a[0][1], b[0][1])), _hull(a[1], b[1]), curvature


@kernel
def _choice(condition: Jet, a: Jet, b: Jet) -> Jet:
    """If the condition may change along the input, there may be a jump."""
    if condition[0][0] > 0.0 or condition[0][1] <= 0.0:
        return a if condition[0][0] > 0.0 else b
    if _is_level(condition):
        return _hull(a[0], b[0]), _hull(a[1], b[1]), _hull(a[2], b[2])
    return _hull(a[0], b[0]), _ANY, _ANY


@kernel
def _apply(op: int, a: Jet, b: Jet, c: Jet) -> Jet:
    if op == ADD or op == SUB:
        return _sum(a, b if op == ADD else _negated(b))
    if op == MUL:
        return _product(a, b)
    if op == _PDIV and b[0][0] <= 0.0 <= b[0][1]:
        return _constant(1.0 if b[0][0] == b[0][1] else math.nan)
    if op == DIV or op == _PDIV:
        return _product(a, _power(b, -1.0))
    if op == _AQ:
        return _product(a, _power(_sum(_constant(1.0), _power(b, 2.0)), -0.5))
    if op == SQUARE or op == SQRT or op == _PSQRT:
        return _power(_larger(a, _constant(0.0)) if op == _PSQRT else a, 2.0 if op == SQUARE else 0.5)
    if op == POW and b[0][0] == b[0][1] and _is_level(b):
        return _power(a, b[0][0])
    if op == POW:
        exponent = _product(b, _chain(_function(LOG, a[0]), a))
        return _chain(_function(EXP, exponent[0]), exponent)
    if op == NEG:
        return _negated(a)
    if op == _ABS:
        size = _larger(a, _negated(a))
        return (max(size[0][0], 0.0), size[0][1]), size[1], size[2]
    if op == _MAX or op == _MIN:
        return _larger(a, b) if op == _MAX else _negated(_larger(_negated(a), _negated(b)))
    if op == _IFGTZ:
        return _choice(a, b, c)
    if op == _PLOG and a[0][0] <= 0.0:
        return _constant(0.0 if a[0][1] <= 0.0 else math.nan)
    return _chain(_function(LOG if op == _PLOG else op, a[0]), a)


@kernel
def _read(stack: Array, at: int) -> Jet:
    row = stack[max(at, 0)]
    return (row[0], row[1]), (row[2], row[3]), (row[4], row[5])


@subroutine
def derivative_bounds(tree: Array, sides: Array, column: int, stack: Array) -> Jet:
    """Along `column`, which may be -1 for none. All are unbounded if the tree may be undefined in the box.

    `sides` has a low and a high end for each input. `stack` is scratch, of six numbers for each node.
    """
    top = -1
    for position in range(tree[0].span - 1, -1, -1):
        node = tree[position]
        if node.op == CONSTANT:
            jet = _constant(node.value)
        elif node.op == VARIABLE:
            jet = (sides[node.column, 0], sides[node.column, 1]), _ONE if node.column == column else _ZERO, _ZERO
        else:
            jet = _apply(as_int(node.op), _read(stack, top), _read(stack, top - 1), _read(stack, top - 2))
        if not jet[0][0] <= jet[0][1]:
            return _ANY, _ANY, _ANY
        top += 1 - as_int(node.arity)
        for order in range(3):
            stack[top, 2 * order], stack[top, 2 * order + 1] = jet[order]
    return _read(stack, 0)

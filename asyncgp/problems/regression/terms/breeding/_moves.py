"""Small changes to one tree. They look at its values, so that new constants suit the data's own scale."""

import math

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp._jit._random import below, normal, uniform
from asyncgp.problems.regression.terms.breeding._mutator import (
    MOVES,
    Mutator,
    draw,
    draw_input,
    draw_operand,
    either,
    look_at,
)
from asyncgp.trees._nodes import CONSTANT, VARIABLE, copy_nodes, copy_tree, measure_spans, put, put_constant, splice
from asyncgp.trees._primitives import ADD, DIV, EXP, LOG, MUL, POW, SUB
from asyncgp.trees.simplifying._digits import is_simple, nearest_simple
from asyncgp.trees.simplifying._products import allows
from asyncgp.trees.simplifying._sums import is_sum
from asyncgp.trees.variation._variation import vary

MULTIPLY, ADD_ON, SHIFT, WRAP, SCALE, POWER, SNAP, RENAME, ECHO, SHRINK, REBASE, VARY = range(len(MOVES))


@subroutine
def _factor_for(mutator: Mutator, stream: Record, ratio: float) -> float:
    """A constant near `ratio`, or 1 if none is needed."""
    if 1.0 / mutator.rates.comparable < ratio < mutator.rates.comparable and uniform(stream) < mutator.rates.plain:
        return 1.0
    return ratio * math.exp(normal(stream))


@subroutine
def _put_scaled(graft: Array, at: int, factor: float, tree: Array, position: int) -> int:
    if factor != 1.0:
        at = put_constant(graft, put(graft, at, MUL, 2), factor)
    copy_nodes(tree, position, as_int(tree[position].span), graft, at)
    return at + as_int(tree[position].span)


@kernel
def _multiply(mutator: Mutator, stream: Record, tree: Array, cut: int) -> int:
    op, factor = either(mutator, stream, MUL, DIV), 1.0
    if cut:
        size = look_at(mutator, stream, mutator.operand)[1]
        if (
            not 1.0 / mutator.rates.comparable < size < mutator.rates.comparable
            or uniform(stream) > mutator.rates.plain
        ):
            factor = size if op == DIV else 1.0 / size
    at = _put_scaled(mutator.graft, put(mutator.graft, 0, op, 2), factor, tree, cut)
    return _put_scaled(mutator.graft, at, 1.0, mutator.operand, 0)


@kernel
def _add(mutator: Mutator, stream: Record, tree: Array, cut: int) -> int:
    ratio = look_at(mutator, stream, tree[cut:])[1] / look_at(mutator, stream, mutator.operand)[1]
    at = _put_scaled(mutator.graft, put(mutator.graft, 0, either(mutator, stream, ADD, SUB), 2), 1.0, tree, cut)
    factor = _factor_for(mutator, stream, ratio)
    return _put_scaled(mutator.graft, at, factor if factor == 1.0 else 0.4 * factor, mutator.operand, 0)


@kernel
def _shift(mutator: Mutator, stream: Record, tree: Array, cut: int) -> int:
    one, size, _ = look_at(mutator, stream, tree[cut:])
    constant = (
        -one
        if uniform(stream) < mutator.rates.centred
        else _factor_for(mutator, stream, size) * (1 - 2 * below(stream, 2))
    )
    if constant == -1.0 and allows(mutator.product, SUB) and below(stream, 2):
        return _put_scaled(
            mutator.graft, put_constant(mutator.graft, put(mutator.graft, 0, SUB, 2), 1.0), 1.0, tree, cut
        )
    return put_constant(
        mutator.graft, _put_scaled(mutator.graft, put(mutator.graft, 0, ADD, 2), 1.0, tree, cut), constant
    )


@kernel
def _wrap(mutator: Mutator, stream: Record, tree: Array, cut: int) -> int:
    rates, graft = mutator.rates, mutator.graft
    function = rates.functions[below(stream, rates.function_count)]
    one, size, spread = look_at(mutator, stream, tree[cut:])
    op = abs(function) - 1
    at, sign = put(graft, 0, op, 1), 1.0 - 2.0 * below(stream, 2)
    is_far_from_zero = spread * mutator.rates.comparable < size
    if allows(mutator.product, ADD) and uniform(stream) < (0.8 if is_far_from_zero else rates.centred):
        if function < 0:
            at = put_constant(graft, put(graft, at, MUL, 2), sign * math.exp(normal(stream)) / spread)
        return put_constant(graft, _put_scaled(graft, put(graft, at, ADD, 2), 1.0, tree, cut), -one)
    # log(1 + x) and exp(x) - 1 both start out as x.
    if (op == LOG or op == EXP) and allows(mutator.product, ADD) and below(stream, 3) == 0:
        at = put(graft, at, ADD, 2) if op == LOG else put(graft, put(graft, 0, ADD, 2), EXP, 1)
        at = _put_scaled(graft, at, _factor_for(mutator, stream, 1.0 / size) * (1.0 if op == LOG else sign), tree, cut)
        return put_constant(graft, at, 1.0 if op == LOG else -1.0)
    # A wave may go round a few times.
    reach = 1.0 if below(stream, 4) else 5.0
    factor = _factor_for(mutator, stream, reach / size) if function < 0 else 1.0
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
def _rename(mutator: Mutator, stream: Record, tree: Array, all_of_them: bool) -> bool:
    chosen = _find(stream, tree, VARIABLE)
    for position in range(as_int(tree[0].span)):
        if tree[position].op == VARIABLE and (all_of_them or position == chosen):
            tree[position].column = draw_input(mutator, stream, tree)
    return chosen >= 0


@kernel
def _shrink(mutator: Mutator, stream: Record, tree: Array, cut: int) -> int:
    """Keeps one argument, the larger as a rule if they are added, or a constant in place of them all."""
    kept, other = cut + 1, cut + 1 + as_int(tree[cut + 1].span) * (tree[cut].arity > 1)
    if cut and below(stream, 4) == 0:
        return put_constant(mutator.graft, 0, look_at(mutator, stream, tree[cut:])[0])
    odds = 1.0
    if is_sum(as_int(tree[cut].op)):
        odds = look_at(mutator, stream, tree[kept:])[1] / look_at(mutator, stream, tree[other:])[1]
    if uniform(stream) * (1.0 + odds) < 1.0:
        return _put_scaled(mutator.graft, 0, -1.0 if tree[cut].op == SUB else 1.0, tree, other)
    return _put_scaled(mutator.graft, 0, 1.0, tree, kept)


@kernel
def _rebase(mutator: Mutator, stream: Record, tree: Array, cut: int, room: int) -> int:
    """Takes a factor out of a sum, which changes no value: `a + b` becomes `a*(1 + b/a)`. Gives 0 if it cannot."""
    graft, span = mutator.graft, as_int(tree[cut].span)
    factor = cut + below(stream, span)
    if not is_sum(as_int(tree[cut].op)) or is_sum(as_int(tree[factor].op)) or span * (tree[factor].span + 2) > room:
        return 0
    is_taken_out = below(stream, 3) > 0
    at, position = put(graft, 0, MUL if is_taken_out else DIV, 2), cut
    while position < cut + span:
        if is_sum(as_int(tree[position].op)):
            at, position = put(graft, at, as_int(tree[position].op), 2), position + 1
        else:
            at = _put_scaled(graft, put(graft, at, DIV if is_taken_out else MUL, 2), 1.0, tree, position)
            at, position = _put_scaled(graft, at, 1.0, tree, factor), position + as_int(tree[position].span)
    return _put_scaled(graft, at, 1.0, tree, factor)


@subroutine
def move(mutator: Mutator, stream: Record, tree: Array, donor: Array, is_at_root: bool, out: Array) -> bool:
    """Writes a changed copy of `tree` to `out`. False if it could not."""
    if 2 * (tree[0].span + donor[0].span) + 8 >= len(out):
        return False
    kind, graft = draw(stream, mutator.rates.move_totals), mutator.graft
    # The root is a likelier place than the rest.
    cut = max(0, below(stream, as_int(tree[0].span) + 1) - 1)
    if is_at_root:
        cut, kind = 0, SHIFT if allows(mutator.product, ADD) else kind
        kind = WRAP if mutator.rates.function_count and below(stream, 3) else kind
    elif kind == SHRINK or kind == REBASE:
        cut = _find(stream, tree, ADD if below(stream, 2) else SUB) if kind == REBASE or tree[cut].arity == 0 else cut
        if cut < 0:
            return False
    if kind == VARY:
        if tree[0].span > mutator.grammar.rules.max_size:
            return False
        vary(mutator.grammar, stream, tree, donor, 1.0, out)
        return True
    if kind == SNAP or kind == RENAME:
        copy_tree(tree, out)
        return _snap(stream, out) if kind == SNAP else _rename(mutator, stream, out, False)
    if tree[cut].op == CONSTANT and kind != MULTIPLY and kind != ADD_ON:
        return False
    if kind == ECHO:
        copy_tree(tree[cut:], mutator.operand)
        _rename(mutator, stream, mutator.operand, below(stream, 2) == 0)
    elif kind == MULTIPLY or kind == ADD_ON:
        draw_operand(mutator, stream, donor, mutator.operand)

    if kind == MULTIPLY:
        size = _multiply(mutator, stream, tree, cut)
    elif kind == ADD_ON or kind == ECHO:
        size = _add(mutator, stream, tree, cut)
    elif kind == SHIFT:
        size = _shift(mutator, stream, tree, cut)
    elif kind == WRAP:
        size = _wrap(mutator, stream, tree, cut)
    elif kind == SHRINK:
        size = _shrink(mutator, stream, tree, cut) if tree[cut].arity else 0
    elif kind == REBASE:
        size = _rebase(mutator, stream, tree, cut, len(out) // 2)
    elif kind == SCALE:
        factor = (2.0, 0.5, -1.0, math.exp(normal(stream)), math.exp(0.1 * normal(stream)))[below(stream, 5)]
        size = _put_scaled(graft, 0, factor, tree, cut)
    else:
        size = put_constant(
            graft, _put_scaled(graft, put(graft, 0, POW, 2), 1.0, tree, cut), math.exp(0.3 * normal(stream))
        )
    if size:
        measure_spans(graft, size)
        splice(tree, cut, graft, out)
    return size > 0

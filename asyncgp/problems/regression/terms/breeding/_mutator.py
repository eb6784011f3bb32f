"""What moves work with: their chances and scratch, a look at a tree's values, and new operands."""

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, address_of, as_int, kernel, record_type, subroutine
from asyncgp._jit._random import below, uniform
from asyncgp.trees._nodes import VARIABLE, copy_tree, measure_spans, put
from asyncgp.trees._primitives import ADD, DIV, MUL, SQUARE, SUB
from asyncgp.trees.evaluation._evaluate import TABLE, Workspace, run_tree
from asyncgp.trees.simd._lanes import DOUBLE
from asyncgp.trees.simplifying._products import Product, allows
from asyncgp.trees.simplifying._sums import is_sum
from asyncgp.trees.variation._grammar import Grammar

MOVES = ("multiply", "add", "shift", "wrap", "scale", "power", "snap", "rename", "echo", "shrink", "rebase", "vary")
MOST_FUNCTIONS = 64
FAVOURITES = 256
FEW_INPUTS = 10

MUTATION_RATES = record_type(
    probe=TABLE,
    inputs=np.int64,
    favourites=(np.uint16, FAVOURITES),  # inputs that look useful
    move_totals=(np.float64, len(MOVES)),
    functions=(np.int64, MOST_FUNCTIONS),  # of one argument, each as often as it is to be drawn
    function_count=np.int64,
    # `Strategy` describes these.
    longer=np.float64,
    plain=np.float64,
    centred=np.float64,
    comparable=np.float64,
    fastest_wave=np.float64,
)
_MOST_FACTORS = 6
_PROBE_ROWS = DOUBLE.lanes


@attrs.frozen(eq=False)
class Mutator(Bundle):
    """All that is needed to change one tree."""

    rates: Record
    grammar: Grammar
    product: Product
    workspace: Workspace
    families: Array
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
def draw_input(mutator: Mutator, stream: Record, donor: Array) -> int:
    """Among many inputs, those that look useful, and those already in use, are likelier."""
    source = below(stream, 3) if mutator.rates.inputs > FEW_INPUTS else 0
    if source == 1:
        return as_int(mutator.rates.favourites[below(stream, FAVOURITES)])
    for _ in range(4 * (source == 2)):
        node = donor[below(stream, as_int(donor[0].span))]
        if node.op == VARIABLE:
            return as_int(node.column)
    return below(stream, mutator.rates.inputs)


@subroutine
def look_at(mutator: Mutator, stream: Record, tree: Array) -> tuple[float, float, float]:
    """The tree's value on a random row, its typical size, and its typical distance from that value."""
    values = mutator.values
    run_tree(tree, mutator.rates.probe, mutator.workspace, 1, address_of(values))
    one, size, spread = values[below(stream, _PROBE_ROWS)], 0.0, 0.0
    for row in range(_PROBE_ROWS):
        size += abs(values[row])
        spread += abs(values[row] - one)
    return one, size / _PROBE_ROWS, spread / _PROBE_ROWS


@kernel
def either(mutator: Mutator, stream: Record, usual: int, other: int) -> int:
    return other if allows(mutator.product, other) and below(stream, 2) else usual


@subroutine
def draw_part(mutator: Mutator, stream: Record, donor: Array, out: Array) -> bool:
    """A subtree of the donor, or the ratio of a sum's two sides, which has no unit. False if it is only a leaf."""
    copy_tree(donor[below(stream, as_int(donor[0].span)) :], out)
    if is_sum(as_int(out[0].op)):
        out[0].op = either(mutator, stream, as_int(out[0].op), DIV)
    return out[0].arity > 0


@subroutine
def draw_operand(mutator: Mutator, stream: Record, donor: Array, out: Array) -> None:
    """An input, its square, a product or ratio of several, a difference of two, or a part of the donor."""
    inputs, shape, at, count = mutator.rates.inputs, below(stream, 11), 0, 1
    if shape == 10 and inputs > 1 and allows(mutator.product, SUB):
        at = put(out, at, SQUARE, 1) if allows(mutator.product, SQUARE) and below(stream, 2) else at
        at, count = put(out, at, SUB if below(stream, 4) or not allows(mutator.product, ADD) else ADD, 2), 2
    elif shape >= 8:
        if draw_part(mutator, stream, donor, out):
            return
    elif shape == 7 and allows(mutator.product, SQUARE):
        at, count = put(out, at, SQUARE, 1), 1 + (below(stream, 4) == 0)
    elif shape >= 4:
        count = 2
        while count < min(inputs, _MOST_FACTORS) and uniform(stream) < mutator.rates.longer:
            count += 1
    for _ in range((count - 1) * (shape < 8)):
        at = put(out, at, either(mutator, stream, MUL, DIV), 2)
    first = at
    while at < first + count:
        at = put_variable(out, at, draw_input(mutator, stream, donor))
        for earlier in range(first, at - 1 if count <= inputs else 0):
            if out[earlier].column == out[at - 1].column:
                at -= 1
                break
    measure_spans(out, at)

"""Evaluating a tree on a table: translate it to steps, then run the machine."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import (
    Array,
    Record,
    address_of,
    as_int,
    call,
    float_at,
    kernel,
    new_record,
    record_type,
    subroutine,
    worker_entry,
)
from asyncgp.trees._nodes import CONSTANT, VARIABLE
from asyncgp.trees._vocabulary import BUILT_IN, Vocabulary
from asyncgp.trees.evaluation._machine import CALL_OUT, FINISH, FIRST_PRIMITIVE, LOAD, STEP, machine
from asyncgp.trees.simd._lanes import BLOCK_BYTES, DOUBLE, Precision, aligned_empty, aligned_zeros

TABLE = record_type(machine=np.int64, cells=np.int64, column_bytes=np.int64, blocks=np.int64, single=np.bool_)

# A leaf that only the evaluator knows. Its `value` is the address of a column like the table's own.
STORED = VARIABLE - 1

_DOUBLE_LANES = DOUBLE.lanes
_STRETCH = 320  # rows: whole blocks, and few enough to stay in the nearest cache


def in_columns(rows: Array, precision: Precision) -> Array:
    """Rows by columns, transposed. Copies of the last row fill each column up to whole blocks."""
    count, lanes = len(rows), precision.lanes
    # An odd number of blocks keeps the columns from competing for the same lines of the cache.
    columns = aligned_zeros((rows.shape[1], (-(-count // lanes) | 1) * lanes), precision.dtype)
    for start in range(0, count, 4096):
        columns[:, start : min(start + 4096, count)] = rows[start : start + 4096].T
    columns[:, count:] = rows[-1:].T
    return columns


def table_of(columns: Array, rows: int, precision: Precision) -> Record:
    """What kernels need to know about `columns`, which the caller keeps alive."""
    return new_record(
        TABLE,
        machine=machine(precision).address,
        cells=columns.ctypes.data,
        column_bytes=columns.shape[1] * columns.itemsize,
        blocks=-(-rows // precision.lanes),
        single=precision is not DOUBLE,
    )


class Workspace(NamedTuple):
    """One worker's scratch."""

    steps: Array
    positions: Array
    values: Array  # a block for each constant, at its node's position, and then the stack
    routines: Array  # the addresses of the user's own primitives

    @classmethod
    def for_trees(cls, max_size: int, vocabulary: Vocabulary) -> "Workspace":
        return cls(
            steps=np.zeros(2 * max_size + 2, STEP),
            positions=np.zeros(2 * max_size + 2, np.uint32),
            values=aligned_zeros((2 * max_size + 2, _DOUBLE_LANES), np.float64),
            routines=vocabulary.addresses(),
        )


@kernel
def _point_at_leaf(step: Record, tree: Array, position: int, table: Record, constants: int) -> None:
    node = tree[np.uint64(position)]
    has_rows = (node.op == VARIABLE) | (node.op == STORED)
    rows = table.cells + node.column * table.column_bytes if node.op == VARIABLE else as_int(node.value)
    step.operand = rows if has_rows else constants + position * BLOCK_BYTES
    step.in_table = -as_int(has_rows)


@kernel
def _fill_constant(value: float, block: Array, single: bool) -> None:
    if single:
        pair = np.uint64(np.float32(value).view(np.uint32)) * np.uint64(0x100000001)
        value = np.uint64(pair).view(np.float64)
    for lane in range(_DOUBLE_LANES):
        block[lane] = value


@kernel
def translate(tree: Array, table: Record, workspace: Workspace) -> None:
    """Writes the machine's steps for `tree`.

    On a small table a mispredicted branch costs more than a step does, so the common cases are worked
    out with arithmetic: a step is always written, and kept or not by how far the count moves on.
    """
    steps, positions, values, routines = workspace
    size = as_int(tree[0].span)
    functions = constants = 0
    for position in range(size):
        node = tree[np.uint64(position)]
        positions[np.uint64(functions)] = positions[np.uint64(size + constants)] = position
        functions += node.arity > 0
        constants += node.op == CONSTANT
    for index in range(size, size + constants):
        position = positions[np.uint64(index)]
        _fill_constant(tree[position].value, values[position], table.single)

    base = address_of(values)
    top = base + size * BLOCK_BYTES  # the stack's first free block
    count = 0
    for index in range(functions - 1, -1, -1):
        position = as_int(positions[np.uint64(index)])
        node = tree[np.uint64(position)]
        first = position + 1
        second = first + (node.arity > 1) * as_int(tree[np.uint64(first)].span)
        first_is_leaf = tree[np.uint64(first)].arity == 0
        second_is_leaf = tree[np.uint64(second)].arity == 0
        swapped = first_is_leaf & (node.arity == 2) & ~second_is_leaf
        loads = first_is_leaf & ~swapped

        step = steps[np.uint64(count)]
        step.code, step.spill = LOAD, top
        _point_at_leaf(step, tree, first, table, base)
        count += loads
        top += loads * BLOCK_BYTES

        step = steps[np.uint64(count)]
        step.code = FIRST_PRIMITIVE + 2 * node.op + swapped
        if node.op >= CALL_OUT:
            step.code = FIRST_PRIMITIVE + 2 * (CALL_OUT + node.arity - 1) + swapped
            step.spill = routines[node.op - CALL_OUT]
        top = _point_at_argument(step, tree, first if swapped else second, node.arity > 1, table, base, top)
        count += 1
        if node.arity == 3:
            third = second + as_int(tree[second].span)
            top = _point_at_argument(steps[count], tree, third, True, table, base, top)
            count += 1

    if size == 1:
        steps[0].code, steps[0].spill = LOAD, top
        _point_at_leaf(steps[0], tree, 0, table, base)
        count = 1
    steps[count].code = FINISH


@kernel
def _point_at_argument(step: Record, tree: Array, position: int, used: bool, table: Record, base: int, top: int) -> int:
    """Points at a leaf, or pops a computed argument off the stack. Returns the new top."""
    _point_at_leaf(step, tree, position, table, base)
    computed = used & (tree[np.uint64(position)].arity > 0)
    top -= computed * BLOCK_BYTES
    step.operand = top if computed else step.operand
    return top


@kernel
def run_steps(table: Record, workspace: Workspace, first: int, end: int, predictions: int) -> None:
    """Writes the translated tree's value on blocks `first` to `end` at the address `predictions`."""
    call(table.machine, address_of(workspace.steps), first, end, predictions)


@subroutine
def run_tree(tree: Array, table: Record, workspace: Workspace, blocks: int, predictions: int) -> None:
    """Writes the tree's value on the table's first blocks at the address `predictions`."""
    translate(tree, table, workspace)
    run_steps(table, workspace, 0, blocks, predictions)


@kernel
def _renumber_variables(tree: Array, used: Array) -> int:
    """Numbers the columns that the tree reads from 0, lists their old numbers in `used`, and gives their count."""
    count = 0
    for node in tree:
        if node.op == VARIABLE:
            place = 0
            while place < count and used[place] != node.column:
                place += 1
            used[place], node.column, count = node.column, place, max(count, place + 1)
    return count


@kernel
def _copy_rows(address: int, stride: int, count: int, lanes: int, column: Array) -> None:
    """From float64 at any stride. Copies of the last row fill the last block."""
    if stride == 8:  # a constant stride lets the compiler use vectors
        for row in range(count):
            column[row] = float_at(address, 8 * row)
    else:
        for row in range(count):
            column[row] = float_at(address, stride * row)
    for row in range(count, -(-count // lanes) * lanes):
        column[row] = column[count - 1]


@kernel
def _read_in_place(sources: Array, used: Array, table: Record, steps: Array) -> bool:
    """Points translated steps at the columns' own memory, if the machine can read them as they lie."""
    for column in used:
        if sources[column, 1] != 8 or table.single:
            return False
    for step in steps:
        if step.in_table:
            step.operand = sources[used[(step.operand - table.cells) // table.column_bytes], 0]
    return True


@worker_entry
def _evaluate_rows(
    tree: Array, sources: Array, used: Array, columns: Array, table: Record, workspace: Workspace, predictions: Array
) -> None:
    """Rows that cannot be read in place are copied to `columns`, a stretch at a time."""
    inputs, stretch = _renumber_variables(tree, used), columns.shape[1]
    lanes, done = stretch // table.blocks, 0
    translate(tree, table, workspace)
    if _read_in_place(sources, used[:inputs], table, workspace.steps):
        done = len(predictions) // lanes * lanes
        run_steps(table, workspace, 0, done // lanes, address_of(predictions))
        translate(tree, table, workspace)
    for first in range(done, len(predictions), stretch):
        count = min(stretch, len(predictions) - first)
        for place in range(inputs):
            address, stride = sources[used[place], 0], sources[used[place], 1]
            _copy_rows(address + first * stride, stride, count, lanes, columns[place])
        run_steps(table, workspace, 0, -(-count // lanes), address_of(predictions[first:]))


def _evaluate(tree: Array, sources: Array, rows: int, precision: Precision, vocabulary: Vocabulary) -> Array:
    """`sources` has the address and the stride of each column."""
    predictions = aligned_empty((rows + precision.lanes,), precision.dtype)[:rows]  # the machine writes whole blocks
    stretch = min(_STRETCH, (rows // precision.lanes + 1) * precision.lanes)
    columns = aligned_zeros((min(len(sources), len(tree)), stretch), precision.dtype)
    table, workspace = table_of(columns, stretch, precision), Workspace.for_trees(len(tree), vocabulary)
    _evaluate_rows(tree.copy(), sources, np.zeros(len(tree), np.int64), columns, table, workspace, predictions)
    vocabulary.raise_any_error()
    return predictions


def evaluate(tree: Array, rows: Array, precision: Precision = DOUBLE, vocabulary: Vocabulary = BUILT_IN) -> Array:
    """The tree's value on each row."""
    rows = rows.astype(np.float64, copy=False)
    sources = np.full((rows.shape[1], 2), rows.strides[0], np.int64)
    sources[:, 0] = rows.ctypes.data + rows.strides[1] * np.arange(rows.shape[1])
    return _evaluate(tree, sources, len(rows), precision, vocabulary)


def evaluate_columns(tree: Array, columns: Sequence[Array], rows: int, vocabulary: Vocabulary) -> Array:
    """The same, for float64 columns of that many rows that lie apart in memory."""
    sources = np.array([(column.ctypes.data, column.strides[0]) for column in columns], np.int64).reshape(-1, 2)
    return _evaluate(tree, sources, rows, DOUBLE, vocabulary)

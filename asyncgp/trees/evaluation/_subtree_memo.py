"""Keeps the values of costly subtrees that recur, so that a child pays only for what is new in it.

The members of a population soon share most of their subtrees. The memo changes no result, only the time taken.
"""

import statistics
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, address_of, as_int, kernel, new_record, record_type, subroutine
from asyncgp._jit._random import scramble
from asyncgp.trees._nodes import NODE, copy_nodes, mark_with, measure_spans
from asyncgp.trees._vocabulary import Vocabulary
from asyncgp.trees.evaluation._evaluate import STORED, Workspace, run_tree
from asyncgp.trees.simd._lanes import aligned_zeros

MEMO_BYTES = 32 << 20  # for each worker
_MOST_COLUMNS = 512
_PLACES = 1 << 13
_NOWHERE = -1
# Efforts, in additions on one block of rows.
_READING = 3.0  # a column that is kept
_LEAST_SAVING = 30.0  # that a subtree must have missed, over all its uses, before it is kept
_LEAST_FOR_A_NODE = 32.0  # on all the rows. Below this, looking subtrees up takes longer than evaluating them

_SUBTREE = record_type(mark=np.uint64, uses=np.float32, column=np.int32)
_COLUMN = record_type(
    mark=np.uint64,
    saving=np.float64,  # the effort that each use saves; 0 while the column is empty
    used_at=np.int64,  # the count of trees at its last use
)
_STATE = record_type(trees=np.int64, hand=np.int64)


@attrs.frozen(eq=False)
class SubtreeMemo(Bundle):
    """One worker's memo, for one table."""

    state: Record
    operator_efforts: Array
    subtrees: Array  # a hash table of those that are kept, and of those lately seen
    columns: Array  # none, if a memo would not pay
    values: Array  # by column
    # Scratch, for each node.
    marks: Array
    efforts: Array
    abridged: Array

    @classmethod
    def of(cls, table: Record, max_size: int, vocabulary: Vocabulary, primitives: Iterable[Any]) -> "SubtreeMemo":
        efforts = np.array([operator.effort for operator in vocabulary.operators])
        usual = statistics.fmean([efforts[vocabulary.opcode(each)] for each in primitives] or [0.0])
        pays = usual * table["blocks"] >= _LEAST_FOR_A_NODE
        count = min(_MOST_COLUMNS, MEMO_BYTES // table["column_bytes"]) if pays else 0
        subtrees = np.zeros(_PLACES if count else 0, _SUBTREE)
        subtrees["column"] = _NOWHERE
        return cls(
            state=new_record(_STATE),
            operator_efforts=efforts,
            subtrees=subtrees,
            columns=np.zeros(count, _COLUMN),
            values=aligned_zeros((count, table["column_bytes"]), np.uint8),
            marks=np.zeros(max_size, np.uint64),
            efforts=np.zeros(max_size),
            abridged=np.zeros(max_size, NODE),
        )


@kernel
def _subtree_with(memo: SubtreeMemo, mark: Any) -> Record:
    return memo.subtrees[mark & np.uint64(len(memo.subtrees) - 1)]


@kernel
def _survey(memo: SubtreeMemo, tree: Array) -> None:
    """Gives each subtree its mark, and the effort that it would take with the parts that are kept."""
    for position in range(tree[0].span - 1, -1, -1):
        node = tree[np.uint64(position)]
        mark, effort, argument = scramble(mark_with(np.uint64(0), node)), 0.0, position + 1
        for _ in range(node.arity):
            mark, effort = scramble(mark + memo.marks[np.uint64(argument)]), effort + memo.efforts[np.uint64(argument)]
            argument += tree[np.uint64(argument)].span
        if node.arity:
            subtree = _subtree_with(memo, mark)
            is_kept = (subtree.mark == mark) & (subtree.column != _NOWHERE)
            effort = _READING if is_kept else effort + memo.operator_efforts[node.op]
        memo.marks[np.uint64(position)], memo.efforts[np.uint64(position)] = mark, effort


@kernel
def _read_from(memo: SubtreeMemo, column: int, node: Record) -> None:
    node.op, node.span, node.arity, node.value = STORED, 1, 0, address_of(memo.values[column])
    memo.columns[column].used_at = memo.state.trees


@kernel
def _shorten(memo: SubtreeMemo, tree: Array) -> tuple[int, int]:
    """Copies the tree with a leaf for each subtree that is kept, and counts a use of the others.

    Gives the position of the one that is most worth keeping, in the tree and in the copy.
    """
    position = size = 0
    best, best_in_copy, best_worth = _NOWHERE, _NOWHERE, _LEAST_SAVING
    while position < tree[0].span:
        mark, effort, skipped = memo.marks[np.uint64(position)], memo.efforts[np.uint64(position)], 1
        memo.abridged[np.uint64(size)] = tree[np.uint64(position)]
        if effort >= _READING:
            subtree = _subtree_with(memo, mark)
            if subtree.column == _NOWHERE:
                subtree.mark, subtree.uses = mark, subtree.uses + 1.0 if subtree.mark == mark else 0.0
                worth = (subtree.uses - 1.0) * (effort - _READING)
                if worth > best_worth:
                    best, best_in_copy, best_worth = position, size, worth
            elif subtree.mark == mark:
                subtree.uses, skipped = subtree.uses + 1.0, as_int(tree[np.uint64(position)].span)
                _read_from(memo, as_int(subtree.column), memo.abridged[np.uint64(size)])
        position, size = position + skipped, size + 1
    measure_spans(memo.abridged, size)
    return best, best_in_copy


@kernel
def _make_room(memo: SubtreeMemo, mark: Any, saving: float) -> int:
    """Gives the subtree the next column in turn, unless its holder is worth more. Then the holder's uses fade."""
    state = memo.state
    state.hand = state.hand + 1 if state.hand + 1 < len(memo.columns) else 0
    column, subtree = memo.columns[state.hand], _subtree_with(memo, mark)
    if column.saving:
        holder = _subtree_with(memo, column.mark)
        if column.used_at == state.trees or holder.uses * column.saving > subtree.uses * saving:
            holder.uses /= 2.0
            return _NOWHERE
        holder.column, holder.uses = _NOWHERE, 0.0
    column.mark, column.saving = mark, saving
    subtree.mark, subtree.column = mark, state.hand  # another part of this tree may have taken the place meanwhile
    return as_int(state.hand)


@subroutine
def abridge(memo: SubtreeMemo, tree: Array, table: Record, workspace: Workspace) -> None:
    """Writes a tree with the same values on the table in `memo.abridged`. Each call may keep one more subtree."""
    memo.state.trees += 1
    _survey(memo, tree)
    position, cut = _shorten(memo, tree)
    abridged = memo.abridged
    if position != _NOWHERE:
        column = _make_room(memo, memo.marks[position], memo.efforts[position] - _READING)
        if column != _NOWHERE:
            run_tree(abridged[cut:], table, workspace, table.blocks, address_of(memo.values[column]))
            size, span = as_int(abridged[0].span), as_int(abridged[cut].span)
            copy_nodes(abridged, cut + span, size - cut - span, abridged, cut + 1)
            _read_from(memo, column, abridged[cut])
            measure_spans(abridged, size - span + 1)

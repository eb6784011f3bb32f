"""A tree is a flat array of nodes in prefix order, so every subtree is a slice."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, record_type
from asyncgp._jit._random import scramble

NODE = record_type(
    op=np.uint16,  # a primitive's opcode, VARIABLE or CONSTANT
    span=np.uint16,  # nodes in the subtree that starts here
    column=np.uint16,  # a variable's input; for a constant, the symbol that made it
    arity=np.uint8,
    type=np.uint8,  # what the node returns; always 0 in a formula
    value=np.float64,
)
VARIABLE, CONSTANT = 0xFFFE, 0xFFFF

MAX_SIZE = 4096
MAX_COLUMNS = 60_000

_ODD = np.uint64(0x9FB21C651E98DF25)


@kernel
def copy_nodes(source: Array, start: int, count: int, target: Array, at: int) -> None:
    # Unsigned positions spare a check for negative ones on every node.
    for offset in range(count):
        target[np.uint64(at + offset)] = source[np.uint64(start + offset)]


@kernel
def copy_tree(source: Array, target: Array) -> None:
    copy_nodes(source, 0, as_int(source[0].span), target, 0)


@kernel
def put(tree: Array, at: int, op: int, arity: int) -> int:
    """Writes a formula's node, whose span is right only if it is a leaf. Gives the next position."""
    node = tree[np.uint64(at)]
    node.op, node.span, node.column, node.arity, node.type, node.value = op, 1, 0, arity, 0, 0.0
    return at + 1


@kernel
def put_constant(tree: Array, at: int, value: float) -> int:
    put(tree, at, CONSTANT, 0)
    tree[np.uint64(at)].value = value
    return at + 1


@kernel
def mark_with(mark: Any, node: Record) -> Any:
    """A hash that has taken in one more node."""
    mark = (mark ^ np.float64(node.value).view(np.uint64)) * _ODD
    return ((mark ^ (mark >> np.uint64(29))) + np.uint64(node.op) + (np.uint64(node.column) << np.uint64(16))) * _ODD


@kernel
def mark_of(tree: Array, start: int) -> Any:
    """A 64-bit hash of the subtree at `start`."""
    mark = np.uint64(0)
    for position in range(start, start + tree[start].span):
        mark = mark_with(mark, tree[np.uint64(position)])
    return scramble(mark)


@kernel
def measure_spans(tree: Array, size: int) -> None:
    for position in range(size - 1, -1, -1):
        span = 1
        for _ in range(tree[position].arity):
            span += tree[position + span].span
        tree[position].span = span


@kernel
def depth_of(tree: Array, levels: Array) -> int:
    """The most edges from the root to a leaf. `levels` is scratch."""
    # A stack of the levels of nodes still to come. Always pushing three spares a branch on each node.
    top = deepest = 0
    levels[0] = 0
    for position in range(tree[0].span):
        level, arity = levels[top], tree[position].arity
        deepest = max(deepest, level)
        levels[top] = levels[top + 1] = levels[top + 2] = level + 1
        for argument in range(3, arity):
            levels[top + argument] = level + 1
        top += arity - 1
    return deepest


@kernel
def splice(tree: Array, cut: int, graft: Array, child: Array) -> None:
    """Writes `tree` to `child`, with its subtree at `cut` replaced by the tree that starts `graft`."""
    removed, added = as_int(tree[cut].span), as_int(graft[0].span)
    for position in range(cut):
        node = tree[np.uint64(position)]
        child[np.uint64(position)] = node
        is_ancestor = position + node.span > cut
        child[np.uint64(position)].span = node.span + is_ancestor * (added - removed)
    copy_nodes(graft, 0, added, child, cut)
    copy_nodes(tree, cut + removed, tree[0].span - cut - removed, child, cut + added)


class Node(NamedTuple):
    """One row of a tree, as Python sees it."""

    op: int
    span: int = 1
    column: int = 0
    arity: int = 0
    type: int = 0
    value: float = 0.0


T = TypeVar("T")


def fold(tree: Array, combine: Callable[[Node, list[T]], T]) -> T:
    """Combines each node with its arguments' results, leaves first. No depth can overflow Python's stack."""
    results: list[Any] = []
    for node in map(Node._make, reversed(tree.tolist())):
        results.append(combine(node, [results.pop() for _ in range(node.arity)]))
    return results[0]


def tree_depth(tree: Array) -> int:
    """`depth_of`, without compiling."""
    return fold(tree, lambda _, depths: max(depths, default=-1) + 1)


def branch(op: int, *arguments: list[Node]) -> list[Node]:
    below = [node for argument in arguments for node in argument]
    return [Node(op, span=1 + len(below), arity=len(arguments)), *below]


def as_tree(nodes: list[Node]) -> Array:
    return np.array([tuple(node) for node in nodes], NODE)


def with_used_columns(tree: Array) -> tuple[Array, Array]:
    """A copy whose variables are numbered among those that it uses, and the columns that they were."""
    tree, is_variable = tree.copy(), tree["op"] == VARIABLE
    used, tree["column"][is_variable] = np.unique(tree["column"][is_variable], return_inverse=True)
    return tree, used

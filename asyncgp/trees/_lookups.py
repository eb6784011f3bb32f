"""A table with a value for each label of a category, as an ordinary subtree over the category's indicators."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, as_tree, branch, fold
from asyncgp.trees._primitives import OPCODES

IFGTZ = OPCODES["ifgtz"]
MOST_LISTED = 20_000  # labels in all of one formula's tables. Each takes three nodes, and a span has sixteen bits.
_ENTRY = [IFGTZ, VARIABLE, CONSTANT]


class Lookup(NamedTuple):
    """A table as it is shown. Its category's indicator for each label is the variable `category=label`."""

    category: str
    values: dict[str, float]
    otherwise: float

    @property
    def indicators(self) -> dict[str, float]:
        return {f"{self.category}={label}": value for label, value in self.values.items()}

    @property
    def size(self) -> int:
        return len({*self.values.values(), self.otherwise})


def lookup(columns: Iterable[int], values: Iterable[float], otherwise: float) -> list[Node]:
    """The value of the first of the `columns` that is above zero."""
    entries, nodes = list(zip(columns, values, strict=True)), []
    for at, (column, value) in enumerate(entries):
        nodes.append(Node(IFGTZ, span=3 * (len(entries) - at) + 1, arity=3))
        nodes += [Node(VARIABLE, column=column), Node(CONSTANT, value=value)]
    return [*nodes, Node(CONSTANT, value=otherwise)]


def _lookup_at(nodes: Array, variables: Sequence[str]) -> Lookup | None:
    """If the whole of this subtree is one."""
    if nodes["op"].tolist() != [*_ENTRY * (len(nodes) // 3), CONSTANT]:
        return None
    categories, signs, labels = zip(*(variables[each].partition("=") for each in nodes["column"][1::3]), strict=True)
    if len(set(categories)) > 1 or not all(signs) or len(set(labels)) < len(labels):
        return None
    return Lookup(
        categories[0], dict(zip(labels, nodes["value"][2::3].tolist(), strict=True)), float(nodes["value"][-1])
    )


def collapsed(tree: Array, variables: Sequence[str]) -> tuple[Array, list[Lookup]]:
    """The tree with one leaf for each table, and the tables. Those leaves are the variables after the last real one."""
    kept, lookups, end = list[Node](), list[Lookup](), 0
    for start in np.flatnonzero(tree["op"] == IFGTZ).tolist() if len(variables) else ():
        if start >= end and (found := _lookup_at(tree[start : start + int(tree["span"][start])], variables)):
            kept += [*map(Node._make, tree[end:start].tolist()), Node(VARIABLE, column=len(variables) + len(lookups))]
            lookups.append(found)
            end = start + int(tree["span"][start])
    if not lookups:
        return tree, []
    shorter = as_tree([*kept, *map(Node._make, tree[end:].tolist())])
    return as_tree(fold(shorter, lambda node, parts: branch(node.op, *parts) if parts else [node])), lookups

"""A table with a value for each label of a category, as an ordinary subtree over the category's indicators."""

from collections.abc import Iterable

from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, branch
from asyncgp.trees._primitives import OPCODES

IFGTZ = OPCODES["ifgtz"]


def lookup(columns: Iterable[int], values: Iterable[float], otherwise: float) -> list[Node]:
    """The value of the first of the `columns` that is above zero."""
    nodes = [Node(CONSTANT, value=otherwise)]
    for column, value in reversed(list(zip(columns, values, strict=True))):
        nodes = branch(IFGTZ, [Node(VARIABLE, column=column)], [Node(CONSTANT, value=value)], nodes)
    return nodes

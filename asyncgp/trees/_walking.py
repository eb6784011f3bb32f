from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import attrs

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import Node, fold


@attrs.frozen(eq=False)
class Subtree:
    """One node of a formula or a program, with everything below it.

    kind: "function", "variable" or "constant".
    label: the function's or the variable's name, or the constant's value.
    arguments: the subtrees just below it.
    """

    kind: str
    label: Any
    arguments: tuple[Subtree, ...] = attrs.field(default=(), repr=False)

    def walk(self) -> Iterator[Subtree]:
        """This node and all below it, each before its arguments."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.arguments)


def as_subtree(tree: Array, describe: Callable[[Node], tuple[str, Any]]) -> Subtree:
    return fold(tree, lambda node, arguments: Subtree(*describe(node), tuple(arguments)))

"""A tree as a Python function, for fitness code that calls it on scalars in a loop.

The source holds only fixed templates, numbers and numbered names: nothing that a user typed.
"""

import types
from collections.abc import Callable, Sequence
from typing import Any

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, fold

# Python's parser refuses much deeper nesting, so a deeper tree is cut into several functions.
_DEEPEST = 40


def define(source: str, namespace: dict[str, Any]) -> dict[str, Any]:
    """A copy of `namespace`, with the functions that `source` defines."""
    namespace = dict(namespace)
    for code in compile(source, "<asyncgp tree>", "exec").co_consts:
        if isinstance(code, types.CodeType):
            namespace[code.co_name] = types.FunctionType(code, namespace)
    return namespace


def write_function(
    tree: Array,
    parameters: dict[str, str],
    templates: Sequence[str],
    namespace: dict[str, Any],
    constant: Callable[[Node], str],
    body: str = "return {}",
) -> Callable[..., Any]:
    """`templates` has a format string for each opcode, and the whole expression goes into `body`.

    `parameters` maps names in the source, where the variable in column 3 is `v3`, to the names that callers use.
    """
    signature, definitions = ", ".join(parameters), list[str]()

    def write(node: Node, arguments: list[tuple[str, int]]) -> tuple[str, int]:
        if node.op == VARIABLE:
            return f"v{node.column}", 0
        if node.op == CONSTANT:
            return f"({constant(node)})", 0
        texts, depths = zip(*arguments, strict=True) if arguments else ((), (0,))
        text, depth = templates[node.op].format(*texts), max(depths) + 1
        if depth < _DEEPEST:
            return text, depth
        definitions.append(f"def part{len(definitions)}({signature}): return {text}")
        return f"part{len(definitions) - 1}({signature})", 0

    whole = f"def tree({signature}): {body.format(fold(tree, write)[0])}"
    function: Callable[..., Any] = define("\n".join([*definitions, whole]), namespace).pop("tree")
    code = function.__code__
    function.__code__ = code.replace(
        co_varnames=tuple(map(parameters.get, code.co_varnames, code.co_varnames)),
        co_cellvars=tuple(map(parameters.__getitem__, code.co_cellvars)),
    )
    return function

"""Spellings that people expect, where only constants and signs need to change."""

import math

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import CONSTANT, Node, as_tree, branch, fold
from asyncgp.trees._primitives import ADD, COS, MUL, OPCODES, POW, SIN, SQRT, SUB

_ODD = [OPCODES[name] for name in ("sin", "tan", "tanh", "asin", "atan")]


def _coefficient_of(tree: Array, root: int) -> int | None:
    """The position of the constant that begins a product."""
    position = root
    while tree["op"][position] == MUL:
        position += 1
    return position if position > root and tree["op"][position] == CONSTANT else None


def _joined_powers(node: Node, arguments: list[list[Node]]) -> list[Node]:
    """A power of a root is one power, unless that would be whole, and so defined for a negative base too."""
    is_of_root = node.op == POW and (arguments[0][0].op, arguments[1][0].op) == (SQRT, CONSTANT)
    if is_of_root and not (exponent := arguments[1][0].value / 2).is_integer():
        return branch(POW, arguments[0][1:], [Node(CONSTANT, value=exponent)])
    return branch(node.op, *arguments) if arguments else [node]


def _without_leading_minus(tree: Array) -> Array:
    """A whole formula such as -a*(p - q) is a*(q - p)."""
    if (scale := _coefficient_of(tree, 0)) is None or tree["value"][scale] >= 0:
        return tree
    if tree["op"][factor := 1 + int(tree["span"][1])] == SUB:
        second = factor + 1 + int(tree["span"][factor + 1])
        tree = np.concatenate([tree[: factor + 1], tree[second:], tree[factor + 1 : second]], dtype=tree.dtype)
        tree["value"][scale] *= -1
    return tree


def conventional(tree: Array, has_sub: bool) -> Array:
    """With phases within ±π, and no two minus signs about an odd function or a difference."""
    tree = _without_leading_minus(as_tree(fold(tree, _joined_powers)))
    ops, values, spans = tree["op"], tree["value"], tree["span"].astype(int)
    for wave in np.flatnonzero(np.isin(ops[:-1], (SIN, COS)) & np.isin(ops[1:], (ADD, SUB))).tolist():
        if ops[phase := wave + 2 + spans[wave + 2]] == CONSTANT:
            # A wave that ends the whole formula's one product can take over its minus sign.
            amplitude = _coefficient_of(tree, 0) if ops[0] == MUL and wave == 1 + spans[1] else None
            if amplitude is not None and values[amplitude] < 0:
                values[amplitude], values[phase] = -values[amplitude], values[phase] + math.pi
            values[phase] = math.remainder(values[phase], 2 * math.pi)
            if values[phase] < 0 and (has_sub or ops[wave + 1] == SUB):
                ops[wave + 1], values[phase] = ADD + SUB - ops[wave + 1], -values[phase]
    for product in np.flatnonzero(ops == MUL).tolist():
        if ops[factor := product + 1 + spans[product + 1]] in _ODD:
            outer, inner = _coefficient_of(tree, product), _coefficient_of(tree, factor + 1)
            if outer is not None and inner is not None and max(values[outer], values[inner]) < 0:
                values[[outer, inner]] *= -1
    return tree

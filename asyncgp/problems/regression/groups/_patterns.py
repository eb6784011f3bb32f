"""A formula with its constants as further variables, so that each can be held, shared or left to vary."""

import functools
from collections.abc import Sequence

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.trees._lookups import IFGTZ, lookup
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, as_tree, branch, fold
from asyncgp.trees._primitives import ADD, DIV, MUL, NEG, POW, SQRT, SQUARE, SUB
from asyncgp.trees.simplifying._digits import is_simple

Nodes = list[Node]
MOST_CONSTANTS = 40  # that are fitted again; any more keep the values that the search gave them


def constant(value: float) -> Nodes:
    return [Node(CONSTANT, value=float(value))]


def nodes_in(tree: Array) -> Nodes:
    return list(map(Node._make, tree.tolist()))


def arguments_of(nodes: Nodes) -> list[Nodes]:
    arguments, start = [], 1
    for _ in range(nodes[0].arity):
        arguments.append(nodes[start : (start := start + nodes[start].span)])
    return arguments


def substituted(tree: Array, replacements: dict[int, Nodes]) -> Array:
    """With other subtrees in place of the variables of these columns."""

    def put_in(node: Node, below: list[Nodes]) -> Nodes:
        if node.op == VARIABLE:
            return replacements.get(node.column, [node])
        return branch(node.op, *below) if below else [node]

    return as_tree(fold(tree, put_in))


def times(factor: Nodes, nodes: Nodes) -> Nodes:
    """At the left end of a product, where it needs no brackets."""
    if nodes[0].op in (MUL, DIV):
        left, right = arguments_of(nodes)
        return branch(nodes[0].op, times(factor, left), right)
    return factor if nodes == constant(1) else branch(MUL, factor, nodes)


def _has_coefficient(nodes: Nodes) -> bool:
    if nodes[0].op in (MUL, DIV, NEG):
        return any(map(_has_coefficient, arguments_of(nodes)))
    return nodes[0].op in (CONSTANT, IFGTZ)


def _has_offset(nodes: Nodes) -> bool:
    return any(map(_has_offset, arguments_of(nodes))) if nodes[0].op in (ADD, SUB) else nodes[0].op == CONSTANT


def _with_coefficients(nodes: Nodes) -> Nodes:
    if nodes[0].op in (ADD, SUB):
        return branch(nodes[0].op, *map(_with_coefficients, arguments_of(nodes)))
    return nodes if _has_coefficient(nodes) else times(constant(1), nodes)


def _opened(tree: Array, adds_offset: bool) -> Array:
    """With a 1 or a 0 written out wherever a coefficient or the offset is only implied."""

    def open_call(node: Node, below: list[Nodes]) -> Nodes:
        is_call = node.arity == 1 and node.op not in (NEG, SQUARE, SQRT)
        return branch(node.op, *(map(_with_coefficients, below) if is_call else below)) if below else [node]

    nodes = _with_coefficients(fold(tree, open_call))
    return as_tree(nodes if _has_offset(nodes) or not adds_offset else branch(ADD, nodes, constant(0)))


def _closed(node: Node, below: list[Nodes]) -> Nodes:
    """Undoes `_opened` at one node."""
    if node.op in (ADD, SUB, MUL, DIV, POW) and below[1] == constant(node.op not in (ADD, SUB)):
        return below[0]
    if node.op in (ADD, MUL) and below[0] == constant(node.op == MUL):
        return below[1]
    if (node.op == SUB and below[0] == constant(0)) or (node.op == MUL and below[0] == constant(-1)):
        return branch(NEG, below[1])
    if node.op == POW and below[1] in (constant(2), constant(0.5)):
        return branch(SQUARE if below[1] == constant(2) else SQRT, below[0])
    return branch(node.op, *below) if below else [node]


@attrs.frozen(eq=False, slots=False)
class Pattern:
    """A tree whose variables are the inputs and then the constants."""

    tree: Array
    inputs: int
    start: Array
    may_hold: Array  # whether a constant may stay at a simple value, and so be part of the form
    lower: Array
    upper: Array
    names: tuple[str, ...] = ()  # of the first constants, if a user's form gave them. Such a tree is never respelt.
    is_given: bool = False

    @classmethod
    def of(cls, tree: Array, inputs: int, adds_offset: bool) -> "Pattern":
        """The values in a category's table of effects stay as they are."""
        tree = _opened(tree, adds_offset)
        is_chosen = tree["op"] == CONSTANT
        for start in np.flatnonzero(tree["op"] == IFGTZ).tolist():
            is_chosen[start : start + int(tree["span"][start])] = False
        positions = np.flatnonzero(is_chosen)
        positions = np.delete(positions, slice(MOST_CONSTANTS - 1, -1))  # the last is often the offset
        endless = np.full(len(positions), np.inf)
        tree, start = cls.with_variables(tree, inputs, positions, np.arange(len(positions)))
        return cls(tree, inputs, start, np.ones(len(start), bool), -endless, endless)

    @staticmethod
    def with_variables(tree: Array, inputs: int, positions: Array, owners: Array) -> tuple[Array, Array]:
        """The tree with its owner's variable at each of these positions, and the values that stood there."""
        tree, start = tree.copy(), np.zeros(len(set(owners.tolist())))
        start[owners] = tree["value"][positions]
        tree["op"][positions], tree["column"][positions], tree["value"][positions] = VARIABLE, inputs + owners, 0.0
        return tree, start

    @functools.cached_property
    def is_linear(self) -> Array:
        """For each constant: whether the whole is linear in it."""
        is_linear = np.ones(len(self.start), bool)

        def visit(node: Node, below: list[list[int]]) -> list[int]:
            if node.op == VARIABLE and node.column >= self.inputs:
                return [node.column - self.inputs]
            for at, within in enumerate(below):
                is_linear[within] &= node.op in (ADD, SUB, MUL, NEG) or (node.op, at) == (DIV, 0)
            return [each for within in below for each in within]

        fold(self.tree, visit)
        return is_linear

    def _is_argument(self, ops: tuple[int, ...], which: slice) -> Array:
        firsts = 1 + np.flatnonzero(np.isin(self.tree["op"], ops))
        arguments = self.tree[np.concatenate([firsts, firsts + self.tree["span"][firsts]][which])]
        return np.isin(self.inputs + np.arange(len(self.start)), arguments["column"][arguments["op"] == VARIABLE])

    @functools.cached_property
    def is_term(self) -> Array:
        return self._is_argument((ADD, SUB), slice(None))

    @functools.cached_property
    def is_exponent(self) -> Array:
        return self._is_argument((POW,), slice(1, None))

    @property
    def is_held_at_first(self) -> Array:
        """A coefficient that the search left round may be so by chance, so it must show that again."""
        is_round = np.array([is_simple(each) for each in self.start.tolist()], bool)
        return np.asarray(self.may_hold & (np.isin(self.start, (-1, 0, 1)) | (is_round & self.is_exponent)))

    def spelt(self, values: Array, is_free: Array) -> tuple[Array, Array]:
        """The tree with its held constants put in, and for each constant the sign that it is shown with."""
        held = {self.inputs + at: constant(values[at]) for at in np.flatnonzero(~is_free).tolist()}
        tree, signs = substituted(self.tree, held), np.ones(len(values))
        if self.is_given:
            return tree, signs
        tree = as_tree(fold(tree, _closed))
        for position in np.flatnonzero(np.isin(tree["op"], (ADD, SUB))).tolist():
            first = position + 1 + int(tree["span"][position + 1])
            while tree["op"][first] in (MUL, DIV):
                first += 1
            index = int(tree["column"][first]) - self.inputs
            if tree["op"][first] == VARIABLE and index >= 0 and values[index] < 0:
                tree["op"][position], signs[index] = ADD + SUB - tree["op"][position], -1.0
        return tree, signs

    def filled(self, tree: Array, values: Array) -> Array:
        """A `spelt` tree, with one value for each constant."""
        tree = tree.copy()
        positions = np.flatnonzero((tree["op"] == VARIABLE) & (tree["column"] >= self.inputs))
        tree["value"][positions] = values[tree["column"][positions] - self.inputs]
        tree["op"][positions], tree["column"][positions] = CONSTANT, 0
        return tree

    def with_tables(self, tree: Array, shared: Array, own: Array, varies: Array, groups: Sequence[int]) -> Array:
        """A `spelt` tree, with a table for each constant that varies. The groups' indicators follow the inputs."""
        columns = [self.inputs + each for each in groups]
        values = [
            lookup(columns, own[:, at].tolist(), value) if varies[at] else constant(value)
            for at, value in enumerate(shared.tolist())
        ]
        return substituted(tree, dict(enumerate(values, self.inputs)))


def shared_tree(tree: Array, inputs: int) -> Array:
    """What a formula with tables of groups gives for an unseen group."""

    def otherwise(node: Node, below: list[Nodes]) -> Nodes:
        if node.op == IFGTZ and below[0][0].op == VARIABLE and below[0][0].column >= inputs:
            return below[2]
        return branch(node.op, *below) if below else [node]

    return as_tree(fold(tree, otherwise))

"""A formula with its constants as further variables, so that each can be held, shared or left to vary."""

import functools

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._template import Template
from asyncgp.problems.regression.units._dimensions import Dimensions
from asyncgp.trees._lookups import IFGTZ, lookup
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, as_tree, branch, fold
from asyncgp.trees._primitives import ADD, DIV, EXP, MUL, NEG, POW, SQRT, SQUARE, SUB
from asyncgp.trees.simplifying._digits import is_simple

Nodes = list[Node]
_MOST_CONSTANTS = 40  # that are fitted again; any more keep the values that the search gave them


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


def _held(value: float) -> Nodes:
    """Marked, so that the numbers in a user's form are never respelt."""
    return [Node(CONSTANT, type=1, value=float(value))]


def _closed(node: Node, below: list[Nodes]) -> Nodes:
    """Undoes `_opened` at one node."""
    if node.op in (ADD, SUB, MUL, DIV, POW) and below[1] == _held(node.op not in (ADD, SUB)):
        return below[0]
    if node.op in (ADD, MUL) and below[0] == _held(node.op == MUL):
        return below[1]
    if (node.op == SUB and below[0] == _held(0)) or (node.op == MUL and below[0] == _held(-1)):
        return [Node(NEG, span=1 + len(below[1]), arity=1, type=1), *below[1]]
    if node.op == ADD and (below[1][0].op, below[1][0].type) == (NEG, 1):
        return branch(SUB, below[0], below[1][1:])
    if node.op == POW and below[1] in (_held(2), _held(0.5)):
        return branch(SQUARE if below[1] == _held(2) else SQRT, below[0])
    return branch(node.op, *below) if below else [node]


def without_minus(node: Node, below: list[Nodes]) -> Nodes:
    """Minus a number is a negative number."""
    if node.op == NEG and below[0][0].op == CONSTANT:
        return [below[0][0]._replace(value=-below[0][0].value)]
    return branch(node.op, *below) if below else [node]


def _open_to_fit(tree: Array) -> Array:
    """A mask of the constants. The values in a category's table of effects stay as they are."""
    is_chosen = tree["op"] == CONSTANT
    for start in np.flatnonzero(tree["op"] == IFGTZ).tolist():
        is_chosen[start : start + int(tree["span"][start])] = False
    is_chosen[np.flatnonzero(is_chosen)[_MOST_CONSTANTS - 1 : -1]] = False  # the last is often the offset
    return np.asarray(is_chosen)


@attrs.frozen(eq=False, slots=False)
class Pattern:
    """A tree whose variables are the inputs and then the constants."""

    tree: Array
    inputs: int
    start: Array
    may_hold: Array  # whether a constant may stay at a simple value, and so be part of the form
    lower: Array
    upper: Array
    names: tuple[str, ...] = ()  # of the first constants, if a user's form gave them
    units: Dimensions | None = None
    has_neg: bool = False  # among the primitives
    given: frozenset[int] = frozenset()  # the positions of a user's form's own nodes, which are never respelt

    @classmethod
    def of(cls, tree: Array, inputs: int, adds_offset: bool, units: Dimensions | None = None) -> "Pattern":
        # An offset has the target's unit.
        tree = _opened(tree, adds_offset and (units is None or units.constant_units or not units.exponents[-1].any()))
        positions = np.flatnonzero(_open_to_fit(tree) & ~(units.held(tree) if units else np.False_))
        start, endless = tree["value"][positions], np.full(len(positions), np.inf)
        tree["op"][positions], tree["value"][positions] = VARIABLE, 0.0
        tree["column"][positions] = inputs + np.arange(len(positions))
        return cls(tree, inputs, start, endless > 0, -endless, endless, (), units)

    @classmethod
    def of_form(cls, template: Template, tree: Array, adds_offset: bool) -> "Pattern":
        """Its constants are the named ones, and then those in the bodies of its unknown functions."""
        reading = template.read(tree)
        bodies = [_opened(each, adds_offset) for each in reading.bodies]
        chosen = list(map(_open_to_fit, bodies))
        opened = template.opened(
            bodies, [own[body["op"] == CONSTANT] for body, own in zip(bodies, chosen, strict=True)]
        )
        inner = (body["value"][own] for body, own in zip(bodies, chosen, strict=True))
        start = np.concatenate([np.nan_to_num(reading.values), *inner])
        may_hold = np.arange(len(start)) >= len(template.names)
        bounds, given = (opened.lower, opened.upper), template.own_positions(bodies)
        return cls(opened.tree, len(template.variables), start, may_hold, *bounds, template.names, given=given)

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

    def _negative_at(self, tree: Array, position: int, values: Array) -> int | None:
        """The constant that begins the product there, if it is negative and its sign is ours to move."""
        while tree["op"][position] in (MUL, DIV):
            position += 1
        index = int(tree["column"][position]) - self.inputs
        is_ours = tree["op"][position] == VARIABLE and index >= len(self.names)
        return index if is_ours and values[index] < 0 and np.count_nonzero(tree == tree[position]) == 1 else None

    def spelt(self, values: Array, is_free: Array) -> tuple[Array, Array]:
        """The tree with its held constants put in, and for each constant the sign that it is shown with."""
        held = {self.inputs + at: _held(values[at]) for at in np.flatnonzero(~is_free).tolist()}
        positions = reversed(range(len(self.tree)))  # as `fold` visits them

        def closed(node: Node, below: list[Nodes]) -> Nodes:
            return branch(node.op, *below) if next(positions) in self.given and below else _closed(node, below)

        tree, signs = as_tree(fold(substituted(self.tree, held), closed)), np.ones(len(values))
        tree["type"], tree["column"][tree["op"] == CONSTANT] = 0, 0
        for position in np.flatnonzero(np.isin(tree["op"], (ADD, SUB))).tolist():
            if (index := self._negative_at(tree, position + 1 + int(tree["span"][position + 1]), values)) is not None:
                tree["op"][position], signs[index] = ADD + SUB - tree["op"][position], -1.0
        # A decay is written exp(-k*t).
        for position in np.flatnonzero(tree["op"] == EXP)[::-1].tolist() if self.has_neg else ():
            if (index := self._negative_at(tree, position + 1, values)) is not None:
                variable, signs[index] = [Node(VARIABLE, column=self.inputs + index)], -1.0
                tree = substituted(tree, {self.inputs + index: branch(NEG, variable)})
        return self._balanced(tree, signs * values), signs

    def _balanced(self, tree: Array, values: Array) -> Array:
        """With the factors of 1 that carry a unit. The constants keep their columns meanwhile, as labels."""
        if self.units is None:
            return tree
        plain = self.filled(tree, values)
        plain["column"] = tree["column"]
        if (balanced := self.units.balanced(plain)) is None:
            return tree
        balanced = balanced.copy()
        is_ours = (balanced["op"] == CONSTANT) & (balanced["column"] >= self.inputs)
        balanced["op"][is_ours], balanced["value"][is_ours] = VARIABLE, 0.0
        return balanced

    def filled(self, tree: Array, values: Array) -> Array:
        """A `spelt` tree, with one value for each constant."""
        tree = tree.copy()
        positions = np.flatnonzero((tree["op"] == VARIABLE) & (tree["column"] >= self.inputs))
        tree["value"][positions] = values[tree["column"][positions] - self.inputs]
        tree["op"][positions], tree["column"][positions] = CONSTANT, 0
        return tree

    def with_tables(self, tree: Array, values: Array, varies: Array, groups: Array) -> tuple[Array, Array]:
        """A `spelt` tree, with a table for each constant that varies, and for each node the constant that it shows.

        `values` has a row for each group and a last one for all others. The groups' indicators follow the inputs.
        """

        def shown(index: int) -> Nodes:
            *own, shared = values[:, index].tolist()
            nodes = lookup((self.inputs + groups).tolist(), own, shared) if varies[index] else constant(shared)
            return [node._replace(column=1 + index) if node.op == CONSTANT else node for node in nodes]

        tree = substituted(tree, {self.inputs + index: shown(index) for index in range(len(varies))})
        tree = as_tree(fold(tree, without_minus))
        owners = np.where(tree["op"] == CONSTANT, tree["column"].astype(int) - 1, -1)
        tree["column"][tree["op"] == CONSTANT] = 0
        return tree, owners


def shared_tree(tree: Array, inputs: int) -> Array:
    """What a formula with tables of groups gives for an unseen group."""

    def otherwise(node: Node, below: list[Nodes]) -> Nodes:
        if node.op == IFGTZ and below[0][0].op == VARIABLE and below[0][0].column >= inputs:
            return below[2]
        return without_minus(node, below)

    return as_tree(fold(tree, otherwise))

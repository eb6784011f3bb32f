"""The terms of an additive formula. Each has its values on some rows, and its nodes."""

import math
from collections.abc import Iterable

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, as_tree, branch
from asyncgp.trees._primitives import ADD, DIV, LOG, MUL, NEG, OPCODES, SUB
from asyncgp.trees.evaluation._evaluate import evaluate


def constant(value: float) -> list[Node]:
    return [Node(CONSTANT, value=float(value))]


def clipped(nodes: list[Node], low: float = -math.inf, high: float = math.inf) -> list[Node]:
    nodes = branch(OPCODES["max"], nodes, constant(low)) if low > -math.inf else nodes
    return branch(OPCODES["min"], nodes, constant(high)) if high < math.inf else nodes


def _times(weight: float, nodes: list[Node]) -> list[Node]:
    """The weight joins a product's first factor, where it needs no brackets."""
    if nodes[0].op in (MUL, DIV):
        second = 1 + nodes[1].span
        return branch(nodes[0].op, _times(weight, nodes[1:second]), nodes[second:])
    if nodes[0].op == CONSTANT:
        return constant(weight * nodes[0].value)
    return nodes if weight == 1 else branch(MUL, constant(weight), nodes)


def weighted_sum(parts: Iterable[tuple[float, list[Node]]], offset: float, has_sub: bool = True) -> list[Node]:
    """Each part is a weight and the nodes that it multiplies. Zeros are left out.

    Without subtraction the negative ones lead, since the first needs no brackets.
    """
    nodes: list[Node] = []
    for weight, part in sorted([*parts, (offset, constant(1.0))], key=lambda each: has_sub or each[0] > 0):
        if weight:
            is_subtracted = bool(nodes) and has_sub and weight < 0
            term = _times(-weight if is_subtracted else weight, part)
            nodes = branch(SUB if is_subtracted else ADD, nodes, term) if nodes else term
    return nodes or constant(0.0)


def rounded(value: float, within: float) -> float:
    """With no more decimal places than it takes to stay so near."""
    if not 0 < within < math.inf:
        return float(value)
    return round(float(value), -math.floor(math.log10(within) + math.log10(2))) + 0.0


@attrs.frozen
class Ramp:
    """An input that is held between two limits, less an origin. With one limit it is a hinge."""

    column: int
    low: float = -math.inf
    high: float = math.inf
    origin: float = 0.0

    def values(self, X: Array) -> Array:
        return np.asarray(X[:, self.column].clip(self.low, self.high) - self.origin)

    @property
    def nodes(self) -> list[Node]:
        held = clipped([Node(VARIABLE, column=self.column)], self.low, self.high)
        return weighted_sum([(1.0, held)], -self.origin)


@attrs.frozen
class Logarithm:
    """Of an input plus a shift."""

    column: int
    shift: float = 0.0

    def values(self, X: Array) -> Array:
        return np.asarray(np.log(X[:, self.column] + self.shift))

    @property
    def nodes(self) -> list[Node]:
        return branch(LOG, Ramp(self.column, origin=-self.shift).nodes)


@attrs.frozen
class Subtree:
    """Any expression, such as a term that has evolved."""

    _nodes: tuple[Node, ...] = attrs.field(converter=tuple[Node, ...])

    def values(self, X: Array) -> Array:
        return evaluate(as_tree(self.nodes), X)

    @property
    def nodes(self) -> list[Node]:
        return list(self._nodes)


@attrs.frozen
class Product:
    """An interaction of two terms."""

    first: Ramp
    second: Ramp

    def values(self, X: Array) -> Array:
        return np.asarray(self.first.values(X) * self.second.values(X))

    @property
    def nodes(self) -> list[Node]:
        return branch(MUL, self.first.nodes, self.second.nodes)


@attrs.frozen
class Effects:
    """A category. It has a column of values, and so a weight, for each of these indicators.

    With a factor, the weights are each label's own slope along that, for one `unit` of it.
    """

    columns: tuple[int, ...]
    factor: Ramp | None = None
    unit: float = 1.0

    def values(self, X: Array) -> Array:
        factors = self.factor.values(X)[:, np.newaxis] / self.unit if self.factor else 1.0
        return np.asarray(X[:, self.columns] * factors)


Single = Ramp | Logarithm | Subtree | Product
Term = Single | Effects


def inputs_of(term: Term) -> list[int]:
    return [*term.columns] if isinstance(term, Effects) else [each.column for each in term.nodes if each.op == VARIABLE]


def _without_weight(nodes: list[Node]) -> list[Node]:
    if nodes[0].op not in (MUL, DIV):
        return constant(1.0) if nodes[0].op == CONSTANT else nodes
    first, second = _without_weight(nodes[1 : 1 + nodes[1].span]), nodes[1 + nodes[1].span :]
    return second if nodes[0].op == MUL and first == constant(1.0) else branch(nodes[0].op, first, second)


def terms_of(tree: Array) -> list[Single]:
    """What a formula adds up, without the weights and the offset."""
    terms: list[Single] = []
    waiting = [list(map(Node._make, tree.tolist()))]
    while waiting:
        root, *rest = nodes = _without_weight(waiting.pop())
        if root.op in (ADD, SUB, NEG):
            waiting += filter(None, (rest[rest[0].span :], rest[: rest[0].span]))
        elif root.op == VARIABLE:
            terms.append(Ramp(root.column))
        elif root.op == LOG and rest[0].op == VARIABLE:
            terms.append(Logarithm(rest[0].column))
        elif root.op != CONSTANT:
            terms.append(Subtree(nodes))
    return terms

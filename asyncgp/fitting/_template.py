"""A form as a tree on one table's variables. A formula of the form is that tree, with its gaps filled.

Only signs are tidied: with k = 2 and b = -3, exp(-k*x) + b*x is written exp(-2*x) - 3*x.
"""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, as_tree, branch, fold
from asyncgp.trees._primitives import ADD, DIV, MUL, NEG, SUB
from asyncgp.trees._vocabulary import Vocabulary
from asyncgp.trees.formulas._formula import Formula

if TYPE_CHECKING:
    from asyncgp.fitting._curve import Curve

UNKNOWN = 0xFF00  # the opcode of the first unknown function
MOST_FUNCTIONS = 4
_NONLINEAR = 2
_OPPOSITE = {ADD: SUB, SUB: ADD}
# While a tree is being written, the `type` of a number that stands for a name, and of one that begins a body.
_NAMED, _LEADING = 1, 2


def _nodes_of(tree: Array) -> list[Node]:
    return list(map(Node._make, tree.tolist()))


def _first_factor(nodes: list[Node], position: int) -> int:
    while nodes[position].op in (MUL, DIV):
        position += 1
    return position


def _with_tidy_sign(op: int, arguments: list[list[Node]]) -> list[Node]:
    last = list(arguments[-1])
    leaf = last[at := _first_factor(last, 0)]
    last[at] = leaf._replace(value=-leaf.value)
    if leaf.type and op == NEG and len(last) == 1:
        return last
    if leaf.type and op in _OPPOSITE and leaf.value < 0:
        return branch(_OPPOSITE[op], arguments[0], last)
    return branch(op, *arguments)


def with_tidy_signs(tree: Array) -> Array:
    """The same function, with a - 2*x for a + (-2*x), and a + 2 for a - (-2)."""
    marked = tree.copy()
    marked["type"][marked["op"] == CONSTANT] = _NAMED
    tidy = as_tree(fold(marked, lambda node, below: _with_tidy_sign(node.op, below) if below else [node]))
    tidy["type"] = 0
    return tidy


def linear_body(slopes: int, value: float = 1.0) -> Array:
    """A constant, plus a multiple of each of so many arguments."""
    nodes = constant = [Node(CONSTANT, value=value)]
    for column in range(slopes):
        nodes = branch(ADD, nodes, branch(MUL, constant, [Node(VARIABLE, column=column)]))
    return as_tree(nodes)


class Unknown(NamedTuple):
    """A function to search for. Its *body* is a tree whose variables are its arguments, in order."""

    name: str
    arguments: list[Array]  # trees like the template's


class Reading(NamedTuple):
    """What fills the gaps of a template in one formula."""

    positions: Array  # in the formula's tree, of each mention of a named constant
    owners: Array  # which named constant each is
    signs: Array  # -1 where the number there is minus the constant
    values: Array  # of the named constants; NaN for one that the formula has no use for
    bodies: list[Array]
    inner: list[Array]  # for each function, calls by constants: the positions of its body's constants
    negated: frozenset[int]  # those of them where the number is minus the body's

    @property
    def in_bodies(self) -> Array:
        return np.array([position for each in self.inner for position in each.flat], int)


@attrs.frozen(eq=False)
class Template:
    """A `Form` that has been read. Its tree's variables are the table's, and then the named constants."""

    text: str
    tree: Array
    variables: tuple[str, ...]
    vocabulary: Vocabulary
    names: tuple[str, ...]  # of the constants that are not fixed
    start: Array  # NaN where none was given
    lower: Array
    upper: Array
    functions: tuple[Unknown, ...] = ()
    has_both_signs: bool = False  # whether a body may both add and subtract

    def filled(self, values: Array | None, bodies: Sequence[Array] = (), part: Array | None = None) -> Array:
        """The tree, or a `part` of it, with these bodies and any values for the named constants.

        A body's variables beyond its arguments become more named constants.
        """
        inputs = len(self.variables)

        def put_in(node: Node, arguments: list[list[Node]]) -> list[Node]:
            if node.op == VARIABLE and node.column >= inputs and values is not None:
                return [Node(CONSTANT, type=_NAMED, value=float(values[node.column - inputs]))]
            if not node.arity:
                return [node]
            if node.op < UNKNOWN:
                return _with_tidy_sign(node.op, arguments)

            def with_arguments(inner: Node, below: list[list[Node]]) -> list[Node]:
                if inner.op != VARIABLE:
                    return branch(inner.op, *below) if below else [Node(CONSTANT, value=inner.value)]
                if (beyond := inner.column - len(arguments)) >= 0:
                    return [Node(VARIABLE, column=inputs + len(self.names) + beyond)]
                return [each._replace(type=0) for each in arguments[inner.column]]

            nodes = fold(body := bodies[node.op - UNKNOWN], with_arguments)
            if body["op"][first := _first_factor(_nodes_of(body), 0)] == CONSTANT:
                nodes[first] = nodes[first]._replace(type=_LEADING)
            return nodes

        tree = as_tree(fold(self.tree if part is None else part, put_in))
        tree["type"] = 0
        return tree

    def call(self, function: int) -> Array:
        """The part of the tree that first calls this unknown function."""
        position = np.argmax(self.tree["op"] == UNKNOWN + function)
        return self.tree[position : position + self.tree["span"][position]]

    def own_positions(self, bodies: Sequence[Array]) -> frozenset[int]:
        """In the tree that is `filled` with these bodies, those outside every unknown function."""
        own, at, position = set(), 0, 0
        while at < len(self.tree):
            if (node := self.tree[at])["op"] >= UNKNOWN and node["arity"]:
                call = self.tree[at : at + node["span"]]
                at, position = at + len(call), position + len(self.filled(None, bodies, call))
            else:
                own.add(position)
                at, position = at + 1, position + 1
        return frozenset(own)

    def simplest(self) -> Array:
        """With a 1 for each named constant and each unknown function."""
        return self.filled(np.ones(len(self.names)), [linear_body(0)] * len(self.functions))

    def opened(self, bodies: Sequence[Array], chosen: Sequence[Array]) -> "Template":
        """With these bodies for its unknown functions, and the `chosen` ones of their constants to be fitted too."""
        opened, added = [], 0
        for body, function, indices in zip(bodies, self.functions, chosen, strict=True):
            opened.append(body := body.copy())
            positions = np.flatnonzero(body["op"] == CONSTANT)[indices]
            body["op"][positions], body["value"][positions] = VARIABLE, 0.0
            body["column"][positions] = len(function.arguments) + added + np.arange(len(positions))
            added += len(positions)
        padding = {"start": np.nan, "lower": -np.inf, "upper": np.inf}
        longer: Any = {name: np.append(getattr(self, name), [value] * added) for name, value in padding.items()}
        return attrs.evolve(
            self, tree=self.filled(None, opened), names=self.names + ("",) * added, functions=(), **longer
        )

    def is_linear_in(self, constants: Collection[int] = (), functions: Collection[int] = ()) -> bool:
        """Whether the form is a weighted sum of these, plus something that is free of them."""

        def degree(node: Node, below: list[int]) -> int:
            if node.op == VARIABLE:
                return node.column - len(self.variables) in constants
            if node.op in (ADD, SUB, NEG):
                return max(below)
            if node.op == MUL or (node.op == DIV and not below[1]):
                return min(sum(below), _NONLINEAR)
            return _NONLINEAR if any(below) else node.op - UNKNOWN in functions

        return fold(self.tree, degree) < _NONLINEAR

    def read(self, tree: Array) -> Reading:
        """Undoes `filled`. Raises a ValueError unless the tree is of this form."""
        return _Reader(self, tree).read()

    def tidied(self, tree: Array) -> Array:
        """A tree of this form, with its signs where `filled` puts them. A refit may have turned any in a body."""
        reading = self.read(tree)
        bodies = list(map(with_tidy_signs, reading.bodies)) if self.has_both_signs else reading.bodies
        return self.filled(reading.values, bodies)

    def free_in(self, tree: Array, inner: Array) -> Array:
        """The first position of each constant that `curve` would move, in its order."""
        reading = self.read(tree)
        in_bodies = [position for calls in reading.inner for position in calls[0] if position in inner]
        return np.array([*reading.positions[np.unique(reading.owners, return_index=True)[1]], *in_bodies], int)

    def curve(self, formula: Formula, X: Array, inner: Array | None = None) -> "Curve":
        """Over the named constants that it uses, and then its bodies': all, or those at the positions `inner`."""
        from asyncgp.fitting._curve import Curve  # it loads scipy

        reading = self.read(formula._tree)
        used, owners = np.unique(reading.owners, return_inverse=True)
        places = [each for calls in reading.inner for each in calls.T if inner is None or each[0] in inner]
        positions = np.concatenate([reading.positions, *places])
        owners = np.append(owners, np.repeat(len(used) + np.arange(len(places)), list(map(len, places)) or 0))
        turned = np.isin(positions[len(reading.signs) :], list(reading.negated))
        signs, endless = np.append(reading.signs, np.where(turned, -1.0, 1.0)), np.full(len(places), np.inf)
        bounds = np.append(self.lower[used], -endless), np.append(self.upper[used], endless)
        return Curve(formula, X, positions, owners, signs, bounds)


class _Reader:
    """Walks a template and a formula side by side."""

    def __init__(self, template: Template, tree: Array) -> None:
        self._template, self._nodes = template, _nodes_of(tree)
        self._values: dict[int, float] = {}
        self._mentions: list[tuple[int, int, int]] = []  # position, owner, sign
        self._bodies: dict[int, Array] = {}
        self._inner: list[list[list[int]]] = [[] for _ in template.functions]
        self._negated: set[int] = set()

    def _refusal(self, cause: str) -> ValueError:
        return ValueError(f"the formula is not of the form {self._template.text}: {cause}")

    def _is_named(self, node: Node) -> bool:
        return node.op == VARIABLE and node.column >= len(self._template.variables)

    def _matches(self, pattern: list[Node], position: int) -> bool:
        """Whether this part of the template stands there. It notes the named constants as it goes."""
        at, negated = 0, set[int]()
        while at < len(pattern):
            first, wanted, node, sign = at, pattern[at], self._nodes[position], -1 if at in negated else 1
            while wanted.op == NEG and node.op == CONSTANT:
                at, wanted, sign = at + 1, pattern[at + 1], -sign
            if self._is_named(wanted):
                owner, value = wanted.column - len(self._template.variables), sign * node.value
                if node.op != CONSTANT or self._values.setdefault(owner, value) != value:
                    return False
                self._mentions.append((position, owner, sign))
            elif wanted.arity and wanted.op >= UNKNOWN:
                self._read_body(wanted.op - UNKNOWN, position, sign < 0)
                at, position = at + wanted.span - 1, position + node.span - 1
            elif sign < 0 or at != first:
                return False
            elif node.op == _OPPOSITE.get(wanted.op):
                negated.add(_first_factor(pattern, at + 1 + pattern[at + 1].span))
            elif (node.op, node.value) != (wanted.op, wanted.value) or (node.op == VARIABLE and node != wanted):
                return False
            at, position = at + 1, position + 1
        return True

    def _argument_at(self, arguments: list[list[Node]], position: int) -> int | None:
        for index in sorted(range(len(arguments)), key=lambda each: -len(arguments[each])):
            values, mentions = dict(self._values), len(self._mentions)
            if self._matches(arguments[index], position):
                return index
            self._values, self._mentions[mentions:] = values, []
        return None

    def _read_body(self, number: int, start: int, is_negated: bool) -> None:
        function = self._template.functions[number]
        arguments, position, constants, nodes = list(map(_nodes_of, function.arguments)), start, [], []
        while position < start + self._nodes[start].span:
            node = self._nodes[position]
            if (column := self._argument_at(arguments, position)) is not None:
                nodes.append(Node(VARIABLE, column=column))
                position += node.span
                continue
            if node.op == VARIABLE:
                raise self._refusal(f"{self._template.variables[node.column]!r} is no argument of {function.name}")
            constants += [position] * (node.op == CONSTANT)
            nodes.append(Node(node.op, arity=node.arity, value=node.value))
            position += 1
        if is_negated:
            if (leaf := nodes[first := _first_factor(nodes, 0)]).op != CONSTANT:
                raise self._refusal(f"the sign before {function.name} may be turned only if it begins with a number")
            nodes[first] = leaf._replace(value=-leaf.value)
            self._negated.add(constants[0])
        body = as_tree(fold(as_tree(nodes), lambda node, below: branch(node.op, *below) if below else [node]))
        if not np.array_equal(self._bodies.setdefault(number, body), body):
            raise self._refusal(f"{function.name} is not the same function each time")
        self._inner[number].append(constants)

    def read(self) -> Reading:
        template = self._template
        if not self._matches(_nodes_of(template.tree), 0):
            raise self._refusal("it must be written in the same way, with one number for each name")
        values = np.array([self._values.get(each, np.nan) for each in range(len(template.names))])
        if (is_out := (values < template.lower) | (values > template.upper)).any():
            raise self._refusal(f"{template.names[is_out.argmax()]} = {values[is_out][0]:g} lies outside its bounds")
        positions, owners, signs = np.array(self._mentions, int).reshape(-1, 3).T
        bodies = [self._bodies[each] for each in range(len(template.functions))]
        inner = [np.array(each, int) for each in self._inner]
        return Reading(positions, owners, signs, values, bodies, inner, frozenset(self._negated))

"""A form as a tree on one table's variables. A formula of the form is that tree, with its gaps filled."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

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


def arguments_at(tree: Array, position: int) -> list[Array]:
    arguments, start = [], position + 1
    for _ in range(tree[position]["arity"]):
        arguments.append(tree[start : (start := start + int(tree[start]["span"]))])
    return arguments


class Unknown(NamedTuple):
    """A function to search for. Its *body* is a tree whose variables are its arguments, in order."""

    name: str
    arguments: list[Array]  # trees like the template's


class Reading(NamedTuple):
    """What fills the gaps of a template in one formula."""

    positions: Array  # in the formula's tree, of each mention of a named constant
    owners: Array  # which named constant each is
    values: Array  # of the named constants; NaN for one that the formula has no use for
    bodies: list[Array]
    inner: list[Array]  # for each call of an unknown function, its number and then the positions of its own constants

    @property
    def in_bodies(self) -> Array:
        """The positions of the bodies' constants."""
        return np.array([position for each in self.inner for position in each[1:]], int)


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

    def _written(self, tree: Array, values: Array | None, bodies: Sequence[Array]) -> list[Node]:
        inputs = len(self.variables)

        def put_in(node: Node, arguments: list[list[Node]]) -> list[Node]:
            if node.op == VARIABLE and node.column >= inputs and values is not None:
                return [Node(CONSTANT, value=float(values[node.column - inputs]))]
            if not node.arity:
                return [node]
            if node.op < UNKNOWN:
                return branch(node.op, *arguments)

            def with_arguments(inner: Node, below: list[list[Node]]) -> list[Node]:
                if inner.op == VARIABLE and inner.column < len(arguments):
                    return arguments[inner.column]
                return branch(inner.op, *below) if below else [inner]

            return fold(bodies[node.op - UNKNOWN], with_arguments)

        return fold(tree, put_in)

    def filled(self, values: Array, bodies: Sequence[Array] = (), part: Array | None = None) -> Array:
        """The tree, or a `part` of it, with these named constants and these bodies."""
        return as_tree(self._written(self.tree if part is None else part, values, bodies))

    def with_bodies(self, bodies: Sequence[Array], added: int) -> "Template":
        """With no unknown functions. The bodies' variables beyond the template's own are `added` more constants."""
        padding = {"start": np.nan, "lower": -np.inf, "upper": np.inf}
        longer = {name: np.append(getattr(self, name), [value] * added) for name, value in padding.items()}
        tree = as_tree(self._written(self.tree, None, bodies))
        return attrs.evolve(self, tree=tree, names=self.names + ("",) * added, functions=(), **longer)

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

    def curve(self, formula: Formula, X: Array, inner: Array | None = None) -> "Curve":
        """Over the named constants that it uses, and then those in its bodies: all, or those at the positions `inner`."""
        from asyncgp.fitting._curve import Curve  # it loads scipy

        reading = self.read(formula._tree)
        used, owners = np.unique(reading.owners, return_inverse=True)
        positions, owners, numbers = list(reading.positions), list(owners), {}
        for function, *own in sorted(map(list, reading.inner), key=lambda each: each[0]):
            for index, position in enumerate(own):
                if (function, index) in numbers or inner is None or position in inner:
                    owners.append(numbers.setdefault((function, index), len(used) + len(numbers)))
                    positions.append(position)
        endless = np.full(len(numbers), np.inf)
        bounds = np.append(self.lower[used], -endless), np.append(self.upper[used], endless)
        return Curve(formula, X, np.array(positions, int), np.array(owners, int), bounds)


class _Reader:
    """Walks a template and a formula side by side."""

    def __init__(self, template: Template, tree: Array) -> None:
        self._template, self._nodes = template, list(map(Node._make, tree.tolist()))
        self._values: dict[int, float] = {}
        self._owners: dict[int, int] = {}
        self._bodies: dict[int, Array] = {}
        self._inner: list[Array] = []

    def _refusal(self, cause: str) -> ValueError:
        return ValueError(f"the formula is not of the form {self._template.text}: {cause}")

    def _takes(self, pattern: Array, start: int) -> bool:
        """Whether these nodes, of which none is an unknown function, stand there. If so, notes the named constants."""
        inputs, values, owners = len(self._template.variables), dict(self._values), {}
        for position, wanted in enumerate(map(Node._make, pattern.tolist()), start):
            node = self._nodes[position]
            if wanted.op == VARIABLE and wanted.column >= inputs:
                owners[position] = owner = wanted.column - inputs
                is_same = node.op == CONSTANT and values.setdefault(owner, node.value) == node.value
            else:
                detail = "column" if wanted.op == VARIABLE else "value"
                is_same = node.op == wanted.op and (node.arity or getattr(node, detail) == getattr(wanted, detail))
            if not is_same:
                return False
        self._values, self._owners = values, self._owners | owners
        return True

    def _read_body(self, number: int, start: int) -> int:
        name, arguments = self._template.functions[number]
        longest_first = sorted(range(len(arguments)), key=lambda each: -len(arguments[each]))
        position, end, constants, nodes = start, start + self._nodes[start].span, [number], []
        while position < end:
            node = self._nodes[position]
            column = next((each for each in longest_first if self._takes(arguments[each], position)), None)
            if column is None and node.op == VARIABLE:
                raise self._refusal(f"{name} has no argument {self._template.variables[node.column]!r}")
            constants += [position] * (column is None and node.op == CONSTANT)
            nodes.append(Node(node.op, arity=node.arity, value=node.value) if column is None else Node(VARIABLE, 1, column))
            position += 1 if column is None else node.span
        body = as_tree(fold(as_tree(nodes), lambda node, below: branch(node.op, *below) if below else [node]))
        if not np.array_equal(self._bodies.setdefault(number, body), body):
            raise self._refusal(f"{name} is not the same function each time")
        self._inner.append(np.array(constants))
        return end

    def read(self) -> Reading:
        template, at, position = self._template, 0, 0
        while at < len(template.tree):
            if UNKNOWN <= (op := int(template.tree[at]["op"])) < UNKNOWN + MOST_FUNCTIONS:
                at, position = at + int(template.tree[at]["span"]), self._read_body(op - UNKNOWN, position)
            elif self._takes(template.tree[at : at + 1], position):
                at, position = at + 1, position + 1
            else:
                raise self._refusal("it must be written in the same way, with one number for each name")
        values = np.array([self._values.get(each, np.nan) for each in range(len(template.names))])
        for index in np.flatnonzero((values < template.lower) | (values > template.upper)):
            raise self._refusal(f"{template.names[index]} = {values[index]:g} lies outside its bounds")
        positions, owners = (np.array(list(each), int) for each in (self._owners, self._owners.values()))
        return Reading(positions, owners, values, [self._bodies[each] for each in sorted(self._bodies)], self._inner)

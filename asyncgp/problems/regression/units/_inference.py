"""The units of named constants. A name may stand in several places, so its unit comes from linear equations.

Each unknown is given a dimension of its own, and the formula is balanced. Whatever is left over must vanish.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._template import UNKNOWN, Template
from asyncgp.problems.regression.units._balancing import TOLERANCE, Balancer, balance_tree
from asyncgp.problems.regression.units._dimensions import Dimensions
from asyncgp.problems.regression.units._spelling import Unit
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, as_tree, branch
from asyncgp.trees._primitives import POW
from asyncgp.trees._vocabulary import Vocabulary
from asyncgp.trees.evaluation._evaluate import evaluate
from asyncgp.trees.simplifying._digits import is_simple

_NO_SPECIAL_VALUE = 0.7310586  # for a form's constants before they are fitted, since one may be an exponent
_INPUT, _NAME, _FUNCTION, _ARGUMENT, _NUMBER = "input", "name", "function", "argument", "number"


class Inferred(NamedTuple):
    """The units that make a formula sound."""

    names: list[Unit]
    numbers: dict[int, Unit]  # by position, of those written out in it that carry one
    functions: list[Dimensions]  # of each unknown function's arguments and value
    needs_dimensions: bool  # for a name or a number


def _independent(vectors: Array) -> list[int]:
    """The rows that are no combination of earlier ones."""
    chosen, rest = [], vectors.copy()
    for index, vector in enumerate(rest):
        if (length := np.linalg.norm(vector)) > 1e3 * TOLERANCE:
            chosen.append(index)
            rest[index + 1 :] -= np.outer(rest[index + 1 :] @ vector, vector) / length**2
    return chosen


class _Equations:
    """Trees whose variables are inputs and unknowns, and what the unit of each must be."""

    def __init__(self, units: Dimensions, tree: Array, values: Array, inputs: int, vocabulary: Vocabulary) -> None:
        self._units, self._tree, self._values, self._inputs, self._vocabulary = units, tree, values, inputs, vocabulary
        self.columns: dict[tuple[str, int, int], int] = {}
        self._trees: list[tuple[list[Node], int | None]] = []
        self._trees.append((self._rewritten(0), None))

    def _column(self, role: str, number: int, argument: int = 0) -> int:
        return self.columns.setdefault((role, number, argument), len(self.columns))

    def _exponent(self, position: int) -> list[Node]:
        """A number, if it depends on no input."""
        part = self._tree[position:][: self._tree["span"][position]]
        if (part["op"] == VARIABLE)[part["column"] < self._inputs].any() or (
            part["op"][part["arity"] > 0] >= UNKNOWN
        ).any():
            return self._rewritten(position)
        row = np.append(np.zeros(self._inputs), self._values)[np.newaxis]
        return [Node(CONSTANT, value=float(np.nan_to_num(evaluate(part.copy(), row, vocabulary=self._vocabulary)[0])))]

    def _rewritten(self, position: int) -> list[Node]:
        node, starts = Node._make(self._tree[position].tolist()), [position + 1]
        if node.op == CONSTANT:
            return [Node(VARIABLE, column=self._column(_NUMBER, position))]
        if node.op == VARIABLE:
            return [Node(VARIABLE, column=self._column(_INPUT if node.column < self._inputs else _NAME, node.column))]
        for _ in range(node.arity - 1):
            starts.append(starts[-1] + int(self._tree["span"][starts[-1]]))
        if node.op == POW:
            return branch(POW, self._rewritten(starts[0]), self._exponent(starts[1]))
        arguments = list(map(self._rewritten, starts))
        if node.op < UNKNOWN:
            return branch(node.op, *arguments)
        self._trees += [(each, self._column(_ARGUMENT, node.op - UNKNOWN, at)) for at, each in enumerate(arguments)]
        return [Node(VARIABLE, column=self._column(_FUNCTION, node.op - UNKNOWN))]

    def _left_over(self) -> Array:
        count, known = len(self.columns), self._units.rows
        rows = np.hstack([np.eye(count + 1, count), np.zeros((count + 1, known.shape[1]))])
        for (role, number, _), column in self.columns.items():
            if role == _INPUT:  # any beyond the problem's own are indicators
                rows[column, column], rows[column, count:] = 0.0, known[number] if number < len(known) - 1 else 0.0
        left = []
        for nodes, unknown in self._trees:
            rows[-1] = np.append(np.zeros(count), known[-1]) if unknown is None else rows[unknown]
            balancer = Balancer.of(rows, count + self._units.exponents.shape[1], np.zeros(1), len(nodes))
            size = balance_tree(balancer, as_tree(nodes))
            left.append(balancer.carried[:size][balancer.tree["op"][:size] == CONSTANT])
        return np.vstack(left)

    def _reluctance(self, role: str, number: int) -> int:
        """Where there is a choice, the most reluctant to carry a unit stay pure numbers."""
        if role == _NUMBER:
            return 3 + is_simple(self._tree["value"][number])
        return {_ARGUMENT: 0, _FUNCTION: 2 * self._units.constant_units}.get(role, 1)

    def solved(self) -> Array | None:
        """A unit for each column."""
        left, keys = self._left_over(), list(self.columns)
        slopes, given = np.split(left, [len(keys)], axis=1)
        order = sorted(range(len(keys)), key=lambda column: self._reluctance(*keys[column][:2]))
        free = [order[each] for each in _independent(slopes.T[order])]
        rows, solution = _independent(slopes[:, free]), np.zeros((len(keys), given.shape[1]))
        solution[free] = np.linalg.lstsq(slopes[rows][:, free], -given[rows])[0] if free else 0.0
        meaning = slice(self._units.exponents.shape[1] + 1)
        return solution if np.allclose(slopes @ solution[:, meaning], -given[:, meaning], 0, 1e-7) else None


def infer(
    units: Dimensions, tree: Array, values: Sequence[float], inputs: int, vocabulary: Vocabulary
) -> Inferred | None:
    """For a tree whose variables are `inputs` columns, and then names with these values. None if nothing fits."""
    equations = _Equations(units, tree, np.array(values, float), inputs, vocabulary)
    if (solution := equations.solved()) is None:
        return None
    found = {key: units.unit_of(solution[column]) for key, column in equations.columns.items()}
    numbers = {at: unit for (role, at, _), unit in found.items() if role == _NUMBER and unit.powers}
    functions = [
        Dimensions(
            tuple(unit for key, unit in sorted(found.items()) if key[:2] == (_ARGUMENT, number)),
            value,
            units.constant_units,
        )
        for (role, number, _), value in sorted(found.items())
        if role == _FUNCTION
    ]
    charged = [
        column
        for (role, at, _), column in equations.columns.items()
        if role == _NAME or (role == _NUMBER and abs(tree["value"][at]) not in (0, *units.zeros))
    ]
    needs_dimensions = bool((abs(solution[charged, : units.exponents.shape[1]]) > 1e-7).any())
    names = [found.get((_NAME, inputs + each, 0), Unit()) for each in range(len(values))]
    return Inferred(names, numbers, functions, needs_dimensions)


def check_form(units: Dimensions, template: Template) -> None:
    """Raises a ValueError unless the form can be dimensionally sound."""
    values = [_NO_SPECIAL_VALUE] * len(template.names)
    inferred = infer(units, template.tree, values, len(template.variables), template.vocabulary)
    if inferred is None:
        raise ValueError(
            f"the form {template.text} cannot be dimensionally sound for a target in {str(units.target) or 1}:"
            " terms that are added need one unit, and a function such as exp needs a pure number, so it may lack a"
            " factor, as in log(x/1) or v*t/3.6"
        )
    if not units.constant_units and inferred.needs_dimensions:
        numbers = [(f"{template.tree['value'][at]:g}", unit) for at, unit in inferred.numbers.items()]
        carried = [*zip(template.names, inferred.names, strict=True), *numbers]
        shown = ", ".join(f"{name} is in {unit}" for name, unit in carried if unit.powers)
        raise ValueError(f"constants may carry no units, but in the form {template.text}, {shown}")
    # Several functions can share the target's unit out in many ways.
    if not units.constant_units and len(inferred.functions) == 1 and (obstacle := inferred.functions[0].obstacle):
        raise ValueError(f"for {template.functions[0].name} in the form {template.text}, {obstacle}")

"""Individuals that are single trees."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from asyncgp._columns import leading, pack_rows, require, unpack_rows
from asyncgp._compile import Array, new_record
from asyncgp.problems._kind import CompiledKind
from asyncgp.problems._losses import SUMS
from asyncgp.problems._scaling import Fit
from asyncgp.problems._tree_steps import BODY, FACTS, TreeBreeder, TreeScorer
from asyncgp.problems._views import Views
from asyncgp.trees._checking import check_trees
from asyncgp.trees._evaluate import Workspace
from asyncgp.trees._formula import Formula
from asyncgp.trees._lanes import SINGLE, aligned_zeros
from asyncgp.trees._nodes import CONSTANT, NODE, Node, as_tree, branch, fold
from asyncgp.trees._primitives import OPCODES

if TYPE_CHECKING:
    from asyncgp.problems._regression import Regression

_ADD, _SUB, _MUL = OPCODES["add"], OPCODES["sub"], OPCODES["mul"]


def _constant(value: float) -> list[Node]:
    return [Node(CONSTANT, value=value)]


def _without_double_signs(node: Node, arguments: list[list[Node]]) -> list[Node]:
    """Turns `a + -2` into `a - 2`, which has the same size and the same value to the last bit."""
    if node.op in (_ADD, _SUB) and arguments[1][0].op == CONSTANT and arguments[1][0].value < 0:
        return branch(_SUB if node.op == _ADD else _ADD, arguments[0], _constant(-arguments[1][0].value))
    return branch(node.op, *arguments) if arguments else [node]


class TreeKind(CompiledKind):
    def __init__(self, problem: "Regression") -> None:
        self._problem, self._space, self._loss = problem, problem._space, problem._loss
        targets, rows = problem._targets, len(problem.X)
        scaled = not problem.classic and problem.loss == "squared" and self._space.has_constants
        self._views = Views(problem.X, targets, self._loss, problem.distance, scaled)
        self._grammar = self._space.grammar()
        widths = 0.0 if targets.lower is None or targets.upper is None else np.min(targets.upper - targets.lower)
        self._facts = new_record(
            FACTS,
            rows=rows,
            may_scale=scaled and "mul" in problem.primitives,
            may_offset=scaled and "add" in problem.primitives,
            logarithmic=self._loss.degree is None,
            loss_per_cost=1.0 if self._loss.degree is None else self.loss_of(1.0),
            rough_floor=self._views.rough_floor,
            noise=self._views.noise,
            slack=1e-3 * min(widths * self._views.error_unit, 1.0),
            size_charge=0.0 if problem.classic else np.clip(2 / rows, 0.001, 0.02),
        )
        self.largest_size = problem.max_size
        self.most_work = 2 * problem.max_size * rows
        self.effort = 0.5 + min(problem.max_size, 64) * rows / 25_000

    def storage(self, cells: int) -> Array:
        return np.zeros((cells, BODY + self.largest_size), NODE)

    def breeder(self, population: int) -> TreeBreeder:
        return TreeBreeder(self._grammar.copy(), self._facts)

    def scorer(self) -> TreeScorer:
        sums = np.zeros(1, SUMS)
        sums["error_unit"] = self._views.error_unit
        fit = Fit(self._facts, sums, aligned_zeros((self._views.rows + SINGLE.lanes,), np.uint64))
        return TreeScorer(
            self._views.rough, self._views.exact, Workspace.for_trees(self.largest_size, self._space.vocabulary), fit
        )

    def pack(self, genomes: Array) -> dict[str, Any]:
        return pack_rows(genomes, BODY + genomes["span"][:, BODY].astype(np.int64))

    def unpack(self, saved: dict[str, Any]) -> Array:
        unpack_rows(saved, genomes := self.storage(len(saved["lengths"])))
        return genomes

    def check_genomes(self, genomes: Array) -> None:
        require(np.isin(genomes["span"][:, :BODY], (0, 2)), "a scale or an offset has a wrong size")
        lengths, bodies = genomes["span"][:, BODY].astype(np.int64), genomes[:, BODY:]
        check_trees(bodies[leading(bodies, lengths)], lengths, self._grammar)

    def first_guesses(self) -> list[Any]:
        if self._problem.classic or not self._space.has_constants:
            return []
        typical = float(np.quantile(self._problem._targets.aim, 0.5, method="lower"))
        return [self.encode(as_tree(_constant(typical)))]

    def encode(self, tree: Array) -> Array:
        genome = self.storage(1)[0]
        genome[BODY : BODY + len(tree)] = tree
        return genome

    def decode(self, genome: Array, cost: float) -> Formula:
        scale, offset, *nodes = map(Node._make, genome[: BODY + genome[BODY]["span"]].tolist())
        tidies_signs = not self._problem.classic and {"add", "sub"} <= set(self._problem.primitives)
        if scale.span and scale.value == 0:
            nodes = _constant(offset.value)
        elif scale.span and offset.span and scale.value < 0 and tidies_signs:
            nodes = branch(_SUB, _constant(offset.value), branch(_MUL, _constant(-scale.value), nodes))
        else:
            nodes = branch(_MUL, _constant(scale.value), nodes) if scale.span else nodes
            nodes = branch(_ADD, nodes, _constant(offset.value)) if offset.span else nodes
        if tidies_signs:
            nodes = fold(as_tree(nodes), _without_double_signs)
        return self._space.present(as_tree(nodes), self.loss_of(cost))

    def raise_any_error(self) -> None:
        self._space.vocabulary.raise_any_error()

    def loss_of(self, cost: float) -> float:
        return self._loss.from_cost(cost, self._views.error_unit)

    def cost_of(self, loss: float) -> float:
        return self._loss.to_cost(loss, self._views.error_unit)

    def choose(self, sizes: Sequence[int], costs: Sequence[float]) -> int:
        """The shortest description of the targets: the formula's symbols, and then its errors."""
        if self._problem.classic or self._problem._targets.lower is not None or not isinstance(self._problem.loss, str):
            return super().choose(sizes, costs)
        errors = np.log(np.array(costs) + 100 * self._views.noise + 1e-300) / (self._loss.degree or 1)
        # A constant takes more than a symbol to write down, and about a quarter of all nodes are constants.
        node = math.log(len(self._grammar.symbols)) + 1
        return int(np.argmin(self._views.rows * errors + node * np.array(sizes)))

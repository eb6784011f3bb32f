"""Individuals that are single trees."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from asyncgp._jit._compile import Array, new_record
from asyncgp._support._columns import leading, pack_rows, unpack_rows
from asyncgp.problems.regression._measuring import Meter
from asyncgp.problems.regression._table_kind import TableKind, Task
from asyncgp.problems.regression._tree_steps import FACTS, TreeBreeder, TreeScorer
from asyncgp.trees._nodes import NODE
from asyncgp.trees.evaluation._evaluate import Workspace
from asyncgp.trees.evaluation._subtree_memo import SubtreeMemo
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.variation._checking import check_trees


class TreeKind(TableKind):
    """Single trees, with no fitted constants."""

    def __init__(self, task: Task, is_classic: bool) -> None:
        super().__init__(task)
        rows = self._views.rows
        self._grammar, self._rough = self._space.grammar(), self._views.rough()
        self._facts = new_record(
            FACTS,
            logarithmic=self._loss.degree is None,
            loss_per_cost=1.0 if self._loss.degree is None else self.loss_of(1.0),
            rough_floor=self._views.rough_floor,
            noise=self._views.profile.noise,
            baseline=self._views.profile.baseline,
            size_charge=0.0 if is_classic else np.clip(2 / rows, 0.001, 0.02),
        )
        self._chooser = None if is_classic else self._chooser_for(self._views.profile.exact_excess(0.0))
        self.most_work = 2 * self.largest_size * rows
        self.effort = 0.5 + min(self.largest_size, 64) * rows / 25_000

    def storage(self, cells: int) -> Array:
        return np.zeros((cells, self.largest_size), NODE)

    def breeder(self, population: int) -> TreeBreeder:
        return TreeBreeder(self._grammar.copy(), self._facts)

    def scorer(self) -> TreeScorer:
        workspace = Workspace.for_trees(self.largest_size, self._space.vocabulary)
        memo = SubtreeMemo.of(self._rough["table"], self.largest_size, self._space.vocabulary, self._space.primitives)
        meter, gate = Meter.of(self._views), self._gate(self.largest_size)
        return TreeScorer(self._rough, self._views.exact, workspace, memo, meter, self._facts, gate)

    def pack(self, genomes: Array) -> dict[str, Any]:
        return pack_rows(genomes, genomes["span"][:, 0].astype(np.int64))

    def unpack(self, saved: dict[str, Any]) -> Array:
        return unpack_rows(saved, self.storage(len(saved["lengths"])))

    def check_genomes(self, genomes: Array) -> None:
        lengths = genomes["span"][:, 0].astype(np.int64)
        check_trees(genomes[leading(genomes, lengths)], lengths, self._grammar)

    def encode(self, tree: Array) -> Array:
        genome = self.storage(1)[0]
        genome[: len(tree)] = tree
        return genome

    def decode(self, genome: Array, cost: float) -> Formula:
        return self._space.present(genome[: genome[0]["span"]].copy(), self.loss_of(cost))

    def choose(self, sizes: Sequence[int], costs: Sequence[float], genomes: Sequence[Any]) -> int:
        if self._chooser is None:
            return super().choose(sizes, costs, genomes)
        trees = [genome[: genome[0]["span"]] for genome in genomes]
        return self._chooser.choose(self._chooser.candidates(trees, [0.0] * len(trees)), costs)

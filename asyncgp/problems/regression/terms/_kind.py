"""Individuals that are models of a few terms."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array, entry, new_record
from asyncgp._support._columns import opaque
from asyncgp.problems.regression._losses import LOGISTIC
from asyncgp.problems.regression._measuring import Meter
from asyncgp.problems.regression._table_kind import TableKind
from asyncgp.problems.regression.terms import _portfolio
from asyncgp.problems.regression.terms._assembly import Assembler, assemble
from asyncgp.problems.regression.terms._bases import Bases
from asyncgp.problems.regression.terms._breeding import TermBreeder
from asyncgp.problems.regression.terms._caution import risks_of_an_answer
from asyncgp.problems.regression.terms._desk import MOST_CONSTANTS, Desk
from asyncgp.problems.regression.terms._finishing import FINISH
from asyncgp.problems.regression.terms._growing import OPERATORS
from asyncgp.problems.regression.terms._links import LINKS
from asyncgp.problems.regression.terms._model import (
    APPRAISAL,
    BRED,
    HEAD,
    NOTES,
    PRINTED,
    PRODUCT,
    RECIPROCAL,
    ROOT,
    SEED,
    SUM,
    genome_length,
    printed_at,
)
from asyncgp.problems.regression.terms._mover import FAVOURITES, Mover
from asyncgp.problems.regression.terms._samples import JUDGE, MAIN
from asyncgp.problems.regression.terms._saving import check_models, pack_models, unpack_models
from asyncgp.problems.regression.terms._scoring import TermScorer
from asyncgp.problems.regression.terms._survey import box_around, favourites
from asyncgp.trees._nodes import CONSTANT, NODE, Node, as_tree
from asyncgp.trees._primitives import ADD, DIV, MUL, POW, SQRT, SUB
from asyncgp.trees.evaluation._bounds import Box
from asyncgp.trees.evaluation._evaluate import Workspace
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.formulas._space import USUAL_PRIMITIVES, FormulaSpace
from asyncgp.trees.simd._lanes import DOUBLE, aligned_zeros

if TYPE_CHECKING:
    from asyncgp.problems.regression._regression import Regression

MODEL_PRIMITIVES = (*USUAL_PRIMITIVES, "neg", "pow", "tanh", "asin", "atan")
MODEL_MAX_SIZE = 120


_assemble = entry(assemble)


@attrs.frozen(kw_only=True, slots=False)
class ModelSpace(FormulaSpace):
    """The same formulas, held as models. Its genomes cannot be exchanged with single trees."""


class TermKind(TableKind):
    operators = OPERATORS
    crossovers = ("change", "sprout", "invent", "borrow", "multiply")
    is_slow_to_compile = True

    def __init__(self, problem: "Regression") -> None:
        super().__init__(problem)
        self._length = genome_length(problem.max_size)
        self._printed_at = printed_at(self.storage(1)[0])
        most_terms = min((problem.max_size - 1) // 4, (problem.max_depth or problem.max_size) - 1)
        self._bases = Bases(problem.X, self._views, self._loss, max(0, most_terms))
        self._sides = box_around(problem.X)
        records, profile = self._bases.records, self._views.profile
        if "add" not in problem.primitives:
            records["most_terms"] = records["most_factors"] = 1
        links = {SUM} if self._loss is LOGISTIC else set(range(len(LINKS)))
        rows = self._bases.rows[MAIN]
        useful = favourites(problem.X[rows], profile.targets.aim[rows], FAVOURITES)
        self._portfolio = _portfolio.Portfolio(self._space, links, records[MAIN]["sample"]["table"], useful)
        self._judged_rows = int(records[JUDGE]["sample"]["rows"])
        self._chooser = self._chooser_for(float(records[JUDGE]["floor"]))
        passes = (records["steps"] * 4 * (records["reweighings"].max(axis=1) + 1) * records["rows"]).sum()
        self.most_work = float(self._length * (MOST_CONSTANTS * int(passes) + 2 * self._views.rows))
        self.effort = 2.0 + records[MAIN]["rows"] / 400
        if not profile.is_flat and self._loss is not LOGISTIC and profile.has_lowest_points:
            self.exact_cost = profile.baseline + float(records[JUDGE]["floor"])

    def storage(self, cells: int) -> Array:
        return np.zeros((cells, self._length), NODE)

    def pack(self, genomes: Array) -> dict[str, Any]:
        return pack_models(genomes)

    def unpack(self, saved: dict[str, Any]) -> Array:
        return unpack_models(saved, self.storage)

    def check_genomes(self, genomes: Array) -> None:
        check_models(genomes, self._space, self._portfolio)

    def sample_of(self, population: int) -> int:
        return _portfolio.bet_of(population).basis

    def _scratch_trees(self, count: int) -> Array:
        return np.zeros((count, 2 * self._length), NODE)

    def breeder(self, population: int) -> TermBreeder:
        bet, portfolio = _portfolio.bet_of(population), self._portfolio
        assembler = Assembler.for_models(self._length, portfolio.primitives)
        mover = Mover(
            portfolio.habits(bet),
            portfolio.grammar(bet.left_out, bet.term_size).copy(),
            assembler.product,
            Workspace.for_trees(self._length, self._space.vocabulary),
            aligned_zeros((DOUBLE.lanes,), np.float64),
            *self._scratch_trees(2),
        )
        return TermBreeder(portfolio.style(bet), mover, assembler, self._scratch_trees(4))

    def scorer(self) -> TermScorer:
        problem, views, bases = self._problem, self._views, self._bases
        desk = Desk.of(
            bases.shelf_rows,
            self._length,
            self._space.vocabulary,
            Meter.of(views),
            Box.of(self._sides, self._length),
            max_size=problem.max_size,
            has_offset="add" in problem.primitives,
            is_least_squares=bases.is_least_squares,
            degree=2 if self._loss is LOGISTIC else views.profile.degree,
            error_unit=views.profile.error_scale,
        )
        finish = new_record(
            FINISH,
            baseline=views.profile.baseline,
            max_depth=problem.max_size if problem.max_depth is None else problem.max_depth,
            sampling_error=4 / math.sqrt(self._judged_rows) * (self._judged_rows < views.rows),
        )
        assembler = Assembler.for_models(self._length, self._portfolio.primitives)
        (trial, spare), levels = self._scratch_trees(2), np.zeros(self._length, np.int32)
        return TermScorer(desk, bases.records, bases.frames, views.exact, finish, assembler, trial, spare, levels)

    def first_guesses(self) -> list[Any]:
        problem = self._problem
        typical = float(np.quantile(self._views.profile.targets.aim, 0.5, method="lower"))
        guesses = [as_tree([Node(CONSTANT, value=typical)])]
        if "add" in problem.primitives and problem.max_depth != 0:
            guesses += self._bases.linear_fit.trees(has_sub="sub" in problem.primitives)
        return list(map(self.encode, guesses))

    def encode(self, tree: Array) -> Array:
        genome, root = self.storage(1)[0], int(tree[0]["op"])
        link = {SQRT: ROOT, MUL: PRODUCT, DIV: PRODUCT, POW: PRODUCT}.get(root, SUM)
        link = RECIPROCAL if root == DIV and tree[1]["op"] == CONSTANT and tree[2]["op"] in (ADD, SUB) else link
        genome[HEAD]["op"], genome[NOTES]["arity"] = link if link in self._portfolio.links else SUM, SEED
        genome[self._printed_at + 1 :][: len(tree)] = tree
        return genome

    def _printed(self, genome: Array) -> Array:
        tree: Array = genome[self._printed_at + 1 :]
        return tree[: tree[0]["span"]]

    def unscored(self, genome: Array) -> Array:
        return self.encode(self._printed(genome)) if genome[NOTES]["arity"] == PRINTED else genome

    def _assembled(self, genome: Array) -> Array:
        """A member that has never come near the front has no formula yet."""
        assembler = Assembler.for_models(self._length, self._portfolio.primitives)
        tree = assembler.tree[_assemble(assembler, genome.copy(), True) :]
        return tree if len(tree) else as_tree([Node(CONSTANT, value=math.nan)])

    def decode(self, genome: Array, cost: float) -> Formula:
        tree = (self._assembled(genome) if genome[NOTES]["arity"] == BRED else self._printed(genome)).copy()
        return self._space.present(tree, self.loss_of(cost))

    def choose(self, sizes: Sequence[int], costs: Sequence[float], genomes: Sequence[Any]) -> int:
        risks = np.concatenate([opaque(genome)[self._printed_at :][:1] for genome in genomes]).view(APPRAISAL)["risk"]
        weighed = risks_of_an_answer(risks, self._bases.records[JUDGE]["charge"], self._views.rows)
        return self._chooser.choose(list(map(self._printed, genomes)), costs, weighed)

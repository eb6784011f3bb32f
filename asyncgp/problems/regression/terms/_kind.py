"""Individuals that are models of a few terms."""

import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from asyncgp._jit._compile import Array, bind, entry, new_record
from asyncgp.problems.regression._losses import LOGISTIC
from asyncgp.problems.regression._measuring import Meter
from asyncgp.problems.regression._table_kind import TableKind, Task
from asyncgp.problems.regression.additive._terms import clipped
from asyncgp.problems.regression.evidence._candidates import MOST_ROWS, Candidate
from asyncgp.problems.regression.terms._archive import ContenderArchive
from asyncgp.problems.regression.terms._assembly import Assembler, assemble
from asyncgp.problems.regression.terms._constraints import Constraints
from asyncgp.problems.regression.terms._finishing import FINISH
from asyncgp.problems.regression.terms._model import (
    APPRAISAL,
    BRED,
    HEAD,
    NOTES,
    PRINTED,
    SEED,
    genome_length,
    printed_at,
    records_at,
    scratch_length,
)
from asyncgp.problems.regression.terms._samples import Samples
from asyncgp.problems.regression.terms._saving import check_models, pack_models, unpack_models
from asyncgp.problems.regression.terms._scoring import TermScorer
from asyncgp.problems.regression.terms._settings import FINAL, MAIN, SearchSettings
from asyncgp.problems.regression.terms._space import ModelSpace
from asyncgp.problems.regression.terms._survey import box_around, favourites
from asyncgp.problems.regression.terms.breeding._breeder import TermBreeder
from asyncgp.problems.regression.terms.breeding._growing import OPERATORS
from asyncgp.problems.regression.terms.breeding._mutator import FAVOURITES, Mutator
from asyncgp.problems.regression.terms.breeding._portfolio import Portfolio
from asyncgp.problems.regression.terms.links import LINKS, SUM
from asyncgp.problems.regression.terms.solving._risk import risks_of_an_answer
from asyncgp.problems.regression.terms.solving._workspace import MOST_CONSTANTS, FitWorkspace
from asyncgp.trees._nodes import CONSTANT, NODE, Node, as_tree
from asyncgp.trees.evaluation._bounds import MOST_RADIANS, Box, segment_bounds
from asyncgp.trees.evaluation._evaluate import Workspace
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.simd._lanes import DOUBLE, aligned_zeros

_assemble = entry(assemble)


class TermKind(TableKind):
    """The default search's individuals: a few terms under a link, with fitted constants."""

    operators = OPERATORS
    crossovers = ("change", "sprout", "invent", "borrow", "multiply")
    is_slow_to_compile = True
    shares_terms = True  # with the other classes' searches, unless its run was saved by 0.1.0

    def __init__(self, task: Task, settings: SearchSettings, weighs_noise: bool) -> None:
        super().__init__(task)
        space = cast(ModelSpace, task.space)
        self._settings = settings = settings.for_table(*task.inputs.shape)
        self.weighs_noise = weighs_noise and len(task.inputs) <= MOST_ROWS
        self._length, self._room = genome_length(self.largest_size), scratch_length(self.largest_size)
        self._printed_at = printed_at(self._length)
        most_terms = min((space.max_size - 1) // 4, (space.max_depth or space.max_size) - 1)
        self._samples = Samples(task.inputs, self._views, self._loss, settings, max(0, most_terms), task.divisor)
        # Along a single input, the rows can show a wave of up to about a radian each.
        self._most_radians = max(MOST_RADIANS, len(np.unique(task.inputs[:MOST_ROWS])) * (task.inputs.shape[1] == 1))
        self._sides = box_around(task.inputs)
        records, profile = self._samples.records, self._views.profile
        if "add" not in space.primitives:
            records["most_terms"] = records["most_factors"] = 1
        links = {SUM} if self._loss is LOGISTIC else set(range(len(LINKS)))
        rows = self._samples.rows[MAIN]
        useful = favourites(task.inputs[rows], profile.targets.aim[rows], FAVOURITES)
        self._portfolio = Portfolio(space, settings, links, records[MAIN]["subset"]["table"], useful)
        self._final_rows = int(records[FINAL]["subset"]["rows"])
        self._chooser = self._chooser_for(float(records[FINAL]["floor"]))
        passes = (records["steps"] * 4 * (records["reweighings"].max(axis=1) + 1) * records["rows"]).sum()
        self.most_work = float(self._room * (MOST_CONSTANTS * int(passes) + 2 * self._views.rows))
        self.effort = 2.0 + records[MAIN]["rows"] / 400
        if not profile.is_flat and self._loss is not LOGISTIC and profile.has_lowest_points:
            self.exact_cost = profile.baseline + float(records[FINAL]["floor"])

    def archive(self, cost_limit: float) -> ContenderArchive:
        if self.weighs_noise:
            bind(_assemble, self._assembler(), self.storage(1)[0], True)
        return ContenderArchive(self, cost_limit)

    def memory(self) -> dict[str, Any]:
        return {"weighs_noise": self.weighs_noise, "shares_terms": self.shares_terms}

    def recall(self, memory: dict[str, Any]) -> None:
        self.weighs_noise &= bool(memory.get("weighs_noise"))
        self.shares_terms = bool(memory.get("shares_terms"))

    def _assembler(self) -> Assembler:
        return Assembler.for_models(self._room, self._portfolio.primitives)

    def storage(self, cells: int) -> Array:
        return np.zeros((cells, self._length), NODE)

    def pack(self, genomes: Array) -> dict[str, Any]:
        return pack_models(genomes)

    def unpack(self, saved: dict[str, Any]) -> Array:
        return unpack_models(saved, self.storage)

    def check_genomes(self, genomes: Array) -> None:
        check_models(genomes, self._space, self._portfolio)

    def sample_of(self, population: int) -> int:
        return self._settings.strategy_of(population).sample

    def _scratch_trees(self, count: int) -> Array:
        return np.zeros((count, 2 * self._room), NODE)

    def breeder(self, population: int) -> TermBreeder:
        strategy, portfolio = self._settings.strategy_of(population), self._portfolio
        assembler = self._assembler()
        mutator = Mutator(
            portfolio.rates(strategy),
            portfolio.grammar(strategy.left_out, strategy.term_size).copy(),
            assembler.product,
            Workspace.for_trees(self._room, self._space.vocabulary),
            portfolio.families(strategy.left_out),
            aligned_zeros((DOUBLE.lanes,), np.float64),
            *self._scratch_trees(2),
        )
        return TermBreeder(portfolio.mating(strategy), mutator, assembler, self._scratch_trees(4))

    def scorer(self) -> TermScorer:
        space, views, samples = self._space, self._views, self._samples
        workspace = FitWorkspace.of(
            samples.shelf_rows,
            self._room,
            self._space.vocabulary,
            Meter.of(views),
            Box.of(self._sides, self._room, self._most_radians),
            max_size=space.max_size,
            has_offset="add" in space.primitives,
            is_least_squares=samples.is_least_squares,
            degree=2 if self._loss is LOGISTIC else views.profile.degree,
            error_unit=views.profile.error_scale,
        )
        finish = new_record(
            FINISH,
            baseline=views.profile.baseline,
            sampling_error=4 / math.sqrt(self._final_rows) * (self._final_rows < views.rows),
        )
        assembler = self._assembler()
        (trial, spare), gate = self._scratch_trees(2), self._gate(len(assembler.tree))
        constraints = Constraints.of(self._space, assembler, self._room, gate)
        if self._guard:
            self._guard.anchor(workspace, gate)
        return TermScorer(
            workspace, samples.records, samples.frames, views.exact, finish, assembler, trial, spare, constraints
        )

    def first_guesses(self) -> list[Any]:
        space = self._space
        typical = float(np.quantile(self._views.profile.targets.aim, 0.5, method="lower"))
        typical = self._guard.rules.nearest_level(typical) if self._guard else typical
        guesses = [as_tree([Node(CONSTANT, value=typical)])]
        if "add" in space.primitives and space.max_depth != 0:
            guesses += self._samples.linear_fit.trees(has_sub="sub" in space.primitives)
        if self._guard and np.isfinite(limits := self._guard.rules.limits).any():  # a straight line soon crosses one
            lines = (as_tree(clipped(list(map(Node._make, each.tolist())), *limits)) for each in guesses[1:])
            guesses += list(filter(space.allows, lines))
        return list(map(self.encode, guesses))

    def encode(self, tree: Array) -> Array:
        while not self._space.allows(tree):  # of an additive formula, evolution takes the leading terms
            tree = tree[1 : 1 + tree[1]["span"]]
        genome, link = self.storage(1)[0], max(at for at, link in enumerate(LINKS) if link.recognises(tree))
        records_at(genome, 0, HEAD)["link"] = link if link in self._portfolio.links else SUM
        records_at(genome, 1, NOTES)["state"] = SEED
        genome[self._printed_at + 1 :][: len(tree)] = tree
        return genome

    def _printed(self, genome: Array) -> Array:
        tree: Array = genome[self._printed_at + 1 :]
        return tree[: tree[0]["span"]]

    def unscored(self, genome: Array) -> Array:
        return self.encode(self._printed(genome)) if records_at(genome, 1, NOTES)["state"] == PRINTED else genome

    def _assembled(self, genome: Array) -> Array:
        """A member that has never come near the front has no formula yet."""
        assembler = self._assembler()
        tree = assembler.tree[_assemble(assembler, genome.copy(), True) :]
        return tree if len(tree) else as_tree([Node(CONSTANT, value=math.nan)])

    def decode(self, genome: Array, cost: float) -> Formula:
        tree = (
            self._assembled(genome) if records_at(genome, 1, NOTES)["state"] == BRED else self._printed(genome)
        ).copy()
        return self._space.present(tree, self.loss_of(cost))

    def candidates_on_front(self, genomes: Sequence[Array]) -> list[Candidate]:
        risks = np.array([records_at(genome, self._printed_at, APPRAISAL)["risk"] for genome in genomes])
        weighed = risks_of_an_answer(risks, self._samples.records[FINAL], self._views.rows)
        return self._chooser.candidates(list(map(self._printed, genomes)), weighed)

    def _tree_of_model(self, genome: Array) -> Array | None:
        """A member's formula as a contender, or None if it cannot be one."""
        tree = self._assembled(genome).copy()
        return self._guard.mended(tree, Candidate(self._chooser.data, tree).fitted) if self._guard else tree

    def candidate_of_model(self, genome: Array) -> Candidate:
        tree = self._tree_of_model(genome)
        if tree is None or not self._space.allows(tree) or (self._guard and not self._guard.nearly_allows(tree)):
            tree = as_tree([Node(CONSTANT, value=math.nan)])
        final, box = self._samples.records[FINAL], self._sides.T[:, np.newaxis]
        is_bounded = segment_bounds(tree, box[0], box[1], self._space.vocabulary, self._most_radians)[0, 1] < math.inf
        risk = final["laws_nodes"] * final["charge"] if len(tree) <= final["laws_size"] else final["pole_risk"]
        return Candidate(
            self._chooser.data, tree, float(risks_of_an_answer(risk * ~is_bounded, final, self._views.rows))
        )

    def present(self, candidate: Candidate) -> Formula:
        squares = (candidate.errors * self._views.error_unit) ** 2
        return self._space.present(
            candidate.tree, self.loss_of(float(np.average(squares, weights=candidate.data.weights)))
        )

    def choose(self, sizes: Sequence[int], costs: Sequence[float], genomes: Sequence[Any]) -> int:
        return self._chooser.choose(self.candidates_on_front(genomes), costs)

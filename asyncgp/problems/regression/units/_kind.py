"""The default search, guided by units: some populations search on dimensionless groups, and the rest on the inputs."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from asyncgp._jit._compile import Array, bind, new_record
from asyncgp._support._columns import opaque, require
from asyncgp.population._archive import Find
from asyncgp.problems.regression._measuring import Meter, measure_tree
from asyncgp.problems.regression._table_kind import Task
from asyncgp.problems.regression.terms._archive import ContenderArchive
from asyncgp.problems.regression.terms._kind import TermKind
from asyncgp.problems.regression.terms._model import BRED, FIRST_TERM, HEAD, NOTES, records_at
from asyncgp.problems.regression.terms._settings import FINAL, FIRST_ISLAND, SearchSettings
from asyncgp.problems.regression.terms._space import ModelSpace
from asyncgp.problems.regression.units._bases import Basis, choose_bases
from asyncgp.problems.regression.units._dimensions import Dimensions
from asyncgp.problems.regression.units._dispatching import (
    BASES,
    RULES,
    TAG,
    UnitsBreeder,
    UnitsScorer,
    restate_tree,
)
from asyncgp.problems.regression.units._shortening import shortened
from asyncgp.problems.regression.units._tasks import settings_in, task_in
from asyncgp.trees._nodes import CONSTANT, NODE, VARIABLE, Node, as_tree
from asyncgp.trees._substitution import HOLE, Substitution
from asyncgp.trees.evaluation._evaluate import Workspace
from asyncgp.trees.formulas._rounding import significant
from asyncgp.trees.simplifying._digits import is_simple

T = TypeVar("T")
_NO_FORMULA = as_tree([Node(CONSTANT, value=math.nan)])
_MOST_SEEN = 1024
_LAWS_SIZE = 56  # a larger formula is not worth the time that shortening takes


class _Search(NamedTuple):
    """The search in one basis."""

    kind: TermKind
    substitution: Substitution
    ratio: float  # of its costs to the user's
    basis: Basis | None = None


def _filled(each: Sequence[T]) -> tuple[T, ...]:
    return (*each, *[each[0]] * (BASES - len(each)))


def _bases_of(genomes: Array) -> Array:
    return records_at(genomes, 0, TAG)["basis"]


class UnitsKind(TermKind):
    """Models in several bases, whose formulas are dimensionally sound. The kind itself serves basis 0."""

    def __init__(self, task: Task, settings: SearchSettings, weighs_noise: bool) -> None:
        super().__init__(task, settings, weighs_noise)
        self._units = units = cast(Dimensions, cast(ModelSpace, task.space).units)
        self._searches = [_Search(cast(TermKind, super()), Substitution.of(), 1.0)]
        for basis in choose_bases(units, task.inputs, task.targets.aim, BASES - 1):
            if restated := task_in(basis, task):
                self._searches.append(self._search_in(basis, *restated, settings))
        guided = [at for at, each in enumerate(self._searches) if each.basis and each.basis.has_groups]
        self._founders = np.array(range(not units.constant_units and len(self._searches) > 1, len(self._searches)))
        # The lengths of these cycles share no factor with those of the islands' strategies.
        self._island_bases = [each for at in guided for each in (at, 0)] if units.constant_units else [*guided, 0]
        self.most_work = max([self.most_work, *(each.kind.most_work for each in self._searches[1:])])
        self.most_work += self.largest_size * self._views.rows
        self._shortest = functools.lru_cache(1024)(self._shortest_of)

    def _search_in(self, basis: Basis, task: Task, ratio: float, settings: SearchSettings) -> _Search:
        kind = TermKind(task, settings_in(basis, settings), weighs_noise=False)
        if task.loss.scales:
            ratio *= (kind._views.error_unit / self._views.error_unit) ** (task.loss.degree or 1)
        # In the saved population, models from all the bases are ranked together.
        own, theirs = self._samples.records[:FIRST_ISLAND], kind._samples.records[:FIRST_ISLAND]
        for name in ("charge", "taper"):
            theirs[name] = own[name]
        theirs["log_unit"], theirs["cushion"] = own["log_unit"] + math.log(ratio), own["cushion"] * ratio
        return _Search(kind, Substitution.of(basis.whole_tree(HOLE), basis.group_trees()), ratio, basis)

    def archive(self, cost_limit: float) -> ContenderArchive:
        super().archive(cost_limit)
        # So that nothing has to compile later, on the host's loop.
        bind(restate_tree, self._searches[0].substitution, self._assembler().product, *[np.zeros(1, NODE)] * 3)
        self._units.balance(_NO_FORMULA)
        self._cost_of(_NO_FORMULA)
        return _ShorteningArchive(self, cost_limit)

    def _ratios(self) -> Array:
        return np.array([each.ratio for each in self._searches])

    def breeder(self, population: int) -> Any:
        cycle = self._island_bases or [0]
        founders = np.array([cycle[(population - 1) % len(cycle)]]) if population else self._founders
        return UnitsBreeder(
            _filled([each.kind.breeder(population) for each in self._searches]), self._ratios(), founders
        )

    def scorer(self) -> Any:
        return UnitsScorer(
            _filled([each.kind.scorer() for each in self._searches]),
            self._ratios(),
            _filled([each.substitution for each in self._searches]),
            self._units.balancer(self._room),
            new_record(RULES, constant_units=self._units.constant_units),
        )

    def check_genomes(self, genomes: Array) -> None:
        """A model is in its basis's variables, and a formula in the user's."""
        bases = _bases_of(genomes)
        require(bases < len(self._searches), "a model's basis is unknown")
        formulas = opaque(genomes).copy().view(NODE)
        records_at(formulas, 0, HEAD)["length"] = FIRST_TERM
        super().check_genomes(formulas)
        for at in np.unique(bases).tolist():
            models = opaque(genomes)[bases == at].view(NODE)
            records_at(models, 1, NOTES)["state"] = BRED
            self._searches[at].kind.check_genomes(models)

    def unscored(self, genome: Array) -> Array:
        """Other rows may have called for other bases."""
        try:
            self.check_genomes(self.stored([genome := super().unscored(genome)]))
        except ValueError:
            return self.encode(as_tree([Node(CONSTANT, value=1.0)]))
        return genome

    def _assembled(self, genome: Array) -> Array:
        search = self._searches[int(_bases_of(genome))]
        tree = search.kind._assembled(genome)
        if search.basis:
            assembler = self._assembler()
            start = restate_tree(search.substitution, assembler.product, tree.copy(), assembler.draft, assembler.tree)
            tree = (
                self._shortest(assembler.tree[start:].tobytes(), False) if start < len(assembler.tree) else _NO_FORMULA
            )
        balanced = self._units.balanced(tree)
        return _NO_FORMULA if balanced is None else balanced

    def _cost_of(self, tree: Array) -> float:
        workspace = Workspace.for_trees(len(tree), self._space.vocabulary)
        return float(measure_tree(tree, self._views.exact, workspace, Meter.of(self._views)))

    def _keeps_cost(self, cost: float, other: Array, slack: float) -> bool:
        excess = cost - self._views.profile.baseline
        limit = cost + slack * excess + 0.03 * float(self._samples.records[FINAL]["floor"])
        return self._cost_of(other) <= limit and self._keeps_constraints(other)

    def _shortest_of(self, nodes: bytes, rounds: bool) -> Array:
        tree = np.frombuffer(nodes, NODE).copy()
        if len(tree) > _LAWS_SIZE or not (cost := self._cost_of(tree)) < math.inf:
            return tree
        shorter = self._units.respelt(tree, shortened(tree))
        if shorter is not None and len(shorter) < len(tree) and self._space.allows(shorter):
            tree = shorter if self._keeps_cost(cost, shorter, 1e-6) else tree
        return self._rounded(tree, cost) if rounds else tree

    def _rounded(self, tree: Array, cost: float) -> Array:
        """Constants that were short in their basis have since been multiplied by each other, and by its factors."""
        is_free = ~self._units.held(tree) & (tree["op"] == CONSTANT)
        values, slack = tree["value"][is_free].tolist(), float(self._samples.records[FINAL]["rounding_slack"])
        for digits in range(1, 16):
            rounded = tree.copy()
            rounded["value"][is_free] = [each if is_simple(each) else significant(each, digits) for each in values]
            if self._keeps_cost(cost, rounded, slack):
                balanced = self._units.balanced(rounded)
                return rounded if balanced is not None and len(balanced) == len(tree) else tree
        return tree

    def shortened_find(self, find: Find, cost_limit: float) -> Find:
        _, cost, seniority, genome = find
        tree = self._printed(genome)
        if len(tree) > 1 and not (tree["op"] == VARIABLE).any() and not tree["value"].any():
            tree = as_tree([Node(CONSTANT)])  # zero has any unit, so sqrt(0) may be the only constant that is sound
        elif _bases_of(genome):
            tree = self._shortest(tree.tobytes(), True)
        else:
            return find
        if (new_cost := self._cost_of(tree)) > cost_limit >= cost:
            return find  # its population has stopped, since it met the limit
        genome = self.stored([genome])[0]
        genome[self._printed_at + 1 :][: len(tree)] = tree
        return len(tree), new_cost, seniority, genome


class _ShorteningArchive(ContenderArchive):
    """Takes in the formulas that were found on groups as a person would write them."""

    def __init__(self, kind: UnitsKind, cost_limit: float) -> None:
        super().__init__(kind, cost_limit)
        self._shortened = functools.partial(kind.shortened_find, cost_limit=cost_limit)
        self._seen: dict[tuple[Any, ...], None] = {}

    def add(self, finds: list[Find]) -> None:
        """A population reports its whole front at each change, and what was offered once cannot get in later."""
        fresh = [find for find in finds if find[:3] not in self._seen]
        self._seen = dict.fromkeys([*self._seen, *(find[:3] for find in fresh)][-_MOST_SEEN:])
        super().add(list(map(self._shortened, fresh)))

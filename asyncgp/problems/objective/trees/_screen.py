"""Tries hundreds of formulas on a model of the loss, for each one that is paid for."""

import math
from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._columns import opaque
from asyncgp.problems.objective.trees._fingerprints import Fingerprints, Ranges, hypercube
from asyncgp.problems.objective.trees._nursery import USUAL_BOLDNESS, Nursery
from asyncgp.problems.objective.trees._pool import Pool
from asyncgp.problems.objective.trees._target import Target
from asyncgp.trees._nodes import CONSTANT, NODE, tree_depth
from asyncgp.trees._primitives import ADD, MUL
from asyncgp.trees.evaluation._probes import Probes
from asyncgp.trees.formulas._space import FormulaSpace
from asyncgp.trees.variation._litters import RANDOM

_MODELLED, _VIEWS_TRIED = 160, 2
_PRICE_OF_A_NODE = 0.03  # in the log of the cost
_GENERATIONS, _LITTER = 3, 128  # from the pool
_AFRESH_SHARE, _AFRESH_GENERATIONS, _AFRESH_LITTER, _AFRESH_SURVIVORS, _AFRESH_PRICE = 0.6, 9, 256, 64, 0.2
_GUESSED_RANGE = (0.2, 2.5)
_SHORTLIST, _KEPT, _CHOSEN = 24, 12, 4
_ADDED_NODES = np.array([[0], [2], [4]])  # by no scaling, by a factor, and by an offset too


@attrs.define(eq=False)
class View:
    """What the model assumes of the loss. It is changed at random, and a change stays if the model then fits better."""

    box: Array  # the low and the high end of each variable
    power: float = 1.0  # to which the cost is raised to be a squared distance


class Candidate(NamedTuple):
    """A formula that the model has rated. A lower `rating` is better."""

    rating: float
    fingerprint: int
    row: Array
    operator: int


class Screen:
    """Fits a `Target` to the pool's scores, and searches for small formulas that lie near it."""

    def __init__(self, space: FormulaSpace, ranges: Ranges, nursery: Nursery, fingerprints: Fingerprints) -> None:
        self._space, self._nursery, self._fingerprints = space, nursery, fingerprints
        self._guessed = np.flatnonzero([ends is None for ends in ranges])
        self.view = View(np.array([ends or _GUESSED_RANGE for ends in ranges], float).reshape(-1, 2))
        self._unit_points = hypercube(len(ranges))
        self._probes = Probes(self._unit_points, space.max_size, space.vocabulary)
        symbols = space.grammar().symbols
        reals = symbols["column"][(symbols["op"] == CONSTANT) & ~symbols["whole"]]
        can_scale = len(reals) > 0 and MUL in symbols["op"]
        self._forms, self._real = 1 + can_scale + (can_scale and ADD in symbols["op"]), reals.max(initial=0)

    def candidates(
        self,
        random: np.random.Generator,
        pool: Pool,
        chances: Array,
        rates: Array,
        is_new: Callable[[int, Array], bool],
    ) -> list[Candidate]:
        """The most promising first. There are none if no model can be fitted."""
        if (target := self._best_target(random, pool)) is None:
            return []
        if random.random() < _AFRESH_SHARE:
            litter = self._search_afresh(random, target)
            return self._shortlist(target, litter, np.full(len(litter), RANDOM), [], is_new)[:_CHOSEN]
        kept: list[Candidate] = []
        mothers, weights = pool.trees, chances
        for _ in range(_GENERATIONS):
            recipes = self._nursery.recipes(random, _LITTER, weights, chances, rates, USUAL_BOLDNESS)
            _skip_scaling(recipes, mothers, random.random(len(recipes)) < 0.7)
            litter = self._nursery.breed(random, recipes, mothers, pool.trees)
            if kept := self._shortlist(target, litter, recipes["first"], kept, is_new):
                mothers, weights = _stacked([each.row[None] for each in kept]), 1 / np.arange(1, len(kept) + 1)
        return kept[:_CHOSEN]

    def _best_target(self, random: np.random.Generator, pool: Pool) -> Target | None:
        """Leaves the probes at the view that it was fitted in."""
        order = pool.entries["cost"].argsort(kind="stable")[:_MODELLED]
        trees, costs = opaque(pool.trees)[order].view(NODE), pool.entries["cost"][order]
        best = self._target(self.view, trees, costs)
        for _ in range(_VIEWS_TRIED if len(self._guessed) else random.random() < 0.2):
            rival = self._target(view := self._changed_view(random), trees, costs)
            if rival is not None and (best is None or rival.misfit < best.misfit):
                best, self.view = rival, view
        self._look_through(self.view)
        return best

    def _look_through(self, view: View) -> None:
        self._probes.move_to(view.box[:, 0] + self._unit_points * (view.box[:, 1] - view.box[:, 0]))

    def _target(self, view: View, trees: Array, costs: Array) -> Target | None:
        self._look_through(view)
        values = self._probes(trees)[0]
        is_finite = (np.abs(values) < 1e100).all(axis=1)
        if not len(costs := costs[is_finite]):
            return None
        # Most losses are 0 at the target. If this one cannot be, its floor is guessed from the spread of the leaders.
        height = costs[0] if costs[0] > 0 else costs[len(costs) // 8] - costs[0]
        try:
            target = Target(values[is_finite], (1 + (costs - costs[0]) / height) ** view.power - 1)
        except np.linalg.LinAlgError:
            return None
        target.misfit += 2 * np.mean(~is_finite)  # those had a loss, so the box is likely to be wrong
        return target

    def _changed_view(self, random: np.random.Generator) -> View:
        box = self.view.box.copy()
        if not len(self._guessed) or random.random() < 0.1:
            return View(box, 3 - self.view.power)
        how_many = 1 if random.random() < 0.6 else len(self._guessed)
        changed = random.choice(self._guessed, how_many, replace=False)
        old, way, factor = box[changed], random.random(), math.exp(0.5 * random.normal())
        if way < 0.3:
            box[changed] = old * factor
        elif way < 0.6:
            box[changed] = np.abs(old).max() * factor * np.array([random.choice([-1, -1, 0, 0.2]), 1])
        else:
            box[changed] = np.sort(old + 0.2 * np.diff(old) * random.normal(size=2))
        return View(box, self.view.power)

    def _search_afresh(self, random: np.random.Generator, target: Target) -> Array:
        """A short run from random formulas. It finds an exact law where the pool holds only good approximations."""
        nursery, trees, costs = self._nursery, np.empty((0, self._space.max_size), NODE), np.empty(0)
        for _ in range(_AFRESH_GENERATIONS):
            if len(trees):
                weights = 1 / (np.arange(len(trees)) + 5)
                recipes = nursery.recipes(random, _AFRESH_LITTER, weights, weights, nursery.rates, USUAL_BOLDNESS)
                litter = nursery.breed(random, recipes, trees, trees)
            else:
                litter = nursery.founders(random, _AFRESH_LITTER)
            values = self._probes(litter)[0]
            new_costs = target.scaled_costs(values) if self._forms > 1 else target.hopes(values)
            trees, costs = _stacked([trees, litter]), np.concatenate([costs, new_costs.round(6)])
            sizes = trees["span"][:, 0]
            order = np.lexsort((sizes, costs))
            order = order[np.isfinite(costs[order]) & (np.diff(costs[order], prepend=np.inf) != 0)]
            order = order[(costs[order] + _AFRESH_PRICE * sizes[order]).argsort(kind="stable")[:_AFRESH_SURVIVORS]]
            trees, costs = opaque(trees)[order].view(NODE), costs[order]
        return trees

    def _shortlist(
        self,
        target: Target,
        litter: Array,
        operators: Array,
        kept: list[Candidate],
        is_new: Callable[[int, Array], bool],
    ) -> list[Candidate]:
        """The best of `kept` and of the litter. A child gets a factor and an offset if they are worth their nodes."""
        values, added = self._probes(litter)[0], _ADDED_NODES[: self._forms]
        factors, offsets = (each[: self._forms] for each in target.scalings(values))
        scaled = values * factors[..., None] + offsets[..., None]
        sizes = litter["span"][:, 0] + added
        ratings = target.hopes(scaled.reshape(-1, values.shape[1])).reshape(sizes.shape) + _PRICE_OF_A_NODE * (
            sizes + added
        )
        ratings[np.isnan(ratings) | (sizes > self._space.max_size)] = np.inf
        forms, ratings = ratings.argmin(axis=0), ratings.min(axis=0)
        chosen = ratings.argsort(kind="stable")[: min(_SHORTLIST, np.isfinite(ratings).sum())]
        rows = opaque(litter)[chosen].view(NODE)
        for row, child, form in zip(rows, chosen.tolist(), forms[chosen].tolist(), strict=True):
            self._scale(row, [(MUL, factors[form, child]), (ADD, offsets[form, child])][:form])
        rated = map(
            Candidate, ratings[chosen].tolist(), self._fingerprints.of_rows(rows), rows, operators[chosen].tolist()
        )
        best: dict[int, Candidate] = {}
        for each in sorted([*kept, *rated], key=lambda each: each.rating):
            if len(best) < _KEPT and each.fingerprint not in best and is_new(each.fingerprint, each.row):
                best[each.fingerprint] = each
        return list(best.values())

    def _scale(self, row: Array, steps: list[tuple[int, float]]) -> None:
        """Puts each operator and its constant above the row's tree, as far as the limit on depth allows."""
        for op, value in steps:
            size, limit = int(row["span"][0]), self._space.max_depth
            if limit is None or tree_depth(row[:size]) < limit:
                opaque(row)[2 : size + 2] = opaque(row)[:size]
                row[:2] = [(op, size + 2, 0, 2, 0, 0.0), (CONSTANT, 1, self._real, 0, 0, float(f"{value:.4g}"))]


def _stacked(litters: list[Array]) -> Array:
    return np.concatenate([opaque(litter) for litter in litters]).view(NODE)


def _skip_scaling(recipes: Array, mothers: Array, where: Array) -> None:
    """Has recipes start below a mother's offset and factor, since her child will get its own."""
    rows, starts = recipes["mother"], recipes["start"]
    for op in (ADD, MUL):
        is_there = where & (mothers["op"][rows, starts] == op)
        starts += 2 * (is_there & (mothers["op"][rows, starts + is_there] == CONSTANT))

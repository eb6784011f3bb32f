"""The end of a search on grouped rows: its formulas, and some like them, are weighed as mixed models."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._blas import one_blas_thread
from asyncgp.fitting._template import Template
from asyncgp.population._archive import Archive
from asyncgp.problems._kind import Kind
from asyncgp.problems.regression._table_kind import Task
from asyncgp.problems.regression._targets import Targets
from asyncgp.problems.regression._views import Views
from asyncgp.problems.regression.evidence._candidates import Data
from asyncgp.problems.regression.evidence._choosing import most_probable
from asyncgp.problems.regression.evidence._noise import Noise, scales_for
from asyncgp.problems.regression.evidence._shapes import shape_of
from asyncgp.problems.regression.evidence._weighing import Evidence, Rival, front_through
from asyncgp.problems.regression.groups._fits import Errors, GroupFit, Rows
from asyncgp.problems.regression.groups._labels import Groups
from asyncgp.problems.regression.groups._leeway import Leeway
from asyncgp.problems.regression.groups._patterns import shared_tree
from asyncgp.problems.regression.groups._presenting import GroupFormula, present
from asyncgp.problems.regression.groups._ranking import (
    corners_of,
    kinetic_laws,
    leaders_among,
    nats_of,
    unless_refuted,
    weighed_against,
)
from asyncgp.problems.regression.groups._selecting import QUICK, THOROUGH, Effort, Selection
from asyncgp.problems.regression.groups._typical import Typical, some_of_each, traits_among, typical_rows
from asyncgp.problems.regression.groups._variants import variants_of
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.formulas._parsing import parse

_SAMPLE_ROWS, _SAMPLE_GROUPS = 600, 20  # on which every candidate is tried
# Work is counted, so that a result never depends on the clock. A hundred million is about a second.
_WORK_FOR_ONE, _WORK_FOR_THE_SEARCHS, _WORK_FOR_A_FINALIST = 6e6, 3e7, 2e7
_FINALISTS = 4
_ROWS_FOR_A_START = 15
_PARENTS, _GENERATIONS = 3, 3
_OPTIMA = 2


class Mixer:
    """Fits formulas to one table, with constants that may differ by group."""

    def __init__(self, task: Task, groups: Groups, leeway: Leeway) -> None:
        self._task, self._groups, self._leeway = task, groups, leeway
        self.variables = (*task.space.variables, *groups.variables)

    @functools.cached_property
    def _typical(self) -> Typical:
        X, targets = self._task.inputs, self._task.targets
        return typical_rows(X, targets.aim, targets.weights, self._groups.codes, *self._leeway.inputs_in_use())

    def task_to_search(self) -> Task:
        with one_blas_thread():
            X, y, weights = self._typical
        return self._task._replace(inputs=X, targets=Targets(y, weights=weights))

    def _rows(self, positions: Array) -> Rows:
        task, codes, leeway = self._task, self._groups.codes, self._leeway
        positions = positions[np.argsort(codes[positions], kind="stable")]
        X, y, weights = task.inputs[positions], task.targets.aim[positions], task.targets.weights
        weights = None if weights is None else weights[positions] / weights[positions].mean()
        profile = Views(X, Targets(y, weights=weights), task.loss, task.distance).profile
        scales = scales_for(y, weights)[: None if leeway.weighs_noise else 1]
        groups, counts = np.unique(codes[positions], return_counts=True)
        data = Data(X, profile, task.space, 0.0, False)
        is_trait = traits_among(task.inputs, codes)
        settings = len(np.unique(X[:, ~is_trait | (is_trait.all() or is_trait.sum() * 10 < len(groups))], axis=0))
        return Rows(
            positions, X, y, groups, counts, settings, is_trait, scales, leeway.weighs_noise, data, leeway.allows
        )

    @functools.cached_property
    def _whole(self) -> Rows:
        return self._rows(np.arange(len(self._groups.codes)))

    @functools.cached_property
    def _sample(self) -> Rows:
        positions = some_of_each(self._groups.codes, _SAMPLE_ROWS, _SAMPLE_GROUPS)
        return self._whole if len(positions) == len(self._groups.codes) else self._rows(positions)

    def _first_fit(self, tree: Array, kind: str = "even", adds_offset: bool = True) -> tuple[GroupFit | None, int]:
        """On the sample, beginning with this kind of noise. Also gives the work that it took."""
        selection = Selection(self._leeway.pattern_of(tree, adds_offset), self._sample)
        fit = selection.best(selection.first_effects(), _errors_of(self._sample, kind), QUICK, _WORK_FOR_ONE)
        return fit if fit and fit.nats < math.inf else None, selection.work

    def _again(self, fit: GroupFit, rows: Rows, effort: Effort) -> GroupFit | None:
        errors = fit.errors if rows is fit.rows else _errors_of(rows, fit.errors.scale.kind)
        work = _WORK_FOR_A_FINALIST * max(1.0, len(rows.y) / _SAMPLE_ROWS / 8)
        return Selection(fit.pattern, rows).best(fit.effects_on(rows), errors, effort, work)

    def _on_all_rows(self, fit: GroupFit, effort: Effort) -> GroupFit | None:
        whole = fit if fit.rows is self._whole else self._again(fit, self._whole, effort)
        if whole and self._leeway.guard and not whole.is_allowed:
            from asyncgp.problems.regression.groups._constraining import within_constraints  # it loads scipy

            whole = within_constraints(self._leeway.guard, whole)
        return whole if whole and whole.nats < math.inf and whole.is_allowed else None

    def _unchanged(self, tree: Array) -> GroupFit | None:
        """The last resort, where every refit breaks a constraint."""
        selection = Selection(self._leeway.pattern_of(tree, False), self._whole)
        return selection.fitted(selection.first_effects(), _errors_of(self._whole, "even"), 0)

    def _presented(self, fit: GroupFit) -> GroupFormula:
        return present(Selection(fit.pattern, fit.rows).finished(fit), self.variables)

    def _curves(self, found: Array) -> Iterator[Array]:
        """Peaks and steps that lie apart are blurred in the typical group, so one large group gives further starts."""
        sample = self._sample
        yield from self._leeway.curves(self._typical, sample.is_trait, found)
        if self._leeway.template is None and sample.counts.max() >= _ROWS_FOR_A_START:
            own = np.arange(len(sample.counts)).repeat(sample.counts) == sample.counts.argmax()
            yield from self._leeway.curves(Typical(sample.X[own], sample.y[own], None), sample.is_trait, found)

    def _screened(self, trees: Sequence[Array]) -> list[GroupFit]:
        """A quick fit of each of the search's shapes while the work lasts, of the usual curves, and of variants."""
        fits, work, operators = list[GroupFit](), 0, self._task.space.vocabulary.operators

        def add(tree: Array, adds_offset: bool = True) -> int:
            leader = min(fits, key=nats_of, default=None)
            fit, spent = self._first_fit(tree, leader.errors.scale.kind if leader else "even", adds_offset)
            fits.extend([fit] if fit else [])
            return spent

        by_shape: dict[Any, Array] = {}
        for tree in trees:
            by_shape.setdefault(shape_of(tree, operators) if self._leeway.is_searched else len(by_shape), tree)
        for tree in by_shape.values():
            work += add(tree) if work < _WORK_FOR_THE_SEARCHS else 0
        for tree in self._curves(trees[0]):
            add(tree)
            if fits and fits[-1].effects.is_free[-1] and fits[-1].pattern.is_held_at_first[-1]:  # it took an offset
                add(tree, adds_offset=False)
        traits, parents = self._whole.is_trait & (np.ptp(self._sample.X, axis=0) > 0), set[GroupFit]()
        for generation in range(0 if self._leeway.template else _GENERATIONS):
            leaders = leaders_among(fits, 1) if generation else [*leaders_among(fits, _PARENTS), *kinetic_laws(fits)]
            for parent in [each for each in dict.fromkeys(leaders) if each not in parents]:
                parents.add(parent)
                for tree in filter(self._leeway.allows, variants_of(parent, traits)):
                    add(tree)
        return fits

    @np.errstate(all="ignore")
    def conclude(self, trees: Sequence[Array]) -> dict[str, Any]:
        """A result's `best`, `front` and `evidence`, from the search's formulas. Its own choice comes first."""
        with one_blas_thread():
            fits = sorted(self._screened(trees), key=nats_of)
            # The likeliest may break a constraint by only a little.
            leaders = dict.fromkeys([*leaders_among(fits, _FINALISTS), *fits[:1], *kinetic_laws(fits)])
            closer = [self._again(each, self._sample, THOROUGH) for each in leaders]
            finalists = [self._on_all_rows(each, THOROUGH) for each in closer if each]
            others = [
                self._on_all_rows(each, QUICK) for each in dict.fromkeys([*corners_of(fits), *kinetic_laws(fits)])
            ]
            ranked = sorted(filter(None, [*finalists, *others]), key=nats_of)
            if not ranked or all(each.candidate.is_wild for each in ranked):
                ranked += filter(None, map(self._unchanged, trees[:1]))
            if not ranked:
                return {"best": None, "front": [], "evidence": None}
            first = most_probable([each.candidate for each in ranked], np.array(list(map(nats_of, ranked))))
            first = ranked.index(unless_refuted(kinetic_laws(ranked), ranked[first]))
            shown = {each: self._presented(each) for each in ranked}
            best = shown[ranked[first]]
            rivals = weighed_against(best, shown.values())
            evidence = Evidence(noise_of(best._fit), 1 - sum(each.weight for each in rivals), tuple(rivals))
            front = front_through(best, (each for each in shown.values() if math.isfinite(each.loss or 0.0)))
            return {"best": best, "front": front, "evidence": evidence}

    def conclude_search(self, kind: Kind, archive: Archive) -> dict[str, Any]:
        rivals = getattr(archive.evidence().get("evidence"), "rivals", ())
        formulas = [archive.best(), *(each.formula for each in rivals), *archive.front()]
        contenders = (kind.decode(each, math.nan)._tree for each in archive.contenders)
        return self.conclude([*(each._tree for each in formulas), *filter(self._leeway.is_well_formed, contenders)])

    def conclude_again(self, best: Formula, front: Sequence[Formula]) -> dict[str, Any]:
        """Nothing, if the best still remembers its fit."""
        if isinstance(best, GroupFormula):
            return {}
        return self.conclude([self.shared(each)._tree for each in (best, *front)])

    def shared(self, formula: Formula | str) -> Formula:
        """What a formula in the inputs and the indicators is for an unseen group."""
        space = self._task.space
        tree = parse(str(formula) if isinstance(formula, Formula) else formula, self.variables, space.vocabulary)[0]
        if ((tree := shared_tree(tree, len(space.variables)))["column"] >= len(space.variables)).any():
            raise ValueError(
                f"a formula may use {self._groups.name!r} only in a table, such as {self._groups.name}{{a: 1, else: 2}}"
            )
        return space.present(tree)

    @np.errstate(all="ignore")
    def solve(self) -> GroupFormula:
        """For a form with no unknown functions, from its optima on the typical group's rows and on the pooled ones."""
        from asyncgp.fitting._multistart import Multistart  # it loads scipy

        template, sample, starts = cast(Template, self._leeway.template), self._sample, list[Array]()
        for X, y, weights in (self._typical, Typical(sample.X, sample.y, sample.data.profile.targets.weights)):
            roots = np.ones(len(y)) if weights is None else np.sqrt(weights)
            starts.extend(Multistart(template, X, y, roots).optima(_OPTIMA) if template.names else [template.start])
        if not starts or (best := self.conclude(list(map(template.filled, starts)))["best"]) is None:
            raise ValueError(f"the form {template.text} is not finite on these rows; check its domain, or give starts")
        return cast(GroupFormula, best)

    @np.errstate(all="ignore")
    def refit(self, formula: Formula, is_thorough: bool = True) -> GroupFormula:
        """The same form, with its constants, and the choice of those that vary, made afresh on these rows."""
        effort, tree = THOROUGH if is_thorough else QUICK, shared_tree(formula._tree, self._task.inputs.shape[1])
        with one_blas_thread():
            fit = formula._fit if isinstance(formula, GroupFormula) and formula.variables == self.variables else None
            if fit is None and (fit := self._first_fit(tree)[0]):
                fit = self._again(fit, self._sample, effort)
            if not (fit := (fit and self._on_all_rows(fit, effort)) or self._unchanged(tree)):
                raise ValueError("the formula must be finite on every row before its constants can be fitted")
            return self._presented(fit)

    def refit_front(self, front: Sequence[Formula], best: Formula, noise: Noise | None) -> dict[Formula, Formula]:
        """Each refit finds its own noise, so the search's is not needed."""
        return {each: self.refit(each, is_thorough=each is best) for each in front}

    def rivals_of(self, best: Formula, candidates: Sequence[Formula]) -> list[Rival]:
        return weighed_against(cast(GroupFormula, best), map(self.refit, candidates))


def _errors_of(rows: Rows, kind: str) -> Errors:
    return Errors(next((each for each in rows.scales if each.kind == kind), rows.scales[0]))


def noise_of(fit: GroupFit) -> Noise:
    """Its outliers count among the problem's rows."""
    posterior, (scale, outliers, _) = fit.posterior, fit.errors
    freedom = posterior.degrees_of_freedom
    deviation = scale.spread * math.sqrt(posterior.errors @ posterior.errors / freedom) if freedom > 0.01 else math.nan
    return Noise(scale.kind, deviation, tuple(sorted(fit.rows.positions[outliers].tolist())))

"""How sure a formula is whose constants differ by group. Importing this loads scipy."""

import functools
import math
from collections.abc import Sequence
from typing import Any, cast

import attrs
import numpy as np
import pandas as pd
from scipy import special

from asyncgp._jit._compile import Array
from asyncgp._support._text import listed
from asyncgp.models._holdout import FEWEST_ROWS
from asyncgp.models.uncertainty._assessment import CONSTANTS_COLUMNS, Assessment, _chi_squared, _Rows
from asyncgp.models.uncertainty._constants import _names
from asyncgp.models.uncertainty._disagreement import widest_disagreement
from asyncgp.models.uncertainty._intervals import Explanation, Predictive
from asyncgp.problems.regression._regression import Regression
from asyncgp.problems.regression.evidence._weighing import Rival
from asyncgp.problems.regression.groups._labels import Groups
from asyncgp.problems.regression.groups._patterns import constant, shared_tree, substituted
from asyncgp.problems.regression.groups._presenting import GroupFormula
from asyncgp.problems.regression.groups._weighing import noise_of
from asyncgp.tables._preparation import Preparation
from asyncgp.trees._nodes import VARIABLE
from asyncgp.trees.formulas._formula import Formula

_LEVEL = 0.975  # of a 95% interval's upper end


@attrs.frozen(eq=False, slots=False)
class GroupAssessment(Assessment):
    """Also says which constants vary, and by how much."""

    variation: str
    _left_out: Array | None

    @functools.cached_property
    def left_out(self) -> Array | None:
        return self._left_out


def _roots(covariances: Array) -> Array:
    """Matrices whose columns' outer products add up to these, which may be singular."""
    lengths = np.sqrt(abs(np.diagonal(covariances, axis1=-2, axis2=-1)))
    units = np.where(lengths > 0, lengths, 1.0)[..., np.newaxis]
    sizes, directions = np.linalg.eigh(np.nan_to_num(covariances / units / np.swapaxes(units, -1, -2)))
    return np.asarray(lengths[..., np.newaxis] * directions * np.sqrt(sizes.clip(0))[..., np.newaxis, :])


class _Uncertainty:
    """The errors of one formula's constants. Arrays have a row for each group, and a last one for any other."""

    def __init__(self, formula: GroupFormula, given: float | None) -> None:
        self.formula, self.fit = formula, (fit := formula._fit)
        self.noise, self.freedom = noise_of(fit), max(0, round(fit.posterior.degrees_of_freedom))
        self._is_known = given is not None
        unit = (self.noise.deviation if given is None else given) / fit.errors.scale.spread
        effects, (slopes, within) = fit.effects, fit.posterior.own_covariance()
        self.deviations = effects.ratios * math.sqrt(fit.posterior.variance)  # between groups
        free = np.flatnonzero(effects.is_free)
        shared = _roots(fit.posterior.covariance[np.ix_(free, free)])
        slopes = np.concatenate([slopes, np.eye(len(effects.shared))[np.newaxis]])[:, :, free]
        # Groups by constants by independent causes, on the scale on which each constant is Gaussian.
        self._through_shared, self._within = unit * slopes @ shared, unit * _roots(within)
        self._slopes = np.where(effects.by_factors, formula._values, fit.spelt[1])

    def _student(self, freedom: float) -> float:
        return float(special.stdtrit(max(freedom, 1), _LEVEL))

    def table(self, groups: Groups, names: dict[int, str]) -> pd.DataFrame:
        """A varying constant's shared value comes first, and then each group's."""
        effects, values = self.fit.effects, self.formula._values
        labels = [groups.labels[at] for at in self.fit.rows.groups]
        errors = np.linalg.norm(self._through_shared, axis=2)
        errors[:-1] = np.hypot(errors[:-1], np.linalg.norm(self._within, axis=2))
        errors[np.isnan(errors) | self.fit.posterior.is_undetermined] = np.inf
        reach = errors * (special.ndtri(_LEVEL) if self._is_known else self._student(self.freedom))
        reach[-1, effects.varies] = errors[-1, effects.varies] * self._student(len(labels) - 1)
        ends = np.where(effects.by_factors, values * np.exp([-reach, reach]), [values - reach, values + reach])
        figures = np.stack([values, errors * abs(self._slopes), *np.sort(ends, axis=0)], axis=2)
        rows = [
            (name, label, *figures[row, index].tolist())
            for index, name in names.items()
            for row, label in [(-1, None), *enumerate(labels if effects.varies[index] else ())]
        ]
        table = pd.DataFrame(rows, columns=CONSTANTS_COLUMNS)
        return table.assign(group=pd.Series([row[1] for row in rows], dtype=object))

    def explanation(self, weight: float, spare: int) -> Explanation:
        """A row meets only its own group's constants, so one direction can move every group's at once."""
        effects, tree, owners = self.fit.effects, self.formula._tree, self.formula._owners
        groups, freedom = len(self.fit.rows.groups), self.freedom - spare * (self.freedom > 1)
        # An unseen group is one more draw, from a scatter that only the groups have shown.
        widening = self._student(groups - 1) / self._student(freedom)
        own = np.concatenate([self._within, widening * np.diag(self.deviations)[np.newaxis]])
        through_shared = self._through_shared.copy()
        through_shared[-1, effects.varies] *= widening
        # The shared constants come first, so that in a triangular root every group moves them alike.
        order = np.flatnonzero(effects.is_free)[np.argsort(effects.varies[effects.is_free], kind="stable")]
        causes = (np.concatenate([through_shared, own], axis=2) * self._slopes[:, :, np.newaxis])[:, order]
        triangles = np.linalg.qr(np.nan_to_num(causes).transpose(0, 2, 1), mode="r")
        triangles *= np.copysign(1, np.diagonal(triangles, axis1=1, axis2=2))[:, :, np.newaxis]
        positions = np.flatnonzero(owners >= 0)
        directions = np.zeros((len(order), len(positions)))
        for place, index in enumerate(order.tolist()):
            mentions = np.flatnonzero(owners[positions] == index)
            rows = np.arange(len(mentions)) % (groups + 1) if effects.varies[index] else np.full(len(mentions), -1)
            signs = np.where(tree["value"][positions[mentions]] == self.formula._values[rows, index], 1.0, -1.0)
            directions[:, mentions] = triangles[rows, :, place].T * signs
        deviation = float(np.nan_to_num(self.noise.deviation)) * math.sqrt(self.freedom / max(freedom, 1))
        # New rows come with no weights.
        if (weights := self.fit.rows.data.profile.targets.weights) is not None:
            deviation *= math.sqrt(np.mean(1 / weights))
        return Explanation(self.formula, weight, deviation, freedom, positions, directions[: len(positions)])

    def variation(self, name: str, names: dict[int, str]) -> str:
        effects = self.fit.effects
        sizes = [
            (f"{size:.1%}" if effects.by_factors[index] else f"{size:.3g}") + f" for {names[index]}"
            for index, size in enumerate(self.deviations.tolist())
            if effects.varies[index]
        ]
        if not sizes:
            return f"No constant differs by {name} more than chance explains."
        return f"Standard deviations from one {name} to another: {listed(sizes, 12)}."

    def left_out(self) -> Array:
        """Each row's prediction from the other rows, to first order and with the variances as they are."""
        posterior, rows = self.fit.posterior, self.fit.rows
        shares, predictions = posterior.leverages(rows.counts), np.empty(len(rows.y))
        predictions[rows.positions] = rows.y - (rows.y - posterior.predictions) / np.maximum(1 - shares, 1e-6)
        return predictions


def _named(formula: GroupFormula) -> tuple[Formula, dict[int, str]]:
    """In the inputs and the constants alone, and each constant's name by its index."""
    tree, pattern = formula._fit.spelt[0].copy(), formula._fit.pattern
    inputs, is_named = (
        formula.variables[: pattern.inputs],
        (tree["op"] == VARIABLE) & (tree["column"] >= pattern.inputs),
    )
    used, numbers = np.unique(tree["column"][is_named] - pattern.inputs, return_inverse=True)
    given = [pattern.names[index] for index in used if index < len(pattern.names)]
    names = (*given, *_names(len(used) - len(given), inputs + pattern.names))
    tree["column"][is_named] = pattern.inputs + numbers
    return Formula(tree, inputs + names, None, formula._vocabulary), dict(zip(used.tolist(), names, strict=True))


def outline(formula: Any) -> Any:
    """For reading: with a name in place of each constant that varies, and numbers for the rest."""
    if not isinstance(formula, GroupFormula):
        return formula
    (named, names), inputs = _named(formula), formula._fit.pattern.inputs
    shared = {
        inputs + at: constant(formula._values[-1, index])
        for at, index in enumerate(names)
        if not formula._fit.effects.varies[index]
    }
    return attrs.evolve(named, tree=shared_tree(substituted(named._tree, shared), len(named.variables)))


@np.errstate(all="ignore")
def assess_groups(problem: Regression, best: Formula, rivals: Sequence[Rival], preparation: Preparation) -> Assessment:
    """For formulas that the problem's mixer has fitted."""
    groups, weights = cast(Groups, problem._groups), problem._targets.weights
    formulas = cast(list[GroupFormula], [best, *(each.formula for each in rivals)])
    fit, chi_squared, given = formulas[0]._fit, None, None
    if problem._sigma is not None and weights is not None:
        given = float(problem._sigma.min() * math.sqrt(weights.max()))
        freedom = max(0, round(fit.posterior.degrees_of_freedom))
        chi_squared = _chi_squared(fit.posterior.errors * fit.errors.scale.spread / given, freedom)
        given = None if chi_squared.refutes_sigma else given
    own, *others = (_Uncertainty(each, given) for each in formulas)
    shares = [1 - sum(each.weight for each in rivals), *(each.weight for each in rivals)]
    explanations = [
        each.explanation(share, problem._needs_search) for each, share in zip([own, *others], shares, strict=True)
    ]
    # The intervals have one kind of noise, so a rival's deviation is taken to be the best's.
    explanations = [attrs.evolve(each, deviation=explanations[0].deviation) for each in explanations]
    y, (named, names) = problem._targets.aim, _named(formulas[0])
    lift = 0.375 * (own.noise.kind == "counts" and bool((y == np.rint(y)).all()))
    predictive = Predictive(explanations, own.noise.kind, lift, len(own.noise.outliers) / len(y))
    X, is_small = np.column_stack([problem.X, groups.codes]), len(y) < FEWEST_ROWS and own.freedom > 0
    return GroupAssessment(
        predictive,
        own.noise,
        chi_squared,
        named,
        own.table(groups, names),
        widest_disagreement(predictive, preparation, X),
        _Rows(preparation.expanded(X), y, weights, "squared", None) if is_small else None,
        own.variation(groups.name, names),
        own.left_out() if is_small else None,
    )

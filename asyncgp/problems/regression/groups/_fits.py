"""One pattern fitted to rows in groups, and the length of its description."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._group_curve import GroupCurve
from asyncgp.fitting._mixed import Effects, MixedProblem, Posterior
from asyncgp.problems.regression.evidence._candidates import Candidate, Data
from asyncgp.problems.regression.evidence._choosing import nats_under
from asyncgp.problems.regression.evidence._noise import Scale, Scatter
from asyncgp.problems.regression.groups._curves import is_kinetic_law, nats_as_a_usual_curve
from asyncgp.problems.regression.groups._patterns import Pattern, without_minus
from asyncgp.trees._nodes import as_tree, fold
from asyncgp.trees._primitives import SQRT

_NATS_TO_NAME = 1.0  # a constant as one that varies
_NATS_IF_UNEVEN = 3.0  # since errors that grow with the value may only be a scale that varies, or a misfit
# A value near zero in one group passes for one of values that span decades, and would drag the typical one down.
_USUAL_LOG_DEVIATION, _NATS_FOR_A_WIDER = 1.0, 1.5
NO_ROWS = np.zeros(0, int)


class Rows(NamedTuple):
    """All of a table or a sample of it, sorted by group."""

    positions: Array  # in the problem
    X: Array
    y: Array
    groups: Array  # the codes of those that have rows here
    counts: Array
    settings: int  # how many different rows of inputs there are
    is_trait: Array  # for each input: whether it is the same throughout each group
    scales: list[Scale]  # the kinds of noise that may be chosen
    has_outliers: bool  # whether any may be left out
    data: Data
    allows: Callable[[Array], bool]  # whether a tree with one group's constants may be an answer

    @property
    def nats_to_vary(self) -> float:
        """For a constant's deviation between groups, which only the groups are evidence of."""
        return math.log(len(self.groups)) / 2 + _NATS_TO_NAME


class Errors(NamedTuple):
    """An account of the noise."""

    scale: Scale
    outliers: Array = NO_ROWS  # among the sorted rows
    nats_for_outliers: float = 0.0


def posed(pattern: Pattern, curve: GroupCurve, errors: Errors) -> MixedProblem:
    is_kept = np.ones(curve.rows, bool)
    is_kept[errors.outliers] = False
    shares = is_kept / errors.scale.spread

    def residuals(predictions: Array) -> tuple[Array, Array]:
        values, slopes = errors.scale.residuals(predictions)
        return values * shares, slopes * shares

    sizes = np.where(pattern.start != 0, abs(pattern.start), np.where(pattern.is_linear, errors.scale.spread, 1.0))
    return MixedProblem(curve, residuals, int(is_kept.sum()), sizes, (pattern.lower, pattern.upper))


@attrs.define(eq=False, slots=False)
class _SharedForm(Candidate):
    """The formula of an unseen group, which is judged by the errors that every group's own constants leave."""

    own_predictions: Array = NO_ROWS
    is_trait: Array = NO_ROWS

    @functools.cached_property
    def prior(self) -> float:
        general = Candidate(self.data, self.tree).prior
        if SQRT in self.tree["op"]:  # a root can hide in a shape, but no usual curve is spelt with one
            return general
        for_units = self.data.units.nats(self.tree) if self.data.units else 0.0  # which `general` includes
        return float(-np.logaddexp(-general, -nats_as_a_usual_curve(self.shape, self.is_trait) - for_units))

    @functools.cached_property
    def predictions(self) -> Array:
        return np.asarray(self.own_predictions[self.data.seen])


@attrs.frozen(eq=False, slots=False)
class GroupFit:
    """A pattern, with constants for every group."""

    pattern: Pattern
    rows: Rows
    errors: Errors
    posterior: Posterior

    @property
    def effects(self) -> Effects:
        return self.posterior.effects

    @functools.cached_property
    def spelt(self) -> tuple[Array, Array]:
        return self.pattern.spelt(self.effects.shared, self.effects.is_free)

    def tree_with(self, values: Array) -> Array:
        tree, signs = self.spelt
        return as_tree(fold(self.pattern.filled(tree, signs * values), without_minus))

    @functools.cached_property
    def candidate(self) -> Candidate:
        tree = self.tree_with(self.effects.shared)
        return _SharedForm(
            self.rows.data, tree, own_predictions=self.posterior.predictions, is_trait=self.rows.is_trait
        )

    @property
    def _fits_any_settings(self) -> bool:
        """Groups are often measured on the same few days or dilutions, and then share any error that those have."""
        waves = sum(factor.kind == "wave" for factor in self.candidate.shape.factors())
        return self.constants > 2 and self.candidate.freedom * (2 if waves else 1) >= self.rows.settings > 2

    @functools.cached_property
    def nats_for_errors(self) -> float:
        """And for the groups' departures, which are integrated out."""
        scale, _, for_outliers = self.errors
        for_the_scale = (
            len(self.rows.y) * math.log(scale.spread) + scale.nats + _NATS_IF_UNEVEN * (scale.kind != "even")
        )
        return float(self.posterior.nats + for_the_scale + for_outliers)

    @functools.cached_property
    def nats(self) -> float:
        """By the rule that chooses any table's best formula, with the marginal likelihood for the errors."""
        nats = self.nats_for_errors + self.rows.nats_to_vary * self.effects.varies.sum()
        log_deviations = self.effects.ratios[self.effects.by_factors] * math.sqrt(self.posterior.variance)
        nats += _NATS_FOR_A_WIDER * (log_deviations - _USUAL_LOG_DEVIATION).clip(0).sum()
        if 0 < len(self.pattern.names) == len(self.pattern.start):  # the user chose the form
            return float(nats)
        if self._fits_any_settings:
            return math.inf
        share = math.sqrt(self.posterior.variance)
        scatter = Scatter(nats, -math.log(share), self.errors.scale, share * self.errors.scale.spread, NO_ROWS)
        return float(nats_under(self.candidate, scatter))

    @functools.cached_property
    def is_allowed(self) -> bool:
        constants = np.unique(np.vstack([self.effects.shared, self.effects.own]), axis=0)
        return all(self.rows.allows(self.tree_with(each)) for each in constants)

    @property
    def constants(self) -> int:
        return int(self.effects.is_free.sum())

    @functools.cached_property
    def is_kinetic(self) -> bool:
        values = Candidate(self.rows.data, self.candidate.tree).predictions
        return is_kinetic_law(self.candidate.shape, self.constants, self.rows.is_trait, values)

    @functools.cached_property
    def row_nats(self) -> Array:
        """Each row's part in the likelihood, by the error that the other rows leave it, less a constant for all."""
        shares = self.posterior.leverages(self.rows.counts)
        return np.asarray(self.posterior.errors**2 / np.maximum(1 - shares, 0.05) / self.posterior.variance / 2)

    def effects_on(self, rows: Rows) -> Effects:
        """A start for other rows. A group that is new there begins with the shared values."""
        own = np.tile(self.effects.shared, (max(rows.groups.max(), self.rows.groups.max()) + 1, 1))
        own[self.rows.groups] = self.effects.own
        return attrs.evolve(self.effects, own=own[rows.groups])

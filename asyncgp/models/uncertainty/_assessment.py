"""All that is worked out about one recommended formula once the search is over. Importing this loads scipy."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd
from scipy import linalg, special

from asyncgp._jit._compile import Array
from asyncgp.fitting._curve import Curve
from asyncgp.fitting._least_squares import fit_constants
from asyncgp.fitting._template import Template
from asyncgp.models._holdout import FEWEST_ROWS
from asyncgp.models.uncertainty._constants import NONE_FITTED, Sensitivity, sensitivity_of, with_names
from asyncgp.models.uncertainty._disagreement import widest_disagreement
from asyncgp.models.uncertainty._intervals import Explanation, Predictive
from asyncgp.models.uncertainty._residuals import RESISTS_OUTLIERS, Residuals, as_fitted, as_on_new_rows
from asyncgp.models.uncertainty._units import with_units
from asyncgp.problems.regression._regression import Regression
from asyncgp.problems.regression.additive._building import AdditiveFormula
from asyncgp.problems.regression.constraints._declaring import Within
from asyncgp.problems.regression.evidence._noise import Noise
from asyncgp.problems.regression.evidence._weighing import Rival
from asyncgp.tables._preparation import Preparation
from asyncgp.trees.formulas._formula import Formula

CONSTANTS_COLUMNS = ["name", "group", "value", "error", "low", "high"]
_REFUTED = 0.001  # the chance of so large a chi-squared, below which the given deviations cannot be the whole noise
_MEDIAN_OVER_MEAN = math.sqrt(math.pi / 2)  # in standard error, under Gaussian noise
_ROWS_TO_SEE_TAILS = 200
_NODES_A_FREEDOM = 4  # of an evolved formula, which use up as much of the rows' freedom as a constant does
_TAIL_SHARES = (0.2, 0.5, 0.68, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999, 0.9999)
_SPREAD_OF_SIZES = math.sqrt(math.pi / 2 - 1)  # the deviation of a Gaussian error's size, over its mean


class ChiSquared(NamedTuple):
    """The sum of the squared errors, each over its known deviation, and the chance of one at least as large."""

    value: float
    degrees_of_freedom: int
    p_value: float

    @property
    def refutes_sigma(self) -> bool:
        return self.p_value < _REFUTED

    def __str__(self) -> str:
        text = (
            f"Chi-squared is {self.value:.4g} on {self.degrees_of_freedom} degrees of freedom (p = {self.p_value:.2g})."
        )
        if self.refutes_sigma:
            factor = math.sqrt(self.value / self.degrees_of_freedom)
            text += f" The formula or sigma is wrong, so the constants' errors are widened {factor:.3g} times."
        return text


class _Rows(NamedTuple):
    """A table, the loss that its formula was fitted by, and any form that it keeps."""

    X: Array
    y: Array
    weights: Array | None
    loss: str
    template: Template | None = None


@attrs.frozen(eq=False, slots=False)
class Assessment:
    """How sure a formula is."""

    predictive: Predictive
    noise: Noise  # its outliers count among the problem's rows
    chi_squared: ChiSquared | None
    named_formula: Formula
    constants: pd.DataFrame
    measure_next: dict[str, Any] | None
    _small_table: _Rows | None

    def with_rows(self, numbers: Array) -> "Assessment":
        """With its outliers under these numbers, of which there is one for each of the problem's rows."""
        outliers = tuple(numbers[list(self.noise.outliers)].tolist())
        return attrs.evolve(self, noise=attrs.evolve(self.noise, outliers=outliers))

    @property
    def rivals(self) -> tuple[Rival, ...]:
        return tuple(Rival(each.formula, each.weight) for each in self.predictive.explanations[1:])

    @functools.cached_property
    def left_out(self) -> Array | None:
        """For a small table, each row's prediction from constants that were fitted to the other rows."""
        best = self.predictive.explanations[0]
        if self._small_table is None or not best.degrees_of_freedom:
            return None
        X, y, weights, loss, template = self._small_table
        curve = (template.curve if template else Curve)(best.formula, X, best.positions)
        with np.errstate(all="ignore"):
            predictions = curve(curve.start)
            scale, roots = as_fitted(y, weights, predictions, loss)
            for row in np.flatnonzero(roots * len(curve.start)):
                others = Residuals(scale, roots * (np.arange(len(y)) != row))
                predictions[row] = curve(fit_constants(curve, others.of, curve.start, 30, 1e-6).constants)[row]
        return predictions

    @property
    def leave_one_out_rmse(self) -> float | None:
        if self._small_table is None or self.left_out is None:
            return None
        _, y, weights, *_ = self._small_table
        errors = (self.left_out - y) * np.sqrt((1.0 if weights is None else weights) / len(y))
        return float(linalg.norm(errors, check_finite=False))


def _chi_squared(errors: Array, degrees_of_freedom: int) -> ChiSquared:
    value = float(errors @ errors)
    chance = float(special.chdtrc(degrees_of_freedom, value)) if degrees_of_freedom else math.nan
    return ChiSquared(value, degrees_of_freedom, chance)


def _tails(sizes: Array) -> list[tuple[float, float]]:
    shares = [share for share in _TAIL_SHARES if (1 - share) * len(sizes) >= 2]
    return list(zip(shares, np.quantile(sizes, shares, method="weibull").tolist(), strict=True))


class _Assessor:
    """Holds the rows, and the noise that the best formula shows on them."""

    def __init__(self, problem: Regression, best: Formula, loss: str) -> None:
        self._problem, self._best, self._predictions = problem, best, best.predict(problem.X)
        self._rows = rows = _Rows(problem.X, problem._targets.aim, problem._targets.weights, loss, problem._template)
        self._fitted = as_fitted(rows.y, rows.weights, self._predictions, loss)
        self._new = as_on_new_rows(rows.y, self._predictions, self._fitted)
        # A search that could not weigh the noise used least squares, though the user never said that errors are even.
        is_unweighed = problem.loss == "auto" and loss == "squared" and rows.weights is None
        self._is_uneven = is_unweighed and self._new.scale.kind != "even"
        self._own = self._sensitivity(best)
        constants, sigma = len(self._own.directions), problem._sigma
        self._freedom = self._fitted.degrees_of_freedom(constants)
        self._deviation = self._fitted.deviation(self._predictions, constants)
        self._chi_squared, self._is_known = None, False
        # The deviation, of a row of mean weight, that the constants' errors are in proportion to.
        self._unit = self._deviation * (_MEDIAN_OVER_MEAN if loss in RESISTS_OUTLIERS else 1.0)
        if sigma is not None and rows.weights is not None:
            given = float(sigma.min() * math.sqrt(rows.weights.max()))
            self._chi_squared = _chi_squared(self._fitted.of(self._predictions)[0] / given, self._freedom)
            if not self._chi_squared.refutes_sigma:
                self._unit, self._is_known = given, True

    def _sensitivity(self, formula: Formula) -> Sensitivity:
        if not self._problem._fits_constants:
            return NONE_FITTED
        predictions, deviations = formula.predict(self._rows.X), None
        noise, slopes = np.float64(self._fitted.deviation(predictions, 0)), self._fitted.of(predictions)[1]
        if self._is_uneven:
            deviations = self._new.deviation(predictions, 0) / noise / abs(self._new.of(predictions)[1])
        return sensitivity_of(
            formula, self._rows.X, slopes, float(noise), deviations, self._rows.template, self._problem._units
        )

    def _noise(self) -> Noise:
        residuals = self._new if self._is_uneven else self._fitted
        deviation = residuals.deviation(self._predictions, len(self._own.directions))
        return Noise(residuals.scale.kind, deviation, tuple(residuals.outliers.tolist()))

    def _constants(self, names: Sequence[str]) -> pd.DataFrame:
        own = self._own
        values = self._best._tree["value"][own.positions][own.firsts] * own.signs
        errors = np.array([self._unit * linalg.norm(each, check_finite=False) for each in own.directions.T])
        errors = np.where(own.is_undetermined | np.isnan(errors), np.inf, errors)[own.firsts]
        reach = errors * (special.ndtri(0.975) if self._is_known else special.stdtrit(self._freedom or 1, 0.975))
        numbers = np.array([values, errors, values - reach, values + reach])
        if form := self._problem.form:
            numbers[2:] = numbers[2:].clip(*np.reshape(list(map(form._range_of, names)), (-1, 2)).T)
        columns = names, [None] * len(names), *numbers
        return pd.DataFrame(dict(zip(CONSTANTS_COLUMNS, columns, strict=True)))

    def _explanation(self, formula: Formula, weight: float, widening: float) -> Explanation:
        own = self._own if formula is self._best else self._sensitivity(formula)
        predictions, used_up = formula.predict(self._rows.X), len(own.directions)
        misfit = 1.0 if self._is_known else np.float64(self._fitted.deviation(predictions, used_up)) / self._deviation
        # Choosing a form from the rows uses up some of their freedom, as fitting a constant does.
        used_up += self._problem._needs_search and self._new.degrees_of_freedom(used_up) > 1
        # A larger one was the best of more. An additive formula's weights are shrunk, yet each is counted in full.
        is_evolved = self._problem._needs_search and not isinstance(formula, AdditiveFormula)
        if is_evolved and (freedom := self._new.degrees_of_freedom(used_up)) > 2:
            used_up += (more := min(formula.size // _NODES_A_FREEDOM, freedom - 2))
            misfit *= 1.0 if self._is_known else math.sqrt(freedom / (freedom - more))
        directions = np.nan_to_num(own.directions * self._unit * misfit)
        deviation = float(np.nan_to_num(widening * self._new.deviation(predictions, used_up)))
        return Explanation(formula, weight, deviation, self._new.degrees_of_freedom(used_up), own.positions, directions)

    def _widening(self, held_out: Array | None, unseen: Array | None) -> float:
        """The search chose the form for its small errors. Held-out rows show by how much, beyond their own chance."""
        if held_out is None or unseen is None or not (judged := held_out & (self._new.roots > 0)).any():
            return 1.0
        predictions = self._predictions.copy()
        predictions[held_out] = unseen
        before, after = (abs(self._new.of(each)[0]) for each in (predictions, self._predictions))
        ratio = before[judged].mean() / after[self._new.roots > 0].mean()
        return max(1.0, float(np.nan_to_num(ratio / (1 + _SPREAD_OF_SIZES / math.sqrt(judged.sum())), nan=1.0)))

    def _predictive(self, rivals: Sequence[Rival], widening: float) -> Predictive:
        weighed = [Rival(self._best, 1 - sum(each.weight for each in rivals)), *rivals]
        explanations = [self._explanation(formula, weight, widening) for formula, weight in weighed]
        y, kind = self._rows.y, self._new.scale.kind
        lift = 0.375 * (kind == "counts" and bool((y == np.rint(y)).all()))
        sizes = abs(self._new.scale.residuals(self._predictions)[0])
        sizes /= self._new.deviation(self._predictions, 0)  # the explanations allow for the constants
        if len(y) >= _ROWS_TO_SEE_TAILS and np.isfinite(sizes).all():
            return Predictive(explanations, kind, lift, tails=_tails(sizes))
        return Predictive(explanations, kind, lift, len(self._new.outliers) / len(y))

    def assess(
        self, rivals: Sequence[Rival], preparation: Preparation, held_out: Array | None, unseen: Array | None
    ) -> Assessment:
        named, names = with_names(self._best, self._own.positions, self._rows.template)
        predictive = self._predictive(rivals, self._widening(held_out, unseen))
        return Assessment(
            predictive,
            self._noise(),
            self._chi_squared,
            named,
            self._constants(names),
            widest_disagreement(predictive, preparation, self._rows.X),
            self._rows if len(self._rows.y) < FEWEST_ROWS and self._problem._fits_constants else None,
        )


def _limits_on_targets(problem: Regression, noise: Noise) -> Iterator[Within]:
    """Each side of each `Within`, unless the table shows that noise carries the measurements past it."""
    for limit in (each for each in problem._rules.constraints if isinstance(each, Within)) if problem._rules else ():
        is_covered = ~np.isin(np.arange(len(problem.X)), noise.outliers)
        for name, ends in limit.over.items():
            is_covered &= (column := problem.X[:, problem.variables.index(name)]) == column.clip(*ends)
        targets = problem._targets.aim[is_covered]
        if limit.low is not None and (targets >= limit.low).all():
            yield attrs.evolve(limit, high=None)
        if limit.high is not None and (targets <= limit.high).all():
            yield attrs.evolve(limit, low=None)


@np.errstate(all="ignore")
def assess(
    problem: Regression,
    best: Formula,
    rivals: Sequence[Rival] | None,
    preparation: Preparation,
    held_out: Array | None = None,
    unseen: Array | None = None,
) -> Assessment:
    """For a formula that was fitted to all the problem's rows.

    rivals: None unless the search weighed formulas under their noise.
    held_out, unseen: a mask of the rows that the search did not see, and what it predicted for them.
    """
    if problem._groups:
        from asyncgp.models.uncertainty._groups import assess_groups  # it builds on this module

        assessment = assess_groups(problem, best, rivals or (), preparation)
    else:
        named = problem.loss if isinstance(problem.loss, str) and problem.loss != "auto" else "squared"
        assessor = _Assessor(problem, best, named if rivals is None else "auto")
        assessment = assessor.assess(rivals or (), preparation, held_out, unseen)
    limits = list(_limits_on_targets(problem, assessment.noise))
    assessment = attrs.evolve(assessment, predictive=attrs.evolve(assessment.predictive, limits=limits))
    if problem._units is None:
        return assessment
    return attrs.evolve(
        assessment, constants=with_units(assessment.constants, assessment.named_formula, problem._units)
    )

"""The estimator for numbers, and the two functions that SRBench asks for."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

import asyncgp as gp
from asyncgp._jit._compile import Array
from asyncgp.models._stand_ins import with_fitted_fills
from asyncgp.models.uncertainty._assessment import Assessment, ChiSquared, assess
from asyncgp.models.uncertainty._ranges import ranges_of
from asyncgp.problems.regression._targets import checked_sigma
from asyncgp.sklearn._estimator import _SymbolicEstimator
from asyncgp.tables._units import for_variables, with_given_units
from asyncgp.trees._inputs import default_names


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class SymbolicRegressor(MultiOutputMixin, RegressorMixin, _SymbolicEstimator):
    """Finds a formula for each target, with the defaults of `gp.Regression` and `gp.run`.

    X may hold text, categoricals, dates and gaps, which are read as `gp.fit_table` reads them. `notes_` says how.

    max_time: seconds for the whole fit, shared among the targets. One-off compiling is not counted.
    max_rounds, max_matings: work budgets, for each target. With `max_time=None` and a seed, a fit is repeatable.
    form, constraints, loss, primitives, max_size, max_depth, classic: as for `gp.Regression`. None leaves its default.
    units, constant_units: likewise. The target's unit goes under y's own name, "y" or "target".
    groups: the name of a column of X whose labels have constants of their own. Or give the labels to `fit`.
    categories: the names of columns whose numbers are only codes. An array's columns are x0, x1 and so on.
    amounts: the names of columns whose numbers are amounts, although they look like codes or row numbers.
    warm_start: the next fit starts from the formulas on this one's front.
    n_jobs: threads, which change only the speed. None is one, and -1 is one for each core.
    random_state: a whole number is the run's seed. None draws one from numpy's global state.
    """

    groups: str | None = None
    units: Mapping[str, Any] | None = None
    constant_units: bool = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None, groups: Any = None) -> Self:
        """If an exception such as Ctrl-C interrupts the search, the estimator keeps the best so far.

        sigma: in place of weights, the targets' known standard deviations: one for all, for each row, or like y.
        groups: a label for each row. All share one form, whose constants differ by group where they need to.
        """
        checks = {"multi_output": True, "y_numeric": True}
        data, settings = self._begin_fit(X, y, sample_weight, has_sigma=sigma is not None, groups=groups, **checks)
        if isinstance(self.units, Mapping):
            settings["units"] = for_variables(self.units, data.preparation, getattr(y, "name", None))
            data = attrs.evolve(data, preparation=with_given_units(data.preparation, settings["units"]))
        y = data.outputs["target"]
        targets = y.reshape(len(y), -1).T
        sigmas = np.transpose(sigma) if np.ndim(sigma) == 2 else [sigma] * len(targets)
        if len(sigmas) != len(targets):
            raise ValueError(f"sigma must have a column for each of the {len(targets)} target(s), not {len(sigmas)}")
        sigmas = [None if own is None else checked_sigma(own, len(data.is_used))[data.is_used] for own in sigmas]
        settings |= data.for_problem()
        problems = [gp.Regression(y=each, sigma=own, **settings) for each, own in zip(targets, sigmas, strict=True)]
        means = np.average(targets, axis=1, weights=settings.get("weights"))
        guesses = [gp.Formula.parse(repr(mean), data.preparation.variables) for mean in means.tolist()]
        self._ranges = ranges_of(problems[0].X, problems[0].variables, data.preparation.amounts)
        self._assessments: list[Assessment] = []
        self._search(problems, guesses, is_single=y.ndim == 1)
        rows = np.flatnonzero(data.is_used)[np.flatnonzero(settings.get("weights", np.ones(len(y))))]
        self._assessments = [
            assess(problem, found.best, found.rivals, data.preparation).with_rows(rows)
            for problem, found in zip(problems, self._found, strict=True)
        ]
        self._preparation = with_fitted_fills(data, self._found[0].best)
        return self

    def _model(self, index: int) -> gp.Model:
        model, assessments = super()._model(index), vars(self).get("_assessments")
        return attrs.evolve(model, predictive=assessments[index].predictive) if assessments else model

    def predict(self, X: Any, groups: Any = None) -> Array:
        """The formula's value on each row, which is NaN or infinite where the formula is undefined.

        It warns of a row that lies far outside the range that was fitted, and of gaps that the fit did not foresee.
        After a fit with `groups`, a row whose label is unseen or not given gets the shared constants.
        """
        rows = self._new_rows(X, groups)[1]
        outputs = np.column_stack([self._model(at)._values(own) for at, own in enumerate(rows)])
        return outputs[:, 0] if self._is_single else outputs

    def score(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> float:
        """R^2 of `predict`."""
        return float(r2_score(y, self.predict(X, groups), sample_weight=sample_weight))

    def _assessed(self) -> list[Assessment]:
        check_is_fitted(self)
        if not vars(self).get("_assessments"):
            raise NotFittedError(
                "there are formulas but no errors or intervals, as after an interrupted fit; fit again"
            )
        return self._assessments

    def _each_assessment(self, show: Callable[[Assessment], Any]) -> Any:
        shown = list(map(show, self._assessed()))
        return shown[0] if self._is_single else shown

    def predict_interval(self, X: Any, level: float = 0.95, groups: Any = None) -> tuple[Array, Array]:
        """The low and the high bound between which this share of new targets should fall, each shaped as `predict`."""
        table = self._new_rows(X, groups)[0]
        bounds = np.array([self._model(at)._interval(table, level)[:2] for at in range(len(self._assessed()))])
        low, high = bounds[0] if self._is_single else bounds.transpose(1, 2, 0)
        return low, high

    @property
    def constants_(self) -> pd.DataFrame | list[pd.DataFrame]:
        """Each fitted constant, by its name in `named_formula_`, with its standard error and its 95% interval."""
        return self._each_assessment(lambda each: each.constants.copy())

    @property
    def named_formula_(self) -> gp.Formula | list[gp.Formula]:
        """`formula_`, with the variables c1, c2 and so on in place of its fitted constants."""
        return self._each_assessment(lambda each: each.named_formula)

    @property
    def rivals_(self) -> tuple[gp.Rival, ...] | list[tuple[gp.Rival, ...]]:
        """Formulas that the data cannot tell from `formula_`, likeliest first."""
        return self._each_assessment(lambda each: each.rivals)

    @property
    def measure_next_(self) -> Any:
        """The inputs, within their ranges, at which `formula_` and its rivals part most. None if it has no rivals."""
        return self._each_assessment(lambda each: each.measure_next)

    @property
    def noise_(self) -> gp.Noise | list[gp.Noise]:
        """As found, or as the loss assumes. Its outliers are rows of X."""
        return self._each_assessment(lambda each: each.noise)

    @property
    def chi_squared_(self) -> ChiSquared | list[ChiSquared] | None:
        """With `sigma`: its `value`, `degrees_of_freedom` and `p_value`."""
        return self._each_assessment(lambda each: each.chi_squared)

    @property
    def leave_one_out_rmse_(self) -> float | list[float] | None:
        """Under 50 rows. Only the constants are fitted again: the form was chosen on all rows."""
        return self._each_assessment(lambda each: each.leave_one_out_rmse)


def model(est: SymbolicRegressor, X: Any = None) -> str:
    """For SRBench: the one target's formula as text for sympy, in the names of X's columns if it has any."""
    formula = est.formula_
    if hasattr(X, "columns"):
        old = getattr(est, "feature_names_in_", default_names(est.n_features_in_))
        names = dict(zip(old, map(str, X.columns), strict=True))
        formula = attrs.evolve(formula, variables=tuple(names.get(name, name) for name in formula.variables))
    return str(formula.sympy())


def complexity(est: SymbolicRegressor) -> int:
    """For SRBench: the nodes of the one target's formula."""
    return int(est.formula_.size)

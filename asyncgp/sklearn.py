"""The search as a scikit-learn estimator. It needs the `sklearn` extra."""

import numbers
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import attrs
import numpy as np
import pandas as pd

try:
    from joblib import effective_n_jobs
    from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
    from sklearn.exceptions import ConvergenceWarning, NotFittedError
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import _check_sample_weight, check_is_fitted, check_random_state, validate_data
except ImportError as error:
    raise ImportError("asyncgp.sklearn needs scikit-learn 1.6 or later: install asyncgp[sklearn]") from error

import asyncgp as gp
from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_real, check_whole
from asyncgp.models.uncertainty._assessment import Assessment, ChiSquared, assess
from asyncgp.models.uncertainty._ranges import Range, notes_on_range, ranges_of
from asyncgp.problems.regression.classes._classifier import probabilities_of
from asyncgp.tables._preparation import Preparation

__all__ = ["SymbolicClassifier", "SymbolicRegressor", "complexity", "model"]


class _Found(NamedTuple):
    """What is known for one problem."""

    best: Any  # a Formula or a Classifier
    front: Sequence[Any] = ()
    rivals: Sequence[gp.Rival] | None = None  # None unless the search weighed formulas under their noise


class _SymbolicEstimator(BaseEstimator):
    """Budgets, seeds, warm starts and the fitted formulas. A subclass poses the problems, and predicts."""

    # The parameters that go to the problem, where they are not None.
    _problem_settings: tuple[str, ...] = ("loss", "primitives", "max_size", "max_depth", "classic")
    _found: list[_Found]
    _is_single: bool  # whether to show one formula, not a list

    def __init__(
        self,
        *,
        max_time: float | None = 10,
        max_rounds: int | None = None,
        max_matings: int | None = None,
        loss: str | Callable[[float, float], float] | None = None,
        primitives: Iterable[str | gp.Primitive] | None = None,
        max_size: int | None = None,
        max_depth: int | None = None,
        classic: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.max_time, self.max_rounds, self.max_matings = max_time, max_rounds, max_matings
        self.loss, self.primitives, self.max_size, self.max_depth = loss, primitives, max_size, max_depth
        self.classic, self.warm_start, self.n_jobs, self.random_state = classic, warm_start, n_jobs, random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_found")

    def _begin_fit(self, X: Any, y: Any, sample_weight: Any, **checks: Any) -> tuple[Array, Array, dict[str, Any]]:
        """The checked X and y, and the keywords for a problem."""
        if self.__sklearn_is_fitted__() and not self.warm_start:
            del self._found
        X, y = validate_data(self, X, y, reset=not self.__sklearn_is_fitted__(), dtype=np.float64, **checks)
        settings = {name: getattr(self, name) for name in self._problem_settings}
        settings["variables"] = getattr(self, "feature_names_in_", None)
        if sample_weight is not None:
            settings["weights"] = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        return X, y, {name: value for name, value in settings.items() if value is not None}

    def _stop(self) -> gp.Stop:
        if self.max_time is None and self.max_rounds is None and self.max_matings is None:
            raise ValueError("at least one of max_time, max_rounds and max_matings must not be None")
        if self.max_time is not None:
            check_real("max_time", self.max_time, 0)
        for name in ("max_rounds", "max_matings"):
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), 1)
        return gp.Stop(seconds=self.max_time, rounds=self.max_rounds, matings=self.max_matings)

    def _seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral):
            check_whole("random_state", self.random_state, 0)
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _search(self, problems: Sequence[gp.Problem], guesses: Sequence[Any], is_single: bool) -> None:
        """Each guess stands until its problem has an answer, so that `predict` works after any interruption."""
        stop, seed, threads = self._stop(), self._seed(), effective_n_jobs(self.n_jobs)
        if not self.__sklearn_is_fitted__():
            self._found = [_Found(guess) for guess in guesses]
        elif len(self._found) != len(problems):
            raise ValueError(f"warm_start needs {len(self._found)} target(s) as before, not {len(problems)}")
        self._is_single = is_single

        time_left = stop.seconds
        for index, problem in enumerate(problems):
            if time_left is not None:
                stop = attrs.evolve(stop, seconds=max(time_left, 0) / (len(problems) - index))
            try:
                result = gp.run(problem, stop=stop, seed=seed, threads=threads, initial=self._found[index].front)
            except BaseException as interruption:
                self._keep(index, getattr(interruption, "result", None))
                raise
            if not self._keep(index, result):
                message = f"the search ended before it found a formula, so the model is {self._found[index].best}"
                warnings.warn(message, ConvergenceWarning, stacklevel=3)
            if time_left is not None:
                time_left -= result.seconds

    def _keep(self, index: int, result: gp.Result | None) -> bool:
        if result is None or result.best is None:
            return False
        self._found[index] = _Found(result.best, result.front, result.evidence and result.evidence.rivals)
        return True

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=np.float64)

    def _each_best(self, show: Callable[[Any], Any]) -> Any:
        check_is_fitted(self)
        shown = [show(found.best) for found in self._found]
        return shown[0] if self._is_single else shown

    @property
    def formula_(self) -> Any:
        """The `Formula` or `Classifier` that `predict` uses, or a list with one for each target."""
        return self._each_best(lambda formula: formula)

    @property
    def front_(self) -> pd.DataFrame:
        """The best formula at each size, smallest first. `best` marks the one that `predict` uses."""
        check_is_fitted(self)
        rows = [
            (target, formula.size, formula.loss, formula, formula == found.best)
            for target, found in enumerate(self._found)
            for formula in found.front
        ]
        table = pd.DataFrame(rows, columns=["target", "size", "loss", "formula", "best"])
        return table.drop(columns="target") if self._is_single else table

    def sympy(self) -> Any:
        """`formula_` as a sympy expression, or a list of them."""
        return self._each_best(lambda best: best.sympy())

    def latex(self) -> Any:
        """`formula_` as LaTeX, or a list."""
        return self._each_best(lambda best: best.latex())


class SymbolicRegressor(MultiOutputMixin, RegressorMixin, _SymbolicEstimator):
    """Finds a formula for each target, with the defaults of `gp.Regression` and `gp.run`.

    max_time: seconds for the whole fit, shared among the targets. One-off compiling is not counted.
    max_rounds, max_matings: work budgets, for each target. With `max_time=None` and a seed, a fit is repeatable.
    loss, primitives, max_size, max_depth, classic: as for `gp.Regression`. None leaves its default.
    warm_start: the next fit starts from the formulas on this one's front.
    n_jobs: threads, which change only the speed. None is one, and -1 is one for each core.
    random_state: a whole number is the run's seed. None draws one from numpy's global state.
    """

    # Until a fit sets them, as in an estimator that was pickled without them.
    _ranges: Mapping[str, Range] = {}
    _assessments: Sequence[Assessment] = ()

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None) -> Self:
        """If an exception such as Ctrl-C interrupts the search, the estimator keeps the best so far.

        sigma: in place of weights, the targets' known standard deviations: one for all, for each row, or like y.
        """
        X, y, settings = self._begin_fit(X, y, sample_weight, multi_output=True, y_numeric=True)
        targets = np.asarray(y, np.float64).reshape(len(y), -1).T
        sigmas = np.transpose(sigma) if np.ndim(sigma) == 2 else [sigma] * len(targets)
        if len(sigmas) != len(targets):
            raise ValueError(f"sigma must have a column for each of the {len(targets)} target(s), not {len(sigmas)}")
        problems = [gp.Regression(X, each, sigma=own, **settings) for each, own in zip(targets, sigmas, strict=True)]
        means = np.average(targets, axis=1, weights=settings.get("weights"))
        guesses = [gp.Formula.parse(repr(mean), problems[0].variables) for mean in means.tolist()]
        self._ranges = ranges_of(problems[0].X, problems[0].variables, problems[0].variables)
        self._assessments = ()
        self._search(problems, guesses, is_single=y.ndim == 1)
        inputs, rows = (
            Preparation.of_numbers(problems[0].variables),
            np.flatnonzero(settings.get("weights", np.ones(len(X)))),
        )
        self._assessments = [
            assess(problem, found.best, found.rivals, inputs).with_rows(rows)
            for problem, found in zip(problems, self._found, strict=True)
        ]
        return self

    def _rows_to_predict(self, X: Any) -> Array:
        X, used = self._new_rows(X), {name for found in self._found for name in found.best.used_variables}
        columns = {name: X[:, at] for at, name in enumerate(self._ranges) if name in used}
        if notes := notes_on_range(self._ranges, columns, "row {} (counting from 0)".format, only_far=True):
            warnings.warn(" ".join(notes), stacklevel=3)
        return np.asarray(X)

    def predict(self, X: Any) -> Array:
        """The formula's value on each row, which is NaN or infinite where the formula is undefined.

        It warns of a row that lies far outside the range that was fitted.
        """
        X = self._rows_to_predict(X)
        outputs = np.column_stack([found.best.predict(X) for found in self._found])
        return outputs[:, 0] if self._is_single else outputs

    def _each_assessment(self, show: Callable[[Assessment], Any]) -> Any:
        check_is_fitted(self)
        if not self._assessments:
            raise NotFittedError(
                "there are formulas but no errors or intervals, as after an interrupted fit; fit again"
            )
        shown = list(map(show, self._assessments))
        return shown[0] if self._is_single else shown

    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[Array, Array]:
        """The low and the high bound between which this share of new targets should fall, each shaped as `predict`."""
        X = self._rows_to_predict(X)
        bounds = np.array(self._each_assessment(lambda each: each.predictive.interval(X, level)))
        low, high = bounds if self._is_single else bounds.transpose(1, 2, 0)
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


class SymbolicClassifier(ClassifierMixin, _SymbolicEstimator):
    """Finds formulas for the classes' log-odds, with the defaults of `gp.Classification` and `gp.run`.

    The parameters are those of `SymbolicRegressor`, but `loss` must stay None. The classes share each budget.
    """

    classes_: Array

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """If an exception such as Ctrl-C interrupts the search, the estimator keeps the best so far."""
        X, y, settings = self._begin_fit(X, y, sample_weight)
        check_classification_targets(y)
        problem = gp.Classification(X, y, **settings)
        classes, codes = np.unique(y, return_inverse=True)
        if self.__sklearn_is_fitted__() and not np.array_equal(classes, self.classes_):
            raise ValueError(f"warm_start needs the classes {self.classes_} as before, not {classes}")
        totals = np.bincount(codes, settings.get("weights"))
        shares = np.clip(totals / totals.sum(), 1e-15, 1 - 1e-15)
        self.classes_, self._prior_log_odds = classes, np.log(shares / (1 - shares))
        priors = [gp.Formula.parse(repr(each), problem.variables) for each in self._prior_log_odds.tolist()]
        guess = gp.Classifier(problem.classes, priors[len(priors) == 2 :])
        self._search([problem], [guess], is_single=True)
        return self

    def _log_odds(self, X: Any) -> Array:
        X = self._new_rows(X)
        log_odds = self.formula_.log_odds(X)
        if (is_undefined := np.isnan(log_odds)).any():
            rows = np.count_nonzero(is_undefined.any(axis=1))
            warnings.warn(f"a formula is NaN on {rows} row(s), so its class's base rate stands in", stacklevel=3)
        return np.where(is_undefined, self._prior_log_odds, log_odds)

    def decision_function(self, X: Any) -> Array:
        """The log-odds of the second of two classes, or rows by `classes_`."""
        log_odds = self._log_odds(X)
        return log_odds[:, 1] if len(self.classes_) == 2 else log_odds

    def predict_proba(self, X: Any) -> Array:
        """Rows by `classes_`."""
        return probabilities_of(self._log_odds(X))

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class."""
        likeliest = self._log_odds(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


def model(est: SymbolicRegressor, X: Any = None) -> str:
    """For SRBench: the one target's formula as text for sympy, in the names of X's columns if it has any."""
    formula = est.formula_
    if hasattr(X, "columns"):
        formula = attrs.evolve(formula, variables=tuple(map(str, X.columns)))
    return str(formula.sympy())


def complexity(est: SymbolicRegressor) -> int:
    """For SRBench: the nodes of the one target's formula."""
    return int(est.formula_.size)

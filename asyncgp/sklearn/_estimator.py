"""What the regressor and the classifier share."""

import dataclasses
import numbers
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, check_random_state, check_X_y

import asyncgp as gp
from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_real, check_whole
from asyncgp.models._model import front_with
from asyncgp.sklearn._tables import checked_table
from asyncgp.tables._dataset import Dataset, select_inputs
from asyncgp.tables._preparation import Preparation

# Every other parameter goes to the problem under its own name, unless it is None.
_ABOUT_THE_RUN = ("max_time", "max_rounds", "max_matings", "warm_start", "n_jobs", "random_state")
_OWN_PARAMETERS = (*_ABOUT_THE_RUN, "categories", "amounts", "groups")


class _Found(NamedTuple):
    """What is known for one problem."""

    best: Any  # a Formula or a Classifier
    front: Sequence[Any] = ()
    rivals: Sequence[gp.Rival] | None = None  # None unless the search weighed formulas under their noise


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class _SymbolicEstimator(BaseEstimator):
    """Budgets, seeds, warm starts and the fitted formulas. A subclass poses the problems, and predicts."""

    max_time: float | None = 10
    max_rounds: int | None = None
    max_matings: int | None = None
    form: str | gp.Form | None = None
    constraints: Sequence[gp.Constraint] | None = None
    loss: str | Callable[[float, float], float] | None = None
    primitives: Iterable[str | gp.Primitive] | None = None
    max_size: int | None = None
    max_depth: int | None = None
    classic: bool = False
    categories: Iterable[str] | None = None
    amounts: Iterable[str] | None = None
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_found")

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_found" in state and "_preparation" not in state:  # version 0.1.0 took only numbers
            state = state | {"_preparation": Preparation.of_numbers(state["_found"][0].best.variables)}
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _begin_fit(
        self, X: Any, y: Any, sample_weight: Any, *, has_sigma: bool = False, groups: Any = None, **checks: Any
    ) -> tuple[Dataset, dict[str, Any]]:
        """The rows to fit, and the keywords for a problem. With `y_numeric` among the checks, y holds no classes."""
        if self.__sklearn_is_fitted__() and not self.warm_start:
            del self._found
        is_warm = self.__sklearn_is_fitted__()
        column = getattr(self, "groups", None)
        if column is not None and groups is not None:
            raise ValueError(f"the groups are the column {column!r}, so fit cannot be given their labels too")
        if not isinstance(column, str | None):
            raise TypeError("the parameter groups must name a column of X; give a label for each row to fit(groups=)")
        name = getattr(groups, "name", None)
        self._labels_name = None if groups is None else name if isinstance(name, str) else "group"
        table = checked_table(self, X, self._labels_name, groups, reset=not is_warm)
        column = self._labels_name if column is None else table.find(column)
        rows, y = check_X_y(np.zeros((len(table), 1)), y, estimator=self, **checks)
        weights = None
        if sample_weight is not None:
            weights = _check_sample_weight(sample_weight, rows, dtype=np.float64, ensure_non_negative=True)
        numbers = np.asarray(y, np.float64) if checks.get("y_numeric") else None
        earlier: Preparation | None = self._preparation if is_warm else None
        data = select_inputs(
            table, numbers, self.categories or (), self.amounts or (), self.form, earlier, has_sigma, column
        )
        self._preparation: Preparation = data.preparation
        self.notes_ = data.notes

        settings = {name: value for name, value in self.get_params(deep=False).items() if name not in _OWN_PARAMETERS}
        settings["variables"] = data.preparation.variables
        settings["weights"] = None if weights is None else weights[data.is_used]
        data = attrs.evolve(data, outputs={"target": (y if numbers is None else numbers)[data.is_used]})
        return data, {name: value for name, value in settings.items() if value is not None}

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

    def _model(self, index: int) -> gp.Model:
        best, front, _ = self._found[index]
        return gp.Model(best, front_with(best, front), "y", self._preparation, vars(self).get("_ranges", {}))

    def _new_rows(self, X: Any, groups: Any = None) -> tuple[gp.Table, list[dict[str, Array]]]:
        """The table, and for each target its formula's variables. It warns of cells that were filled."""
        check_is_fitted(self)
        if (name := vars(self).get("_labels_name")) is None and groups is not None:
            raise ValueError("fit was given no groups, so new rows cannot be given any")
        table = checked_table(self, X, name, groups, reset=False)
        rows, notes = zip(*(self._model(index)._rows(table) for index in range(len(self._found))), strict=True)
        if message := " ".join(dict.fromkeys(note for own in notes for note in own)):
            warnings.warn(message, stacklevel=3)
        return table, list(rows)

    def _each_best(self, show: Callable[[Any], Any]) -> Any:
        check_is_fitted(self)
        shown = [show(found.best) for found in self._found]
        return shown[0] if self._is_single else shown

    @property
    def formula_(self) -> Any:
        """The `Formula` or `Classifier` that `predict` uses, or a list with one for each target."""
        return self._each_best(lambda formula: formula)

    @property
    def model_(self) -> gp.Model | list[gp.Model]:
        """`formula_` with how the columns become its variables, to save or export. A list has one for each target."""
        check_is_fitted(self)
        models = [self._model(index) for index in range(len(self._found))]
        return models[0] if self._is_single else models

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

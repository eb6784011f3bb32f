"""The estimator for classes."""

import dataclasses
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

import asyncgp as gp
from asyncgp._jit._compile import Array
from asyncgp.problems.regression.classes._classifier import probabilities_of
from asyncgp.problems.regression.classes._weights import ClassWeight
from asyncgp.sklearn._estimator import _SymbolicEstimator


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class SymbolicClassifier(ClassifierMixin, _SymbolicEstimator):
    """Finds formulas for the classes' probabilities, with the defaults of `gp.Classification` and `gp.run`.

    The parameters are those of `SymbolicRegressor`, but `loss` must stay None. The classes share each budget.
    class_weight: "balanced" makes all classes count alike. A mapping gives the weight of a row of each class, or 1.
    """

    class_weight: ClassWeight = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """If an exception such as Ctrl-C interrupts the search, the estimator keeps the best so far."""
        data, settings = self._begin_fit(X, y, sample_weight)
        y = data.outputs["target"]
        check_classification_targets(y)
        problem = gp.Classification(data.X, y, **settings)
        classes = np.unique(y)
        self.classes_: Array
        if self.__sklearn_is_fitted__() and not np.array_equal(classes, self.classes_):
            raise ValueError(f"warm_start needs the classes {self.classes_} as before, not {classes}")
        totals = problem._totals
        shares = np.clip(totals / totals.sum(), 1e-15, 1 - 1e-15)
        self.classes_, self._prior_log_odds = classes, np.log(shares / (1 - shares))
        priors = [gp.Formula.parse(repr(each), problem.variables) for each in self._prior_log_odds.tolist()]
        guess = gp.Classifier(problem.classes, priors[len(priors) == 2 :])
        self._search([problem], [guess], is_single=True)
        return self

    def _log_odds(self, X: Any) -> Array:
        [rows] = self._new_rows(X)[1]
        log_odds = self.formula_.log_odds(rows)
        if (is_undefined := np.isnan(log_odds)).any():
            count = np.count_nonzero(is_undefined.any(axis=1))
            warnings.warn(f"a formula is NaN on {count} row(s), so its class's base rate stands in", stacklevel=3)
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

"""Fitting one formula's constants to a problem, without a search."""

from typing import Any, overload

from asyncgp.problems.regression._regression import Regression
from asyncgp.problems.regression._table_problem import TableProblem
from asyncgp.problems.regression.classes._classification import Classification
from asyncgp.problems.regression.classes._classifier import Classifier
from asyncgp.trees.formulas._formula import Formula


@overload
def refit(problem: Regression, formula: Formula | str) -> Formula: ...
@overload
def refit(problem: Classification, formula: Classifier) -> Classifier: ...
def refit(problem: Any, formula: Any) -> Any:
    """The same form, with its constants at an optimum of the problem's loss on all rows. It is never worse than it was.

    A problem that fits no constants, such as a classic one, only gives the formula its `loss`.
    With `constraints`, it is the optimum among constants that keep them, or a ValueError if none are found.
    With `groups`, the constants that vary are chosen afresh and are shrunk, so the loss stays above the optimum.
    A `JointClassifier` keeps its terms, and their weights are shrunk again, so its loss stays above the optimum.
    So does a run's additive formula under `loss="auto"`. Its text, or a loaded copy, is fitted like any other.
    """
    if not isinstance(problem, TableProblem):
        raise TypeError(f"problem must be a Regression or a Classification, not {problem!r}")
    return problem._refit(formula)

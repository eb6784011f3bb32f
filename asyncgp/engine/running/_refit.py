"""Fitting one formula's constants, without a search."""

from typing import Any, overload

from asyncgp.engine._stop import Stop
from asyncgp.engine.running._blocking import run
from asyncgp.engine.running._options import check_type
from asyncgp.population._plans import SteadyState
from asyncgp.problems.regression._classification import Classification
from asyncgp.problems.regression._classifier import Classifier
from asyncgp.problems.regression._regression import Regression
from asyncgp.trees.formulas._formula import Formula


@overload
def refit(problem: Regression, formula: Formula | str) -> Formula: ...
@overload
def refit(problem: Classification, formula: Classifier) -> Classifier: ...
def refit(problem: Any, formula: Any) -> Any:
    """The formula with its constants fitted to the problem's rows and loss, which is never worse there than it was.

    As in a search, a weight, an offset or a power of an input may come or go, if that pays for its size.
    A problem that fits no constants, such as a classic one, only gives the formula its `loss`.
    """
    if isinstance(problem, Classification):
        return problem._joined(map(refit, problem._parts, problem._formulas_of(formula)))
    check_type("problem", problem, Regression, "a Regression or a Classification")
    check_type("formula", formula, (Formula, str), "a Formula or its text")
    as_given = problem._scored(formula)
    if not problem._fits_constants:
        return as_given
    # The first individual scored is the seed, and any work at all ends the run.
    refitted = run(problem, SteadyState(capacity=2), initial=[formula], stop=Stop(nodes=1), seed=0, threads=1).front
    return min([*refitted, as_given], key=lambda each: (each.loss, each.size))

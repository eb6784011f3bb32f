"""The fit of a form that has no unknown functions. Importing this loads scipy."""

from typing import cast

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._multistart import MOST_ROWS, SAME_COST, Multistart
from asyncgp.fitting._template import Template
from asyncgp.problems.regression._losses import LOGISTIC
from asyncgp.problems.regression._profile import Profile
from asyncgp.problems.regression._refitter import Refitter
from asyncgp.problems.regression._regression import Regression
from asyncgp.trees.formulas._formula import Formula

_OPTIMA = 3  # a sample of the rows, another loss or a constraint may rank them differently


@np.errstate(all="ignore")
def _roots(profile: Profile, has_even_rows: bool) -> list[Array]:
    """Of the rows' weights, and of those times the loss's steepness if that differs much from row to row."""
    aim, weights = profile.targets.aim, profile.targets.weights
    given = np.ones(len(aim)) if weights is None else np.sqrt(weights)
    if has_even_rows:
        return [given]
    nudges = 0.1 * np.where(aim != 0, abs(aim), abs(aim).mean())
    slopes = profile.errors(aim + nudges, np.arange(len(aim))) / nudges
    return [given, given * slopes] if 0 < 3 * slopes.min() < slopes.max() < np.inf else [given]


@np.errstate(all="ignore")
def solve(problem: Regression) -> Formula:
    """Least squares finds the basins, and the problem's own loss decides between them."""
    template, refitter = cast(Template, problem._template), Refitter(problem)
    profile, starts = refitter.profile, [template.start]
    if template.names:
        has_even_rows = profile.least is None or problem._loss is LOGISTIC
        searches = [
            Multistart(template, problem.X, profile.targets.aim, each) for each in _roots(profile, has_even_rows)
        ]
        is_least_squares = problem._loss.name == "squared" and problem._targets.lower is None
        ranks_truly = is_least_squares and len(problem.X) <= MOST_ROWS and not problem._rules
        starts = [values for each in searches for values in each.optima(1 if ranks_truly else _OPTIMA)]
        starts += [template.start] * bool(np.isfinite(template.start).all() and problem._loss.name != "squared")
    # Of fits that are equally good, the first is the nearest to the starts.
    best, lowest, exact = None, np.inf, refitter.loss_of(profile.exact_excess(float(np.ptp(profile.targets.aim))))
    for values in starts:
        fitted = refitter.refit(problem._space.present(template.filled(values)))
        if (loss := cast(float, fitted.loss)) < lowest:
            best, lowest = fitted, loss - SAME_COST * abs(loss - profile.baseline) - exact
    if best is None and problem._rules:
        raise ValueError(f"no constants were found with which the form {template.text} keeps {problem._rules}")
    if best is None:
        advice = "; check its domain, or give starts" if template.names else ""
        raise ValueError(f"the form {template.text} has no finite loss on these rows with any values tried{advice}")
    return best

"""A fit as a formula, with a table for each constant that varies."""

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._group_curve import GroupCurve
from asyncgp.problems.regression.groups._fits import GroupFit, posed
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.formulas._rounding import all_significant
from asyncgp.trees.simplifying._digits import is_simple

_ROUNDING = 1e-4  # how far shorter constants may move the predictions, in squares, as a share of the errors
_EXACT = 1e-12  # or as a share of the targets' spread


@attrs.frozen(eq=False, repr=False, slots=False)
class GroupFormula(Formula):
    """A formula that remembers the fit that it came from, and the values that it shows, until it is pickled."""

    _fit: GroupFit = attrs.field(kw_only=True)
    _values: Array = attrs.field(kw_only=True)  # a row for each group, and a last one of the shared values
    _owners: Array = attrs.field(kw_only=True)  # for each node, the constant that it shows, or -1


@np.errstate(all="ignore")
def _shortened(fit: GroupFit, values: Array) -> Array:
    pattern, rows, errors = fit.pattern, fit.rows, fit.posterior.errors
    problem = posed(pattern, GroupCurve(pattern.tree, rows.data.vocabulary, rows.X, rows.counts), fit.errors)
    limit = _ROUNDING * errors @ errors + len(errors) * _EXACT**2
    for digits in range(3, 16):
        shorter = all_significant(values, digits)
        # A fitted constant that looked like part of the form would be taken for exact.
        is_odd = (
            np.array([is_simple(each) or each.is_integer() for each in shorter[-1].tolist()], bool)
            & fit.effects.is_free
        )
        shorter = np.where(is_odd, all_significant(values, digits + 2), shorter).clip(pattern.lower, pattern.upper)
        moved = problem.residuals(problem.curve(shorter[np.newaxis, :-1])[0])[0] - errors
        if moved @ moved <= limit and all(rows.allows(fit.tree_with(each)) for each in np.unique(shorter, axis=0)):
            return shorter
    return values


@np.errstate(all="ignore")
def present(fit: GroupFit, variables: tuple[str, ...]) -> GroupFormula:
    """`variables` are the inputs and then the indicators. The loss is the mean squared error on the fit's rows."""
    pattern, rows, (tree, signs) = fit.pattern, fit.rows, fit.spelt
    values, vocabulary = _shortened(fit, np.vstack([fit.effects.own, fit.effects.shared])), rows.data.vocabulary
    predictions = GroupCurve(pattern.tree, vocabulary, rows.X, rows.counts)(values[np.newaxis, :-1])[0]
    loss = float(np.average((predictions - rows.y) ** 2, weights=rows.data.profile.targets.weights))
    values = values * signs
    tree, owners = pattern.with_tables(tree, values, fit.effects.varies, rows.groups)
    return GroupFormula(tree, variables, loss, vocabulary, fit=fit, values=values, owners=owners)

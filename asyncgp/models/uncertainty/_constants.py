"""A formula's fitted constants: which they are, what they are called, and how well the rows fix them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._curve import Curve, unit_steps
from asyncgp.fitting._template import Template
from asyncgp.problems.regression.additive._building import AdditiveFormula
from asyncgp.problems.regression.units._dimensions import Dimensions
from asyncgp.trees._lookups import collapsed
from asyncgp.trees._nodes import CONSTANT, VARIABLE
from asyncgp.trees._primitives import POW
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.simplifying._digits import is_simple

_MOST_ROWS = 20_000  # a longer table's slopes are taken on a sample


class Sensitivity(NamedTuple):
    """How far a formula's constants can move under noise with a deviation of 1."""

    positions: Array  # in its tree
    directions: Array  # as rows; their outer products add up to the covariance
    is_undetermined: Array
    # A form's constant may stand at several positions. These give each one's first, and its sign there.
    firsts: Array | slice = slice(None)
    signs: Array | float = 1.0


NONE_FITTED = Sensitivity(np.zeros(0, int), np.zeros((0, 0)), np.zeros(0, bool))


def _estimated(tree: Array, units: Dimensions | None) -> Array:
    """A 1 and a simple exponent belong to the form. A coefficient of 2 is an estimate that happens to be round."""
    powers = np.flatnonzero(tree["op"] == POW)
    exponents = powers + 1 + tree["span"][powers + 1]
    is_estimated = (tree["op"] == CONSTANT) & (abs(tree["value"]) != 1)
    is_estimated[exponents] &= np.array([not is_simple(each) for each in tree["value"][exponents].tolist()], bool)
    return np.flatnonzero(is_estimated & ~units.held(tree) if units else is_estimated)


def sensitivity_of(
    formula: Formula,
    X: Array,
    slopes: Array,
    noise: float,
    deviations: Array | None,
    template: Template | None,
    units: Dimensions | None,
) -> Sensitivity:
    """`slopes` are those of each row's residual with respect to its prediction, and `noise` is their deviation.

    `deviations` are the residuals' own, as multiples of that, where they are not all alike as the fit assumed.
    """
    if len(X) > _MOST_ROWS:
        rows = np.random.default_rng(0).choice(len(X), _MOST_ROWS, replace=False)
        X, slopes = X[rows], slopes[rows] * np.sqrt(len(X) / _MOST_ROWS)
        deviations = None if deviations is None else deviations[rows]
    priors = formula._priors() if isinstance(formula, AdditiveFormula) else {}
    positions = np.array(list(priors)) if priors else _estimated(formula._tree, units)
    curve = template.curve(formula, X, positions) if template else Curve(formula, X, positions)
    if not len(curve.start):
        return NONE_FITTED
    named = len(set(template.read(formula._tree).owners)) if template else 0
    # Shrinking a constant is like having one more row, which says that it is zero.
    shrinkage = np.diag(noise / np.array(list(priors.values()))).reshape(-1, len(curve.start))
    jacobian = np.vstack([curve.triangle(curve.start, np.ones(len(X)), slopes)[:, 1:], shrinkage])
    is_free = np.ones(len(curve.start), bool)
    directions, is_undetermined = unit_steps(jacobian)
    # A round number whose work others can do is part of the form, as in exp(-0.5*(x/c)**2).
    for index in np.flatnonzero(is_undetermined).tolist():
        if index >= named and is_simple(curve.start[index]):
            is_free[index] = False
            is_free[index] = unit_steps(jacobian * is_free)[0].shape[1] < directions.shape[1]
    if not is_free.any():
        return NONE_FITTED
    directions, is_undetermined = unit_steps(jacobian[:, is_free])
    if deviations is not None:  # the sandwich estimate
        uneven = curve.triangle(curve.start, np.ones(len(X)), slopes * deviations)[:, 1:]
        filling = np.vstack([uneven, shrinkage])[:, is_free]
        directions = directions @ np.transpose(np.linalg.qr(filling @ directions, mode="r"))
    is_kept = is_free[curve.owners]
    owners = (np.cumsum(is_free) - 1)[curve.owners[is_kept]]
    signs, firsts = curve.signs[is_kept], np.unique(owners, return_index=True)[1]
    moves = directions.T[:, owners] * signs
    return Sensitivity(curve.free[is_kept], moves, is_undetermined[owners], firsts, signs[firsts])


def _names(count: int, taken: Collection[str], stem: str = "c") -> tuple[str, ...]:
    names = tuple(f"{stem}{number}" for number in range(1, count + 1))
    return names if set(names).isdisjoint(taken) else _names(count, taken, stem + "_")


def _form_with_names(formula: Formula, positions: Array, template: Template) -> Formula:
    reading, inputs = template.read(formula._tree), len(formula.variables)
    opened = template.opened(reading.bodies, [np.isin(calls[0], positions) for calls in reading.inner])
    tree, added = opened.tree.copy(), len(opened.names) - len(template.names)
    names = template.names + _names(added, formula.variables + template.names)
    is_named = (tree["op"] == VARIABLE) & (tree["column"] >= inputs)
    used, numbers = np.unique(tree["column"][is_named] - inputs, return_inverse=True)
    tree["column"][is_named] = inputs + numbers
    return Formula(tree, formula.variables + tuple(names[each] for each in used), None, formula._vocabulary)


def with_names(formula: Formula, positions: Array, template: Template | None) -> tuple[Formula, Sequence[str]]:
    """With further variables in place of the constants at these positions: a form's names, then c1, c2 and so on.

    Also gives each constant's name. A table of effects is one variable, and its constants are like `c2[town=Ayr]`.
    """
    inputs = len(formula.variables)
    if template:
        named = _form_with_names(formula, positions, template)
        return named, named.variables[inputs:]
    tree, tables = collapsed(formula._tree, formula.variables if isinstance(formula, AdditiveFormula) else ())
    labels = [[""] for _ in tree]  # for each node, those of the nodes that it stands for
    for leaf, table in zip(np.flatnonzero((tree["op"] == VARIABLE) & (tree["column"] >= inputs)), tables, strict=True):
        labels[leaf] = [label for name in table.indicators for label in ("", "", f"[{name}]")] + [""]
    owners = np.repeat(np.arange(len(tree)), list(map(len, labels)))
    places, numbers = np.unique(owners[positions], return_inverse=True)
    tree, names = tree.copy(), _names(len(places), formula.variables)
    tree["op"][places], tree["value"][places] = VARIABLE, 0.0
    tree["column"][places] = inputs + np.arange(len(places))
    own = [names[number] + label for number, label in zip(numbers, np.concatenate(labels)[positions], strict=True)]
    return Formula(tree, formula.variables + names, None, formula._vocabulary), own

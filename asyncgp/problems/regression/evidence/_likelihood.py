"""Fits a formula's constants by the likelihood of its noise. Importing this loads scipy."""

import math

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._curve import Curve
from asyncgp.fitting._least_squares import fit_constants
from asyncgp.problems.regression.constraints._refitting import refit_within
from asyncgp.problems.regression.evidence._candidates import Candidate
from asyncgp.problems.regression.evidence._noise import Scatter, scatter_of
from asyncgp.trees._nodes import as_tree
from asyncgp.trees._primitives import ADD, SUB
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.formulas._rounding import significant
from asyncgp.trees.simplifying._algebra import as_sum, nodes_of
from asyncgp.trees.simplifying._digits import nearest_simple

_STEPS, _ROUNDS, _COSTINGS = 40, 3, 150
_NATS_FOR_ROUNDING = 0.01
_CLOSE_TO_SIMPLE, _NATS_FOR_A_SIMPLE_VALUE = 0.05, 2.0


def _with_values(candidate: Candidate, curve: Curve, values: Array) -> Candidate:
    tree = candidate.tree.copy()
    tree["value"][curve.free] = curve.numbers(np.clip(values, *curve.bounds))
    return attrs.evolve(candidate, tree=tree)


def _curve_of(candidate: Candidate) -> Curve:
    data = candidate.data
    formula = Formula(candidate.tree, (), None, data.vocabulary)
    return (data.template.curve if data.template else Curve)(formula, data.inputs, candidate.fitted)


def _fitted_under(candidate: Candidate, scatter: Scatter) -> Candidate:
    curve = _curve_of(candidate)
    is_kept = ~np.isin(np.arange(len(candidate.predictions)), scatter.outliers)

    def residuals(predictions: Array) -> tuple[Array, Array]:
        errors, slopes = scatter.scale.residuals(predictions)
        return np.where(is_kept, errors, 0.0), np.where(is_kept, slopes, 0.0)

    fitted = fit_constants(curve, residuals, curve.start, _STEPS, 0.01 / len(is_kept))
    return _with_values(candidate, curve, fitted.constants)


def _rounded(value: float, digits: int) -> float:
    """With more digits if it would come to look exact, like a whole number or a half."""
    for more in range(digits, 18):
        if not (2 * (short := significant(value, more))).is_integer() or abs(short) >= 1e6:
            return short
    return value


def _shortened(candidate: Candidate) -> Candidate:
    curve, scatter = _curve_of(candidate), candidate.scatter
    for digits in range(2, 16):
        shorter = _with_values(candidate, curve, np.array([_rounded(each, digits) for each in curve.start.tolist()]))
        if scatter_of(scatter.scale, shorter.predictions).nats < scatter.nats + _NATS_FOR_ROUNDING:
            return shorter
    return candidate


def _within_constraints(candidate: Candidate) -> Candidate | None:
    if (guard := candidate.data.guard) is None or candidate.keeps_constraints:
        return candidate
    curve, scale = _curve_of(candidate), candidate.scatter.scale

    def nats(values: Array) -> float:
        return scatter_of(scale, curve(values)).nats

    values = refit_within(guard, candidate.tree, curve, curve.start, nats, lambda _: _NATS_FOR_ROUNDING, _COSTINGS)
    return None if values is None else _with_values(candidate, curve, values)


def refit_to_noise(candidate: Candidate) -> Candidate:
    """The fit may change which rows are outliers, or even the kind of noise, so it may take a few rounds."""
    if not len(candidate.fitted) or not math.isfinite(candidate.scatter.nats):
        return candidate
    given = candidate
    for _ in range(_ROUNDS):
        before = candidate.scatter
        candidate = _fitted_under(candidate, before)
        if before.scale is candidate.scatter.scale and np.array_equal(before.outliers, candidate.scatter.outliers):
            break
    return _within_constraints(_shortened(candidate.in_usual_spelling)) or given


def _snapped(candidate: Candidate, positions: Array, targets: Array) -> Candidate | None:
    """Refitted, with each of these constants that is close to its target put there. None if there is none."""
    if not (is_close := abs(candidate.tree["value"][positions] - targets) < _CLOSE_TO_SIMPLE).any():
        return None
    tree = candidate.tree.copy()
    tree["value"][positions[is_close]] = targets[is_close]
    tidier = candidate.data.respelt(tree, as_tree(nodes_of(as_sum(tree))))
    if tidier is None:
        return None
    snapped = refit_to_noise(attrs.evolve(candidate, tree=tidier))
    # It is a special case of the form that it came from, however seldom laws are written just so.
    snapped.prior = min(snapped.prior, candidate.prior + _NATS_FOR_A_SIMPLE_VALUE * int(is_close.sum()))
    return snapped


def _nearest_simple(candidate: Candidate, positions: Array) -> Array:
    return np.array([nearest_simple(each) for each in candidate.tree["value"][positions].tolist()])


def with_simple_exponents(candidate: Candidate) -> Candidate | None:
    """With each exponent that is close to a whole number or a half made one."""
    positions = np.intersect1d(candidate.exponent_positions, candidate.fitted)
    return _snapped(candidate, positions, _nearest_simple(candidate, positions))


def with_simple_pure_numbers(candidate: Candidate) -> Candidate | None:
    """Likewise for every constant, and for an offset near 0, if units show that none depends on a choice of scale."""
    tree, units, positions = candidate.tree, candidate.data.units, candidate.fitted
    if units is None or units.balance(tree).dimensional_constants:
        return None
    sums = np.flatnonzero(np.isin(tree["op"], (ADD, SUB)))
    is_offset = np.isin(positions, [sums + 1, sums + 1 + tree["span"][sums + 1]])
    is_negligible = is_offset & (abs(tree["value"][positions]) < _CLOSE_TO_SIMPLE)
    return _snapped(candidate, positions, np.where(is_negligible, 0.0, _nearest_simple(candidate, positions)))

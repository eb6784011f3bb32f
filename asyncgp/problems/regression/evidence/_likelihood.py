"""Fits a formula's constants by the likelihood of its noise. Importing this loads scipy."""

import math

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._curve import Curve
from asyncgp.fitting._least_squares import fit_constants
from asyncgp.problems.regression.evidence._candidates import Candidate
from asyncgp.problems.regression.evidence._noise import Scatter, scatter_of
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.simplifying._conventions import conventional

_STEPS, _ROUNDS = 40, 3
_NATS_FOR_ROUNDING = 0.01


def _with_values(candidate: Candidate, values: Array) -> Candidate:
    tree = candidate.tree.copy()
    tree["value"][candidate.fitted] = values
    return attrs.evolve(candidate, tree=tree)


def _fitted_under(candidate: Candidate, curve: Curve, scatter: Scatter) -> Candidate:
    is_kept = ~np.isin(np.arange(len(candidate.predictions)), scatter.outliers)

    def residuals(predictions: Array) -> tuple[Array, Array]:
        errors, slopes = scatter.scale.residuals(predictions)
        return errors * is_kept, slopes * is_kept

    start = candidate.tree["value"][curve.free]
    tree = candidate.tree.copy()
    tree["value"][curve.free] = fit_constants(curve, residuals, start, _STEPS, 0.01 / len(is_kept)).constants
    return attrs.evolve(candidate, tree=tree)


def _rounded(value: float, digits: int) -> float:
    """With more digits if it would come to look exact, like a whole number or a half."""
    for more in range(digits, 18):
        if not (2 * (short := float(f"{value:.{more}g}"))).is_integer() or abs(short) >= 1e6:
            return short
    return value


def _shortened(candidate: Candidate) -> Candidate:
    values, scatter = candidate.tree["value"][candidate.fitted].tolist(), candidate.scatter
    for digits in range(2, 16):
        shorter = _with_values(candidate, np.array([_rounded(each, digits) for each in values]))
        if scatter_of(scatter.scale, shorter.predictions).nats < scatter.nats + _NATS_FOR_ROUNDING:
            return shorter
    return candidate


def refit_to_noise(candidate: Candidate) -> Candidate:
    """The fit may change which rows are outliers, or even the kind of noise, so it may take a few rounds."""
    if not len(candidate.fitted) or not math.isfinite(candidate.scatter.nats):
        return candidate
    data = candidate.data
    curve = Curve(Formula(candidate.tree, (), None, data.vocabulary), data.inputs, candidate.fitted)
    for _ in range(_ROUNDS):
        before = candidate.scatter
        candidate = _fitted_under(candidate, curve, before)
        if before.scale is candidate.scatter.scale and np.array_equal(before.outliers, candidate.scatter.outliers):
            break
    return _shortened(attrs.evolve(candidate, tree=conventional(candidate.tree, data.has_sub)))

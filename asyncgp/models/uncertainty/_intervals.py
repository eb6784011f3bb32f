"""Prediction intervals. A new target is a mixture of Student's t, with a part for the best formula and each rival."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_real
from asyncgp._support._pickling import gains_defaults
from asyncgp.problems.regression.constraints._declaring import Within
from asyncgp.trees.formulas._formula import Formula

NOISE_POWERS = {"even": 0.0, "counts": 0.5, "proportional": 1.0}  # of the value, by which the deviation grows
_STEP = 1e-3  # of a standard error, for a slope
_BISECTIONS = 24


def with_constants(formula: Formula, positions: Array, values: Array) -> Formula:
    tree = formula._tree.copy()
    tree["value"][positions] = values
    return Formula(tree, formula.variables, None, formula._vocabulary)


@attrs.frozen(eq=False)
class Explanation:
    """One formula that may be the truth, and how far off it may then be."""

    formula: Formula
    weight: float
    deviation: float  # of the noise, as in `Noise`
    degrees_of_freedom: int
    positions: Array  # of its fitted constants in its tree
    directions: Array  # as rows: independent changes of those constants, each of one standard error

    def values(self, X: Array) -> Array:
        """NaN on a row where it is not finite, or lacks an input."""
        values = self.formula.predict(X)
        has_gap = np.isnan(X[:, np.isin(self.formula.variables, self.formula.used_variables)]).any(axis=1)
        return np.where(np.isfinite(values) & ~has_gap, values, np.nan)

    def standard_errors(self, X: Array) -> Array:
        """Of its value on each row, by the delta method."""
        constants, errors = self.formula._tree["value"][self.positions], np.zeros(len(X))
        for step in _STEP * self.directions:
            up, down = (with_constants(self.formula, self.positions, constants + each) for each in (step, -step))
            errors = np.hypot(errors, np.nan_to_num(up.predict(X) - down.predict(X)) / (2 * _STEP))
        return errors


@gains_defaults
@attrs.frozen(eq=False)
class Predictive:
    """What a model knows about new targets, beyond its formula's value."""

    explanations: Sequence[Explanation]  # the best formula's first
    kind: str  # of the noise
    lift: float = 0.0  # added to a count before its root is taken
    outlier_share: float = 0.0
    # From a long table: the sizes that errors kept within, in deviations, each beside its share of the rows.
    tails: Sequence[Sequence[float]] = ()
    limits: Sequence[Within] = ()  # that no target passes

    @property
    def variables(self) -> tuple[str, ...]:
        """Those that an interval needs."""
        return tuple(dict.fromkeys(name for each in self.explanations for name in each.formula.used_variables))

    def _reach(self, values: Array, step: Array) -> Array:
        """How far a value moves for a step on the scale on which its noise is even."""
        if self.kind == "proportional":
            return np.asarray(values * np.expm1(step * np.sign(values)))
        if self.kind == "counts":
            lifted = abs(values) + self.lift
            return np.asarray(np.maximum(np.sqrt(lifted) + step / 2, np.sqrt(self.lift)) ** 2 - lifted)
        return step

    def _noise_quantile(self, level: float, student: float) -> float:
        from scipy.special import ndtri

        if not self.tails:
            return student
        shares, sizes = np.transpose(self.tails)
        normal, wanted = ndtri(0.5 + shares / 2), ndtri(0.5 + level / 2)
        return float(student * np.interp(wanted, normal, sizes / normal))

    def _part(self, each: Explanation, X: Array, level: float) -> "_Part":
        from scipy.special import stdtrit

        student = stdtrit(each.degrees_of_freedom, 0.5 + level / 2)
        values, errors = each.values(X), each.standard_errors(X)
        # An error that is small beside the value is as skewed as the noise. The rest of it may change the sign.
        skewed = np.minimum(errors, abs(values) / 2)
        on_even_scale = np.nan_to_num(skewed / (abs(values) + self.lift) ** NOISE_POWERS[self.kind])
        step = np.hypot(each.deviation * self._noise_quantile(level, student), student * on_even_scale)
        rest = student * np.sqrt(errors - skewed) * np.sqrt(errors + skewed) + 4 * np.spacing(abs(values))
        below, above = (np.hypot(self._reach(values, side * step), rest) for side in (-1, 1))
        weights = each.weight * np.isfinite(values + above)
        return _Part(weights, values, below, above, student, each.degrees_of_freedom)

    def within_limits(self, X: Array, low: Array, high: Array) -> tuple[Array, Array]:
        """The bounds, cut off at each limit on the rows that it covers and where the best formula keeps it."""
        best = self.explanations[0]
        for limit in self.limits:
            ends = -np.inf if limit.low is None else limit.low, np.inf if limit.high is None else limit.high
            applies = (values := best.values(X)) == values.clip(*ends)
            for name, (first, last) in limit.over.items():
                column = X[:, best.formula.variables.index(name)]
                applies &= ~((column < first) | (column > last))
            low, high = (np.where(applies, each.clip(*ends), each) for each in (low, high))
        return low, high

    @np.errstate(all="ignore")
    def interval(self, X: Array, level: float) -> tuple[Array, Array]:
        """NaN where the best formula has no value, and infinite if it has a constant for each row."""
        check_real("level", level, 0, 1)
        if level in (0, 1):
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level}")
        best = self.explanations[0].values(X)
        if not self.explanations[0].degrees_of_freedom:
            return self.within_limits(X, best - np.inf, best + np.inf)
        # New outliers will fall outside, so the other rows get fewer of the misses, though at least half.
        level = min(level / (1 - self.outlier_share), 0.5 + level / 2)
        parts = [self._part(each, X, level) for each in self.explanations if each.degrees_of_freedom]
        low = _quantile(parts, 0.5 - level / 2, [each.values - each.below for each in parts])
        high = _quantile(parts, 0.5 + level / 2, [each.values + each.above for each in parts])
        return self.within_limits(X, np.minimum(low, best), np.maximum(high, best))


class _Part(NamedTuple):
    """One explanation's t for each row, with a scale on either side that puts `student` at its interval's end."""

    weights: Array
    values: Array
    below: Array
    above: Array
    student: float
    degrees_of_freedom: int

    def weight_under(self, bounds: Array) -> Array:
        from scipy.special import stdtr

        distances = (bounds - self.values) / np.where(bounds < self.values, self.below, self.above)
        return np.asarray(self.weights * np.nan_to_num(stdtr(self.degrees_of_freedom, self.student * distances)))


def _quantile(parts: Sequence[_Part], share: float, own: Sequence[Array]) -> Array:
    """The mixture's, which lies among its parts' `own`."""
    if len(parts) == 1:
        return own[0]
    ends = np.where([each.weights > 0 for each in parts], own, own[0])
    wanted = share * sum(each.weights for each in parts)
    # Halving goes by orders of magnitude at first, since one rival may be wild on a row.
    unit = parts[0].above
    low, high = (np.arcsinh((each - own[0]) / unit) for each in (ends.min(axis=0), ends.max(axis=0)))
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        is_short = sum(each.weight_under(own[0] + unit * np.sinh(middle)) for each in parts) < wanted
        low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
    return np.asarray(own[0] + np.nan_to_num(unit * np.sinh(middle)))

"""A problem's constraints, checked against its inputs, each with the region over which it holds."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._checks import unknown
from asyncgp._support._text import listed, shortened
from asyncgp.problems.regression.additive._inputs import Inputs
from asyncgp.problems.regression.constraints._declaring import Constraint, NotInside, Through, Trend, Within
from asyncgp.trees._vocabulary import Vocabulary

_MARGIN = 0.1
_TOLERANCE = 1e-12  # as a share of the largest target


class Claim(NamedTuple):
    """Over `region`, the derivative of this order along `column` lies from `low` to `high`. Order 0 is the value."""

    source: Constraint
    region: Array  # a low and a high end for each input
    low: float
    high: float
    order: int = 0
    column: int = -1

    def sides(self) -> list[tuple[int, float]]:
        """Each limit as (sign, least): the derivative times the sign is at least that."""
        return [(sign, least) for sign, least in ((1, self.low), (-1, -self.high)) if least > -math.inf]


def _usual_region(X: Array, is_switch: Array) -> Array:
    low, high = X.min(axis=0), X.max(axis=0)
    margin = (_MARGIN * high - _MARGIN * low) * ~is_switch
    lower = np.where(low >= 0, np.maximum(low - margin, low / 2), low - margin)
    upper = np.where(high <= 0, np.minimum(high + margin, high / 2), high + margin)
    return np.stack([lower, upper], axis=1)


def _claim_of(constraint: Trend | Within | Through, variables: Sequence[str], usual: Array, points: Any) -> Claim:
    def column_of(name: str) -> int:
        if name not in variables:
            raise ValueError(f"{shortened(str(constraint), 200)} names an {unknown('input', name, variables)}")
        return variables.index(name)

    region, ranges = usual.copy(), dict(constraint.over)
    if isinstance(constraint, Through):
        ranges |= {name: (value, value) for name, value in constraint.point.items()}
    if isinstance(constraint, Trend):
        # A trend reaches as far as any point that the formula must pass through.
        ends = [*usual[column_of(constraint.input)], *(at[constraint.input] for at in points if constraint.input in at)]
        ranges.setdefault(constraint.input, (min(ends), max(ends)))
    for name, pair in ranges.items():
        region[column_of(name)] = pair
    if isinstance(constraint, Through):
        return Claim(constraint, region, constraint.value, constraint.value)
    if isinstance(constraint, Within):
        low, high = constraint.low, constraint.high
        return Claim(constraint, region, -math.inf if low is None else low, math.inf if high is None else high)
    if np.ptp(region[column := column_of(constraint.input)]) == 0:
        raise ValueError(f"{constraint} needs over=(low, high), because {constraint.input!r} has only one value")
    low, high = (0.0, math.inf) if constraint.sign > 0 else (-math.inf, 0.0)
    return Claim(constraint, region, low, high, constraint.order, column)


def _common(*claims: Claim) -> Array:
    """By input: the width that their regions share, which is negative if they are apart."""
    regions = np.array([each.region for each in claims])
    return np.asarray(regions[..., 1].min(axis=0) - regions[..., 0].max(axis=0))


def _runs_against(trend: Claim, first: Claim, second: Claim) -> bool:
    """Whether the limits on the value at two places along the trend's input leave it no way to go its way."""
    if trend.order != 1 or first.order or second.order or min(*_common(trend, first), *_common(trend, second)) < 0:
        return False
    is_in_line = (np.delete(_common(trend, first, second), trend.column) >= 0).all()
    comes_first = first.region[trend.column, 0] <= second.region[trend.column, 1]
    return bool(is_in_line and comes_first and (first.low > second.high if trend.low == 0 else first.high < second.low))


def _check_agreement(claims: Sequence[Claim]) -> None:
    for one, other in itertools.combinations(claims, 2):
        if (one.order, one.column) != (other.order, other.column) or (shared := _common(one, other)).min() < 0:
            continue
        if one.order == 0 and max(one.low, other.low) > min(one.high, other.high):
            raise ValueError(f"{one.source} and {other.source} contradict each other: no value suits both")
        if one.order == 1 and one.low != other.low and shared[one.column] > 0:
            raise ValueError(
                f"{one.source} and {other.source} contradict each other where their ranges overlap; "
                "give each its own range with over=, or leave that input out"
            )
    for trend, first, second in itertools.product([each for each in claims if each.order == 1], claims, claims):
        if _runs_against(trend, first, second):
            raise ValueError(f"{first.source} and {second.source} together contradict {trend.source}")


@attrs.frozen(eq=False)
class Rules:
    """What every formula of one problem must keep to. It holds no compiled code, so it can be sent to a worker."""

    constraints: tuple[Constraint, ...]
    claims: tuple[Claim, ...]
    variables: tuple[str, ...]
    vocabulary: Vocabulary
    is_switch: Array  # by input: it is only ever 0 or 1
    sources: Array  # by input: the first of its category's indicators, or else itself
    usual: Array  # by input: the range over which a constraint holds if it names none
    tolerance: float  # by which a value may miss, for rounding's sake
    is_anchored: bool = True  # the search's fits pass through any given points; otherwise they need only come near
    whole: Array | None = None
    inputs: tuple[Array, ...] | None = None

    @classmethod
    def of(
        cls, constraints: Any, X: Array, variables: Sequence[str], vocabulary: Vocabulary, targets: Array
    ) -> "Rules | None":
        """None if there are no constraints. Rules that were made for more of the same table stay as they are."""
        if constraints is None or isinstance(constraints, Rules):
            return constraints
        is_list = isinstance(constraints, Iterable) and not isinstance(constraints, str)
        given = tuple(constraints) if is_list else (constraints,)
        for each in given:
            if not isinstance(each, Constraint):
                raise TypeError(f"constraints must be a list such as [gp.Increasing('x0')], but it has {each!r}")
            for name in (*each.inner, *each.outer) if isinstance(each, NotInside) else ():
                vocabulary.opcode(name)
        if not given:
            return None
        is_switch, sources = ((X == 0) | (X == 1)).all(axis=0), np.arange(X.shape[1])
        for category in Inputs.of(X, variables).categories:
            sources[list(category.columns)] = category.columns[0]
        usual, points = _usual_region(X, is_switch), [each.point for each in given if isinstance(each, Through)]
        shapes = [each for each in given if isinstance(each, Trend | Within | Through)]
        claims = tuple(_claim_of(each, variables, usual, points) for each in shapes)
        _check_agreement(claims)
        tolerance = _TOLERANCE * (float(abs(targets).max()) or 1.0)
        return cls(given, claims, tuple(variables), vocabulary, is_switch, sources, usual, tolerance)

    def behind(self, whole: Array, inputs: Sequence[Array]) -> "Rules":
        """For a search whose trees are only part of the formula, and have other variables.

        whole: the formula, in which the variable `HOLE` stands for the search's tree.
        inputs: each of that tree's variables, as a tree of the problem's own.
        """
        return attrs.evolve(self, whole=whole, inputs=tuple(inputs))

    def only(self, constraint: Constraint) -> "Rules":
        claims = tuple(each for each in self.claims if each.source is constraint)
        return attrs.evolve(self, constraints=(constraint,), claims=claims)

    def with_wider_limits(self) -> "Rules":
        """Each `Within` is eased by a tenth of the largest target."""
        ease = _MARGIN * self.tolerance / _TOLERANCE
        claims = (
            each._replace(low=each.low - ease, high=each.high + ease) if isinstance(each.source, Within) else each
            for each in self.claims
        )
        return attrs.evolve(self, claims=tuple(claims))

    @property
    def limits(self) -> tuple[float, float]:
        """The tightest that any `Within` sets."""
        claims = [each for each in self.claims if isinstance(each.source, Within)]
        return max([-math.inf, *(each.low for each in claims)]), min([math.inf, *(each.high for each in claims)])

    def nearest_level(self, value: float) -> float:
        """The constant nearest to `value` that keeps the limits, if any does."""
        for claim in self.claims:
            value = min(max(value, claim.low), claim.high) if claim.order == 0 else value
        return float(value)

    def usual_ranges(self, names: Iterable[str]) -> str:
        """In words, for those of these inputs that are amounts, and for which some constraint names no range."""
        columns = [self.variables.index(name) for name in names if name in self.variables]
        return listed(
            f"{self.variables[column]} from {self.usual[column, 0]:.4g} to {self.usual[column, 1]:.4g}"
            for column in columns
            if not self.is_switch[column]
            and any(np.array_equal(claim.region[column], self.usual[column]) for claim in self.claims)
        )

    def identity(self) -> dict[str, Any]:
        regions = [self.usual, *(claim.region for claim in self.claims)]
        return {"constraints": list(map(repr, self.constraints)), "ranges of the constraints": np.array(regions)}

    def __str__(self) -> str:
        return ", ".join(map(repr, self.constraints))

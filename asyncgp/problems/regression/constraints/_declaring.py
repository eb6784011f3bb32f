"""The constraints that users can state."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import attrs

from asyncgp._support._checks import check_real, real, whole

Ranges = Mapping[str, tuple[float, float]]


def _check_name(_: Any, field: Any, name: Any) -> None:
    if not isinstance(name, str):
        raise TypeError(f"a constraint needs the name of an input, such as 'x0' for an array's first, not {name!r}")


def _ranges(over: Any) -> dict[str, tuple[float, float]]:
    if not isinstance(over, Mapping | None):
        raise TypeError(f"over must be a dict of ranges by input, such as {{'m': (0, 10)}}, not {over!r}")
    ranges = {}
    for name, ends in (over or {}).items():
        _check_name(None, None, name)
        if isinstance(ends, str) or not isinstance(ends, Iterable) or len(pair := tuple(ends)) != 2:
            raise TypeError(f"the range of {name!r} must be a pair (low, high), not {ends!r}")
        check_real(f"the low end of {name!r}", pair[0])
        check_real(f"the high end of {name!r}", pair[1], float(pair[0]))
        ranges[name] = float(pair[0]), float(pair[1])
    return ranges


class Constraint:
    """Something that every formula must keep to. A problem takes a list of them as `constraints`."""

    def __repr__(self) -> str:
        fields: dict[str, Any] = attrs.asdict(self, recurse=False)  # type: ignore[arg-type]
        over = fields.pop("over", None)
        return f"{type(self).__name__}({', '.join([*map(repr, fields.values()), *[f'over={over}'] * bool(over)])})"


@attrs.frozen(repr=False, init=False)
class Trend(Constraint):
    """A derivative along one input keeps its sign."""

    order: ClassVar[int]
    sign: ClassVar[int]
    input: str = attrs.field(validator=_check_name)
    over: Ranges = attrs.field(converter=_ranges, hash=False)

    def __init__(self, input: str, *, over: Ranges | tuple[float, float] | None = None) -> None:
        _check_name(None, None, input)
        self.__attrs_init__(input, over if isinstance(over, Mapping | None) else {input: over})
        if input in self.over and self.over[input][0] == self.over[input][1]:
            raise ValueError(f"{self} says nothing, because the range of {input!r} has no width")


class Increasing(Trend):
    """The prediction never falls as this input rises, whatever the other inputs are.

    over: where that holds, as (low, high) for this input, or a dict of such ranges by input. An input without one
        has the range of its data, a tenth wider each way, but at most halfway to zero if it has only one sign.
    """

    order, sign = 1, 1


class Decreasing(Trend):
    """The prediction never rises as this input rises. `over` is as for `Increasing`."""

    order, sign = 1, -1


class Convex(Trend):
    """The prediction's slope along this input never falls. `over` is as for `Increasing`."""

    order, sign = 2, 1


class Concave(Trend):
    """The prediction's slope along this input never rises. `over` is as for `Increasing`."""

    order, sign = 2, -1


def _low_limit(limit: float | None) -> float | None:
    return None if limit == -math.inf else limit


def _high_limit(limit: float | None) -> float | None:
    return None if limit == math.inf else limit


@attrs.frozen(repr=False)
class Within(Constraint):
    """The prediction lies between these limits, either of which may be None. `over` is a dict of ranges by input."""

    low: float | None = attrs.field(default=None, converter=_low_limit)
    high: float | None = attrs.field(default=None, converter=_high_limit)
    over: Ranges = attrs.field(default=None, converter=_ranges, kw_only=True, hash=False)

    def __attrs_post_init__(self) -> None:
        if self.low is None and self.high is None:
            raise ValueError("Within needs a low limit, a high limit or both")
        if self.low is not None:
            check_real("Within's low limit", self.low)
        if self.high is not None:
            check_real("Within's high limit", self.high, -math.inf if self.low is None else self.low)


def _point(point: Any) -> dict[str, float]:
    if not isinstance(point, Mapping) or not point:
        raise TypeError(f"Through needs a dict of values by input, such as {{'m': 0}}, not {point!r}")
    for name, value in point.items():
        _check_name(None, None, name)
        check_real(f"Through's {name!r}", value)
    return dict(point)


@attrs.frozen(repr=False)
class Through(Constraint):
    """The prediction is `value` at `point`, a dict of values by input, whatever the inputs that it leaves out are.

    over: a dict of ranges for those other inputs.
    """

    point: Mapping[str, float] = attrs.field(converter=_point, hash=False)
    value: float = attrs.field(validator=real())
    over: Ranges = attrs.field(default=None, converter=_ranges, kw_only=True, hash=False)


@attrs.frozen(repr=False)
class MaxInputs(Constraint):
    """A formula uses at most this many inputs. A category counts once."""

    count: int = attrs.field(validator=whole(1))


@attrs.frozen(repr=False)
class MaxConstants(Constraint):
    """A formula has at most this many fitted constants. Whole numbers and halves up to 5 do not count."""

    count: int = attrs.field(validator=whole(0))


def _functions(names: Any) -> tuple[str, ...]:
    listed = tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)
    if not listed or not all(isinstance(name, str) for name in listed):
        raise TypeError(f"NotInside needs a primitive's name or a list of names, not {names!r}")
    return listed


@attrs.frozen(repr=False)
class NotInside(Constraint):
    """No `inner` function stands anywhere in the arguments of an `outer` one. Each is a name or a list of names."""

    inner: tuple[str, ...] = attrs.field(converter=_functions)
    outer: tuple[str, ...] = attrs.field(converter=_functions)


KINDS = (Increasing, Decreasing, Convex, Concave, Within, Through, MaxInputs, MaxConstants, NotInside)

"""What a user knows of a formula before any fit."""

import math
from collections.abc import Mapping
from typing import Any

import attrs

from asyncgp._support._checks import check_real


def _by_name(what: str, given: Any) -> dict[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise TypeError(f"{what} must be a dict by the constants' names, not {given!r}")
    return dict(given)


def _numbers(what: str, given: Any) -> dict[str, float]:
    for name, value in (values := _by_name(what, given)).items():
        check_real(f"{what}[{name!r}]", value)
    return {name: float(value) for name, value in values.items()}


def _starts(given: Any) -> dict[str, float]:
    return _numbers("start", given)


def _fixed_values(given: Any) -> dict[str, float]:
    return _numbers("fixed", given)


def _limits(name: str, pair: Any) -> tuple[float | None, float | None]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(f"bounds[{name!r}] must be a pair (low, high), with None for no bound, not {pair!r}")
    low, high = (None if each == endless else each for each, endless in zip(pair, (-math.inf, math.inf), strict=True))
    for each in (low, high):
        if each is not None:
            check_real(f"each of bounds[{name!r}]", each)
    if low is not None and high is not None and low >= high:
        raise ValueError(f"bounds[{name!r}] must have its low below its high, not {pair!r}; fixed= gives one value")
    return None if low is None else float(low), None if high is None else float(high)


def _bounds(given: Any) -> dict[str, tuple[float | None, float | None]]:
    return {name: _limits(name, pair) for name, pair in _by_name("bounds", given).items()}


@attrs.frozen(repr=False)
class Form:
    """A formula with named constants to fit, and perhaps unknown functions to search for.

    text: such as "Vm*conc/(K + conc)" or "Dose*f(Time) + c". A name that is no column's is a constant. An unknown
        function is named by one letter, which digits or a suffix such as `_drag` may follow. Numbers stay as written.
    start: a first guess for any of the constants. None is needed. A guess decides between fits that are equally good.
    bounds: a pair (low, high) for any of the constants, with None for no bound.
    fixed: a value for any constant that is not to be fitted.
    """

    text: str
    start: Mapping[str, float] = attrs.field(default=None, kw_only=True, hash=False, converter=_starts)
    bounds: Mapping[str, tuple[float | None, float | None]] = attrs.field(
        default=None, kw_only=True, hash=False, converter=_bounds
    )
    fixed: Mapping[str, float] = attrs.field(default=None, kw_only=True, hash=False, converter=_fixed_values)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise TypeError(f"a form must be text, such as 'a*x**b', or a Form, not {self.text!r}")
        if both := self.start.keys() & self.fixed.keys():
            raise ValueError(f"{min(both)!r} is fixed, so it cannot have a start too")
        for name, value in {**self.start, **self.fixed}.items():
            low, high = self._range_of(name)
            if not low <= value <= high:
                raise ValueError(f"{name} = {value:g} lies outside its bounds, {low:g} to {high:g}")

    def _range_of(self, name: str) -> tuple[float, float]:
        low, high = self.bounds.get(name, (None, None))
        return -math.inf if low is None else low, math.inf if high is None else high

    @property
    def _declared(self) -> dict[str, str]:
        """The names that are said to be constants, each with a setting that says so."""
        return {name: setting for setting in ("start", "bounds", "fixed") for name in getattr(self, setting)}

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        given = [f"{name}={value!r}" for name in ("start", "bounds", "fixed") if (value := getattr(self, name))]
        return f"Form({', '.join([repr(self.text), *given])})"


def as_form(form: Form | str) -> Form:
    return form if isinstance(form, Form) else Form(form)

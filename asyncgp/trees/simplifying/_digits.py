"""Constants that are simple or short."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from asyncgp._jit._compile import kernel, subroutine

_LARGEST_SIMPLE = 5.0
_FARTHEST_POWER = 290


def _powers_of_ten() -> Any:
    """Each as the sum of two floats, since most have no float of their own."""
    exact = [Fraction(10) ** power for power in range(-_FARTHEST_POWER, _FARTHEST_POWER + 1)]
    return np.array([(float(each), float(each - Fraction(float(each)))) for each in exact])


_POWERS_OF_TEN = _powers_of_ten()


@intrinsic
def _fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    return types.float64(a, b, c), lambda context, builder, _, arguments: builder.fma(*arguments)


@kernel
def nearest_simple(value: float) -> float:
    """The nearest small whole number or half, other than 0."""
    return math.copysign(min(max(0.5, np.rint(2.0 * abs(value)) / 2.0), _LARGEST_SIMPLE), value)


@kernel
def is_simple(value: float) -> bool:
    return value == nearest_simple(value)


@subroutine
def to_digits(value: float, digits: int) -> float:
    """The float nearest to `value` rounded to this many significant decimal digits."""
    if not 1e-270 < abs(value) < 1e270:
        return value
    power = _FARTHEST_POWER + math.floor(math.log10(abs(value))) + 1 - digits
    whole = np.rint(value / _POWERS_OF_TEN[power, 0])
    return _fused(whole, _POWERS_OF_TEN[power, 0], whole * _POWERS_OF_TEN[power, 1])

"""Elementary functions on `Lanes`: reduce the argument to a short range, then sum a short series.

numba's own are scalar calls, some ten times slower. docs/reference/numbers.md states the errors.
"""

import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from asyncgp.trees.simd._lanes import DOUBLE, Lanes, Precision, out_of_line

_PI = Fraction("3.1415926535897932384626433832795028841971693993751058209749445923")
_LN2 = Fraction("0.69314718055994530941723212145817656807550013436026")


def _in_pieces(function: Callable[..., Lanes]) -> Callable[..., Lanes]:
    """Works through a block a few registers at a time, since a series on all eight would spill."""

    @functools.wraps(function)
    def piecewise(x: Lanes, *options: Any) -> Lanes:
        if x.value.type.count <= 2 * x.precision.register_lanes:
            return function(x, *options)
        halves = (each.halves() if isinstance(each, Lanes) else (each, each) for each in (x, *options))
        low, high = zip(*halves, strict=True)
        return piecewise(*low).joined(piecewise(*high))

    return piecewise


def _series(x: Lanes, taylor: Callable[[int], float], low: float, high: float, terms: tuple[int, int]) -> Lanes:
    """A power series on [low, high], economised to `terms` coefficients (in single and double precision)."""
    count = terms[x.precision is DOUBLE]
    full = np.polynomial.Polynomial([taylor(power) for power in range(count + 12)])
    dropped = full.convert(kind=np.polynomial.Chebyshev, domain=[low, high])
    dropped.coef[:count] = 0
    # Subtracting the small tail, not converting the rest back, keeps the leading terms free of rounding.
    *lower, highest = (full - dropped.convert(kind=np.polynomial.Polynomial)).coef[:count]
    total = x.like(float(highest))
    for coefficient in reversed(lower):
        total = total.fma(x, float(coefficient))
    return total


def _less_multiple(x: Lanes, times: Lanes, constant: Fraction) -> Lanes:
    """`x - times * constant`, with the constant held to twice the precision."""
    leading = float(x.precision.dtype.type(constant))
    return times.fma(-float(constant - Fraction(leading)), times.fma(-leading, x))


def _rounder(precision: Precision) -> float:
    """Adding this rounds to a whole number, and leaves that number in the lowest bits."""
    return 1.5 * 2.0**precision.fraction_bits


def _bits_of(number: float, precision: Precision) -> int:
    return int(np.array(number, precision.dtype).view(f"u{precision.dtype.itemsize}"))


def _exp_parts(x: Lanes, lowest: float, highest: float, shift: int = 0) -> tuple[Lanes, Lanes]:
    """A power of two and a small number, with exp(x) * 2**shift = power * (1 + small)."""
    precision = x.precision
    x = x.at_least(lowest).at_most(highest)
    rounder = _rounder(precision) + precision.exponent_bias + shift
    rounded = x.fma(float(1 / _LN2), rounder)
    rest = _less_multiple(x, rounded - rounder, _LN2)
    curve = _series(rest, lambda n: 1 / math.factorial(n + 2), -0.347, 0.347, (5, 11))
    return (rounded.bits() << precision.fraction_bits).reals(), (rest * rest).fma(curve, rest)


@out_of_line
@_in_pieces
def exp(x: Lanes) -> Lanes:
    if x.precision is not DOUBLE:
        # At these limits the power's bits spell zero and infinity.
        power, small = _exp_parts(x, -88.0, 88.7)
        return power * (small + 1.0)
    # Scaling in two steps reaches the subnormal numbers and the very largest.
    scale = (x < 0.0).choose(x.like(2.0**-64), 2.0)
    low_power, small = _exp_parts(x, -746.0, 710.0, 64)
    high_power, _ = _exp_parts(x, -746.0, 710.0, -1)
    return (x < 0.0).choose(low_power, high_power) * (small + 1.0) * scale


@_in_pieces
def expm1(x: Lanes) -> Lanes:
    """exp(x) - 1, for x up to 80."""
    power, small = _exp_parts(x, -80.0, 80.0)
    return power.fma(small, power - 1.0)


@out_of_line
def tanh(x: Lanes) -> Lanes:
    grown = expm1(x + x)
    return (grown / (grown + 2.0)).with_sign_of(x)  # which keeps the sign of a zero


def _log_parts(x: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """x is `mantissa * 2**exponent`, and the mantissa's logarithm is `2 * ratio + curve * ratio**3`."""
    precision = x.precision
    root_half = _bits_of(math.sqrt(0.5), precision)
    # The offset moves the exponent's step to the square root of two, so the mantissa lies around one.
    shifted = x.bits() + (_bits_of(1.0, precision) - root_half)
    mantissa = ((shifted & (2**precision.fraction_bits - 1)) + root_half).reals()
    rounder = _rounder(precision)
    biased = ((shifted >> precision.fraction_bits) + _bits_of(rounder, precision)).reals()
    exponent = biased - (rounder + precision.exponent_bias)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    curve = _series(ratio * ratio, lambda n: 2 / (2 * n + 3), 0.0, 0.0295, (3, 8))
    return exponent, mantissa, ratio, curve


@_in_pieces
def _log_of_normal(x: Lanes) -> Lanes:
    exponent, _, ratio, curve = _log_parts(x)
    return exponent.fma(float(_LN2), ratio * (ratio * ratio).fma(curve, 2.0))


@out_of_line
@_in_pieces
def _log_of_any(x: Lanes) -> Lanes:
    subnormal = x < float(np.finfo(x.precision.dtype).tiny)
    value = _log_of_normal(subnormal.choose(x * 2.0**64, x)) - subnormal.choose(x.like(float(64 * _LN2)), 0.0)
    return (x > 0.0).choose((x < np.inf).choose(value, x), x.equals(0.0).choose(x.like(-np.inf), np.nan))


@out_of_line
def _log_of_signed(x: Lanes) -> Lanes:
    """Negative arguments and NaN are common in a search, so they are spared the work that rarer ones need."""
    positive = (x >= 0.0).choose(x, 1.0)
    return x.branch(
        _any_abnormal(positive), lambda: _log_of_any(x), lambda: (x >= 0.0).choose(_log_of_normal(x), np.nan)
    )


def _any_abnormal(x: Lanes) -> Any:
    smallest, infinity = (_bits_of(limit, x.precision) for limit in (np.finfo(x.precision.dtype).tiny, np.inf))
    return (x.bits() - smallest).any_at_least(infinity - smallest)


@out_of_line
def log(x: Lanes) -> Lanes:
    return x.branch(_any_abnormal(x), lambda: _log_of_signed(x), lambda: _log_of_normal(x))


@_in_pieces
def _wave(x: Lanes, cosine: bool) -> Lanes:
    rounder = _rounder(x.precision)
    if cosine:
        rounded = x.fma(float(1 / _PI), 0.5) + rounder
        half_turns = rounded - rounder - 0.5
    else:
        rounded = x.fma(float(1 / _PI), rounder)
        half_turns = rounded - rounder
    rest = _less_multiple(x, half_turns, _PI)
    square = rest * rest
    curve = _series(square, lambda n: -((-1) ** n) / math.factorial(2 * n + 3), 0.0, 2.5, (4, 9))
    sign = rounded.bits() << (x.precision.bits - 1)
    return ((rest * square.fma(curve, 1.0)).bits() ^ sign).reals()


@_in_pieces
def _within_a_turn(x: Lanes) -> Lanes:
    """Any float32 angle less its whole turns. Its product with each 28 bits of 1 / 2 pi is exact in float64."""
    wide, rest = x.widened(), 1 / (2 * _PI)
    turns = wide.like(0.0)
    for piece in range(1, 7):
        leading = Fraction(int(rest * 2 ** (28 * piece)), 2 ** (28 * piece))
        rest -= leading
        product = wide * float(leading)
        turns = turns + (product - product.floor())
    return ((turns - (turns + 0.5).floor()) * (2 * math.pi)).narrowed(x.precision)


def _periodic(x: Lanes, name: str) -> Lanes:
    # Past this limit two terms of pi no longer place the argument within its period.
    limit = 2.0**40 if x.precision is DOUBLE else 2.0**17

    def wave_of_any() -> Lanes:
        if x.precision is DOUBLE:
            return x.from_libm(name, where=(abs(x) < limit).choose(_wave(x, name == "cos"), np.nan))
        return _wave((abs(x) < limit).choose(x, _within_a_turn(x)), name == "cos")

    return x.branch(abs(x).any_above(limit), wave_of_any, lambda: _wave(x, name == "cos"))


@out_of_line
def sin(x: Lanes) -> Lanes:
    return _periodic(x, "sin")


@out_of_line
def cos(x: Lanes) -> Lanes:
    return _periodic(x, "cos")


@out_of_line
@_in_pieces
def atan(x: Lanes) -> Lanes:
    size = abs(x)
    middle, large = size > math.tan(math.pi / 8), size > math.tan(3 * math.pi / 8)
    base = large.choose(math.pi / 2, middle.choose(x.like(math.pi / 4), 0.0))
    rest = large.choose(-1.0, middle.choose(size - 1.0, size)) / large.choose(size, middle.choose(size + 1.0, 1.0))
    curve = _series(rest * rest, lambda n: -((-1) ** n) / (2 * n + 3), 0.0, 0.172, (5, 11))
    return (base + (rest * rest * rest).fma(curve, rest)).with_sign_of(x)


@out_of_line
def asin(x: Lanes) -> Lanes:
    return atan(x / ((1.0 - x) * (1.0 + x)).sqrt())


@out_of_line
def acos(x: Lanes) -> Lanes:
    return 2.0 * atan(((1.0 - x) / (1.0 + x)).sqrt())


def _long_log(x: Lanes) -> tuple[Lanes, Lanes]:
    """The logarithm of a normal float64, as a sum of two, since a power multiplies its error."""
    exponent, mantissa, ratio, curve = _log_parts(x)
    twice, excess = ratio + ratio, mantissa - 1.0
    lost_in_ratio = (-ratio).fma(excess, excess - twice) * (1.0 - ratio)
    short_ln2 = Fraction(round(_LN2 * 2**40), 2**40)  # so that any exponent times it is exact
    whole = exponent * float(short_ln2)
    high = whole + twice
    low = (ratio * ratio * ratio).fma(curve, exponent.fma(float(_LN2 - short_ln2), lost_in_ratio))
    low += twice - (high - whole)
    total = high + low
    return total, low - (total - high)


@_in_pieces
def _ordinary_power(base: Lanes, exponent: Lanes) -> Lanes:
    """In float64. NaN wherever it cannot be trusted."""
    size = abs(base)
    high, low = _long_log(size)
    product = exponent * high
    scale, small = _exp_parts(product, -700.0, 700.0)
    value = scale * (1.0 + (small + 1.0).fma(exponent.fma(low, exponent.fma(high, -product)), small))
    # 2**3 should be exactly 8, so a value within a few bits of a short number is in doubt.
    is_long = ((value.bits() + 4) & (2**14 - 1)) >= 9
    is_normal = size.at_least(float(np.finfo(float).tiny)).at_most(float(np.finfo(float).max)).equals(size)
    for is_safe in (is_long, is_normal, abs(product) < 700.0, abs(exponent) < 64.0):
        value = is_safe.choose(value, np.nan)
    return _with_sign_of_power(value, base, exponent, (base < 0.0).choose(np.nan, value))


def _with_sign_of_power(value: Lanes, base: Lanes, exponent: Lanes, if_fractional: Lanes) -> Lanes:
    half = exponent * 0.5
    signed = half.floor().equals(half).choose(value, value.with_sign_of(base))
    return exponent.floor().equals(exponent).choose(signed, if_fractional)


@out_of_line
def power(base: Lanes, exponent: Lanes) -> Lanes:
    if base.precision is DOUBLE:
        usual = _ordinary_power(base, exponent)
        in_doubt = usual.unordered(usual).any()
        return usual.branch(in_doubt, lambda: base.from_libm("pow", exponent, where=usual), lambda: usual)
    size = abs(base)
    value = size.equals(1.0).choose(1.0, exp(exponent * log(size)))
    fractional = (base > -np.inf).choose((base < 0.0).choose(np.nan, value), value)
    return exponent.equals(0.0).choose(1.0, _with_sign_of_power(value, base, exponent, fractional))

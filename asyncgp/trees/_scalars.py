"""IEEE arithmetic on Python floats. Python raises where IEEE gives NaN or infinity, and a test is cheaper than that.

A template holds its argument in `held`, and reads it back before anything else is worked out.
"""

import functools
import math
import operator
import sys


def _zero(sign: float) -> object:
    """Dividing by it gives infinity or NaN."""
    return type("Zero", (), {"__rtruediv__": staticmethod(functools.partial(operator.mul, sign * math.inf))})()


NAMES = {**vars(math), "zero": _zero(1.0), "minus_zero": _zero(-1.0)}

DIVIDE = "({} / ((held := {}) or (zero if copysign(1.0, held) > 0.0 else minus_zero)))"
SQRT = "(sqrt(held) if (held := {}) >= 0.0 else nan)"
EXP = f"(inf if (held := {{}}) > {math.log(sys.float_info.max)!r} else exp(held))"
LOG = "(log(held) if (held := {}) > 0.0 else nan if held else -inf)"


def periodic(name: str) -> str:
    return f"(nan if (held := {{}}) - held else {name}(held))"


def angle(name: str) -> str:
    return f"({name}(held) if -1.0 <= (held := {{}}) <= 1.0 else nan)"


def power(base: float, exponent: float) -> float:
    if base > 0.0:
        try:
            return math.pow(base, exponent)
        except OverflowError:
            return math.inf
    if base < 0.0 < exponent % 1.0 and base > -math.inf:
        return math.nan
    if not base and exponent < 0.0:
        return math.copysign(math.inf, base) if exponent % 2.0 == 1.0 else math.inf
    return math.pow(base, exponent)

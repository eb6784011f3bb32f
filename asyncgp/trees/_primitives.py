"""The built-in primitives. A new one is one entry at the end of `PRIMITIVES`.

It moves the opcodes of users' own primitives, which checkpoints hold, so it also needs a migration.
"""

import math
from collections.abc import Callable
from typing import Any

import attrs

from asyncgp.trees import _scalars as scalars
from asyncgp.trees.simd import _vector_math as vector
from asyncgp.trees.simd._lanes import Lanes

MOST_ARGUMENTS = 3

# How tightly an operator binds when printed.
SUM, PRODUCT, SIGN, POWER, ATOM = range(5)

_EFFORTS = dict.fromkeys(("add", "sub", "mul", "neg", "square", "abs", "min", "max", "ifgtz"), 1.0)
_EFFORTS |= {"div": 3.0, "pdiv": 3.0, "sqrt": 5.0, "psqrt": 5.0}


@attrs.frozen
class Operator:
    """One primitive: how it is computed, printed and given to sympy."""

    name: str
    arity: int
    compute: Callable[..., Lanes] | None  # None for a user's own
    # Takes the sympy module, then the arguments, so that sympy is imported only when asked for.
    symbolic: Callable[..., Any]
    # On Python floats: a function, or a template to write inline. Where it raises, `compute` is asked, slowly.
    scalar: Callable[..., float] | str
    symbol: str = ""
    binding: int = ATOM

    @property
    def effort(self) -> float:
        """Roughly how many additions take as long."""
        return 40.0 if self.compute is None else _EFFORTS.get(self.name, 10.0)


def _unless(s: Any, condition: Any, special: Any, usual: Any) -> Any:
    return s.Piecewise((special, condition), (usual, True))


def _compared(s: Any, value: Any, relation: str) -> Any:
    """With zero. Where sympy refuses a value as not real, `predict` has NaN, for which every comparison is false."""
    return s.false if value is s.nan or value.is_extended_real is False else s.Rel(value, 0, relation)


def _symbolic_power(s: Any, base: Any, exponent: Any) -> Any:
    if base == 0 and exponent.is_negative:
        return s.oo
    # sympy would work a tower of whole numbers out exactly, however long that took.
    return s.Pow(base, exponent, evaluate=not (base.is_number and exponent.is_number))


PRIMITIVES = (
    Operator("add", 2, lambda a, b: a + b, lambda s, a, b: a + b, "({} + {})", "+", SUM),
    Operator("sub", 2, lambda a, b: a - b, lambda s, a, b: a - b, "({} - {})", "-", SUM),
    Operator("mul", 2, lambda a, b: a * b, lambda s, a, b: a * b, "({} * {})", "*", PRODUCT),
    Operator("div", 2, lambda a, b: a / b, lambda s, a, b: a * s.oo if b == 0 else a / b, scalars.DIVIDE, "/", PRODUCT),
    Operator("neg", 1, lambda a: -a, lambda s, a: -a, "(-{})", "-", SIGN),
    Operator("square", 1, lambda a: a * a, lambda s, a: a**2, "((held := {}) * held)", "**2", POWER),
    Operator("pow", 2, vector.power, _symbolic_power, scalars.power, "**", POWER),
    Operator("abs", 1, abs, lambda s, a: s.Abs(a, evaluate=False), abs),
    Operator("sqrt", 1, Lanes.sqrt, lambda s, a: s.sqrt(a), scalars.SQRT),
    Operator("exp", 1, vector.exp, lambda s, a: s.exp(a), scalars.EXP),
    Operator("log", 1, vector.log, lambda s, a: -s.oo if a == 0 else s.log(a), scalars.LOG),
    Operator("sin", 1, vector.sin, lambda s, a: s.sin(a), scalars.periodic("sin")),
    Operator("cos", 1, vector.cos, lambda s, a: s.cos(a), scalars.periodic("cos")),
    Operator("tanh", 1, vector.tanh, lambda s, a: s.tanh(a), math.tanh),
    Operator("asin", 1, vector.asin, lambda s, a: s.asin(a), scalars.angle("asin")),
    Operator("acos", 1, vector.acos, lambda s, a: s.acos(a), scalars.angle("acos")),
    Operator("atan", 1, vector.atan, lambda s, a: s.atan(a), math.atan),
    Operator(
        "min",
        2,
        lambda a, b: b.unordered(b).choose(b, a.at_most(b)),
        lambda s, a, b: s.Min(a, b, evaluate=False),
        lambda a, b: b if b < a or b != b else a,
    ),
    Operator(
        "max",
        2,
        lambda a, b: b.unordered(b).choose(b, a.at_least(b)),
        lambda s, a, b: s.Max(a, b, evaluate=False),
        lambda a, b: b if b > a or b != b else a,
    ),
    Operator(
        "aq",
        2,
        lambda a, b: a / (1.0 + b * b).sqrt(),
        lambda s, a, b: a / s.sqrt(1 + b**2),
        lambda a, b: a / math.sqrt(1.0 + b * b),
    ),
    Operator(
        "ifgtz",
        3,
        lambda c, a, b: (c > 0.0).choose(a, b),
        lambda s, c, a, b: _unless(s, _compared(s, c, ">"), a, b),
        lambda c, a, b: a if c > 0.0 else b,
    ),
    Operator(
        "pdiv",
        2,
        lambda a, b: b.equals(0.0).choose(1.0, a / b),
        lambda s, a, b: _unless(s, s.Eq(b, 0), 1, a / b),
        lambda a, b: a / b if b else 1.0,
    ),
    Operator(
        "plog",
        1,
        lambda a: vector.log((a <= 0.0).choose(1.0, a)),
        lambda s, a: _unless(s, _compared(s, a, "<="), 0, s.log(a)),
        lambda a: 0.0 if a <= 0.0 else math.log(a),
    ),
    Operator(
        "psqrt",
        1,
        lambda a: a.at_least(0.0).sqrt(),
        lambda s, a: _unless(s, _compared(s, a, "<="), 0, s.sqrt(a)),
        lambda a: 0.0 if a < 0.0 else math.sqrt(a),
    ),
    Operator("tan", 1, lambda a: vector.sin(a) / vector.cos(a), lambda s, a: s.tan(a), scalars.periodic("tan")),
)

OPCODES = {primitive.name: opcode for opcode, primitive in enumerate(PRIMITIVES)}
ADD, SUB, MUL, DIV, NEG, SQUARE, POW, SQRT, EXP, LOG, SIN, COS = (
    OPCODES[name] for name in ("add", "sub", "mul", "div", "neg", "square", "pow", "sqrt", "exp", "log", "sin", "cos")
)
TAN = OPCODES["tan"]

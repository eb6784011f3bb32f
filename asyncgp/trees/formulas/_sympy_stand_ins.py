"""Stand-ins for those of sympy's functions that do not suit a long formula in floats. Importing this loads sympy.

Some take exponential time when nested. A Piecewise repeats and unfolds what it tests. Min and Max compare their
arguments in every way whenever they are rebuilt, as by `subs` and `lambdify`. To tell whether it is real, tanh expands
its argument into complex parts. Powers take factors out of themselves: see `Whole`.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import sympy
from sympy.core.function import Application

from asyncgp.trees._primitives import OPCODES, PRIMITIVES, Operator


class _Extreme:
    """Builds a minimum or a maximum without comparing its symbolic arguments."""

    def __new__(cls, *arguments: Any, **_: Any) -> Any:
        own = getattr(sympy, cls.__name__)
        numbers = [each for each in map(sympy.sympify, arguments) if each.is_number]
        if not all(each.is_comparable for each in numbers):
            return sympy.nan
        if len(numbers) == len(arguments):
            return own(*arguments)
        return own.__new__(cls, *arguments, evaluate=False)


class Min(_Extreme, sympy.Min):
    """sympy's `Min`, quick to nest."""


class Max(_Extreme, sympy.Max):
    """sympy's `Max`, quick to nest."""


class _Conditional(sympy.Function):
    """The primitive of the same name. `rewrite(Piecewise)` spells it out."""

    tested: ClassVar[int] = 0  # which argument decides

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        arguments = sympy.symbols(f"a:{PRIMITIVES[OPCODES[cls.__name__]].arity}")
        cls._imp_ = staticmethod(sympy.lambdify(arguments, cls._eval_rewrite_as_Piecewise(*arguments), "numpy"))

    @classmethod
    def _eval_rewrite_as_Piecewise(cls, *arguments: Any, **_: Any) -> Any:
        return PRIMITIVES[OPCODES[cls.__name__]].symbolic(sympy, *arguments)

    @classmethod
    def eval(cls, *arguments: Any) -> Any:
        return cls._eval_rewrite_as_Piecewise(*arguments) if arguments[cls.tested].is_number else None


class ifgtz(_Conditional):
    """The primitive `ifgtz`, left unexpanded."""


class pdiv(_Conditional):
    """Protected division, left unexpanded."""

    tested = 1


class plog(_Conditional):
    """The protected logarithm, left unexpanded."""


class psqrt(_Conditional):
    """The protected square root, left unexpanded."""


class tanh(sympy.tanh):
    """sympy's `tanh`, with a quick test of whether it is real."""

    def _eval_is_real(self) -> bool | None:
        return self.args[0].is_real or None

    _eval_is_finite = _eval_is_real


class Whole(sympy.UnevaluatedExpr):
    """Keeps exp(0.5*year - 1000.5) from becoming 3e-435*exp(0.5*year), which in floats is 0 times infinity."""

    is_commutative = True

    def __new__(cls, inner: Any) -> Any:
        return inner if inner.is_number else super().__new__(cls, inner)

    def _eval_derivative(self, symbol: Any) -> Any:
        return self.args[0].diff(symbol)


# The most orders of magnitude in a factor that sympy may take out. Squares of physical constants need room.
_MOST_ORDERS = {"exp": 15, "pow": 100, "square": 100}
_HIGHEST_POWER = 15


def falls_apart(operator: Operator, result: Any) -> bool:
    """Whether sympy has made this power a product whose factors may overflow where the power does not."""

    def is_extreme(factor: Any) -> bool:
        if factor.is_Number:
            bound = 10 ** _MOST_ORDERS[operator.name]
            return bool(factor.is_finite and not 1 / bound < abs(factor) < bound)
        return bool(factor.is_Pow and factor.exp.is_comparable and abs(factor.exp) > _HIGHEST_POWER)

    return operator.name in _MOST_ORDERS and result.is_Mul and any(map(is_extreme, result.args))


_CHOICES = {each.__name__.lower(): each for each in (Min, Max, ifgtz, pdiv, plog, psqrt)}
_CHOOSERS = (sympy.Min, sympy.Max, sympy.Piecewise, _Conditional)


def apply(operator: Operator, arguments: Sequence[Any]) -> Any:
    """In sympy's own functions wherever that is safe."""
    if operator.name in _CHOICES and any(each.has(*_CHOOSERS) for each in arguments):
        return _CHOICES[operator.name](*arguments)
    if operator.name == "tanh" and any(term.has(sympy.Add, Application) for term in sympy.Add.make_args(*arguments)):
        return tanh(*arguments)
    return operator.symbolic(sympy, *arguments)

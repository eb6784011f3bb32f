"""Compiles users' own functions of numbers.

numba refuses some ordinary Python, such as `float(a > b)` or a call to a plain helper. A function that it refuses is
copied, with the names in it bound to equivalents that numba accepts. The user's own objects are never changed.
"""

import builtins
import contextlib
import functools
import math
import re
import types
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from asyncgp._jit._annotations import signature_of

_jit = numba.njit(error_model="numpy")

# By the name that Python, numpy or scipy.special gives the function.
_EQUIVALENTS: dict[str, Callable[..., Any]] = {
    "float": lambda x: np.float64(x),
    "log": lambda x, base=math.e: np.log(x) / np.log(base),
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "where": lambda condition, yes, no: yes if condition else no,
    "heaviside": lambda x, at_zero: at_zero if x == 0 else (np.sign(x) + 1) / 2,
    "fmod": lambda a, b: np.fmod(a, b),
    "cbrt": lambda x: np.cbrt(x),
    "exp2": lambda x: np.exp2(x),
    "expit": lambda x: 1 / (1 + np.exp(-x)),
    "logit": lambda x: np.log(x / (1 - x)),
    "xlogy": lambda x, y: x * np.log(y) if x != 0 or y != y else 0.0,
    "erf": lambda x: math.erf(x),
    "erfc": lambda x: math.erfc(x),
    "gamma": lambda x: math.gamma(x),
    "gammaln": lambda x: math.lgamma(x),
}
_LIBRARY_FUNCTIONS = (types.BuiltinFunctionType, np.ufunc, type(np.clip))
# Where numba's messages name what it does not know.
_CULPRIT = re.compile(
    r"global name '(\w+)'|attribute '(\w+)'|Function\(<(?:built-in function|function|ufunc|class) '?(\w+)"
)


ADVICE = "Arithmetic, comparisons, if, math, numpy's functions of numbers, and helpers made of those all compile."


class CannotCompile(Exception):
    """Says why, in a clause that needs no knowledge of numba."""


def _names_in(code: types.CodeType) -> set[str]:
    """The globals and attributes that it mentions."""
    return set(code.co_names).union(*(_names_in(each) for each in code.co_consts if isinstance(each, types.CodeType)))


def _adapted(value: Any, names: set[str], callers: tuple[Any, ...]) -> Any:
    """What compiled code gets in place of this value. `names` are those that the code mentions."""
    if any(value is each for each in callers):  # recursion, or modules that import each other
        return value
    callers = (*callers, value)
    if isinstance(value, types.ModuleType):
        copy = types.ModuleType(value.__name__)
        vars(copy).update(
            {name: _adapted(getattr(value, name), names, callers) for name in names if name in dir(value)}
        )
        return copy
    if value is float or isinstance(value, _LIBRARY_FUNCTIONS):
        return _jit(_EQUIVALENTS[value.__name__]) if value.__name__ in _EQUIVALENTS else value
    if hasattr(value, "_for_compiling"):  # a Primitive
        return _adapted(value._for_compiling, names, callers)
    if isinstance(value, functools.partial):
        return _partial(value, _adapted(value.func, names, callers))
    if isinstance(value, types.FunctionType) and not (value.__module__ or "").startswith("numpy"):
        return _jit(_copy(value, callers))
    return value


def _copy(function: types.FunctionType, callers: tuple[Any, ...]) -> types.FunctionType:
    names, visible = _names_in(function.__code__), vars(builtins) | function.__globals__
    namespace = {name: _adapted(visible[name], names, callers) for name in names if name in visible}
    cells = tuple(types.CellType(_adapted(each.cell_contents, names, callers)) for each in function.__closure__ or ())
    # numba passes everything by position.
    code, keywords = function.__code__, function.__kwdefaults__ or {}
    code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
    defaults = (*(function.__defaults__ or ()), *keywords.values())
    return types.FunctionType(code, namespace | {"__name__": function.__module__}, None, defaults, cells)


def _partial(partial: functools.partial[Any], function: Any) -> Any:
    """For one whose keywords name the last parameters."""
    parameters = signature_of(partial).parameters.values() if partial.keywords else ()
    first, last = partial.args, tuple(each.default for each in parameters if each.default is not each.empty)
    return _jit(lambda *given: function(*(first + given + last)))


def _of_three(function: Any, arity: int) -> Any:
    def padded(a: float, b: float, c: float) -> float:
        try:
            # numba drops the branches that a constant rules out before it looks at types.
            if arity == 1:
                return function(a)
            if arity == 2:
                return function(a, b)
            return function(a, b, c)
        except Exception:
            return np.nan

    return numba.njit(numba.float64(*[numba.float64] * 3), error_model="numpy")(padded)


def compile_users(function: Callable[..., Any], arity: int) -> Any:
    """A user's function of up to three floats, compiled as one of exactly three. An exception in it gives NaN."""
    function = getattr(function, "py_func", function)
    # numba has many ways to say that it cannot.
    with contextlib.suppress(Exception):
        return _of_three(function if isinstance(function, _LIBRARY_FUNCTIONS) else _jit(function), arity)
    try:
        return _of_three(_adapted(function, set(), ()), arity)
    except Exception as error:
        if culprit := _CULPRIT.search(str(error)):
            raise CannotCompile(f"its use of {culprit[culprit.lastindex or 0]!r} cannot be compiled") from None
        raise CannotCompile("it cannot be compiled as a plain function from numbers to a number") from None

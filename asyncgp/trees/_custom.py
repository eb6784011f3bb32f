"""Users' own numeric primitives."""

import ctypes
import functools
import itertools
import math
import numbers
import pickle
import warnings
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from asyncgp._jit._compile import compiling
from asyncgp._jit._users import ADVICE, CannotCompile, compile_users
from asyncgp._support._callables import is_async, name_for, required_parameters
from asyncgp._support._checks import check_whole
from asyncgp._support._pickling import dumps
from asyncgp.trees._primitives import MOST_ARGUMENTS, OPCODES, Operator

_TRIAL_VALUES = (-2.5, 0.0, 0.5, 3.0)
# What Python raises where IEEE arithmetic gives NaN or infinity.
_OUT_OF_DOMAIN = (ArithmeticError, ValueError)


class Primitive:
    """A function of one to three numbers, for a problem's `primitives`. It also works as a decorator.

    It must give the same value whenever it gets the same arguments, since a search reuses its values.
    It runs compiled if it can. Otherwise it warns, and runs as Python, which is far slower: see `compiled`.
    Where Python raises a ValueError or an ArithmeticError, the value is NaN or, if compiled, perhaps infinity.

    name: how it prints; by default the function's own.
    arity: needed only if the function has no signature to read.
    sympy: builds its sympy expression from sympy arguments. By default it exports as an undefined function.
    """

    def __init__(
        self,
        function: Callable[..., float],
        *,
        name: str | None = None,
        arity: int | None = None,
        sympy: Callable[..., Any] | None = None,
    ) -> None:
        self.function, self.name, self._sympy = function, name_for(function, name), sympy
        if self.name.lower() in OPCODES.keys() - {"tan"}:  # saved models may name a `tan` of the user's own
            raise ValueError(f"{self.name!r} is a built-in primitive, so yours needs another name=")
        if is_async(function):
            raise TypeError(f"a primitive must be a plain function, but {self.name} is async")
        if sympy is not None and not callable(sympy):
            raise TypeError(f"sympy must be a function that builds an expression, not {sympy!r}")
        if arity is None and (arity := getattr(function, "nin", None)) is None:
            if (parameters := required_parameters(function)) is None:
                raise TypeError(f"{self.name} does not say how many arguments it takes, so give its arity=")
            arity = len(parameters)
        check_whole(f"the number of {self.name}'s arguments", arity, 1, MOST_ARGUMENTS)
        self.arity = arity
        self._errors: list[BaseException] = []
        self._try_out()

    def _try_out(self) -> None:
        for arguments in itertools.product(_TRIAL_VALUES, repeat=self.arity):
            call = f"{self.name}({', '.join(map(str, arguments))})"
            try:
                with np.errstate(all="ignore"):
                    first, second = self(*arguments), self(*arguments)
            except Exception as error:
                raise TypeError(f"a primitive must return a real number, but {call} failed: {error}") from error
            if first != second and not (math.isnan(first) and math.isnan(second)):
                raise ValueError(f"a primitive must be repeatable, but {call} gave {first} and then {second}")

    def __call__(self, *arguments: float) -> float:
        try:
            value = self.function(*arguments)
        except _OUT_OF_DOMAIN:
            return math.nan
        if type(value) is float:
            return value
        if isinstance(value, complex):  # Python's answer to (-1.0) ** 0.5
            return math.nan
        if not isinstance(value, numbers.Real | np.bool_) and getattr(value, "shape", None) != ():
            raise TypeError(f"it returned {value!r}")
        return float(value)

    @property
    def compiled(self) -> bool:
        """Whether it runs compiled, and not as Python."""
        return hasattr(self._routine, "native_name")

    @property
    def _for_compiling(self) -> Callable[..., float]:
        """What another compiled function calls in its place. NaN for an exception is then up to that one."""
        return self.function

    @property
    def _address(self) -> int:
        """Of a routine (values, lanes). `values` holds each argument's lanes in turn; results overwrite the first."""
        return ctypes.cast(getattr(self._routine, "ctypes", self._routine), ctypes.c_void_p).value or 0

    @functools.cached_property
    def _routine(self) -> Any:
        with compiling.running():
            try:
                if self._agrees_with_python(routine := _compiled_routine(self.function, self.arity)):
                    return routine
                reason = "it gives other values when compiled, as it does if it catches an arithmetic error"
            except CannotCompile as error:
                reason = str(error)
        warnings.warn(
            f"The primitive {self.name} runs as Python, which is far slower: {reason}. {ADVICE}", stacklevel=1
        )
        return ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_double), ctypes.c_int64)(self._in_python)

    def _agrees_with_python(self, routine: Any) -> bool:
        """Compiled arithmetic never raises, so `try: return a / b` with a bare `except` would lose its guard."""
        trials = list(itertools.product(_TRIAL_VALUES, repeat=self.arity))
        values = np.array(trials).T.copy()
        routine.ctypes(values.ctypes.data_as(ctypes.POINTER(ctypes.c_double)), len(trials))
        with np.errstate(all="ignore"):
            wanted = np.array([self(*arguments) for arguments in trials])
        return np.allclose(values[0, np.isfinite(wanted)], wanted[np.isfinite(wanted)])

    def _in_python(self, values: Any, lanes: int) -> None:
        block = np.ctypeslib.as_array(values, (self.arity, lanes))
        try:
            with np.errstate(all="ignore"):
                block[0] = [self(*arguments) for arguments in block.T.tolist()]
        except BaseException as error:  # it cannot pass through compiled code
            block[0] = math.nan
            self._errors[:] = [error]

    def _raise_any_error(self) -> None:
        if self._errors:
            error = self._errors.pop()
            if not isinstance(error, Exception):  # Ctrl-C
                raise error
            raise RuntimeError(f"the primitive {self.name} failed: {error!r}") from error

    def _operator(self) -> Operator:
        def symbolic(sympy: Any, *arguments: Any) -> Any:
            return (self._sympy or sympy.Function(self.name))(*arguments)

        return Operator(self.name, self.arity, None, symbolic, self.function)

    def __getstate__(self) -> dict[str, Any]:
        # After `@Primitive`, the function's name leads to this object, so pickle could not find the function by it.
        functions = dumps((self.function, self._sympy))
        return {"name": self.name, "arity": self.arity, "functions": functions}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.name, self.arity, self._errors = state["name"], state["arity"], []
        self.function, self._sympy = pickle.loads(state["functions"])

    def __repr__(self) -> str:
        return f"<Primitive {self.name} of {self.arity}>"


def _compiled_routine(function: Callable[..., float], arity: int) -> Any:
    scalar = compile_users(function, arity)
    second, third = min(1, arity - 1), arity - 1

    def routine(values: Any, lanes: int) -> None:
        for lane in range(lanes):
            values[lane] = scalar(values[lane], values[second * lanes + lane], values[third * lanes + lane])

    return numba.cfunc(numba.void(numba.types.CPointer(numba.float64), numba.int64))(routine)

"""Settings and data as plain values, by which a checkpoint knows the run that it belongs to."""

import hashlib
import numbers
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from asyncgp.trees._custom import Primitive

A_FUNCTION = "a function"
# Code cannot be compared, but its answers can.
_PROBES = ((0.5, 1.25, 2.0), (3.0, -0.75, 0.25), (-1.5, 4.0, 1.0))


def answers_of(function: Any, arity: int) -> list[str]:
    def answer(arguments: tuple[float, ...]) -> str:
        try:
            with np.errstate(all="ignore"):
                return f"{function(*arguments):.6g}"
        except (ArithmeticError, ValueError):
            return "nan"

    return [answer(probe[:arity]) for probe in _PROBES]


def public_settings(holder: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(holder).items() if not name.startswith("_")}


def described(value: Any) -> Any:
    """What JSON can hold. Equal settings give equal values in any process."""
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(value, np.ndarray):
        digest = hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()[:32]
        return f"{'x'.join(map(str, value.shape))} values with the digest {digest}"
    if isinstance(value, Mapping):
        return {str(name): described(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [described(each) for each in value]
    if isinstance(value, range):
        return repr(value)
    if isinstance(value, Primitive):
        return f"{value.name}, which gives {', '.join(answers_of(value, value.arity))}"
    if attrs.has(type(value)):
        return {"type": type(value).__name__, **described(attrs.asdict(value, recurse=False))}
    return A_FUNCTION if callable(value) else f"a {type(value).__name__}"

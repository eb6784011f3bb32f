"""From Python 3.14 on, annotations are evaluated when they are read, and may name what only a type checker imports."""

import inspect
import sys
import types
from collections.abc import Callable
from typing import Any


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """With such names left unevaluated."""
    if sys.version_info >= (3, 14):
        import annotationlib

        return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)
    return inspect.signature(function)


def without_annotations(function: types.FunctionType) -> types.FunctionType:
    """A copy, for a library that would read them."""
    copy = types.FunctionType(
        function.__code__, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    for name in ("__qualname__", "__module__", "__doc__", "__kwdefaults__"):
        setattr(copy, name, getattr(function, name))
    vars(copy).update(vars(function))
    return copy

"""Reading the shape of a user's function."""

import inspect
from collections.abc import Callable
from typing import Any

from asyncgp._jit._annotations import signature_of

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def check_callable(name: str, function: Any, *arguments: str, **keywords: Any) -> None:
    """Refuses what cannot be called with these arguments."""
    if not callable(function):
        raise TypeError(f"{name} must be a function of ({', '.join(arguments)}), not {function!r}")
    try:
        signature = signature_of(function)
    except ValueError:  # some built-in functions do not say
        return
    try:
        signature.bind(*arguments, **keywords)
    except TypeError:
        raise TypeError(f"{name} must take ({', '.join(arguments)}), but it takes {signature}") from None


def required_parameters(function: Callable[..., Any]) -> list[inspect.Parameter] | None:
    """None if the function does not say, or takes any number."""
    try:
        parameters = signature_of(function).parameters.values()
    except ValueError:
        return None
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return None
    return [each for each in parameters if each.kind in _POSITIONAL and each.default is each.empty]


def name_for(function: Any, name: str | None) -> str:
    if not callable(function):
        raise TypeError(f"expected a function, not {function!r}")
    name = getattr(function, "__name__", "") if name is None else name
    if not isinstance(name, str) or not name.isidentifier():
        raise ValueError(f"{function!r} needs a name= that is an identifier, not {name!r}")
    return name


def is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)

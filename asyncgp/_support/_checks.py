"""Validators whose errors name the field, the rule and the value."""

import difflib
import math
import numbers
from collections.abc import Callable, Collection
from typing import Any

from asyncgp._support._text import shortened

Validator = Callable[[Any, Any, Any], None]


def check_whole(name: str, value: Any, lowest: int, highest: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    check_real(name, value, lowest, highest)


def check_real(name: str, value: Any, lowest: float = -math.inf, highest: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not -math.inf < float(value) < math.inf:
        raise ValueError(f"{name} must be finite, not {value}")
    if float(value) < lowest:
        raise ValueError(f"{name} must be at least {lowest:,}, not {value}")
    if float(value) > highest:
        raise ValueError(f"{name} must be at most {highest:,}, not {value}")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(unknown(name, value, choices))


def whole(lowest: int, highest: float = math.inf) -> Validator:
    return lambda _, field, value: check_whole(field.name, value, lowest, highest)


def real(lowest: float = -math.inf, highest: float = math.inf) -> Validator:
    return lambda _, field, value: check_real(field.name, value, lowest, highest)


def one_of(choices: Collection[str]) -> Validator:
    return lambda _, field, value: check_choice(field.name, value, choices)


def unknown(what: str, value: Any, choices: Collection[str]) -> str:
    nearest = difflib.get_close_matches(str(value), list(choices), n=1)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    shown = ", ".join(repr(choice) for choice in list(choices)[:30]) + (", ..." if len(choices) > 30 else "")
    return f"unknown {what} {shortened(repr(value), 110)}{hint}; it must be one of {shown}"

"""What a loss returns when it has more to say than one number."""

import json
import numbers
import reprlib
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from asyncgp._support._plain import Plain


def as_numbers(name: str, value: Any) -> Any:
    """A float, or a list of them. A masked value becomes NaN, where numpy would use whatever lies under the mask."""
    if isinstance(value, float | int):
        return float(value)
    values = np.asanyarray(value)
    if values.dtype.kind not in "biuf" or values.ndim > 1 or values.size == 0:
        raise TypeError(f"{name} must be a number or a list of numbers, not {reprlib.repr(value)}")
    return np.ma.filled(values.astype(float), np.nan).tolist()


def as_number(name: str, value: Any) -> float:
    if isinstance(number := as_numbers(name, value), list):
        raise TypeError(f"{name} must be one number, not {reprlib.repr(value)}")
    return float(number)


def _as_loss(loss: Any) -> Any:
    if isinstance(loss, Mapping):
        return {name: as_number(f"the objective {name!r}", value) for name, value in loss.items()}
    return as_numbers("the loss", loss)


def _as_violation(violation: Any) -> float:
    amounts = as_numbers("violation", violation)
    return sum((amount for amount in np.atleast_1d(amounts).tolist() if not amount <= 0), 0.0)


def _as_niche(niche: Any) -> Any:
    def checked(part: Any) -> Any:
        part = part.item() if isinstance(part, np.generic) else part
        if not isinstance(part, str | int | float) or (isinstance(part, numbers.Real) and part != part):
            raise TypeError(f"niche must be a name, a number or a tuple of those, not {reprlib.repr(niche)}")
        return part

    if isinstance(niche, tuple | list | np.ndarray):
        return tuple(map(checked, niche))
    return None if niche is None else checked(niche)


def _unwrapped(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"info must be plain JSON, but it holds {reprlib.repr(value)}")


def _as_info(info: Any) -> Any:
    """A copy, as it will be read back from a file. JSON has no NaN or infinity, so those become None."""
    return None if info is None else json.loads(json.dumps(info, default=_unwrapped), parse_constant=lambda _: None)


def _as_curve(curve: Any) -> tuple[tuple[float, float], ...]:
    return tuple((float(step), float(loss)) for step, loss in curve)


@attrs.frozen
class Score(Plain):
    """What a loss may return in place of a number.

    loss: a number or a number for each case. With `objectives=`, a dict with a number for each of them.
    violation: how far the candidate is from meeting your constraints; 0 or less is feasible. Of a list, the positive
        values are added up. Any feasible candidate beats any other, and among those others less violation wins.
    niche: a name, a number or a tuple of them. The run keeps the best of each niche, and draws parents from those.
    info: anything that is plain JSON. It stays with the solution, and does not steer the search.
    curve, stopped: set by the run, to what `scoring.report` was told and whether it ended the call.
    """

    loss: Any = attrs.field(converter=_as_loss)
    violation: float = attrs.field(default=0.0, converter=_as_violation, kw_only=True)
    niche: Any = attrs.field(default=None, converter=_as_niche, kw_only=True)
    info: Any = attrs.field(default=None, converter=_as_info, kw_only=True)
    curve: tuple[tuple[float, float], ...] = attrs.field(default=(), converter=_as_curve, kw_only=True, repr=False)
    stopped: bool = attrs.field(default=False, converter=bool, kw_only=True, repr=False)

    def _as_plain(self) -> dict[str, Any]:
        """The fields that are set, for JSON. `Score(**plain)` undoes it."""
        return attrs.asdict(self, recurse=False, filter=lambda field, value: value != field.default)

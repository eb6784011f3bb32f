"""What a learner knows, as plain arrays."""

from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._columns import fill, require, within


class Rows:
    """A table of floats that grows at its end."""

    def __init__(self, width: int) -> None:
        self._room, self._count = np.empty((16, width)), 0

    def __len__(self) -> int:
        return self._count

    @property
    def all(self) -> Array:
        return self._room[: self._count]

    def append(self, row: Array) -> None:
        if self._count == len(self._room):
            self._room = np.concatenate([self._room, self._room])
        self._room[self._count] = row
        self._count += 1

    def pop(self) -> Array:
        self._count -= 1
        return self._room[self._count].copy()

    def replace(self, rows: Array) -> None:
        self._room, self._count = np.concatenate([rows, self._room[:16]]), len(rows)

    def clear(self) -> None:
        self._count = 0


def state_of(holder: Any) -> Any:
    """A copy of an attrs class's fields. Settings are its private fields, and are left out."""
    if attrs.has(type(holder)):
        return {name: state_of(getattr(holder, name)) for name in _public_fields(holder)}
    return np.array(holder.all if isinstance(holder, Rows) else holder, ndmin=1)


def restore(holder: Any, state: dict[str, Any]) -> None:
    """Undoes `state_of`, into an object with the same settings. Raises a ValueError if they do not match."""
    for name in _public_fields(holder):
        value, saved = getattr(holder, name), state[name]
        if attrs.has(type(value)):
            restore(value, saved)
            continue
        shape = (len(saved), value.all.shape[1]) if isinstance(value, Rows) else np.shape(value) or 1
        array = np.zeros(shape, float if isinstance(value, Rows) else np.asarray(value).dtype)
        fill(array, saved, name)
        require(array > -np.inf if array.dtype == float else within(array, 0, 2**53), f"{name} is out of range")
        if isinstance(value, Rows):
            value.replace(array)
        else:
            setattr(holder, name, array if isinstance(value, np.ndarray) else array.item())


def require_moderate(*arrays: Any) -> None:
    """Of restored numbers other than losses. No run comes near the limit, and within it nothing overflows."""
    require(all((np.abs(each) < 1e60).all() for each in arrays), "what has been learnt is out of range")


def _public_fields(holder: Any) -> list[str]:
    return [field.name for field in attrs.fields(type(holder)) if not field.name.startswith("_")]

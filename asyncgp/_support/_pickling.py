"""Pickling a user's functions for another process, and opening what an earlier version pickled."""

import io
import types
from typing import Any, TypeVar

import attrs
import cloudpickle

from asyncgp._jit._annotations import without_annotations

_Class = TypeVar("_Class", bound=type)


class _Pickler(cloudpickle.Pickler):
    """Leaves out a function's annotations if they cannot be evaluated."""

    def reducer_override(self, value: Any) -> Any:
        try:
            return super().reducer_override(value)
        except NameError:
            if not isinstance(value, types.FunctionType):
                raise
            return super().reducer_override(without_annotations(value))


def dumps(value: Any) -> bytes:
    """As `pickle.dumps`, but lambdas and the functions of a script or a notebook go too."""
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def gains_defaults(cls: _Class) -> _Class:
    """For a frozen attrs class: a field that is newer than a pickle gets its default."""

    def set_state(self: Any, state: dict[str, Any]) -> None:
        for field in attrs.fields(cls):
            default = field.default.factory() if hasattr(field.default, "factory") else field.default
            object.__setattr__(self, field.name, state.get(field.name, default))

    cls.__setstate__ = set_state  # type: ignore[attr-defined]
    return cls

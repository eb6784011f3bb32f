"""Pickling a user's functions for another process."""

import io
import types
from typing import Any

import cloudpickle

from asyncgp._jit._annotations import without_annotations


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

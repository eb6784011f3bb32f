"""Values as plain JSON: dicts, lists, text, finite numbers, booleans and None."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np


def _public_fields(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in attrs.fields_dict(type(value)) if not name.startswith("_")}


def plain(value: Any) -> Any:
    """JSON has no NaN or infinity, so those become None. An object that it has no form for becomes its `repr`."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, Mapping):
        return {str(name): plain(each) for name, each in value.items()}
    if isinstance(value, Plain):
        return value.to_dict()
    return plain(_public_fields(value)) if attrs.has(type(value)) else repr(value)


class Plain:
    """An attrs class that turns into plain JSON. `dict(it)` does so too, which is how FastAPI reads an object."""

    __slots__ = ()
    __iter__: Any = None  # or Python would take it for a sequence

    def _as_fields(self) -> dict[str, Any]:
        return _public_fields(self)

    def to_dict(self) -> dict[str, Any]:
        """As dicts, lists, text, numbers and None, which also stands for NaN and infinity."""
        return dict(plain(self._as_fields()))

    def to_json(self) -> str:
        return json.dumps(self.to_dict())

    def keys(self) -> Iterable[str]:
        return self._as_fields().keys()

    def __getitem__(self, name: str) -> Any:
        return plain(self._as_fields()[name])

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        """Lets it annotate a route or a pydantic model. Only pydantic calls this."""
        from pydantic_core import core_schema

        as_dict = core_schema.plain_serializer_function_ser_schema(plain)
        return core_schema.json_or_python_schema(
            core_schema.dict_schema(), core_schema.is_instance_schema(cls), serialization=as_dict
        )

"""Named arrays that kernels pass by reference.

numba passes a named tuple by value, at seven words an array. For dozens of arrays and as many kernels, that takes
minutes to compile.
"""

import ctypes
import functools
from collections.abc import Iterator
from typing import Any

import attrs
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

_WORD = ir.IntType(64)


class Bundle:
    """A base for frozen attrs classes of C-ordered arrays, records, named tuples of those, and other bundles.

    Every instance of a class must hold the same types.
    """

    @functools.cached_property
    def _words(self) -> Any:
        return np.array([word for value in _values(self) for word in _words_of(value)], np.int64)

    @functools.cached_property
    def _address(self) -> int:
        return int(self._words.ctypes.data)


def _values(bundle: Any) -> tuple[Any, ...]:
    return attrs.astuple(bundle, recurse=False)


def _words_of(value: Any) -> Iterator[int]:
    """A value as numba holds it."""
    if isinstance(value, Bundle):
        yield value._address
    elif isinstance(value, tuple):
        for each in value:
            yield from _words_of(each)
    elif isinstance(value, np.ndarray):
        # The first two would count references.
        yield from (0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides)
    else:
        yield ctypes.addressof(value)


class _BundleType(types.Type):
    """numba's type for a `Bundle`: the offset and the type of each field."""

    def __init__(self, bundle: Any) -> None:
        self.instance_class, self.fields, offset = type(bundle), {}, 0
        for field, value in zip(attrs.fields(type(bundle)), _values(bundle), strict=True):
            self.fields[field.name] = (offset, numba.typeof(value))
            offset += len(list(_words_of(value)))
        super().__init__(f"{type(bundle).__module__}.{type(bundle).__name__}")


_TYPES: dict[type, _BundleType] = {}


@typeof_impl.register(Bundle)
def _type_of(bundle: Bundle, _: Any) -> _BundleType:
    if type(bundle) not in _TYPES:
        _TYPES[type(bundle)] = _BundleType(bundle)
    return _TYPES[type(bundle)]


@register_model(_BundleType)
class _Model(models.PrimitiveModel):
    """A bundle is held as one pointer."""

    def __init__(self, manager: Any, bundle_type: _BundleType) -> None:
        super().__init__(manager, bundle_type, _WORD.as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    """Gives numba the types of a bundle's fields."""

    key = _BundleType

    def generic_resolve(self, bundle_type: _BundleType, name: str) -> Any:
        return bundle_type.fields[name][1] if name in bundle_type.fields else None


@lower_getattr_generic(_BundleType)
def _read_field(context: Any, builder: ir.IRBuilder, bundle_type: _BundleType, words: ir.Value, name: str) -> ir.Value:
    offset, field_type = bundle_type.fields[name]
    place = builder.gep(words, [_WORD(offset)])
    return builder.load(builder.bitcast(place, context.get_value_type(field_type).as_pointer()))


@unbox(_BundleType)
def _unbox(_: Any, bundle: Any, context: Any) -> NativeValue:
    number = context.pyapi.object_getattr_string(bundle, "_address")
    address = context.pyapi.long_as_longlong(number)
    context.pyapi.decref(number)
    return NativeValue(context.builder.inttoptr(address, _WORD.as_pointer()))

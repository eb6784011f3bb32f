"""The names that a formula's nodes refer to."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._checks import unknown
from asyncgp.trees._custom import Primitive
from asyncgp.trees._primitives import OPCODES, PRIMITIVES, Operator


class Vocabulary(NamedTuple):
    """A user's own primitives take the opcodes after the built-in ones. They travel with the formula."""

    own: tuple[Primitive, ...] = ()

    @classmethod
    def of(cls, primitives: Iterable[Any]) -> "Vocabulary":
        own = tuple(dict.fromkeys(each for each in primitives if isinstance(each, Primitive)))
        names = [each.name for each in own]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"each primitive needs its own name, but {name!r} is used {names.count(name)} times")
        return cls(own)

    @property
    def operators(self) -> tuple[Operator, ...]:
        return PRIMITIVES + tuple(each._operator() for each in self.own)

    def opcode(self, primitive: Any) -> int:
        name = primitive.name if isinstance(primitive, Primitive) else primitive
        if callable(name):
            raise TypeError(f"a function must be wrapped to be a primitive: Primitive({name!r})")
        opcodes = OPCODES | {each.name: opcode for opcode, each in enumerate(self.own, len(PRIMITIVES))}
        if isinstance(name, str) and (opcode := opcodes.get(name, OPCODES.get(name.lower()))) is not None:
            return opcode
        raise ValueError(unknown("primitive", name, opcodes))

    def addresses(self) -> Array:
        return np.array([each._address for each in self.own], np.int64)

    def raise_any_error(self) -> None:
        for each in self.own:
            each._raise_any_error()


BUILT_IN = Vocabulary()

"""Arithmetic on a block of rows at once.

An operation on `Lanes` computes nothing: it emits one vector instruction into the routine that numba is
compiling. So a plain function of `Lanes` becomes SIMD code that keeps its values in registers, which
numba's loop vectoriser cannot do across the steps of an interpreter.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils

# Eight AVX2 registers hold a block, which leaves eight for working.
BLOCK_BYTES = 256
INDEX = ir.IntType(64)
_LANE_NUMBER = ir.IntType(32)


class Precision(NamedTuple):
    """A floating-point type, and how many values of it make a block."""

    dtype: np.dtype[Any]
    real: ir.Type
    bits: int
    fraction_bits: int
    lanes: int

    @property
    def name(self) -> str:
        return f"{self.dtype}x{self.lanes}"

    @property
    def block_bytes(self) -> int:
        return self.lanes * self.dtype.itemsize

    @property
    def register_lanes(self) -> int:
        return 256 // self.bits

    @property
    def exponent_bias(self) -> int:
        return 2 ** (self.bits - self.fraction_bits - 2) - 1


SINGLE = Precision(np.dtype(np.float32), ir.FloatType(), 32, 23, BLOCK_BYTES // 4)
DOUBLE = Precision(np.dtype(np.float64), ir.DoubleType(), 64, 52, BLOCK_BYTES // 8)
# For a table that would leave half of a full block empty.
SHORT_SINGLE = SINGLE._replace(lanes=SINGLE.lanes // 2)


def _binary(instruction: str, *condition: str, swap: bool = False) -> Callable[[Any, Any], Any]:
    def operate(self: _Vector, other: Any) -> Any:
        operands = [self.value, self.like(other).value]
        value = getattr(self.builder, instruction)(*condition, *(operands[::-1] if swap else operands))
        return (Mask if condition else type(self))(self.builder, self.precision, value)

    return operate


class _Vector:
    """An LLVM vector, with the builder that emits operations on it."""

    def __init__(self, builder: ir.IRBuilder, precision: Precision, value: ir.Value) -> None:
        self.builder, self.precision, self.value = builder, precision, value

    def _holding(self, value: ir.Value) -> Any:
        return type(self)(self.builder, self.precision, value)

    def like(self, other: Any) -> Any:
        """`other` in every lane, if it is a number."""
        if isinstance(other, _Vector):
            return other
        return self._holding(ir.Constant(self.value.type, [other] * self.value.type.count))

    def _intrinsic(self, name: str, *others: Any) -> Any:
        operands = [self.value, *(self.like(other).value for other in others)]
        vector = self.value.type
        prototype = ir.FunctionType(vector, [vector] * len(operands))
        full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
        function = cgutils.get_or_insert_function(self.builder.module, prototype, full_name)
        return self._holding(self.builder.call(function, operands))

    def _pick(self, other: _Vector, lanes: range) -> Any:
        numbers = ir.Constant(ir.VectorType(_LANE_NUMBER, len(lanes)), list(lanes))
        return self._holding(self.builder.shuffle_vector(self.value, other.value, numbers))

    def halves(self) -> tuple[Any, Any]:
        count = self.value.type.count
        return self._pick(self, range(count // 2)), self._pick(self, range(count // 2, count))

    def joined(self, other: _Vector) -> Any:
        return self._pick(other, range(2 * self.value.type.count))

    def folded(self, combine: Callable[[Any, Any], Any], lanes: int = 1) -> Any:
        return self if self.value.type.count <= lanes else combine(*self.halves()).folded(combine, lanes)

    def first(self) -> ir.Value:
        return self.builder.extract_element(self.value, _LANE_NUMBER(0))


class Mask(_Vector):
    """A truth value for each row of a block."""

    def choose(self, if_true: Any, if_false: Any) -> Lanes:
        shape = if_true if isinstance(if_true, Lanes) else if_false
        chosen = self.builder.select(self.value, shape.like(if_true).value, shape.like(if_false).value)
        return Lanes(self.builder, self.precision, chosen)

    def any(self) -> ir.Value:
        packed = ir.IntType(self.value.type.count)
        return self.builder.icmp_unsigned("!=", self.builder.bitcast(self.value, packed), packed(0))


class Bits(_Vector):
    """The same lanes, read as integers."""

    __add__ = _binary("add")
    __sub__ = _binary("sub")
    __and__ = _binary("and_")
    __xor__ = _binary("xor")
    __lshift__ = _binary("shl")
    __rshift__ = _binary("lshr")
    __ge__ = _binary("icmp_unsigned", ">=")

    def reals(self) -> Lanes:
        vector = ir.VectorType(self.precision.real, self.value.type.count)
        return Lanes(self.builder, self.precision, self.builder.bitcast(self.value, vector))

    def any_at_least(self, limit: int) -> ir.Value:
        # Comparing the maximum once is cheaper than packing eight comparisons.
        largest = self.folded(lambda a, b: a._intrinsic("umax", b), self.precision.register_lanes)
        return (largest >= limit).any()


class Lanes(_Vector):
    """A number for each row of a block. Its operators emit vector instructions."""

    __add__ = __radd__ = _binary("fadd")
    __mul__ = __rmul__ = _binary("fmul")
    __sub__, __rsub__ = _binary("fsub"), _binary("fsub", swap=True)
    __truediv__, __rtruediv__ = _binary("fdiv"), _binary("fdiv", swap=True)
    __lt__, __le__ = _binary("fcmp_ordered", "<"), _binary("fcmp_ordered", "<=")
    __gt__, __ge__ = _binary("fcmp_ordered", ">"), _binary("fcmp_ordered", ">=")
    equals = _binary("fcmp_ordered", "==")
    unordered = _binary("fcmp_unordered", "uno")

    @classmethod
    def load(cls, builder: ir.IRBuilder, precision: Precision, address: ir.Value) -> Lanes:
        block = ir.VectorType(precision.real, precision.lanes)
        return cls(builder, precision, builder.load(builder.inttoptr(address, block.as_pointer()), align=8))

    @classmethod
    def repeat(cls, builder: ir.IRBuilder, precision: Precision, double: ir.Value) -> Lanes:
        block = ir.VectorType(precision.real, precision.lanes)
        one = builder.insert_element(block(None), builder.fptrunc(double, precision.real), _LANE_NUMBER(0))
        everywhere = ir.VectorType(_LANE_NUMBER, precision.lanes)(None)
        return cls(builder, precision, builder.shuffle_vector(one, one, everywhere))

    def store(self, address: ir.Value) -> None:
        self.builder.store(self.value, self.builder.inttoptr(address, self.value.type.as_pointer()), align=8)

    def __neg__(self) -> Lanes:
        return self._holding(self.builder.fneg(self.value))

    def __abs__(self) -> Lanes:
        return self._intrinsic("fabs")

    def sqrt(self) -> Lanes:
        return self._intrinsic("sqrt")

    def floor(self) -> Lanes:
        return self._intrinsic("floor")

    def with_sign_of(self, other: Lanes) -> Lanes:
        return self._intrinsic("copysign", other)

    def fma(self, factor: Any, term: Any) -> Lanes:
        """`self * factor + term`, rounded once."""
        return self._intrinsic("fma", factor, term)

    def at_least(self, limit: Any) -> Lanes:
        """NaN stays NaN, here and in `at_most`."""
        return (self < limit).choose(limit, self)

    def at_most(self, limit: Any) -> Lanes:
        return (self > limit).choose(limit, self)

    def any_above(self, limit: float) -> ir.Value:
        """NaN is above nothing. One running maximum is cheaper than packing eight comparisons."""
        registers = [self]
        while registers[0].value.type.count > self.precision.register_lanes:
            registers = [half for each in registers for half in each.halves()]
        return (functools.reduce(Lanes.at_least, registers, registers[0].like(0.0)) > limit).any()

    def bits(self) -> Bits:
        vector = ir.VectorType(ir.IntType(self.precision.bits), self.value.type.count)
        return Bits(self.builder, self.precision, self.builder.bitcast(self.value, vector))

    def widened(self) -> Lanes:
        vector = ir.VectorType(DOUBLE.real, self.value.type.count)
        return Lanes(self.builder, DOUBLE, self.builder.fpext(self.value, vector))

    def narrowed(self, precision: Precision) -> Lanes:
        vector = ir.VectorType(precision.real, self.value.type.count)
        return Lanes(self.builder, precision, self.builder.fptrunc(self.value, vector))

    def branch(self, condition: ir.Value, rare: Callable[[], Lanes], usual: Callable[[], Lanes]) -> Lanes:
        """Runs only one of the two, for the whole block."""
        result = cgutils.alloca_once(self.builder, self.value.type)
        with self.builder.if_else(condition, likely=False) as (then, otherwise):
            with then:
                self.builder.store(rare().value, result)
            with otherwise:
                self.builder.store(usual().value, result)
        return self._holding(self.builder.load(result))

    def from_libm(self, name: str, *others: Lanes, where: Lanes | None = None) -> Lanes:
        """Calls the C library a lane at a time. Given `where`, only its NaN lanes are filled in."""
        builder, real = self.builder, self.precision.real
        arguments = [vector._in_memory() for vector in (self, *others)]
        result = (self.like(np.nan) if where is None else where)._in_memory()
        prototype = ir.FunctionType(real, [real] * len(arguments))
        function = builder.module.declare_intrinsic(f"llvm.{name}", [real], prototype)
        with cgutils.for_range(builder, INDEX(self.value.type.count)) as loop:
            lane = builder.gep(result, [loop.index])
            with builder.if_then(builder.fcmp_unordered("uno", builder.load(lane), real(0))):
                values = [builder.load(builder.gep(argument, [loop.index])) for argument in arguments]
                builder.store(builder.call(function, values), lane)
        return self._holding(builder.load(builder.bitcast(result, self.value.type.as_pointer())))

    def _in_memory(self) -> ir.Value:
        place = cgutils.alloca_once_value(self.builder, self.value)
        return self.builder.bitcast(place, self.precision.real.as_pointer())


def out_of_line(function: Callable[..., Lanes]) -> Callable[..., Lanes]:
    """Emits `function` once, as a subroutine.

    Inlined, a long function's need for registers would push the accumulator into memory for every step.
    """

    @functools.wraps(function)
    def call(*arguments: Lanes) -> Lanes:
        builder, precision, block = arguments[0].builder, arguments[0].precision, arguments[0].value.type
        prototype = ir.FunctionType(block, [block] * len(arguments))
        subroutine = cgutils.get_or_insert_function(builder.module, prototype, f"lanes.{function.__name__}")
        if subroutine.is_declaration:
            subroutine.linkage = "internal"
            subroutine.attributes.add("noinline")
            inner = ir.IRBuilder(subroutine.append_basic_block())
            inner.ret(function(*(Lanes(inner, precision, value) for value in subroutine.args)).value)
        return Lanes(builder, precision, builder.call(subroutine, [argument.value for argument in arguments]))

    return call


def field(builder: ir.IRBuilder, address: ir.Value, dtype: np.dtype[Any], name: str) -> ir.Value:
    """A pointer to an int64 or float64 field of the record at `address`."""
    content = DOUBLE.real if dtype[name].kind == "f" else INDEX
    assert dtype.fields is not None
    offset = dtype.fields[name][1]
    return builder.inttoptr(builder.add(address, INDEX(offset)), content.as_pointer())


def prefetch(builder: ir.IRBuilder, precision: Precision, address: ir.Value) -> None:
    """Asks for a block to be brought into the nearest cache. Any address will do, since this never faults."""
    byte_pointer, setting = ir.IntType(8).as_pointer(), ir.IntType(32)
    prototype = ir.FunctionType(ir.VoidType(), [byte_pointer, setting, setting, setting])
    function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
    for_reading, kept_nearest, as_data = setting(0), setting(3), setting(1)
    for line in range(0, precision.block_bytes, 64):
        place = builder.inttoptr(builder.add(address, INDEX(line)), byte_pointer)
        builder.call(function, [place, for_reading, kept_nearest, as_data])


def _aligned(allocate: Callable[..., Any], shape: tuple[int, ...], dtype: Any) -> np.ndarray[Any, Any]:
    """Starts on a cache line, so that no vector load or store straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = allocate(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return np.asarray(raw[start : start + size].view(dtype).reshape(shape))


aligned_zeros, aligned_empty = functools.partial(_aligned, np.zeros), functools.partial(_aligned, np.empty)

"""The two instructions that let kernels on different threads pass work without a lock."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def fence(_: Any) -> Any:
    """Put between a result and the flag that announces it, both when writing and when reading."""

    def generate(context: Any, builder: ir.IRBuilder, *_: Any) -> Any:
        builder.fence("acq_rel")
        return context.get_dummy_value()

    return types.void(), generate


@intrinsic
def compare_and_swap(_: Any, address: Any, expected: Any, new: Any) -> Any:
    """Sets the int64 at `address` to `new` if it still holds `expected`, and says whether it did."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], ir.IntType(64).as_pointer())
        return builder.extract_value(builder.cmpxchg(pointer, *arguments[1:], "acq_rel", "acquire"), 1)

    return types.boolean(types.int64, types.int64, types.int64), generate

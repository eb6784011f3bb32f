"""Loops over float64 rows in memory, written as functions of `Lanes`.

Kernels call them with a count and a tuple of arguments: an integer is the address of rows, and a float is the same
on every row. The count is rounded up to whole blocks.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from asyncgp.trees.simd._lanes import DOUBLE, INDEX, Lanes, Precision


@contextmanager
def _blocks(
    builder: ir.IRBuilder, precision: Precision, count: ir.Value, arguments: ir.Value
) -> Iterator[tuple[ir.Value, list[Lanes]]]:
    with cgutils.for_range_slice(builder, INDEX(0), builder.mul(count, INDEX(8)), INDEX(precision.block_bytes)) as loop:
        offset = loop[0]
        yield (
            offset,
            [
                Lanes.load(builder, precision, builder.add(each, offset))
                if each.type == INDEX
                else Lanes.repeat(builder, precision, each)
                for each in cgutils.unpack_tuple(builder, arguments)
            ],
        )


def _emit_map(builder: ir.IRBuilder, formula: Callable[..., Lanes], lanes: int, *given: ir.Value) -> None:
    count, target, arguments = given
    with _blocks(builder, DOUBLE._replace(lanes=lanes), count, arguments) as (offset, values):
        formula(*values).store(builder.add(target, offset))


def row_map(formula: Callable[..., Lanes], lanes: int = DOUBLE.lanes) -> Callable[[int, int, tuple[Any, ...]], None]:
    """Gives a loop (count, target, arguments) that writes the formula's values at the address `target`."""

    @intrinsic
    def loop(_: Any, count: Any, target: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, _: Any, given: Any) -> Any:
            _emit_map(builder, formula, lanes, *given)
            return context.get_dummy_value()

        return types.void(types.int64, types.int64, arguments), generate

    return loop


def row_switch(formulas: Sequence[Callable[..., Lanes]]) -> Callable[[int, int, int, tuple[Any, ...]], None]:
    """Like `row_map`, but the loop first takes the position of the formula to use."""

    @intrinsic
    def loop(_: Any, chosen: Any, count: Any, target: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, _: Any, given: Any) -> Any:
            for position, formula in enumerate(formulas):
                with builder.if_then(builder.icmp_signed("==", given[0], INDEX(position))):
                    _emit_map(builder, formula, DOUBLE.lanes, *given[1:])
            return context.get_dummy_value()

        return types.void(types.int64, types.int64, types.int64, arguments), generate

    return loop


def row_sum(formula: Callable[..., Lanes]) -> Callable[[int, tuple[Any, ...]], float]:
    """Gives a loop (count, arguments) that runs `total = formula(total, *arguments)` in each lane and adds them up."""
    precision = DOUBLE._replace(lanes=DOUBLE.lanes // 2)

    @intrinsic
    def loop(_: Any, count: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, _: Any, given: Any) -> Any:
            total = cgutils.alloca_once(builder, ir.VectorType(precision.real, precision.lanes), zfill=True)
            with _blocks(builder, precision, *given) as (_, values):
                builder.store(formula(Lanes(builder, precision, builder.load(total)), *values).value, total)
            return Lanes(builder, precision, builder.load(total)).folded(Lanes.__add__).first()

        return types.float64(types.int64, arguments), generate

    return loop


copy_rows = row_map(lambda rows: rows)
fill_rows = copy_rows  # given a float, in place of an address
sum_rows = row_sum(lambda total, rows: total + rows)

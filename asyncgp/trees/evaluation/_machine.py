"""The interpreter: an accumulator machine that takes a block of rows through a whole program.

The accumulator stays in vector registers. Operands are read in place, from the table or from scratch.
"""

import functools

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.ccallback import CFunc

from asyncgp._jit._compile import record_type, routine
from asyncgp.trees._primitives import MOST_ARGUMENTS, PRIMITIVES
from asyncgp.trees.simd._lanes import DOUBLE, INDEX, Lanes, Precision, field, prefetch

STEP = record_type(
    code=np.int64,
    operand=np.int64,  # its address for the first block
    in_table=np.int64,  # all bits set if the operand moves on with each block, and 0 if it is in scratch
    spill=np.int64,  # where LOAD saves the accumulator; for a user's primitive, its routine
)
# A primitive's code is FIRST_PRIMITIVE + 2 * opcode. The accumulator is its first argument and the operand
# its second; adding one to the code swaps them. A third argument is the operand of the next step.
FINISH, LOAD, FIRST_PRIMITIVE = range(3)
# The opcode of a call to a user's primitive of one argument. Those for two and three follow it.
CALL_OUT = len(PRIMITIVES)
# The processor's own prefetcher loses track of columns that one instruction reads in turn.
_PREFETCH_BYTES = 4096


@functools.cache
def machine(precision: Precision) -> CFunc:
    """A routine (steps, first block, end block, predictions)."""
    return routine(f"machine_{precision.name}", functools.partial(_emit_machine, precision))


def _emit_machine(
    precision: Precision, builder: ir.IRBuilder, steps: ir.Value, first: ir.Value, end: ir.Value, out: ir.Value
) -> None:
    accumulator = cgutils.alloca_once(builder, ir.VectorType(precision.real, precision.lanes), zfill=True)
    counter = cgutils.alloca_once(builder, INDEX)
    dispatch, finish = builder.append_basic_block("dispatch"), builder.append_basic_block("finish")

    def read(name: str, ahead: int = 0) -> ir.Value:
        step = builder.add(builder.load(counter), INDEX(ahead * STEP.itemsize))
        return builder.load(field(builder, step, STEP, name))

    def operand(ahead: int = 0) -> Lanes:
        in_table = read("in_table", ahead)
        address = builder.add(read("operand", ahead), builder.and_(in_table, block_offset))
        prefetch(builder, precision, builder.add(address, builder.and_(in_table, INDEX(_PREFETCH_BYTES))))
        return Lanes.load(builder, precision, address)

    def call_out(*arguments: Lanes) -> Lanes:
        """A user's primitive works in float64, in memory."""
        block = ir.VectorType(DOUBLE.real, precision.lanes)
        values = cgutils.alloca_once(builder, block, size=len(arguments))
        for index, argument in enumerate(arguments):
            builder.store(argument.widened().value, builder.gep(values, [INDEX(index)]))
        prototype = ir.FunctionType(ir.VoidType(), [values.type, INDEX])
        builder.call(builder.inttoptr(read("spill"), prototype.as_pointer()), [values, INDEX(precision.lanes)])
        return Lanes(builder, DOUBLE, builder.load(values)).narrowed(precision)

    def begin(code: int) -> Lanes:
        case = builder.append_basic_block(f"code{code}")
        switch.add_case(INDEX(code), case)
        builder.position_at_end(case)
        return Lanes(builder, precision, builder.load(accumulator))

    def proceed(result: Lanes, steps_used: int) -> None:
        builder.store(result.value, accumulator)
        builder.store(builder.add(builder.load(counter), INDEX(steps_used * STEP.itemsize)), counter)
        builder.branch(dispatch)

    with cgutils.for_range(builder, end, start=first) as loop:
        block = loop.index
        block_offset = builder.mul(block, INDEX(precision.block_bytes))
        builder.store(steps, counter)
        builder.branch(dispatch)
        builder.position_at_end(dispatch)
        impossible = builder.append_basic_block("impossible")
        switch = builder.switch(read("code"), impossible)
        with builder.goto_block(impossible):
            builder.unreachable()

        begin(LOAD).store(read("spill"))
        proceed(operand(), 1)

        built_in = [(primitive.arity, primitive.compute) for primitive in PRIMITIVES if primitive.compute]
        calls_out = [(arity, call_out) for arity in range(1, MOST_ARGUMENTS + 1)]
        for opcode, (arity, compute) in enumerate([*built_in, *calls_out]):
            code = FIRST_PRIMITIVE + 2 * opcode
            held = begin(code)
            others = [operand(ahead) for ahead in range(arity - 1)]
            proceed(compute(held, *others), max(1, len(others)))
            if arity == 2:
                held = begin(code + 1)
                proceed(compute(operand(), held), 1)

        result = begin(FINISH)
        place = builder.add(out, builder.mul(builder.sub(block, first), INDEX(precision.block_bytes)))
        result.store(place)
        prefetch(builder, precision, builder.add(place, INDEX(_PREFETCH_BYTES)))
        builder.branch(finish)
        builder.position_at_end(finish)

"""Losses, and the routines that sum them over a table.

The search works with a *cost*, a monotone rescaling of the loss that neither overflows nor underflows.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.ccallback import CFunc

from asyncgp._jit._compile import record_type, routine
from asyncgp.trees.simd._lanes import DOUBLE, INDEX, Lanes, Precision, field
from asyncgp.trees.simd._vector_math import exp, expm1, log

# The columns of a target table. The bounds are there for intervals, and all five for a user's own loss.
AIM, LOWER, UPPER, TARGET, LEAST = range(5)
DISTANCES = ("edge", "midpoint")
POINT, MARGIN = "point", "margin"

# What a routine is told and what it answers.
SUMS = record_type(
    targets=np.int64,
    column_bytes=np.int64,
    last_block=np.int64,
    # A weight for each row, or else a block of ones and then one for the last block. The filling weighs nothing.
    weights=np.int64,
    is_weighted=np.int64,
    error_unit=np.float64,  # errors are multiplied by this
    total=np.float64,
    shift=np.float64,  # the exponential loss sums 2**(error - shift) - 1
    least_error=np.float64,  # keeps a working weight finite
    smoothing=np.float64,  # see `linearise_loss`; multiplied by the number of rows
    working_errors=np.int64,
    working_weights=np.int64,
)
# A row inside its interval has no slope, but a little weight keeps it from being flung out.
_INSIDE_WEIGHT = 0.003


@attrs.frozen
class Loss:
    """A function of each row's error, whose mean is to be made small."""

    name: str
    of_error: Callable[[Lanes], Lanes] | None  # None for a user's own
    # The loss grows as the error to this power. None for the exponential loss, whose cost is log2(1 + loss).
    degree: int | None
    # The slope of the loss over the error, up to a factor, given the error's size.
    weigh: Callable[[Lanes], Lanes] | None = None

    @property
    def scales(self) -> bool:
        """Whether the loss is a power of the error, so that errors can be measured in any unit."""
        return self.weigh is not None and self.degree is not None

    def total(self, precision: Precision, distance: str) -> CFunc:
        """A routine (sums, first block, end block, predictions) that fills in `total` and `shift`."""
        return _routine(_emit_total, precision, self, distance)

    def linearised(self, distance: str) -> CFunc:
        """A routine like `total` that writes an error and a weight for each row, in float64.

        The weighted squares of those errors have the same slope as the loss has.
        """
        return _routine(_emit_linearised, DOUBLE, self, distance)

    def from_cost(self, cost: float, unit: float) -> float:
        if self.degree is None:
            return math.expm1(cost * math.log(2)) if cost < 1024 else math.inf
        return cost / unit / unit if self.degree == 2 else cost / unit

    def to_cost(self, loss: float, unit: float) -> float:
        if self.degree is None:
            # Rounded down, so that reaching the cost means reaching the loss.
            return math.log1p(loss) / math.log(2) * (1 - 2**-50) if loss >= 0 else -1.0
        return loss * unit * unit if self.degree == 2 else loss * unit


LOSSES = {
    loss.name: loss
    for loss in (
        Loss("squared", lambda error: error * error, 2, lambda size: size.like(1.0)),
        Loss("absolute", abs, 1, lambda size: 1.0 / size),
        Loss(
            "exponential",
            lambda error: expm1(error * math.log(2)),
            None,
            lambda size: exp(size.at_most(60.0) * math.log(2)) / size,
        ),
    )
}
# For two classes. A prediction is log-odds, its target's sign is the class, and the "error" is their product.
LOGISTIC = Loss("logistic", lambda margin: (-margin).at_least(0.0) + log(1.0 + exp(-abs(margin))) + 0.0 * margin, 1)


class _Rows(NamedTuple):
    """One block."""

    error: Lanes
    weight: Lanes
    column: Callable[[int], Lanes]  # of the targets
    write: Callable[[str, Lanes], None]  # to the rows whose address is in this field of the sums


class _Pass:
    """Emits loops over the blocks of predictions and targets."""

    def __init__(
        self, precision: Precision, distance: str, builder: ir.IRBuilder, arguments: Sequence[ir.Value]
    ) -> None:
        self._precision, self._distance, self._builder = precision, distance, builder
        self._sums, self._first, self._end, self._predictions = arguments

    def _place(self, name: str) -> ir.Value:
        return field(self._builder, self._sums, SUMS, name)

    def setting(self, name: str) -> Lanes:
        return Lanes.repeat(self._builder, self._precision, self._builder.load(self._place(name)))

    def answer(self, name: str, value: Lanes) -> None:
        self._builder.store(value.widened().first(), self._place(name))

    @contextlib.contextmanager
    def rows(self) -> Iterator[_Rows]:
        builder, precision = self._builder, self._precision
        unit = self.setting("error_unit")
        targets, column_bytes, last_block, weights, is_weighted = (
            builder.load(self._place(name))
            for name in ("targets", "column_bytes", "last_block", "weights", "is_weighted")
        )
        with cgutils.for_range(builder, self._end, start=self._first) as loop:

            def block(start: ir.Value, index: ir.Value) -> ir.Value:
                return builder.add(start, builder.mul(index, INDEX(precision.block_bytes)))

            def column(index: int) -> Lanes:
                start = builder.add(targets, builder.mul(column_bytes, INDEX(index)))
                return Lanes.load(builder, precision, block(start, loop.index))

            is_last = builder.zext(builder.icmp_signed("==", loop.index, last_block), INDEX)
            weight_block = builder.select(builder.icmp_signed("!=", is_weighted, INDEX(0)), loop.index, is_last)
            prediction = Lanes.load(builder, precision, block(self._predictions, builder.sub(loop.index, self._first)))
            yield _Rows(
                error=self._error(prediction, column) * unit,
                weight=Lanes.load(builder, precision, block(weights, weight_block)),
                column=column,
                write=lambda name, values: values.store(block(builder.load(self._place(name)), loop.index)),
            )

    def reduce(self, term: Callable[[_Rows], Lanes], combine: Callable[[Lanes, Lanes], Lanes]) -> Lanes:
        """Combines the terms of all rows, in float64."""
        builder, register = self._builder, ir.VectorType(DOUBLE.real, self._precision.register_lanes)
        total = cgutils.alloca_once_value(builder, register(None))
        with self.rows() as rows:
            so_far = Lanes(builder, DOUBLE, builder.load(total))
            builder.store(combine(so_far, term(rows).folded(combine, register.count).widened()).value, total)
        return Lanes(builder, DOUBLE, builder.load(total)).folded(combine)

    def _error(self, model: Lanes, column: Callable[[int], Lanes]) -> Lanes:
        if self._distance == POINT:
            return model - column(AIM)
        if self._distance == MARGIN:
            return model * model.like(1.0).with_sign_of(column(AIM))
        outside = model - model.at_least(column(LOWER)).at_most(column(UPPER))
        return outside if self._distance == "edge" else outside.equals(0.0).choose(0.0, model - column(AIM))


def _emit_total(precision: Precision, loss: Loss, distance: str, builder: ir.IRBuilder, *arguments: ir.Value) -> None:
    table = _Pass(precision, distance, builder, arguments)
    of_error, shift = loss.of_error, None
    assert of_error is not None
    if loss.degree is None:
        peak = table.reduce(lambda rows: abs(rows.error), Lanes.at_least)
        table.answer("shift", (peak > 60.0).choose(peak, 0.0))
        shift = table.setting("shift")

    def term(rows: _Rows) -> Lanes:
        return of_error(rows.error if shift is None else abs(rows.error) - shift) * rows.weight

    table.answer("total", table.reduce(term, Lanes.__add__))


def _smoothed_curvature(table: _Pass, loss: Loss, least: Lanes) -> Callable[[Lanes], Lanes]:
    """A row's weight, given the size of its error."""
    table.answer("total", table.reduce(lambda rows: rows.weight / abs(rows.error).at_least(least), Lanes.__add__))
    smoothing, weigh = table.setting("smoothing"), loss.weigh
    smoothed = (smoothing / table.setting("total")).at_least(least)
    assert weigh is not None
    if loss.degree:
        return lambda size: weigh(size.at_least(smoothed))
    # Far out, the exponential loss bends more than its slope over the error says, and steps would overshoot.
    bend = (smoothing > 0.0).choose(smoothing.like(math.log(2)), 0.0)
    return lambda size: weigh(size.at_least(smoothed)) * (size * bend).at_least(1.0)


def _emit_linearised(
    precision: Precision, loss: Loss, distance: str, builder: ir.IRBuilder, *arguments: ir.Value
) -> None:
    table = _Pass(precision, distance, builder, arguments)
    unit, least = table.setting("error_unit"), table.setting("least_error")
    curvature_at = _smoothed_curvature(table, loss, least) if loss.weigh and loss.degree != 2 else None
    with table.rows() as rows:
        if loss.weigh is None:
            # Newton's step, but shortened where the model is sure of the wrong class.
            doubt = 1.0 / (1.0 + exp(rows.error.at_most(30.0)))
            weight = doubt * (1.0 - doubt).at_least(0.1)
            error = (doubt / weight).with_sign_of(-rows.column(AIM))
        else:
            error, weight = rows.error / unit, loss.weigh(abs(rows.error).at_least(least))
            if curvature_at:
                curvature = curvature_at(abs(rows.error))
                error, weight = error * (weight / curvature), curvature
            if distance != POINT:
                weight = error.equals(0.0).choose(_INSIDE_WEIGHT * loss.weigh(least * 1e3), weight)
                # Steps towards the edge itself would close in on it for ever, from outside.
                width = (rows.column(UPPER) - rows.column(LOWER)).at_most(1.0 / unit)
                error += (4.0 * abs(error)).at_most(1e-3 * width).with_sign_of(error)
        rows.write("working_errors", error)
        rows.write("working_weights", weight * rows.weight)


@functools.cache
def _routine(emit: Callable[..., None], precision: Precision, loss: Loss, distance: str) -> CFunc:
    name = f"{emit.__name__.removeprefix('_emit_')}_{precision.name}_{loss.name}_{distance}"
    return routine(name, functools.partial(emit, precision, loss, distance))

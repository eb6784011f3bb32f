"""A user's own row loss, compiled."""

import functools
import math
from collections.abc import Callable
from typing import Any

import attrs
import numba
import numpy as np
from numba.core.ccallback import CFunc

from asyncgp._jit._compile import Array, Record, array_at, compiling
from asyncgp._jit._users import ADVICE, CannotCompile, compile_users
from asyncgp._support._callables import check_callable
from asyncgp.problems.regression._losses import AIM, LEAST, LOWER, SUMS, TARGET, UPPER, Loss
from asyncgp.trees.simd._lanes import DOUBLE, Precision

_LANES = DOUBLE.lanes


@numba.njit
def rows_at(address: int, count: int) -> Any:
    return numba.carray(array_at(address), count, np.float64)


def _routines(function: Callable[[float, float], float]) -> list[CFunc]:
    """The loss's `total` and `linearised`, and a routine (count, predictions, targets, losses)."""
    row_loss = compile_users(function, 2)

    @numba.njit
    def column(sums: Record, index: int, first: int, end: int) -> Any:
        return rows_at(sums.targets + index * sums.column_bytes + 8 * first * _LANES, (end - first) * _LANES)

    def total(address: int, first: int, end: int, predicted: int) -> None:
        sums, running = numba.carray(array_at(address), 1, SUMS)[0], 0.0
        targets, least = column(sums, TARGET, first, end), column(sums, LEAST, first, end)
        predictions, weights = rows_at(predicted, len(targets)), rows_at(sums.weights, max(end, 2) * _LANES)
        for row in range(len(targets)):
            block = first + row // _LANES
            weight = weights[(block if sums.is_weighted else int(block == sums.last_block)) * _LANES + row % _LANES]
            if weight:
                excess = row_loss(predictions[row], targets[row], 0.0) - least[row]
                # The product is NaN unless the prediction is finite, which a capped loss would hide.
                running += weight * excess + 0.0 * predictions[row]
        sums.total = running

    def linearised(address: int, first: int, end: int, predicted: int) -> None:
        sums = numba.carray(array_at(address), 1, SUMS)[0]
        aims, targets, rows = column(sums, AIM, first, end), column(sums, TARGET, first, end), (end - first) * _LANES
        lower, upper = column(sums, LOWER, first, end), column(sums, UPPER, first, end)
        predictions, weights = rows_at(predicted, rows), rows_at(sums.weights, rows)
        errors, working_weights = rows_at(sums.working_errors, rows), rows_at(sums.working_weights, rows)
        step = 1e-300
        for row in range(rows):
            step += 1e-3 * abs(predictions[row] - aims[row]) * weights[row] / rows
        closeness = 1e-300
        for row in range(rows if sums.smoothing else 0):
            closeness += weights[row] / max(abs(predictions[row] - aims[row]), step)
        smoothed = sums.smoothing / closeness
        for row in range(rows):
            prediction, target = predictions[row], targets[row]
            above, below = row_loss(prediction + step, target, 0.0), row_loss(prediction - step, target, 0.0)
            slope, size = (above - below) / step, max(abs(prediction - aims[row]), step)
            if upper[row] - lower[row] == math.inf:
                # There is no lowest point to aim at, so this is Newton's step, within reason.
                bend = abs(above + below - 2.0 * row_loss(prediction, target, 0.0)) / step / step
                size = abs(slope) / max(2.0 * bend, abs(slope) / (3e3 * step), 1e-300) + step
            elif size < smoothed:
                farther = aims[row] + math.copysign(smoothed, prediction - aims[row])
                slope_there = abs(row_loss(farther + step, target, 0.0) - row_loss(farther - step, target, 0.0)) / step
                if 0.0 < abs(slope) <= 1.001 * slope_there < math.inf:
                    size = smoothed * abs(slope) / slope_there
            errors[row] = math.copysign(size, slope) if math.isfinite(slope) else 0.0
            working_weights[row] = weights[row] * abs(slope) / size if math.isfinite(slope) else 0.0

    def of_rows(count: int, predictions: int, targets: int, losses: int) -> None:
        for row in range(count):
            loss = row_loss(rows_at(predictions, count)[row], rows_at(targets, count)[row], 0.0)
            rows_at(losses, count)[row] = loss if math.isfinite(loss) else math.inf

    compiled = numba.cfunc(numba.void(*[numba.int64] * 4), error_model="numpy")
    return [compiled(total), compiled(linearised), compiled(of_rows)]


@attrs.frozen
class OwnLoss(Loss):
    """Always in float64, on the user's own scale."""

    function: Callable[[float, float], float] = attrs.field(kw_only=True)
    _kept: list[CFunc] = attrs.field(factory=list, eq=False)

    @classmethod
    def of(cls, function: Callable[[float, float], float]) -> "OwnLoss":
        check_callable("loss", function, "prediction", "target")
        loss = cls("own", None, 1, function=function)
        try:
            loss.total(DOUBLE, "")
        except CannotCompile as error:
            raise TypeError(f"a row loss must compile, but {error}. {ADVICE} An Objective takes any loss.") from None
        return loss

    def _compiled(self) -> list[CFunc]:
        if not self._kept:
            with compiling.running():
                self._kept.extend(_routines(self.function))
        return self._kept

    def total(self, precision: Precision, distance: str) -> CFunc:
        return self._compiled()[0]

    def linearised(self, distance: str) -> CFunc:
        return self._compiled()[1]

    def of_rows(self, predictions: Array, targets: Array) -> Array:
        """Each row's loss, which is infinite where it is not defined."""
        arrays = [
            np.ascontiguousarray(predictions, float),
            np.ascontiguousarray(targets, float),
            np.empty(len(targets)),
        ]
        self._compiled()[2].ctypes(len(targets), *(each.ctypes.data for each in arrays))
        return arrays[-1]

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(OwnLoss, function=self.function), (self.name, None, 1)

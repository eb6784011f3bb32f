"""A user's own row loss, compiled."""

import functools
import math
from collections.abc import Callable
from typing import Any

import attrs
import numba
import numpy as np
from numba.core.ccallback import CFunc

from asyncgp._jit._compile import array_at, compiling
from asyncgp._jit._users import ADVICE, CannotCompile, compile_users
from asyncgp._support._callables import check_callable
from asyncgp.problems.regression._losses import SUMS, Loss
from asyncgp.trees.simd._lanes import DOUBLE, Precision

_LANES = DOUBLE.lanes


@numba.njit
def rows_at(address: int, count: int) -> Any:
    return numba.carray(array_at(address), count, np.float64)


def _routines(function: Callable[[float, float], float]) -> list[CFunc]:
    """The loss's `total` and `pulls`."""
    row_loss = compile_users(function, 2)

    @numba.njit
    def arrays(address: int, first: int, end: int, predicted: int) -> Any:
        records, rows = numba.carray(array_at(address), 1, SUMS), (end - first) * _LANES
        sums = records[0]  # numba cannot return a record
        targets = rows_at(sums.targets + 8 * first * _LANES, rows)
        return records, rows_at(predicted, rows), targets, rows_at(sums.weights, max(end, 2) * _LANES)

    def total(address: int, first: int, end: int, predicted: int) -> None:
        records, predictions, targets, weights = arrays(address, first, end, predicted)
        sums, running = records[0], 0.0
        for row in range(len(targets)):
            block = first + row // _LANES
            weight = weights[(block if sums.is_weighted else int(block == sums.last_block)) * _LANES + row % _LANES]
            if weight:
                # The product is NaN unless the prediction is finite, which a capped loss would hide.
                running += weight * row_loss(predictions[row], targets[row], 0.0) + 0.0 * predictions[row]
        sums.total = running

    def pulls(address: int, first: int, end: int, predicted: int) -> None:
        records, predictions, targets, weights = arrays(address, first, end, predicted)
        sums = records[0]
        errors, pull_weights = rows_at(sums.pull_errors, len(targets)), rows_at(sums.pull_weights, len(targets))
        least = 1e-300
        for row in range(len(targets)):
            least += 1e-3 * abs(predictions[row] - targets[row]) / len(targets)
        for row in range(len(targets)):
            prediction, target = predictions[row], targets[row]
            slope = (row_loss(prediction + least, target, 0.0) - row_loss(prediction - least, target, 0.0)) / least
            size, is_finite = max(abs(prediction - target), least), math.isfinite(slope)
            errors[row] = math.copysign(size, slope) if is_finite else 0.0
            pull_weights[row] = weights[row] * abs(slope) / size if is_finite else 0.0

    compiled = numba.cfunc(numba.void(*[numba.int64] * 4), error_model="numpy")
    return [compiled(total), compiled(pulls)]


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

    def pulls(self, distance: str) -> CFunc:
        return self._compiled()[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(OwnLoss, function=self.function), (self.name, None, 1)

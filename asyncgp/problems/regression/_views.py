"""A table as scoring sees it: exactly, in float64, and roughly, in float32 where that is safe."""

import functools
import math
from typing import Any

import numpy as np

from asyncgp._jit._compile import Array, Record, new_record, record_type
from asyncgp.problems.regression._losses import (
    AIM,
    DISTANCES,
    LEAST,
    LOGISTIC,
    LOSSES,
    LOWER,
    MARGIN,
    POINT,
    UPPER,
    Loss,
)
from asyncgp.problems.regression._own_loss import OwnLoss
from asyncgp.problems.regression._profile import Profile, probe
from asyncgp.problems.regression._targets import Targets
from asyncgp.trees.evaluation._evaluate import TABLE, in_columns, table_of
from asyncgp.trees.simd._lanes import DOUBLE, SHORT_SINGLE, SINGLE, Precision, aligned_zeros

VIEW = record_type(
    table=TABLE,
    rows=np.int64,
    targets=np.int64,
    weights=np.int64,
    is_weighted=np.bool_,
    total=np.int64,  # routines' addresses
    linearised=np.int64,
    logarithmic=np.bool_,  # the cost is log2(1 + loss)
    has_intervals=np.bool_,
    changes_sign=np.bool_,
)

# An error this small, as a share of the largest target, is too fine for float32 to rank.
_SINGLE_RESOLUTION = 1e-4
_DOUBLE_RESOLUTION = 4 * np.finfo(float).eps


def _suits_single(columns: Array) -> bool:
    """Whether float32 resolves each column, with room for products of many values."""
    high, low = columns.max(axis=1), columns.min(axis=1)
    largest = np.maximum(abs(high), abs(low))
    if not ((largest == 0) | ((largest > 1e-3) & (largest < 1e4))).all():
        return False
    is_faint = (columns < 1e-20) & (columns > -1e-20) & (columns != 0)
    return bool(((high == low) | (high - low > 1e-2 * largest)).all() and not is_faint.any())


class Views:
    """Makes views of a table, and owns the arrays that they point into."""

    def __init__(self, inputs: Array, targets: Targets, loss: Loss, distance: str) -> None:
        self.rows = len(inputs)
        self._inputs, self._loss, self._weights = inputs, loss, targets.weights
        self._distance = MARGIN if loss is LOGISTIC else POINT if targets.lower is None else distance
        self._targets = targets
        bounds = [] if targets.lower is None or targets.upper is None else [targets.lower, targets.upper]
        own = [*[targets.aim] * 3, np.zeros(self.rows)] if isinstance(loss, OwnLoss) else []
        self._columns = np.stack([targets.aim, *bounds, *own]).T
        self._kept: list[Array] = []
        self._cells_of: dict[bytes, Array] = {}

        largest = float(abs(targets.aim).max())
        degree = loss.degree
        # A power of two, so that scaling by it loses nothing.
        self.error_unit = 2.0 ** -max(math.frexp(largest)[1], -1000) if loss.scales else 1.0
        self._noise = (_DOUBLE_RESOLUTION * largest * self.error_unit) ** (degree or 1)
        is_wide = bounds and (bounds[1] - bounds[0]).min() > _SINGLE_RESOLUTION * largest
        self.rough_floor = 0.0 if is_wide else (_SINGLE_RESOLUTION * largest * self.error_unit) ** (degree or 1)
        self.exact = self._view(in_columns(inputs, DOUBLE), self._columns, self._weights, DOUBLE)

    @functools.cached_property
    def profile(self) -> Profile:
        loss, targets = self._loss, self._targets
        if isinstance(loss, OwnLoss):
            return probe(loss.of_rows, targets)

        def errors(predictions: Array, rows: Array) -> Array:
            if loss is LOGISTIC:
                return np.asarray(np.sqrt(np.logaddexp(0, -predictions * np.sign(targets.aim[rows]))))
            bounds = (targets.aim[rows] if each is None else each[rows] for each in (targets.lower, targets.upper))
            return np.asarray(abs(predictions - np.clip(predictions, *bounds)))

        return Profile(targets, loss.degree or 1, self.error_unit, self._noise, targets.lower is not None, errors)

    def rough(self) -> Record:
        """All rows in float32, if that is safe."""
        if not (self._loss.weigh and _suits_single(self._kept[0]) and _suits_single(self._kept[1][:1])):
            return self.exact
        precision = SINGLE if self.rows > SHORT_SINGLE.lanes else SHORT_SINGLE
        with np.errstate(over="ignore"):  # a far bound becomes no bound
            return self._view(in_columns(self._inputs, precision), self._columns, self._weights, precision)

    def sample(self, rows: Array, weights: Array) -> Record:
        """Some rows in float64, for fitting constants on. Its cost is the excess. The weights' mean is 1."""
        if (key := rows.tobytes()) not in self._cells_of:
            self._cells_of[key] = in_columns(self._inputs[rows], DOUBLE)
        profile, columns = self.profile, self._columns[rows]
        if profile.least is not None:
            probed: Any = (profile.targets.aim, profile.targets.lower, profile.targets.upper, profile.least)
            columns[:, [AIM, LOWER, UPPER, LEAST]] = np.transpose([each[rows] for each in probed])
        view = self._view(self._cells_of[key], columns, weights, DOUBLE)
        view["linearised"] = (
            LOSSES["squared"].linearised("edge") if profile.jumps else self._loss.linearised(self._distance)
        ).address
        view["changes_sign"] = bool(columns[:, AIM].min() < 0 < columns[:, AIM].max())
        return view

    def _view(self, cells: Array, columns: Array, weights: Array | None, precision: Precision) -> Record:
        rows, lanes = len(columns), precision.lanes
        targets = in_columns(columns, precision)
        filled = padded(np.ones(lanes + (rows - 1) % lanes + 1) if weights is None else weights, precision)
        self._kept += [cells, targets, filled]
        return new_record(
            VIEW,
            table=table_of(cells, rows, precision),
            rows=rows,
            targets=targets.ctypes.data,
            weights=filled.ctypes.data,
            is_weighted=weights is not None,
            total=self._loss.total(precision, self._distance).address,
            logarithmic=self._loss.degree is None,
            has_intervals=self._distance in DISTANCES,
        )


def padded(values: Array, precision: Precision = DOUBLE) -> Array:
    """With zeros up to a whole block."""
    filled = aligned_zeros((-(-len(values) // precision.lanes) * precision.lanes,), precision.dtype)
    filled[: len(values)] = values
    return filled

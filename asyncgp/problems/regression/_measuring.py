"""The cost of predictions, or of a tree, on a view of a table."""

import math
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, Record, address_of, call, kernel, worker_entry
from asyncgp.problems.regression._losses import SUMS
from asyncgp.problems.regression._views import Views
from asyncgp.trees.evaluation._evaluate import Workspace, run_steps, translate
from asyncgp.trees.simd._lanes import SINGLE, aligned_zeros

_BLOCKS_AT_A_TIME = 32


class Meter(NamedTuple):
    """One worker's scratch."""

    sums: Array
    predictions: Array

    @classmethod
    def of(cls, views: Views) -> "Meter":
        sums = np.zeros(1, SUMS)
        sums["error_unit"] = views.error_unit
        return cls(sums, aligned_zeros((views.rows + SINGLE.lanes,), np.uint64))


@kernel
def _run(routine: int, view: Record, meter: Meter, predictions: int, first: int, end: int) -> None:
    sums, table = meter.sums[0], view.table
    sums.targets, sums.weights, sums.is_weighted = view.targets, view.weights, view.is_weighted
    sums.column_bytes, sums.last_block = table.column_bytes, table.blocks - 1
    call(routine, address_of(meter.sums), first, end, predictions)


@kernel
def measure(view: Record, meter: Meter, predictions: int, first: int, end: int) -> float:
    """The share of the cost that comes from these blocks, whose predictions start at that address."""
    _run(view.total, view, meter, predictions, first, end)
    cost = meter.sums[0].total / view.rows
    if view.logarithmic:
        cost = meter.sums[0].shift + math.log1p(cost) / math.log(2.0)
    return cost if abs(cost) < math.inf else math.inf


@kernel
def linearise_loss(
    view: Record, meter: Meter, predictions: int, cost: float, errors: int, weights: int, smoothing: float
) -> None:
    """Writes the errors and weights of `Loss.linearised` at those addresses.

    Where a loss has a kink, the rows nearest to it get huge weights, which make every step far too short. So a row
    is weighed as if its error were at least `smoothing` times the errors' harmonic mean. Its slope stays the same.
    """
    sums = meter.sums[0]
    sums.smoothing = smoothing * view.rows
    sums.least_error, sums.working_errors, sums.working_weights = 1e-3 * abs(cost), errors, weights
    _run(view.linearised, view, meter, predictions, 0, view.table.blocks)


@kernel
def cost_of_tree(tree: Array, view: Record, workspace: Workspace, meter: Meter) -> float:
    translate(tree, view.table, workspace)
    blocks, cost, predictions = view.table.blocks, 0.0, address_of(meter.predictions)
    # A plain sum can go a stretch at a time, which keeps the predictions in the nearest cache.
    stretch = blocks if view.logarithmic else _BLOCKS_AT_A_TIME
    for first in range(0, blocks, stretch):
        end = min(first + stretch, blocks)
        run_steps(view.table, workspace, first, end, predictions)
        cost += measure(view, meter, predictions, first, end)
        if cost == math.inf:
            break
    return cost


measure_tree = worker_entry(cost_of_tree)

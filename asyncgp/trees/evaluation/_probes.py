"""What formulas do at a few fixed points, which tells apart those that differ in more than their spelling."""

import math

import numpy as np

from asyncgp._jit._compile import Array, Record, address_of, bind, entry
from asyncgp._jit._random import scramble
from asyncgp.trees._nodes import NODE
from asyncgp.trees._vocabulary import Vocabulary
from asyncgp.trees.evaluation._evaluate import Workspace, in_columns, run_tree, table_of
from asyncgp.trees.simd._lanes import DOUBLE, aligned_zeros

POINTS = 64
NOWHERE_FINITE = 0

# Some eight digits are compared, so that the order of operations seldom matters.
_DROPPED_BITS = np.uint64(25)
_HALF = np.uint64(1 << 24)


@entry
def _probe(trees: Array, table: Record, workspace: Workspace, values: Array, fingerprints: Array) -> None:
    for index in range(len(trees)):
        run_tree(trees[index], table, workspace, table.blocks, address_of(values[index]))
        fingerprint, is_finite = np.uint64(0), False
        for value in values[index]:
            is_finite |= math.isfinite(value)
            bits = np.float64(value + 0.0).view(np.uint64) if value == value else ~np.uint64(0) - _HALF
            fingerprint = scramble(fingerprint + ((bits + _HALF) >> _DROPPED_BITS) + np.uint64(1))
        fingerprints[index] = (fingerprint >> np.uint64(1)) | np.uint64(1) if is_finite else NOWHERE_FINITE


class Probes:
    """Evaluates formulas at `POINTS` points, which are given as rows."""

    def __init__(self, points: Array, max_size: int, vocabulary: Vocabulary) -> None:
        self._columns, self._vocabulary = in_columns(points, DOUBLE), vocabulary
        self._table, self._workspace = (
            table_of(self._columns, POINTS, DOUBLE),
            Workspace.for_trees(max_size, vocabulary),
        )
        examples = np.zeros((1, 1), NODE), self._table, self._workspace, np.zeros((1, 1)), np.zeros(1, np.int64)
        self._probe = bind(_probe, *examples)

    def move_to(self, points: Array) -> None:
        self._columns[:, :POINTS] = points.T

    def __call__(self, trees: Array) -> tuple[Array, Array]:
        """For each row of `trees`, its values and their fingerprint, which may be NOWHERE_FINITE."""
        values, fingerprints = aligned_zeros((len(trees), POINTS), np.float64), np.empty(len(trees), np.int64)
        self._probe(np.ascontiguousarray(trees), self._table, self._workspace, values, fingerprints)
        self._vocabulary.raise_any_error()
        return values, fingerprints

"""One formula on several groups of rows, each with its own constants."""

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import with_used_columns
from asyncgp.trees._vocabulary import Vocabulary
from asyncgp.trees.evaluation._evaluate import evaluate

_STACKED_ROWS = 32_768
WORK_OF_A_CALL = 4000  # the work of calling numpy, in rows times nodes


class GroupCurve:
    """A tree on rows that are sorted by group. Its variables after the inputs are constants, with a value by group."""

    def __init__(self, tree: Array, vocabulary: Vocabulary, X: Array, counts: Array) -> None:
        self.counts, self.rows, self.work = counts, len(X), 0
        self._starts = np.cumsum(counts) - counts
        (self._tree, used), self._vocabulary = with_used_columns(tree), vocabulary
        self._inputs, self._constants = X[:, used[used < X.shape[1]]].T, used[used >= X.shape[1]] - X.shape[1]

    def __call__(self, constants: Array) -> Array:
        """From trials by groups by constants, to trials by rows."""
        if len(constants) > 1 and len(constants) * self.rows > _STACKED_ROWS:
            return np.concatenate([self(half) for half in np.array_split(constants, 2)])
        columns = np.empty((len(self._inputs) + len(self._constants), len(constants), self.rows))
        columns[: len(self._inputs)] = self._inputs[:, np.newaxis]
        columns[len(self._inputs) :] = constants.transpose(2, 0, 1)[self._constants].repeat(self.counts, axis=2)
        self.work += WORK_OF_A_CALL + len(constants) * self.rows * len(self._tree) // 16
        table = columns.reshape(len(columns), len(constants) * self.rows).T
        return evaluate(self._tree, table, vocabulary=self._vocabulary).reshape(len(constants), self.rows)

    def sums(self, values: Array) -> Array:
        """Over each group's rows, which lie along the last axis."""
        return np.asarray(np.add.reduceat(values, self._starts, axis=-1))

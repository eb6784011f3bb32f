"""The linear fit on all rows. It is always a candidate, and it shows which rows a sample must not miss."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.additive._terms import weighted_sum
from asyncgp.trees._nodes import VARIABLE, Node, as_tree
from asyncgp.trees.formulas._rounding import all_significant, significant

_MOST_COLUMNS = 64
_CELLS_AT_A_TIME = 1 << 18
_RESOLVED = 1e-13  # the normal equations cannot tell a smaller share of the variance from 0


class LinearFit:
    """Weighted least squares, with backward elimination of the inputs that do not earn their place by BIC."""

    @np.errstate(all="ignore")
    def __init__(self, inputs: Array, response: Array, weights: Array, most_terms: int) -> None:
        self._inputs, weights = inputs, weights / weights.sum()
        self._rows = 1 / float(weights @ weights)  # Kish's effective number
        # Dividing by the largest value first keeps squares from overflowing.
        self._units = np.maximum(np.maximum(inputs.max(axis=0), -inputs.min(axis=0)), 1e-300)
        self._unit = float(abs(response).max()) or 1.0
        self._level = float(weights @ (response / self._unit))
        self._spread = math.sqrt(weights @ (response / self._unit - self._level) ** 2) or 1.0
        response = (response / self._unit - self._level) / self._spread
        self._means, self._spreads = np.zeros(inputs.shape[1]), np.ones(inputs.shape[1])
        self._means = self._sum(lambda rows, values: weights[rows] @ values)
        spreads = np.sqrt(self._sum(lambda rows, values: weights[rows] @ values**2))
        self._spreads = np.where(spreads > _RESOLVED, spreads, np.inf)

        correlations = self._sum(lambda rows, values: (weights[rows] * response[rows]) @ values)
        columns = np.sort(np.argsort(-abs(correlations))[: int(min(_MOST_COLUMNS, self._rows // 2))])
        gram = self._sum(lambda rows, values: (weights[rows] * values.T) @ values, columns)
        self._eliminate(columns, gram, correlations[columns], most_terms)

        # Each row's part in the largest of: the weight, the errors, and one input's variance.
        errors, leverages = np.empty(len(inputs)), np.empty(len(inputs))
        for rows, values in self._standardised():
            errors[rows] = response[rows] - values[:, self._columns] @ self._slopes
            leverages[rows] = np.square(values, out=values).max(axis=1)
        parts = (weights, weights * errors**2 * (self.share_left > _RESOLVED), weights * leverages)
        self.influence = np.nan_to_num(np.max([each / (each.sum() or 1.0) for each in parts], axis=0))

    def _standardised(self, columns: Array | slice = slice(None)) -> Iterator[tuple[slice, Array]]:
        """A few rows at a time, so that a long table is not copied."""
        step = 1 + _CELLS_AT_A_TIME // self._inputs.shape[1]
        for start in range(0, len(self._inputs), step):
            values = self._inputs[(rows := slice(start, start + step)), columns] / self._units[columns]
            values -= self._means[columns]
            values /= self._spreads[columns]
            yield rows, values

    def _sum(self, part: Callable[[slice, Array], Array], columns: Array | slice = slice(None)) -> Array:
        return np.asarray(sum(part(*each) for each in self._standardised(columns)))

    def _eliminate(self, columns: Array, gram: Array, correlations: Array, most_terms: int) -> None:
        kept = np.arange(len(columns))
        while True:
            self._gram = gram[np.ix_(kept, kept)]
            inverse = np.linalg.inv(self._gram + _RESOLVED * np.eye(len(kept)))
            self._columns, self._slopes = columns[kept], inverse @ correlations[kept]
            self.share_left = max(_RESOLVED, 1 - float(self._slopes @ correlations[kept]))
            losses = self._slopes**2 / np.diag(inverse)
            price = max(self.share_left * math.log(self._rows) / self._rows, 10 * _RESOLVED)
            if not len(kept) or (len(kept) <= most_terms and losses.min() > price):
                return
            kept = np.delete(kept, losses.argmin())

    @np.errstate(all="ignore")
    def trees(self, has_sub: bool) -> list[Array]:
        """One, with the fewest digits that cost less than chance does; or none, if no input counts."""
        spreads, means = self._spreads[self._columns], self._means[self._columns]
        to_weights = self._spread * self._unit / (spreads * self._units[self._columns])
        allowed = max(self.share_left / self._rows, _RESOLVED**2)
        for digits in range(1, 18):
            weights = all_significant(self._slopes * to_weights, digits)
            exact_offset = self._level * self._unit - weights @ (means * self._units[self._columns])
            is_needed = abs(exact_offset) > math.sqrt(allowed) * self._spread * self._unit
            offset, moves = significant(exact_offset, digits) * is_needed, weights / to_weights - self._slopes
            if moves @ self._gram @ moves + ((offset - exact_offset) / self._spread / self._unit) ** 2 <= allowed:
                break
        if not (len(weights) and np.isfinite([*weights, offset]).all()):
            return []
        leaves = [[Node(VARIABLE, column=column)] for column in self._columns.tolist()]
        return [as_tree(weighted_sum(zip(weights.tolist(), leaves, strict=True), offset, has_sub))]

"""Guards that change a formula on none of its rows, and keep it finite and moderate on rows beyond them."""

import math

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.additive._terms import clipped, rounded
from asyncgp.trees._nodes import CONSTANT, Node, as_tree, branch, fold
from asyncgp.trees._primitives import DIV, LOG, OPCODES, POW, SQRT
from asyncgp.trees._vocabulary import Vocabulary
from asyncgp.trees.evaluation._between_rows import two_valued
from asyncgp.trees.evaluation._bounds import segment_bounds
from asyncgp.trees.evaluation._evaluate import evaluate

# All three are shares of a range on the rows.
_REACH = 0.5  # how far beyond its range an input may go
_WILD = 1.5  # an expression that may then pass its own range by more is clipped
_MARGIN = 0.2  # at this distance
_NEAR = 0.1  # to zero, as a share of the largest value
_ARCS = (OPCODES["asin"], OPCODES["acos"])


class Tamer:
    """Finds by interval arithmetic what may go wrong in a box around the rows, and writes in `min` and `max`."""

    def __init__(self, X: Array, vocabulary: Vocabulary) -> None:
        self._X, self._vocabulary = X, vocabulary
        low, high = X.min(axis=0), X.max(axis=0)
        reach = (_REACH * high - _REACH * low) * ~two_valued(X)
        # An input keeps its sign, and comes to zero only if it has been near.
        self._low = np.maximum(low - reach, np.where(low >= 0, low / 2 * (low > _NEAR * high), -np.inf))[np.newaxis]
        self._high = np.minimum(high + reach, np.where(high <= 0, high / 2 * (high < _NEAR * low), np.inf))[np.newaxis]

    def _seen(self, nodes: list[Node]) -> tuple[float, float]:
        values = evaluate(as_tree(nodes), self._X, vocabulary=self._vocabulary)
        return float(values.min()), float(values.max())

    def _possible(self, nodes: list[Node]) -> tuple[float, float]:
        low, high = segment_bounds(as_tree(nodes), self._low, self._high, self._vocabulary, math.inf)[0]
        return float(low), float(high)

    def _on_its_side_of_zero(self, nodes: list[Node], may_be_zero: bool) -> list[Node]:
        least, most = self._possible(nodes)
        if least > 0 or most < 0 or (may_be_zero and least == 0):
            return nodes
        low, high = self._seen(nodes)
        if low >= 0:
            return clipped(nodes, low=0.0 if may_be_zero else rounded(0.8 * low, 0.2 * low))
        return clipped(nodes, high=rounded(0.8 * high, -0.2 * high)) if high < 0 else nodes

    def _guard(self, node: Node, arguments: list[list[Node]]) -> list[Node]:
        if node.op == DIV:
            arguments[1] = self._on_its_side_of_zero(arguments[1], may_be_zero=False)
        elif node.op in (LOG, SQRT):
            arguments[0] = self._on_its_side_of_zero(arguments[0], may_be_zero=node.op == SQRT)
        elif node.op == POW:
            exponent = arguments[1][0].value if arguments[1][0].op == CONSTANT else math.nan
            if not (exponent > 0 and exponent % 1 == 0):
                arguments[0] = self._on_its_side_of_zero(arguments[0], may_be_zero=exponent > 0)
        elif node.op in _ARCS:
            least, most = self._possible(arguments[0])
            arguments[0] = clipped(arguments[0], -1 if least < -1 else -math.inf, 1 if most > 1 else math.inf)
        return branch(node.op, *arguments) if arguments else [node]

    def tamed(self, nodes: list[Node]) -> list[Node]:
        """No argument can leave its function's domain, and the value cannot go far beyond those on the rows."""
        return self.clipped(fold(as_tree(nodes), self._guard))

    def clipped(self, nodes: list[Node]) -> list[Node]:
        (low, high), (least, most) = self._seen(nodes), self._possible(nodes)
        if not 0 < (spread := high - low) < math.inf:
            return nodes
        margin = _MARGIN * spread
        lower, upper = rounded(low - margin, margin / 2), rounded(high + margin, margin / 2)
        falls, soars = least < low - _WILD * spread, most > high + _WILD * spread
        return clipped(nodes, lower if falls else -math.inf, upper if soars else math.inf)

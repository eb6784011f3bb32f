"""Which formula on the front to recommend: the most probable one, given the data and a prior over forms.

The front is walked from its smallest formula. A larger one takes the lead if it gains more log-likelihood over the
leader than the extra nats that it takes to write down.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression._profile import Profile
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, as_tree
from asyncgp.trees._primitives import COS, SIN
from asyncgp.trees._vocabulary import Vocabulary
from asyncgp.trees.evaluation._between_rows import is_wild_between, two_valued
from asyncgp.trees.evaluation._evaluate import evaluate
from asyncgp.trees.simplifying._digits import is_simple

_NATS_A_NODE = 1.15
_NATS_A_CONSTANT = 0.7  # times the logarithm of the rows, as in BIC; small wholes and halves are only nodes
# A constant that refines a close fit must be given to more digits, so it costs this share of a row's gain so far.
_NATS_FOR_PRECISION = 0.75
# A wave can be bent through more rows than its constants alone would reach.
_NATS_A_WAVE, _ROWS_A_WAVE = 4.0, 2
_NATS_A_ROW_SET_RIGHT = 3.0  # where a loss is flat, and the last rows that had any come to have none
_MOST_ROWS = 4096  # on which errors are looked at one by one
_ROWS_TO_SEE_A_SPREAD, _ROWS_TO_SEE_A_POLE = 30, 8
_LOOSE_FIT = 0.3  # a share of the variance
# The data shows a pole if, apart from its few worst rows, the error falls to this share of a tame or a wild leader's.
_SHOWN_TO_TAME, _SHOWN_TO_WILD = 0.5, 0.9


class _Candidate:
    """One formula, and what is known of it. Most of that is worked out only if it is asked for."""

    def __init__(self, chooser: "Chooser", tree: Array) -> None:
        self._chooser, self._tree = chooser, tree
        self.constants = constants = sum(
            not is_simple(value) for value in tree["value"][tree["op"] == CONSTANT].tolist()
        )
        waves = int(np.isin(tree["op"], (SIN, COS)).sum())
        self.spare_rows = max(0, chooser.rows - constants - _ROWS_A_WAVE * waves)
        self.nats = _NATS_A_NODE * (len(tree) - constants) + _NATS_A_WAVE * waves
        self.nats += _NATS_A_CONSTANT * constants * math.log(chooser.rows)
        used = np.unique(tree["column"][tree["op"] == VARIABLE])
        if chooser.has_classes and 0 < len(used) < 20 and chooser.is_switch[used].all() and self._classifies_all:
            # It is a truth table, which takes a bit a line whatever the arithmetic that spells it.
            table = math.log(math.comb(int(chooser.is_switch.sum()), len(used))) + 2 ** len(used) * math.log(2)
            self.nats = min(self.nats, table + 0.01 * self.nats)

    @functools.cached_property
    def _errors(self) -> Array:
        chooser = self._chooser
        return chooser.profile.errors(evaluate(self._tree, chooser.inputs, vocabulary=chooser.vocabulary), chooser.seen)

    @property
    def _classifies_all(self) -> bool:
        return bool((self._errors**2 < math.log(2)).all())

    @functools.cached_property
    def _squares(self) -> Array:
        return np.asarray(self._chooser.weights * (self._errors / (self._errors.max() or 1.0)) ** 2)

    @functools.cached_property
    def share_in_error(self) -> float:
        return float(np.mean(self._errors > 0))

    @functools.cached_property
    def evenness(self) -> float:
        """The share of the rows that bear the errors: 1 if they are Gaussian, or more even."""
        return min(1.0, 3 * self._squares.mean() ** 2 / np.mean(self._squares**2)) if self._squares.any() else 1.0

    @functools.cached_property
    def trimmed_error(self) -> float:
        """Without the few worst rows, on any of which a pole could have been put."""
        kept = np.sort(self._squares)[: max(1, len(self._squares) * 19 // 20 - 2)]
        return float(self._errors.max() * np.sqrt(kept.mean()))

    @functools.cached_property
    def is_wild(self) -> bool:
        return is_wild_between(self._tree, self._chooser.inputs, self._chooser.vocabulary)


class Chooser:
    """Chooses among formulas for one table and loss. `floor` is the excess of an exact fit."""

    def __init__(
        self, inputs: Array, profile: Profile, vocabulary: Vocabulary, floor: float, has_classes: bool
    ) -> None:
        self.profile, self.vocabulary, self._floor, self.has_classes = profile, vocabulary, floor, has_classes
        weights = np.ones(len(inputs)) if profile.targets.weights is None else profile.targets.weights
        # The weights of classes say what matters, and add no evidence. Those of numbers may be precisions.
        self.rows = float(weights.sum() ** 2 / (weights @ weights)) if has_classes else float(len(inputs))
        self.seen = np.sort(np.random.default_rng(0).choice(len(inputs), min(len(inputs), _MOST_ROWS), replace=False))
        self.inputs, self.weights = inputs[self.seen], weights[self.seen]
        self.is_switch = two_valued(self.inputs)
        self._baseline = profile.baseline
        self._known: dict[bytes, _Candidate] = {}
        # So that nothing has to compile later, when a host asks for the best on its own loop.
        is_wild_between(as_tree([Node(VARIABLE)]), np.arange(3.0)[:, np.newaxis], vocabulary)

    @np.errstate(all="ignore")
    def choose(self, trees: Sequence[Array], costs: Sequence[float], risks: Array | float = 0.0) -> int:
        """The formulas are in order of size. A risk is added to the logarithm of the squared error."""
        excess = np.array(costs) - self._baseline
        if self.profile.has_intervals and excess[-1] == 0:
            return len(trees) - 1
        keys = [tree.tobytes() for tree in trees]
        # Swapped in whole, because a host may ask from another thread.
        self._known = known = {
            key: self._known.get(key) or _Candidate(self, tree) for key, tree in zip(keys, trees, strict=True)
        }
        candidates = [known[key] for key in keys]
        # The nats that it takes to describe one row's error, less a constant.
        if self.has_classes:
            lengths = np.maximum(excess, self._floor)
        else:
            lengths = np.log(np.maximum(excess - min(0.0, 2 * excess[-1]), self._floor)) / self.profile.degree
        lengths = lengths + np.divide(risks, 2)
        closeness = max(0.0, 1 - math.exp(2 * (lengths.min() - lengths[0])) / _LOOSE_FIT)
        best = 0
        for index, rival in enumerate(candidates):
            leader = candidates[best]
            gain = self._gain(leader, rival, lengths[best] - lengths[index], closeness) if index else 0.0
            precision = _NATS_FOR_PRECISION * (lengths[0] - lengths[best]) - _NATS_A_CONSTANT * math.log(self.rows)
            price = rival.nats - leader.nats + max(0, rival.constants - leader.constants) * max(0.0, precision)
            if gain > max(0.0, price) and (not rival.is_wild or self._is_shown(leader, rival)):
                best = index
        return best

    def _gain(self, leader: _Candidate, rival: _Candidate, nats_a_row: float, closeness: float) -> float:
        """A formula earns nothing on the rows that its own constants could fit."""
        if self.has_classes:
            return self.rows * nats_a_row
        if self.profile.is_flat:
            # Only the rows that have any loss are evidence.
            if not rival.share_in_error:
                return rival.spare_rows * leader.share_in_error * min(nats_a_row, _NATS_A_ROW_SET_RIGHT)
            return rival.spare_rows * math.sqrt(leader.share_in_error * rival.share_in_error) * nats_a_row
        if self.profile.degree == 2 and self.rows >= _ROWS_TO_SEE_A_SPREAD:
            # Where a few rows bear most of the error, a formula can gain much by fitting only their noise.
            # In a loose fit they are more likely outliers, which say nothing against gains on the rest.
            return rival.spare_rows * nats_a_row * float(rival.evenness ** (closeness / 2))
        return rival.spare_rows * nats_a_row

    def _is_shown(self, leader: _Candidate, rival: _Candidate) -> bool:
        share = _SHOWN_TO_WILD if leader.is_wild else _SHOWN_TO_TAME
        return rival.spare_rows >= _ROWS_TO_SEE_A_POLE and rival.trimmed_error <= share * leader.trimmed_error

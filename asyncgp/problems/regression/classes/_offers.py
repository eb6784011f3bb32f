"""The terms that may join the formulas, and the nats that the prior charges for each."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression._losses import LOGISTIC
from asyncgp.problems.regression._targets import Targets
from asyncgp.problems.regression._views import Views
from asyncgp.problems.regression.additive._inputs import bends_of, knots_of
from asyncgp.problems.regression.additive._taming import Tamer
from asyncgp.problems.regression.additive._terms import Logarithm, Product, Ramp, rounded
from asyncgp.problems.regression.classes._effort import MOST_BENT, MOST_CROSSED, MOST_EVOLVED
from asyncgp.problems.regression.classes._fitter import Choice, Fitted, JointFitter, Term, terms_in
from asyncgp.problems.regression.evidence._candidates import Candidate, Data
from asyncgp.problems.regression.terms._survey import box_around
from asyncgp.trees._nodes import as_tree
from asyncgp.trees.evaluation._bounds import segment_bounds

# Where a hinge bends is free, since neighbouring knots say nearly the same. A threshold can pick out a few rows.
_NATS_FOR_A_THRESHOLD = 2.5
_MOST_SWING = 10.0  # in a box around the rows, as a multiple of a term's range on them


def _nats_to_pick(count: int, among: int) -> float:
    return math.lgamma(among + 1) - math.lgamma(count + 1) - math.lgamma(among - count + 1)


class Offers:
    """At first only the inputs. A plain term costs what it takes to name it, and an evolved one to spell it."""

    def __init__(self, fitter: JointFitter) -> None:
        self._fitter, self._sides = fitter, box_around(fitter.X).T
        terms = (tuple(Ramp(column).nodes) for column in range(fitter.X.shape[1]))
        self.inputs = list(filter(fitter.column, terms))
        self.prices = dict.fromkeys(self.inputs, math.log(max(1, len(self.inputs))))
        self._tamer = Tamer(fitter.X, fitter.space.vocabulary)
        self.guarded = functools.cache(self._guarded)
        self._data = functools.cache(self._data_for)

    def _data_for(self, score: int) -> Data:
        fitter, labels = self._fitter, self._fitter.labels
        is_class = labels.is_class[:, score - labels.scores].astype(float)
        targets = Targets(is_class, weights=labels.weights / labels.weights.mean()).as_classes()
        return Data(fitter.X, Views(fitter.X, targets, LOGISTIC, "edge").profile, fitter.space, 0.0, True)

    def nats_to_spell(self, tree: Array, score: int | None = None) -> float:
        """A term, or one score's whole formula. Its weights are left to the evidence."""
        candidate = Candidate(data := self._data(score or 0), tree)
        weights = 0 if score is None else len(terms_in(tree)) + 1
        return max(0.0, candidate.prior + max(0, candidate.constants - weights) * math.log(data.rows) / 2)

    @np.errstate(all="ignore")
    def _guarded(self, term: Term) -> Term:
        """The same on these rows, but finite and moderate beyond them, if the primitives allow."""
        if len(term) == 1 or not self._fitter.column(term):
            return term
        nodes = self._tamer.tamed(list(term))
        return tuple(nodes) if self._fitter.allows(as_tree(nodes)) else term

    def choice_of(self, trees: Sequence[Array]) -> Choice:
        """From a formula for each score, with guards."""
        return {self.guarded(term): own for term, own in self._fitter.choice_of(trees).items()}

    def _is_tame(self, term: Term) -> bool:
        if not (column := self._fitter.column(term)):
            return False
        low, high = segment_bounds(
            as_tree(list(term)), self._sides[:1], self._sides[1:], self._fitter.space.vocabulary
        )[0]
        return bool(high - low <= _MOST_SWING * np.ptp(column.values) * column.unit)

    def add_evolved(self, terms: Iterable[Term]) -> None:
        for term in itertools.islice(dict.fromkeys(terms), MOST_EVOLVED):
            if (guarded := self.guarded(term)) not in self.prices and self._is_tame(guarded):
                self.prices[guarded] = self.nats_to_spell(as_tree(list(term)))

    def _bends(self, columns: list[int]) -> Iterator[tuple[Term, float]]:
        naming = math.log(1 + len(columns))
        for column in columns:
            for bend in bends_of(column, knots_of(self._fitter.X[:, column])):
                yield tuple(bend.nodes), naming + _NATS_FOR_A_THRESHOLD * math.isfinite(bend.high - bend.low)
            if self._fitter.is_positive[column]:
                yield self.guarded(tuple(Logarithm(column).nodes)), naming

    def _products(self, columns: list[int]) -> Iterator[tuple[Term, float]]:
        """An amount is centred, so that its product does not repeat the other input's own effect."""
        X, amounts = self._fitter.X, self._fitter.inputs.amounts
        centres = {at: rounded(np.median(X[:, at]), np.ptp(X[:, at]) / 40) for at in columns if at in amounts}
        pairs = list(itertools.combinations([Ramp(at, origin=centres.get(at, 0.0)) for at in columns], 2))
        return ((tuple(Product(*pair).nodes), math.log(len(pairs))) for pair in pairs)

    def add_plain(self, linear: Fitted) -> None:
        """Hinges, thresholds, logarithms and products, of the inputs that count most in the linear model."""
        fitter, order = self._fitter, np.argsort(-np.square(linear.posterior.weights[:, 1:]).sum(axis=0), kind="stable")
        columns = [linear.terms[at][0].column for at in order]
        amounts = [each for each in columns if each in fitter.inputs.amounts]
        for term, price in (*self._bends(amounts[:MOST_BENT]), *self._products(columns[:MOST_CROSSED])):
            if fitter.allows(as_tree(list(term))) and fitter.column(term):
                self.prices[term] = price

    def price_of(self, choice: Choice) -> float:
        """The linear model in all the inputs is free. To leave any out, one must say which."""
        every = len(self.inputs) * (scores := self._fitter.labels.scores)
        counts = {term: int(np.count_nonzero(own)) for term, own in choice.items()}
        used = sum(counts.pop(term, 0) for term in self.inputs)
        nats = math.log(every) + _nats_to_pick(used, every) if 0 < used < every else 0.0
        return nats + sum(self.prices[term] + _nats_to_pick(count, scores) for term, count in counts.items() if count)

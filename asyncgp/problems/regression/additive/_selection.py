"""Forward selection and backward elimination of terms, as in MARS, around a ridge regression on all inputs."""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.additive._offers import Offers
from asyncgp.problems.regression.additive._ridge import Frame, Ridge
from asyncgp.problems.regression.additive._terms import Effects, Product, Single, Subtree, Term
from asyncgp.trees._nodes import CONSTANT

# Terms that share a penalty. Each category and each evolved term has its own.
_INPUTS, _PICKED = "inputs", "picked"
_ROUNDS, _PICKS_A_ROUND = 4, 6
# The nats that a term may explain only because it is the best of so many of its sort.
_LUCK_OF_A_BEND, _LUCK_OF_A_PRODUCT, _LUCK_OF_SLOPES, _LUCK_OF_A_NODE = 5.0, 9.0, 4.0, 1.5
_LUCK_IN_A_CONTEST = 1.25  # times those, when whole formulas are compared
_PRICE = 1.5e-4  # the share of the squared error that a node must save beyond that, to be worth reading
_FLOOR = 1e-3  # of the variance that a round began with, so that an exact fit picks nothing more
_TAILS = 20.0  # the degrees of freedom of Student's t, so that no single row decides a contest


def size_of(term: Term) -> int:
    """With its weight and its sign. Labels with nearly the same effect will share a node."""
    if not isinstance(term, Effects):
        return len(term.nodes) + 3
    return 2 + round(2 * len(term.columns) ** 0.5) + (1 + len(term.factor.nodes) if term.factor else 0)


def _luck(term: Term, pool: Hashable) -> float:
    if isinstance(term, Effects):
        return _LUCK_OF_SLOPES * bool(term.factor)
    if isinstance(term, Subtree):
        return _LUCK_OF_A_BEND + _LUCK_OF_A_NODE * sum(1 + (node.op == CONSTANT) for node in term.nodes[1:])
    return (_LUCK_OF_A_PRODUCT if isinstance(term, Product) else _LUCK_OF_A_BEND) * (pool == _PICKED)


def _pools(terms: Iterable[Term], shared: str) -> dict[Term, Hashable]:
    return {term: term if isinstance(term, Effects | Subtree) else shared for term in terms}


class Rows(NamedTuple):
    """A table, and whether its target is a sum or the exponential of one. The mean weight is 1."""

    X: Array
    y: Array
    weights: Array
    is_exponential: bool = False

    def frame(self, sums: Array | None = None) -> Frame:
        """For an exponential, a step of Poisson regression from these sums. Unlike a fit to log(y), it has no bias."""
        if not self.is_exponential:
            return Frame(self.X, self.y, self.weights)
        means = self.y.clip(0) / 2 + self.y.mean() / 2 if sums is None else self._predictions(sums)
        weights = self.weights * (means / means.max())
        return Frame(self.X, np.log(means) + self.y / means - 1, weights / weights.mean())

    def _predictions(self, sums: Array) -> Array:
        return np.exp(sums.clip(*np.log(self.y.max()) + np.log([1e-9, 2]))) if self.is_exponential else sums

    def fit(self, pools: Mapping[Term, Hashable], penalties: Mapping[Hashable, float], steps: int = 2) -> Ridge:
        fit = Ridge(self.frame(), pools, penalties)
        for _ in range((steps - 1) * self.is_exponential):
            fit = self.step(fit)
        fit.tune()
        return fit

    def step(self, fit: Ridge, added: Iterable[Term] = ()) -> Ridge:
        return Ridge(self.frame(fit.fitted), fit.pools | _pools(added, _PICKED), fit.penalties)

    def _charge(self, term: Term, pool: Hashable, luck: float = 1.0) -> float:
        return luck * _luck(term, pool) + _PRICE * len(self.y) / 2 * size_of(term)

    def _picks(self, fit: Ridge, terms: list[Single], columns: Array) -> list[Single]:
        """A few, greedily. A gain counts for less if it comes from the rows whose errors are largest."""
        residuals, rows, picked = fit.residuals, len(columns), list[Single]()
        rests = columns - fit.design @ (fit.covariance @ (fit.design.T @ columns))
        charges = np.array([self._charge(term, _PICKED) for term in terms])
        for _ in range(min(_PICKS_A_ROUND, len(terms))):
            squares, total = rests**2, residuals @ residuals + _FLOOR * rows
            lengths = np.einsum("rc,rc->c", rests, columns) + 1e-4 * rows
            shares = np.minimum((residuals @ columns) ** 2 / lengths / total, 0.999)
            unevenness = residuals**2 @ squares / (total / rows * squares.sum(axis=0) + 1e-300)
            gains = -rows / 2 * np.log1p(-shares) / np.maximum(1.0, unevenness) - charges
            if not gains[best := int(gains.argmax())] > 0:
                break
            picked.append(terms[best])
            direction = rests[:, best] / lengths[best]
            residuals = residuals - direction * (residuals @ columns[:, best])
            rests -= np.outer(direction, rests[:, best] @ columns)
            charges[best] = np.inf
        return picked

    def _slopes(self, fit: Ridge, offers: Offers) -> list[Effects]:
        """The likeliest, if it earns its place."""
        gains = {term: gain - self._charge(term, term) for term, gain in offers.slopes(fit).items()}
        return sorted((term for term in gains if gains[term] > 0), key=gains.__getitem__)[-1:]

    def fit_plainly(self, terms: Iterable[Term]) -> Ridge:
        return self.fit(_pools(terms, _INPUTS), {})

    def select(self, offers: Offers, evolved: Iterable[Term], room: int) -> Ridge:
        """Starts from all inputs and these terms. The sizes of those that are left add up to `room` at most."""
        fit = self.fit_plainly([*offers.first, *evolved])
        for earlier_rounds in range(_ROUNDS):
            singles = self._picks(fit, *offers.shortlist(fit, has_products=earlier_rounds > 0))
            picked: list[Term] = [*singles, *self._slopes(fit, offers)]
            if picked or self.is_exponential:
                fit = self.step(fit, picked)
                fit.tune()
            if earlier_rounds and not picked:
                break
        fit.eliminate([self._charge(*each) for each in fit.pools.items()], list(map(size_of, fit.pools)), room)
        return self.step(fit) if self.is_exponential else fit

    def nats(self, fit: Ridge) -> Array:
        """For each row, what it takes to describe its error when it is left out, with its share of the charges."""
        squares = self.weights * ((self.y - self._predictions(fit.left_out)) / np.ptp(self.y)) ** 2 + 1e-300
        variance = squares.mean()
        for _ in range(8):
            variance = np.mean((_TAILS + 1) * squares / (_TAILS + squares / variance))
        charges = sum(self._charge(*each, _LUCK_IN_A_CONTEST) for each in fit.pools.items())
        errors = np.log(variance) / 2 + (_TAILS + 1) / 2 * np.log1p(squares / variance / _TAILS)
        return np.asarray(errors + charges / len(errors))

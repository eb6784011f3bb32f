"""The terms that may join an additive formula, and which of them follow its residuals."""

import collections
import math
from collections.abc import Iterable, Sequence

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.additive._inputs import Inputs, bends_of, knots_of
from asyncgp.problems.regression.additive._ridge import Frame, Ridge
from asyncgp.problems.regression.additive._terms import (
    Effects,
    Logarithm,
    Product,
    Ramp,
    Single,
    Term,
    inputs_of,
    rounded,
)

_MOST_INPUTS, _MOST_LABELS, _MOST_BENT = 200, 500, 40  # bounds on the work
_FEW_VALUES = 6
_SLOPE_PENALTIES = (1.0, 10.0, 100.0)
_STRONG_INPUTS = 8  # each product has one of these
_SINGLES_SHORTLISTED, _PRODUCTS_SHORTLISTED, _PRODUCTS_OF_A_PAIR = 100, 50, 4


def _columns(terms: Sequence[Single], X: Array) -> Array:
    return np.array([term.values(X) for term in terms]).reshape(len(terms), len(X)).T


def _highest(scores: Array, count: int) -> list[int]:
    return list(np.argsort(-scores, kind="stable")[:count].tolist())


def _without_tails(column: int, values: Array) -> Ramp:
    """A tail is long if its few rows reach half as far again as all the others. A count of a few has none."""
    tail = max(3, len(values) // 100)
    low, high = np.sort(values)[[tail, -1 - tail]]
    if not (margin := (high - low) / 20) or len(np.unique(values)) <= _FEW_VALUES:
        return Ramp(column)
    return Ramp(
        column,
        rounded(low - margin, margin) if low - values.min() > (high - low) / 2 else -math.inf,
        rounded(high + margin, margin) if values.max() - high > (high - low) / 2 else math.inf,
    )


def _logarithm_if_skewed(column: int, values: Array) -> Logarithm | None:
    low, middle, high = np.quantile(values, (0, 0.5, 1))
    if low < 0 or not 0 < 2 * (middle - low) < high - middle:
        return None
    return Logarithm(column, 0.0 if low > middle / 10 else rounded(middle / 2, middle / 8))


def _strengths(fit: Ridge) -> Array:
    """For each input, about how much the terms that use it make the sum vary."""
    X = fit.frame.X
    strengths = np.zeros(X.shape[1])
    for term, weights in fit.weights.items():
        spreads = (term.values(X) * weights / fit.deviation).std(axis=0)
        used = inputs_of(term)
        strengths[used] += spreads if isinstance(term, Effects) else spreads / max(1, len(used))
    return strengths


class Offers:
    """The terms for one table. `first` has one for each input.

    An exponential would make much of a far value. Under one, skewed inputs enter by their logarithms and other long
    tails are clipped. In products they always are.
    """

    def __init__(self, frame: Frame, inputs: Inputs, evolved: Iterable[Single], is_exponential: bool) -> None:
        X = frame.X
        relevance = abs(frame.standardised(frame.response[:, np.newaxis])[0][:, 0] @ frame.standardised(X)[0])

        def closest(columns: list[int], count: int) -> list[int]:
            return sorted(columns[at] for at in _highest(relevance[columns], count))

        # What a fit starts with pays no charge for luck, so it must be chosen without a look at the target.
        labels = [column for each in inputs.categories for column in each.columns]
        labels = [labels[at] for at in _highest(X[:, labels].sum(axis=0), _MOST_LABELS)]
        numbers = sorted([*inputs.amounts, *inputs.switches])
        kept = (tuple(sorted(set(each.columns) & set(labels))) for each in inputs.categories)
        knots = {column: knots_of(X[:, column]) for column in closest(inputs.amounts, _MOST_BENT)}
        self._held = {column: _without_tails(column, X[:, column]) for column in inputs.amounts}
        bends = [bend for column, own in knots.items() for bend in bends_of(column, own)]
        bends = list(map(self._hold, bends)) if is_exponential else bends

        def plain(column: int) -> Single:
            if not is_exponential:
                return Ramp(column)
            return _logarithm_if_skewed(column, X[:, column]) or self._hold(Ramp(column))

        self._categories = list(map(Effects, filter(None, kept)))
        self.first: list[Term] = [*map(plain, numbers[:: 1 + len(numbers) // _MOST_INPUTS]), *self._categories]
        logarithms = [Logarithm(column) for column in knots if X[:, column].min() > 0]
        # A strong input that is picked leaves the pool of the weak ones, whose penalty is too harsh for it.
        strong = map(plain, closest(numbers, _MOST_INPUTS))
        self._singles = list(dict.fromkeys([*strong, *bends, *logarithms, *evolved]))
        self._single_values = frame.standardised(_columns(self._singles, X))[0].astype(np.float32)
        self._make_factors(X, closest([*inputs.switches, *labels], _MOST_INPUTS), knots)

    def _make_factors(self, X: Array, switches: list[int], knots: dict[int, list[float]]) -> None:
        """A factor is zero on many rows, or on the average row, so that a product overlaps little with single terms."""
        self._factors = [Ramp(column) for column in switches]
        self._centred: dict[int, Ramp] = {}
        for column, own in knots.items():
            factors = [Ramp(column, origin=rounded(X[:, column].mean(), np.ptp(X[:, column]) / 50))]
            self._centred[column] = self._hold(factors[0])
            for knot in own[len(own) > 6 :: 1 + len(own) // 6]:
                factors += [Ramp(column, high=knot, origin=knot), Ramp(column, low=knot, origin=knot)]
            self._factors += map(self._hold, factors)
        values = _columns(self._factors, X)
        self._factor_values = (values / abs(values).max(axis=0, initial=1e-300)).astype(np.float32)

    def _hold(self, ramp: Ramp) -> Ramp:
        held = self._held.get(ramp.column, ramp)
        return Ramp(ramp.column, max(ramp.low, held.low), min(ramp.high, held.high), ramp.origin)

    def _likely_singles(self, fit: Ridge) -> list[Single]:
        """A hinge is mostly the straight line that the fit has already, so only the rest of it counts."""
        values = self._single_values
        overlaps = fit.design.astype(np.float32).T @ values
        rests = len(values) - np.einsum("pc,pc->c", overlaps, fit.covariance @ overlaps)
        scores = (fit.residuals.astype(np.float32) @ values) ** 2 / np.maximum(rests, 1e-3 * len(values))
        return [self._singles[at] for at in _highest(scores, _SINGLES_SHORTLISTED)]

    def _likely_products(self, fit: Ridge) -> list[Single]:
        strong = _highest(_strengths(fit), _STRONG_INPUTS)
        firsts = [at for at, each in enumerate(self._factors) if each.column in strong]
        left, right = self._factor_values[:, firsts].T, self._factor_values
        weights = fit.frame.weights.astype(np.float32)
        variances = (left**2 * weights) @ right**2 - ((left * weights) @ right) ** 2 / len(right)
        scores = ((left * np.sqrt(weights) * fit.residuals.astype(np.float32)) @ right) ** 2
        products: list[Single] = []
        counts = collections.Counter[tuple[int, int]]()
        for at in _highest((scores / np.maximum(variances, 1e-6)).ravel(), 40 * _PRODUCTS_SHORTLISTED):
            pair = self._factors[firsts[at // scores.shape[1]]], self._factors[at % scores.shape[1]]
            first, second = sorted(pair, key=lambda each: each.column)
            counts[first.column, second.column] += 1
            if first.column != second.column and counts[first.column, second.column] <= _PRODUCTS_OF_A_PAIR:
                products.append(Product(first, second))
        return products[:_PRODUCTS_SHORTLISTED]

    def slopes(self, fit: Ridge) -> dict[Effects, float]:
        """Slopes that differ by label, each with about the nats that it would add to the evidence."""
        X, weights = fit.frame.X, fit.frame.weights[:, np.newaxis]
        amounts = list(self._centred)
        factors = [self._centred[amounts[at]] for at in _highest(_strengths(fit)[amounts], _STRONG_INPUTS)]
        values = _columns(factors, X)
        units = fit.frame.standardised(values)[1]
        values /= units
        pulls, gains = values * np.sqrt(weights) * fit.residuals[:, np.newaxis], {}
        for category in self._categories:
            by_label = category.values(X).T
            spreads = by_label @ (weights * values**2) - (by_label @ (weights * values)) ** 2 / (by_label @ weights)
            spreads = np.maximum(spreads, by_label @ pulls**2)
            nats = [(by_label @ pulls) ** 2 / (spreads + each) - np.log1p(spreads / each) for each in _SLOPE_PENALTIES]
            for factor, unit, gain in zip(factors, units.tolist(), np.sum(nats, axis=1).max(axis=0), strict=True):
                gains[Effects(category.columns, factor, unit)] = float(gain) / 2
        taken = {(term.columns, term.factor) for term in fit.pools if isinstance(term, Effects)}
        return {term: gain for term, gain in gains.items() if (term.columns, term.factor) not in taken}

    def shortlist(self, fit: Ridge, has_products: bool) -> tuple[list[Single], Array]:
        """The terms that follow the residuals most closely, and their standardised columns."""
        likely = [*self._likely_singles(fit), *(self._likely_products(fit) if has_products else ())]
        terms = list(dict.fromkeys(likely))
        return terms, fit.frame.standardised(_columns(terms, fit.frame.X))[0]

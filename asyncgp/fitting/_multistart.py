"""The best optima of a form's sum of squares, from many starts at once.

Constants that enter linearly are solved for at every step (variable projection), so only the others need a start.
The best optima are then disturbed and descended from again (basin hopping), until that stops paying.
"""

from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._guesses import Guesser
from asyncgp.fitting._template import Template
from asyncgp.trees._nodes import VARIABLE
from asyncgp.trees.evaluation._evaluate import evaluate_columns

MOST_ROWS = 500
_CELLS_AT_A_TIME = 1 << 15
_DRAWS_A_CONSTANT, _MOST_DRAWS = 150, 900  # for each round, of which the best descend
_HEATS = ((48, 5), (16, 8), (6, 25))  # how many descend, and for how many steps
_QUIET_ROUNDS, _MOST_ROUNDS = 1, 14  # it ends after so many with no gain, and one more for each non-linear constant
_PARENTS, _STEPS_FROM_A_START = 3, 200
_STEP, _RIDGE = 1e-7, 1e-13
SAME_COST = 1e-7  # as a share


class _Points(NamedTuple):
    """Trial values for all the constants, with what is known at each."""

    values: Array  # points by constants
    costs: Array
    errors: Array  # points by rows
    basis: Array  # points by linear constants by rows

    def at(self, index: Array) -> "_Points":
        return _Points(*(each[index] for each in self))


def _solved(columns: Array, targets: Array, damping: Array | float) -> Array:
    """For each point, the weights of its columns that come nearest to its targets."""
    gram = columns @ columns.transpose(0, 2, 1)
    lengths = np.sqrt(np.einsum("pii->pi", gram))
    lengths[~(lengths > 0)] = np.inf
    gram = np.nan_to_num(gram / lengths[:, :, None] / lengths[:, None, :], posinf=0, neginf=0)
    np.einsum("pii->pi", gram)[:] = 1 + _RIDGE + damping
    products = np.nan_to_num((columns @ targets[..., None]) / lengths[..., None], posinf=0, neginf=0)
    return np.asarray(np.linalg.solve(gram, products)[..., 0] / lengths)


class _Landscape:
    """A template's weighted errors on some rows, for many values of its constants at once."""

    def __init__(self, template: Template, X: Array, y: Array, roots: Array, sizes: Array) -> None:
        self._template, self._y, self._sizes = template, y, sizes
        self._roots = roots / (abs(y * roots).max() or 1.0)
        self._tree, inputs = template.tree.copy(), len(template.variables)
        is_variable = self._tree["op"] == VARIABLE
        used, self._tree["column"][is_variable] = np.unique(self._tree["column"][is_variable], return_inverse=True)
        self._at_a_time = max(1, _CELLS_AT_A_TIME // len(y))
        self._inputs = [np.tile(X[:, each], self._at_a_time) for each in used[used < inputs]]
        self._used = used[used >= inputs] - inputs
        self.linear: list[int] = []
        for index in range(len(sizes)):
            self.linear += [index] * template.is_linear_in([*self.linear, index])
        self.others = [index for index in range(len(sizes)) if index not in self.linear]

    def _predictions(self, values: Array) -> Array:
        """Weighted, with rows in place of the last axis."""
        points, rows = values.reshape(-1, values.shape[-1]), len(self._y)
        predictions = np.empty((len(points), rows))
        for start in range(0, len(points), self._at_a_time):
            some = points[start : start + self._at_a_time]
            columns = [*self._inputs, *np.repeat(some.T[self._used], rows, axis=1)]
            block = evaluate_columns(self._tree, columns, len(some) * rows, self._template.vocabulary)
            np.multiply(block.reshape(-1, rows), self._roots, out=predictions[start : start + len(some)])
        return predictions.reshape(*values.shape[:-1], rows)

    def _within_bounds(self, values: Array) -> Array:
        return np.asarray(values.clip(self._template.lower, self._template.upper))

    def projected(self, values: Array) -> _Points:
        """With the linear constants at their best."""
        linear, values = self.linear, self._within_bounds(values)
        values[:, linear] = 0
        probes = self._predictions(values[:, None] + np.vstack([0 * self._sizes, np.diag(self._sizes)[linear]]))
        basis, errors = probes[:, 1:] - probes[:, :1], probes[:, 0] - self._y * self._roots
        basis /= self._sizes[linear, None]
        values[:, linear] = _solved(basis, -errors, 0.0)
        if (is_out := (within := self._within_bounds(values))[:, linear] != values[:, linear]).any():
            held = within[:, linear] * is_out
            rest = errors + (held[:, None] @ basis)[:, 0]
            values[:, linear] = held + _solved(basis * ~is_out[..., None], -rest, 0.0)
            values = self._within_bounds(values)
        errors += (values[:, None, linear] @ basis)[:, 0]
        return _Points(
            values, np.nan_to_num(np.einsum("pr,pr->p", errors, errors), nan=np.inf, posinf=np.inf), errors, basis
        )

    def _steps(self, points: _Points, damping: Array) -> Array:
        """Of Levenberg-Marquardt. A constant that presses on its bound stays there."""
        values, order = points.values, self.linear + self.others
        nudges = _STEP * np.maximum(abs(values), 1e-6 * self._sizes)[:, self.others, None]
        slopes = self._predictions(values[:, None] + nudges * np.eye(len(order))[self.others])
        slopes -= (points.errors + self._y * self._roots)[:, None]
        columns = np.concatenate([points.basis, slopes / nudges], axis=1)
        rise = (columns @ points.errors[..., None])[..., 0]
        bound = np.where(rise > 0, self._template.lower[order], self._template.upper[order])
        columns[(values[:, order] == bound) | ~np.isfinite(rise)] = 0
        steps = np.empty_like(values)
        steps[:, order] = _solved(columns, -points.errors, damping[:, None] * np.isin(order, self.others))
        return steps

    def descended(self, values: Array, steps: int) -> tuple[Array, Array]:
        """The points that these lead to, and their costs."""
        points, damping = self.projected(values), np.full(len(values), 1e-3)
        moving = np.flatnonzero(points.costs < np.inf)
        for _ in range(steps * bool(self.others)):
            if not len(moving):
                break
            before = points.at(moving)
            after = self.projected(before.values + self._steps(before, damping[moving]))
            is_better = after.costs < before.costs
            for kept, found in zip(points, after, strict=True):
                kept[moving[is_better]] = found[is_better]
            damping[moving] = np.where(is_better, damping[moving] / 8, np.maximum(damping[moving] * 10, 1e-8))
            has_settled = abs(after.costs - before.costs) <= 0.01 * SAME_COST * before.costs
            moving = moving[~has_settled & (damping[moving] < 1e5)]
        return points.values, points.costs


def _distinct(costs: Array, share: float) -> Array:
    """The finite ones, lowest first, without any that is within this share of the one before."""
    order = np.argsort(costs, kind="stable")[: np.count_nonzero(costs < np.inf)]
    return order[np.diff(costs[order], prepend=-np.inf) > share * costs[order]]


class Multistart:
    """Looks for the global optimum of a template with no unknown functions. `roots` are those of the rows' weights."""

    def __init__(self, template: Template, X: Array, y: Array, roots: Array) -> None:
        self._template, self._random = template, np.random.default_rng(0)
        rows = np.sort(self._random.choice(len(X), min(len(X), MOST_ROWS), replace=False))
        # A formula that fails on some row is likeliest to fail at the end of an input's range.
        used = template.tree["column"][(template.tree["op"] == VARIABLE) & (template.tree["column"] < X.shape[1])]
        rows = np.union1d(rows, [end(X[:, each]) for each in set(used.tolist()) for end in (np.argmin, np.argmax)])
        X, y, roots = (each[rows.astype(int)] for each in (X, y, roots))
        self._guesser = Guesser(template, X, y, self._random)
        self._landscape = _Landscape(template, X, y, roots, self._guesser.sizes)
        self._usual = np.where(np.isnan(template.start), self._guesser.sizes, template.start)

    def _strangeness(self, values: Array) -> Array:
        """How far from the starts, or else from positive values of the expected size. It decides between equal fits."""
        usual = np.where(self._usual == 0, 1e-3 * self._guesser.sizes, self._usual)
        weights = np.where(np.isnan(self._template.start), 0.1, 1.0)
        weights[self._landscape.linear] /= 10  # they only follow the others
        return np.asarray((np.log(abs(values / usual) + 1e-300) ** 2 + 16 * (values * usual < 0)) @ weights)

    def _hops(self, parents: Array, count: int) -> Array:
        """Each has one or two of a parent's constants drawn afresh."""
        random, others = self._random, self._landscape.others
        hops, fresh = parents[random.integers(len(parents), size=count)], self._guesser.draw(count)
        for share in (1, 2):
            points = np.arange(count // share)
            changed = random.choice(others, len(points))
            hops[points, changed] = fresh[points, changed]
        return hops

    def _raced(self, groups: list[Array]) -> tuple[Array, Array]:
        """Successive halving. Each group has its own share of the first heat."""
        landscape, entrants = self._landscape, []
        for values in groups:
            costs = np.concatenate([landscape.projected(each).costs for each in np.array_split(values, 4)])
            # The very best tend to share a basin, so the places thin out along the ranking.
            order, count = _distinct(costs, 1e-3), _HEATS[0][0] // len(groups)
            places = np.arange(count) + np.linspace(0, 1, count) ** 3 * max(0, len(order) // 2 - count)
            entrants.append(values[order[places[: len(order)].astype(int)]])
        values, costs = landscape.descended(np.vstack(entrants), _HEATS[0][1])
        for count, steps in _HEATS[1:]:
            values, costs = landscape.descended(values[_distinct(costs, 1e-4)[:count]], steps)
        return values, costs

    def _mirrored(self, best: Array) -> Array:
        """With one sign changed, or two constants exchanged, which often gives the same curve."""
        others, variants = self._landscape.others, [best]
        for at, one in enumerate(others[:12]):
            variants.append(np.where(np.arange(len(best)) == one, -best, best))
            for other in others[:at]:
                variants.append(best.copy())
                variants[-1][[one, other]] = best[[other, one]]
        return np.array(variants)

    def _plainest(self, values: Array, costs: Array) -> Array:
        """Of the optima that are as good as the best."""
        limit = costs.min() * (1 + SAME_COST) + 1e-20
        best = min(values[costs <= limit], key=lambda each: float(self._strangeness(each)))
        for _ in self._landscape.others:
            variants = self._landscape.projected(self._mirrored(best))
            plainest = min([best, *variants.values[variants.costs <= limit]], key=lambda v: float(self._strangeness(v)))
            if self._strangeness(plainest) > self._strangeness(best) - 1e-6:
                break
            best = plainest
        return np.asarray(best)

    @np.errstate(all="ignore")
    def optima(self, count: int, rounds: int = _MOST_ROUNDS) -> Array:
        """Up to so many, best first. There are none if the form was never finite on all the rows."""
        landscape, start = self._landscape, self._template.start
        values, costs = landscape.descended(self._usual[None], _STEPS_FROM_A_START)
        draws, quiet = min(_DRAWS_A_CONSTANT * len(landscape.others), _MOST_DRAWS), 0
        for _ in range(rounds * bool(draws)):
            groups, parents = [self._guesser.draw(draws)], values[_distinct(costs, 1e-4)[:_PARENTS]]
            groups[0][::3] = np.where(np.isnan(start), groups[0][::3], start)
            if len(parents) and len(landscape.others) > 1:
                groups.append(self._hops(parents, draws))
            lowest, (found, their_costs) = costs.min(), self._raced(groups)
            values, costs = np.vstack([values, found]), np.append(costs, their_costs)
            quiet = 0 if costs.min() < 0.999 * lowest or lowest == np.inf else quiet + 1
            if quiet >= _QUIET_ROUNDS + len(landscape.others) or costs.min() < 1e-24:
                break
        if not len(leaders := _distinct(costs, 1e-4)[:count]):
            return values[:0]
        values[leaders], costs[leaders] = landscape.descended(values[leaders], _STEPS_FROM_A_START)
        return np.vstack([self._plainest(values, costs), values[_distinct(costs, 1e-4)[1:count]]])

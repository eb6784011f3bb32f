"""The answer where no law is in sight: the likeliest of a few additive formulas and the one that evolved."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple, cast

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression._targets import Targets
from asyncgp.problems.regression.additive._inputs import Inputs
from asyncgp.problems.regression.additive._offers import Offers
from asyncgp.problems.regression.additive._ridge import Ridge
from asyncgp.problems.regression.additive._selection import Rows, size_of
from asyncgp.problems.regression.additive._taming import Tamer
from asyncgp.problems.regression.additive._terms import Logarithm, Subtree, Term, terms_of
from asyncgp.problems.regression.additive._writing import written
from asyncgp.trees._lookups import IFGTZ
from asyncgp.trees._nodes import CONSTANT, Node, as_tree, branch
from asyncgp.trees._primitives import ADD, DIV, EXP, MUL, SUB
from asyncgp.trees.evaluation._evaluate import evaluate
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.formulas._space import FormulaSpace

# Terms are chosen on a sample of a long table, and their weights are fitted to a larger one.
_ROWS_TO_CHOOSE_ON, _CELLS_TO_CHOOSE_ON = (2500, 8192), 1_000_000
_CELLS_TO_FIT_ON = 4_000_000
_MOST_EVOLVED_TERMS = 100
_WEIGHTS_SPREAD = 5.0  # times a weight: too wide to matter, unless other terms can do its work
_DOUBT = 0.7  # the standard errors by which a formula must beat the plain additive one
# Head starts, in nats. The evolved formula may be a law, and effects on a skewed amount multiply as a rule.
_FOR_THE_EVOLVED, _FOR_A_SKEWED_TARGET = 2.5, 2.0


class Recipe(NamedTuple):
    """An additive formula's terms with their pools, and the pools' penalties."""

    pools: Mapping[Term, Hashable]
    penalties: Mapping[Hashable, float]
    is_exponential: bool


@attrs.frozen(eq=False, repr=False, slots=False)
class AdditiveFormula(Formula):
    """A formula with shrunk weights. Least squares on more rows would undo that, so it keeps its recipe."""

    _recipe: Recipe = attrs.field(kw_only=True)

    def _priors(self) -> dict[int, float]:
        """The positions of its weights and effects, each with how large one might have been. Its knots are form."""
        tree, priors, waiting = self._tree, dict[int, float](), [0]
        while self._recipe.is_exponential and tree[waiting[0] - 1]["op"] != EXP:  # past the limits and the function
            waiting[0] += 1
        while waiting:
            root = first = waiting.pop()
            while tree[first]["op"] in (MUL, DIV):
                first += 1
            if tree[root]["op"] in (ADD, SUB):
                waiting += [root + 1, root + 1 + int(tree[root + 1]["span"])]
            elif tree[first]["op"] == IFGTZ:
                effects = range(first + 2, first + int(tree[first]["span"]) - 1, 3)
                priors |= dict.fromkeys(effects, math.hypot(*tree["value"][effects]) / math.sqrt(len(effects)))
            elif tree[first]["op"] == CONSTANT:
                priors[first] = math.inf if first == root else _WEIGHTS_SPREAD * abs(tree[first]["value"])
        return dict(sorted(priors.items()))


@attrs.frozen(eq=False, repr=False, slots=False)
class TamedFormula(Formula):
    """An evolved formula with guards. It keeps the bare one, since more rows call for other guards."""

    _bare: Formula = attrs.field(kw_only=True)


class Builder:
    """Makes additive formulas for one table."""

    def __init__(self, X: Array, targets: Targets, space: FormulaSpace) -> None:
        self._X, self._y, self._space = X, targets.aim, space
        self._weights = np.ones(len(X)) if targets.weights is None else targets.weights
        self._tamer = Tamer(X, space.vocabulary)
        self._rows_seen = min(len(X), int(np.clip(_CELLS_TO_CHOOSE_ON // X.shape[1], *_ROWS_TO_CHOOSE_ON)))

    def _sample(self, count: int) -> Rows:
        some = np.sort(np.random.default_rng(0).choice(len(self._X), min(count, len(self._X)), replace=False))
        return Rows(np.asfortranarray(self._X[some]), self._y[some], self._weights[some] / self._weights[some].mean())

    def _guarded(self, term: Term) -> Term:
        """The recipe keeps the guards, so a term still has a value on the rows that a refit adds."""
        return Subtree(self._tamer.tamed(term.nodes)) if isinstance(term, Logarithm | Subtree) else term

    def _tree(self, rows: Rows, fit: Ridge) -> Array:
        nodes = written(fit.weights, rows.X, fit.fitted, fit.deviation)
        return as_tree(self._tamer.clipped(branch(EXP, nodes)) if rows.is_exponential else nodes)

    @np.errstate(all="ignore")
    def fitted(self, recipe: Recipe) -> AdditiveFormula:
        """With its weights, its penalties and its guards fitted to this table."""
        rows = self._sample(max(self._rows_seen, _CELLS_TO_FIT_ON // (self._X.shape[1] + len(recipe.pools))))
        # Rows that the search did not see may have negative targets.
        recipe = recipe._replace(is_exponential=recipe.is_exponential and bool(rows.y.mean() > 0))
        rows = rows._replace(is_exponential=recipe.is_exponential)
        pools = {self._guarded(term): pool for term, pool in recipe.pools.items()}
        fit = rows.fit(pools, recipe.penalties, steps=6)
        # The size of a table is known only once its effects are rounded.
        while (excess := self._space.present(tree := self._tree(rows, fit)).size - self._space.max_size) > 0:
            if not fit.pools:
                return self.fitted(Recipe({}, {}, False))
            sizes = list(map(size_of, fit.pools))
            fit.eliminate([0.0] * len(sizes), sizes, sum(sizes) - (excess + 1) // 2)
        errors = evaluate(tree, self._X) - self._y
        loss = float(np.average(errors**2, weights=self._weights))
        recipe = recipe._replace(pools=fit.pools, penalties=fit.penalties)
        return AdditiveFormula(tree, self._space.variables, loss, self._space.vocabulary, recipe=recipe)

    @np.errstate(all="ignore")
    def challenge(self, best: Formula, front: Sequence[Formula]) -> AdditiveFormula | None:
        """An additive formula, if one is likely to predict new rows better than the evolved `best`."""
        rows, room = self._sample(self._rows_seen), self._space.max_size
        if not np.ptp(rows.y):
            return None
        inputs, own = Inputs.of(rows.X, self._space.variables), terms_of(best._tree)
        others = [term for each in reversed(front) for term in terms_of(each._tree) if isinstance(term, Subtree)]
        offers = Offers(rows.frame(), inputs, list(dict.fromkeys([*own, *others]))[:_MOST_EVOLVED_TERMS], False)
        evolved = rows.fit_plainly(own)
        # Each is its rows, its fit and its head start.
        rivals = [(rows, rows.select(offers, (), room), 0.0), (rows, evolved, _FOR_THE_EVOLVED)]
        if set(own) - set(offers.first):
            rivals.append((rows, rows.select(offers, own, room), 0.0))
        if 0 <= self._y.min() < 0.7 * self._y.max():  # over a narrower range an exponential is all but straight
            rows = rows._replace(is_exponential=True)
            start = _FOR_A_SKEWED_TARGET * float(rows.y.mean() > np.quantile(rows.y, 0.53))
            rivals.append((rows, rows.select(Offers(rows.frame(), inputs, (), True), (), room - 3), start))
        nats = np.array([rows.nats(fit) for rows, fit, _ in rivals])
        doubts = _DOUBT * (nats - nats[0]).std(axis=1) * math.sqrt(self._rows_seen)
        totals = nats.sum(axis=1) + doubts - [start for _, _, start in rivals]
        rows, fit, _ = rivals[np.nan_to_num(totals, nan=np.inf).argmin()]
        if fit is evolved or not fit.pools or (set(fit.pools) == set(own) and not rows.is_exponential):
            return None
        found = self.fitted(Recipe(fit.pools, fit.penalties, rows.is_exponential))
        # The evolved formula knows all the rows of a long table, and what only a few of them show.
        is_long = len(self._X) > 2 * self._rows_seen
        return found if cast(float, found.loss) < (cast(float, best.loss) if is_long else math.inf) else None

    @np.errstate(all="ignore")
    def tamed(self, formula: Formula) -> Formula | None:
        """The same on these rows. None if it needs no guards, or has no room for them."""
        tree = as_tree(self._tamer.tamed(list(map(Node._make, formula._tree.tolist()))))
        tamed = TamedFormula(tree, formula.variables, formula.loss, formula._vocabulary, bare=formula)
        return tamed if formula.size < tamed.size <= self._space.max_size else None

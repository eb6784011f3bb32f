"""The weights of all the classes' formulas, fitted together to one table. Importing this loads scipy."""

import bisect
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.additive._inputs import Inputs
from asyncgp.problems.regression.additive._space import AnswerSpace
from asyncgp.problems.regression.additive._terms import Ramp, rounded, terms_of, weighted_sum
from asyncgp.problems.regression.classes._classifier import Classifier, JointClassifier
from asyncgp.problems.regression.classes._softmax import Labels, Posterior, fit_softmax
from asyncgp.trees._lookups import IFGTZ, collapsed, lookup
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, as_tree
from asyncgp.trees.evaluation._between_rows import two_valued
from asyncgp.trees.evaluation._evaluate import evaluate

if TYPE_CHECKING:
    from asyncgp.problems.regression.classes._classification import Classification

Term = tuple[Node, ...]  # a tree without its weight
Choice = Mapping[Term, Array]  # for each term, which of the scores have it
_ROUNDING = 0.004  # how far rounding a weight may move the log-odds of a typical row


def terms_in(tree: Array) -> list[Term]:
    return list(dict.fromkeys(tuple(each.nodes) for each in terms_of(tree)))


class Column(NamedTuple):
    """A term's values, standardised."""

    values: Array
    mean: float
    unit: float


class Fitted(NamedTuple):
    """Terms with their weights. The design's first column, of ones, has no term."""

    terms: list[Term]
    design: Array
    active: Array  # scores by columns
    posterior: Posterior

    @property
    def choice(self) -> dict[Term, Array]:
        return dict(zip(self.terms, self.active.T[1:], strict=True))

    @property
    def scores(self) -> Array:
        return np.asarray(self.design @ self.posterior.weights.T)


def _sample(codes: Array, most_rows: int) -> Array:
    """Rare classes keep all their rows, and the common ones are thinned."""
    counts = np.bincount(codes)
    each = max(1, bisect.bisect(range(1, most_rows + 1), most_rows, key=lambda n: np.minimum(counts, n).sum()))
    random = np.random.default_rng(0)
    return np.sort(np.concatenate([random.permutation(np.flatnonzero(codes == k))[:each] for k in range(len(counts))]))


def _as_evidence(is_class: Array, weights: Array) -> Labels:
    """Each class is worth its effective number of rows (Kish's), however much it weighs."""
    largest = np.max(is_class * weights[:, np.newaxis], axis=0)
    weights = weights / (is_class @ largest)
    return Labels(is_class, weights * (is_class @ (weights @ is_class)) / (is_class @ (weights**2 @ is_class)))


def _shifts(totals: Array, labels: Labels) -> Array:
    """For each score, what brings the classes from their worth as evidence to these total weights."""
    worth = labels.weights @ labels.is_class
    known = np.log(totals[worth > 0] / worth[worth > 0])
    shifts = np.full(len(worth), known.min())  # a class with no rows stays unlikely
    shifts[worth > 0] = known
    return np.diff(shifts) if labels.scores == 1 else shifts - shifts.mean()


class JointFitter:
    """Fits chosen terms, and writes them as a classifier.

    Weighing a class, like thinning it, multiplies its odds by one number everywhere. So the weights are fitted to the
    rows as they came, which wastes none, and only the offsets are moved (King and Zeng's prior correction).
    """

    def __init__(self, problem: "Classification", most_rows: int) -> None:
        self._problem, self.space = problem, problem._parts[0]._answer_space
        self._has_tables = isinstance(self.space, AnswerSpace)
        rows = _sample(problem._codes, most_rows)
        self.X, is_class = problem.X[rows], problem._codes[rows, np.newaxis] == np.arange(len(problem.classes))
        self.labels = _as_evidence(is_class, problem._weights[rows])
        self._shifts = _shifts(problem._totals, self.labels)
        self.inputs = Inputs.of(self.X, problem.variables)
        self.is_positive = problem.X.min(axis=0) > 0  # of each input, on all rows
        self._category_of = {tuple(Ramp(at).nodes): each for each in self.inputs.categories for at in each.columns}
        self._columns: dict[Term, Column | None] = {}
        self.work = 0.0

    @np.errstate(all="ignore")
    def column(self, term: Term) -> Column | None:
        """None if the term is not finite on every row, or does not vary."""
        if term not in self._columns:
            values = evaluate(as_tree(list(term)), self.X, vocabulary=self.space.vocabulary)
            size = float(abs(values).max())  # squares of 1e200 would overflow
            values = values / size
            mean = float(np.average(values, weights=self.labels.weights))
            # A rare label's effect is no likelier to be large than a common one's.
            unit = float(np.ptp(values) / 2 if two_valued(values) else values.std())
            self._columns[term] = Column((values - mean) / unit, mean * size, unit * size) if unit > 1e-12 else None
        return self._columns[term]

    def values(self, terms: Iterable[Term]) -> list[Array]:
        return [column.values for column in map(self.column, terms) if column]

    def is_in_a_table(self, term: Term) -> bool:
        return self._has_tables and term in self._category_of

    def _parts_of(self, term: Term) -> list[Term]:
        """A table of effects has a weight for each of its indicators."""
        indicators: list[Term] = [(node,) for node in term if node.op == VARIABLE]
        is_table = term[0].op == IFGTZ and all(node.op in (IFGTZ, VARIABLE, CONSTANT) for node in term)
        return indicators if is_table and all(each in self._category_of for each in indicators) else [term]

    def choice_of(self, trees: Sequence[Array]) -> Choice:
        """From a formula for each score."""
        choice: dict[Term, Array] = {}
        for score, tree in enumerate(trees):
            for term in filter(self.column, (part for each in terms_in(tree) for part in self._parts_of(each))):
                choice.setdefault(term, np.zeros(len(trees), bool))[score] = True
        return choice

    def fit(self, choice: Choice, near: Fitted | None = None) -> Fitted:
        """It starts from the weights of those terms that `near` has."""
        terms = [term for term, scores in choice.items() if scores.any() and self.column(term)]
        design = np.array([np.ones(len(self.X)), *self.values(terms)]).T
        active = np.column_stack([np.ones(self.labels.scores, bool), *(choice[term] for term in terms)])
        numbers: dict[object, int] = {}
        groups = [0, *(numbers.setdefault(self._category_of.get(term, term), len(numbers) + 1) for term in terms)]
        start, guesses = np.zeros(active.shape), np.full(len(groups), np.nan)
        if near is not None:
            known = {term: at for at, term in enumerate([(), *near.terms])}
            new, old = np.transpose([(at, known[term]) for at, term in enumerate([(), *terms]) if term in known])
            start[:, new], guesses[new] = near.posterior.weights[:, old], near.posterior.variances[old]
            if self.labels.nats(design @ (start * active).T) > self.labels.nats(np.zeros((len(design), len(active)))):
                start[:] = 0  # where classes are sure and wrong, the curvature is no guide
        posterior = fit_softmax(design, self.labels, active, np.array(groups), start, guesses)
        self.work += posterior.work
        return Fitted(terms, design, active, posterior)

    def tree(self, terms: Sequence[Term], weights: Array, score: int) -> Array:
        """One score's formula, from the weights of the standardised columns."""
        offset, written = weights[0] + self._shifts[score], {}
        for term, weight in zip(terms, weights[1:].tolist(), strict=True):
            if weight and (column := self.column(term)):
                written[term] = rounded(weight / column.unit, min(_ROUNDING, abs(weight) / 2) / column.unit)
                offset -= written[term] * column.mean
        tables = []
        for category in self.inputs.categories if self._has_tables else ():
            if len(own := [term for term in written if self._category_of.get(term) is category]) > 1:
                tables.append(lookup([term[0].column for term in own], map(written.pop, own), 0.0))
        parts = [*((weight, list(term)) for term, weight in written.items()), *((1.0, each) for each in tables)]
        return as_tree(weighted_sum(parts, rounded(offset, _ROUNDING), "sub" in self.space.primitives))

    def allows(self, tree: Array) -> bool:
        """A table of effects needs no primitive, and counts a node for each of its values."""
        space = self.space
        return space.allows(collapsed(tree, space.variables)[0]) and space.present(tree).size <= space.max_size

    def classifier(self, fitted: Fitted) -> Classifier:
        trees = [self.tree(fitted.terms, own, score) for score, own in enumerate(fitted.posterior.weights)]
        return self._problem._scored(JointClassifier(self._problem.classes, map(self.space.present, trees)))

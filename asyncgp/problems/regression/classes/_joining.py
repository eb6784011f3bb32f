"""The answer to a `Classification`, from what its searches have found. Importing this loads scipy.

The searches only propose terms. The penalised linear model is the one to beat, and choices are compared by their
evidence, which is how well each predicts every row from the rows before it, plus the price of their terms.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from asyncgp.problems.regression.classes._classifier import Classifier
from asyncgp.problems.regression.classes._effort import MOST_WEIGHTS, WORK_OF_A_STAGE, rows_to_choose_on, rows_to_fit
from asyncgp.problems.regression.classes._fitter import Fitted, JointFitter, terms_in
from asyncgp.problems.regression.classes._offers import Offers
from asyncgp.problems.regression.classes._pruning import Pruner
from asyncgp.problems.regression.classes._selection import Selector
from asyncgp.problems.regression.classes._softmax import gains_of
from asyncgp.problems.regression.evidence._weighing import front_through

if TYPE_CHECKING:
    from asyncgp.problems.regression.classes._classification import Classification

_NATS_WORTH_A_WEIGHT = 0.05  # one that is a third of its standard error
_NATS_LOST_TO_LIMITS = 3.0
_MOST_FROM_THE_FRONT, _SHARE_KEPT = 12, 0.6


def _linear(fitter: JointFitter, offers: Offers, constant: Fitted) -> Fitted:
    """In all the inputs, or in as many of the strongest as there is time for."""
    terms, scores = offers.inputs, fitter.labels.scores
    if len(terms) > (most := min(MOST_WEIGHTS // scores, fitter.space.max_size)):
        values = np.transpose(fitter.values(terms))
        gains = gains_of(values, constant.design, fitter.labels, constant.active, constant.posterior).sum(axis=0)
        terms = [terms[at] for at in np.sort(np.argsort(-gains, kind="stable")[:most])]
    return fitter.fit(dict.fromkeys(terms, np.ones(scores, bool)), constant)


def _smaller(fitter: JointFitter, fitted: Fitted) -> Iterator[Fitted]:
    while (count := int(fitted.active[:, 1:].sum() * _SHARE_KEPT)) > 0:
        yield (fitted := Pruner(fitter, fitted).down_to(count))


def _from_the_front(fitter: JointFitter, offers: Offers, front: Sequence[Classifier]) -> Iterator[Fitted]:
    limit, fitted = fitter.work + WORK_OF_A_STAGE, None
    for at in np.unique(np.linspace(0, len(front) - 1, _MOST_FROM_THE_FRONT).round().astype(int)):
        if fitter.work < limit:
            fitted = fitter.fit(offers.choice_of([each._tree for each in front[at].formulas]), fitted)
            yield Pruner(fitter, fitted).within_limits()


def _is_finite(classifier: Classifier) -> bool:
    return classifier.loss is not None and classifier.loss < math.inf


def _offers_for(fitter: JointFitter, found: Classifier, front: Sequence[Classifier]) -> Offers:
    offers, nearest_first = Offers(fitter), sorted(front, key=lambda each: abs(each.size - found.size))
    formulas = dict.fromkeys(formula for each in (found, *nearest_first) for formula in each.formulas)
    offers.add_evolved(term for formula in formulas for term in terms_in(formula._tree))
    return offers


def _finalists(fitter: JointFitter, offers: Offers, found: Classifier) -> list[tuple[Fitted, float]]:
    """With their prices: the constant, the linear model improved, what was found improved, and that as it stands."""
    constant, trees = fitter.fit({}), [each._tree for each in found.formulas]
    offers.add_plain(linear := _linear(fitter, offers, constant))
    evolved = fitter.fit(offers.choice_of(trees), constant)
    tame = fitter.fit({term: own for term, own in evolved.choice.items() if term in offers.prices}, evolved)
    if Pruner(fitter, evolved).within_limits() is not evolved:  # its guards may be what takes the room
        evolved = fitter.fit(fitter.choice_of(trees), evolved)
    selector = Selector(fitter, offers)
    improved = [selector.improved(each, WORK_OF_A_STAGE) for each in (linear, tame)]
    priced = [(each, offers.price_of(each.choice)) for each in (constant, *improved)]
    return [*priced, (evolved, sum(map(offers.nats_to_spell, trees, itertools.count())))]


def joined(
    problem: "Classification", found: Classifier, front: list[Classifier]
) -> tuple[Classifier, list[Classifier]]:
    """The best classifier and the front, from those of the separate searches."""
    fitter = last = JointFitter(problem, rows_to_choose_on(problem))
    finalists = _finalists(fitter, offers := _offers_for(fitter, found, front), found)
    rows = rows_to_fit(problem, max(int(each.active.sum()) for each, _ in finalists))
    if rows_to_choose_on(problem) < rows:
        last = JointFitter(problem, rows)
        finalists = [(last.fit(each.choice, each), price) for each, price in finalists]

    ranked: list[tuple[float, Fitted]] = []
    for fitted, price in sorted(finalists, key=lambda each: each[0].posterior.nats + each[1]):
        if (nats := fitted.posterior.nats + price) < min((each for each, _ in ranked), default=math.inf):
            allowed = Pruner(last, fitted).within_limits()
            ranked.append((nats + max(0, last.labels.nats(allowed.scores) - last.labels.nats(fitted.scores)), allowed))
    nats, best = min(ranked, key=lambda each: each[0])
    if finalists[-1][0].posterior.nats + finalists[-1][1] + _NATS_LOST_TO_LIMITS < nats:
        return found, front  # it is far better, but has no room for a weight on each term
    best = Pruner(last, best).without_weights_under(_NATS_WORTH_A_WEIGHT)

    others = [fitter.fit({}), *_smaller(fitter, fitter.fit(best.choice, best)), *_from_the_front(fitter, offers, front)]
    answer = last.classifier(best)
    return answer, front_through(answer, filter(_is_finite, map(fitter.classifier, others)))


def refitted(problem: "Classification", classifiers: Sequence[Classifier]) -> list[Classifier]:
    """The same terms, with their weights fitted to this problem and shrunk afresh."""
    trees = list(map(problem._checked, classifiers))
    weights = max(sum(len(terms_in(tree)) for tree in own) for own in trees)
    fitter, fitted, done = JointFitter(problem, rows_to_fit(problem, weights)), None, []
    for own in trees:
        fitted = Pruner(fitter, fitter.fit(fitter.choice_of(own), fitted)).within_limits()
        done.append(fitter.classifier(fitted))
    return done

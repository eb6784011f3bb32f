"""`SymbolicClassifier` beside gplearn's and logistic regression, on the sets that come with scikit-learn.

A second table has balanced weights on a rare class, whose true formula is known.

python -m scenarios.benchmarks.classes [--seconds S] [--matings N] [--sets NAME ...] [--tools NAME ...] [--quick]
"""

import argparse
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn import datasets
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from asyncgp.sklearn import SymbolicClassifier

SETS = ("iris", "wine", "breast_cancer", "digits")
SURE = 0.999


class Budget(NamedTuple):
    """For one fit."""

    seconds: float
    matings: int | None = None  # if given, asyncgp has these instead

    def estimator(self, seed: int) -> SymbolicClassifier:
        seconds = None if self.matings else self.seconds
        return SymbolicClassifier(max_time=seconds, max_matings=self.matings, random_state=seed)


class TimedGplearn(ClassifierMixin, BaseEstimator):
    """gplearn has no time limit, so it is given one generation after another. It tells only two classes apart."""

    def __init__(self, seconds: float, seed: int) -> None:
        self.seconds, self.seed = seconds, seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> "TimedGplearn":
        from gplearn.genetic import SymbolicClassifier as Peer

        # Its default of 1,000 would not get past the first generation in a tenth of the time.
        population = int(np.clip(200 * self.seconds, 100, 1000))
        self.peer_ = Peer(population_size=population, generations=0, warm_start=True, random_state=self.seed)
        deadline = time.perf_counter() + self.seconds
        while not self.peer_.generations or time.perf_counter() < deadline:
            self.peer_.set_params(generations=self.peer_.generations + 1).fit(X, y)
        self.classes_ = self.peer_.classes_
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.peer_.predict_proba(X).clip(1e-15, 1 - 1e-15)


def ours(X: np.ndarray, y: np.ndarray, budget: Budget, seed: int) -> tuple[Any, float]:
    """Each tool gives its fitted estimator, and the nodes in its formulas."""
    fitted = budget.estimator(seed).fit(X, y)
    return fitted, fitted.formula_.size


def gplearn(X: np.ndarray, y: np.ndarray, budget: Budget, seed: int) -> tuple[Any, float]:
    formulas = 1 if y.max() == 1 else y.max() + 1
    fitted = make_pipeline(StandardScaler(), OneVsRestClassifier(TimedGplearn(budget.seconds / formulas, seed))).fit(
        X, y
    )
    return fitted, sum(each.peer_._program.length_ for each in fitted[-1].estimators_)


def logistic(X: np.ndarray, y: np.ndarray, budget: Budget, seed: int) -> tuple[Any, float]:
    fitted = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(X, y)
    return fitted, 4 * fitted[-1].coef_.size + fitted[-1].intercept_.size


TOOLS = {"asyncgp": ours, "gplearn": gplearn, "logistic regression": logistic}


def cross_validated(tool: Callable[..., Any], name: str, folds: int, budget: Budget) -> np.ndarray:
    """Accuracy, log loss, rows that are sure and wrong, nodes and seconds, with a row for each fold."""
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    rows = []
    for fold, (train, test) in enumerate(StratifiedKFold(folds, shuffle=True, random_state=0).split(X, y)):
        started = time.perf_counter()
        fitted, size = tool(X[train], y[train], budget, fold)
        took, probabilities = time.perf_counter() - started, fitted.predict_proba(X[test])
        is_right = probabilities.argmax(axis=1) == y[test]
        blunders = np.sum(~is_right & (probabilities.max(axis=1) > SURE))
        rows.append((is_right.mean(), log_loss(y[test], probabilities), blunders, size, took))
    return np.array(rows)


def rare_class(budget: Budget, seed: int) -> list[float]:
    """The rare rows among 1,000, and balanced log losses on new rows: the true formula's, ours and the rival's."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(101_000, 5))
    log_odds = 1.5 * X[:, 0] * X[:, 1] + 1.2 * X[:, 2] - 5.1
    y = random.random(len(X)) < expit(log_odds)
    weights = compute_sample_weight("balanced", y[1000:])
    chances = [expit(log_odds[1000:] - logit(y.mean()))]
    for each in (budget.estimator(seed), LogisticRegression()):
        chances.append(each.set_params(class_weight="balanced").fit(X[:1000], y[:1000]).predict_proba(X[1000:]))
    return [y[:1000].sum(), *(log_loss(y[1000:], each, sample_weight=weights) for each in chances)]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3, help="for each fit, on one core")
    parser.add_argument("--matings", type=int, help="for asyncgp, in place of seconds")
    parser.add_argument("--sets", nargs="*", choices=SETS, default=SETS)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--quick", action="store_true", help="tiny fits of one set, which show only that it works")
    options = parser.parse_args(arguments)
    sets, folds, seconds = (SETS[:1], 2, 0.1) if options.quick else (options.sets, 5, options.seconds)
    budget = Budget(seconds, options.matings)
    ours(*datasets.load_wine(return_X_y=True), Budget(0.01), 0)[0].formula_.predict(np.ones((100, 13)))  # compiles
    print("| set | tool | accuracy (lowest to highest fold) | log loss | sure and wrong | nodes | seconds |")
    print("|---" * 7 + "|")
    with threadpool_limits(1):
        for name in sets:
            for tool in options.tools:
                rows = cross_validated(TOOLS[tool], name, folds, budget)
                accuracy, loss, _, size, took = rows.mean(axis=0)
                accuracies = f"{accuracy:.3f} ({rows[:, 0].min():.2f} to {rows[:, 0].max():.2f})"
                cells = f"{accuracies} | {loss:.3f} | {rows[:, 2].sum():.0f} | {size:.0f} | {took:.1f}"
                print(f"| {name} | {tool} | {cells} |", flush=True)
        print("\n| rare rows | true formula | asyncgp | logistic regression |\n" + "|---" * 4 + "|")
        for seed in range(folds):
            count, *losses = rare_class(budget, seed)
            print(f"| {count} | {' | '.join(f'{each:.3f}' for each in losses)} |", flush=True)


if __name__ == "__main__":
    main()

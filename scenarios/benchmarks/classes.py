"""`SymbolicClassifier` beside gplearn's and logistic regression, on the sets that come with scikit-learn.

python -m scenarios.benchmarks.classes [--seconds S] [--quick]
"""

import argparse
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from asyncgp.sklearn import SymbolicClassifier

SETS = ("iris", "wine", "breast_cancer", "digits")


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


def ours(X: np.ndarray, y: np.ndarray, seconds: float, seed: int) -> tuple[Any, float]:
    """Each tool gives its fitted estimator, and the nodes in its formulas."""
    fitted = SymbolicClassifier(max_time=seconds, random_state=seed).fit(X, y)
    return fitted, fitted.formula_.size


def gplearn(X: np.ndarray, y: np.ndarray, seconds: float, seed: int) -> tuple[Any, float]:
    formulas = 1 if y.max() == 1 else y.max() + 1
    fitted = make_pipeline(StandardScaler(), OneVsRestClassifier(TimedGplearn(seconds / formulas, seed))).fit(X, y)
    return fitted, sum(each.peer_._program.length_ for each in fitted[-1].estimators_)


def logistic(X: np.ndarray, y: np.ndarray, seconds: float, seed: int) -> tuple[Any, float]:
    fitted = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(X, y)
    return fitted, 4 * fitted[-1].coef_.size + fitted[-1].intercept_.size


TOOLS = {"asyncgp": ours, "gplearn": gplearn, "logistic regression": logistic}


def cross_validated(tool: Callable[..., Any], name: str, folds: int, seconds: float) -> np.ndarray:
    """Accuracy, log loss, nodes and seconds, with a row for each fold."""
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    rows = []
    for fold, (train, test) in enumerate(StratifiedKFold(folds, shuffle=True, random_state=0).split(X, y)):
        started = time.perf_counter()
        fitted, size = tool(X[train], y[train], seconds, fold)
        took, probabilities = time.perf_counter() - started, fitted.predict_proba(X[test])
        rows.append((np.mean(probabilities.argmax(axis=1) == y[test]), log_loss(y[test], probabilities), size, took))
    return np.array(rows)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3, help="for each fit, on one core")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--quick", action="store_true", help="two tiny fits of one set, which show only that it works")
    options = parser.parse_args(arguments)
    sets, folds, seconds = (SETS[:1], 2, 0.1) if options.quick else (SETS, 5, options.seconds)
    ours(*datasets.load_wine(return_X_y=True), 0.01, 0)[0].formula_.predict(np.ones((100, 13)))  # compiles
    print("| set | tool | accuracy (lowest to highest fold) | log loss | nodes | seconds |\n" + "|---" * 6 + "|")
    with threadpool_limits(1):
        for name in sets:
            for tool in options.tools:
                rows = cross_validated(TOOLS[tool], name, folds, seconds)
                accuracy, loss, size, took = rows.mean(axis=0)
                accuracies = f"{accuracy:.3f} ({rows[:, 0].min():.2f} to {rows[:, 0].max():.2f})"
                print(f"| {name} | {tool} | {accuracies} | {loss:.3f} | {size:.0f} | {took:.1f} |", flush=True)


if __name__ == "__main__":
    main()

"""How good predictions are, in terms that suit what is predicted."""

import copy
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.models._linear import least_squares, least_squares_by_group, logistic_regression
from asyncgp.problems.regression.classes._weights import ClassWeight, weights_of_classes
from asyncgp.tables._dataset import Dataset

Scores = dict[str, float]
Rows = Array | slice


class Judge(ABC):
    """Scores predictions for the rows of one table."""

    # Each score's key and its heading. The first is the main one, and is 1 at best.
    headings: ClassVar[dict[str, str]]
    rival: ClassVar[str] = ""

    def __init__(self, data: Dataset) -> None:
        self.X, self.weights, self._preparation = data.X, data.weights, data.preparation

    @property
    def main(self) -> str:
        return next(iter(self.headings))

    def predictions(self, predictor: Any, X: Array) -> Array:
        return self._preparation.in_blocks(predictor.predict, X)

    def _mean(self, values: Array, rows: Rows) -> float:
        weights = self.weights[rows] / self.weights.max()
        return float(np.sum(weights * values, where=weights > 0) / weights.sum())

    def scores(self, predictions: Array, rows: Rows) -> Scores:
        with np.errstate(all="ignore"):
            return dict(zip(self.headings, map(float, self._scores(predictions, rows)), strict=True))

    @abstractmethod
    def _scores(self, predictions: Array, rows: Rows) -> tuple[float, ...]: ...

    def rival_predictions(self, held_out: Array) -> Array | None:
        return None

    def shortfall(self, scores: Scores) -> float:
        """What two models are compared by. It is 0 at best."""
        return 1 - scores[self.main]

    def beats_a_constant(self, scores: Scores, rows: Rows) -> bool:
        return scores[self.main] > 0


class NumberJudge(Judge):
    """For a target of numbers."""

    headings: ClassVar = {"r2": "R^2", "rmse": "RMS error"}
    rival = "linear model"

    def __init__(self, data: Dataset) -> None:
        super().__init__(data)
        self.y = data.outputs["target"]

    def _scores(self, predictions: Array, rows: Rows) -> tuple[float, ...]:
        y = self.y[rows]
        unit = abs(y).max() or 1.0  # squares of 1e200 would overflow
        missed = self._mean((y / unit - predictions / unit) ** 2, rows)
        spread = self._mean((y / unit - self._mean(y / unit, rows)) ** 2, rows)
        r2 = 1 - missed / spread if y.min() < y.max() and spread else float(missed < 1e-24)
        return r2, np.sqrt(missed) * unit

    def rival_predictions(self, held_out: Array) -> Array:
        fit = least_squares_by_group if self._preparation.grouping else least_squares
        return fit(self.X, self.y, self.weights, ~held_out, held_out)

    def in_proportion(self) -> "NumberJudge":
        """One that measures each error against its target. A target of 0 does not count."""
        judge, sizes = copy.copy(self), np.where(self.y, abs(self.y), np.inf)
        judge.weights = self.weights * (sizes.min() / sizes) ** 2
        return judge


class IntervalJudge(Judge):
    """For a target of ranges."""

    headings: ClassVar = {"inside": "share inside"}

    def __init__(self, data: Dataset) -> None:
        super().__init__(data)
        self.lower = data.outputs.get("lower", np.full(len(data.X), -np.inf))
        self.upper = data.outputs.get("upper", np.full(len(data.X), np.inf))

    def _scores(self, predictions: Array, rows: Rows) -> tuple[float, ...]:
        return (self._mean((self.lower[rows] <= predictions) & (predictions <= self.upper[rows]), rows),)


class CensoredJudge(NumberJudge):
    """For a target that is a number on some rows and only bounded on others. Inside its bounds, a row has no error."""

    def __init__(self, data: Dataset) -> None:
        self.lower, self.upper = data.outputs["lower"], data.outputs["upper"]
        low, high = np.where(np.isinf([self.lower, self.upper]), [self.upper, self.lower], [self.lower, self.upper])
        super().__init__(attrs.evolve(data, outputs={**data.outputs, "target": low / 2 + high / 2}))

    def _scores(self, predictions: Array, rows: Rows) -> tuple[float, ...]:
        return super()._scores(self.y[rows] + predictions - predictions.clip(self.lower[rows], self.upper[rows]), rows)


class ClassJudge(Judge):
    """For a target of classes."""

    headings: ClassVar = {"accuracy": "accuracy", "log_loss": "log loss"}
    rival = "logistic regression"

    def __init__(self, data: Dataset, classes: tuple[Any, ...], class_weight: ClassWeight = None) -> None:
        super().__init__(data)
        self.is_class = np.column_stack([data.outputs["target"] == label for label in classes])
        of_classes = weights_of_classes(class_weight, classes, self.weights / self.weights.max() @ self.is_class)
        self.weights = self.weights / self.weights.max() * (self.is_class @ of_classes)

    def predictions(self, predictor: Any, X: Array) -> Array:
        return np.asarray(predictor.predict_proba(X))

    def _scores(self, predictions: Array, rows: Rows) -> tuple[float, ...]:
        truth = self.is_class[rows]
        is_right = (predictions.argmax(axis=1) == truth.argmax(axis=1)) & ~np.isnan(predictions[:, 0])
        return self._mean(is_right, rows), self._mean(-np.log(np.maximum(predictions[truth], 1e-300)), rows)

    def rival_predictions(self, held_out: Array) -> Array:
        return logistic_regression(self.X, self.is_class, self.weights, ~held_out, held_out)

    def shortfall(self, scores: Scores) -> float:
        """The log loss, since good probabilities of a rare class need not raise the accuracy."""
        return scores["log_loss"]

    def beats_a_constant(self, scores: Scores, rows: Rows) -> bool:
        shares = np.array([self._mean(column, rows) for column in self.is_class[rows].T])
        return bool(scores["log_loss"] < -np.sum(shares * np.log(shares + 1e-300)))

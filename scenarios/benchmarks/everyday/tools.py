"""Each tool on its defaults. It takes a `Task`, and predicts numbers, or the probabilities of the sorted classes."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import asyncgp as gp
from scenarios.benchmarks.quality import tools as quality


class Task(NamedTuple):
    """One split of one table."""

    X: pd.DataFrame
    y: pd.Series
    X_test: pd.DataFrame
    has_classes: bool
    stop: gp.Stop
    seed: int


class Answer(NamedTuple):
    """What a tool predicts for the test rows, and by which formula, if any."""

    predictions: np.ndarray
    size: int | None = None
    formula: str | None = None


def _encoder() -> Any:
    """Numbers are filled with their median and standardised, and each label has a column."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    labels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=labels)


def _answer(model: Any, task: Task) -> Answer:
    return Answer(model.predict_proba(task.X_test) if task.has_classes else model.predict(task.X_test))


def linear(task: Task) -> Answer:
    model = LogisticRegression(max_iter=1000) if task.has_classes else RidgeCV()
    return _answer(make_pipeline(_encoder(), model).fit(task.X, task.y), task)


def lightgbm(task: Task) -> Answer:
    from lightgbm import LGBMClassifier, LGBMRegressor

    labels = dict.fromkeys(task.X.select_dtypes(exclude="number"), "category")
    model = (LGBMClassifier if task.has_classes else LGBMRegressor)(n_jobs=1, verbose=-1, random_state=task.seed)
    return _answer(model.fit(task.X.astype(labels), task.y), task._replace(X_test=task.X_test.astype(labels)))


def _operon(setting: str, task: Task) -> Answer:
    encoder = _encoder()
    X = np.ascontiguousarray(encoder.fit_transform(task.X))
    variables = tuple(f"v{column}" for column in range(X.shape[1]))
    answer = quality.TOOLS[setting](quality.Task(X, task.y.to_numpy(float), variables, task.stop.seconds, task.seed))
    size = None if "nan" in answer.formula else gp.Formula.parse(answer.formula, variables).size
    return Answer(answer.predict(np.ascontiguousarray(encoder.transform(task.X_test))), size)


def asyncgp(task: Task) -> Answer:
    table = task.X.assign(**{str(task.y.name): task.y})
    fit = gp.fit_table(table, task.y.name, classify=task.has_classes, stop=task.stop, seed=task.seed, threads=1)
    with warnings.catch_warnings(action="ignore"):  # of rows beyond the range that was fitted
        return _answer(fit.model, task)._replace(size=fit.best.size, formula=str(fit.best))


OPERONS = ("operon-2021", "operon-current")  # they are for numbers only
TOOLS: dict[str, Callable[[Task], Answer]] = {"asyncgp": asyncgp, "linear": linear, "lightgbm": lightgbm}
TOOLS |= {setting: functools.partial(_operon, setting) for setting in OPERONS}

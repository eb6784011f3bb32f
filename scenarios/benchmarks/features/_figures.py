"""What the parts of this benchmark share."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

NOISE = 0.1
LAW = "2.5*x0*x1/x2 + 3*sin(x3)*x4"


class Figure(NamedTuple):
    """Lower is better."""

    name: str
    unit: str
    measured: float
    reference: float
    beside: str  # what the reference is

    @property
    def ratio(self) -> float:
        return self.measured / self.reference


def table(rows: int, columns: int = 10) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """`LAW`, with noise. The columns past the fifth are irrelevant."""
    random = np.random.default_rng(0)
    X = random.uniform(1, 5, (rows, columns))
    return X, 2.5 * X[:, 0] * X[:, 1] / X[:, 2] + 3 * np.sin(X[:, 3]) * X[:, 4] + random.normal(0, NOISE, rows)


def frame(rows: int) -> pd.DataFrame:
    X, y = table(rows)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def seconds(step: Callable[..., Any], *arguments: Any, tries: int = 1, **options: Any) -> float:
    """The quickest of some tries."""
    times = []
    for _ in range(tries):
        started = time.perf_counter()
        step(*arguments, **options)
        times.append(time.perf_counter() - started)
    return min(times)


def in_new_process(step: Callable[..., Any], *arguments: Any) -> Any:
    """So that its peak memory is its own. A spawned process would inherit this one's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(step, *arguments).result()

"""The real tables, their random splits, and the test R²."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

TEST_SHARE = 0.25


class Split(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


class Table(NamedTuple):
    name: str
    variables: tuple[str, ...]
    X: np.ndarray
    y: np.ndarray

    def split(self, seed: int) -> Split:
        order = np.random.default_rng(seed).permutation(len(self.y))
        test, train = np.split(order, [round(TEST_SHARE * len(order))])
        return Split(self.X[train], self.y[train], self.X[test], self.y[test])


def read_table(path: Path) -> Table:
    frame = pd.read_csv(path)
    y = frame.pop("target").to_numpy(float)
    return Table(path.stem, tuple(frame.columns), np.ascontiguousarray(frame.to_numpy(float)), y)


def real_tables(data: Path) -> list[Table]:
    return [read_table(path) for path in sorted(Path(data, "real").iterdir()) if path.suffix == ".csv"]


def r2(y: np.ndarray, predicted: np.ndarray) -> float | None:
    """None when it is not finite, which JSON could not hold."""
    with np.errstate(all="ignore"):
        value = float(1 - np.mean((y - predicted) ** 2) / np.var(y))
    return value if np.isfinite(value) else None

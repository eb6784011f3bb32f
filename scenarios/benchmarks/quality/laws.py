"""The sets of known laws, and the rows drawn from each."""

import csv
import functools
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import sympy

from scenarios.benchmarks.quality.tables import read_table

ROWS = 1000


@attrs.frozen(eq=False)
class Law:
    name: str
    formula: str
    variables: tuple[str, ...]
    low: np.ndarray
    high: np.ndarray
    rows: np.ndarray | None = None  # given ones, in place of random ones

    @classmethod
    def of(cls, name: str, formula: str, variables: str) -> "Law":
        """`variables` reads like "m:1:5;v:0:2"."""
        names, *ends = zip(*(each.split(":") for each in variables.split(";")), strict=True)
        return cls(name, formula, names, *np.array(ends, float))

    def sympy(self) -> Any:
        return _expression(self.formula, self.variables)

    def value(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return _function(self.formula, self.variables)(*X.T)

    def sample(self, seed: int, noise: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """X and y. `noise` is the deviation of Gaussian noise, as a share of the target's root mean square."""
        random = np.random.default_rng([seed, zlib.crc32(self.name.encode())])
        X = random.uniform(self.low, self.high, (ROWS, len(self.variables))) if self.rows is None else self.rows
        y = self.value(X)
        return X, y + random.normal(0, noise * np.sqrt(np.mean(y**2)), len(y))


@functools.cache
def _expression(formula: str, variables: tuple[str, ...]) -> Any:
    return sympy.sympify(formula, locals={name: sympy.Symbol(name) for name in variables})


@functools.cache
def _function(formula: str, variables: tuple[str, ...]) -> Callable[..., np.ndarray]:
    return sympy.lambdify(sympy.symbols(variables), _expression(formula, variables), "numpy", dummify=True)


def _records(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def feynman(data: Path) -> list[Law]:
    return [Law.of(**record) for record in _records(Path(data, "feynman.csv"))]


def strogatz(data: Path) -> list[Law]:
    laws = []
    for record in _records(Path(data, "strogatz.csv")):
        name, variables, X, _ = read_table(Path(data, "strogatz", f"{record['name']}.csv"))
        laws.append(Law(name, record["formula"], variables, X.min(axis=0), X.max(axis=0), X))
    return laws


def experiments() -> list[Law]:
    """Laws of one to three inputs from many fields, as an experiment would measure them."""
    return [Law.of(**record) for record in _records(Path(__file__).with_name("experiments.csv"))]


def scales() -> list[Law]:
    """Textbook laws from engineering, chemistry, biology and economics, with constants and ranges of real size."""
    return [Law.of(**record) for record in _records(Path(__file__).with_name("scales.csv"))]

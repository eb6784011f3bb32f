"""SRSD's laws, whose inputs span decades, and Livermore2's random formulas, real on only part of their box."""

import zlib
from pathlib import Path

import attrs
import numpy as np

from scenarios.benchmarks.quality.laws import ROWS, Law, _records


@attrs.frozen(eq=False)
class DrawnLaw(Law):
    """A law that is judged on new rows from its own distribution."""

    ways: tuple[tuple[str, str], ...] = ()  # for each input: "log", "uniform" or "int", and "pos", "neg" or "both"

    @classmethod
    def of_record(cls, record: dict[str, str]) -> "DrawnLaw":
        inputs = [each.split(":") for each in record["variables"].split(";")]
        law = cls.of(record["name"], record["formula"], ";".join(":".join(each[:3]) for each in inputs))
        return attrs.evolve(law, ways=tuple(tuple(each[3:]) or ("uniform", "pos") for each in inputs))

    def _column(self, random: np.random.Generator, at: int) -> np.ndarray:
        (way, sign), low, high = self.ways[at], self.low[at], self.high[at]
        if way == "int":
            values = random.integers(low, high + 1, ROWS).astype(float)
        else:
            shares = random.uniform(size=ROWS)
            values = low * (high / low) ** shares if way == "log" else low + shares * (high - low)
        return values * random.choice({"pos": [1], "neg": [-1], "both": [1, -1]}[sign], ROWS)

    def sample(self, seed: int, noise: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        random, X = np.random.default_rng([seed, zlib.crc32(self.name.encode())]), np.zeros((0, len(self.variables)))
        while len(X) < ROWS:
            more = np.column_stack([self._column(random, at) for at in range(len(self.variables))])
            X = np.vstack([X, more[np.isfinite(self.value(more))]])[:ROWS]
        y = self.value(X)
        return X, y + random.normal(0, noise * np.sqrt(np.mean(y**2)), ROWS) if noise else y


def srsd(data: Path) -> list[DrawnLaw]:
    return list(map(DrawnLaw.of_record, _records(Path(data, "srsd.csv"))))


def livermore2(data: Path) -> list[DrawnLaw]:
    return list(map(DrawnLaw.of_record, _records(Path(data, "livermore2.csv"))))

"""What shape constraints gain outside the data's range, and what they cost in speed.

    python -m scenarios.benchmarks.shape DATA_FOLDER [--half tuning|held-out] [--only NAME ...] [--seeds 5]

Each law gives 100 rows with noise of 5% of its standard deviation. It is fitted with and without its constraints, from
the same seed and for the same number of matings. The error is measured against the clean law, in the part of a wider
region that the data does not cover. Every formula returned is then checked by finite differences on 20,000 points.
"""

import argparse
import csv
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import gmean

import asyncgp as gp

Ranges = dict[str, tuple[float, float]]
ROWS, NOISE, TEST_POINTS = 100, 0.05, 20_000
ERROR_LIMITS = (1e-3, 1e3)  # so that neither an exact law nor a pole decides a geometric mean
TRENDS = {"+": (gp.Increasing, 1, 1), "-": (gp.Decreasing, 1, -1), "u": (gp.Convex, 2, 1), "n": (gp.Concave, 2, -1)}


class Law(NamedTuple):
    """A formula, where it is sampled, the wider region, and what is known of it there."""

    name: str
    formula: str
    data: Ranges
    region: Ranges
    trends: dict[str, str]  # by input: keys of TRENDS
    limits: tuple[float | None, float | None] | None = None
    through: tuple[dict[str, float], float] | None = None

    def constraints(self) -> list[Any]:
        stated: list[Any] = [
            TRENDS[sign][0](name, over=self.region) for name, signs in self.trends.items() for sign in signs
        ]
        stated += [gp.Within(*self.limits, over=self.region)] if self.limits else []
        return stated + ([gp.Through(*self.through, over=self.region)] if self.through else [])


POSITIVE = (0, None)
# Every second law is held out from tuning, here and in the file.
OWN_LAWS = (
    Law("enzyme", "8*s/(1.5 + s)", {"s": (0.5, 4)}, {"s": (0, 12)}, {"s": "+n"}, None, ({"s": 0}, 0)),
    Law("cooling", "20 + 60*exp(-t/8)", {"t": (1, 10)}, {"t": (0, 30)}, {"t": "-u"}, POSITIVE),
    Law("dose", "100*d**2.4/(14 + d**2.4)", {"d": (1, 5)}, {"d": (0, 15)}, {"d": "+"}, (0, 100), ({"d": 0}, 0)),
    Law("production", "(0.4/sqrt(K) + 0.6/sqrt(L))**-2", {"K": (2, 5), "L": (2, 5)}, {"K": (0.5, 12), "L": (0.5, 12)},
        {"K": "+n", "L": "+n"}, POSITIVE),
    Law("growth", "50/(1 + 20*exp(-0.6*t))", {"t": (1, 8)}, {"t": (0, 20)}, {"t": "+"}, POSITIVE),
    Law("drag", "0.3*v + 0.05*A*v**2", {"v": (5, 15), "A": (1, 3)}, {"v": (0, 40), "A": (0.5, 5)},
        {"v": "+u", "A": "+"}, None, ({"v": 0}, 0)),
    Law("vapour", "exp(16.3 - 3800/(T - 46))", {"T": (300, 340)}, {"T": (275, 375)}, {"T": "+u"}, POSITIVE),
    Law("adsorption", "5*a/(1 + a + 2*b)", {"a": (0.5, 3), "b": (0.5, 3)}, {"a": (0, 8), "b": (0, 8)},
        {"a": "+n", "b": "-"}, None, ({"a": 0}, 0)),
    Law("charging", "V*(1 - exp(-t/R))", {"V": (2, 5), "t": (0.5, 3), "R": (1, 3)},
        {"V": (1, 10), "t": (0, 10), "R": (0.5, 6)}, {"V": "+", "t": "+n", "R": "-"}, None, ({"t": 0}, 0)),
    Law("survival", "exp(-(t/6)**1.7)", {"t": (1, 7)}, {"t": (0, 18)}, {"t": "-"}, (0, 1), ({"t": 0}, 1)),
)  # fmt: skip


def _fields(text: str) -> dict[str, Any]:
    parts = (each.split(":") for each in text.split(";") if each)
    return {name: tuple(map(float, numbers)) for name, *numbers in parts}


def published_laws(folder: Path) -> Iterator[Law]:
    """Where the file gives no region, each range grows by its own width, but a positive lower end only halves."""
    with open(folder / "shape.csv", newline="") as file:
        for row in csv.DictReader(file):
            data = _fields(row["variables"])
            wider = {name: (max(2 * low - high, low / 2), 2 * high - low) for name, (low, high) in data.items()}
            trends = {name: "+" if slope > 0 else "-" for name, (slope,) in _fields(row["slopes"]).items()}
            formula = row["formula"].replace("pi", repr(np.pi))
            yield Law(row["name"], formula, data, _fields(row["constraint_domain"]) or wider, trends)


def _drawn(ranges: Ranges, count: int, random: np.random.Generator) -> dict[str, Any]:
    return {name: random.uniform(*ends, count) for name, ends in ranges.items()}


def breaks(law: Law, formula: gp.Formula, tolerance: float) -> bool:
    """Uses nothing of the library but `predict`. A third of each input's values are at the ends of its range."""
    random = np.random.default_rng(1)
    shares = {name: random.uniform(-0.25, 1.25, TEST_POINTS).clip(0, 1) for name in law.region}

    def values(**moved: Any) -> Any:
        places = {name: np.interp(share, (0, 1), law.region[name]) for name, share in (shares | moved).items()}
        return formula.predict(places)

    low, high = law.limits or (None, None)
    margins = [0 * values(), -abs(values().clip(low, high) - values()) if law.limits else 0]
    for name, signs in law.trends.items():
        step = 10 ** random.uniform(-3, -1, TEST_POINTS)
        line = [values(**{name: shares[name] * (1 - 2 * step) + count * step}) for count in range(3)]
        margins += [sign * np.diff(line, order, axis=0) for _, order, sign in map(TRENDS.__getitem__, signs)]
    if law.through:
        point = {name: np.full(TEST_POINTS, float(value)) for name, value in law.through[0].items()}
        margins.append(-abs(formula.predict(_drawn(law.region, TEST_POINTS, random) | point) - law.through[1]))
    return not all(np.all(each >= -tolerance) for each in margins)


class Outcome(NamedTuple):
    """Of one fit."""

    error: float  # outside the data's range, as a share of the law's standard deviation there
    speed: float  # matings a second of processor time
    formulas: int
    broken: int
    best: gp.Formula


@np.errstate(all="ignore")
def attempt(law: Law, seed: int, matings: int, is_constrained: bool) -> Outcome:
    truth, random = gp.Formula.parse(law.formula), np.random.default_rng(seed)
    X, new = _drawn(law.data, ROWS, random), _drawn(law.region, TEST_POINTS, random)
    y = truth.predict(X)
    y = y + NOISE * y.std() * random.standard_normal(ROWS)
    problem, started = gp.Regression(X, y, constraints=law.constraints() * is_constrained), time.process_time()
    result = gp.run(problem, stop=gp.Stop(matings=matings), seed=seed, threads=1)
    speed = result.matings / (time.process_time() - started)
    is_outside = np.any([(new[name] < low) | (new[name] > high) for name, (low, high) in law.data.items()], axis=0)
    wanted, found = truth.predict(new)[is_outside], result.best.predict(new)[is_outside]
    error = np.nan_to_num(np.sqrt(np.mean((found - wanted) ** 2)) / wanted.std(), nan=np.inf, posinf=np.inf)
    formulas = [*result.front, *(each.formula for each in (result.evidence.rivals if result.evidence else ()))]
    broken = sum(breaks(law, each, 1e-9 * abs(y).max()) for each in formulas)
    return Outcome(float(error), speed, len(formulas), broken, result.best)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=("tuning", "held-out"))
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--matings", type=int, default=100_000)
    parser.add_argument("--formulas", action="store_true", help="print each run's best")
    options = parser.parse_args()
    half = {None: slice(None), "tuning": slice(0, None, 2), "held-out": slice(1, None, 2)}[options.half]
    laws = [*list(published_laws(options.folder))[half], *OWN_LAWS[half]]
    attempt(OWN_LAWS[0], 0, 5000, is_constrained=True)  # compiles

    print(f"{'':14} {'typical error':>17} {'':6} {'worst error':>17} {'':6} {'formulas that break':>19}")
    print("law             without     with  ratio  without     with  speed   without      with")
    ratios = []
    for law in (each for each in laws if each.name in (options.only or [each.name])):
        pairs = [[attempt(law, seed, options.matings, each) for each in (False, True)] for seed in range(options.seeds)]
        errors = np.clip([[each.error for each in pair] for pair in pairs], *ERROR_LIMITS)
        typical, speeds = gmean(errors), gmean([[each.speed for each in pair] for pair in pairs])
        ratios.append((typical[1] / typical[0], speeds[1] / speeds[0]))
        cells = [f"{each:8.3g}" for each in typical] + [f"{ratios[-1][0]:6.2f}"]
        cells += [f"{each:8.3g}" for each in errors.max(axis=0)] + [f"{ratios[-1][1]:6.2f}"]
        for arm in zip(*pairs, strict=True):
            cells.append(f"{sum(each.broken for each in arm)}/{sum(each.formulas for each in arm)}".rjust(9))
        print(f"{law.name:14}", *cells, flush=True)
        for each in (each for pair in pairs for each in pair if options.formulas):
            print(f"    {each.error:9.3g}  {each.best}")
    print("{:32} {:6.2f} {:24.2f}".format("geometric mean", *gmean(ratios)))


if __name__ == "__main__":
    main()

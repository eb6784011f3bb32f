"""The Feynman laws with their variables' units and without, from many clean rows or from a few noisy ones.

python -m scenarios.benchmarks.quality.units DATA many --half held-out [--seconds 10 | --matings N]
python -m scenarios.benchmarks.quality.units DATA few --arms none units strict

DATA holds feynman.csv and feynman_units.csv. In the arm "strict", no constant may carry a unit.
"""

import argparse
import os
import time
import zlib
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

import asyncgp as gp
from scenarios.benchmarks.quality.few_rows import parse_with_budget
from scenarios.benchmarks.quality.judge import judge
from scenarios.benchmarks.quality.laws import Law, _records
from scenarios.benchmarks.quality.sets import problems

BASE_UNITS = ("m", "s", "kg", "K", "V")
ARMS = ("none", "units", "strict")
FEW_ROWS, NOISE, SECONDS_TO_JUDGE = 30, 0.02, 20


def units_of(record: dict[str, str]) -> dict[str, str]:
    """The file gives each variable's exponents of the base units, as in "v:1:-1:0:0:0"."""
    entries = (each.split(":") for each in [*record["variable_units"].split(";"), f"target:{record['target_units']}"])
    return {
        name: "*".join(f"{unit}^{power}" for unit, power in zip(BASE_UNITS, powers, strict=True))
        for name, *powers in entries
    }


def rows_of(law: Law, rows: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    if rows == "many":
        return law.sample(seed)
    random = np.random.default_rng([seed, zlib.crc32(law.name.encode())])
    X = random.uniform(law.low, law.high, (FEW_ROWS, len(law.variables)))
    return X, law.value(X) * random.normal(1, NOISE, FEW_ROWS)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", choices=("many", "few"))
    parser.add_argument("--arms", choices=ARMS, nargs="+", default=["none", "units"])
    options, stop = parse_with_budget(parser, arguments)
    units = {record["name"]: units_of(record) for record in _records(options.data / "feynman_units.csv")}
    laws = [law for law in problems(options.data, "feynman", options.half) if law.name in (options.only or [law.name])]

    totals = {arm: np.zeros(3) for arm in options.arms}
    for law in laws:
        X, y = rows_of(law, options.rows, options.seed)
        for arm, total in totals.items():
            settings: dict[str, Any] = (
                {"units": units[law.name], "constant_units": arm == "units"} if arm != "none" else {}
            )
            problem = gp.Regression(X, y, variables=law.variables, **settings)
            if not total.any():  # so that compiling is not timed
                gp.run(problem, stop=gp.Stop(matings=100), seed=0, threads=1)
            started = time.process_time()
            result = gp.run(problem, stop=stop, seed=options.seed, threads=1)
            seconds = time.process_time() - started
            is_found = judge(law, str(result.best), SECONDS_TO_JUDGE).recovered
            total += is_found, result.matings, seconds
            print("found " if is_found else "missed", f"{law.name:10} {arm:6}", result.best, flush=True)
    for arm, (found, matings, seconds) in totals.items():
        print(f"{arm:6} {found:3.0f} of {len(laws)} laws, {matings / seconds:,.0f} matings a second")


if __name__ == "__main__":
    main()

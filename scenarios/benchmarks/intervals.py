"""The speed of interval targets beside plain ones, in the classic search.

python -m scenarios.benchmarks.intervals [--quick]
"""

import argparse
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

import asyncgp as gp

TARGETS: dict[str, dict[str, Any]] = {
    "plain": {},
    "edge": {"relax": 0.01},
    "midpoint": {"relax": 0.01, "distance": "midpoint"},
}


def speed(rows: int, targets: str, seconds: float, seed: int) -> float:
    """Nodes times rows a second, on data so noisy that no formula fits every interval."""
    random = np.random.default_rng(seed)
    X = random.uniform(1, 5, (rows, 5))
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 2]) * X[:, 3] / X[:, 4] + random.normal(size=rows)
    # Without selection the losses steer nothing, so every kind of target scores the same trees.
    plan = gp.SteadyState(capacity=1000, tournament=1)
    problem = gp.Regression(X, y, classic=True, **TARGETS[targets])
    result = gp.run(problem, plan, stop=gp.Stop(seconds=seconds), seed=seed, threads=1)
    return result.nodes_evaluated / result.seconds


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few tiny runs, which show only that it works")
    quick = parser.parse_args(arguments).quick
    sizes, seconds, seeds = ((30,), 0.01, 1) if quick else ((30, 1_000, 100_000), 0.5, 3)
    print("| rows | plain: billion node-rows a second | edge / plain | midpoint / plain |")
    print("|---" * 4 + "|")
    for rows in sizes:
        runs = [{name: speed(rows, name, seconds, seed) for name in TARGETS} for seed in range(seeds)]
        plain = statistics.median(run["plain"] for run in runs)
        edge, midpoint = (statistics.median(run[name] / run["plain"] for run in runs) for name in list(TARGETS)[1:])
        print(f"| {rows:,} | {plain / 1e9:.2f} | {edge:.2f} | {midpoint:.2f} |", flush=True)


if __name__ == "__main__":
    main()

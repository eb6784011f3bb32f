"""Whole-run throughput beside Operon, gplearn and DEAP. Needs the `peers` extra.

python -m scenarios.benchmarks.throughput [operon] [functions] [python] [threads] [--seconds 3] [--seeds 3]

To hold the kernels to AVX2, set NUMBA_CPU_NAME=x86-64-v3 and NUMBA_CPU_FEATURES to nothing.
"""

import argparse
import functools
import itertools
import os
import statistics
import time
from collections.abc import Callable

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np

import asyncgp as gp
from scenarios.benchmarks.peers import CAPACITY, MAX_SIZE, Speed, Task, run_deap, run_gplearn, run_operon

ARITHMETIC = ("add", "sub", "mul", "div")
FUNCTION_SETS = {"arithmetic": ARITHMETIC, "with functions": (*ARITHMETIC, "exp", "log", "sin", "cos", "sqrt")}


# The trees fill with whichever functions the target holds.
TARGETS: dict[str, Callable[..., np.ndarray]] = {
    "mixed": lambda a, b, c, d, e: a * b + np.sin(c) * d / e,
    "waves": lambda a, b, c, d, e: 3 * np.sin(2 * a) + 2 * np.cos(b * c) + np.sin(d + e),
    "growths": lambda a, b, c, d, e: 5 * np.exp(-a * b / 8) + 3 * np.log(c + d * e),
}


def noisy_task(rows: int, primitives: tuple[str, ...], seconds: int, seed: int, target: str = "mixed") -> Task:
    random = np.random.default_rng(seed)
    X = random.uniform(1, 5, (rows, 5))
    return Task(X, TARGETS[target](*X.T) + random.normal(size=rows), primitives, seconds, seed)


def run_asyncgp(
    task: Task, threads: int = 1, ramping: bool = False, rounds: int | None = None, classic: bool = True
) -> Speed:
    scheme = gp.SteadyState(capacity=CAPACITY)

    def search(stop: gp.Stop) -> gp.Result:
        if not classic:
            return gp.run(gp.Regression(task.X, task.y), stop=stop, seed=task.seed, threads=threads)
        problem = gp.Regression(task.X, task.y, primitives=task.primitives, max_size=MAX_SIZE, classic=True)
        plan = gp.VirtualRamping(scheme) if ramping else scheme
        return gp.run(problem, plan, stop=stop, seed=task.seed, threads=threads)

    search(gp.Stop(matings=1))  # compiles
    started = time.perf_counter()
    result = search(gp.Stop(rounds=rounds) if rounds else gp.Stop(seconds=task.seconds))
    seconds = time.perf_counter() - started
    mean_size = statistics.mean(report.mean_size for report in result.history)
    return Speed(result.matings / seconds, result.nodes_evaluated / seconds, mean_size)


def compare(label: str, tasks: list[Task], ours: Callable[[Task], Speed], theirs: Callable[[Task], Speed]) -> None:
    """Prints a row of medians over the seeds, with each ratio's range."""
    pairs = [(ours(task), theirs(task)) for task in tasks]

    def both(measure: str, unit: float, digits: int) -> str:
        medians = (statistics.median(getattr(pair[side], measure) for pair in pairs) / unit for side in (0, 1))
        return " / ".join(f"{median:,.{digits}f}" for median in medians)

    def ratio(measure: str) -> str:
        ratios = [getattr(one, measure) / getattr(other, measure) for one, other in pairs]
        return f"**{statistics.median(ratios):,.2f}** ({min(ratios):,.2f} to {max(ratios):,.2f})"

    cells = [label, both("nodes", 1e9, 3), ratio("nodes"), both("matings", 1, 0), ratio("matings")]
    print("|", " | ".join([*cells, both("mean_size", 1, 0)]), "|", flush=True)


def heading(sides: str) -> None:
    print(f"\n| {sides} | billion node-rows a second | ratio | matings a second | ratio | mean size |")
    print("|---" * 6 + "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["operon", "python", "threads"])
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()

    def tasks(rows: int, primitives: tuple[str, ...] = ARITHMETIC, target: str = "mixed") -> list[Task]:
        return [noisy_task(rows, primitives, options.seconds, seed, target) for seed in range(1, options.seeds + 1)]

    if "operon" in options.parts:
        heading("asyncgp / Operon")
        for name, primitives in FUNCTION_SETS.items():
            for rows in (30, 1_000, 10_000, 100_000):
                compare(f"{rows:,} rows, {name}", tasks(rows, primitives), run_asyncgp, run_operon)
    if "functions" in options.parts:
        heading("asyncgp / Operon")
        for target, rows in itertools.product(TARGETS, (900, 12_000, 90_000)):
            compare(
                f"{rows:,} rows, {target}",
                tasks(rows, FUNCTION_SETS["with functions"], target),
                run_asyncgp,
                run_operon,
            )
    if "python" in options.parts:
        heading("asyncgp / peer")
        compare("gplearn, 30 rows", tasks(30), run_asyncgp, run_gplearn)
        compare("DEAP, 30 rows", tasks(30), run_asyncgp, run_deap)
    if "threads" in options.parts:
        heading("two threads / one")
        # The same rounds on both sides, so that both evolve the very same trees.
        for label, rows, settings in [
            ("one population", 100_000, {"rounds": 15 * options.seconds}),
            ("one population", 1_000, {"rounds": 400 * options.seconds}),
            ("Virtual Ramping", 1_000, {"rounds": 400 * options.seconds, "ramping": True}),
            ("the default search", 1_000, {"rounds": 1200 * options.seconds, "classic": False}),
        ]:
            two, one = (functools.partial(run_asyncgp, threads=threads, **settings) for threads in (2, 1))
            compare(f"{label}, {rows:,} rows", tasks(rows), two, one)


if __name__ == "__main__":
    main()

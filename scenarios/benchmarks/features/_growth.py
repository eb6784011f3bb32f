"""Large jobs: a million rows, ten times of everything, and a long run."""

import time
import tracemalloc
from collections.abc import Iterator

import numpy as np
import psutil

import asyncgp as gp
from scenarios.benchmarks.features._figures import NOISE, Figure, in_new_process, table
from scenarios.benchmarks.hosts import peak_megabytes


def _fit_large(rows: int, columns: int, budget: float) -> tuple[float, float, float]:
    X, y = table(rows, columns)
    started = time.perf_counter()
    best = gp.run(gp.Regression(X, y), stop=gp.Stop(seconds=budget), seed=1).best
    return time.perf_counter() - started, peak_megabytes(), best.loss


def large(scale: float) -> Iterator[Figure]:
    """The time covers posing the problem and loading the kernels. The memory is the whole process's."""
    for rows, columns in ((int(1_000_000 * scale), 10), (1000, int(2000 * scale))):
        name, budget = f"{rows:,} rows by {columns:,} columns", 10 * scale
        taken, megabytes, loss = in_new_process(_fit_large, rows, columns, budget)
        yield Figure(f"{name}, `seconds={budget:g}`", "s", taken, budget + 1, "the aim")
        yield Figure(f"{name}, peak memory", "MB", megabytes, 700, "the aim")
        yield Figure(f"{name}, loss", "", loss, NOISE**2, "the noise")


def _cost(rows: int, columns: int, capacity: int, actors: int, matings: int) -> tuple[float, float]:
    X, y = table(rows, columns)

    def search(budget: int) -> float:
        problem = gp.Regression(X, y)
        plan = gp.usual_plan(problem, capacity=capacity, actors=actors, brood=1)
        return gp.run(problem, plan, stop=gp.Stop(matings=budget), seed=1, threads=1).seconds

    taken = search(matings)
    tracemalloc.start()
    search(matings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return taken, peak / 1e6


def tenfold(scale: float) -> Iterator[Figure]:
    job = {"rows": int(10_000 * scale), "columns": 10, "capacity": 200, "actors": 4, "matings": int(20_000 * scale)}
    base = _cost(**job)
    for name in job:
        grown = _cost(**job | {name: 10 * job[name]})
        for measure, unit, small, big in zip(("time", "memory"), ("s", "MB"), base, grown, strict=True):
            yield Figure(f"ten times the {name}, {measure}", unit, big, 10 * small, "ten times the smaller job's")


def long(scale: float) -> Iterator[Figure]:
    """Thirty minutes. The second tenth is the reference, since formulas are still growing in the first."""
    budget, process = 1800 * scale**3, psutil.Process()
    samples = [(0.0, 0, process.memory_info().rss / 1e6)]

    def sample(report: gp.Report) -> None:
        if report.seconds > samples[-1][0] + budget / 1000:
            samples.append((report.seconds, report.matings, process.memory_info().rss / 1e6))

    gp.run(gp.Regression(*table(1000)), stop=gp.Stop(seconds=budget), seed=1, on_round=sample)
    times, matings, memory = np.array(samples).T
    early, late = (budget * np.array(span) for span in ((0.1, 0.2), (0.9, 1.0)))
    pace = [1e6 * np.ptp(span) / max(1, np.ptp(np.interp(span, times, matings))) for span in (late, early)]
    yield Figure("a long run's last tenth, a mating", "µs", *pace, "its second tenth")
    yield Figure("a long run's last memory", "MB", memory[-1], np.interp(early[1], times, memory), "after a fifth")

"""What checkpoints cost, and what a Dask cluster gives. Needs the `dask` extra, and two idle cores.

python -m scenarios.benchmarks.durable [checkpoints] [busy] [coordinator] [speedup] [ratio] [islands] [--quick]
"""

import argparse
import contextlib
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

import asyncgp as gp
from asyncgp import study
from scenarios.benchmarks.quality.laws import Law, scales
from scenarios.papers._session import print_table

BITS = gp.BitString(64)
MEAN_SLEEP = 0.3


def hard_table(rows: int, seed: int = 0) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Friedman's first problem, with a little noise, so that no run ends early."""
    random = np.random.default_rng(seed)
    X = random.uniform(0, 1, (rows, 5))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    return X, y + random.normal(0, 0.1, rows)


def zeros(bits: NDArray[np.bool_]) -> int:
    return len(bits) - np.count_nonzero(bits)


def checkpoints(quick: bool) -> None:
    """At the usual interval the cost is lost in the noise, so it is measured at fifty times the usual pace."""
    every, rows = 0.1, []
    table = hard_table(1000)
    subjects = {
        "a table": (gp.Regression(*table), None),
        "a table, `classic=True`": (gp.Regression(*table, classic=True), None),
        "bit strings, a loss that does nothing": (gp.Objective(zeros, genome=BITS), gp.VirtualRamping()),
    }
    with tempfile.TemporaryDirectory(dir=".") as folder:  # not in /tmp, which may be memory
        saving = {"checkpoint": Path(folder, "run"), "overwrite": True, "checkpoint_every": every}
        for name, (problem, plan) in subjects.items():
            options: dict[str, Any] = {"seed": 1, "threads": 2}
            stop = gp.Stop(
                matings=gp.run(problem, plan, stop=gp.Stop(seconds=0.2 if quick else 1.5), **options).matings
            )
            costs = []
            for _ in range(1 if quick else 3):
                plain, saved = (seconds_of(gp.run, problem, plan, stop=stop, **options, **how) for how in ({}, saving))
                costs.append((saved - plain) / (2 + saved / every))
            cost, size = statistics.median(costs), Path(folder, "run").stat().st_size
            spread = f"{cost * 1e3:.1f} ({min(costs) * 1e3:.1f} to {max(costs) * 1e3:.1f})"
            rows.append([name, f"{size / 1e6:.1f}", spread, f"{cost / 5:.2%}"])
    print_table("Checkpoints", ["run", "MB", "ms lost for each", "of five seconds"], rows)


def seconds_of(function: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def busy(quick: bool) -> None:
    """The loss itself notes when it ran. The share is taken from the first call's start to the run's end."""
    threads, rows = 32, []
    with tempfile.TemporaryDirectory() as folder, gp.dask.open_local_cluster(2, threads=threads // 2) as client:
        notes = Path(folder, "notes")

        def sleepy(bits: NDArray[np.bool_]) -> int:
            seconds = np.random.default_rng().uniform(0.1, 0.5)
            with notes.open("a") as file:
                file.write(f"{time.time()} {seconds}\n")
            time.sleep(seconds)
            return zeros(bits)

        problem = gp.Objective(sleepy, genome=BITS)
        gp.run(problem, gp.SteadyState(capacity=32, actors=32), stop=gp.Stop(matings=1), scheduler=client)
        for actors in (32, 48):
            time.sleep(0.5)  # for calls that the last run left behind
            notes.unlink()
            plan, stop = (
                gp.VirtualRamping(gp.SteadyState(capacity=100, actors=actors)),
                gp.Stop(seconds=1 if quick else 8),
            )
            saving = {"checkpoint": Path(folder, "run"), "overwrite": True}
            gp.run(problem, plan, stop=stop, seed=1, scheduler=client, **saving)
            end, (starts, lengths) = time.time(), np.loadtxt(notes).T
            share = np.clip(end - starts, 0, lengths).sum() / (threads * (end - starts.min()))
            rows.append([str(actors), f"{share:.1%}"])
    print_table(f"{threads} threads, sleeping 100 to 500 ms, with a checkpoint", ["actors", "busy"], rows)


def coordinator(quick: bool) -> None:
    """The scheduler is in this process, so the run gets another."""
    results = 300 if quick else 3000
    plan, problem = gp.SteadyState(capacity=100, actors=64), gp.Objective(zeros, genome=BITS)
    with (
        gp.dask.open_local_cluster(1, threads=4) as client,
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn")) as other_process,
    ):
        arguments = (problem, plan, client.scheduler.address, Path(folder, "run"))
        other_process.submit(_processor_seconds, *arguments, 10).result()
        started = time.process_time()
        ours = other_process.submit(_processor_seconds, *arguments, results - plan.capacity).result() / results
        schedulers = (time.process_time() - started) / results
    costs = [["the coordinator, with Dask's client and the journal", f"{ours * 1e3:.2f}"]]
    print_table(
        "Processor time for each result", ["in", "ms"], [*costs, ["Dask's scheduler", f"{schedulers * 1e3:.2f}"]]
    )

    # The simulated clock has no coordinator, so it gives the demand, which the measured cost then prices.
    rows, cost = [], max(ours, schedulers)
    for workers in (32, 128) if quick else (32, 128, 256, 512, 1024):
        plan = gp.VirtualRamping(gp.SteadyState(capacity=20 * workers, actors=workers))
        clock, stop = gp.SimulatedClock.uniform(0.1, 0.5), gp.Stop(seconds=3 if quick else 30)
        result = gp.run(gp.Regression(*hard_table(10), classic=True), plan, clock=clock, stop=stop, seed=1)
        demand = workers * result.utilisation / MEAN_SLEEP
        fed = result.utilisation * min(1, 1 / (demand * cost))
        rows.append(
            [f"{workers:,}", f"{result.utilisation:.1%}", f"{demand:,.0f}", f"{demand * cost:.0%}", f"{fed:.0%}"]
        )
    header = ["threads", "busy, were results free", "results a second", "load on the busier process", "busy at most"]
    print_table("Simulated: scorings of 100 to 500 ms", header, rows)


def _processor_seconds(problem: gp.Problem, plan: gp.Plan, address: str, path: Path, matings: int) -> float:
    started = time.process_time()
    gp.run(problem, plan, stop=gp.Stop(matings=matings), scheduler=address, checkpoint=path, overwrite=True)
    return time.process_time() - started


def speedup(quick: bool) -> None:
    """Each way does the same work, and must give the same result."""
    rows, table = [], hard_table(2000)
    subjects = {"`classic=True`": (gp.Regression(*table, classic=True), 256), "default": (gp.Regression(*table), 48)}
    with contextlib.ExitStack() as stack:
        one, two = (stack.enter_context(gp.dask.open_local_cluster(workers)) for workers in (1, 2))
        for name, (problem, rounds) in subjects.items():
            rounds = 2 if quick else rounds
            plan = attrs.evolve(gp.usual_plan(problem), islands=8, first_rounds=rounds, max_rounds=rounds)
            stop = gp.Stop(rounds=2 * 9 * rounds)  # two whole stages
            ways = [{"scheduler": one}, {"scheduler": two}, {"threads": 2}]
            results = [gp.run(problem, plan, stop=stop, seed=1, **way) for way in ways]
            rates = [result.nodes_evaluated / result.seconds / 1e9 for result in results]
            same = "yes" if results[0] == results[1] == results[2] else "NO"
            rows.append([name, *(f"{rate:.2f}" for rate in rates), f"{rates[1] / rates[0]:.2f}", same])
    header = ["search", "one worker", "two workers", "two local threads", "two workers over one", "same result"]
    print_table("Billion node-rows a second: 8 islands, 2,000 rows", header, rows)


def ratio(quick: bool) -> None:
    """The default search on two workers, against two local threads doing the same work."""
    problem, rounds, rows = gp.Regression(*hard_table(2000)), 2 if quick else 256, []
    usual = attrs.evolve(gp.usual_plan(problem), first_rounds=rounds, max_rounds=rounds)
    plans = {
        "the usual plan": (usual, 2 * (1 + usual.islands)),
        "`Islands(usual_plan(problem), count=2)`": (gp.Islands(usual, count=2), 4 * (1 + usual.islands)),
        "`Islands(usual_plan(problem).scheme, count=8)`": (gp.Islands(usual.scheme, count=8), 8),
        "the same, with `every_rounds=64`": (gp.Islands(usual.scheme, count=8, every_rounds=64), 8),
        "`Islands(usual_plan(problem), count=2, every_rounds=64)`": (
            gp.Islands(usual, count=2, every_rounds=64),
            4 * (1 + usual.islands),
        ),
    }
    with gp.dask.open_local_cluster(2) as client:
        for name, (plan, epochs) in plans.items():
            stop = gp.Stop(rounds=epochs * rounds)
            remote, local = (
                gp.run(problem, plan, stop=stop, seed=1, **way) for way in ({"scheduler": client}, {"threads": 2})
            )
            times = [f"{each.seconds:.2f}" for each in (remote, local)]
            rows.append([name, *times, f"{local.seconds / remote.seconds:.0%}", "yes" if remote == local else "NO"])
    header = ["plan", "two workers", "two local threads", "speed on workers", "same result"]
    print_table("Seconds for the default search on 2,000 rows", header, rows)


def _arm(law: Law, islands: int) -> study.Arm:
    problem, (X, y) = gp.Regression(*law.sample(seed=1)), law.sample(seed=2)

    def error(result: gp.Result) -> float:
        with np.errstate(all="ignore"):
            share = np.sqrt(np.mean((result.best.predict(X) - y) ** 2)) / y.std()
        return float(share) if share < 1 else 1.0

    plan = attrs.evolve(gp.usual_plan(problem), islands=islands)
    return study.Arm(law.name, problem, plan, measures={"miss": error})


def islands(quick: bool) -> None:
    """Equal time on one core; and that time for every two populations, as if each had a core and none waited."""
    laws, seconds, rows = scales()[: 2 if quick else None], 0.05 if quick else 0.25, []

    def errors(count: int, seconds: float) -> str:
        design = study.Study([_arm(law, count) for law in laws], stop=gp.Stop(seconds=seconds), runs=1)
        found = design.run(workers=2, progress=False).runs["miss"].fillna(1)
        return f"{(found < 1e-6).sum()}; {np.exp(np.log(found.clip(lower=1e-6)).mean()):.1e}"

    for count in (1, 6, 12):
        one_core = errors(count, seconds)
        rows.append([str(count), one_core, one_core if count == 1 else errors(count, seconds * (count + 1) / 2)])
    header = ["islands", f"{seconds} s of one core", "simulated: the same time, with a core for each population"]
    title = f"Of {len(laws)} laws, those fitted to 1e-6; the geometric mean of test RMSE over the spread, at least 1e-6"
    print_table(title, header, rows)


PARTS = {part.__name__: part for part in (checkpoints, busy, coordinator, speedup, ratio, islands)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="part", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="only shows that it runs")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    for name in options.parts or PARTS:
        PARTS[name](options.quick)


if __name__ == "__main__":
    main()

"""The engine's own time for each scoring, with a loss that does nothing.

python -m scenarios.benchmarks.overhead
"""

import asyncio
import statistics
from collections.abc import Callable

import trio

import asyncgp as gp

CAPACITY, MATINGS = 1000, 20_000


async def awaited(formula: gp.Formula) -> float:
    return 0.0


def in_trio(plan: gp.Plan, **options: object) -> gp.Result:
    return trio.run(lambda: gp.evolve(gp.Objective(awaited, ["x", "v"]), plan, **options))


def in_asyncio(plan: gp.Plan, **options: object) -> gp.Result:
    return asyncio.run(gp.asyncio.evolve(gp.Objective(awaited, ["x", "v"]), plan, **options))


def on(executor: str) -> Callable[..., gp.Result]:
    return lambda plan, **options: gp.run(gp.Objective(lambda _: 0.0, ["x", "v"], executor=executor), plan, **options)


WAYS = {
    "awaited, in trio": in_trio,
    "awaited, in asyncio": in_asyncio,
    "plain, on threads": on("threads"),
    "plain, on processes (start-up included)": on("processes"),
}


def microseconds(way: Callable[..., gp.Result], actors: int) -> float:
    plan, stop = gp.SteadyState(capacity=CAPACITY, actors=actors, learning="off"), gp.Stop(matings=MATINGS)
    seconds = statistics.median(way(plan, stop=stop, seed=seed, threads=2).seconds for seed in (1, 2, 3))
    return seconds / (CAPACITY + MATINGS) * 1e6


def main() -> None:
    print("| the loss is | 8 actors, microseconds | 50 actors |\n|---|---|---|")
    for name, way in WAYS.items():
        print(f"| {name} | {microseconds(way, 8):.0f} | {microseconds(way, 50):.0f} |", flush=True)


if __name__ == "__main__":
    main()

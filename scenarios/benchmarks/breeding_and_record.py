"""How busy the actors are when breeding awaits, and what the record costs. Name the measures to take, or none for all.

python -m scenarios.benchmarks.breeding_and_record [busy] [memory] [cost] [--scorings N]
"""

import argparse
import random
import time

import anyio
import numpy as np
import psutil

import asyncgp as gp

ACTORS, LONGEST = 64, 0.4
PLAIN = gp.SteadyState(capacity=100, learning="off")  # so that only the record could grow, and it stands out


async def _busy_share(door) -> float:
    """From the first wait to the last that starts, which leaves out only the final drain."""
    delays, waits = random.Random(0), []

    async def wait() -> None:
        started = time.perf_counter()
        await anyio.sleep(delay := delays.uniform(0, LONGEST))
        waits.append((started, started + delay))  # a late wake-up counts as idle

    async def create(generator: np.random.Generator) -> float:
        await wait()
        return generator.uniform(-10, 10)

    async def breed(parents: tuple[gp.Solution, ...], generator: np.random.Generator) -> float:
        await wait()
        return parents[0].genome + generator.normal()

    async def loss(number: float) -> float:
        await wait()
        return abs(number)

    problem = gp.Objective(loss, genome=gp.Genome(create=create, breed=breed))
    await door.evolve(problem, gp.usual_plan(problem, actors=ACTORS), stop=gp.Stop(scorings=3000), seed=1)
    starts, ends = np.array(waits).T
    return (np.minimum(ends, starts.max()) - starts).sum() / (ACTORS * np.ptp(starts))


def busy(_: int) -> None:
    for host, door in (("trio", gp), ("asyncio", gp.asyncio)):
        print(f"{ACTORS} actors in {host} are busy {anyio.run(_busy_share, door, backend=host):.1%} of the time")


async def _sphere(values: np.ndarray, *, scoring) -> gp.Score:
    return gp.Score(values @ values, info={"log": f"scoring {scoring.id} went well"})


def memory(scorings: int) -> None:
    async def loss(values: np.ndarray, *, scoring) -> gp.Score:
        if (scoring.id + 1) % (scorings // 5) == 0:
            print(f"after {scoring.id + 1:,} scorings: {psutil.Process().memory_info().rss / 1e6:.1f} MB resident")
        return await _sphere(values, scoring=scoring)

    result = gp.run(gp.Objective(loss, genome=gp.RealVector(-5, 5, length=5)), PLAIN, stop=gp.Stop(scorings=scorings))
    print(f"The record has {len(result.record):,} rows.")


def cost(_: int) -> None:
    problem, scorings = gp.Objective(_sphere, genome=gp.RealVector(-5, 5, length=5)), 10_000
    gp.run(problem, PLAIN, stop=gp.Stop(scorings=200))
    for log in (False, True):
        started = time.process_time()
        gp.run(problem, PLAIN, stop=gp.Stop(scorings=scorings), seed=1, log=log)
        print(f"log={log}: {(time.process_time() - started) / scorings * 1e6:.0f} microseconds of CPU time a scoring")


if __name__ == "__main__":
    measures = {each.__name__: each for each in (busy, memory, cost)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measures", nargs="*", metavar="MEASURE")
    parser.add_argument("--scorings", type=int, default=1_000_000, help="for memory (default: %(default)s)")
    options = parser.parse_args()
    if options.scorings < 5 or not set(options.measures) <= measures.keys():
        parser.error(f"the measures are {', '.join(measures)}, and --scorings must be at least 5")
    for name in options.measures or measures:
        measures[name](options.scorings)

"""Watches a run rediscover Kepler's third law, then checks it on a body that it never saw."""

from pathlib import Path

import pandas as pd
import trio

import asyncgp as gp
from scenarios.command import Command, save_history

CPU_SECONDS = 2

PLUTO_DISTANCE, PLUTO_PERIOD = 39.48, 247.9


async def main(arguments=None) -> gp.Formula:
    options = Command(__doc__).parse(arguments)
    planets = pd.read_csv(Path(__file__).parent / "data" / "planets.csv")
    problem = gp.Regression(planets[["distance"]], planets["period"])

    async with gp.open_run(problem, stop=gp.Stop(rounds=25 if options.quick else 200), seed=options.seed) as run:
        async for report in run.rounds:
            if report.round % 25 == 0:
                print(f"round {report.round:3}  {report.phase:6} population  best loss so far {report.best_loss:.3g}")

    best = run.result.best
    print(f"period = {best}")
    print(f"Pluto: {best.predict([PLUTO_DISTANCE])[0]:.1f} years predicted, {PLUTO_PERIOD} observed")
    save_history(run.result, options.out / "kepler.csv")
    return best


if __name__ == "__main__":
    trio.run(main)

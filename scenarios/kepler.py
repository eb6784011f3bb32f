"""Watches a run rediscover Kepler's third law, then checks it on a body that it never saw.

python -m scenarios.kepler
"""

from pathlib import Path

import pandas as pd
import trio

import asyncgp as gp

PLUTO_DISTANCE, PLUTO_PERIOD = 39.48, 247.9


async def main() -> gp.Formula:
    planets = pd.read_csv(Path(__file__).parent / "data" / "planets.csv")
    problem = gp.Regression(planets[["distance"]], planets["period"])

    async with gp.open_run(problem, stop=gp.Stop(rounds=200), seed=1) as run:
        async for report in run.rounds:
            if report.round % 25 == 0:
                print(f"round {report.round:3}  {report.phase:6} population  best loss so far {report.best_loss:.3g}")

    best = run.result.best
    print(f"period = {best}")
    print(f"Pluto: {best.predict([PLUTO_DISTANCE])[0]:.1f} years predicted, {PLUTO_PERIOD} observed")
    return best


if __name__ == "__main__":
    trio.run(main)

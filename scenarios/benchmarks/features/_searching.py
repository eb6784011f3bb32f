"""One search through each door, and with each feature."""

import asyncio
import contextlib
import functools
import io
import json
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import trio

import asyncgp as gp
from asyncgp import study
from asyncgp.cli import main as command
from asyncgp.sklearn import SymbolicRegressor
from scenarios.benchmarks.features._figures import Figure, frame, seconds, table


def doors(scale: float) -> Iterator[Figure]:
    """Each door is given the same rows, seed and budget, so all play the very same search."""
    data, matings = frame(1000), int(60_000 * scale)
    X, y, stop = data.drop(columns="y"), data["y"], gp.Stop(matings=matings)
    problem, options = gp.Regression(X, y), {"stop": stop, "seed": 1, "threads": 1}
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(file := Path(folder, "table.csv"), index=False)
        flags = f"--target y --matings {matings} --seed 1 --threads 1 --holdout 0 --json"

        def through_the_command() -> Any:
            with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(io.StringIO()):
                command(["fit", str(file), *flags.split()])
            return json.loads(output.getvalue())

        one_run = study.Study([study.Arm("usual", problem)], stop=stop, runs=1)
        ways = {
            "trio": lambda: trio.run(functools.partial(gp.evolve, problem, **options)),
            "asyncio": lambda: asyncio.run(gp.asyncio.evolve(problem, **options)),
            "scikit-learn": lambda: SymbolicRegressor(max_time=None, max_matings=matings, random_state=1).fit(X, y),
            "the command line, with reading the file": through_the_command,
            "a checkpoint": lambda: gp.run(problem, checkpoint=Path(folder, "run"), overwrite=True, **options),
        }
        library = seconds(gp.run, problem, tries=3, **options)
        for name, way in ways.items():
            yield Figure(f"a search through {name}", "s", seconds(way, tries=2), library, "`gp.run`")
        resuming = seconds(gp.run, problem, checkpoint=Path(folder, "run"), resume=True, **options)
        yield Figure("resuming that checkpoint", "s", resuming, library, "searching again")
        # A study draws its own seeds.
        alone = seconds(gp.run, problem, **options | {"seed": one_run.seeds[0]})
        yield Figure(
            "a search through a study", "s", seconds(one_run.run, workers=1, progress=False), alone, "`gp.run`"
        )
    with gp.dask.open_local_cluster(1) as client:
        remote = seconds(gp.run, problem, scheduler=client, tries=2, **options)
    yield Figure("a search through Dask, one worker", "s", remote, library, "`gp.run`")


def _huber(prediction: float, target: float) -> float:
    error = abs(prediction - target)
    return error * error / 2 if error < 1 else error - 0.5


def _wave(x: float) -> float:
    return math.sin(x)


def fitting(scale: float) -> Iterator[Figure]:
    stop, plain = gp.Stop(matings=int(20_000 * scale)), "squared loss"
    own = ["add", "sub", "mul", "div", "pow", gp.Primitive(_wave, name="wave")]
    for rows in (200, int(100_000 * scale)):
        X, y = table(rows)
        problems = {
            plain: gp.Regression(X, y),
            "absolute loss": gp.Regression(X, y, loss="absolute"),
            "exponential loss": gp.Regression(X, y, loss="exponential"),
            "a loss of one's own": gp.Regression(X, y, loss=_huber),
            "two classes": gp.Regression(X, y > np.median(y), loss="logistic"),
            "intervals": gp.Regression(X, y, relax=0.001),
            "weights": gp.Regression(X, y, weights=X[:, 5]),
            "a primitive of one's own": gp.Regression(X, y, primitives=own),
        }
        taken = {name: gp.run(each, stop=stop, seed=1, threads=1).seconds for name, each in problems.items()}
        for name in list(problems)[1:]:
            yield Figure(f"{stop.matings:,} matings, {rows:,} rows, {name}", "s", taken[name], taken[plain], plain)

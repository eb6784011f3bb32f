"""Starting from an empty cache of kernels, in new processes."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import asyncgp as gp
from asyncgp._jit._cache import PACKAGE, _digest, _folders
from asyncgp.problems.objective import _variation

PLANETS = PACKAGE.parent / "scenarios" / "data" / "planets.csv"

CANCEL_WHILE_COMPILING = """
import sys, threading, anyio, asyncgp as gp
from numba.core import event

async def main(door):
    with event.install_recorder("numba:run_pass") as passes, anyio.CancelScope() as scope:
        async with door.open_run(gp.Regression([1, 2, 3], [1, 4, 9])) as run:
            while not passes.buffer:
                await anyio.sleep(0.001)
            scope.cancel()
            await run.wait()
    print(scope.cancelled_caught, run.result.matings)
    for thread in threading.enumerate():
        if thread.name.startswith("asyncgp"):
            thread.join()

anyio.run(main, gp, backend="trio")
anyio.run(main, gp.asyncio, backend="asyncio")
print(gp.Formula.parse("x + 1").predict([2.0])[0])
"""

WARM_UP_AND_LIST_KERNELS_READ = """
import sys
from asyncgp.cli import main

sys.addaudithook(lambda name, details: name == "open" and str(details[0]).endswith(".kernel") and print(details[0]))
exit(main(["warm-up", *sys.argv[1:]]))
"""

EVERY_KIND_OF_RUN = """
import itertools, numpy as np, asyncgp as gp
from scenarios.programs.multiplexer import PROGRAMS

def run(problem, plan=gp.SteadyState(capacity=4)):
    best = gp.run(problem, plan, stop=gp.Stop(rounds=4), seed=1).best
    if isinstance(best, gp.Formula):
        best.predict([1.0, 2.0])

def look_and_take_first(members, child, random):
    child.solution()
    return 0

losses = ["squared", "absolute", "exponential"]
for rows, scale, loss, classic in itertools.product([5, 300], [1, 1e40], losses, [False, True]):
    x = np.linspace(1, 2, rows) * scale
    for targets in ({"y": x}, {"lower": x}, {"y": x, "relax": 0.1}, {"y": x, "relax": 0.1, "distance": "midpoint"}):
        run(gp.Regression(x, **targets, loss=loss, classic=classic))
    run(gp.Regression(x, x > x.mean(), loss="logistic", classic=classic))

x = np.linspace(1, 2, 30)
gp.refit(gp.Regression(x, x), "2*x0")
run(gp.Regression(*[np.linspace(1, 2, 200_000)] * 2), gp.SteadyState(capacity=4, brood=10))
cases = [
    gp.Objective(lambda formula: formula.predict(x), ["x"], cache=True),
    gp.Objective(lambda bits, seed: bits, genome=gp.BitString(1), noisy=True),
    gp.Objective(lambda values: values, genome=gp.RealVector(0, 1, length=3)),
    gp.Objective(lambda program: [program.size], genome=PROGRAMS),
]
tables = [gp.Regression(x, x, classic=classic) for classic in (False, True)]
for problem, order in itertools.product([*tables, *cases], ["birth", "arrival"]):
    crew = {"capacity": 4, "order": order}
    run(problem, gp.VirtualRamping(gp.Generational(**crew, elitism=1), halving="draws"))
    run(problem, gp.Ramping(gp.SteadyState(**crew, sweep=0.5, replacement=look_and_take_first)))
    run(problem, gp.Restarts(gp.SteadyState(**crew, selection="lexicase" if problem in cases else "tournament")))
"""

RUNS_WITH_KNOWLEDGE = """
import numpy as np, asyncgp as gp

x, t = np.random.default_rng(0).uniform(1, 3, (2, 120))
table = {"x": x, "t": t, "site": ["a", "b", "c"] * 40, "y": x**2 / t + np.sin(99 * t) / 20}
units = {"units": {"x": "m", "t": "s", "y": "m^2/s"}}
shape = {"constraints": [gp.Convex("x"), gp.Within(0, None), gp.MaxConstants(4)]}
for form in (None, "a*x**b/t", "f(x)*g(t) + c"):
    for known in ({}, units, shape, {"groups": "site"} | units | shape):
        gp.fit_table(table, "y", form=form, **known, stop=gp.Stop(matings=1000), seed=1)
gp.fit_table(table, "y", **units, constant_units=False, loss="absolute", stop=gp.Stop(matings=1000), seed=1)
"""


def python(cache, *arguments):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(PACKAGE.parent)}
    command = [sys.executable, "-W", "error", *map(str, arguments)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return output, errors


def files(cache):
    return {file: file.stat().st_mtime_ns for file in Path(cache).rglob("*")}


def test_a_first_run_compiles_off_the_loop_and_stops_compiling_when_cancelled(tmp_path):
    output, errors = finish(python(tmp_path, "-c", CANCEL_WHILE_COMPILING))
    assert output.split() == ["True", "0", "True", "0", "3.0"]
    assert len(errors.splitlines()) == 1  # that it is compiling
    assert not list(tmp_path.rglob("*.seat_all-*"))  # which the first step would have ended with


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_while_the_command_compiles_ends_it_cleanly(tmp_path):
    # A shell starts background jobs with Ctrl-C ignored, and their children inherit that.
    command = "import signal; signal.signal(2, signal.default_int_handler); from asyncgp.cli import main; exit(main())"
    process = python(tmp_path, "-c", command, "fit", PLANETS, "--target", "period")
    assert "Predicting" in process.stderr.readline()
    assert "compiling" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert (*process.communicate(), process.returncode) == ("", "asyncgp: interrupted\n", 130)
    assert not list(tmp_path.rglob("*.seat_all-*"))


@pytest.mark.parametrize(
    ("flags", "runs"), [((), EVERY_KIND_OF_RUN), (["--everything"], RUNS_WITH_KNOWLEDGE)], ids=["usual", "everything"]
)
def test_after_warming_up_no_kind_of_run_compiles_or_writes(tmp_path, flags, runs):
    # To save compiling, it starts from the usual cache, and then loses every kernel that it did not ask for.
    (folder := tmp_path / f"asyncgp-{_digest(str(PACKAGE))}").mkdir()
    for kernel in _folders()[0].glob("*.kernel"):
        shutil.copy(kernel, folder)
    asked_for = finish(python(tmp_path, "-c", WARM_UP_AND_LIST_KERNELS_READ, *flags))[0].splitlines()
    for kernel in set(folder.iterdir()) - set(map(Path, asked_for)):
        kernel.unlink()
    warmed = files(tmp_path)
    assert list(tmp_path.rglob("*.seat_all-*"))
    assert finish(python(tmp_path, "-c", runs)) == ("", "")
    assert files(tmp_path) == warmed


def test_compiling_predict_for_an_objective_uses_none_of_its_seconds(monkeypatch):
    monkeypatch.setattr(_variation, "evaluate", lambda *_, **__: time.sleep(1))
    started = time.perf_counter()
    result = gp.run(gp.Objective(lambda _: 0, ["x"]), gp.SteadyState(capacity=2), stop=gp.Stop(rounds=1))
    assert result.seconds <= time.perf_counter() - started - 1

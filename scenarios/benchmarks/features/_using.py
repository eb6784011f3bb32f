"""What comes before and after a search."""

import functools
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import sympy

import asyncgp as gp
from scenarios.benchmarks.features._figures import LAW, Figure, frame, seconds, table

_FIT = ["-m", "asyncgp", "fit", str(Path(__file__).parents[2] / "data" / "planets.csv"), "--target", "period"]


def _whole_process(arguments: list[str], cache: str | None = None) -> float:
    started = time.perf_counter()
    environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if cache else {})
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def starting(scale: float) -> Iterator[Figure]:
    """Whole processes."""
    for name, arguments, aim in [
        ("`import asyncgp`", ["-c", "import asyncgp"], 0.5),
        ("`asyncgp --help`", ["-m", "asyncgp", "--help"], 0.5),
        (f"`asyncgp fit --seconds {scale:g}`", [*_FIT, "--seconds", str(scale)], 1.5 + scale),
    ]:
        yield Figure(name, "s", min(_whole_process(arguments) for _ in range(3 if scale == 1 else 1)), aim, "the aim")


def compiling(_: float) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as empty:
        yield Figure("a first `asyncgp fit`", "s", _whole_process([*_FIT, "--rounds", "1"], empty), 30, "the aim")


def predicting(scale: float) -> Iterator[Figure]:
    X = table(int(1_000_000 * scale))[0]
    names = [f"x{column}" for column in range(X.shape[1])]
    by_columns = {name: column.copy() for name, column in zip(names, X.T, strict=True)}
    layouts = {"an array": (X, dict(zip(names, X.T, strict=True))), "a frame": (pd.DataFrame(by_columns), by_columns)}
    in_numpy = {
        "3*x0*x1/x2": lambda x0, x1, x2, **_: 3 * x0 * x1 / x2,
        LAW: lambda x0, x1, x2, x3, x4, **_: 2.5 * x0 * x1 / x2 + 3 * np.sin(x3) * x4,
    }
    for text, function in in_numpy.items():
        formula = gp.Formula.parse(text, names)
        for layout, (rows, columns) in layouts.items():
            ours, theirs = seconds(formula.predict, rows, tries=5), seconds(function, tries=5, **columns)
            yield Figure(f"`{text}` on {layout} of {len(X):,} rows", "ms", 1e3 * ours, 1e3 * theirs, "numpy")


def calling(scale: float) -> Iterator[Figure]:
    """`formula.function` on floats, where its value is NaN or infinite."""
    for text, awkward in {
        "log(x)*y + 1": -1.0,
        "y/x + 1": 0.0,
        "exp(x*y)": 1e4,
        "y*x**1.5": -1.0,
        "x**2.5": 1e300,
    }.items():
        names = {"function": gp.Formula.parse(text, ["x", "y"]).function}
        count = int(100_000 * scale)
        ours, usual = (min(timeit.repeat(f"function({x}, 1.5)", globals=names, number=count)) for x in (awkward, 2.0))
        yield Figure(f"`{text}` at x = {awkward:g}", "ns", 1e9 * ours / count, 1e9 * usual / count, "at x = 2")


def files(scale: float) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        for suffix, rows, write, read in [
            ("csv", 200_000, pd.DataFrame.to_csv, pd.read_csv),
            ("parquet", 200_000, pd.DataFrame.to_parquet, pd.read_parquet),
            ("xlsx", 5000, pd.DataFrame.to_excel, functools.partial(pd.read_excel, engine="openpyxl")),
        ]:
            write(frame(rows := int(rows * scale)), path := Path(folder, f"table.{suffix}"), index=False)
            ours, theirs = (seconds(reader, path, tries=2) for reader in (gp.read_table, read))
            yield Figure(f"reading {rows:,} rows of .{suffix}", "ms", 1e3 * ours, 1e3 * theirs, "pandas")


def outputs(scale: float) -> Iterator[Figure]:
    """For the largest formula of a search. Each should take little time beside even a one-second search."""
    data = frame(int(10_000 * scale))
    fit = gp.fit_table(data, "y", stop=gp.Stop(matings=int(50_000 * scale)), seed=1)
    model = fit.model.at_size(fit.model.front[-1].size)
    problem = gp.Regression(data.drop(columns="y"), data["y"])
    sympy.latex(sympy.Symbol("x") + 1)  # so that loading sympy is not counted
    with tempfile.TemporaryDirectory() as folder:
        steps = {
            "refitting": lambda: gp.refit(problem, model.best),
            "sympy and LaTeX": model.best.latex,
            "exporting to C, Python and a spreadsheet": lambda: [*map(model.export, ("c", "python", "spreadsheet"))],
            "saving a model": lambda: model.save(Path(folder, "model.json")),
            "loading it": lambda: gp.Model.load(Path(folder, "model.json")),
            "the report": lambda: gp.report.write_page(fit, Path(folder, "page.html")),
        }
        for name, step in steps.items():
            yield Figure(name, "s", seconds(step), 1, "a one-second search")

"""Each tool at its best setting, on one thread. A tool takes a `Task` and gives an `Answer`."""

import contextlib
import functools
import io
import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import sympy

import asyncgp as gp
from scenarios.benchmarks.quality.time_limit import time_limit


class Task(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    variables: tuple[str, ...]
    seconds: float
    seed: int


class Answer(NamedTuple):
    formula: str  # with full constants
    predict: Callable[[np.ndarray], np.ndarray]
    seconds: float


def _timed(call: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return call(*arguments), time.perf_counter() - started


def _search(task: Task, pose: Callable[..., gp.Regression] = gp.Regression) -> gp.Formula:
    problem = pose(dict(zip(task.variables, task.X.T, strict=True)), task.y)
    return gp.run(problem, stop=gp.Stop(seconds=task.seconds), seed=task.seed, threads=1).best


@functools.cache
def _compile() -> None:
    """A law and then noise, since a search that ends at an exact fit may leave some kernels unused."""
    random = np.random.default_rng(0)
    X = random.uniform(1, 5, (500, 2))
    for y in (X[:, 0] * np.sin(X[:, 1]), random.normal(size=len(X))):
        _search(Task(X, y, ("a", "b"), 0.3, 0))


def run_asyncgp(task: Task, pose: Callable[..., gp.Regression] = gp.Regression) -> Answer:
    _compile()
    best, seconds = _timed(_search, task, pose)
    return Answer(str(best), best.predict, seconds)


def _whole_seconds(task: Task) -> int:
    if task.seconds != int(task.seconds):
        raise ValueError(f"the peers take whole seconds, not {task.seconds}")
    return int(task.seconds)


def _operon(task: Task, functions: str, **settings: Any) -> Answer:
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols=f"{functions},constant,variable",
        generations=10**9,
        max_evaluations=10**12,
        max_time=_whole_seconds(task),
        n_threads=1,
        random_state=task.seed,
        **settings,
    )
    _, seconds = _timed(model.fit, task.X, task.y)
    # Operon prints a fixed number of decimals. Sixty reach the least float32, and nine digits then tell any apart.
    text = model.get_model_string(model.model_, 60, list(task.variables))
    text = re.sub(r"\d+\.\d{60}", lambda number: repr(float(f"{float(number[0]):.9g}")), text)
    return Answer(text.replace(" ^ ", "**"), model.predict, seconds)


def run_operon(task: Task) -> Answer:
    """Its best setting for recovering laws."""
    return _operon(
        task,
        "add,sub,mul,div,exp,log,sin,cos,sqrt,square",
        objectives=["r2", "length"],
        max_length=30,
        optimizer_iterations=5,
        population_size=500,
        uncertainty=[0.01 * float(task.y.std())],
    )


def _standardised(tool: Callable[[Task], Answer]) -> Callable[[Task], Answer]:
    """The formula stays in standard units, so the scaling adds nothing to its size."""

    def run(task: Task) -> Answer:
        centre, spread = task.X.mean(axis=0), task.X.std(axis=0)
        spread[spread == 0] = 1
        level, unit = task.y.mean(), task.y.std()
        answer = tool(task._replace(X=(task.X - centre) / spread, y=(task.y - level) / unit))
        return answer._replace(predict=lambda X: level + unit * answer.predict((X - centre) / spread))

    return run


@_standardised
def run_operon_2021(task: Task) -> Answer:
    """Its winning entry in SRBench 2021."""
    return _operon(task, "add,mul,aq", optimizer_iterations=5, population_size=500)


@_standardised
def run_operon_current(task: Task) -> Answer:
    """Its present SRBench entry, without the tuning. The forest's time is not charged."""
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(random_state=task.seed).fit(task.X, task.y)
    return _operon(
        task,
        "add,sub,mul,div,sin,cos,exp,log,sqrt",
        objectives=["r2", "length"],
        optimizer_iterations=1,
        uncertainty=[float(np.sqrt(np.mean((forest.predict(task.X) - task.y) ** 2)))],
    )


def run_rils_rols(task: Task) -> Answer:
    """Its defaults, with the clock as the only limit."""
    from rils_rols.rils_rols import RILSROLSRegressor

    class Regressor(RILSROLSRegressor):
        def call_model_symplify(self) -> None:
            # Its own limit of two seconds abandons a thread, which would go on to slow the next run.
            with time_limit(2):
                self.model_simp = sympy.simplify(self.model, ratio=1)

    with contextlib.redirect_stdout(io.StringIO()):
        model = Regressor(max_fit_calls=2**31 - 1, max_time=_whole_seconds(task), random_state=task.seed)
    # It silently scrambles a column-major array.
    _, seconds = _timed(model.fit, np.ascontiguousarray(task.X), task.y)
    text = str(model.model_string())
    try:
        gp.Formula.parse(text, [f"x{column}" for column in range(len(task.variables))])
    except ValueError:  # simplifying brought in a function such as tan
        text = model.model.replace("ln(", "log(")
    text = re.sub(r"\bx(\d+)", lambda name: task.variables[int(name[1])], text)
    return Answer(text, lambda X: model.predict(np.ascontiguousarray(X)), seconds)


TOOLS: dict[str, Callable[[Task], Answer]] = {
    "asyncgp": run_asyncgp,
    "operon": run_operon,
    "operon-2021": run_operon_2021,
    "operon-current": run_operon_current,
    "rils-rols": run_rils_rols,
}

"""One run of one tool on one problem, as a line of the results file."""

from collections.abc import Callable
from typing import Any, NamedTuple

import asyncgp as gp
from scenarios.benchmarks.quality.judge import judge
from scenarios.benchmarks.quality.laws import Law
from scenarios.benchmarks.quality.tables import Table, r2
from scenarios.benchmarks.quality.tools import TOOLS, Answer, Task

Line = dict[str, Any]
Tool = Callable[[Task], Answer]


class Setting(NamedTuple):
    set: str
    tool: str
    noise: float
    budget: float  # seconds
    seed: int


def _described(answer: Answer, variables: tuple[str, ...]) -> Line:
    try:
        size = gp.Formula.parse(answer.formula, variables).size
    except ValueError:  # a peer may print "nan"
        size = None
    return {"seconds": round(answer.seconds, 3), "size": size, "formula": answer.formula}


def _run_table(table: Table, setting: Setting, tool: Tool) -> Line:
    split = table.split(setting.seed)
    answer = tool(Task(split.X, split.y, table.variables, setting.budget, setting.seed))
    scores = {"r2": r2(split.y_test, answer.predict(split.X_test)), "train_r2": r2(split.y, answer.predict(split.X))}
    return scores | _described(answer, table.variables)


def _run_law(law: Law, setting: Setting, tool: Tool) -> Line:
    X, y = law.sample(setting.seed, setting.noise)
    answer = tool(Task(X, y, law.variables, setting.budget, setting.seed))
    X_test, clean = law.sample(setting.seed + 1)
    scores = judge(law, answer.formula)._asdict() | {"r2": r2(clean, answer.predict(X_test))}
    return scores | _described(answer, law.variables)


def run(problem: Law | Table, setting: Setting, tool: Tool | None = None) -> Line:
    tool = tool or TOOLS[setting.tool]
    outcome = _run_law(problem, setting, tool) if isinstance(problem, Law) else _run_table(problem, setting, tool)
    return {"name": problem.name} | setting._asdict() | outcome

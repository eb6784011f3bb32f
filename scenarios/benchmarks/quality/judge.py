"""Whether a formula is the law: short enough, and right far outside the data once its constants are refitted."""

from typing import Any, NamedTuple

import numpy as np
import sympy

import asyncgp as gp
from scenarios.benchmarks.quality.drawn_laws import DrawnLaw
from scenarios.benchmarks.quality.laws import Law
from scenarios.benchmarks.quality.refit import Model, refit, refit_by_relative_error
from scenarios.benchmarks.quality.time_limit import OutOfTime, time_limit

TOLERANCE, SHARE, POINTS = 1e-4, 0.9, 2000
MOST_SHRINKING = 100
TOLERANCE_ON_NEW_ROWS = 1e-7


class Verdict(NamedTuple):
    recovered: bool
    reason: str = ""  # for a refusal

    def __bool__(self) -> bool:
        return self.recovered


def count_nodes(expression: Any) -> int:
    return sum(1 for _ in sympy.preorder_traversal(expression))


def wider_box(law: Law) -> tuple[np.ndarray, np.ndarray]:
    width = law.high - law.low
    return np.where(law.low > 0, law.low / 2, law.low - width), law.high + width


def judge(law: Law, formula: str, seconds: float = 5, tolerance: float = TOLERANCE) -> Verdict:
    """`formula` is text that `Formula.parse` reads. Call it from a process's main thread."""
    try:
        parsed = gp.Formula.parse(formula, law.variables)
    except ValueError:
        return Verdict(False, "unreadable")
    try:
        with time_limit(seconds), np.errstate(all="ignore"):
            return _judge(law, parsed.sympy(), tolerance)
    except OutOfTime:
        return Verdict(False, "out of time")
    except (ArithmeticError, np.linalg.LinAlgError):
        return Verdict(False, "not finite")


def _judge_on_new_rows(law: DrawnLaw, model: Model) -> Verdict:
    X, y = law.sample(seed=0)
    constants, (new, wanted) = refit_by_relative_error(model, X[y != 0], y[y != 0]), law.sample(seed=1000)
    is_close = np.abs(model.value(new, constants) - wanted) <= TOLERANCE_ON_NEW_ROWS * np.abs(wanted)
    return Verdict(True) if np.mean(is_close) >= SHARE else Verdict(False, "differs")


def _judge(law: Law, expression: Any, tolerance: float) -> Verdict:
    if count_nodes(expression) > 2 * count_nodes(law.sympy()) + 6:
        return Verdict(False, "too large")
    if expression.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I):
        return Verdict(False, "not finite")
    model = Model(expression, law.variables)
    if isinstance(law, DrawnLaw):
        return _judge_on_new_rows(law, model)
    constants = refit(model, *law.sample(seed=0))
    shrunk = np.flatnonzero(MOST_SHRINKING * np.abs(constants) <= np.abs(model.constants))
    deletes_a_term = any(index != model.offset for index in shrunk)

    X = np.random.default_rng(0).uniform(*wider_box(law), (POINTS, len(law.variables)))
    X = X[np.isfinite(law.value(X))]
    wanted, got = law.value(X), model.value(X, model.constants if deletes_a_term else constants)
    if np.mean(np.abs(got - wanted) <= tolerance * np.abs(wanted)) >= SHARE:
        return Verdict(True)
    return Verdict(False, "spurious term" if deletes_a_term else "differs")

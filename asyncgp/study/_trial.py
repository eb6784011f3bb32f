"""One run of one arm. What it sends back is plain numbers and text, whatever the genomes are."""

import math
import numbers
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.engine._results import INTERIM, History, Report, Result
from asyncgp.engine._stop import Stop
from asyncgp.engine.running._blocking import run
from asyncgp.problems._kind import Problem
from asyncgp.study._arm import TOTALS, Arm
from asyncgp.study._direction import maximizes, sign_for

ROUND_COLUMNS = tuple(attrs.fields_dict(Report))


@attrs.define
class Measurements:
    """What one run gave: its row of the table, its rounds and its errors."""

    values: dict[str, Any] = attrs.Factory(dict)
    rounds: dict[str, Array] = attrs.Factory(dict)
    problem: str = ""
    maximize: bool = False
    errors: list[str] = attrs.Factory(list)

    def fail(self, error: BaseException, where: str = "") -> "Measurements":
        self.errors.append(f"{where}{type(error).__name__}: {error}")
        return self


class _Rounds:
    """A thinned history, and also each round that improved the best loss, so that thinning cannot delay a success."""

    def __init__(self, also: Callable[[Report], None] | None) -> None:
        self._history, self._also = History(), also
        self._gains: list[Report] = []

    def add(self, report: Report, sign: int) -> None:
        if report.phase != INTERIM:
            self._history.add(report)
            if not self._gains or sign * report.best_loss < sign * self._gains[-1].best_loss:
                self._gains.append(report)
        if self._also is not None:
            self._also(report)

    def columns(self) -> dict[str, Array]:
        kept = {report.round: report for report in (*self._history.reports(), *self._gains)}
        reports = [kept[number] for number in sorted(kept)]
        return {name: np.array([getattr(each, name) for each in reports]) for name in ROUND_COLUMNS if reports}


def _describe(problem: Problem) -> str:
    """The problem's public settings, without its data."""
    shown = {name: value for name, value in vars(problem).items() if name[0] != "_" and not hasattr(value, "shape")}
    return f"{problem!r} with {shown}"


def _values_of(result: Result, sign: int) -> dict[str, Any]:
    values = {name: getattr(result, name) for name in TOTALS}
    if result.best is None:
        return {**values, "loss": sign * math.inf, "lowest_loss": sign * math.inf}
    best, lowest = result.best, sign * min(sign * each.loss for each in [result.best, *result.front])
    return {**values, "best": str(best), "size": best.size, "loss": best.loss, "lowest_loss": lowest}


def _as_number(value: Any) -> float:
    if not isinstance(value, numbers.Real | np.bool_) or math.isnan(value):
        raise ValueError(f"it must give one number, not {value!r}")
    return float(value)


@attrs.frozen(eq=False)
class Replicate:
    """One run of one arm, with all that a worker needs to perform it."""

    arm: Arm
    run: int
    seed: int
    stop: Stop
    log_path: Path | None = attrs.field(init=False)

    @log_path.default
    def _absolute_log_path(self) -> Path | None:
        """Fixed when the study starts, since a worker may be in another folder."""
        folder = self.arm.options.get("log")
        if not isinstance(folder, str | os.PathLike):
            return None
        return Path(folder, f"{quote(self.arm.name, safe=' ,=')}-{self.run}.jsonl").absolute()

    def search(self, problem: Problem, **options: Any) -> Result:
        options = {"threads": 1, **self.arm.options, **options}
        return run(problem, self.arm.plan, stop=self.stop, seed=self.seed, **options)

    def perform(self, go_on: Callable[[], None] = lambda: None) -> Measurements:
        """An error is part of the outcome, along with whatever came before it. `go_on` may raise one at any round."""
        outcome, rounds = Measurements(), _Rounds(self.arm.options.get("on_round"))

        def on_round(report: Report) -> None:
            go_on()
            rounds.add(report, sign_for(outcome.maximize))

        try:
            problem = self.arm.problem_for(self.seed)
            outcome.maximize = maximizes(problem)
            options: dict[str, Any] = {"on_round": on_round}
            if path := self.log_path:
                path.parent.mkdir(parents=True, exist_ok=True)
                # The study found no such file, so one that is there now is from a try whose process died.
                path.unlink(missing_ok=True)
                options["log"] = path
            result = self.search(problem, **options)
            outcome.problem, outcome.values = _describe(problem), _values_of(result, sign_for(outcome.maximize))
        except Exception as error:
            return outcome.fail(error)
        finally:
            outcome.rounds = rounds.columns()
        for name, measure in self.arm.measures.items():
            try:
                outcome.values[name] = _as_number(measure(result))
            except Exception as error:
                outcome.fail(error, f"measure {name!r}: ")
        return outcome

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
from asyncgp.engine._results import History, Report, Result
from asyncgp.engine._stop import Stop
from asyncgp.engine.running._blocking import run
from asyncgp.problems._kind import Problem
from asyncgp.study._arm import TOTALS, Arm

ROUND_COLUMNS = tuple(attrs.fields_dict(Report))


@attrs.define
class Outcome:
    values: dict[str, Any] = attrs.Factory(dict)
    rounds: dict[str, Array] = attrs.Factory(dict)
    problem: str = ""
    errors: list[str] = attrs.Factory(list)

    def fail(self, error: BaseException, where: str = "") -> "Outcome":
        self.errors.append(f"{where}{type(error).__name__}: {error}")
        return self


class _Rounds:
    """A thinned history, and also each round that lowered the best loss, so that thinning cannot delay a success."""

    def __init__(self, also: Callable[[Report], None] | None) -> None:
        self._history, self._also = History(), also
        self._gains: list[Report] = []

    def add(self, report: Report) -> None:
        self._history.add(report)
        if not self._gains or report.best_loss < self._gains[-1].best_loss:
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


def _values_of(result: Result) -> dict[str, Any]:
    values = {name: getattr(result, name) for name in TOTALS}
    if result.best is None:
        return {**values, "loss": math.inf, "lowest_loss": math.inf}
    best, lowest = result.best, min(each.loss for each in [result.best, *result.front])
    return {**values, "best": str(best), "size": best.size, "loss": best.loss, "lowest_loss": lowest}


def _as_number(value: Any) -> float:
    if not isinstance(value, numbers.Real | np.bool_) or math.isnan(value):
        raise ValueError(f"it must give one number, not {value!r}")
    return float(value)


@attrs.frozen(eq=False)
class Trial:
    arm: Arm
    run: int
    seed: int
    stop: Stop

    @property
    def log_path(self) -> Path | None:
        folder = self.arm.options.get("log")
        if not isinstance(folder, str | os.PathLike):
            return None
        return Path(folder, f"{quote(self.arm.name, safe=' ,=')}-{self.run}.jsonl")

    def search(self, problem: Problem, **options: Any) -> Result:
        options = {"threads": 1, **self.arm.options, **options}
        return run(problem, self.arm.plan, stop=self.stop, seed=self.seed, **options)

    def perform(self, go_on: Callable[[], None] = lambda: None) -> Outcome:
        """An error is part of the outcome, along with whatever came before it. `go_on` may raise one at any round."""
        outcome, rounds = Outcome(), _Rounds(self.arm.options.get("on_round"))

        def on_round(report: Report) -> None:
            go_on()
            rounds.add(report)

        try:
            problem = self.arm.problem_for(self.seed)
            options: dict[str, Any] = {"on_round": on_round}
            if path := self.log_path:
                path.parent.mkdir(parents=True, exist_ok=True)
                # The study found no such file, so one that is there now is from a try whose process died.
                path.unlink(missing_ok=True)
                options["log"] = path
            result = self.search(problem, **options)
            outcome.problem, outcome.values = _describe(problem), _values_of(result)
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

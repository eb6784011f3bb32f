"""One of the set-ups that a study compares."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs

from asyncgp._support._checks import check_choice
from asyncgp.engine._results import Result
from asyncgp.engine.running._options import Options
from asyncgp.population._plans import Plan
from asyncgp.problems._kind import Problem

Measure = Callable[[Result], float]

TOTALS = ("matings", "rounds", "nodes_evaluated", "seconds", "selection_lag", "utilisation")
RUN_COLUMNS = ("arm", "run", "seed", "failed", "error", "best", "size", "loss", "lowest_loss", *TOTALS)


def checked_measures(measures: Mapping[str, Measure]) -> dict[str, Measure]:
    if not isinstance(measures, Mapping):
        raise TypeError(f"measures must map each name to a function of a run's result, not {measures!r}")
    for name, measure in measures.items():
        if not isinstance(name, str) or not name or name in RUN_COLUMNS:
            raise ValueError(f"a measure's name must be text, and none of {', '.join(RUN_COLUMNS)}, not {name!r}")
        if not callable(measure):
            raise TypeError(f"the measure {name!r} must be a function of a run's result, not {measure!r}")
    return dict(measures)


def _checked_options(options: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(options, Mapping):
        raise TypeError(f"options must map the names of asyncgp.run's options to values, not {options!r}")
    for name in options:
        if name in ("seed", "stop"):
            raise ValueError(f"an arm cannot set {name}: the study gives every arm the same")
        if name in ("checkpoint", "checkpoint_every", "resume", "overwrite", "scheduler"):
            raise ValueError(f"an arm cannot set {name}: a study is saved and spread as a whole, by Study.run")
        check_choice("option", name, Options.__annotations__)
    return dict(options)


@attrs.frozen(eq=False)
class Arm:
    """A named problem and plan.

    problem: a problem, or a function that makes one from a run's seed, for fresh data in each run.
    measures: this arm's own, which take the place of the study's measures of the same name.
    options: passed on to `asyncgp.run`, such as `initial`. A run has one thread unless they say otherwise.
        A `clock` makes the arm's seconds simulated ones. A path for `log` is a folder, with a file for each run.
    """

    name: str = attrs.field()
    problem: Problem | Callable[[int], Problem] = attrs.field()
    plan: Plan | None = attrs.field(default=None)
    measures: dict[str, Measure] = attrs.field(factory=dict, converter=checked_measures, kw_only=True)
    options: dict[str, Any] = attrs.field(factory=dict, converter=_checked_options, kw_only=True)

    @name.validator
    def _check_name(self, _: Any, name: Any) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f"an arm's name must be some text, not {name!r}")

    @problem.validator
    def _check_problem(self, _: Any, problem: Any) -> None:
        if not isinstance(problem, Problem) and not callable(problem):
            raise TypeError(f"the problem of {self.name!r} must be a problem or a function of a seed, not {problem!r}")

    @plan.validator
    def _check_plan(self, _: Any, plan: Any) -> None:
        if plan is not None and not isinstance(plan, Plan):
            raise TypeError(f"the plan of {self.name!r} must be a plan such as SteadyState(), not {plan!r}")

    def problem_for(self, seed: int) -> Problem:
        return self.problem if isinstance(self.problem, Problem) else self.problem(seed)

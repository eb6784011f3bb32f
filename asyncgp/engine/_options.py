"""A run's arguments, checked before anything is prepared."""

import os
import secrets
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypedDict

import attrs

from asyncgp._callables import check_callable
from asyncgp._checks import check_whole
from asyncgp.engine._birth_log import BirthLog
from asyncgp.engine._clock import SimulatedClock
from asyncgp.engine._evolution import Evolution
from asyncgp.engine._plans import Plan, VirtualRamping
from asyncgp.engine._recorder import Recorder
from asyncgp.engine._results import Report
from asyncgp.engine._stop import Stop
from asyncgp.problems._kind import Problem
from asyncgp.problems._objective import Objective

USUAL_STOP = Stop(seconds=10)
_MOST_THREADS = 1024


class Options(TypedDict, total=False):
    """What `run`, `evolve` and `open_run` take besides the problem and the plan."""

    stop: Stop | None
    seed: int | None
    threads: int | None
    initial: Iterable[Any]
    on_round: Callable[[Report], None] | None
    clock: SimulatedClock | None
    log: bool | str | os.PathLike[str]


def with_usual_stop(options: Options) -> Options:
    return {**options, "stop": options.get("stop") or USUAL_STOP}


def usual_plan(problem: Problem) -> VirtualRamping:
    """The plan that a run on `problem` follows if it is given none."""
    return VirtualRamping()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check_type(name: str, value: Any, wanted: Any, example: str) -> None:
    if not isinstance(value, wanted):
        raise TypeError(f"{name} must be {example}, not {value!r}")


def _new_path(log: Any) -> Path | None:
    if isinstance(log, bool):
        return None
    check_type("log", log, (str, os.PathLike), "True or a path")
    if (path := Path(log).absolute()).exists():
        raise FileExistsError(f"the log {log} already exists, and a run never overwrites one")
    return path


class Request:
    def __init__(
        self,
        problem: Problem,
        plan: Plan | None = None,
        *,
        stop: Stop | None = None,
        seed: int | None = None,
        threads: int | None = None,
        initial: Iterable[Any] = (),
        on_round: Callable[[Report], None] | None = None,
        clock: SimulatedClock | None = None,
        log: bool | str | os.PathLike[str] = False,
    ) -> None:
        plan = usual_plan(problem) if plan is None else plan
        seed = secrets.randbits(32) if seed is None else seed
        check_type("problem", problem, Problem, "a problem such as Regression(X, y)")
        check_type("plan", plan, Plan, "a plan such as SteadyState() or VirtualRamping()")
        if stop is not None:
            check_type("stop", stop, Stop, "a Stop, such as Stop(seconds=10)")
        check_whole("seed", seed, 0)
        if on_round is not None:
            check_callable("on_round", on_round, "report")
        if clock is not None:
            check_type("clock", clock, SimulatedClock, "a SimulatedClock, such as SimulatedClock.uniform(0, 2)")
            if plan._scheme.brood not in (None, 1):
                raise ValueError(
                    f"a simulated worker scores one child at a time, so brood must be 1, not {plan._scheme.brood}"
                )
            plan = plan._with_scheme(attrs.evolve(plan._scheme, brood=1, order=plan._scheme.order or "arrival"))
        self.clock, self.keeps_log, self.log_path = clock, log is not False, _new_path(log)
        scheme = plan._scheme
        if scheme.selection == "lexicase" and not isinstance(problem, Objective):
            raise ValueError("selection='lexicase' needs an Objective that gives a loss for each case")
        if threads is None:
            # Whoever asks for many actors on a plain function is waiting on something other than the processor.
            waits = isinstance(problem, Objective) and problem.executor == "threads"
            threads = min(max(usable_cores(), (scheme.actors or 0) * waits), _MOST_THREADS)
        check_whole("threads", threads, 1, _MOST_THREADS)
        self.initial = [problem._checked(each) for each in ([initial] if isinstance(initial, str) else initial)]
        if len(self.initial) > scheme.capacity:
            raise ValueError(f"initial must hold at most the capacity of {scheme.capacity}, not {len(self.initial)}")
        self.problem, self.plan, self.stop, self.on_round = problem, plan, stop, on_round
        self.seed, self.threads, self.order = int(seed), int(threads), scheme.order or problem._usual_order

    def start_log(self, evolution: Evolution) -> None:
        if self.keeps_log:
            stop = self.stop and attrs.asdict(self.stop, value_serializer=lambda _, field, value: _plain(value))
            settings = {"seed": self.seed, "plan": repr(self.plan), "order": self.order, "brood": evolution.setup.brood}
            settings |= {"stop": stop, "clock": self.clock and repr(self.clock)}
            log = BirthLog._new(self.log_path)
            evolution.recorder = Recorder(log, settings, evolution.setup, lambda: evolution.ledger.clock())


def _plain(value: Any) -> Any:
    """JSON does not know numpy's numbers."""
    return value.item() if hasattr(value, "item") else value

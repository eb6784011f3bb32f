"""A run's arguments, checked before anything is prepared."""

import os
import secrets
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypedDict

import attrs

from asyncgp._support._callables import check_callable, is_async
from asyncgp._support._checks import check_real, check_whole
from asyncgp.engine._plans import Plan, Scheme, SteadyState, VirtualRamping
from asyncgp.engine._results import Report
from asyncgp.engine._stop import Stop
from asyncgp.engine.cluster._connection import check_scheduler
from asyncgp.engine.lab._birth_log import BirthLog
from asyncgp.engine.lab._clock import SimulatedClock
from asyncgp.engine.lab._recorder import Recorder
from asyncgp.engine.saving._files import Place
from asyncgp.engine.saving._settings import as_saved
from asyncgp.engine.state._evolution import Evolution
from asyncgp.problems._kind import Problem
from asyncgp.problems.objective._genomes import Genome
from asyncgp.problems.objective._objective import Objective
from asyncgp.problems.regression._classification import Classification
from asyncgp.problems.regression._regression import Regression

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
    checkpoint: str | os.PathLike[str] | None
    checkpoint_every: float | None
    resume: bool
    overwrite: bool
    scheduler: Any


def with_usual_stop(options: Options) -> Options:
    return {**options, "stop": options.get("stop") or USUAL_STOP}


def _fits_constants(problem: Problem) -> bool:
    return isinstance(problem, Regression | Classification) and problem._fits_constants


def usual_plan(problem: Problem, **settings: Any) -> VirtualRamping:
    """The plan that a run on `problem` follows if it is given none, with any of `SteadyState`'s settings changed."""
    plan = _plan_for_models() if _fits_constants(problem) else VirtualRamping()
    scheme = attrs.evolve(plan.scheme, **settings)
    return attrs.evolve(plan, scheme=scheme, islands=min(plan.islands, scheme.capacity // 2))


def _plan_for_models() -> VirtualRamping:
    scheme = SteadyState(capacity=200, only_if_better=True)
    return VirtualRamping(scheme, islands=8, first_rounds=4, max_rounds=96)


def usable_cores() -> int:
    """Within this process's affinity and its container's quota."""
    import loky

    return int(loky.cpu_count())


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


def _check_saving(problem: Problem, place: Place | None, every: float | None, is_in_lab: bool) -> None:
    if every is not None:
        check_real("checkpoint_every", every, 0.001)
        if place is None:
            raise ValueError("checkpoint_every needs a checkpoint's path")
    if place is not None and is_in_lab:
        raise ValueError("a run with a simulated clock or a birth log cannot checkpoint, though a study of them can")
    if place is not None and isinstance(problem._space, Genome) and not problem._space._can_be_saved:
        raise ValueError("a checkpoint holds no pickle, so the Genome needs encode= and decode=")


def _check_remote(problem: Problem, scheme: Scheme, order: str, is_simulated: bool, keeps_log: bool) -> None:
    if is_simulated:
        raise ValueError("a run on a simulated clock has no use for a scheduler, though a study of them has")
    if isinstance(problem, Objective):
        if is_async(problem.loss):
            raise ValueError("an async loss runs on your own event loop, so it cannot go to a scheduler")
    elif order != "birth" or scheme._has_python_rules or keeps_log:
        raise ValueError(
            "a table's populations evolve whole on the workers, so scheduler= cannot go with order='arrival', "
            "a rule of your own or a birth log"
        )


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
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_every: float | None = None,
        resume: bool = False,
        overwrite: bool = False,
        scheduler: Any = None,
    ) -> None:
        check_type("problem", problem, Problem, "a problem such as Regression(X, y)")
        self.place, self.checkpoint_every = Place.of(checkpoint, resume, overwrite), checkpoint_every
        _check_saving(problem, self.place, checkpoint_every, is_in_lab=clock is not None or log is not False)
        crew: dict[str, int] = {}
        if self.place is not None and self.place.continues:
            plan, seed, crew = as_saved(self.place.path, plan, seed)
        self.named_plan = plan = usual_plan(problem) if plan is None else plan
        seed = secrets.randbits(32) if seed is None else seed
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
        if getattr(scheme, "sweet", False) and _fits_constants(problem):
            raise ValueError(
                "sweet=True breeds from children that are being scored, but the default search for a table rewrites"
                " a child as it scores it; give the problem classic=True"
            )
        if threads is None:
            # Whoever asks for many actors on a plain function is waiting on something other than the processor.
            waits = isinstance(problem, Objective) and problem.executor == "threads"
            threads = min(max(usable_cores(), (scheme.actors or 0) * waits), _MOST_THREADS)
        check_whole("threads", threads, 1, _MOST_THREADS)
        self.initial = [problem._checked(each) for each in ([initial] if isinstance(initial, str) else initial)]
        if len(self.initial) > scheme.capacity:
            raise ValueError(f"initial must hold at most the capacity of {scheme.capacity}, not {len(self.initial)}")
        self.order, self.scheduler = scheme.order or problem._usual_order, scheduler
        if scheduler is not None:
            check_scheduler(scheduler)
            _check_remote(problem, scheme, self.order, clock is not None, self.keeps_log)
            # A cluster is there to be filled, so the usual cap on actors is off. The share in flight stays.
            if not crew and self.order == "arrival" and scheme.actors is None:
                crew = {"actors": max(1, scheme._most_in_flight // (scheme.brood or 1))}
        if crew:
            plan = plan._with_scheme(attrs.evolve(scheme, **crew))  # type: ignore[arg-type]
        self.problem, self.plan, self.stop, self.on_round = problem, plan, stop, on_round
        self.seed, self.threads = int(seed), int(threads)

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

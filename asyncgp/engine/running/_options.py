"""A run's arguments, checked before anything is prepared."""

import logging
import math
import os
import secrets
from collections.abc import Callable, Iterable
from typing import Any, TypedDict

import attrs

from asyncgp._support._callables import check_callable, is_async
from asyncgp._support._checks import check_real, check_whole, unknown
from asyncgp.engine._results import Report
from asyncgp.engine._stop import Stop
from asyncgp.engine.cluster._connection import check_scheduler
from asyncgp.engine.lab._clock import SimulatedClock
from asyncgp.engine.running._log_option import LogOption
from asyncgp.engine.saving._files import Place
from asyncgp.engine.saving._settings import as_saved, saved_sizes
from asyncgp.engine.state._evolution import Evolution
from asyncgp.population._plans import USUAL_ACTORS, Plan, Ramping, SteadyState, VirtualRamping
from asyncgp.problems._kind import Problem

USUAL_STOP = Stop(seconds=10)
_MOST_THREADS = 1024
_ACTORS_ON_A_CLUSTER = 50


class Options(TypedDict, total=False):
    """What `run`, `evolve` and `open_run` take besides the problem and the plan."""

    stop: Stop | None
    seed: int | None
    threads: int | None
    initial: Iterable[Any]
    on_round: Callable[[Report], None] | None
    progress: bool
    clock: SimulatedClock | None
    log: bool | str | os.PathLike[str] | None
    checkpoint: str | os.PathLike[str] | None
    checkpoint_every: float | None
    resume: bool
    overwrite: bool
    scheduler: Any


def with_usual_stop(options: Options) -> Options:
    return {**options, "stop": options.get("stop") or USUAL_STOP}


def usual_plan(problem: Problem, **settings: Any) -> VirtualRamping:
    """The plan that a run on `problem` follows if it is given none, with any of `SteadyState`'s settings changed."""
    plan = problem._usual_plan()
    scheme = attrs.evolve(plan.scheme, **settings)
    if isinstance(plan, Ramping):
        if scheme._waits_for_rounds and "capacity" not in settings:
            scheme = attrs.evolve(scheme, capacity=max(scheme.capacity, math.prod(scheme._crew(False))))
        plan = attrs.evolve(plan, max_capacity=max(plan.max_capacity, scheme.capacity))
    return attrs.evolve(plan, scheme=scheme, islands=min(plan.islands, scheme.capacity // 2))


def _for_resuming(problem: Problem, plan: Plan, actors: int | None, capacity: int) -> Plan:
    """With the saved run's actors if it names none, and its capacity if `usual_plan` set that from the actors."""
    scheme = plan._scheme
    if isinstance(scheme, SteadyState) and scheme._waits_for_rounds and scheme.actors:
        settings = {name: each for name, each in attrs.asdict(scheme, recurse=False).items() if name != "capacity"}
        if plan == usual_plan(problem, **settings):
            return usual_plan(problem, **settings, capacity=capacity)
    return plan._with_scheme(attrs.evolve(scheme, actors=scheme.actors or actors))


def usable_cores() -> int:
    """Within this process's affinity and its container's quota."""
    import loky

    return int(loky.cpu_count())


def check_type(name: str, value: Any, wanted: Any, example: str) -> None:
    if not isinstance(value, wanted):
        raise TypeError(f"{name} must be {example}, not {value!r}")


def _simulated(plan: Plan) -> Plan:
    if (brood := plan._scheme.brood) not in (None, 1):
        raise ValueError(f"a simulated worker scores one child at a time, so brood must be 1, not {brood}")
    return plan._with_scheme(attrs.evolve(plan._scheme, brood=1, order=plan._scheme.order or "arrival"))


def _usual_threads(problem: Problem, plan: Plan) -> int:
    # Whoever asks for many actors on a plain function is waiting on something other than the processor.
    waits = problem._fitness is not None and problem._fitness.executor == "threads"
    return min(max(usable_cores(), (plan._scheme.actors or 0) * plan._crews * waits), _MOST_THREADS)


def _refuse_unknown(options: Iterable[str]) -> None:
    for name in options:
        if name in attrs.fields_dict(SteadyState):
            raise TypeError(f"{name} is a setting of the plan, so pass plan=usual_plan(problem, {name}=...)")
        if name in attrs.fields_dict(Stop):
            raise TypeError(f"{name} is a limit of the budget, so pass stop=Stop({name}=...)")
        raise TypeError(unknown("option", name, sorted(Options.__optional_keys__)))


class Request:
    """A run's arguments, checked, with the plan, the seed and the threads settled."""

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
        progress: bool = False,
        clock: SimulatedClock | None = None,
        log: bool | str | os.PathLike[str] | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_every: float | None = None,
        resume: bool = False,
        overwrite: bool = False,
        scheduler: Any = None,
        **others: Any,
    ) -> None:
        _refuse_unknown(others)
        self.problem, self.stop, self.on_round, self.clock, self.scheduler = problem, stop, on_round, clock, scheduler
        self.place, self.checkpoint_every = Place.of(checkpoint, resume, overwrite), checkpoint_every
        self.shows_progress = bool(progress)
        self._check_options()
        self.log = LogOption(
            log, self.place, calls_a_loss=problem._fitness is not None, counts_scorings=self.counts_scorings
        )
        self._settle_plan(plan, seed)
        scheme = self.named_plan._scheme
        threads = _usual_threads(problem, self.named_plan) if threads is None else threads
        check_whole("threads", threads, 1, _MOST_THREADS)
        self.threads = int(threads)
        self.initial = [problem._checked(each) for each in ([initial] if isinstance(initial, str) else initial)]
        if len(self.initial) > scheme.capacity and problem._fitness is None:
            raise ValueError(f"initial must hold at most the capacity of {scheme.capacity}, not {len(self.initial)}")
        if scheduler is not None:
            self._check_remote()

    @property
    def counts_scorings(self) -> bool:
        return self.stop is not None and self.stop.scorings is not None

    @property
    def _usual_learning(self) -> str:
        return "full" if self.counts_scorings else "cheap"

    def _check_options(self) -> None:
        check_type("problem", self.problem, Problem, "a problem such as Regression(X, y)")
        check_type("stop", self.stop, Stop | None, "a Stop, such as Stop(seconds=10)")
        check_type("clock", self.clock, SimulatedClock | None, "a SimulatedClock, such as SimulatedClock.uniform(0, 2)")
        if self.counts_scorings and self.problem._fitness is None:
            raise ValueError("Stop(scorings=) counts the calls of an Objective's loss; for a table, count matings")
        if self.on_round is not None:
            check_callable("on_round", self.on_round, "report")
        if self.checkpoint_every is not None:
            check_real("checkpoint_every", self.checkpoint_every, 0.001)
            if self.place is None:
                raise ValueError("checkpoint_every needs a checkpoint's path")
        if self.place is not None:
            if self.clock:
                raise ValueError("a run with a simulated clock cannot checkpoint, though a study of them can")
            self.problem._check_saving()

    def _settle_plan(self, plan: Plan | None, seed: int | None) -> None:
        """`named_plan` is the user's own, by which a checkpoint knows its run. `plan` is the one to follow."""
        crew: dict[str, Any] = {}
        if self.place is not None and self.place.continues:
            plan, seed, crew = as_saved(self.place.path, plan, seed)
        self.has_usual_plan = plan is None
        self.named_plan = plan = usual_plan(self.problem) if plan is None else plan
        check_type("plan", plan, Plan, "a plan such as SteadyState() or VirtualRamping()")
        check_whole("seed", seed := secrets.randbits(32) if seed is None else seed, 0)
        plan = _simulated(plan) if self.clock else plan
        self.problem._check_plan(scheme := plan._scheme)
        self.seed, self.order = int(seed), scheme.order or self.problem._usual_order
        if self.place is not None and crew and self.order == "arrival":
            self.named_plan = plan = _for_resuming(self.problem, plan, *saved_sizes(self.place.path))
            scheme = plan._scheme
            crew["actors"] = scheme.actors or crew["actors"]
        # A cluster is there to be filled, so the usual cap on actors is off. The share in flight stays.
        if self.scheduler is not None and not crew and self.order == "arrival" and scheme.actors is None:
            fewest = _ACTORS_ON_A_CLUSTER if self.has_usual_plan else USUAL_ACTORS
            crew = {"actors": max(fewest, scheme._most_in_flight // (scheme.brood or 1))}
        settled = {"learning": scheme.learning or self._usual_learning, "order": self.order, **crew}
        self.plan = plan._with_scheme(attrs.evolve(scheme, **settled))
        if self.problem._fitness is None:
            if getattr(plan._each, "patience", None):
                raise ValueError("patience is for an Objective; for a table, set first_rounds and max_rounds")
        elif scheme._waits_for_rounds and (scheme.actors or 0) > scheme.capacity:
            logging.getLogger("asyncgp").warning(
                f"This plan finishes a round before it scores the next, so its capacity keeps only {scheme.capacity:,} "
                f"of its {scheme.actors:,} actors at work."
            )

    def _check_remote(self) -> None:
        check_scheduler(self.scheduler)
        if self.clock:
            raise ValueError("a run on a simulated clock has no use for a scheduler, though a study of them has")
        if fitness := self.problem._fitness:
            if is_async(fitness.loss):
                raise ValueError("an async loss runs on your own event loop, so it cannot go to a scheduler")
        elif self.order != "birth" or self.plan._scheme._has_python_rules or self.log.is_kept:
            raise ValueError(
                "a table's populations evolve whole on the workers, so scheduler= cannot go with order='arrival', "
                "a rule of your own or a birth log"
            )

    def start_log(self, evolution: Evolution) -> None:
        settings = {"seed": self.seed, "plan": repr(self.plan), "order": self.order}
        settings |= {"stop": self.stop and self.stop._as_json(), "clock": self.clock and repr(self.clock)}
        self.log.start(evolution, settings)

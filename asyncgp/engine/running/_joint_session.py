"""A `JointProblem`'s run: a session for each part, taking turns on the same threads, and then its conclusion."""

import copy
import functools
import time
from typing import Any

import attrs
import trio

from asyncgp._jit._compile import compiling
from asyncgp.engine._results import Report, Result
from asyncgp.engine._stop import Stop
from asyncgp.engine.running._joint_results import JointReports, joint_best, joint_result
from asyncgp.engine.running._options import Request
from asyncgp.engine.running._session import Session, Watched, first_error, in_this_trio
from asyncgp.engine.saving._files import Place, beside
from asyncgp.engine.scheduling._rules import Members
from asyncgp.engine.workers._preparing import off_the_loop
from asyncgp.problems._breeding import OnHost
from asyncgp.problems._kind import JointProblem


def _share(stop: Stop, index: int, problem: JointProblem) -> Stop:
    """Counted work is divided. Time passes for all at once, and if each meets a loss then so does their mean."""
    shares: dict[str, Any] = {}
    parts = len(problem._parts)
    if stop.seconds:
        shares["seconds"] = problem._seconds_to_search(stop.seconds)
    for name in ("rounds", "matings", "nodes"):
        if (total := getattr(stop, name)) is not None:
            if total < parts:
                raise ValueError(f"{parts} classes share the budget, so {name} must be at least {parts}, not {total}")
            shares[name] = total // parts + (index < total % parts)
    return attrs.evolve(stop, **shares)


def _request_for(whole: Request, problem: JointProblem, index: int) -> Request:
    request = copy.copy(whole)
    request.shows_progress = False
    request.problem, request.initial = problem._parts[index], [trees[index] for trees in whole.initial]
    request.stop = whole.stop and _share(whole.stop, index, problem)
    if index and (place := whole.place):
        request.place = Place.of(beside(place.path, f"class-{index + 1}"), place.resume, place.overwrite)
    return request


class JointSession(Watched):
    """Stands in for a `Session`, and passes each control on to one for each part."""

    def __init__(self, request: Request, on_host: OnHost) -> None:
        super().__init__(request)
        if request.clock or request.log.is_kept:
            raise ValueError("a simulated clock or a birth log follows one search; use Regression(loss='logistic')")
        self._reports = JointReports(len(self.problem._parts))
        self._parts: list[Session] = []
        self._concluded: Result | None = None
        for index in range(len(self.problem._parts)):
            part = Session(_request_for(request, self.problem, index), on_host)
            part.request.on_round = functools.partial(self._announce_part, index)
            # The lock is fair, so the parts get equal time, and together use no more threads than one would.
            part.gate.hands_off, part.watchers = self.hands_off, self.watchers
            self._parts.append(part)

    def _announce_part(self, index: int, report: Report) -> None:
        self._announce(self._reports.after(index, report))

    @property
    def best(self) -> Any:
        if self._concluded is not None:
            return self._concluded.best
        return joint_best(self.problem, [part.best for part in self._parts])

    @property
    def result(self) -> Result:
        return self._concluded or joint_result(self.problem, [part.result for part in self._parts])

    def has_updated(self, number: int, *, wholly: bool) -> bool:
        return all(part.has_updated(number, wholly=wholly) for part in self._parts)

    def populations(self) -> list[Members]:
        return [members for part in self._parts for members in part.populations()]

    def stop(self) -> None:
        for part in self._parts:
            part.stop()

    def pause(self) -> None:
        for part in self._parts:
            part.pause()

    def resume(self) -> None:
        for part in self._parts:
            part.resume()

    def add(self, solutions: list[Any]) -> None:
        for index, part in enumerate(self._parts):
            part.add([trees[index] for trees in solutions])

    def update(self, problem: Any) -> None:
        self.problem = problem
        for part, own in zip(self._parts, problem._parts, strict=True):
            part.update(own)

    def _conclusion(self) -> Result:
        """Blocks."""
        started, result = time.perf_counter() - compiling.seconds, self.result
        # An update that came too late has left the searches on the problem before it.
        if not result.front or not all(part.is_up_to_date for part in self._parts):
            return result
        best, front = self.problem._concluded([part.kind for part in self._parts], result.best, result.front)
        if (stop := self.request.stop) and stop.loss is not None and result.best.loss <= stop.loss < best.loss:
            return result  # a run that has met its limit promises a solution within it
        seconds = result.seconds + time.perf_counter() - compiling.seconds - started
        return attrs.evolve(result, best=best, front=front, seconds=seconds)

    async def live(self) -> None:
        try:
            try:
                async with trio.open_nursery() as nursery:
                    for part in self._parts:
                        nursery.start_soon(part.live)
            except BaseExceptionGroup as group:
                self.error = first_error(group)
            if isinstance(self.error, Exception | None):
                self._concluded = await off_the_loop(self._conclusion)
        except Exception as error:
            self.error = self.error or error
        finally:
            for part in self._parts:
                part.request.on_round = None  # it would close a cycle through the run
            self._end(self.error)
        if self.error is not None:
            raise self.error


AnySession = Session | JointSession


def new_session(request: Request, on_host: OnHost = in_this_trio) -> AnySession:
    return (JointSession if isinstance(request.problem, JointProblem) else Session)(request, on_host)

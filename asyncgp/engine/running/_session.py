"""A run's life inside trio. Its controls must be called on that loop's thread; it may be read from any."""

import collections
import contextlib
import math
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

import attrs
import trio

from asyncgp._jit._compile import compiling
from asyncgp.engine._results import INTERIM, Report, Result
from asyncgp.engine.cluster._jobs import open_cluster
from asyncgp.engine.running._options import Request
from asyncgp.engine.running._progress import Progress
from asyncgp.engine.saving._checkpointer import Checkpointer
from asyncgp.engine.scheduling._drivers import Means, choose_driver
from asyncgp.engine.scheduling._rules import Members, Rules
from asyncgp.engine.state._deme_arrays import copy_of
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.workers._handover import Gate
from asyncgp.engine.workers._preparing import off_the_loop
from asyncgp.problems._breeding import OnHost
from asyncgp.problems._kind import Kind, SingleProblem

T = TypeVar("T")

_MOST_REPORTS_UNREAD = 4096


async def in_this_trio(function: Callable[..., Any], *arguments: Any) -> Any:
    await trio.lowlevel.checkpoint()  # a loss that never waits must not starve the host
    return await function(*arguments)


def first_error(group: BaseExceptionGroup[BaseException]) -> BaseException:
    interrupts, _ = group.split(KeyboardInterrupt)
    _, others = group.split(trio.Cancelled)
    error = (interrupts or others or group).exceptions[0]
    return first_error(error) if isinstance(error, BaseExceptionGroup) else error


class Watched(ABC):
    """What a run's holder reads and waits on: its reports, its end and its error."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.problem: Any = request.problem
        self.unread: collections.deque[Report] = collections.deque(maxlen=_MOST_REPORTS_UNREAD)
        self.watchers: set[Callable[[], None]] = set()  # each is called once, at the next change
        self.has_ended = False
        self.hands_off = trio.Lock()  # held while worker threads play the populations
        self._progress = Progress(request.stop) if request.shows_progress else None
        self.error: BaseException | None = None

    def _changed(self) -> None:
        with contextlib.suppress(KeyError):  # another thread may take the last one away
            while self.watchers:
                self.watchers.pop()()

    @abstractmethod
    def populations(self) -> list[Members]:
        """Copies of those that are evolving. No worker may be playing them."""

    def show_populations(self, answer: "Future[list[Members]]") -> None:
        """Answers as soon as no worker is playing them."""

        async def show() -> None:
            async with self.hands_off:
                try:
                    answer.set_result(self.populations())
                except Exception as error:
                    answer.set_exception(error)
            self._changed()

        trio.lowlevel.spawn_system_task(show)

    def _announce(self, report: Report) -> None:
        if self._progress is not None:
            self._progress.show(report)
        if report.phase == INTERIM and not self.request.counts_scorings:
            return
        self.unread.append(report)
        self._changed()
        if self.request.on_round is not None:
            self.request.on_round(report)

    def _end(self, error: BaseException | None) -> None:
        if self._progress is not None:
            self._progress.close()
        if error is not None:
            with contextlib.suppress(AttributeError):
                error.result = self.result  # type: ignore[attr-defined]
        self.error, self.has_ended = error, True
        self._changed()


class Session(Watched):
    """One search, from preparing to its result."""

    def __init__(self, request: Request, on_host: OnHost = in_this_trio) -> None:
        super().__init__(request)
        # An update is asked for, then applied, which forgets the old scores, and done once all is scored afresh.
        self._updates_asked = self.updates_applied = self.updates_done = 0
        self._is_searching = self._has_spent_budget = False
        self.gate = Gate()
        self.gate.hands_off = self.hands_off
        self._means = Means(
            request.threads, self.gate, on_host, request.clock, request.stop.seconds if request.stop else None
        )
        self._checkpointer: Checkpointer | None = None
        self._checkpoint_error: str | None = None
        self._evolution: Evolution | None = None
        self._life, self._driving = trio.CancelScope(), trio.CancelScope()
        self._additions: list[Any] = []
        self._outdated_best: Any = None
        self._solutions: list[Any] = []  # of a problem that needs no search
        self._conclusion: dict[str, Any] = {}
        # The seconds counted so far, and the time since which more have been running, if they are.
        self._time: tuple[float, float | None] = (0.0, None)
        self._now: Callable[[], float] = time.perf_counter

    @property
    def kind(self) -> Kind | None:
        return self._evolution.setup.kind if self._evolution else None

    @property
    def best(self) -> Any:
        if self._conclusion:
            return self._conclusion["best"]
        best = self._evolution.archive.best() if self._evolution else next(iter(self._solutions), None)
        return self._outdated_best if best is None else best

    @property
    def result(self) -> Result:
        if self._evolution is None:
            counts: dict[str, Any] = {"matings": 0, "rounds": 0, "nodes_evaluated": 0, "selection_lag": 0}
            return Result(
                best=self.best,
                front=list(self._solutions),
                seconds=self._elapsed() if self._solutions else 0,
                seed=self.request.seed,
                history=[],
                failures={},
                record=self.request.log.record,
                **counts,
            )
        checkpointer = self._checkpointer
        error = self._checkpoint_error if checkpointer is None else checkpointer.error
        return attrs.evolve(self._evolution.result(), **self._conclusion | {"best": self.best}, checkpoint_error=error)

    @property
    def is_up_to_date(self) -> bool:
        return self.updates_applied == self._updates_asked

    def has_updated(self, number: int, *, wholly: bool) -> bool:
        return (self.updates_done if wholly else self.updates_applied) >= number

    def stop(self) -> None:
        self._life.cancel()

    def _stop_at_limit(self) -> None:
        self._has_spent_budget = True
        self.stop()

    def pause(self) -> None:
        self.gate.is_open = False
        self._keep_time(is_running=False)
        self._changed()

    def resume(self) -> None:
        self.gate.open()
        self._keep_time(is_running=self._is_searching)

    def add(self, solutions: list[Any]) -> None:
        self._additions += solutions
        if self._evolution is not None and self._additions:
            self._evolution.inbox += [self._evolution.setup.kind.encode(each) for each in self._additions]
            self._additions = []
            if self._checkpointer is not None:
                self._checkpointer.hurry()

    def update(self, problem: SingleProblem) -> None:
        self.problem = problem
        self._updates_asked += 1
        self._driving.cancel()

    def populations(self) -> list[Members]:
        if (evolution := self._evolution) is None:
            return []
        return [Members(copy_of(evolution.setup, deme), Rules(evolution.setup)) for deme in evolution.stage]

    def _elapsed(self) -> float:
        counted, since = self._time
        return counted if since is None else counted + self._now() - since

    def _keep_time(self, is_running: bool, extra: float = 0.0) -> None:
        self._time = (self._elapsed() + extra, self._now() if is_running else None)

    async def _prepare(self, step: Callable[..., T], *arguments: Any) -> T:
        """Runs a slow step off the host's loop. Its time counts, except for compiling, which need not be waited for."""

        def timed() -> tuple[T, float]:
            started = time.perf_counter() - compiling.seconds
            return step(*arguments), time.perf_counter() - compiling.seconds - started

        with self._off_the_clock():
            made, seconds = await off_the_loop(timed)
        self._keep_time(self.gate.is_open, extra=seconds)
        return made

    @contextlib.contextmanager
    def _off_the_clock(self) -> Iterator[None]:
        self._is_searching = False
        self._keep_time(is_running=False)
        yield
        self._is_searching = True
        self._keep_time(self.gate.is_open)

    def _first_evolution(self, problem: SingleProblem, checkpointer: Checkpointer | None) -> tuple[Evolution, float]:
        """Also gives the seconds that it has had before."""
        request, kind = self.request, problem._kind()
        if checkpointer is not None:
            return checkpointer.open(problem, kind, self._announce)
        arguments = (request.plan, request.stop, request.seed, request.initial, self._elapsed, self._announce)
        return Evolution(kind, *arguments), 0.0

    def _conclude(self) -> None:
        if (evolution := self._evolution) and evolution.setup.kind.is_compiled and evolution.archive.best() is not None:
            self._conclusion = self.problem._conclusion(evolution.setup.kind, evolution.archive)

    async def live(self) -> None:
        """Raises one plain error, which carries the `result` so far."""
        self._now = trio.lowlevel.current_clock().current_time
        error: BaseException | None = None
        try:
            try:
                with self._life:
                    if self.problem._needs_search:
                        async with self._equipped() as means:
                            await self._evolve(means)
                    else:
                        self._solutions = [await self._prepare(self.problem._solution)]
            except BaseExceptionGroup as group:
                error = first_error(group)
            finally:
                self._is_searching = False
                self._keep_time(is_running=False)
                if self._evolution is not None:
                    self._evolution.close()
            if error is None and self._evolution is not None:
                if self._evolution.setup.kind.is_compiled:  # its last choice may take refits, and calls no user's code
                    started = self._now()
                    await off_the_loop(self._conclude)
                    self._keep_time(is_running=False, extra=self._now() - started)
                self._evolution.last_check(self.best is not None, self._has_spent_budget)
                if self.best is None and self._evolution.ledger.nodes:
                    self.problem._object_to_no_result()
        except Exception as raised:
            error = error or raised
        finally:
            if not self._conclusion:  # as after an interruption, whose own error is the one to raise
                with contextlib.suppress(Exception):
                    self._conclude()
            self._end(error)
        if error is not None:
            raise error

    @contextlib.asynccontextmanager
    async def _equipped(self) -> AsyncIterator[Means]:
        """Holds the checkpoint and the cluster, if the run has them, and saves the run however it ends."""
        request, means = self.request, self._means._replace(elapsed=self._elapsed, off_the_clock=self._off_the_clock)
        async with contextlib.AsyncExitStack() as stack:
            if request.place is not None:
                stack.enter_context(request.place.owned())
            if request.scheduler is not None:
                means = means._replace(cluster=await stack.enter_async_context(open_cluster(request.scheduler)))
            if request.place is not None:
                self._checkpointer = Checkpointer(request, request.place, self._elapsed)
                stack.push_async_callback(self._save_at_end, self._checkpointer)
            yield means._replace(journal=self._checkpointer.journal if self._checkpointer else None)

    async def _save_at_end(self, checkpointer: Checkpointer) -> None:
        self._is_searching = False
        self._keep_time(is_running=False)
        await checkpointer.close(self._evolution, self.gate)
        self._checkpoint_error, self._checkpointer = checkpointer.error, None  # it would close a cycle through the run

    async def _evolve(self, means: Means) -> None:
        evolution, checkpointer = None, self._checkpointer
        while True:
            self._driving, asked = trio.CancelScope(), self._updates_asked
            problem = self.problem
            if evolution is None:
                evolution, earlier = await self._prepare(self._first_evolution, problem, checkpointer)
                self._evolution = evolution
                self._keep_time(self.gate.is_open, extra=earlier)
                self.request.start_log(evolution)
                if earlier and earlier >= (math.inf if means.seconds is None else means.seconds):
                    return
            elif asked > self.updates_applied:
                kind = await self._prepare(problem._kind)
                identity = await self._prepare(problem._identity) if checkpointer else {}
                with evolution.flights:
                    evolution.publish()
                    self._outdated_best = self.best and attrs.evolve(self.best, loss=None)
                    evolution.change_kind(kind)
                if checkpointer is not None:
                    checkpointer.follow(identity)
            self.updates_applied = asked
            self._changed()
            self.add([])
            if checkpointer is not None:
                await checkpointer.save(evolution, self.gate)
            driver = await self._prepare(choose_driver, problem, evolution, self.request.order, means)
            with self._driving:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._stop_on_time, evolution)
                    if checkpointer is not None:
                        nursery.start_soon(checkpointer.keep, evolution, self.gate)
                    if asked > self.updates_done:
                        nursery.start_soon(self._announce_update, evolution, asked)
                    await driver()
                    self._stop_at_limit()

    async def _announce_update(self, evolution: Evolution, number: int) -> None:
        while True:
            await self.gate.wait()
            async with self.gate.hands_off:
                if not evolution.is_scoring_immigrants:
                    for deme in evolution.stage:
                        evolution.archive.review(deme.population, deme.genomes, None)
                    break
            await trio.sleep(0.002)
        self.updates_done = number
        self._changed()

    async def _stop_on_time(self, evolution: Evolution) -> None:
        if self.request.stop is None or (seconds := self.request.stop.seconds) is None or self.request.clock:
            return
        while (left := self.problem._seconds_to_search(seconds) - self._elapsed()) > 1e-9:
            await trio.sleep(left)
            await self.gate.wait()
        # However short the time, a table's search should have something to show for it.
        while evolution.ledger.nodes == 0 and evolution.setup.kind.is_compiled:
            await self.gate.wait()
            await trio.sleep(0.001)
        self._stop_at_limit()

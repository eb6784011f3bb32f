"""A live run as its user holds it, and the door for trio."""

import contextlib
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from typing import Any, Protocol, Unpack

import trio

from asyncgp.engine._results import Report, Result
from asyncgp.engine.lab._record import ScoringRecord
from asyncgp.engine.running._joint_session import AnySession, new_session
from asyncgp.engine.running._options import Options, Request, check_type, with_usual_stop
from asyncgp.engine.running._session import first_error
from asyncgp.engine.scheduling._rules import Members
from asyncgp.population._plans import Plan
from asyncgp.problems._kind import Problem


class Host(Protocol):
    """The event loop that the user's own code runs on."""

    def send(self, control: Callable[..., None], *arguments: Any) -> None:
        """Calls one of the session's controls on the session's thread."""

    def new_signal(self) -> tuple[Callable[[], None], Callable[[], Any]]:
        """A function for the session's thread to call, and one whose result the user's loop awaits for it."""


class Run:
    """A run in progress. `open_run` makes one."""

    def __init__(self, session: AnySession, host: Host) -> None:
        self._session, self._host = session, host
        self._updates = 0
        self.paused = False

    @property
    def best(self) -> Any:
        """The best so far, or None before anything has been scored."""
        return self._session.best

    @property
    def result(self) -> Result:
        """The result so far. It is final once the run has `ended`."""
        return self._session.result

    @property
    def record(self) -> ScoringRecord | None:
        """The calls of an `Objective`'s loss so far, if the run keeps a log. It grows with the run."""
        return self._session.request.log.record

    @property
    def ended(self) -> bool:
        """Whether the run is over."""
        return self._session.has_ended

    @property
    def rounds(self) -> AsyncIterator[Report]:
        """Each round's report, until the run ends. A reader that falls far behind misses the oldest.

        A report is read once: several readers share the reports out between them.
        """
        return _Rounds(self)

    async def populations(self) -> list[Members]:
        """A copy of each population that is evolving now, or was when the run ended. Empty while it is preparing."""
        answer: Future[list[Members]] = Future()
        if not self.ended:
            self._host.send(self._session.show_populations, answer)
        await self._until(answer.done)
        return answer.result() if answer.done() else self._session.populations()

    def stop(self) -> None:
        """Ends the run. Matings still in flight are dropped."""
        self._host.send(self._session.stop)

    def pause(self) -> None:
        """Starts no more matings, and stops the clock of `Stop(seconds=)`. Those in flight still finish."""
        self.paused = True
        self._host.send(self._session.pause)

    def resume(self) -> None:
        """Carries on after `pause`."""
        self.paused = False
        self._host.send(self._session.resume)

    def add(self, *solutions: Any) -> None:
        """Has these scored and admitted like children: formulas or programs or their text, or genomes."""
        self._check_alive()
        self._host.send(self._session.add, [self._session.problem._checked(each) for each in solutions])

    async def update(self, problem: Problem | None = None) -> None:
        """Carries on with new data or a new loss, and returns once the population and the front are scored afresh.

        `problem` must search the same things as before. Leave it out if only the world behind the loss has changed.
        In a paused run this returns once the old scores are forgotten, and the scoring waits for `resume`.
        """
        self._check_alive()
        old = self._session.problem
        problem = old if problem is None else problem
        check_type("the new problem", problem, type(old), f"another {type(old).__name__}")
        if problem._space != old._space:
            raise ValueError("the new problem must have the same variables, primitives and limits, or the same genome")
        self._updates += 1
        number, session = self._updates, self._session
        self._host.send(session.update, problem)
        await self._until(lambda: session.has_updated(number, wholly=not self.paused))
        if not session.has_updated(number, wholly=False):
            raise RuntimeError("the run ended before it could take the update, so its losses are the old ones")

    async def wait(self) -> Result:
        """Waits for the run to end."""
        await self._until(lambda: False)
        return self.result

    def _check_alive(self) -> None:
        if self.ended:
            raise RuntimeError("the run has ended")

    async def _until(self, is_ready: Callable[[], object]) -> None:
        """Returns at the end of the run too, or raises the error that ended it. Always lets other tasks run."""
        while True:
            signal, wait = self._host.new_signal()
            self._session.watchers.add(signal)
            try:
                if ready := is_ready() or self.ended:
                    signal()
                await wait()
            finally:
                self._session.watchers.discard(signal)
            if ready or is_ready() or self.ended:
                break
        if self._session.error is not None:
            raise self._session.error


class _Rounds:
    """Not a generator, which would need closing when its reader breaks out early."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def __aiter__(self) -> "_Rounds":
        return self

    async def __anext__(self) -> Report:
        unread = self._run._session.unread
        while True:
            await self._run._until(lambda: unread)
            has_ended = self._run.ended
            if unread:
                return unread.popleft()
            if has_ended:
                raise StopAsyncIteration


class _TrioHost:
    """The `Host` of a user whose code runs in the session's own trio loop."""

    def send(self, control: Callable[..., None], *arguments: Any) -> None:
        control(*arguments)

    def new_signal(self) -> tuple[Callable[[], None], Callable[[], Any]]:
        event = trio.Event()
        return event.set, event.wait


@contextlib.asynccontextmanager
async def open_run(problem: Problem, plan: Plan | None = None, **options: Unpack[Options]) -> AsyncIterator[Run]:
    """Starts a run beside the calling trio task. Leaving the block stops it; without `stop`, nothing else does.

    plan: by default `usual_plan(problem)`.
    stop: the budget, as a `Stop`.
    seed: by default a random one, which the result records.
    threads: worker threads or processes; by default one for each core. In birth order they change only the speed.
    initial: formulas, programs or genomes that take the place of random members of the first population.
    on_round: called with every `Report`. The run waits for it.
    progress: whether to show a progress bar on standard error.
    clock: a `SimulatedClock`, by which scorings take simulated time and `Stop(seconds=)` counts it.
    log: True or a new file's path, to keep a `BirthLog` as `result.log`, and for an `Objective` a `ScoringRecord` as
        `result.record`. They are kept by default under `Stop(scorings=)`, and False turns them off.
    checkpoint: a file to save the run in: at the start, every `checkpoint_every` seconds (5), and however it ends.
    resume: continues that checkpoint, if it exists. `stop` covers all sittings; the seed and plan may be left out.
    overwrite: replaces it with a fresh run. With neither, a file that exists is refused.
    scheduler: a Dask scheduler's address, or a `Client`, whose workers do the scoring.
    """
    if not trio.lowlevel.in_trio_task():
        raise RuntimeError("this needs trio; in asyncio or Jupyter, use asyncgp.asyncio or asyncgp.run")
    session = new_session(Request(problem, plan, **options))
    # Callers see one plain error, not the group that a nursery raises.
    error: BaseException | None = None
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(session.live)
            try:
                yield Run(session, _TrioHost())
            except Exception as own:
                error = session.error or own  # a block may trip over a failed run before it is cancelled
            finally:
                session.stop()
    except BaseExceptionGroup as group:
        error = error or first_error(group)
    if error is not None:
        raise error


async def evolve(problem: Problem, plan: Plan | None = None, **options: Unpack[Options]) -> Result:
    """Runs until `stop`, by default ten seconds, in trio. The options are those of `open_run`."""
    async with open_run(problem, plan, **with_usual_stop(options)) as run:
        return await run.wait()

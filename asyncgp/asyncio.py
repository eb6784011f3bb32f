"""The door for asyncio. The engine gets a thread of its own; an async loss and `on_round` run on your loop."""

import asyncio
import contextlib
import contextvars
import functools
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from typing import Any, Unpack

import trio

from asyncgp.engine._results import Report, Result
from asyncgp.engine.running._blocking import Background
from asyncgp.engine.running._joint_session import new_session
from asyncgp.engine.running._options import Options, Request, with_usual_stop
from asyncgp.engine.running._run import Run
from asyncgp.engine.workers._handover import Answer, Mailbox
from asyncgp.population._plans import Plan
from asyncgp.problems._kind import Problem

__all__ = ["evolve", "open_run"]

_BRIEF_BLOCK_SECONDS = 0.002


class _AsyncioHost:
    """Joins the engine's thread to the user's asyncio loop."""

    def __init__(self, request: Request) -> None:
        try:
            self._loop = asyncio.get_running_loop()
        except RuntimeError:
            raise RuntimeError("this needs asyncio; in trio, use asyncgp.evolve or asyncgp.open_run") from None
        self._mailbox = Mailbox(functools.partial(self._loop.call_soon_threadsafe, context=contextvars.copy_context()))
        self._scoring: dict[Answer, asyncio.Task[None]] = {}
        if request.on_round is not None:
            request.on_round = functools.partial(self._call_and_wait, request.on_round)
        self.session = new_session(request, self._await_here)
        self.background = Background(self.session)
        self.send = self.background.send

    def new_signal(self) -> tuple[Callable[[], None], Callable[[], Any]]:
        event = asyncio.Event()
        return functools.partial(self._mailbox.post, event.set), event.wait

    def _call_and_wait(self, on_round: Callable[[Report], None], report: Report) -> None:
        def call() -> None:
            try:
                on_round(report)
                done.set_result(None)
            except BaseException as error:  # the engine must not be left waiting
                done.set_exception(error)

        done: Future[None] = Future()
        self._mailbox.post(call)
        done.result()

    async def _await_here(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Called in the engine's trio."""
        # Waking the other thread costs more than a mating does, so all the actors that are ready go together.
        if self._mailbox.hold(self._start, answer := Answer(), function, arguments):
            await trio.lowlevel.cancel_shielded_checkpoint()
            self._mailbox.wake()
        try:
            return await answer.wait()
        except trio.Cancelled:
            self._mailbox.post(self._cancel, answer)
            raise

    def _start(self, answer: Answer, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        async def score() -> None:
            value: Any = None
            error: BaseException | None = None
            try:
                value = await function(*arguments)
            except BaseException as raised:
                error = RuntimeError("its task was cancelled") if isinstance(raised, asyncio.CancelledError) else raised
            self._scoring.pop(answer, None)
            if self.background.mailbox.hold(answer.give, value, error):
                self._loop.call_soon(self.background.mailbox.wake)

        # An eager task factory may finish it at once.
        if not (task := self._loop.create_task(score())).done():
            self._scoring[answer] = task

    def _cancel(self, answer: Answer) -> None:
        if (task := self._scoring.get(answer)) is not None:
            # One that has not started yet will never reach its own clean-up.
            task.add_done_callback(lambda _: self._scoring.pop(answer, None))
            task.cancel()

    async def close(self) -> None:
        """Waits for the engine and for the losses' own clean-up, even if it is cancelled meanwhile."""
        self.send(self.session.stop)
        ended, cancelled = asyncio.wrap_future(self.background.ended), None
        while not ended.done() or self._scoring:
            try:
                await asyncio.wait(list(self._scoring.values()) if ended.done() else [ended])
            except asyncio.CancelledError as cancellation:
                # anyio cancels again on every pass of the loop, and that spinning would starve the engine of the GIL.
                if cancelled is not None:
                    self.background.thread.join(_BRIEF_BLOCK_SECONDS)
                cancelled = cancellation
                for answer in self._scoring if ended.done() else ():
                    self._cancel(answer)
        self.background.thread.join()
        if cancelled is not None:
            raise cancelled


@contextlib.asynccontextmanager
async def open_run(problem: Problem, plan: Plan | None = None, **options: Unpack[Options]) -> AsyncIterator[Run]:
    """As `asyncgp.open_run`, in asyncio. If the run fails, the block is cancelled and the run's error is raised."""
    host = _AsyncioHost(Request(problem, plan, **options))
    ended, is_inside = host.background.ended, True

    def cancel_block_if_failed() -> None:
        if is_inside and ended.result() is not None:
            block.reschedule(0)

    host.background.thread.start()
    try:
        async with asyncio.timeout(None) as block:
            ended.add_done_callback(lambda _: host._mailbox.post(cancel_block_if_failed))
            try:
                yield Run(host.session, host)
            finally:
                is_inside = False
    except Exception:
        # A block may trip over a failed run before it is cancelled.
        if not block.expired() and host.session.error is None:
            raise
    finally:
        await host.close()
    if (error := ended.result()) is not None:
        raise error


async def evolve(problem: Problem, plan: Plan | None = None, **options: Unpack[Options]) -> Result:
    """As `asyncgp.evolve`, in asyncio."""
    async with open_run(problem, plan, **with_usual_stop(options)) as run:
        return await run.wait()

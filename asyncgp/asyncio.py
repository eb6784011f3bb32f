"""The door for asyncio. The engine gets a thread of its own; an async loss and `on_round` run on your loop."""

import asyncio
import contextlib
import contextvars
import functools
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from typing import Any, ClassVar, NoReturn, Unpack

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


class _Call(Answer):
    """One call on the user's loop, and then its answer. Only that loop touches its two flags."""

    has_begun = is_cancelled = False
    _any_raise_cancel: ClassVar[Callable[[], NoReturn] | None] = None

    def _abort(self, raise_cancel: Callable[[], NoReturn]) -> trio.lowlevel.Abort:
        """Off the main thread these closures all raise a plain `Cancelled`, so one serves in place of thousands."""
        _Call._any_raise_cancel = _Call._any_raise_cancel or raise_cancel
        return super()._abort(_Call._any_raise_cancel)


class _AsyncioHost:
    """Joins the engine's thread to the user's asyncio loop."""

    def __init__(self, request: Request) -> None:
        try:
            self._loop = asyncio.get_running_loop()
        except RuntimeError:
            raise RuntimeError("this needs asyncio; in trio, use asyncgp.evolve or asyncgp.open_run") from None
        self._mailbox = Mailbox(functools.partial(self._loop.call_soon_threadsafe, context=contextvars.copy_context()))
        self._scoring: dict[_Call, asyncio.Task[None]] = {}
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
        if self._mailbox.hold(self._start, call := _Call(), function, arguments):
            await self._wake_after_others()
        try:
            return await call.wait()
        except trio.Cancelled:
            if self._mailbox.hold(self._cancel, call):
                await self._wake_after_others()
            raise

    async def _wake_after_others(self) -> None:
        """Waking the other thread costs more than a mating does, so all the actors that are ready go together."""
        await trio.lowlevel.cancel_shielded_checkpoint()
        self._mailbox.wake()

    def _start(self, call: _Call, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        # An eager task factory may finish it at once.
        if not (task := self._loop.create_task(self._score(call, function, arguments))).done():
            self._scoring[call] = task

    async def _score(self, call: _Call, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        value: Any = None
        error: BaseException | None = None
        try:
            if not call.is_cancelled:
                call.has_begun = True
                value = await function(*arguments)
        except BaseException as raised:
            error = RuntimeError("its task was cancelled") if isinstance(raised, asyncio.CancelledError) else raised
        self._scoring.pop(call, None)
        if not call.is_cancelled and self.background.mailbox.hold(call.give, value, error):
            self._loop.call_soon(self.background.mailbox.wake)

    def _cancel(self, call: _Call) -> None:
        call.is_cancelled = True
        # A task that was cancelled before its first step would never reach its own clean-up.
        if call.has_begun and (task := self._scoring.get(call)) is not None:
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
                for call in self._scoring if ended.done() else ():
                    self._cancel(call)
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

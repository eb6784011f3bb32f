"""Where a `Fitness` is called: on the host's loop, on threads, on processes or on an executor."""

import contextlib
import functools
import inspect
import math
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Executor, Future
from typing import Any

import trio

from asyncgp._support._callables import is_async
from asyncgp.engine.workers._handover import Answer, Mailbox
from asyncgp.engine.workers._processes import TimedOut, open_processes
from asyncgp.engine.workers._threads import open_threads
from asyncgp.engine.workers._worker_process import framed
from asyncgp.problems._breeding import OnHost
from asyncgp.problems._scoring import Fitness

# Takes what a `Fitness` does. Raises TimedOut, Crashed or whatever the loss raised.
Caller = Callable[..., Awaitable[Any]]


def timed(call: Caller, timeout: float | None) -> Caller:
    async def within_time(*arguments: Any) -> Any:
        with trio.move_on_after(timeout or math.inf):
            return await call(*arguments)
        raise TimedOut

    return call if timeout is None else within_time


async def _on_executor(executor: Executor, mailbox: Mailbox, timeout: float | None, most_queued: int, *job: Any) -> Any:
    def finish(future: "Future[Any]") -> None:
        error = RuntimeError("the executor cancelled it") if future.cancelled() else future.exception()
        mailbox.post(answer.give, None if error else future.result(), error)

    answer, future = Answer(), executor.submit(*job)
    future.add_done_callback(finish)
    try:
        # Time in the queue does not count. Some executors never say "running", so the wait has a bound.
        for _ in range(0 if timeout is None else 10 * most_queued):
            if future.running():
                break
            with trio.move_on_after((timeout or 0) / 10):
                return await answer.wait()
        return await timed(answer.wait, timeout)()
    finally:
        future.cancel()


def caller_for(fitness: Fitness, on_host: OnHost, workers: int, in_flight: int) -> Callable[[], Any]:
    """Gives a function that opens the `Caller`. Anything slow, such as pickling, happens now."""
    timeout = fitness.timeout
    message = framed(fitness) if fitness.executor == "processes" else b""

    @contextlib.asynccontextmanager
    async def open_caller() -> AsyncIterator[Caller]:
        if is_async(fitness.loss):
            yield timed(functools.partial(on_host, fitness), timeout)
        elif not isinstance(fitness.executor, str):
            yield functools.partial(_on_executor, fitness.executor, Mailbox.of_this_trio(), timeout, in_flight, fitness)
        elif fitness.executor == "processes":
            async with open_processes(message, min(workers, in_flight), timeout) as processes:
                yield processes.run
        else:
            async with open_threads(workers, abandons=True) as threads:
                yield _on_threads(functools.partial(threads.run, _call_plain, fitness), on_host, timeout, workers)

    return open_caller


class _Unawaited:
    """As from `lambda formula: score(formula, client)`, where `score` is async."""

    def __init__(self, coroutine: Any) -> None:
        self._coroutine = coroutine
        weakref.finalize(self, coroutine.close)  # or Python would warn of each one that a stopped run drops

    def __call__(self) -> Any:
        return self._coroutine


def _call_plain(fitness: Callable[..., Any], *arguments: Any) -> Any:
    value = fitness(*arguments)
    return _Unawaited(value) if inspect.iscoroutine(value) else value


def _on_threads(run: Caller, on_host: OnHost, timeout: float | None, workers: int) -> Caller:
    free_threads, run_timed, await_timed = trio.Semaphore(workers), timed(run, timeout), timed(on_host, timeout)

    async def call(*arguments: Any) -> Any:
        if timeout is None:
            value = await run(*arguments)
        else:
            async with free_threads:  # so that time in the queue does not count
                value = await run_timed(*arguments)
        return await await_timed(value) if isinstance(value, _Unawaited) else value

    return call

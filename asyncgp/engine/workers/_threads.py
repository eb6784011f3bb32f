"""Worker threads. They share one queue, so quick jobs follow each other without a trip through the event loop."""

import contextlib
import queue
import threading
from collections.abc import AsyncIterator, Callable
from typing import Any

import trio

from asyncgp.engine.workers._handover import Answer, Mailbox


class _Job(Answer):
    """One call that waits for a thread, and then its answer."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        super().__init__()
        self.function, self.arguments = function, arguments
        self.thread: threading.Thread | None = None  # while it runs
        self.is_abandoned = False


class Threads:
    """A pool that starts threads as they are needed, up to `count`."""

    def __init__(self, count: int, abandons: bool) -> None:
        self._count, self._abandons = count, abandons
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._mailbox, self._lock = Mailbox.of_this_trio(), threading.Lock()
        self._threads: set[threading.Thread] = set()
        self._unanswered = 0

    async def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        job = _Job(function, arguments)
        self._unanswered += 1
        self._staff()
        self._jobs.put(job)
        try:
            return await job.wait()
        except trio.Cancelled:
            with self._lock:
                job.is_abandoned = True
                if self._abandons and job.thread is not None:
                    self._threads.remove(job.thread)
            raise
        finally:
            self._unanswered -= 1

    def _staff(self) -> None:
        if len(self._threads) < min(self._count, self._unanswered):
            # A daemon, so that one stuck in a user's function does not keep the program from ending.
            thread = threading.Thread(target=self._work, name="asyncgp-worker", daemon=True)
            self._threads.add(thread)
            thread.start()

    def _work(self) -> None:
        this = threading.current_thread()
        while this in self._threads and (job := self._jobs.get()) is not None:
            with self._lock:
                if job.is_abandoned:
                    continue
                job.thread = this
            try:
                answer: tuple[Any, BaseException | None] = (job.function(*job.arguments), None)
            except BaseException as error:
                answer = (None, error)
            with self._lock:
                job.thread = None
            self._mailbox.post(job.give, *answer)

    def _end(self) -> None:
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join()


@contextlib.asynccontextmanager
async def open_threads(count: int, *, abandons: bool) -> AsyncIterator[Threads]:
    """A thread cannot be killed. With `abandons`, one whose job is cancelled is replaced and left to finish alone.

    Otherwise leaving the block waits for it.
    """
    threads = Threads(count, abandons)
    try:
        yield threads
    finally:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(threads._end, limiter=trio.CapacityLimiter(1))

"""A cluster and its jobs, for trio tasks."""

import contextlib
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import trio

from asyncgp.engine.cluster._connection import LOOK_SECONDS, Cluster, Job
from asyncgp.engine.workers._handover import Answer, Mailbox

T = TypeVar("T")


async def _to_its_end(step: Callable[..., T], *arguments: Any) -> T:
    with trio.CancelScope(shield=True):
        done = await trio.to_thread.run_sync(step, *arguments, limiter=trio.CapacityLimiter(1))
    return done


@contextlib.asynccontextmanager
async def open_cluster(scheduler: Any) -> AsyncIterator[Cluster]:
    connected: Future[Cluster] = Future()

    def connect() -> None:
        connected.set_result(Cluster(scheduler))

    try:
        await trio.to_thread.run_sync(connect, abandon_on_cancel=True, limiter=trio.CapacityLimiter(1))
    except trio.Cancelled:
        connected.add_done_callback(lambda _: connected.result().close())  # if it gets through after all
        raise
    cluster = connected.result()
    try:
        yield cluster
    finally:
        await _to_its_end(cluster.close)


class Calls:
    """A job's function, for trio tasks to await."""

    def __init__(self, job: Job) -> None:
        self._job, self._mailbox = job, Mailbox.of_this_trio()

    @property
    def threads(self) -> dict[str, int]:
        return self._job.threads

    async def __call__(self, *arguments: Any, near: str | None = None, on: str | None = None) -> Any:
        """A call that is cancelled stays on the cluster until the job closes."""
        answer = Answer()
        self._job.submit(*arguments, near=near, on=on).add_done_callback(
            lambda done: self._mailbox.post(answer.give, done)
        )
        try:
            return self._job.outcome(await answer.wait())
        finally:
            # Otherwise a cycle keeps the future, and with it the result on its worker, until a garbage collection.
            answer.give(None)


@contextlib.asynccontextmanager
async def open_job(cluster: Cluster, function: bytes) -> AsyncIterator[Calls]:
    async def watch() -> None:
        while True:
            await trio.sleep(LOOK_SECONDS)
            cluster.check()

    job = await _to_its_end(Job, cluster, function)
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch)
            yield Calls(job)
            nursery.cancel_scope.cancel()
    finally:
        await _to_its_end(job.close)

"""Dask tasks that answer only for the deaths that they cause.

Dask's own executor will not do: its future never ends if a result is lost with its worker and then fails.
"""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any

from distributed import KilledWorker

from asyncgp.engine.workers._processes import Crashed

# A worker that is being restarted is back within this time.
_PATIENCE_SECONDS = 10.0
# Dask may wait for ever for a named worker, even one that is only preferred. So a call checks that it is still there.
_ROLL_CALL_SECONDS = 1.0


class Tasks:
    """Calls of one function. `submit` and `cancel` are for any thread, and the rest runs on the client's loop."""

    def __init__(self, client: Any, function: Callable[..., bytes], replace_lost_workers: Callable[[], None]) -> None:
        self._client, self._function = client, function
        self._loop: asyncio.AbstractEventLoop = client.loop.asyncio_loop
        self._entrance = asyncio.Lock()  # a suspect holds it, which keeps every other call out
        self._on_cluster: set[asyncio.Task[bytes]] = set()
        self._unfinished: set[Future[Any]] = set()
        self.threads: dict[str, int] = client.nthreads()
        self._start(self._watch_workers(replace_lost_workers))

    def submit(self, arguments: tuple[Any, ...], worker: str | None, is_pinned: bool) -> "Future[bytes]":
        return self._start(self._call(arguments, worker, is_pinned))

    def cancel(self) -> None:
        for future in self._unfinished.copy():
            future.cancel()

    def _start(self, work: Coroutine[Any, Any, Any]) -> "Future[Any]":
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    async def _call(self, arguments: tuple[Any, ...], worker: str | None, is_pinned: bool) -> bytes:
        async with self._entrance:
            self._on_cluster.add(attempt := asyncio.create_task(self._attempt(arguments, worker, is_pinned)))
            attempt.add_done_callback(self._on_cluster.discard)
        with contextlib.suppress(KilledWorker):
            return await attempt
        # Dask blames every task that a dead worker had, running or not. Only one that also kills alone has failed.
        async with self._entrance:
            if self._on_cluster:
                await asyncio.wait(self._on_cluster)
            return await self._attempt(arguments, worker, is_pinned)

    async def _attempt(self, arguments: tuple[Any, ...], worker: str | None, is_pinned: bool) -> bytes:
        preference = {} if worker is None else {"workers": [worker], "allow_other_workers": not is_pinned}
        future = self._client.submit(self._function, *arguments, pure=False, **preference)
        try:
            while worker is not None:
                with contextlib.suppress(TimeoutError):
                    return bytes(await asyncio.wait_for(future, _ROLL_CALL_SECONDS))
                if worker not in await self._look():
                    break
            else:
                return bytes(await future)
        finally:
            future.release()
        if is_pinned:
            raise Crashed(f"the worker {worker} has gone")
        return await self._attempt(arguments, None, False)

    async def _look(self) -> dict[str, int]:
        self.threads = await self._client.nthreads()
        return self.threads

    async def _watch_workers(self, replace_lost_workers: Callable[[], None]) -> None:
        """Warns at once if there are none at the start, and later once for each spell that lasts."""
        empty_looks = 1
        while self._client.status == "running":
            replace_lost_workers()
            empty_looks = 0 if await self._look() else empty_looks + 1
            if empty_looks == 2:
                address = self._client.scheduler.address
                logging.getLogger("asyncgp").warning(f"The scheduler at {address} has no workers. Waiting for some.")
            await asyncio.sleep(_PATIENCE_SECONDS)

"""Worker processes. The standard pools can neither kill one hung worker nor outlive one dead one."""

import collections
import contextlib
import os
import pickle
import subprocess
import time
from collections.abc import AsyncIterator
from typing import Any

import psutil
import trio

from asyncgp.engine.workers._handover import Answer
from asyncgp.engine.workers._watchdog import kill_with_descendants, launch_options, python_command, watchdog_command
from asyncgp.engine.workers._worker_process import HEADER, framed

# Jobs quicker than this travel several at a time.
_QUICK_SECONDS = 0.002


class TimedOut(Exception):
    """A call took longer than its timeout."""


class Crashed(Exception):
    """A call ended the process that it ran in."""


class _Worker:
    """One worker process, and the pipes to and from it."""

    def __init__(self, process: trio.Process) -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        self.process, self._input, self._output = process, process.stdin, process.stdout
        self._received = bytearray()

    async def send(self, content: bytes) -> None:
        with contextlib.suppress(trio.BrokenResourceError):  # `receive` will say that it has died
            await self._input.send_all(content)

    async def _take(self, count: int) -> bytearray:
        while len(self._received) < count:
            if not (more := await self._output.receive_some()):
                raise Crashed(f"its worker process died with exit code {await self.process.wait()}")
            self._received += more
        taken = self._received[:count]
        del self._received[:count]
        return taken

    async def receive(self) -> tuple[Any, BaseException | None]:
        answer: tuple[Any, BaseException | None] = pickle.loads(
            await self._take(*HEADER.unpack(await self._take(HEADER.size)))
        )
        return answer


@contextlib.asynccontextmanager
async def _open_worker(launch: dict[str, Any]) -> AsyncIterator[_Worker]:
    process = await trio.lowlevel.open_process(
        python_command("asyncgp.engine.workers._worker_process"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        **launch,
    )
    worker, started, root = _Worker(process), [process], psutil.Process(process.pid)
    try:
        command = watchdog_command(os.getpid(), process.pid)
        started.append(await trio.lowlevel.open_process(command, stdin=subprocess.DEVNULL, **launch))
        yield worker
    finally:
        with trio.CancelScope(shield=True):
            kill_with_descendants(root)
            for each in started:
                each.kill()
                await each.wait()
            await worker._input.aclose()
            await worker._output.aclose()


class Processes:
    """A queue of calls of one function, which worker processes take from."""

    def __init__(self, function: bytes, count: int, timeout: float | None) -> None:
        self._function, self._count, self._timeout = function, count, timeout
        self._waiting: collections.deque[tuple[tuple[Any, ...], Answer]] = collections.deque()
        self._launch = launch_options()  # now, so that a replacement starts in the folder that the others did
        self._idle = trio.lowlevel.ParkingLot()

    async def run(self, *arguments: Any) -> Any:
        self._waiting.append((arguments, answer := Answer()))
        self._idle.unpark()
        return await answer.wait()

    async def keep_one_working(self) -> None:
        while True:
            async with _open_worker(self._launch) as worker:
                await worker.send(self._function)
                try:
                    _, error = await worker.receive()
                except Crashed as crash:
                    error = crash
                if error is not None:
                    raise RuntimeError(f"a worker process could not load the loss: {error!r}") from error
                await self._feed(worker)

    async def _feed(self, worker: _Worker) -> None:
        """Returns when the worker has died or hung."""
        is_quick = False
        while True:
            while not self._waiting:
                await self._idle.park()
            if worker.process.poll() is not None:
                self._idle.unpark()
                return
            share = -(-len(self._waiting) // self._count) if is_quick else 1
            jobs = collections.deque(self._waiting.popleft() for _ in range(share))
            started = time.perf_counter()
            await worker.send(framed([arguments for arguments, _ in jobs]))
            while jobs:
                _, answer = jobs.popleft()
                try:
                    with trio.fail_after(self._timeout) if self._timeout else contextlib.nullcontext():
                        answer.give(*await worker.receive())
                except (trio.TooSlowError, Crashed) as error:
                    answer.give(None, error if isinstance(error, Crashed) else TimedOut())
                    self._waiting.extendleft(reversed(jobs))
                    self._idle.unpark_all()
                    return
            is_quick = time.perf_counter() - started < _QUICK_SECONDS * share


@contextlib.asynccontextmanager
async def open_processes(function: bytes, count: int, timeout: float | None) -> AsyncIterator[Processes]:
    """`function` is already `framed`. The timeout runs only while a worker has the job."""
    processes = Processes(function, count, timeout)
    async with trio.open_nursery() as nursery:
        for _ in range(count):
            nursery.start_soon(processes.keep_one_working)
        yield processes
        nursery.cancel_scope.cancel()

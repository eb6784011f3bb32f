"""Runs one test through both the trio door and the asyncio door."""

import functools
import threading
import time
from typing import Any, NamedTuple

import anyio
import psutil
import pytest

import asyncgp as gp

PATIENCE = 240  # seconds; enough to compile on a busy machine


class Door(NamedTuple):
    name: str
    open_run: Any
    evolve: Any


DOORS = [Door("trio", gp.open_run, gp.evolve), Door("asyncio", gp.asyncio.open_run, gp.asyncio.evolve)]


def through_both_doors(test):
    """The async test takes a `door`, and fails if it hangs or leaves a task, thread or process behind."""

    @pytest.mark.parametrize("door", DOORS, ids=lambda door: door.name)
    @functools.wraps(test)
    def run(**arguments):
        async def main():
            before = alive()
            with anyio.fail_after(PATIENCE):
                await test(**arguments)
            # A thread that was cancelled inside a loss, or inside a first step, ends a little later.
            await until(lambda: not {each for each in alive() - before if isinstance(each, threading.Thread)})
            assert not alive() - before

        anyio.run(main, backend=arguments["door"].name)

    return run


def alive():
    # trio keeps its own idle threads for ten seconds.
    threads = [thread for thread in threading.enumerate() if not thread.name.startswith("Trio")]
    return {*threads, *anyio.get_running_tasks(), *psutil.Process().children(recursive=True)}


async def until(is_true, seconds=PATIENCE):
    with anyio.fail_after(seconds):
        while not is_true():
            await anyio.sleep(0.002)


def wait_until(is_true):
    deadline = time.monotonic() + PATIENCE
    while not (value := is_true()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


async def read_rounds(run, count):
    reports = []
    async for report in run.rounds:
        reports.append(report)
        if len(reports) == count:
            break
    return reports

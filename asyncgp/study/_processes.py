"""Spreads trials over worker processes, and outlives their deaths."""

import collections
import os
import pickle
import subprocess
import sys
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait

import loky

from asyncgp._support._pickling import dumps
from asyncgp.engine.workers._watchdog import launch_options, watchdog_command
from asyncgp.study._trial import Measurements, Replicate

# Each worker has one core, so its numerical libraries should not start threads of their own.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

Finished = Generator[tuple[Replicate, Measurements], None, None]

_watchdogs: "list[subprocess.Popen[bytes]]" = []  # held by a worker, since Python warns of one that is dropped


def _start_worker(parent: int) -> None:
    if sys.platform != "win32":
        os.setsid()
    _watchdogs.append(subprocess.Popen(watchdog_command(parent, os.getpid()), **launch_options()))


def _perform(pickled: bytes) -> Measurements:
    trial: Replicate = pickle.loads(pickled)
    return trial.perform()


def perform_all(trials: Sequence[Replicate], workers: int) -> Finished:
    """Each trial with its outcome, as they finish."""
    if workers == 1:
        yield from ((trial, trial.perform()) for trial in trials)
        return
    waiting = collections.deque(trials)
    while waiting:
        lost: dict[Replicate, BaseException] = {}
        yield from _until_a_death(waiting, workers, 2 * workers, lost)  # two each, so that none waits for its next
        # A death takes every trial in flight with it. Only one that also dies when alone has failed.
        suspects = collections.deque(lost)
        while suspects:
            lost.clear()
            yield from _until_a_death(suspects, 1, 1, lost)
            yield from ((trial, Measurements().fail(error)) for trial, error in lost.items())


def _until_a_death(
    waiting: collections.deque[Replicate], workers: int, most_in_flight: int, lost: dict[Replicate, BaseException]
) -> Finished:
    """Takes trials from `waiting`, and adds to `lost` those that were in flight when a worker died."""
    # The workers are new, since reused ones would keep the folder, environment and modules of an earlier study.
    pool = loky.ProcessPoolExecutor(
        min(workers, len(waiting)), initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD
    )
    in_flight: dict[Future[Measurements], Replicate] = {}
    is_broken = False
    try:
        while in_flight or (waiting and not is_broken):
            while waiting and not is_broken and len(in_flight) < most_in_flight:
                try:
                    pickled = dumps(waiting[0])
                except Exception as unsendable:
                    yield waiting.popleft(), Measurements().fail(unsendable)
                    continue
                try:
                    future = pool.submit(_perform, pickled)
                except BrokenExecutor:
                    is_broken = True
                else:
                    in_flight[future] = waiting.popleft()
            for future in wait(in_flight, return_when=FIRST_COMPLETED).done:
                trial, error = in_flight.pop(future), future.exception()
                if isinstance(error, BrokenExecutor):
                    lost[trial], is_broken = error, True
                elif isinstance(error, KeyboardInterrupt):
                    raise error
                else:
                    yield trial, future.result() if error is None else Measurements().fail(error)
    finally:
        pool.shutdown(kill_workers=bool(in_flight))

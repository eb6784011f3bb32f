"""Spreads trials over a Dask cluster."""

import contextlib
import queue
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from asyncgp.engine.cluster._connection import LOOK_SECONDS, Cluster, Job, pickled
from asyncgp.engine.workers._processes import Crashed
from asyncgp.study._processes import Finished
from asyncgp.study._trial import Measurements, Replicate


class _Performer:
    """Goes to each worker once, with every arm's data, so a task is just a number."""

    def __init__(self, trials: Sequence[Replicate]) -> None:
        self._trials, self._is_abandoned = trials, False

    def __call__(self, number: int) -> Measurements:
        return self._trials[number].perform(self._go_on)

    def _go_on(self) -> None:
        if self._is_abandoned:
            raise RuntimeError("the study has ended")

    def abandon(self) -> None:
        self._is_abandoned = True


def perform_on_cluster(trials: Sequence[Replicate], scheduler: Any) -> Finished:
    """Each trial with its outcome, as they finish."""
    performer = pickled(_Performer(trials))
    done: queue.SimpleQueue[Future[bytes]] = queue.SimpleQueue()
    with contextlib.closing(Cluster(scheduler)) as cluster, contextlib.closing(Job(cluster, performer)) as job:
        waiting = {job.submit(number): trial for number, trial in enumerate(trials)}
        for future in waiting:
            future.add_done_callback(done.put)
        while waiting:
            try:
                future = done.get(timeout=LOOK_SECONDS)
            except queue.Empty:
                cluster.check()
                continue
            try:
                outcome = job.outcome(future)
            except Crashed as crash:
                outcome = Measurements().fail(crash)
            yield waiting.pop(future), outcome

"""An `Objective`'s loss, called on a cluster's workers."""

import contextlib
import functools
import logging
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, wait
from typing import Any

from asyncgp.engine.cluster._connection import Cluster, pickled
from asyncgp.engine.cluster._jobs import open_job
from asyncgp.engine.workers._callers import Caller
from asyncgp.engine.workers._processes import TimedOut
from asyncgp.problems._scoring import Fitness


def _within(seconds: float, fitness: Callable[..., Any], *arguments: Any) -> Any:
    """Timed on the worker, the only one who knows when the call began. A late call's thread is left to finish."""
    answer: Future[Any] = Future()

    def call() -> None:
        try:
            answer.set_result(fitness(*arguments))
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=call, name="asyncgp-worker", daemon=True).start()
    if not wait([answer], seconds).done:
        raise TimedOut
    return answer.result()


def remote_caller_for(fitness: Fitness, cluster: Cluster, in_flight: int) -> Callable[[], Any]:
    """As `caller_for`."""
    function = pickled(fitness if fitness.timeout is None else functools.partial(_within, fitness.timeout, fitness))

    @contextlib.asynccontextmanager
    async def open_caller() -> AsyncIterator[Caller]:
        async with open_job(cluster, function) as call:
            if (threads := sum(call.threads.values())) > in_flight:
                logging.getLogger("asyncgp").warning(
                    f"The cluster has {threads:,} threads, but the plan scores only {in_flight:,} children at once. "
                    "Raise its actors, and its capacity with them."
                )
            yield call

    return open_caller

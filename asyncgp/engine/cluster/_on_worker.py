"""What Dask's own processes run. It imports little, since the scheduler loads it too."""

import pickle
import threading
from collections.abc import Callable
from typing import Any

from distributed import WorkerPlugin, get_worker

from asyncgp._support._pickling import dumps
from asyncgp.engine.workers._worker_process import portable


class Shared(WorkerPlugin):
    """A function with its data. Dask gives a plugin to each worker once, and to any that joins later.

    Scattered data would die with its worker, and a task's result would be dropped and sent again as Dask saw fit.
    """

    def __init__(self, pickled: bytes, source_digest: str) -> None:
        self._pickled, self._source_digest = pickled, source_digest
        self._function: Any = None

    def setup(self, worker: Any) -> None:
        self._lock = threading.Lock()

    def teardown(self, worker: Any) -> None:
        # Dask cannot stop a task that has begun, so a long one has to be asked.
        if hasattr(self._function, "abandon"):
            self._function.abandon()

    def function(self) -> Callable[..., Any]:
        """Loaded by the first task, since a slow `setup` would keep the worker from answering the scheduler."""
        from asyncgp._jit._cache import source_digest

        with self._lock:
            if self._function is None:
                if source_digest("engine") != self._source_digest:
                    raise RuntimeError("it has another version of asyncgp, so install the same one and restart it")
                self._function, self._pickled = pickle.loads(self._pickled), b""
        function: Callable[..., Any] = self._function
        return function


def asyncgp_job(name: str, arguments: bytes) -> bytes:
    """Gives (value, error), so that an exception from Dask always means trouble with the cluster.

    Bytes go both ways, because Dask searches lists and tuples for tasks.
    """
    if (shared := get_worker().plugins.get(name)) is None:
        return pickle.dumps((None, RuntimeError("the run has ended")))
    function = shared.function()
    try:
        return dumps((function(*pickle.loads(arguments)), None))
    except Exception as error:
        return dumps((None, portable(error)))
    except SystemExit as leaving:  # it would take the worker down, with every other task that it has
        return dumps((None, SystemExit(str(leaving.code))))


def orphans(dask_scheduler: Any) -> list[str]:
    """The plugins of runs that were killed."""
    ours = [name for name in dask_scheduler.worker_plugins if name.startswith("asyncgp/")]
    return [name for name in ours if name.split("/")[1] not in dask_scheduler.clients]

"""A Dask client, and functions that its workers hold. Everything here but `submit` and `outcome` may block."""

import contextlib
import pickle
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from typing import Any

from asyncgp._jit._cache import source_digest
from asyncgp._support._pickling import dumps
from asyncgp.engine.workers._processes import Crashed

_CONNECT_SECONDS = 10
# Dask leaves some futures waiting for ever when it loses the scheduler, so whoever waits also looks this often.
LOOK_SECONDS = 0.1
_TRIES_TO_SHARE = 3


class ClusterError(ConnectionError):
    """The scheduler cannot be reached or was lost, or the workers cannot do the work."""


def check_scheduler(scheduler: Any) -> None:
    # Given no address, Dask would start a cluster of its own.
    is_address = isinstance(scheduler, str) and scheduler.strip()
    if not (is_address or hasattr(scheduler, "get_executor") or hasattr(scheduler, "scheduler_address")):
        raise TypeError(f"scheduler must be an address such as 'tcp://host:8786', or a Dask Client, not {scheduler!r}")


def import_distributed() -> Any:
    try:
        import distributed
    except ImportError:
        raise ClusterError('a cluster needs Dask: in asyncgp\'s folder, run pip install ".[dask]"') from None
    return distributed


def pickled(function: Callable[..., Any]) -> bytes:
    try:
        return dumps(function)
    except Exception as error:
        raise TypeError(f"the problem cannot be sent to the workers: {error}") from error


class Cluster:
    """A connection to a Dask scheduler, whose failures become `ClusterError`s."""

    def __init__(self, scheduler: Any) -> None:
        """A client of the user's stays theirs to close."""
        distributed = import_distributed()
        self._is_ours = not hasattr(scheduler, "get_executor")
        self.address = getattr(scheduler, "scheduler_address", scheduler)
        manager = scheduler if self._is_ours else scheduler.cluster
        self._local = manager if isinstance(manager, distributed.LocalCluster) else None
        if self._is_ours:
            security = getattr(scheduler, "security", None)  # a cluster object's TLS settings
            try:
                scheduler = distributed.Client(
                    self.address, security=security, timeout=_CONNECT_SECONDS, set_as_default=False
                )
            except (OSError, ValueError) as error:
                raise ClusterError(f"cannot reach a Dask scheduler at {self.address}: {error}") from error
        elif scheduler.asynchronous:
            raise TypeError("scheduler must be a blocking Client, so give an asynchronous one's address instead")
        self.client = scheduler
        self.address = getattr(scheduler.scheduler, "address", "an unknown address")
        self.check()

    @property
    def is_up(self) -> bool:
        return bool(self.client.status == "running")

    def check(self) -> None:
        if not self.is_up:
            raise ClusterError(f"lost the Dask scheduler at {self.address}")

    def replace_lost_workers(self) -> None:
        """A `LocalCluster` gives a worker up if it finds it down 15 s after a death, even from a later death."""
        if self._local is not None and len(self._local.workers) < len(self._local.worker_spec):
            self._local.scale(len(self._local.worker_spec))

    @contextlib.contextmanager
    def talking(self) -> Iterator[None]:
        try:
            yield
        except ClusterError:
            raise
        except Exception as error:
            self.check()
            raise ClusterError(f"the Dask cluster at {self.address} failed: {error!r}") from error

    def close(self) -> None:
        if self._is_ours:
            with contextlib.suppress(OSError):
                self.client.close(timeout=_CONNECT_SECONDS)


class Job:
    """One function, sent to each worker once, and calls of it. Dask may run a call twice, but answers it once."""

    def __init__(self, cluster: Cluster, function: bytes) -> None:
        from asyncgp.engine.cluster import _on_worker
        from asyncgp.engine.cluster._tasks import Tasks

        self._cluster, client = cluster, cluster.client
        self._name = f"asyncgp/{client.id}/{uuid.uuid4().hex}"
        with cluster.talking():
            # A scheduler may be set to run no code for its clients.
            with contextlib.suppress(Exception):
                for name in client.run_on_scheduler(_on_worker.orphans):
                    client.unregister_worker_plugin(name)
            for tries_left in reversed(range(_TRIES_TO_SHARE)):
                try:
                    client.register_plugin(_on_worker.Shared(function, source_digest("engine")), name=self._name)
                    break
                except OSError:  # one worker that dies meanwhile fails it for all
                    if not (tries_left and cluster.is_up):
                        raise
            self._tasks = Tasks(client, _on_worker.asyncgp_job, cluster.replace_lost_workers)

    @property
    def threads(self) -> dict[str, int]:
        """By worker, as of the last look."""
        return self._tasks.threads

    def submit(self, *arguments: Any, near: str | None = None, on: str | None = None) -> "Future[bytes]":
        """`near` is the worker to prefer. `on` is the only one that will do, and the call crashes if it has gone."""
        message = dumps(arguments)
        self._cluster.check()
        with self._cluster.talking():
            return self._tasks.submit((self._name, message), on or near, is_pinned=on is not None)

    def outcome(self, future: "Future[bytes]") -> Any:
        """Of a call that is done. Raises the function's own error, or `Crashed` if it killed worker after worker."""
        if future.cancelled() or isinstance(failure := future.exception(), CancelledError):
            self._cluster.check()
            raise ClusterError(f"the Dask scheduler at {self._cluster.address} was restarted, or dropped the tasks")
        if isinstance(failure, import_distributed().KilledWorker):
            raise Crashed("each Dask worker that took it died")
        if isinstance(failure, Crashed):
            raise failure
        if failure is not None:
            self._cluster.check()
            raise ClusterError(f"a Dask worker cannot do the run's work: {failure!r}") from failure
        value, error = pickle.loads(future.result())
        if isinstance(error, SystemExit):
            raise Crashed(f"it called sys.exit({error})")
        if error is not None:
            raise error
        return value

    def close(self) -> None:
        """Clears the tasks and frees the data. A cluster that is going away does that by itself."""
        with contextlib.suppress(Exception):
            self._tasks.cancel()
            if self._cluster.is_up:
                self._cluster.client.unregister_worker_plugin(self._name)

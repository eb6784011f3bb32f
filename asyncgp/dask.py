"""A Dask cluster on this machine alone, for trying out `scheduler=`."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any

from asyncgp._support._checks import check_whole
from asyncgp.engine.cluster._connection import import_distributed

__all__ = ["open_local_cluster"]

_LOOPBACK = "127.0.0.1"


@contextlib.contextmanager
def open_local_cluster(workers: int, *, threads: int = 1) -> Iterator[Any]:
    """Gives a `Client` of so many worker processes, each with so many threads.

    Whoever can reach a cluster can run code on it. Dask's own default serves HTTP on every interface; here
    everything is bound to loopback. A script must call this under `if __name__ == "__main__":`.
    """
    check_whole("workers", workers, 0, 1024)
    check_whole("threads", threads, 1, 1024)
    distributed = import_distributed()
    with (
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",
            silence_logs=logging.ERROR,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client

"""Keeps small linear algebra on one thread.

On matrices this small, BLAS's threads make the work many times slower, and take cores from the search.
"""

import contextlib
import functools
import threading
from collections.abc import Iterator

from threadpoolctl import ThreadpoolController

# The limit holds for the whole process, so two runs that overlapped would each put back the other's.
_LOCK = threading.Lock()


@functools.cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # it has a BLAS of its own, which is found only once it is loaded

    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    with _LOCK, _libraries().limit(limits=1):
        yield

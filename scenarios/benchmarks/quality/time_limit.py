"""A limit on sympy, which can think about one expression for hours."""

import contextlib
import signal
from collections.abc import Iterator


class OutOfTime(BaseException):
    """Not an Exception, since sympy catches those."""


def _interrupt(*_: object) -> None:
    raise OutOfTime


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Counts processor time, so that a busy machine changes no verdict. Only for a process's main thread."""
    previous = signal.signal(signal.SIGVTALRM, _interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.5)  # it repeats, in case a bare `except` swallows it
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)

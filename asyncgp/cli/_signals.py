"""SIGTERM, which is how a batch system or a shutdown asks a program to end."""

import contextlib
import signal
from collections.abc import Iterator


class Terminated(KeyboardInterrupt):
    """So whatever Ctrl-C would save is saved."""


def _terminate(*_: object) -> None:
    # It often comes twice, to the process and to its group, and the second must not cut the saving short.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise Terminated


@contextlib.contextmanager
def raising_on_sigterm() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)

"""A thread for a run's slow first steps, which may compile."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import trio
from numba.core import event

from asyncgp.engine.workers._handover import Answer, Mailbox

T = TypeVar("T")


class _Abandoned(BaseException):
    """Not an Exception, which numba would take for a failure to compile and remember."""


class _Preparation(threading.Thread):
    """A thread that `_Brake` can stop."""

    is_abandoned = False


class _Brake(event.Listener):
    """Ends an abandoned preparation before the compiler's next pass."""

    def on_start(self, _: Any) -> None:
        thread = threading.current_thread()
        if isinstance(thread, _Preparation) and thread.is_abandoned:
            raise _Abandoned

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:run_pass", _Brake())


async def off_the_loop(step: Callable[[], T]) -> T:
    """If cancelled, returns at once. The thread then ends with the step or with the compiler's current pass."""
    answer, mailbox = Answer(), Mailbox.of_this_trio()

    def work() -> None:
        try:
            mailbox.post(answer.give, step())
        except BaseException as error:
            mailbox.post(answer.give, None, error)

    await trio.lowlevel.checkpoint_if_cancelled()
    # No daemon: an interpreter that exits while LLVM is at work can crash.
    thread = _Preparation(target=work, name="asyncgp-prepare", daemon=False)
    thread.start()
    try:
        made: T = await answer.wait()
    finally:
        thread.is_abandoned = True
    thread.join()
    return made

"""Passing work and answers between threads."""

import collections
import contextlib
from collections.abc import Callable
from typing import Any, NoReturn

import trio


class Mailbox:
    """Runs actions on another thread's event loop. A burst of them wakes that loop only once."""

    def __init__(self, call_soon: Callable[[Callable[[], None]], object]) -> None:
        self._call_soon, self._is_woken, self._is_holding = call_soon, False, False
        self._letters: collections.deque[tuple[Callable[..., object], tuple[Any, ...]]] = collections.deque()

    @classmethod
    def of_this_trio(cls) -> "Mailbox":
        return cls(trio.lowlevel.current_trio_token().run_sync_soon)

    def post(self, action: Callable[..., object], *arguments: Any) -> None:
        self.hold(action, *arguments)
        self.wake()

    def hold(self, action: Callable[..., object], *arguments: Any) -> bool:
        """Posts without waking. Says whether it is the first, whose sender must `wake` once others have had a turn."""
        self._letters.append((action, arguments))
        is_first, self._is_holding = not self._is_holding, True
        return is_first

    def wake(self) -> None:
        self._is_holding = False
        if not self._is_woken:
            self._is_woken = True
            with contextlib.suppress(RuntimeError):  # that loop has ended, so nobody is waiting
                self._call_soon(self._deliver)

    def _deliver(self) -> None:
        self._is_woken = False
        for _ in range(len(self._letters)):
            action, arguments = self._letters.popleft()
            action(*arguments)


class Answer:
    """A value or an error that a trio task waits for. `give` must be called on trio's thread."""

    def __init__(self) -> None:
        self._is_given = False
        self._waiter: trio.lowlevel.Task | None = None
        self._raise_cancel: Callable[[], NoReturn] | None = None

    def give(self, value: Any, error: BaseException | None = None) -> None:
        self._value, self._error, self._is_given = value, error, True
        self._wake()

    @trio.lowlevel.enable_ki_protection
    def _wake(self) -> None:
        if (waiter := self._waiter) is not None:
            self._waiter = None
            trio.lowlevel.reschedule(waiter)

    def _abort(self, raise_cancel: Callable[[], NoReturn]) -> trio.lowlevel.Abort:
        """The task raises its own `Cancelled` when its turn comes.

        Left to itself, trio makes one for every task before any has run, and thousands set off a garbage collection.
        """
        self._raise_cancel = raise_cancel
        self._wake()
        return trio.lowlevel.Abort.FAILED

    @trio.lowlevel.enable_ki_protection
    async def wait(self) -> Any:
        if self._is_given:
            await trio.lowlevel.checkpoint()
        else:
            self._waiter, self._raise_cancel = trio.lowlevel.current_task(), None
            await trio.lowlevel.wait_task_rescheduled(self._abort)
            if self._raise_cancel is not None:
                self._raise_cancel()
        if self._error is not None:
            raise self._error
        return self._value


class Gate:
    """Holds the actors while a run is paused."""

    def __init__(self) -> None:
        self.is_open = True
        self.hands_off = trio.Lock()  # held while worker threads play the populations
        self._waiting = trio.lowlevel.ParkingLot()

    def open(self) -> None:
        self.is_open = True
        self._waiting.unpark_all()

    async def wait(self) -> None:
        while not self.is_open:
            await self._waiting.park()

"""Shares out the calls of the loss that `Stop(scorings=)` allows."""

import logging

import trio

MOST_REPEATS = 10_000
MOST_PAID_REPEATS = 200  # when each child has had to be waited for


class Allowance:
    """A brood reserves calls before its first, and gives back those that it has not made.

    Broods are served in the order that they ask. Near the end one waits to see what the others give back, so the last
    calls go to the same children however long each takes.
    """

    def __init__(self, calls: int, most_repeats: int) -> None:
        self._most_repeats = most_repeats
        self._left, self._holders, self._repeats = max(0, calls), 0, 0
        self._queue, self._given_back = trio.StrictFIFOLock(), trio.lowlevel.ParkingLot()

    async def reserve(self, wanted: int) -> int:
        """Gives fewer than `wanted` only at the end, and 0 once every call has been made and has come back."""
        async with self._queue:
            while self._left < wanted and self._holders:
                await self._given_back.park()
            granted = min(wanted, self._left)
            self._left -= granted
            self._holders += granted > 0
            return granted

    def take_spare(self) -> bool:
        """One more call, if there is one that nobody has reserved."""
        has_spare = self._left > 0
        self._left -= has_spare
        return has_spare

    def settle(self, reserved: int, made: int) -> None:
        self._left += reserved - made
        self._holders -= 1
        self._repeats = 0 if made else self._repeats + 1
        if self._repeats == self._most_repeats:
            logging.getLogger("asyncgp").warning(
                f"The run ends short of its scorings: {self._repeats:,} children in a row had been scored before, "
                "or were turned away by feasible=."
            )
        if self._repeats >= self._most_repeats:
            self._left = 0
        self._given_back.unpark()

"""Cancels trio code at each of its await points in turn."""

import itertools

import trio

from tests.doors import PATIENCE


class CancelAt(trio.abc.Instrument):
    """Every await that lets another task run ends a step of its own."""

    def __init__(self, step):
        self.scope, self._left = trio.CancelScope(), step

    def after_task_step(self, _):
        self._left -= 1
        if self._left == 0:
            self.scope.cancel()


def cancelled_at_each_step(work, stride=1):
    """Yields after each run that was cancelled, and ends with the first that was over too soon for that."""

    async def main():
        with trio.fail_after(PATIENCE), canceller.scope:
            await work()
        return canceller.scope.cancelled_caught

    for step in itertools.count(2, stride):  # the first two start trio and enter the scope
        canceller = CancelAt(step)
        if not trio.run(main, instruments=[canceller]):
            return
        yield step

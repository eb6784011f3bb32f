"""Mating actors as trio tasks."""

from collections.abc import Awaitable, Callable

import trio

from asyncgp.engine.scheduling._order import Order
from asyncgp.engine.state._flights import Brood
from asyncgp.engine.workers._handover import Gate

# Starting thousands at once would hold up the host's own tasks.
_STARTS_AT_A_TIME = 64


async def run_actors(order: Order, score: Callable[[Brood], Awaitable[bool]], gate: Gate, actors: int) -> None:
    """`score` gives False if the budget has no call left. That brood stays out, for a resumed run to score."""
    idle, at_work = trio.lowlevel.ParkingLot(), actors

    async def actor() -> None:
        nonlocal at_work
        try:
            while True:
                if not gate.is_open:
                    await gate.wait()
                if brood := order.ask():
                    if idle:
                        idle.unpark(count=2)  # there may be turns for more
                    if await score(brood):
                        order.tell(brood)
                        continue
                    at_work -= 1
                    if len(idle) < at_work:
                        return
                elif not order.finished and (at_work == actors or len(idle) + 1 < at_work):
                    await idle.park()
                    continue
                nursery.cancel_scope.cancel()
                return
        except trio.Cancelled:
            pass  # One is raised below. Thousands, each kept with its traceback, would set off garbage collections.

    async with trio.open_nursery() as nursery:
        for started in range(1, actors + 1):
            nursery.start_soon(actor)
            if started % _STARTS_AT_A_TIME == 0:
                await trio.lowlevel.checkpoint()
    await trio.lowlevel.checkpoint_if_cancelled()

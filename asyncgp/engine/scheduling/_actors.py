"""Mating actors as trio tasks."""

from collections.abc import Awaitable, Callable

import trio

from asyncgp.engine.scheduling._order import Order
from asyncgp.engine.state._flights import Brood
from asyncgp.engine.workers._handover import Gate

# Starting thousands at once would hold up the host's own tasks.
_STARTS_AT_A_TIME = 64


async def run_actors(order: Order, score: Callable[[Brood], Awaitable[None]], gate: Gate) -> None:
    idle = trio.lowlevel.ParkingLot()

    async def actor() -> None:
        while True:
            if not gate.is_open:
                await gate.wait()
            if brood := order.ask():
                if idle:
                    idle.unpark(count=2)  # there may be turns for more
                await score(brood)
                order.tell(brood)
            elif order.finished:
                nursery.cancel_scope.cancel()
                return
            else:
                await idle.park()

    async with trio.open_nursery() as nursery:
        for started in range(1, order.evolution.setup.actors + 1):
            nursery.start_soon(actor)
            if started % _STARTS_AT_A_TIME == 0:
                await trio.lowlevel.checkpoint()

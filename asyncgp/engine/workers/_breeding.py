"""The part of breeding that waits: where its calls run, their retries, and the record of each child that they make."""

import contextlib
import time
from collections.abc import AsyncIterator, Callable
from typing import Any

from asyncgp._support._callables import is_async
from asyncgp.engine.lab._arrivals import delivered
from asyncgp.engine.saving._journal import Journal
from asyncgp.engine.scheduling._order import Order
from asyncgp.engine.state._flights import Brood
from asyncgp.engine.workers._callers import Caller, caller_for, timed
from asyncgp.engine.workers._processes import TimedOut
from asyncgp.problems._breeding import AwaitingBreeder, OnHost
from asyncgp.problems._scoring import Fitness


class BreedingFailed(Exception):
    """Every attempt at one child has failed. Its message says how the last did, and its cause is any exception."""

    def __init__(self, cause: str, account: str) -> None:
        super().__init__(f"breeding {account}")
        self.cause = f"breeding {cause}"


class BreedingCalls:
    """Finishes the children of an `AwaitingBreeder`, with the timeout and the retries that the loss has."""

    def __init__(self, fitness: Fitness, order: Order, call: Caller, journal: Journal | None) -> None:
        self._fitness, self._order, self._call, self._journal = fitness, order, call, journal

    async def finish(self, brood: Brood, cell: int) -> None:
        deme, started = brood.deme, time.monotonic()
        breeder: AwaitingBreeder = deme.breeder
        for attempt in range(self._fitness.retries + 1):
            try:
                genome = await breeder.finish_breeding(deme.genomes, deme.records[cell], cell, attempt, self._call)
                break
            except Exception as error:
                if attempt < self._fitness.retries:
                    continue
                if isinstance(error, TimedOut):
                    raise BreedingFailed("timeout", f"took more than {self._fitness.timeout} s") from None
                raise BreedingFailed("error", f"raised {error!r}") from error
        delivery = delivered(brood, cell, breeder.as_bytes(genome))
        if self._journal is not None and self._journal.is_keeping_up:
            self._journal.append(self._order.evolution.flights, brood, delivery, time.monotonic() - started)
        self._order.deliver(brood, genome, delivery)


def _apply(job: tuple[Callable[..., Any], tuple[Any, ...]]) -> Any:
    function, arguments = job
    return function(*arguments)


@contextlib.asynccontextmanager
async def open_breeding(
    fitness: Fitness, order: Order, on_host: OnHost, journal: Journal | None
) -> AsyncIterator[BreedingCalls]:
    """Async functions run on the host's loop. Plain ones go to threads, of which every child in flight may have one."""
    setup, on_loop = order.evolution.setup, timed(on_host, fitness.timeout)
    in_flight, plain = setup.workers * setup.brood, Fitness(_apply, timeout=fitness.timeout)
    async with caller_for(plain, on_host, in_flight, in_flight)() as on_threads:

        async def call(function: Callable[..., Any], *arguments: Any) -> Any:
            return await (on_loop(function, *arguments) if is_async(function) else on_threads((function, arguments)))

        yield BreedingCalls(fitness, order, call, journal)

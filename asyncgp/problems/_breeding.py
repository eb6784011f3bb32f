"""The breeding half of a kind that runs in Python."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any

import numpy as np

from asyncgp._jit._compile import Array, Record

# Awaits `function(*arguments)` on the event loop of the program that started the run.
OnHost = Callable[..., Awaitable[Any]]


class Breeder(ABC):
    """Makes a population's children. `child` is an `INDIVIDUAL`, and its genome is `genomes[cell]`."""

    @abstractmethod
    def breed(self, genomes: Array, child: Record, cell: int) -> None:
        """Writes the genome as the child's `origin` asks, and sets its `size` and `operator`.

        The parents' cells are good only during this call.
        """

    async def finish_breeding(self, genomes: Array, child: Record, cell: int, on_host: OnHost) -> None:  # noqa: B027
        """Any part of breeding that must wait. The child's actor awaits it before scoring, and the others go on.

        A child that was in flight at a checkpoint comes here again. `AskTell` and replay leave this step out.
        """

    def learn(self, genomes: Array, child: Record, cell: int) -> None:  # noqa: B027
        """Sees each scored child just before it is admitted. What it learns belongs in the kind's `memory`."""


class Streams:
    """One numpy Generator, restarted from each child's own stream, since making a new one takes ten times as long."""

    def __init__(self) -> None:
        self._bits = np.random.PCG64(0)
        self._random, self._state = np.random.Generator(self._bits), dict(self._bits.state)

    def generator(self, stream: Record, purpose: int = 0) -> np.random.Generator:
        start = int(stream["state"])
        self._state["state"] = {"state": start << 64 | start, "inc": 2 * (start + purpose) + 1}
        self._bits.state = self._state  # type: ignore[assignment]
        return self._random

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

    def is_unfinished(self, genome: Any) -> bool:
        """Whether `breed` has left the rest to an `AwaitingBreeder`'s `finish_breeding`."""
        return False

    def learn(self, genomes: Array, child: Record, cell: int) -> None:  # noqa: B027
        """Sees each scored child just before it is admitted. What it learns belongs in the kind's `memory`."""


class AwaitingBreeder(Breeder):
    """Finishes its children with calls that wait. Each child's actor awaits that before scoring, and the others go on.

    An unfinished genome must hold all that it needs of its parents, and the kind must be able to pack it.
    """

    @abstractmethod
    async def finish_breeding(self, genomes: Array, child: Record, cell: int, attempt: int, call: OnHost) -> Any:
        """Gives what to `deliver`. `call` awaits an async function on the host's loop, and a plain one on a thread.

        After an exception or a timeout there may be another `attempt`. After the last, the child is recorded as unfit.
        """

    @abstractmethod
    def deliver(self, genomes: Array, child: Record, cell: int, genome: Any, *, is_looked_up: bool) -> None:
        """Writes the genome and sets its `size`. Unless `is_looked_up`, it may read nothing that admissions change."""

    @abstractmethod
    def as_bytes(self, genome: Any) -> bytes | None:
        """For the record, from which recovery and replay deliver it again. None if it cannot be saved."""

    @abstractmethod
    def from_bytes(self, content: bytes) -> Any: ...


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

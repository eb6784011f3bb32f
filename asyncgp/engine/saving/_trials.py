"""An `AskTell`'s checkpoint: a run's, with the numbers of the trials that are out."""

import os
from collections.abc import Callable

import attrs

from asyncgp._support._columns import count, require
from asyncgp.engine.running._options import Request
from asyncgp.engine.saving._checkpointer import Checkpointer
from asyncgp.engine.saving._container import read_state
from asyncgp.engine.saving._files import CheckpointError, Place, refusing_damage
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.state._flights import Brood
from asyncgp.problems._kind import Kind, SingleProblem


class SavedTrials:
    """Locks the file only while it reads or writes, since an `AskTell` is never closed."""

    def __init__(self, request: Request, place: Place, clock: Callable[[], float]) -> None:
        self._place, self._checkpointer = place, Checkpointer(request, place, clock)

    def _version(self) -> tuple[int, int] | None:
        if not self._place.path.exists():
            return None
        status = os.stat(self._place.path)
        return status.st_ino, status.st_mtime_ns

    def open(self, problem: SingleProblem, kind: Kind) -> tuple[Evolution, float, int, dict[int, Brood]]:
        """The search, its seconds, how many trials it has asked, and the broods of those that are out."""
        path = self._place.path
        with self._place.owned():
            evolution, seconds = self._checkpointer.open(problem, kind, lambda _: None)
            self._last_seen, flights = self._version(), evolution.flights
            with refusing_damage(path):
                saved = read_state(path, with_arrays=False).get("trials") if self._place.continues else None
                saved = saved or {"asked": evolution.ledger.scorings, "out": []}
                asked = count(saved["asked"])
                out = {count(number, asked): flights.out[tuple(name)].brood for number, name in saved["out"]}
                names = {brood.name for brood in out.values()}
                require(len(names) == len(saved["out"]), "a trial is out twice")
        flights.again = type(flights.again)(brood for brood in flights.again if brood.name not in names)
        return evolution, seconds, asked, out

    def save(self, evolution: Evolution, asked: int, out: dict[int, Brood]) -> None:
        path, state = self._place.path, self._checkpointer.snapshot(evolution)
        if state is None:
            raise CheckpointError(f"the search failed in the middle of a step, so {path} holds an earlier state")
        state["trials"] = {"asked": asked, "out": [[number, brood.name] for number, brood in out.items()]}
        with attrs.evolve(self._place, overwrite=True).owned():
            if self._version() not in (self._last_seen, None):
                raise CheckpointError(f"another search has written the checkpoint {path} since; resume from it")
            try:
                self._checkpointer.write(evolution, state)
            except OSError as error:
                raise CheckpointError(self._place.cannot_write(error)) from error
            self._last_seen = self._version()

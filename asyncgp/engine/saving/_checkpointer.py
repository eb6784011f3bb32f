"""Writes a run's checkpoint: at the start, now and then, and at the end."""

import functools
import logging
import math
import time
from collections.abc import Callable
from typing import Any

import trio

from asyncgp.engine._results import Report
from asyncgp.engine.running._options import Request
from asyncgp.engine.saving._capture import capture
from asyncgp.engine.saving._container import State, write_state
from asyncgp.engine.saving._files import CheckpointError, Place, replace_whole
from asyncgp.engine.saving._journal import Journal
from asyncgp.engine.saving._opening import open_evolution
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.workers._handover import Gate
from asyncgp.problems._identity import described
from asyncgp.problems._kind import Kind, SingleProblem

_USUAL_SECONDS = 5.0
# Unless the user has set the interval, it grows so that saving takes no more than this share of the time.
_MOST_SHARE = 0.01
_SYNC_SECONDS = 1.0

_log = logging.getLogger("asyncgp")


class Checkpointer:
    """Saves one run, and keeps its journal."""

    def __init__(self, request: Request, place: Place, clock: Callable[[], float]) -> None:
        self._request, self._place, self._clock = request, place, clock
        self.error: str | None = None  # why the checkpoint is behind the run, if it is
        self.journal = Journal(place.path, clock, self._fail) if request.problem._fitness else None
        self._identity: dict[str, Any] = {}
        self._interval = request.checkpoint_every or _USUAL_SECONDS
        self._due, self._saved_at = math.inf, -math.inf
        self._has_saved = False
        self._rest = trio.CancelScope()

    def _settings(self) -> State:
        request = self._request
        return {"problem": self._identity, "plan": described(request.named_plan), "seed": request.seed}

    def open(self, problem: SingleProblem, kind: Kind, on_round: Callable[[Report], None]) -> tuple[Evolution, float]:
        """The run as it was saved, or else a fresh one, and the seconds that it has used. Blocks."""
        self._identity = problem._identity()
        return open_evolution(self._request, self._place, self._settings(), kind, self._clock, on_round)

    def follow(self, identity: dict[str, Any]) -> None:
        """The run has moved on to another problem."""
        self._identity = identity
        self.hurry()

    def hurry(self) -> None:
        """The user has changed the run in a way that the journal cannot tell."""
        if self.journal is not None:
            self.journal.is_keeping_up = False
        self._due = self._saved_at = -math.inf
        self._rest.cancel()

    def _fail(self, error: OSError) -> None:
        if self.error is None:
            _log.warning(f"asyncgp {self._place.cannot_write(error)}. The last good one stays, and the run goes on.")
        self.error = self._place.cannot_write(error)

    def snapshot(self, evolution: Evolution) -> State | None:
        if evolution.flights.steps_open:
            return None
        stop, setup = self._request.stop, evolution.setup
        with evolution.flights:
            setup.kind.raise_any_error()  # the scores that it spoilt must not be saved
        self._saved_at = self._clock()
        return {
            "settings": {
                **self._settings(),
                "actors": setup.actors,
                "brood": setup.brood,
                "learning": setup.scheme.learning,
                "extra_founders": setup.scheme.extra_founders,
                "origin": dict(self._request.problem._origin),
            },
            "stop": stop and stop._as_json(),
            "seconds": self._saved_at,
            "run": capture(evolution),
            "journal": self.journal and self.journal.at_snapshot(evolution.flights),
        }

    def write(self, evolution: Evolution, state: State) -> None:
        """Blocks."""
        if evolution.recorder is not None:
            evolution.recorder.log._sync()  # the checkpoint must not outrun it
        replace_whole(self._place.path, functools.partial(write_state, state))

    async def save(self, evolution: Evolution, gate: Gate) -> None:
        """The run waits only while its state is copied. Once that is done, cancelling waits for the file."""

        def write() -> float:
            started = time.thread_time()
            self.write(evolution, state)
            return time.thread_time() - started

        async with gate.hands_off:
            started, self._due = time.thread_time(), math.inf
            state: Any = self.snapshot(evolution)
            cost = time.thread_time() - started
        if state is None:
            self.error = f"the run failed in the middle of a step, so {self._place.path} holds an earlier state"
            return
        try:
            with trio.CancelScope(shield=True):
                cost += await trio.to_thread.run_sync(write, limiter=trio.CapacityLimiter(1))
        except OSError as error:
            if not self._has_saved:
                raise CheckpointError(self._place.cannot_write(error)) from error
            self._saved_at = -math.inf
            self._fail(error)
        else:
            if self.error is not None:
                _log.warning(f"The checkpoint {self._place.path} is up to date again.")
            self._has_saved, self.error = True, None
            if self.journal is not None:
                self.journal.drop_covered()
        self._interval = self._request.checkpoint_every or max(_USUAL_SECONDS, cost / _MOST_SHARE)
        self._due = min(self._due, trio.current_time() + self._interval)

    async def keep(self, evolution: Evolution, gate: Gate) -> None:
        while True:
            left = self._due - trio.current_time()
            with trio.move_on_after(max(0, min(left, _SYNC_SECONDS))) as self._rest:
                await trio.sleep_forever()
            # A paused run's clock stands still, and it has nothing new to save.
            if trio.current_time() >= self._due and self._clock() != self._saved_at:
                await self.save(evolution, gate)
            elif trio.current_time() >= self._due:
                self._due = trio.current_time() + self._interval
            if self.journal is not None and self.journal.needs_sync:
                try:
                    await trio.to_thread.run_sync(self.journal.sync, limiter=trio.CapacityLimiter(1))
                except OSError as error:
                    self._fail(error)

    async def close(self, evolution: Evolution | None, gate: Gate) -> None:
        try:
            if evolution is not None and self._has_saved:
                with trio.CancelScope(shield=True):
                    await self.save(evolution, gate)
                if self.error is not None:
                    _log.warning(f"The end of the run is not saved: {self.error}.")
        finally:
            if self.journal is not None:
                self.journal.close()

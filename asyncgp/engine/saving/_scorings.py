"""The journal of an `Objective`'s scorings since the last checkpoint, and playing it back.

Each entry says how many asks had been made when a brood came back, so the engine can be led through the same
steps again, even in arrival order.
"""

import collections
import contextlib
import logging
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from asyncgp.engine.saving._container import State
from asyncgp.engine.saving._files import beside
from asyncgp.engine.saving._lines import Appender, as_line, read_lines
from asyncgp.engine.saving._restore import count
from asyncgp.engine.scheduling._order import Order
from asyncgp.engine.state._flights import Brood, Flights
from asyncgp.problems._kind import Kind
from asyncgp.problems._scoring import Verdict

# An entry costs about as much as a quick mating. So after the first so many since a checkpoint, the journal goes on
# only while entries are rare, or each stands for a long wait.
_ENTRIES_AT_ANY_PACE, _ENTRIES_A_SECOND, _SLOW_SECONDS = 1000, 400, 0.02


def journal_path(checkpoint: Path) -> Path:
    return beside(checkpoint, "journal")


def _checksum(brood: Brood, cell: int) -> int:
    return int(brood.deme.kind.scorer().checksum(brood.deme.genomes[cell]))


class Scorings:
    def __init__(self, checkpoint: Path, clock: Callable[[], float], on_failure: Callable[[OSError], None]) -> None:
        self._path, self._clock, self._on_failure = journal_path(checkpoint), clock, on_failure
        self._file: Appender | None = None
        self._mark = ""
        self._entries = self._entries_synced = 0
        self._since: list[bytes] = []  # the lines that the latest snapshot does not cover
        self._began, self._waited, self.is_keeping_up = 0.0, 0.0, False

    def add(self, flights: Flights, brood: Brood, answers: Sequence[Verdict], took: float) -> None:
        self._waited += took
        earned = max(_ENTRIES_A_SECOND * (time.monotonic() - self._began), self._waited / _SLOW_SECONDS)
        if len(self._since) > _ENTRIES_AT_ANY_PACE + earned:
            self.is_keeping_up = False
            return
        children = [
            [
                _checksum(brood, cell),
                outcome and outcome.cost,
                None if outcome is None or outcome.cases is None else outcome.cases.tolist(),
                calls,
                failure,
            ]
            for cell, (outcome, calls, failure) in zip(brood.cells.tolist(), answers, strict=True)
        ]
        line = as_line([self._mark, self._entries, flights.asks, self._clock(), brood.name, children])
        self._entries += 1
        self._since.append(line)
        try:
            if self._file is not None:
                self._file.add(line)
        except OSError as error:
            self._on_failure(error)

    def at_snapshot(self, flights: Flights) -> State:
        """What a checkpoint needs to find the entries that follow it."""
        if not self.is_keeping_up:
            self._mark = os.urandom(4).hex()  # so that the new entries cannot pass for followers of the old
        self._since, self._began, self._waited, self.is_keeping_up = [], time.monotonic(), 0.0, True
        again = [brood.name for brood in flights.again]
        return {"mark": self._mark, "entries": self._entries, "asks": flights.asks, "again": again}

    def drop_covered(self) -> None:
        """Called once the latest snapshot is safely in the checkpoint. The next `sync` makes the rest safe again."""
        shorter = beside(self._path, "partial")
        try:
            shorter.unlink(missing_ok=True)
            shorter.write_bytes(b"".join(self._since))
            self.close()
            os.replace(shorter, self._path)
            self._file, self._entries_synced = Appender(self._path), self._entries - len(self._since)
        except OSError as error:
            self._on_failure(error)

    @property
    def needs_sync(self) -> bool:
        return self._file is not None and self._entries_synced < self._entries

    def sync(self) -> None:
        """Blocks, so it is for another thread."""
        entries = self._entries
        if self._file is not None:
            self._file.sync()
        self._entries_synced = entries

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None
            with contextlib.suppress(OSError):
                if self._path.stat().st_size == 0:
                    self._path.unlink()


def entries_after(checkpoint: Path, position: State) -> list[Any]:
    """Up to the first gap. A crash may have torn the last line, and whatever is lost is merely scored again."""
    path, following = journal_path(checkpoint), list[Any]()
    for mark, number, *entry in read_lines(path)[0] if path.is_file() else []:
        if mark == position["mark"] and number == position["entries"] + len(following):
            following.append(entry)
    return following


def _answer(kind: Kind, cost: Any, cases: Any, calls: Any, failure: Any) -> Verdict:
    # Read as the loss's own answer was, with the same checks.
    outcome = (
        None
        if cost is None
        else kind.scorer().read(kind.loss_of(cost) if cases is None else [*map(kind.loss_of, cases)])
    )
    return Verdict(outcome, count(calls, 2**31), None if failure is None else str(failure))


def play_back(order: Order, entries: list[Any], position: State) -> float:
    """Gives the run's seconds at the last entry that was used."""
    evolution, flights, kind = order.evolution, order.evolution.flights, order.evolution.setup.kind
    flights.again = collections.deque(flights.out[tuple(name)].brood for name in position["again"])
    flights.asks, seconds = count(position["asks"]), 0.0
    for used, (asks, now, name, children) in enumerate(entries):
        # Between two answers, an actor asks twice at most for each time that it is woken.
        for _ in range(count(asks - flights.asks, 4 * evolution.setup.actors + 4)):
            order.ask()
        out = flights.out.get(tuple(name))
        cells = [] if out is None else out.brood.cells.tolist()
        if out is None or [_checksum(out.brood, cell) for cell in cells] != [each[0] for each in children]:
            logging.getLogger("asyncgp").warning(
                f"The last {len(entries) - used:,} journalled scorings are of children that were not bred again, "
                "so they are dropped. Do your operators draw only from the generator that they are given?"
            )
            break
        evolution.record(out.brood, [_answer(kind, *answer) for _, *answer in children])
        order.tell(out.brood)
        seconds = float(now)
    return seconds

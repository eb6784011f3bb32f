"""The journal of an `Objective`'s arrivals since the last checkpoint, and recovery from it."""

import collections
import contextlib
import logging
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from asyncgp._support._replacing import replacing
from asyncgp.engine.lab._arrivals import Delivery, scored
from asyncgp.engine.lab._playback import Playback
from asyncgp.engine.saving._container import State
from asyncgp.engine.saving._files import beside
from asyncgp.engine.saving._lines import Appender, as_line, read_lines
from asyncgp.engine.state._flights import Brood, Flights
from asyncgp.problems._scoring import Verdict

# An entry costs about as much as a quick mating. So after the first so many since a checkpoint, the journal goes on
# only while entries are rare, or each stands for a long wait.
_ENTRIES_AT_ANY_PACE, _ENTRIES_A_SECOND, _SLOW_SECONDS = 1000, 400, 0.02


def journal_path(checkpoint: Path) -> Path:
    return beside(checkpoint, "journal")


class Journal:
    """Appends each arrival to a file at once, and drops those that a checkpoint has come to cover."""

    def __init__(self, checkpoint: Path, clock: Callable[[], float], on_failure: Callable[[OSError], None]) -> None:
        self._path, self._clock, self._on_failure = journal_path(checkpoint), clock, on_failure
        self._file: Appender | None = None
        self._token = ""
        self._entries = self._entries_synced = 0
        self._since: list[bytes] = []  # the lines that the latest snapshot does not cover
        self._began, self._waited, self.is_keeping_up = 0.0, 0.0, False

    def add(self, flights: Flights, brood: Brood, verdicts: Sequence[Verdict], took: float) -> None:
        self.append(flights, brood, scored(brood, verdicts, with_cases=True, with_checksums=True), took)

    def append(self, flights: Flights, brood: Brood, children: list[Any] | Delivery, took: float) -> None:
        self._waited += took
        earned = max(_ENTRIES_A_SECOND * (time.monotonic() - self._began), self._waited / _SLOW_SECONDS)
        if len(self._since) > _ENTRIES_AT_ANY_PACE + earned:
            self.is_keeping_up = False
            return
        line = as_line([self._token, self._entries, flights.asks, self._clock(), brood.name, children])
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
            self._token = os.urandom(4).hex()  # so that the new entries cannot pass for followers of the old
        self._since, self._began, self._waited, self.is_keeping_up = [], time.monotonic(), 0.0, True
        again = [brood.name for brood in flights.again]
        return {"token": self._token, "entries": self._entries, "again": again}

    def drop_covered(self) -> None:
        """Called once the latest snapshot is safely in the checkpoint. The next `sync` makes the rest safe again."""
        try:
            with replacing(self._path, beside(self._path, "partial")) as shorter:
                shorter.write_bytes(b"".join(self._since))
                self.close()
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
    for token, number, *entry in read_lines(path)[0] if path.is_file() else []:
        if token == position["token"] and number == position["entries"] + len(following):
            following.append(entry)
    return following


def recover(playback: Playback, entries: list[Any], position: State) -> None:
    flights = playback.evolution.flights
    flights.again = collections.deque(flights.out[tuple(name)].brood for name in position["again"])
    for used, entry in enumerate(entries):
        if not playback.play(*entry):
            logging.getLogger("asyncgp").warning(
                f"The last {len(entries) - used:,} journalled scorings are of children that were not bred again, "
                "so they are dropped. Do your operators draw only from the generator that they are given?"
            )
            break

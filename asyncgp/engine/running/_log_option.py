"""What a run's `log=` asks for: whether a birth log is kept, and where."""

import logging
import os
from pathlib import Path
from typing import Any

from asyncgp._support._columns import count
from asyncgp.engine.lab._birth_log import FORMAT, VERSION, BirthLog
from asyncgp.engine.lab._record import ScoringRecord
from asyncgp.engine.lab._recorder import Recorder
from asyncgp.engine.saving._container import State
from asyncgp.engine.saving._files import CheckpointError, Place, beside
from asyncgp.engine.state._evolution import Evolution


def _own_path(log: Any, place: Place | None) -> Path:
    if not isinstance(log, str | os.PathLike):
        raise TypeError(f"log must be True or a path, not {log!r}")
    path = Path(log).absolute()
    if place and path.resolve() in (place.path, *(beside(place.path, end) for end in ("journal", "lock", "partial"))):
        raise ValueError(f"the log {log} is one of the checkpoint's own files")
    if path.exists() and not (place and place.continues):
        raise FileExistsError(f"the log {log} already exists, and a run never overwrites one")
    return path


class LogOption:
    """Starts a run's log, or takes up the one that its checkpoint had.

    log: None keeps one if scorings are counted, or if the checkpoint of an `Objective` had one.
    """

    def __init__(self, log: Any, place: Place | None, *, calls_a_loss: bool, counts_scorings: bool) -> None:
        self._follows_checkpoint = log is None and calls_a_loss
        usual = None if place is None else beside(place.path, "births")
        self._path = usual if isinstance(log, bool | None) else _own_path(log, place)
        self._is_checkpoints_own = self._path == usual
        self.is_kept = counts_scorings if log is None else log is not False
        self._calls_a_loss, self._record = calls_a_loss, ScoringRecord._of(None)

    @property
    def record(self) -> ScoringRecord | None:
        """The same one all through the run, and empty until that has been prepared."""
        return self._record if self.is_kept and self._calls_a_loss else None

    def _use(self, log: BirthLog, evolution: Evolution) -> Recorder:
        evolution.recorder = Recorder(log, evolution.setup, evolution.ledger, not self._is_checkpoints_own)
        self._record._log = log
        return evolution.recorder

    def start(self, evolution: Evolution, settings: dict[str, Any]) -> None:
        """Unless the run keeps none, or has taken up the one that it had."""
        if self.is_kept and evolution.recorder is None:
            if self._path and self._is_checkpoints_own:
                self._path.unlink(missing_ok=True)  # it goes with the checkpoint, which is new
            setup, log = evolution.setup, BirthLog._new(self._path)
            crew = {"brood": setup.brood, "workers": setup.workers}
            crew |= {name: getattr(setup.scheme, name) for name in ("learning", "extra_founders")}
            log._write(run={"format": FORMAT, "version": VERSION, **settings, **crew, "has_record": self._calls_a_loss})
            self._use(log, evolution)

    def reopen(self, evolution: Evolution, saved: State | None) -> None:
        """`saved` is the recorder's part of the checkpoint."""
        assert self._path is not None
        if self._follows_checkpoint:
            if saved is not None and saved.get("is_elsewhere"):
                raise CheckpointError(
                    "the checkpoint's run kept its log in a file of its own: give that path as log=, "
                    "or log=False to go on without one"
                )
            self.is_kept = saved is not None and self._path.exists()
            if saved is not None and not self.is_kept:
                logging.getLogger("asyncgp").warning(f"{self._path} is missing, so the run goes on without a record.")
        if not self.is_kept:
            return
        if saved is None:
            raise CheckpointError("the checkpoint's run kept no birth log, and one cannot begin in the middle")
        if (log := BirthLog._cut_back(self._path, count(saved["length"]), saved["checksum"])) is None:
            raise CheckpointError(f"{self._path} is not the birth log of the checkpoint's run")
        self._use(log, evolution).recall(saved)

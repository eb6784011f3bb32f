"""The calls of an `Objective`'s loss, read from the arrivals in its birth log."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Any

from asyncgp._support._checks import check_whole
from asyncgp._support._plain import plain
from asyncgp.engine.lab._arrivals import Scored, Subject
from asyncgp.engine.lab._birth_log import BirthLog
from asyncgp.problems._scoring import Attempt

COLUMNS = (
    *("id", "attempt", "origin", "operator", "parents", "candidate"),
    *("loss", "losses", "violation", "niche", "info", "curve", "stopped"),
    *("worker", "conceived", "start", "finish", "failure", "error"),
)
_TYPES = {
    **dict.fromkeys(("id", "attempt", "worker"), "int64"),
    **dict.fromkeys(("loss", "violation", "conceived", "start", "finish"), "float64"),
    "stopped": "bool",
}
_FIRST_TAIL_BYTES = 1 << 14


def _answer(score: dict[str, Any] | None, loss: float | None) -> dict[str, Any]:
    """A `Score`'s own loss is shown even if the search took it for infinite, as it does an infeasible one's."""
    said = {
        "loss": loss,
        "violation": None if loss is None and score is None else 0.0,
        "stopped": False,
        **(score or {}),
    }
    if isinstance(given := said["loss"], dict):
        return {**said, "losses": given, "loss": loss}
    return {**said, "loss": sum(given) / len(given) if isinstance(given, list) else given}


class ScoringRecord:
    """Every call of an `Objective`'s loss that has come back, in that order. A run has one as `result.record`.

    It reads the run's file afresh each time, so it follows a live run, from any thread or process.
    Iterating gives each row as a dict of plain JSON, and holds only a few in memory.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        """Opens the record that a run keeps in `log=path`, or beside its checkpoint in `CHECKPOINT.births`."""
        self._log: BirthLog | None = BirthLog(path)
        if not self._log.settings.get("has_record"):
            raise ValueError(f"{path} has no record of scorings: it is a table's birth log, or has format 1")

    @classmethod
    def _of(cls, log: BirthLog | None) -> ScoringRecord:
        """With None, it is empty."""
        record = cls.__new__(cls)
        record._log = log
        return record

    def _rows(self, start: int = 0, uncalled: bool = False) -> Iterator[dict[str, Any]]:
        if self._log is None:
            return
        is_simulated = self._log.settings["clock"] is not None
        for line in self._log._read("arrivals", start=start):
            for _, seconds, _, children in line["arrivals"]:
                for child in () if isinstance(children, dict) else (Scored(*each) for each in children):
                    if child.calls or uncalled:
                        yield from _rows_of(child, seconds, is_simulated)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(plain, self._rows())

    def __len__(self) -> int:
        return sum(1 for _ in self._rows())

    def tail(self, count: int = 10) -> list[dict[str, Any]]:
        """The latest rows, as plain JSON. It is quick however long the record is."""
        check_whole("count", count, 1)
        length, stretch = 0 if self._log is None else self._log._size(), _FIRST_TAIL_BYTES
        while len(rows := list(self._rows(max(0, length - stretch)))) < count and stretch < length:
            stretch *= 4
        return list(map(plain, rows[-count:]))

    def to_frame(self, *, uncalled: bool = False) -> Any:
        """A data frame with a row for each call. docs/reference/logs.md gives the columns.

        uncalled: adds a row, with `attempt` 0, for each child that cost no call, as when it was in the cache or its
            breeding failed.
        """
        import pandas as pd

        # As objects, so that a candidate or an `info` that is a whole number does not turn into a float.
        return pd.DataFrame(list(self._rows(uncalled=uncalled)), columns=list(COLUMNS), dtype=object).astype(_TYPES)

    def __repr__(self) -> str:
        return f"<ScoringRecord {(self._log and self._log.path) or 'in a temporary file'}>"


def _rows_of(child: Scored, arrived: float, is_simulated: bool) -> Iterable[dict[str, Any]]:
    subject = Subject(*child.subject or ())._asdict()
    attempts = [Attempt(*each) for each in child.attempts] or [Attempt(failure=child.failure)]
    for number, (start, finish, failure, error, score) in enumerate(attempts, 1):
        if is_simulated or start is None:  # a simulation makes its calls at once, and times only the whole
            start, finish = subject["conceived"], arrived
        answer = _answer(score, None) if failure else _answer(child.score, subject["loss"])
        how = {
            "attempt": min(number, child.calls),
            "start": start,
            "finish": finish,
            "failure": failure,
            "error": error,
        }
        yield {**dict.fromkeys(COLUMNS), **subject, **answer, **how}

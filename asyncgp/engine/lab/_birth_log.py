"""The birth log's file: lines of JSON. docs/lab.md gives the format."""

from __future__ import annotations

import json
import os
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

FORMAT = "asyncgp birth log"
VERSION = 1

COLUMNS = (
    *("id", "population", "origin", "operator", "mother", "father", "size", "loss"),
    *("worker", "start", "finish", "admitted", "lag"),
)
# What a replay needs: which ask gave the child, when its answer came among the asks and answers, and the answer.
REPLAY_COLUMNS = ("turn", "arrival", "asks", "cost", "cases", "calls", "failure")

_LONGEST_IN_MEMORY = 8 << 20


class BirthLog:
    """Who was born of whom, and when each was scored and admitted. A run with `log=` has one as `result.log`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        """Opens a log that a run wrote to `path`."""
        self.path: Path | None = Path(path).absolute()
        self._spool: IO[bytes] | None = None
        self.settings  # noqa: B018 (refuses a file of another kind at once)

    @classmethod
    def _new(cls, path: Path | None, content: bytes = b"") -> BirthLog:
        log = cls.__new__(cls)
        log.path, log._spool = path, None
        if path is None:
            log._spool = tempfile.SpooledTemporaryFile(_LONGEST_IN_MEMORY)  # noqa: SIM115
            weakref.finalize(log, log._spool.close)
            log._spool.write(content)
        else:
            path.touch(exist_ok=False)
        return log

    def _write(self, **entry: Any) -> None:
        line = json.dumps(entry, separators=(",", ":"), check_circular=False).encode() + b"\n"
        if self._spool is not None:
            self._spool.seek(0, os.SEEK_END)
            self._spool.write(line)
        elif self.path is not None:
            with self.path.open("ab") as file:
                file.write(line)

    def _lines(self) -> Iterator[bytes]:
        if self.path is not None:
            with self.path.open("rb") as file:
                yield from file
        elif self._spool is not None:
            self._spool.seek(0)
            yield from iter(self._spool.readline, b"")  # not from the file, which an early exit would close

    def _entries(self, kind: str) -> Iterator[Any]:
        opening = b'{"%s":' % kind.encode()
        for number, line in enumerate(self._lines(), 1):
            # A run that was killed may have left half a line at the end.
            if line.startswith(opening) and line.endswith(b"\n"):
                try:
                    yield json.loads(line)[kind]
                except ValueError as error:
                    raise ValueError(f"line {number} of the birth log {self.path} is damaged: {error}") from None

    def _rows(self) -> Iterator[list[Any]]:
        for rows in self._entries("births"):
            yield from rows

    @property
    def settings(self) -> dict[str, Any]:
        """The run's `seed`, `plan`, `order`, `workers`, `stop` and `clock`."""
        header: dict[str, Any] = next(self._entries("run"), {})
        if header.get("format") != FORMAT:
            raise ValueError(f"{self.path} is not a birth log")
        if header["version"] > VERSION:
            raise ValueError(f"{self.path} has format {header['version']}, but this asyncgp reads only up to {VERSION}")
        return header

    @property
    def ending(self) -> dict[str, Any] | None:
        """The run's `seconds`, `matings`, best `loss` and the id of its `best`. None if it was cut short."""
        return next(self._entries("ending"), None)

    def births(self) -> Any:
        """A data frame with a row for each individual, indexed by `id`, which is the order of conception."""
        import pandas as pd

        frame = pd.DataFrame((row[: len(COLUMNS)] for row in self._rows()), columns=list(COLUMNS))
        whole, real = ("mother", "father", "size", "worker", "lag"), ("loss", "start", "finish", "admitted")
        return frame.astype(dict.fromkeys(whole, "Int64") | dict.fromkeys(real, float)).set_index("id").sort_index()

    def rounds(self) -> Iterator[dict[str, Any]]:
        """Each round's `population`, `seconds` and `members`: the ids of those standing at its end."""
        return iter(list(self._entries("round")))

    def __reduce__(self) -> tuple[Any, ...]:
        return (BirthLog, (self.path,)) if self.path else (BirthLog._new, (None, b"".join(self._lines())))

    def __repr__(self) -> str:
        return f"<BirthLog {self.path or 'in a temporary file'}>"

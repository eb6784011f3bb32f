"""The birth log's file: lines of JSON. docs/lab.md gives the format."""

from __future__ import annotations

import json
import mmap
import os
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

FORMAT = "asyncgp birth log"
VERSION = 2

COLUMNS = (
    *("id", "population", "origin", "operator", "mother", "father", "size", "loss"),
    *("worker", "start", "finish", "admitted", "lag"),
)

_LONGEST_IN_MEMORY = 8 << 20


class BirthLog:
    """Who was born of whom, and when each was scored and admitted. A run with `log=` has one as `result.log`."""

    _length = _checksum = 0  # of what a run has written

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

    @classmethod
    def _cut_back(cls, path: Path, length: int, checksum: int) -> BirthLog | None:
        """Returns a log to how it stood at a checkpoint. Gives None, and changes nothing, if it never stood so."""
        if not path.is_file() or not 0 < length <= path.stat().st_size:
            return None
        with path.open("rb") as file, mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ) as content:
            if zlib.crc32(content) != checksum:
                return None
        os.truncate(path, length)
        log = cls(path)
        log._length, log._checksum = length, checksum
        return log

    def _sync(self) -> None:
        assert self.path is not None
        with self.path.open("ab") as file:
            os.fsync(file.fileno())

    def _write(self, **entry: Any) -> None:
        line = json.dumps(entry, separators=(",", ":"), check_circular=False).encode() + b"\n"
        if self._spool is not None:
            self._spool.seek(0, os.SEEK_END)
            self._spool.write(line)
        elif self.path is not None:
            with self.path.open("ab") as file:
                file.write(line)
            self._length, self._checksum = self._length + len(line), zlib.crc32(line, self._checksum)

    def _lines(self) -> Iterator[bytes]:
        if self.path is not None:
            with self.path.open("rb") as file:
                yield from file
        elif self._spool is not None:
            self._spool.seek(0)
            yield from iter(self._spool.readline, b"")  # not from the file, which an early exit would close

    def _entries(self, kind: str) -> Iterator[Any]:
        return (line[kind] for line in self._read(kind))

    def _read(self, *kinds: str) -> Iterator[dict[str, Any]]:
        opening = tuple(b'{"%s":' % kind.encode() for kind in kinds)
        for number, line in enumerate(self._lines(), 1):
            # A run that was killed may have left half a line at the end.
            if line.startswith(opening) and line.endswith(b"\n"):
                try:
                    yield json.loads(line)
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

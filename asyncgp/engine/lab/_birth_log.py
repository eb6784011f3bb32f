"""The birth log's file: lines of JSON. docs/reference/logs.md gives the format."""

from __future__ import annotations

import contextlib
import json
import logging
import mmap
import os
import tempfile
import threading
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

_LONGEST_IN_MEMORY, _BYTES_AT_A_TIME = 1 << 20, 1 << 16
_as_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class BirthLog:
    """Who was born of whom, and when each was scored and admitted. A run with `log=` has one as `result.log`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        """Opens a log that a run wrote to `path`."""
        self._begin(Path(path).absolute())
        self.settings  # noqa: B018 (refuses a file of another kind at once)

    def _begin(self, path: Path | None) -> None:
        self.path = path
        self._length = self._checksum = 0  # of what a run has given it
        self._unwritten = bytearray()  # the end of that, while the disk refuses it
        self._may_be_torn = False
        self._lock = threading.RLock()
        if path is None:
            self._spool = tempfile.SpooledTemporaryFile(_LONGEST_IN_MEMORY)  # noqa: SIM115
            weakref.finalize(self, self._spool.close)

    @classmethod
    def _new(cls, path: Path | None, content: bytes = b"") -> BirthLog:
        log = cls.__new__(cls)
        log._begin(path)
        if path is not None:
            path.touch(exist_ok=False)
        log._append(content)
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

    @contextlib.contextmanager
    def _opened(self, mode: str = "rb") -> Iterator[IO[bytes]]:
        """A temporary file has one position for the run and for all its readers, so they take turns."""
        if self.path is None:
            with self._lock:
                yield self._spool
        else:
            with self.path.open(mode) as file:
                yield file

    def _size(self) -> int:
        with self._opened() as file:
            return file.seek(0, os.SEEK_END)

    def _catch_up(self) -> None:
        """After a failure it starts from the same place again, and so covers any torn line."""
        with self._lock:
            with self._opened("r+b") as file:
                written = self._length - len(self._unwritten)
                if file.seek(0, os.SEEK_END) != written and not self._may_be_torn:
                    raise OSError("something else has changed it")
                self._may_be_torn = True
                file.seek(written)
                file.write(self._unwritten)
                file.flush()
            self._unwritten.clear()
            self._may_be_torn = False

    def _sync(self) -> None:
        self._catch_up()
        with self._opened("r+b") as file:
            os.fsync(file.fileno())

    def _append(self, content: bytes) -> None:
        with self._lock:
            was_behind = bool(self._unwritten)
            self._unwritten += content
            self._length, self._checksum = self._length + len(content), zlib.crc32(content, self._checksum)
            try:
                self._catch_up()
            except OSError as error:
                if not was_behind:
                    logging.getLogger("asyncgp").warning(
                        f"asyncgp cannot write {self!r}: {error.strerror or error}. "
                        "The run goes on, and holds the rest in memory until it can."
                    )

    def _write(self, **entry: Any) -> None:
        self._append(_as_json(entry).encode() + b"\n")

    def _lines(self, start: int = 0) -> Iterator[bytes]:
        """The whole lines that begin at `start` or after. A live run, or a killed one, may have left half of one."""
        position, is_cut = max(0, start - 1), start > 0
        while True:
            with self._opened() as file:
                file.seek(position)
                lines = file.readlines(_BYTES_AT_A_TIME)
            for line in lines:
                if not line.endswith(b"\n"):
                    return
                if not is_cut:
                    yield line
                position, is_cut = position + len(line), False
            if not lines:
                return

    def _entries(self, kind: str) -> Iterator[Any]:
        return (line[kind] for line in self._read(kind))

    def _read(self, *kinds: str, start: int = 0) -> Iterator[dict[str, Any]]:
        opening = tuple(b'{"%s":' % kind.encode() for kind in kinds)
        for number, line in enumerate(self._lines(start), 1):
            if line.startswith(opening):
                try:
                    yield json.loads(line)
                except ValueError as error:
                    where = "a line" if start else f"line {number}"
                    raise ValueError(f"{where} of the birth log {self.path} is damaged: {error}") from None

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

"""A file that only grows: lines of JSON, each behind its checksum."""

import json
import os
import zlib
from pathlib import Path
from typing import Any


def as_line(entry: Any) -> bytes:
    text = json.dumps(entry, separators=(",", ":"), check_circular=False).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


def read_lines(path: Path) -> tuple[list[Any], bytes]:
    """The entries up to the first line that is not whole, and whatever is left from there."""
    content, entries, start = path.read_bytes(), [], 0
    while end := content.find(b"\n", start) + 1:
        text = content[start + 9 : end - 1]
        if content[start : start + 9] != b"%08x " % zlib.crc32(text):
            break
        entries.append(json.loads(text))
        start = end
    return entries, content[start:]


class Appender:
    """Unbuffered, so a line outlives its process as soon as `add` returns, and the machine once `sync` has."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("ab", buffering=0)
        self._length = self._file.tell()

    def add(self, line: bytes) -> None:
        """If the disk fills, no part of the line stays to hide those that come later."""
        written = 0
        try:
            while written < len(line):
                written += self._file.write(line[written:])
        except OSError:
            self._file.truncate(self._length)
            raise
        self._length += written

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

"""The program that a worker process runs, and the messages that it exchanges.

It is sent a function, and then lists of arguments. It answers each with (value, error).
"""

import os
import pickle
import struct
import sys
import traceback
from collections.abc import Callable
from typing import Any, BinaryIO

from asyncgp._support._pickling import dumps

HEADER = struct.Struct("<Q")


def framed(message: Any, dumps: Callable[[Any], bytes] = dumps) -> bytes:
    content = dumps(message)
    return HEADER.pack(len(content)) + content


def _receive(source: BinaryIO) -> Any:
    header = source.read(HEADER.size)
    if not header:
        sys.exit()
    return pickle.loads(source.read(*HEADER.unpack(header)))


def portable(error: Exception) -> Exception:
    """Pickling drops the traceback, and not every exception survives it."""
    where = "In the worker process:\n" + "".join(traceback.format_exception(error))
    try:
        error = pickle.loads(dumps(error))
    except Exception:
        error = RuntimeError(repr(error))
    error.add_note(where)
    return error


def main() -> None:
    # The pipes move aside, so that the user's function can print and start programs of its own.
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def answer(step: Any, *arguments: Any) -> None:
        try:
            sink.write(framed((step(*arguments), None), pickle.dumps))
        except Exception as error:
            sink.write(framed((None, portable(error))))
        sys.stdout.flush()
        sink.flush()

    functions: list[Any] = []
    answer(lambda: functions.append(_receive(source)))
    while True:
        for arguments in _receive(source):
            answer(functions[0], *arguments)


if __name__ == "__main__":
    main()

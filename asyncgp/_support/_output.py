"""Output files, which appear whole or not at all."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from asyncgp._support._replacing import draft_beside, replacing

PathLike = str | os.PathLike[str]


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, must be written to and not replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


@contextlib.contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror or error}") from None


@contextlib.contextmanager
def open_output(path: PathLike) -> Iterator[TextIO]:
    """A draft that takes the file's place only if the block ends well."""
    with _naming(path):
        if _is_stream(Path(path)):
            with open(path, "w", encoding="utf-8", newline="") as stream:
                yield stream
            return
        final = Path(os.path.realpath(path))
        with replacing(final) as draft, draft.open("x", encoding="utf-8", newline="") as stream:
            if final.is_file():
                shutil.copymode(final, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuses now what would fail, or destroy an input, after the work is done."""
    taken = dict.fromkeys(inputs, "an input")
    for path in outputs:
        if path is None or _is_stream(path):
            continue
        for other, role in taken.items():
            if _same_file(path, other):
                raise ValueError(f"cannot write {path}: it is also {role}; choose another name")
        with _naming(path):
            if path.is_dir():
                raise IsADirectoryError("it is a folder")
            if path.exists() and not os.access(path, os.W_OK):
                raise PermissionError("it is read-only")
            draft = draft_beside(Path(os.path.realpath(path)))
            draft.touch()
            draft.unlink()
        taken[path] = "another output"

"""Files that survive a crash, and that one process owns at a time."""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import attrs

from asyncgp._support._replacing import replacing


class CheckpointError(ValueError):
    """A checkpoint cannot be used: it is damaged, newer, in use, of another run, or in the way of a fresh one."""


@contextlib.contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """A file may hold anything, so reading it may fail in any way."""
    try:
        yield
    except CheckpointError:
        raise
    except PermissionError as error:
        raise CheckpointError(f"cannot read the checkpoint {path}: {error.strerror}") from error
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise CheckpointError(f"{path} is damaged, or is not a checkpoint: {cause[:200]!r}") from error


def check_format(path: Path, header: Any, name: str, version: int) -> None:
    if header["format"] != name or type(header["version"]) is not int or header["version"] < 1:
        raise ValueError(f"its format is not {name}")
    if header["version"] > version:
        raise CheckpointError(
            f"{path} has format {header['version']}, but this asyncgp reads only up to {version}: upgrade to open it"
        )


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(f"{path.name}.{suffix}")


def sync_folder(folder: Path) -> None:
    with contextlib.suppress(OSError):  # not every system can
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def replace_whole(path: Path, write: Callable[[IO[bytes]], object]) -> None:
    """At any moment, and after any failure, `path` holds all of the old content or all of the new."""
    # One name, since the lock keeps other writers out. What a killed run left there is thus cleared by the next.
    with replacing(path, beside(path, "partial")) as draft, draft.open("xb") as file:
        write(file)
        file.flush()
        os.fsync(file.fileno())
    sync_folder(path.parent)


@attrs.frozen
class Place:
    """Where a run or a study is saved, and what to do about a file that is already there."""

    path: Path
    resume: bool
    overwrite: bool

    @classmethod
    def of(cls, checkpoint: Any, resume: bool, overwrite: bool) -> "Place | None":
        if resume and overwrite:
            raise ValueError("resume continues a checkpoint and overwrite discards it, so give only one")
        if checkpoint is None:
            if resume or overwrite:
                raise ValueError(f"{'resume' if resume else 'overwrite'} needs a checkpoint's path")
            return None
        if not isinstance(checkpoint, str | os.PathLike):
            raise TypeError(f"checkpoint must be a path, not {checkpoint!r}")
        # Resolved, so that two names for one file meet at one lock.
        path = Path(checkpoint).resolve()
        if path.exists() and not path.is_file():
            raise CheckpointError(f"a checkpoint is a plain file, but {path} is not")
        if not path.parent.is_dir():
            raise CheckpointError(f"cannot write the checkpoint {path}: there is no folder {path.parent}")
        return cls(path, bool(resume), bool(overwrite))

    @property
    def continues(self) -> bool:
        return self.resume and self.path.exists()

    def cannot_write(self, error: OSError) -> str:
        return f"cannot write the checkpoint {self.path}: {error.strerror or error}"

    @contextlib.contextmanager
    def owned(self) -> Iterator[None]:
        """The system frees the lock when its process dies, so a killed run leaves nothing to clear.

        It is SQLite's, because an `flock` would live on in any forked workers that outlast a killed run.
        """
        lock = beside(self.path, "lock")
        with contextlib.ExitStack() as stack:
            try:
                lock.touch()
                holder = stack.enter_context(contextlib.closing(sqlite3.connect(lock, timeout=0)))
                holder.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE")
            except OSError as error:
                raise CheckpointError(self.cannot_write(error)) from error
            except sqlite3.Error as error:
                if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                    raise CheckpointError(f"another run is using the checkpoint {self.path}") from None
                raise CheckpointError(f"cannot lock the checkpoint with {lock}: {error}") from error
            if self.path.exists() and not (self.resume or self.overwrite):
                raise CheckpointError(f"{self.path} already exists: resume it, overwrite it, or choose another path")
            yield

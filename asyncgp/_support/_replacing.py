"""Replacing a file in one step."""

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path


def draft_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.tmp")


@contextlib.contextmanager
def replacing(path: Path, draft: Path | None = None) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` only if the block ends well."""
    draft = draft or draft_beside(path)
    try:
        draft.unlink(missing_ok=True)
        yield draft
        draft.replace(path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()

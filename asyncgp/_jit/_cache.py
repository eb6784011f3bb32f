"""Keeps compiled kernels on disk.

numba's own cache watches only the file that defines a function, so a caller goes stale when a callee
in another file changes. It also refuses a folder that it can read but not write.
"""

import contextlib
import functools
import hashlib
import logging
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, compiler, serialize

from asyncgp._support._replacing import replacing

PACKAGE = Path(__file__).parents[1]
KERNEL_LAYERS = ("_jit", "trees", "population", "problems", "engine")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _with_checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).digest() + content


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@functools.cache
def source_digest(layer: str) -> str:
    """Covers every file that a kernel in `layer` may import: its own layer and those before it."""
    visible = KERNEL_LAYERS[: KERNEL_LAYERS.index(layer) + 1]
    files = [file for name in visible for file in (PACKAGE / name).rglob("*.py")]
    return _digest([file.read_bytes() for file in sorted(files)])


def _folders() -> list[Path]:
    this_install = f"asyncgp-{_digest(str(PACKAGE))}"
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR) / this_install]
    return [PACKAGE / "__pycache__", platformdirs.user_cache_path("asyncgp") / this_install]


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("asyncgp").warning(
        "asyncgp is compiling its kernels for this machine. This takes some seconds, and is kept for next time."
    )


class KernelCache(caching.NullCache):
    """One file for each function, signature and machine, so that racing processes cannot mix them up."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._layer = function.__module__.split(".")[1]

    def _current(self) -> str:
        return f"{self._name}-{source_digest(self._layer)}"

    def _file_name(self, signature: Any, codegen: Any) -> str:
        toolchain = (sys.version_info[:2], numba.__version__, numba.config.BOUNDSCHECK, codegen.magic_tuple())
        return f"{self._current()}-{_digest(str(signature), toolchain)}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._file_name(signature, context.codegen())
        for folder in _folders():
            with contextlib.suppress(OSError):
                saved = (folder / name).read_bytes()
                # Damaged machine code would load, and crash when it is run.
                if saved == _with_checksum(content := saved[_CHECKSUM_BYTES:]):
                    return compiler.CompileResult._rebuild(context, *pickle.loads(content))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        name = self._file_name(signature, compiled.codegen)
        content = _with_checksum(serialize.dumps(compiled._reduce()))
        for folder in _folders():
            with contextlib.suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with replacing(folder / name) as draft:
                    draft.write_bytes(content)
                for kept in folder.glob(f"{self._name}-*.kernel"):
                    if not kept.name.startswith(self._current()):
                        kept.unlink(missing_ok=True)
                return

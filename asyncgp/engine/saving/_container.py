"""A checkpoint's file: a zip of `state.json` and the arrays that it names.

docs/reference/checkpoint-format.md describes it.
"""

import io
import json
import math
import threading
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._columns import require
from asyncgp.engine.saving._files import check_format, refusing_damage

FORMAT = "asyncgp checkpoint"
VERSION = 2

_STATE, _ARRAY = "state.json", "$array"
# numpy reads headers with `ast`, which in some Pythons fails if two threads use it at once.
_PARSING = threading.Lock()

# Nested dicts and lists of plain values and arrays.
State = dict[str, Any]


def write_state(state: State, file: IO[bytes]) -> None:
    def store(value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: store(each, f"{name}/{key}") for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [store(each, f"{name}/{index}") for index, each in enumerate(value)]
        if not isinstance(value, np.ndarray):
            return value.item() if isinstance(value, np.generic) else value
        with archive.open(f"{name}.npy", "w", force_zip64=value.nbytes > 2**30) as member:
            np.lib.format.write_array(member, value, version=(1, 0), allow_pickle=False)
        return {_ARRAY: f"{name}.npy"}

    with zipfile.ZipFile(file, "w") as archive:
        plain = store({"format": FORMAT, "version": VERSION, **state}, "arrays")
        archive.writestr(_STATE, json.dumps(plain))


def _array_in(content: bytes) -> Array:
    """numpy's own reader would first allocate whatever shape the header claims."""
    stream = io.BytesIO(content)
    require(np.lib.format.read_magic(stream) == (1, 0), "an array has an unknown version")
    with _PARSING:
        shape, is_transposed, dtype = np.lib.format.read_array_header_1_0(stream)
    require(not dtype.hasobject, "an array holds Python objects")
    require(dtype.itemsize and shape and (all(shape) or not shape[0]), "an array has rows of nothing")
    require(math.prod(shape) * dtype.itemsize == len(content) - stream.tell(), "an array has the wrong length")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape, order="F" if is_transposed else "C")


def read_state(path: Path, *, with_arrays: bool = True) -> State:
    with refusing_damage(path), zipfile.ZipFile(path) as archive:
        # Nothing is compressed or read twice, so a file cannot ask for more memory than its own size.
        unread = {member.filename: member for member in archive.infolist()}
        require(all(each.compress_type == zipfile.ZIP_STORED for each in unread.values()), "it is compressed")
        require(sum(each.compress_size for each in unread.values()) <= path.stat().st_size, "its parts overlap")

        def load(value: dict[str, Any]) -> Any:
            return _array_in(archive.read(unread.pop(value[_ARRAY]))) if _ARRAY in value else value

        text = archive.read(unread.pop(_STATE))
        check_format(path, state := json.loads(text), FORMAT, VERSION)
        return dict(json.loads(text, object_hook=load) if with_arrays else state)

"""Arrays that have come from a file, and so may hold anything."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from asyncgp._jit._compile import Array


def require(holds: Any, what: str) -> None:
    if not np.all(holds):
        raise ValueError(what)


def count(value: Any, end: int = 2**62 + 1) -> int:
    require(type(value) is int and 0 <= value < end, "a count is out of range")
    return int(value)


def within(values: Any, lowest: Any, end: Any) -> Any:
    """`end` is left out."""
    return (values >= lowest) & (values < end)


def opaque(array: Array) -> Array:
    """A view that numpy copies whole. It copies records field by field, which is several times slower."""
    return array if array.dtype.hasobject else array.view(f"V{array.itemsize}")


def leading(rows: Array, lengths: Array) -> Array:
    """A mask for the first so many places of each row."""
    return np.arange(rows.shape[1]) < lengths[:, None]


def fill(target: Array, saved: Array, name: str) -> None:
    """Copies fields by name, so their order and width may change. One that `saved` lacks keeps its value."""
    require(saved.shape == target.shape, f"{name} has the shape {saved.shape}, not {target.shape}")
    if target.dtype.names:
        for field in saved.dtype.names or [""]:
            require(field in target.dtype.names, f"{name} has the unknown field {field!r}")
            fill(target[field], saved[field], f"{name}.{field}")
        return
    kinds = {saved.dtype.kind, target.dtype.kind}
    require(len(kinds) == 1 or kinds == {"i", "u"}, f"{name} has the type {saved.dtype}, not {target.dtype}")
    # Kernels do arithmetic on booleans, which goes wrong on any byte but 0 and 1.
    target[...] = saved.view(np.uint8) != 0 if kinds == {"b"} else saved
    require(not kinds & {"i", "u"} or target == saved, f"{name} is out of range")


def as_column(saved: Array, dtype: Any, name: str) -> Array:
    column = np.zeros(len(saved), dtype)
    fill(column, saved, name)
    return column


def pack_rows(rows: Array, lengths: Array) -> dict[str, Array]:
    """The first so many nodes of each row, one row after another."""
    return {"nodes": opaque(rows)[leading(rows, lengths)].view(rows.dtype), "lengths": lengths}


def unpack_rows(saved: dict[str, Array], rows: Array) -> Array:
    """Undoes `pack_rows`, into `rows`."""
    lengths, nodes = as_column(saved["lengths"], np.int64, "lengths"), saved["nodes"]
    require(len(lengths) == len(rows) and within(lengths, 0, rows.shape[1] + 1).all(), "a genome has a wrong length")
    require(lengths.sum() == len(nodes), "the genomes' lengths do not add up")
    nodes = nodes if nodes.dtype == rows.dtype else as_column(nodes, rows.dtype, "nodes")
    opaque(rows)[leading(rows, lengths)] = opaque(nodes)
    return rows


def joined(pieces: Sequence[bytes]) -> dict[str, Array]:
    return {"bytes": np.frombuffer(b"".join(pieces), np.uint8), "lengths": np.fromiter(map(len, pieces), np.int64)}


def parted(saved: dict[str, Array]) -> list[bytes]:
    """Undoes `joined`."""
    content, lengths = saved["bytes"].tobytes(), as_column(saved["lengths"], np.int64, "lengths").tolist()
    require(min(lengths, default=0) >= 0 and sum(lengths) == len(content), "the lengths do not add up")
    ends = np.cumsum(lengths).tolist()
    return [content[end - length : end] for length, end in zip(lengths, ends, strict=True)]

"""Users' arrays and data frames, as float64 with names."""

import collections
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import MAX_COLUMNS


def checked_names(names: Iterable[Any]) -> tuple[str, ...]:
    if isinstance(names, str):
        raise TypeError(f"variables must be a list of names, not the one string {names!r}")
    result = tuple(map(str, names))
    if len(result) > MAX_COLUMNS:
        raise ValueError(f"there must be at most {MAX_COLUMNS:,} variables, not {len(result):,}")
    if len(set(result)) < len(result):
        name, count = next((name, count) for name, count in collections.Counter(result).items() if count > 1)
        raise ValueError(f"each variable needs its own name, but {name!r} is used {count} times")
    return result


def default_names(count: int) -> tuple[str, ...]:
    return checked_names(f"x{column}" for column in range(count))


class _Columns(Mapping[str, Any]):
    """Fetches a column only when asked, since that is slow and a formula reads few of a wide frame's."""

    def __init__(self, table: Any, labels: list[Any]) -> None:
        self._table, self._labels = table, dict(zip(checked_names(labels), labels, strict=True))

    def __getitem__(self, name: str) -> Any:
        column = self._table[self._labels[name]]
        # numpy takes several times as long to find the array in a pandas Series.
        return values if isinstance(values := getattr(column, "values", None), np.ndarray) else column

    def __contains__(self, name: object) -> bool:
        return name in self._labels

    def __iter__(self) -> Iterator[str]:
        return iter(self._labels)

    def __len__(self) -> int:
        return len(self._labels)


def named_columns(table: Any) -> Mapping[str, Any] | None:
    """The columns of a data frame or a dict. None for an array, or a frame whose columns are just numbered."""
    if not isinstance(table, Mapping) and not hasattr(table, "columns"):
        return None
    labels = table if isinstance(table, Mapping) else table.columns
    labels = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    if labels == list(range(len(labels))) and not isinstance(table, Mapping):
        return None
    return _Columns(table, labels)


def as_numbers(what: str, values: Any) -> Array:
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values
    try:
        array = np.asanyarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"its type is {array.dtype}")
        return np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{what} must hold only real numbers: {error}") from None


def as_column(what: str, values: Any) -> Array:
    array = as_numbers(what, values)
    if array.ndim == 0 or array.size != len(array):
        raise ValueError(f"{what} must hold one number for each row, but its shape is {array.shape}")
    return array.reshape(-1)


def as_columns(columns: Mapping[str, Any]) -> list[Array]:
    arrays = {name: as_column(f"column {name!r}", values) for name, values in columns.items()}
    lengths = {name: len(array) for name, array in arrays.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"all columns must have the same length, not {lengths}")
    return list(arrays.values())


def stack_columns(columns: Mapping[str, Any]) -> Array:
    return np.stack(as_columns(columns)).T if columns else np.zeros((0, 0))


def as_rows(table: Any) -> Array:
    """Rows by columns. A flat array is one column."""
    array = as_numbers("X", table)
    if array.ndim not in (1, 2):
        raise ValueError(f"X must be rows by columns, but its shape is {array.shape}")
    return array[:, np.newaxis] if array.ndim == 1 else array

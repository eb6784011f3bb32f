"""How large a table may be."""

MOST_BYTES = 2_000_000_000
MOST_ROWS = 20_000_000
MOST_COLUMNS = 10_000
MOST_CELLS = 200_000_000


def _check(count: int, most: int, what: str) -> None:
    if count > most:
        raise ValueError(f"a table may have at most {most:,} {what}, but this one has {count:,}")


def check_bytes(count: int) -> None:
    _check(count, MOST_BYTES, "bytes")


def check_shape(rows: int, columns: int) -> None:
    _check(rows, MOST_ROWS, "rows")
    _check(columns, MOST_COLUMNS, "columns")
    _check(rows * columns, MOST_CELLS, "cells")

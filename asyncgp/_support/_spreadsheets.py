"""Cells' addresses."""


def _letters(position: int) -> str:
    return (_letters(position // 26 - 1) if position >= 26 else "") + chr(ord("A") + position % 26)


def first_cell(position: int, row: int = 2) -> str:
    """Of the column at this position from 0. By default it lies below a header."""
    return f"{_letters(position)}{row}"

"""Pieces of messages."""

from collections.abc import Iterable


def printable(text: str) -> str:
    """With control characters spelled out, so that a name cannot steer a terminal or end a comment."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each == "\N{NO-BREAK SPACE}" else repr(each)[1:-1] for each in text)


def shortened(text: str, most: int = 40) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], most: int = 8) -> str:
    every = list(items)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")


def quoted(names: Iterable[str], most: int = 8) -> str:
    return listed((repr(shortened(name)) for name in names), most)

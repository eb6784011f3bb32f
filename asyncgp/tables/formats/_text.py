"""A text file's lines. A large file is split or copied only if something needs that."""

import functools
import io
import re
from pathlib import Path

from asyncgp.tables._limits import MOST_COLUMNS
from asyncgp.tables.formats._layout import HEAD_ROWS

_LONGEST_LINE = 100 * MOST_COLUMNS
# "#12" and "#N/A" are cells. A line with one quotation mark may end a cell that began further up.
_COMMENT = re.compile(r'^(?:#+(?:[ \t][^"\n]*(?:"[^"\n]*"[^"\n]*)*)?|```\w*)$', re.MULTILINE)
_EXCEL_HINT = re.compile(r'"?sep=(.)"?$', re.MULTILINE)


def _decoded(path: Path, encoding: str) -> str:
    try:
        text = path.read_text(encoding).removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"--encoding must be one such as cp1252 or utf-16, not {encoding!r}") from None
    except UnicodeError:
        raise ValueError(
            f"it is not {encoding} text; save it as UTF-8, or name its encoding, such as --encoding cp1252 or utf-16"
        ) from None
    if (position := text.find("\0")) >= 0:
        line = text.count("\n", 0, position) + 1
        raise ValueError(f"line {line} holds a NUL character, so it is damaged, or needs another --encoding")
    return text


def _first_lines(text: str) -> list[str]:
    *lines, rest = text[: 3 * _LONGEST_LINE].split("\n", HEAD_ROWS)
    if len(lines) < HEAD_ROWS and (len(text) <= 3 * _LONGEST_LINE or not lines):
        lines.append(rest)
    if max(map(len, lines)) > _LONGEST_LINE:
        raise ValueError(f"a line may have at most {_LONGEST_LINE:,} characters")
    return lines


class _Stretch(io.TextIOBase):
    """Part of a text as a file. Copying all of it would take as long as parsing it."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self._text, self._position, self._end = text, start, end

    def read(self, size: int | None = -1, /) -> str:
        start = self._position
        self._position = self._end if size is None or size < 0 else min(self._end, start + size)
        return self._text[start : self._position]


class Text:
    """Comments are blanked, so every line keeps its number."""

    def __init__(self, path: Path, encoding: str) -> None:
        text = _decoded(path, encoding)
        self.head_with_comments, self.hinted_separator, self.comments = _first_lines(text), None, 0
        if hint := _EXCEL_HINT.match(text):
            self.hinted_separator, text = hint[1], text[hint.end() :]
        if "#" in text or "`" in text:
            text, self.comments = _COMMENT.subn("", text)
        self._text, self._end, self.head = text, len(text), _first_lines(text)
        while text.endswith("\n", 0, self._end):
            self._end -= 1
        self.line_count = text.count("\n", 0, self._end) + 1

    @functools.cached_property
    def lines(self) -> list[str]:
        return self._text.split("\n")

    def _end_without_last(self, lines: int) -> int:
        position = self._end
        for _ in range(lines):
            position = self._text.rfind("\n", 0, position)
        return position

    def tail(self, lines: int) -> list[str]:
        return self._text[self._end_without_last(min(lines, self.line_count)) + 1 : self._end].split("\n")

    def part(self, lines: range) -> io.TextIOBase:
        """Just these lines, which begin in the head."""
        start = sum(len(line) + 1 for line in self.head[: lines.start - 1])
        return _Stretch(self._text, start, self._end_without_last(self.line_count - lines[-1]) + 1)

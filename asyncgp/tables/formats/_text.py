"""A text file's lines. A large file is held in memory only if something needs that."""

import functools
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from asyncgp.tables._limits import MOST_COLUMNS
from asyncgp.tables.formats._layout import HEAD_ROWS, TAIL_ROWS

_LONGEST_LINE = 100 * MOST_COLUMNS
_PIECE = 250_000  # characters: few enough to stay in the cache while they are searched
_LARGE_BYTES = 4_000_000
# "#12" and "#N/A" are cells. A line with one quotation mark may end a cell that began further up.
_COMMENT = re.compile(r'\n(?:#+(?:[ \t][^"\n]*(?:"[^"\n]*"[^"\n]*)*)?|```\w*)$', re.MULTILINE)
_EXCEL_HINT = re.compile(r'"?sep=(.)"?$', re.MULTILINE)


def _line_ends(text: str) -> int:
    """Several times as quick as `str.count`."""
    return int(np.count_nonzero(np.frombuffer(text.encode(errors="replace"), np.uint8) == ord("\n")))


def _without_comments(text: str) -> tuple[str, int]:
    """Also gives their count."""
    if "#" not in text and "`" not in text:
        return text, 0
    blanked, count = _COMMENT.subn("\n", "\n" + text)
    return blanked[1:], count


def _first_lines(text: str) -> list[str]:
    *lines, rest = text[: 3 * _LONGEST_LINE].split("\n", HEAD_ROWS)
    if len(lines) < HEAD_ROWS and (len(text) <= 3 * _LONGEST_LINE or not lines):
        lines.append(rest)
    if max(map(len, lines)) > _LONGEST_LINE:
        raise ValueError(f"a line may have at most {_LONGEST_LINE:,} characters")
    return lines


class _Stream(io.TextIOBase):
    """Pieces of text as a file."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces, self._rest = filter(None, pieces), ""

    def read(self, size: int | None = -1, /) -> str:
        if size is None or size < 0:
            text, self._rest = self._rest + "".join(self._pieces), ""
        else:
            piece = self._rest or next(self._pieces, "")
            text, self._rest = piece[:size], piece[size:]
        return text


class Text:
    """A file's two ends, and what one pass found between them. Comments are blanked, so lines keep their numbers."""

    def __init__(self, path: Path, encoding: str) -> None:
        self._path, self.encoding = path, encoding
        self._newlines: object = None  # how its lines end, once they are all read
        # A pipe, which can be read only once, has no size.
        self._kept = None if path.stat().st_size > _LARGE_BYTES else list(self._decoded())
        start, self.comments, self._line_ends, self._last_with_space = "", 0, 0, 0
        ending: list[str] = []
        for raw in self._kept or self._decoded():
            if (position := raw.find("\0")) >= 0:
                line = self._line_ends + raw.count("\n", 0, position) + 1
                raise ValueError(f"line {line} holds a NUL character, so it is damaged, or needs another --encoding")
            if self._line_ends < HEAD_ROWS and len(start) <= 3 * _LONGEST_LINE:
                start += raw
            piece, comments = _without_comments(raw)
            self.comments, line_ends = self.comments + comments, _line_ends(piece)
            if (position := piece.rfind(" ")) >= 0:
                self._last_with_space = self._line_ends + line_ends - _line_ends(piece[position:]) + 1
            self._line_ends += line_ends
            if line_ends > TAIL_ROWS and not piece.endswith("\n\n"):
                ending.clear()
            ending.append(piece)

        self.head_with_comments, self.head = _first_lines(start), _first_lines(_without_comments(start)[0])
        self.hinted_separator = None
        if hint := _EXCEL_HINT.match(start):
            self.hinted_separator, self.head[0] = hint[1], ""
        end = "".join(ending)
        filled = end.rstrip("\n")
        self.tail = filled.rsplit("\n", TAIL_ROWS)[-TAIL_ROWS:]
        self.line_count = self._line_ends - (len(end) - len(filled)) + 1

    def _decoded(self) -> Iterator[str]:
        """In pieces of whole lines."""
        try:
            with self._path.open(encoding=self.encoding) as file:
                yield (file.read(_PIECE) + file.readline()).removeprefix("\ufeff")
                while piece := file.read(_PIECE) + file.readline():
                    yield piece
                self._newlines = file.newlines
        except LookupError:
            raise ValueError(f"--encoding must be one such as cp1252 or utf-16, not {self.encoding!r}") from None
        except UnicodeError:
            raise ValueError(
                f"it is not {self.encoding} text; save it as UTF-8, or name its encoding, "
                "such as --encoding cp1252 or utf-16"
            ) from None

    def _pieces(self) -> Iterator[str]:
        return (_without_comments(raw)[0] for raw in self._kept or self._decoded())

    @functools.cached_property
    def lines(self) -> list[str]:
        return "".join(self._pieces()).split("\n")

    def has_spaces(self, lines: range) -> bool:
        """In these lines, or below them."""
        return self._last_with_space >= lines.start

    def _pieces_of(self, lines: range) -> Iterator[str]:
        first = 1
        for piece in self._pieces():
            after = first + _line_ends(piece)
            if first in lines and after in lines:
                yield piece
            elif first < lines.stop:
                yield "".join(io.StringIO(piece).readlines()[max(lines.start - first, 0) : lines.stop - first])
            first = after

    def part(self, lines: range) -> io.TextIOBase:
        return _Stream(self._pieces_of(lines))

    def path_for(self, lines: range) -> Path | None:
        """That of a large file in which a parser finds just these lines, once it has skipped those above them."""
        above = self.head_with_comments[: lines.start - 1]
        is_plain = (
            self._kept is None
            and self._newlines in ("\n", "\r\n")
            and lines[-1] >= max(self.line_count, self._line_ends)
            and self.comments == _without_comments("\n".join(above))[1]
            and not any('"' in line for line in above[:-1])
        )
        return self._path.absolute() if is_plain else None

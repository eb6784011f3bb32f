"""A large text file is read in pieces, or by its path. Neither may change what it holds."""

import os
import threading

import numpy as np
import pandas as pd
import pytest

import asyncgp as gp
from asyncgp.tables.formats import _text

ROWS = "".join(f"{row * 7 % 11},town é{row % 3},{row / 8}\n" for row in range(600))
PLAIN = "count,town,size\n" + ROWS
FILES = {
    "plain": PLAIN,
    "no header": ROWS,
    "no last line break": PLAIN[:-1],
    "blank lines at the end": PLAIN + "\n" * 40,
    "a blank line inside": PLAIN + "\n" + ROWS,
    "a title": "Towns\n\n" + PLAIN,
    "a title that opens a quotation": '"Towns\nof the north"\n' + PLAIN,
    "a separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "comments above": "# measured\n# count,town,size\n" + ROWS,
    "a comment far down": PLAIN + "# again\n" + ROWS,
    "a footnote": PLAIN + "Source: a census\n",
    "a line break in a cell": PLAIN + '1,"two\nlines",2\n' + ROWS,
    "spaces only far down": (PLAIN + "@" + ROWS).replace(" ", "").replace("@", '1, "a,b", ?\n'),
    "a byte order mark": "\ufeff" + ROWS,
}


def make_every_file_large(monkeypatch):
    monkeypatch.setattr(_text, "_LARGE_BYTES", 0)
    monkeypatch.setattr(_text, "_PIECE", 700)


@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8"), ("\r", "utf-8"), ("\r\n", "utf-16")]
)
@pytest.mark.parametrize("name", FILES)
def test_a_large_file_is_read_as_a_small_one_is(read, monkeypatch, name, newline, encoding):
    content = FILES[name].replace("\n", newline).encode(encoding)
    small = read(content, encoding=encoding)
    make_every_file_large(monkeypatch)
    large = read(content, encoding=encoding)
    pd.testing.assert_frame_equal(large.cells, small.cells)
    assert (large.notes, large.addresses) == (small.notes, small.addresses)
    assert large.cells.iloc[-1, [0, 2]].tolist() == [599 * 7 % 11, 599 / 8]


def test_a_file_of_several_megabytes_keeps_every_bit(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60_000, 5))).add_prefix("x").assign(code="007 a")
    frame.to_csv(tmp_path / "table.csv", index=False)
    cells = gp.read_table(tmp_path / "table.csv").cells
    assert cells.to_numpy().tolist() == frame.to_numpy().tolist()
    assert (cells.index[0], cells.index[-1]) == (2, 60_001)


@pytest.mark.parametrize(
    ("row", "cause"),
    [(b"1,\0,2\n", "line 602 holds a NUL"), (b"1,\xe9,2\n", "not utf-8"), (b"1,a,2,3\n", "line 602 has 4 cells")],
)
def test_damage_far_down_a_large_file_is_named(read, monkeypatch, row, cause):
    make_every_file_large(monkeypatch)
    with pytest.raises(ValueError, match=cause):
        read(PLAIN.encode() + row + ROWS.encode())


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes")
def test_a_pipe_is_read_only_once(tmp_path, monkeypatch):
    make_every_file_large(monkeypatch)
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[PLAIN.encode()], daemon=True).start()
    assert len(gp.read_table(pipe)) == 600

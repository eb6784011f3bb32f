from typing import NamedTuple

import pytest

from asyncgp.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `asyncgp` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: Outcome(main(list(map(str, arguments))), *capsys.readouterr())

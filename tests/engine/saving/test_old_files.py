"""Stored files open whole and continue. Where they then lead is the search's business, which may change."""

import json
import shutil
from pathlib import Path

import pytest

import asyncgp as gp
from asyncgp.engine.saving._container import VERSION
from tests.engine.saving.samples import PROBLEMS, STOP, X, Y, design, summary


@pytest.fixture(params=range(1, VERSION + 1))
def folder(request, tmp_path):
    return shutil.copytree(Path(__file__).with_name(f"format-{request.param}"), tmp_path / "copy")


def held(folder, name):
    return json.loads((folder / "held.json").read_text())[name]


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_run(name, folder):
    options = {"checkpoint": folder / f"{name}.checkpoint", "resume": True}
    opened = gp.run(PROBLEMS[name], stop=STOP, **options)
    assert summary(opened) == held(folder, name)
    longer = gp.run(PROBLEMS[name], stop=gp.Stop(matings=400), **options)
    assert longer.matings == 400
    assert longer.history[: len(opened.history)] == opened.history
    assert longer.front[-1].loss <= opened.front[-1].loss
    for formula in [*opened.front, *longer.front] if name != "words" else ():
        assert formula.loss == pytest.approx(((formula.predict(X) - Y) ** 2).mean())


def test_a_study(folder):
    """A run that was done again would not take the very same time."""
    runs = design(3).run(workers=1, progress=False, checkpoint=folder / "study", resume=True).runs
    assert (len(runs), runs["seconds"].tolist()[:2]) == (3, held(folder, "study"))

"""Stored files open whole and continue. Where they then lead is the search's business, which may change."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import asyncgp as gp
from asyncgp.engine.saving._container import VERSION
from tests.engine.saving.samples import CRASH_AT, LOGGED, MORE_PROBLEMS, ORDERS, PROBLEMS, STOP, X, Y, design, summary
from tests.engine.saving.subjects import word_loss, words


@pytest.fixture(params=range(1, VERSION + Path(__file__).with_name(f"format-{VERSION}").exists()))
def folder(request, tmp_path):
    """The present format has samples only once it is released."""
    copy = shutil.copytree(Path(__file__).with_name(f"format-{request.param}"), tmp_path / "copy")
    shutil.unpack_archive(copy / "more.zip", copy)
    return copy


def held(folder, name):
    return json.loads((folder / "held.json").read_text())[name]


@pytest.mark.parametrize("name", PROBLEMS | MORE_PROBLEMS)
def test_a_run(name, folder):
    options = {"checkpoint": folder / f"{name}.checkpoint", "resume": True}
    problem = (PROBLEMS | MORE_PROBLEMS)[name]
    opened = gp.run(problem, stop=STOP, **options)
    assert summary(opened) == held(folder, name)
    longer = gp.run(problem, stop=gp.Stop(matings=400), **options)
    assert longer.matings == 400
    assert longer.history[: len(opened.history)] == opened.history or name == "classes"  # whose rounds are woven
    assert longer.front[-1].loss <= opened.front[-1].loss or name == "noisy"
    for formula in [*opened.front, *longer.front] if name in ("models", "trees") else ():
        assert formula.loss == pytest.approx(((formula.predict(X) - Y) ** 2).mean())


def test_members_that_were_ranked_on_an_own_loss_can_still_be_displaced(tmp_path):
    path = shutil.copy(Path(__file__).with_name("format-1") / "own-loss.checkpoint", tmp_path)
    x = np.linspace(1, 3, 20)
    problem = gp.Regression(x, 10 * x * x + np.sin(9 * x), loss=lambda p, t: (p - t) ** 2 - 1000)
    opened, longer = (gp.run(problem, stop=gp.Stop(matings=each), checkpoint=path, resume=True) for each in (20, 4000))
    assert [str(each) for each in opened.front] == ["43.7", "10*x0**2"]
    assert longer.history[-1].median_loss < opened.history[-1].median_loss - 0.1


@pytest.mark.parametrize("order", ORDERS)
def test_a_journal_spares_the_scorings_before_a_crash(order, folder):
    calls, name = [], f"crashed-{order}"
    problem = words(lambda word: calls.append(word) or word_loss(word))
    resumed = gp.run(problem, stop=STOP, checkpoint=folder / name, resume=True)
    assert resumed.matings == STOP.matings
    assert order == "arrival" or summary(resumed) == held(folder, name)
    after_crash = len(calls)
    (folder / name).unlink()
    shutil.unpack_archive(folder / "more.zip", folder)
    (folder / f"{name}.journal").unlink()
    gp.run(problem, stop=STOP, checkpoint=folder / name, resume=True)
    assert len(calls) - 2 * after_crash == pytest.approx(CRASH_AT, abs=3)


@pytest.mark.parametrize("name", LOGGED)
def test_a_birth_log(name, folder):
    (problem, plan, _), log = LOGGED[name], gp.BirthLog(folder / f"{name}.jsonl")
    assert summary(gp.replay(problem, plan, log)) == held(folder, name)
    assert log.births().query("origin == 'mate'").admitted.count() == STOP.matings
    assert len(list(log.rounds())) == held(folder, name)["rounds"]


def test_a_study(folder):
    """A run that was done again would not take the very same time."""
    runs = design(3).run(workers=1, progress=False, checkpoint=folder / "study", resume=True).runs
    assert (len(runs), runs["seconds"].tolist()[:2]) == (3, held(folder, "study"))


@pytest.mark.parametrize("name", ["models", "trees", "formulas"])
def test_an_own_primitive_is_not_taken_for_a_newer_built_in_one(name, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1") / "own-primitive.zip", tmp_path)
    settings = {"primitives": ["add", "mul", gp.Primitive(lambda x: x + x + 1, name="odd")], "max_size": 9}
    y = 2 * X[:, 0] * X[:, 1] + 1
    if name == "formulas":
        problem = gp.Objective(lambda f: float(((f.predict(X) - y) ** 2).mean()), ["x0", "x1"], cache=True, **settings)
    else:
        problem = gp.Regression(X, y, classic=name == "trees", **settings)
    longer = gp.run(problem, stop=gp.Stop(matings=60), checkpoint=tmp_path / name, resume=True)
    assert (str(longer.best), longer.best.loss) == ("odd(x0*x1)", 0)

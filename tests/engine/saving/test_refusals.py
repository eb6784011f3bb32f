"""Checkpoints that must not be used or lost, and a disk that fills."""

import json
import resource
import subprocess
import sys

import numpy as np
import pytest

import asyncgp as gp
from tests.doors import read_rounds, until
from tests.engine.saving.subjects import PROBLEMS, WORDS, X, Y, members, rewrite, table, word_loss

PLAN, STOP = gp.SteadyState(capacity=12), gp.Stop(rounds=2)


@pytest.fixture
def path(tmp_path):
    gp.run(table(), PLAN, stop=STOP, seed=1, checkpoint=tmp_path / "run")
    return tmp_path / "run"


def assert_refused(path, message, problem=None, plan=PLAN, **options):
    before = path.read_bytes()
    with pytest.raises(gp.CheckpointError, match=message):
        gp.run(problem or table(), plan, **{"stop": STOP, "checkpoint": path, "resume": True, **options})
    assert path.read_bytes() == before


def test_a_fresh_run_overwrites_only_if_asked(path):
    assert_refused(path, "already exists", resume=False)
    gp.run(table(), PLAN, stop=STOP, seed=2, checkpoint=path, overwrite=True)
    assert gp.run(table(), stop=STOP, checkpoint=path, resume=True).seed == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"problem": table(X, np.append(Y[:-1], np.nextafter(Y[-1], 9)))}, "other data"),
        ({"problem": table(X[:, ::-1])}, "other data"),
        ({"problem": table(max_size=16)}, "other settings: problem.max_size was 15, and is now 16"),
        ({"problem": table(classic=True)}, "classic"),
        ({"problem": table(primitives=["add", "mul"])}, "primitives"),
        ({"problem": table(breeding=gp.Breeding(inner_bias=0.5))}, "inner_bias"),
        ({"problem": PROBLEMS["bits"]()}, "'Regression', and is now 'Objective'"),
        ({"plan": gp.SteadyState(capacity=14)}, "plan.capacity was 12, and is now 14"),
        ({"plan": gp.SteadyState(capacity=12, actors=5)}, "plan.actors"),
        ({"plan": gp.Generational(capacity=12)}, "'SteadyState', and is now 'Generational'"),
        ({"seed": 2}, "seed was 1, and is now 2"),
    ],
)
def test_another_run_is_refused_by_name(path, change, message):
    assert_refused(path, message, **change)


def test_a_primitive_is_known_by_its_answers(tmp_path):
    def problem(function):
        return gp.Objective(lambda _: 0.0, ["x"], primitives=["add", gp.Primitive(function, name="own")])

    gp.run(problem(lambda x: 2 * x), PLAN, stop=STOP, checkpoint=tmp_path / "run")
    assert (
        gp.run(problem(lambda x: x + x), stop=gp.Stop(rounds=3), checkpoint=tmp_path / "run", resume=True).rounds == 3
    )
    assert_refused(tmp_path / "run", "primitives", problem(lambda x: 3 * x))


def test_a_newer_format_is_refused(path):
    parts = members(path)
    parts["state.json"] = {"format": "asyncgp checkpoint", "version": 99}
    rewrite(path, parts)
    assert_refused(path, "has format 99.*upgrade")


@pytest.mark.parametrize("content", [b"", b"x,y\n1,2\n", b"PK\x05\x06" + bytes(18)])
def test_another_kind_of_file_is_refused(path, content):
    path.write_bytes(content)
    assert_refused(path, "damaged, or is not a checkpoint")


async def test_two_runs_cannot_share_a_checkpoint(path, tmp_path):
    (tmp_path / "link").symlink_to(path)
    claim = f"import asyncgp as gp; gp.run(gp.Regression([1, 2], [3, 4]), checkpoint={str(path)!r}, overwrite=True)"
    async with gp.open_run(table(), PLAN, checkpoint=path, resume=True) as run:
        await read_rounds(run, 1)
        run.pause()
        for options in ({"checkpoint": path, "resume": True}, {"checkpoint": tmp_path / "link", "overwrite": True}):
            with pytest.raises(gp.CheckpointError, match="another run is using"):
                await gp.evolve(table(), PLAN, stop=STOP, **options)
        assert b"another run is using" in subprocess.run([sys.executable, "-c", claim], capture_output=True).stderr
    await gp.evolve(table(), PLAN, stop=STOP, checkpoint=path, resume=True)


@pytest.fixture
def disk():
    """Makes the system refuse to let any file grow past so many bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    yield lambda room: resource.setrlimit(resource.RLIMIT_FSIZE, (room or limits[0], limits[1]))
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_keeps_the_last_good_checkpoint_and_says_so(path, disk, caplog):
    options = {"stop": gp.Stop(rounds=9), "checkpoint": path, "resume": True}
    result = gp.run(table(), PLAN, on_round=lambda _: disk(15_000), **options)
    disk(None)
    assert "cannot write" in result.checkpoint_error
    assert "The last good one stays" in caplog.text
    assert "The end of the run is not saved" in caplog.text
    assert sorted(file.name for file in path.parent.iterdir()) == ["run", "run.lock"]
    assert members(path)["state.json"]["run"]["ledger"]["rounds"] == 2
    again = gp.run(table(), PLAN, **options)
    assert (again, again.checkpoint_error) == (result, None)


async def test_saving_takes_up_again_when_there_is_room(path, disk):
    async with gp.open_run(table(), PLAN, checkpoint=path, resume=True, checkpoint_every=0.005) as run:
        await read_rounds(run, 1)
        disk(15_000)
        await until(lambda: run.result.checkpoint_error)
        disk(None)
        await until(lambda: not run.result.checkpoint_error)


def test_a_disk_that_is_full_from_the_start_is_an_error_before_the_search(tmp_path, disk):
    calls = []
    problem = gp.Objective(lambda _: calls.append(1) or 0.0, ["x"])
    disk(15_000)
    with pytest.raises(gp.CheckpointError, match="cannot write"):
        gp.run(problem, PLAN, stop=STOP, checkpoint=tmp_path / "run")
    disk(None)  # before pytest reports, since its own output may be a long file
    assert (calls, (tmp_path / "run").exists()) == ([], False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"checkpoint": "missing/run"}, "there is no folder"),
        ({"checkpoint": ".", "overwrite": True}, "plain file"),
        ({"checkpoint": True}, "must be a path"),
        ({"resume": True}, "resume needs a checkpoint"),
        ({"checkpoint_every": 1}, "needs a checkpoint"),
        ({"checkpoint": "run", "checkpoint_every": 0}, "at least"),
        ({"checkpoint": "run", "resume": True, "overwrite": True}, "only one"),
        ({"checkpoint": "run", "log": "run"}, "checkpoint's own files"),
        ({"checkpoint": "run", "clock": gp.SimulatedClock.constant()}, "simulated clock"),
    ],
)
def test_bad_options(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises((TypeError, ValueError), match=message):
        gp.run(table(), PLAN, stop=STOP, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("coding", "message"),
    [
        ({}, "needs encode= and decode="),
        ({"encode": json.dumps}, "both encode and decode"),
        ({"encode": lambda word: word, "decode": json.loads}, "must return bytes or text"),
        ({"encode": json.dumps, "decode": lambda text: text}, "decode must undo encode"),
    ],
)
def test_a_genome_that_cannot_be_saved_is_refused_at_once(coding, message, tmp_path):
    with pytest.raises((TypeError, ValueError), match=message):
        gp.run(gp.Objective(word_loss, genome=gp.Genome(**WORDS, **coding)), PLAN, checkpoint=tmp_path / "run")

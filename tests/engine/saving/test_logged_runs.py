"""A run with both a checkpoint and a birth log."""

import shutil

import pytest

import asyncgp as gp
from tests.engine.saving.subjects import PROBLEMS, in_full, pairs, plans, words
from tests.engine.saving.test_journal import STOP, Simulator


def by_population(log):
    """Ids depend on how the populations' turns were woven, which a sitting's end changes."""
    births = log.births()
    lineage = births.assign(mothers_loss=births.mother.map(births.loss)).sort_values("population", kind="stable")
    return lineage[["population", "origin", "operator", "mothers_loss", "size", "loss", "lag"]].reset_index(drop=True)


@pytest.mark.parametrize("order", ["birth", "arrival"])
@pytest.mark.parametrize(("name", "plan"), pairs(["classic table", "bits", "noisy vectors", "front", "niches"])[::2])
def test_one_log_covers_every_sitting_and_replays(name, plan, order, tmp_path):
    problem, plan = PROBLEMS[name](), plans(order)[plan]
    for matings in (17, 60, 60, 130):
        stop = gp.Stop(matings=matings)
        result = gp.run(problem, plan, stop=stop, seed=1, log=True, checkpoint=tmp_path / "run", resume=True)
    births = result.log.births()
    assert births.index.tolist() == list(range(len(births)))
    assert births.query("origin == 'mate'").lag.count() == 130
    assert in_full(gp.replay(problem, plan, tmp_path / "run.births")) == in_full(result)
    if order == "birth":
        unbroken = gp.run(problem, plan, stop=stop, seed=1, log=True).log
        assert by_population(result.log).equals(by_population(unbroken))
        assert births.loss[result.log.ending["best"]] == unbroken.births().loss[unbroken.ending["best"]]


@pytest.mark.parametrize("every", [1000, 0.001])
@pytest.mark.parametrize("order", ["birth", "arrival"])
@pytest.mark.parametrize("plan", ["sweet", "generations", "islands"])
def test_the_log_survives_a_crash(plan, order, every, tmp_path):
    plan, first, second = plans(order)[plan], Simulator(tmp_path, crash_at=100), Simulator()
    gp.run(first.problem, plan, stop=STOP, log=tmp_path / "log", checkpoint=tmp_path / "run", checkpoint_every=every)
    resumed = gp.run(second.problem, stop=STOP, log=tmp_path / "log", checkpoint=tmp_path / "crashed", resume=True)
    assert resumed.log.births().finish.count() == len(first.before_crash) + len(second.finished)
    assert gp.replay(second.problem, plan, resumed.log) == resumed


def test_no_other_file_is_taken_for_the_log(tmp_path):
    options = {"plan": plans("birth")["sweet"], "stop": STOP, "checkpoint": tmp_path / "run", "resume": True}
    gp.run(words(), log=tmp_path / "log", **options)
    other = shutil.copy(tmp_path / "log", tmp_path / "other")
    other.write_bytes(content := other.read_bytes().replace(b"mate", b"meat", 1))
    for path in (other, tmp_path / "missing"):
        with pytest.raises(gp.CheckpointError, match="is not the birth log"):
            gp.run(words(), log=path, **options)
    assert other.read_bytes() == content
    gp.run(words(), log=False, **options)
    with pytest.raises(gp.CheckpointError, match="kept no birth log"):
        gp.run(words(), log=tmp_path / "log", **options)


def test_overwriting_a_checkpoint_starts_its_own_log_again(tmp_path):
    for seed in (1, 2):
        log = gp.run(words(), stop=STOP, seed=seed, log=True, checkpoint=tmp_path / "run", overwrite=True).log
    assert (log.settings["seed"], log.births().index.is_unique) == (2, True)

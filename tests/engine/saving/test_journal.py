"""What a crash costs a slow fitness. The crash is a copy of the files, taken from inside a scoring."""

import random
import shutil

import pytest
import trio

import asyncgp as gp
from tests.engine.saving.subjects import members, plans

STOP = gp.Stop(matings=150)


class Simulator:
    """Each genome is unlike any other, so a genome that is scored twice is work done twice."""

    def __init__(self, folder=None, crash_at=None, draws=None):
        self.finished, self._folder, self._crash_at = [], folder, crash_at
        genome = gp.Genome(
            create=lambda random: random.random(),
            mutate=lambda value, random: value + (draws or random).random() - 0.5,
            encode=float.hex,
            decode=float.fromhex,
        )
        self.problem = gp.Objective(self.score, genome=genome, maximize=True)

    async def score(self, value):
        for _ in range(hash(value) % 7):
            await trio.lowlevel.checkpoint()
        if len(self.finished) == self._crash_at:
            self._crash_at, self.before_crash = None, list(self.finished)
            # The journal changes only on this thread, and it fits the old checkpoint and any new one.
            for name in ("run.journal", "run"):
                shutil.copy(self._folder / name, self._folder / name.replace("run", "crashed"))
        self.finished.append(value)
        return [value, float("nan") if hash(value) % 11 == 0 else -abs(value)]


def crash_and_resume(folder, plan, tamper=lambda journal: None, stop=STOP, draws=None, **options):
    first, second = Simulator(folder, crash_at=100, draws=draws), Simulator(draws=draws)
    whole = gp.run(first.problem, plan, stop=STOP, seed=1, checkpoint=folder / "run", **options)
    tamper(folder / "crashed.journal")
    resumed = gp.run(second.problem, plan, stop=stop, checkpoint=folder / "crashed", resume=True)
    return whole, resumed, first.before_crash, second.finished


@pytest.mark.parametrize("every", [1000, 0.001])
@pytest.mark.parametrize("order", ["birth", "arrival"])
@pytest.mark.parametrize("plan", ["sweet", "generations", "islands", "restarts"])
def test_a_crash_costs_only_the_scorings_in_flight(plan, order, every, tmp_path):
    whole, resumed, before, after = crash_and_resume(tmp_path, plans(order)[plan], checkpoint_every=every)
    assert not set(before) & set(after)
    assert resumed.matings == 150
    # Each genome's size is 1, so this counts every scoring once, but for a few that the end cut off.
    assert 0 <= len(before) + len(after) - resumed.nodes_evaluated <= 3
    assert resumed.failures["nan"] == sum(hash(value) % 11 == 0 for value in before + after)
    assert order == "arrival" or resumed == whole
    assert sorted(file.name for file in tmp_path.glob("run*")) == ["run", "run.lock"]


def test_the_journal_serves_a_run_that_resumes_with_a_larger_budget(tmp_path):
    plan = plans("arrival")["islands"]
    _, resumed, before, after = crash_and_resume(tmp_path, plan, stop=gp.Stop(matings=200), checkpoint_every=1000)
    assert (resumed.matings, set(before) & set(after)) == (200, set())


@pytest.mark.parametrize(
    ("damage", "lost"),
    [
        (lambda lines: [*lines[:-1], lines[-1][:20]], 1),
        (lambda lines: [*lines[:90], lines[90].replace(b"[", b"{"), *lines[91:]], 10),
        (lambda lines: lines[:95] + lines[96:], 5),
    ],
)
def test_what_follows_a_flaw_in_the_journal_is_scored_again(damage, lost, tmp_path):
    def tamper(journal):
        journal.write_bytes(b"".join(damage(journal.read_bytes().splitlines(keepends=True))))

    whole, resumed, before, after = crash_and_resume(tmp_path, plans("birth")["sweet"], tamper, checkpoint_every=1000)
    assert (resumed, len(set(before) & set(after))) == (whole, lost)


def test_a_score_never_goes_to_another_genome(tmp_path, caplog):
    plan = plans("arrival")["sweet"]
    _, resumed, _, _ = crash_and_resume(tmp_path, plan, draws=random.Random(0), checkpoint_every=1000)
    assert "not bred again" in caplog.text
    assert all(each.loss == (each.genome - abs(each.genome)) / 2 for each in resumed.front)


def test_the_journal_of_an_overwritten_run_is_ignored(tmp_path):
    plan, simulator = plans("birth")["sweet"], Simulator(tmp_path, crash_at=100)
    whole = gp.run(simulator.problem, plan, stop=STOP, seed=1, checkpoint=tmp_path / "run", checkpoint_every=1000)
    gp.run(Simulator().problem, plan, stop=gp.Stop(matings=5), seed=1, checkpoint=tmp_path / "run", overwrite=True)
    assert members(tmp_path / "run")["state.json"]["run"]["ledger"]["matings"] == 5
    shutil.copy(tmp_path / "crashed.journal", tmp_path / "run.journal")
    assert gp.run(Simulator().problem, plan, stop=STOP, checkpoint=tmp_path / "run", resume=True) == whole

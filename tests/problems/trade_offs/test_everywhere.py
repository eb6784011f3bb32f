"""Fronts and niches in studies, on a simulated clock, and in `AskTell`."""

import pytest

import asyncgp as gp
from asyncgp import study
from tests.engine.saving.subjects import PROBLEMS

PLAN = gp.SteadyState(capacity=12, actors=4, order="birth")


def found(result):
    return [(each.losses, each.info) for each in result.front], result.hypervolume, result.niches


@pytest.mark.parametrize("name", ["front", "niches"])
def test_a_simulated_run_replays(name):
    clock = gp.SimulatedClock.uniform(0, 2)
    result = gp.run(PROBLEMS[name](), stop=gp.Stop(scorings=150), clock=clock, seed=1)
    assert result.hypervolume or result.niches
    assert found(gp.replay(PROBLEMS[name](), None, result.log)) == found(result)


@pytest.mark.parametrize("name", ["front", "niches"])
def test_ask_and_tell_goes_on_from_its_file(name, tmp_path):
    def answer(search, count):
        for _ in range(count):
            bits = (trial := search.ask()).candidate
            losses = [bits.sum(), bits[1] - bits[0]] if name == "front" else bits.sum()
            search.tell(trial, gp.Score(losses, niche=None if name == "front" else bits[:3], info=trial.number))
        return search.result

    whole = answer(gp.AskTell(PROBLEMS[name](), seed=1), 60)
    answer(gp.AskTell(PROBLEMS[name](), seed=1, checkpoint=tmp_path / "run"), 30)
    resumed = gp.AskTell(PROBLEMS[name](), checkpoint=tmp_path / "run", resume=True)
    assert found(answer(resumed, 30)) == found(whole)


def test_a_study_keeps_the_hypervolume_of_each_round():
    arm = study.Arm("front", PROBLEMS["front"](), PLAN, measures={"volume": lambda result: result.hypervolume})
    results = study.Study([arm], runs=2, stop=gp.Stop(rounds=4)).run(workers=1, progress=False)
    assert results.rounds.groupby("run").hypervolume.last().tolist() == results.runs.volume.tolist()
    assert results.runs.volume.min() > 0

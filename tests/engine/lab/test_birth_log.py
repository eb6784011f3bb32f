import pickle
import random
import tracemalloc

import numpy as np
import pytest
import trio

import asyncgp as gp
from asyncgp.engine.lab import _birth_log
from tests.reference import noisy_table

TABLE = gp.Regression(*noisy_table(), classic=True)
PLANS = {
    "steady": gp.SteadyState(capacity=30, actors=6, order="arrival", sweep=0.1),
    "broods": gp.VirtualRamping(gp.SteadyState(capacity=30, actors=4, brood=3, order="arrival", sweet=True)),
    "crowded": gp.VirtualRamping(gp.SteadyState(capacity=10, actors=25, order="arrival"), overlap=False),
    "generational": gp.VirtualRamping(gp.Generational(capacity=30, actors=6, elitism=1, order="arrival")),
    "birth": gp.VirtualRamping(gp.SteadyState(capacity=30, actors=6, order="birth")),
}
plans = pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)


async def unrepeatable(formula, *seed):
    """Takes its own time, and sometimes fails, by a generator that no seed reaches."""
    await trio.sleep(random.random())
    if random.random() < 0.25:
        raise OSError("no answer")
    return [abs(formula(x) - x * x) + random.random() for x in (1.0, 2.0, 3.0)]


def never_called(formula, *seed):
    pytest.fail("the loss was called")


@plans
@pytest.mark.parametrize("settings", [{}, {"cache": True, "timeout": 0.9, "retries": 1}, {"noisy": True}], ids=str)
@pytest.mark.parametrize("stop", [gp.Stop(rounds=12), gp.Stop(seconds=20)], ids=["rounds", "seconds"])
async def test_a_real_run_replays_from_its_log_without_the_loss(plan, settings, stop, autojump_clock):
    real = await gp.evolve(gp.Objective(unrepeatable, ["x"], on_error="skip", **settings), plan, stop=stop, log=True)
    assert real.failures["error"] > 0
    assert gp.replay(gp.Objective(never_called, ["x"], **settings), plan, real.log) == real


async def test_lexicase_replays_too(autojump_clock):
    plan, problem = (
        gp.SteadyState(capacity=30, actors=5, selection="lexicase"),
        gp.Objective(unrepeatable, ["x"], on_error="skip"),
    )
    real = await gp.evolve(problem, plan, stop=gp.Stop(rounds=5), log=True)
    assert gp.replay(problem, plan, real.log) == real


@plans
def test_a_table_on_threads_replays_from_its_file(plan, tmp_path):
    path = tmp_path / "births.jsonl"
    real = gp.run(TABLE, plan, stop=gp.Stop(matings=500), threads=4, initial=["x0*x1"], log=path)
    assert gp.replay(TABLE, plan, path, initial=["x0*x1"]) == real
    with pytest.raises(ValueError, match="parts from the log"):
        gp.replay(gp.Regression(*noisy_table(seed=1), classic=True), plan, path, initial=["x0*x1"])


@plans
def test_the_log_agrees_with_the_result_and_with_itself(plan):
    clock = None if plan is PLANS["broods"] else gp.SimulatedClock.uniform(0, 2)
    result = gp.run(TABLE, plan, stop=gp.Stop(rounds=15), seed=1, log=True, clock=clock)
    births, ending = result.log.births(), result.log.ending
    matings = births[(births.origin == "mate") & births.admitted.notna()]
    assert births.index.tolist() == list(range(len(births)))
    assert (len(matings), matings.lag.mean()) == (result.matings, pytest.approx(result.selection_lag))
    assert (births.loss[ending["best"]], births["size"][ending["best"]]) == (result.best.loss, result.best.size)
    assert ((matings.start <= matings.finish) & (matings.finish <= matings.admitted)).all()
    assert (matings.mother < matings.index).all()
    assert (matings.father.notna() == (matings.operator == "crossover")).all()
    for _, turns in births.dropna(subset="finish").drop_duplicates(["worker", "start"]).groupby("worker"):
        turns = turns.sort_values("start")
        assert (turns.start.to_numpy()[1:] >= turns.finish.to_numpy()[:-1]).all()

    rosters = list(result.log.rounds())
    assert len(rosters) == 15
    for population in {report.population for report in result.history}:
        logged = [births["size"][each["members"]].mean() for each in rosters if each["population"] == population]
        assert logged == pytest.approx([each.mean_size for each in result.history if each.population == population])


def test_keeping_a_log_changes_nothing_and_the_log_can_be_pickled():
    plain, logged = (gp.run(TABLE, PLANS["birth"], stop=gp.Stop(rounds=9), seed=1, log=log) for log in (False, True))
    assert (plain, plain.log) == (logged, None)
    assert pickle.loads(pickle.dumps(logged)).log.births().equals(logged.log.births())


def test_a_long_log_goes_to_a_file_and_not_into_memory(monkeypatch):
    monkeypatch.setattr(_birth_log, "_LONGEST_IN_MEMORY", 1000)

    def peak(rounds):
        tracemalloc.start()
        gp.run(TABLE, gp.SteadyState(capacity=200), stop=gp.Stop(rounds=rounds), seed=1, threads=1, log=True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak(1)
    assert peak(50) < peak(10) + 400_000  # 8,000 more rows would take over a megabyte


def test_the_log_of_a_killed_run_replays_as_far_as_it_goes(tmp_path):
    path, plan = tmp_path / "log", PLANS["steady"]
    whole = gp.run(TABLE, plan, stop=gp.Stop(rounds=20), log=path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    part = gp.replay(TABLE, plan, path)
    assert 5 < part.rounds < 15
    assert part.history == whole.history[: part.rounds]
    assert np.isfinite(gp.BirthLog(path).births().admitted).all()


def test_a_file_is_never_overwritten_and_a_wrong_one_is_refused(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("mine\n")
    with pytest.raises(FileExistsError, match="never overwrites"):
        gp.run(TABLE, log=path)
    with pytest.raises(ValueError, match="not a birth log"):
        gp.BirthLog(path)
    assert path.read_text() == "mine\n"
    path.write_text('{"run":{"format":"asyncgp birth log","version":3}}\n')
    with pytest.raises(ValueError, match="has format 3"):
        gp.BirthLog(path)

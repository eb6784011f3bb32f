import pytest

import asyncgp as gp
from asyncgp.engine.scheduling import _drivers
from tests.reference import noisy_table

PLANS = {
    "steady": gp.SteadyState(capacity=200, sweep=0.1),
    "generational": gp.Generational(capacity=200, elitism=2),
    "ramping": gp.VirtualRamping(gp.SteadyState(capacity=201)),
    "strict": gp.VirtualRamping(gp.SteadyState(capacity=200, replacement="parent"), overlap=False),
}
STOPS = {
    "rounds": gp.Stop(rounds=23),
    "matings": gp.Stop(matings=4321),
    "nodes": gp.Stop(nodes=60_000_000),
    "loss": gp.Stop(loss=0.4, rounds=60),
}
# Enough rows that several threads score for each population.
PROBLEM = gp.Regression(*noisy_table(2000))


@pytest.mark.parametrize("stop", STOPS)
@pytest.mark.parametrize("plan", PLANS)
def test_one_seed_and_one_budget_give_one_result(plan, stop, monkeypatch):
    def run(threads):
        return gp.run(PROBLEM, PLANS[plan], stop=STOPS[stop], seed=3, threads=threads)

    expected = run(1)
    assert [run(2), run(4)] == [expected] * 2
    monkeypatch.setattr(_drivers, "CompiledLoop", None)
    monkeypatch.setattr(_drivers, "_WORTH_A_HOP_MICROSECONDS", 0)
    assert [run(1), run(4)] == [expected] * 2


def test_seeds_differ_and_a_result_records_the_one_that_repeats_it():
    def run(seed):
        return gp.run(PROBLEM, PLANS["ramping"], stop=gp.Stop(rounds=4), seed=seed)

    unseeded = run(None)
    assert run(unseeded.seed) == unseeded
    assert run(1).history != run(2).history


def test_a_longer_run_begins_as_the_shorter_one_does():
    short, long = (gp.run(PROBLEM, PLANS["ramping"], stop=gp.Stop(rounds=rounds), seed=1) for rounds in (9, 20))
    assert long.history[:9] == short.history

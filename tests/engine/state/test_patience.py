import collections
import itertools

import pytest

import asyncgp as gp

NUMBERS = gp.Genome(create=lambda random: random.random(), mutate=lambda _, random: random.random())


def epochs(loss, plan, **options):
    history = gp.run(gp.Objective(loss, genome=NUMBERS), plan, seed=1, **options).history
    return list(collections.Counter((each.phase, each.step, each.capacity) for each in history).items())


@pytest.mark.parametrize("order", ["birth", "arrival"])
def test_a_population_that_gains_nothing_ends_after_its_patience_and_growth_turns_virtual(order):
    plan = gp.Ramping(gp.SteadyState(capacity=4, actors=1, order=order), max_capacity=8, overlap=False, patience=3)
    stages = [("saved", 0, 4), ("fresh", 1, 4), ("merged", 1, 8), ("fresh", 2, 8), ("merged", 2, 8)]
    assert epochs(lambda _: 0, plan, stop=gp.Stop(rounds=20)) == [(stage, 4) for stage in stages]


def test_a_long_climb_earns_a_longer_wait():
    calls = itertools.count()
    plan = gp.Restarts(gp.SteadyState(capacity=4, actors=1, replacement="worst"), patience=3)
    first, *_ = epochs(lambda _: max(0, 4 + 4 * 20 - 1 - next(calls)), plan, stop=gp.Stop(rounds=40))
    assert first == (("fresh", 1, 4), 20 + 10)


def test_no_worker_idles_while_populations_change():
    problem = gp.Objective(lambda _: 0, genome=NUMBERS)
    plan = gp.Ramping(gp.usual_plan(problem, actors=64).scheme, overlap=False, patience=2)
    result = gp.run(problem, plan, stop=gp.Stop(seconds=30), seed=1, clock=gp.SimulatedClock.uniform(0, 2))
    assert result.history[-1].step >= 2
    assert result.utilisation > 0.99


def test_a_table_has_no_patience():
    with pytest.raises(ValueError, match="patience is for an Objective"):
        gp.run(gp.Regression([1, 2], [1, 2]), gp.Ramping(patience=5))

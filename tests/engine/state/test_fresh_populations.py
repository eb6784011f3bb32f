"""Several fresh populations in each step of Virtual Ramping."""

import attrs
import numpy as np
import pytest

import asyncgp as gp

X = np.linspace(1, 3, 30)
PROBLEM = gp.Regression(X, X**3 + np.sin(5 * X), classic=True)


def run(plan, rounds, problem=PROBLEM, **options):
    return gp.run(problem, plan, stop=gp.Stop(rounds=rounds), seed=3, **options)


@pytest.mark.parametrize("order", ["birth", "arrival"])
def test_each_step_has_its_own_islands(order):
    plan = gp.VirtualRamping(gp.SteadyState(capacity=21, order=order), islands=3, overlap=False)
    history = run(plan, 13).history
    assert [report.phase for report in history] == ["saved", *["fresh"] * 3, "merged", *["fresh"] * 6, *["merged"] * 2]
    assert sorted(report.population for report in history if report.phase == "fresh") == [1, 2, 3, 4, 4, 5, 5, 6, 6]


@pytest.mark.parametrize("capacity", [14, 15, 50, 61])
@pytest.mark.parametrize("islands", [2, 3, 7])
def test_the_best_of_all_islands_survives_the_merge(capacity, islands):
    copying = gp.Regression(X, X**3, classic=True, breeding=gp.Breeding(operators={"copy": 1}))
    still = gp.SteadyState(capacity=capacity, actors=1, brood=1, replacement="parent")
    *before, merged = run(gp.VirtualRamping(still, islands=islands), islands + 2, copying).history
    assert merged.phase == "merged"
    assert merged.leader_loss == min(report.leader_loss for report in before)


def test_threads_do_not_change_the_result():
    plan = gp.VirtualRamping(gp.SteadyState(capacity=60), islands=5)
    assert run(plan, 100, threads=1) == run(plan, 100, threads=3)


def test_islands_run_on_the_simulated_clock_and_replay():
    plan = gp.VirtualRamping(gp.SteadyState(capacity=20, actors=6), islands=3)
    result = run(plan, 30, clock=gp.SimulatedClock.uniform(0, 2), log=True)
    assert result.matings == 600
    assert gp.replay(PROBLEM, plan, result.log).front == result.front


def test_every_island_needs_a_place_in_the_merge():
    with pytest.raises(ValueError, match="islands must be at most half the capacity of 10, not 6"):
        attrs.evolve(gp.VirtualRamping(gp.SteadyState(capacity=10)), islands=6)

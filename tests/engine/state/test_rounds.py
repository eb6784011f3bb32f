import itertools
import tracemalloc

import numpy as np
import pytest

import asyncgp as gp
from asyncgp.engine.state import _evolution
from tests.reference import noisy_table

PROBLEM = gp.Regression(*noisy_table(), classic=True)
SMALL = gp.SteadyState(capacity=50)


def run(plan, **stop):
    return gp.run(PROBLEM, plan, stop=gp.Stop(**stop), seed=1)


def trace(result):
    return [(report.phase, report.population) for report in result.history]


def papers_schedule(g):
    yield from [("saved", 0)] * g
    for fresh in itertools.count(1):
        yield from [("fresh", fresh)] * g + [("merged", 0)] * g
        g *= 2


@pytest.mark.parametrize("order", ["birth", "arrival"])
@pytest.mark.parametrize("scheme", [gp.SteadyState, gp.Generational])
@pytest.mark.parametrize("g", [1, 3])
def test_strict_ramping_follows_the_papers_schedule(scheme, order, g):
    result = run(gp.VirtualRamping(scheme(capacity=50, order=order), overlap=False, first_rounds=g), rounds=70)
    assert trace(result) == list(itertools.islice(papers_schedule(g), 70))
    assert (result.rounds, result.matings) == (70, 3500)


def test_overlapping_populations_take_turns_the_saved_one_first():
    saved, merged = ("saved", 0), ("merged", 0)
    expected = [
        saved,
        ("fresh", 1),
        merged,
        *[("fresh", 2)] * 2,
        *[merged, ("fresh", 3)] * 2,
        *[("fresh", 3)] * 2,
        merged,
    ]
    assert trace(run(gp.VirtualRamping(SMALL), rounds=12)) == expected


def test_overlapping_changes_no_populations_course():
    def course(overlap):
        reports = run(gp.VirtualRamping(SMALL, overlap=overlap), rounds=80).history
        return sorted((each.step, each.phase, each.median_loss, each.mean_size) for each in reports if each.step <= 4)

    assert course(overlap=True) == course(overlap=False)


def test_a_merge_takes_half_of_each_population(monkeypatch):
    def births(deme):
        return deme.individuals[deme.population.slots["cell"]][["birth", "stream"]].tolist()

    shares, merge = [], _evolution.merge

    def watched(setup, spell, saved, fresh, *others):
        merged = merge(setup, spell, saved, fresh, *others)
        shares.append([len(set(births(merged)) & set(births(deme))) for deme in (saved, *fresh)])
        return merged

    monkeypatch.setattr(_evolution, "merge", watched)
    run(gp.VirtualRamping(gp.SteadyState(capacity=51)), rounds=12)
    assert shares == [[26, 25]] * 3


@pytest.mark.parametrize(("actors", "brood"), [(1, 1), (8, 1), (4, 5)])
def test_selection_lag_is_what_the_schedule_implies(actors, brood):
    result = run(gp.SteadyState(capacity=100, actors=actors, brood=brood), rounds=5)
    assert result.selection_lag == result.history[2].selection_lag == (actors - 1) * brood + (brood - 1) / 2


@pytest.mark.parametrize("capacity", [20, 99, 1000, 5000])
def test_by_default_at_most_a_twentieth_is_in_flight(capacity):
    assert run(gp.SteadyState(capacity=capacity), rounds=2).selection_lag < capacity / 20


def test_elitism_keeps_the_leader_and_its_absence_does_not():
    def setbacks(elitism):
        result = run(gp.Generational(capacity=20, tournament=1, elitism=elitism), rounds=60)
        assert np.all(np.diff([report.best_loss for report in result.history]) <= 0)
        return np.count_nonzero(np.diff([report.leader_loss for report in result.history]) > 0)

    assert setbacks(1) == 0 < setbacks(0)


def test_nodes_count_every_row_of_every_first_member_and_child():
    X, y = noisy_table(13)
    leaves = gp.Regression(X * 1e9, y, classic=True, max_size=1)  # float64, so each is scored once
    assert gp.run(leaves, SMALL, stop=gp.Stop(matings=120), seed=1).nodes_evaluated == (50 + 120) * 13


@pytest.mark.parametrize("plan", [SMALL, gp.VirtualRamping(SMALL), gp.SteadyState(capacity=50, order="arrival")])
def test_each_limit_stops_the_run_where_it_should(plan):
    assert run(plan, matings=1234, rounds=100).matings == 1234
    assert 0 <= run(plan, nodes=1e6).nodes_evaluated - 1e6 < 2 * 40 * 40
    reached = run(plan, loss=2.0, rounds=100_000)
    assert reached.best.loss <= 2
    assert reached.rounds < 100_000
    assert run(plan, seconds=0).best is not None


def test_memory_does_not_grow_with_the_length_of_a_run():
    def peak(rounds):
        tracemalloc.start()
        result = run(gp.VirtualRamping(gp.SteadyState(capacity=10), max_rounds=64), rounds=rounds)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert result.history[-1].round == rounds
        return peak

    run(gp.VirtualRamping(SMALL), rounds=3)
    assert peak(24_000) < 1.2 * peak(8_000)

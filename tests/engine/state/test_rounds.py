import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import asyncgp as gp
from asyncgp.engine._results import History
from asyncgp.engine.running import _session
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

    def watched(setup, epoch, saved, fresh, *others):
        merged = merge(setup, epoch, saved, fresh, *others)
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


def test_memory_does_not_grow_with_the_length_of_a_run(monkeypatch):
    """The stores of reports are made small, so that they are full at both looks.

    There is one thread, since whether another gets work, and with it a workspace, depends on timing.
    """
    monkeypatch.setattr(History, "MOST", 16)
    monkeypatch.setattr(_session, "_MOST_REPORTS_UNREAD", 16)
    ours, held = [tracemalloc.Filter(True, str(Path(gp.__file__).with_name("*")))], []

    def look(report):
        if report.round in (1000, 6000):
            held.append(sum(block.size for block in tracemalloc.take_snapshot().filter_traces(ours).traces))

    plan = gp.VirtualRamping(gp.SteadyState(capacity=10), max_rounds=64)
    run(plan, rounds=3)  # loads the kernels
    tracemalloc.start()
    try:
        gp.run(PROBLEM, plan, stop=gp.Stop(rounds=7000), seed=1, threads=1, on_round=look)
    finally:
        tracemalloc.stop()
    assert held[1] - held[0] < 5000 * 24  # keeping even one number for each round would take 32 bytes

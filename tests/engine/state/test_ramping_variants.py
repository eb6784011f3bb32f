"""Ramping, Restarts, the once-a-round numeric mutation, and the exponential loss where it overflows."""

import itertools
import math
from decimal import Decimal

import numpy as np
import pytest
from scipy import stats

import asyncgp as gp

X = np.linspace(1, 3, 30)
Y = X**3 + np.sin(5 * X)
ARITHMETIC = ["add", "sub", "mul", "div"]


def problem(y=Y, **settings):
    return gp.Regression(X, y, variables=["x"], primitives=ARITHMETIC, classic=True, **settings)


def copying(**settings):
    return gp.Breeding(operators={"copy": 1}, **settings)


def standing_still(capacity, **settings):
    """With `copying`, each child replaces its own original, so only merges and sweeps change anything."""
    return gp.SteadyState(capacity=capacity, actors=1, brood=1, replacement="parent", **settings)


def history(problem, plan, rounds, seed=1, **options):
    return gp.run(problem, plan, stop=gp.Stop(rounds=rounds), seed=seed, threads=1, **options).history


def flow_chart(s, g, most):
    """Each round's phase and capacity, as the paper's flow chart for Ramping has them."""
    yield from [("saved", s)] * g
    while True:
        yield from [("fresh", s)] * g
        s = 2 * s if 2 * s <= most else s
        yield from [("merged", s)] * g
        g *= 2


@pytest.mark.parametrize(("first_rounds", "most"), [(1, 10_000), (3, 10_000), (1, 45), (1, 10)])
def test_ramping_follows_the_flow_chart_up_to_its_cap(first_rounds, most):
    plan = gp.Ramping(gp.SteadyState(capacity=10), first_rounds=first_rounds, max_capacity=most, overlap=False)
    reports = history(problem(), plan, 40)
    expected = list(itertools.islice(flow_chart(10, first_rounds, most), 40))
    assert [(report.phase, report.capacity) for report in reports] == expected
    assert reports[-1].matings == sum(capacity for _, capacity in expected)


def test_ramping_with_no_room_to_grow_is_virtual_ramping():
    scheme = gp.SteadyState(capacity=50)
    capped = history(problem(), gp.Ramping(scheme, max_capacity=50), 30)
    assert capped == history(problem(), gp.VirtualRamping(scheme), 30)
    assert capped != history(problem(), gp.Ramping(scheme, max_capacity=100), 30)


def test_a_cap_below_the_first_capacity_is_refused():
    with pytest.raises(ValueError, match="max_capacity must be at least the first capacity, 50, not 20"):
        gp.Ramping(gp.SteadyState(capacity=50), max_capacity=20)


def test_a_ramping_merge_keeps_everyone():
    plan = gp.Ramping(standing_still(64), overlap=False)
    saved, fresh, merged = history(problem(breeding=copying()), plan, 3)
    assert saved.mean_size != fresh.mean_size
    assert merged.mean_size == (saved.mean_size + fresh.mean_size) / 2
    assert merged.leader_loss == min(saved.leader_loss, fresh.leader_loss)


def test_a_virtual_merge_keeps_the_leader_and_the_better_members():
    plan = gp.VirtualRamping(standing_still(500), overlap=False, halving="pairs")
    saved, fresh, merged = history(problem(breeding=copying()), plan, 3)
    assert merged.leader_loss == min(saved.leader_loss, fresh.leader_loss)
    assert merged.median_loss < min(saved.median_loss, fresh.median_loss)


def test_restarts_double_in_length_share_nothing_and_keep_the_best():
    plan, still = gp.Restarts(standing_still(20)), problem(breeding=copying())
    reports = history(still, plan, 15, initial=["x * x * x"])
    assert [report.population for report in reports] == [0] + [1] * 2 + [2] * 4 + [3] * 8
    planted = np.mean(np.sin(5 * X) ** 2)
    assert reports[0].leader_loss == pytest.approx(planted, rel=1e-4)
    assert all(report.leader_loss > 1.01 * planted for report in reports[1:])
    assert reports[-1].best_loss == pytest.approx(planted)


def after_one_sweep(start, y, loss, *, sweep=1.0, share=1.0, seed=1):
    """The reports before and after a sweep of 1,000 copies of `start`."""
    breeding = copying(numeric_step="loss", numeric_share=share)
    task = problem(np.full(len(X), y), loss=loss, breeding=breeding)
    return history(task, standing_still(1000, sweep=sweep), 2, seed, initial=[start] * 1000)


@pytest.mark.parametrize(
    ("loss", "error", "of_error", "to_error"),
    [
        ("absolute", 100, abs, abs),
        ("squared", 2, np.square, math.sqrt),
        ("exponential", 3, lambda error: 2**error - 1, lambda loss: math.log2(1 + loss)),
    ],
)
def test_a_sweep_moves_constants_by_a_tenth_of_the_loss(loss, error, of_error, to_error):
    leaders = [to_error(after_one_sweep(f"{error}", 0, loss, seed=seed)[1].leader_loss) for seed in range(8)]
    expected_lowest = stats.norm.ppf(0.625 / 1000.25)  # of 1,000 normal draws, by Blom's formula
    assert (np.mean(leaders) - error) / (of_error(error) / 10) == pytest.approx(expected_lowest, abs=0.45)


@pytest.mark.parametrize(("sweep", "share"), [(0.0, 1.0), (0.1, 1.0), (1.0, 0.02), (0.5, 0.04)])
def test_a_sweep_touches_its_share_of_members_and_of_constants(sweep, share):
    # Five constants, each with its own effect, so that nearly every moved member has a loss of its own.
    start = "100 + x * (1 + x * (1 + x * (1 + x * 1)))"
    before, after = after_one_sweep(start, 0, "absolute", sweep=sweep, share=share)
    expected = sweep * (1 - (1 - share) ** 5)
    assert before.diversity == 0.001
    assert after.diversity - 0.001 == pytest.approx(expected, rel=0.35)
    assert after.mean_size == before.mean_size


def test_a_sweep_counts_as_nodes_and_not_as_matings():
    def second_round(sweep):
        before, after = after_one_sweep("100 + x", 0, "absolute", sweep=sweep, share=0.0)
        return after.matings - before.matings, after.nodes_evaluated - before.nodes_evaluated

    assert second_round(0.0) == (1000, 1000 * 3 * len(X))
    assert second_round(0.1) == (1000, 1100 * 3 * len(X))


def exact_exponential_loss(text, y):
    return sum(2 ** Decimal(error) - 1 for error in abs(gp.Formula.parse(text, ["x"]).predict(X) - y)) / len(y)


# All of one size. The first has the lower peak error and the second the lower loss; the third the lowest mean error.
OVERFLOWING = ["2000 + 0 * x", "1972 + 10 * x", "-3000 + 1800 * x", "900000 + 0 * x"]


@pytest.mark.parametrize("pair", list(itertools.permutations(OVERFLOWING, 2)), ids=" or ".join)
def test_losses_beyond_float64_still_rank_as_exact_arithmetic_does(pair):
    y = np.zeros(len(X))
    task = problem(y, loss="exponential", breeding=copying())
    result = gp.run(task, standing_still(2), stop=gp.Stop(rounds=1), seed=1, initial=pair)
    winner = min(pair, key=lambda text: exact_exponential_loss(text, y))
    assert result.best.loss == math.inf
    assert np.array_equal(result.best.predict(X), gp.Formula.parse(winner, ["x"]).predict(X))


def test_selection_tells_overflowing_losses_apart():
    task = problem(np.zeros(len(X)), loss="exponential", breeding=copying())
    plan = gp.SteadyState(capacity=100, tournament=2)
    for initial, size in ((["3000", "2000 + x"], 3), (["2000", "3000 + x"], 1)):
        assert history(task, plan, 20, initial=initial * 50)[-1].mean_size == size


def test_a_sweep_still_takes_finite_steps_when_the_loss_overflows():
    breeding = copying(numeric_step="loss", numeric_share=1.0)
    task = problem(np.full(len(X), 1e32), loss="exponential", breeding=breeding)
    result = gp.run(task, standing_still(50, sweep=1.0), stop=gp.Stop(rounds=3), seed=1, initial=["1"] * 50)
    assert 1 < result.best.predict(X)[0] < math.inf
    assert result.history[-1].diversity > 0.5

import heapq

import numpy as np
import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import asyncgp as gp
from tests.reference import noisy_table

Clock = gp.SimulatedClock
TABLE = gp.Regression(*noisy_table(30), classic=True)
UNIFORM = Clock.uniform(0, 2)


def simulate(plan, clock=UNIFORM, problem=TABLE, log=False, seed=1, **stop):
    return gp.run(problem, plan, clock=clock, stop=gp.Stop(**stop), seed=seed, log=log)


def timed(clock, problem=TABLE):
    births = simulate(gp.SteadyState(capacity=500, actors=7), clock, problem, log=True, rounds=3).log.births()
    return births.assign(seconds=births.finish - births.start)


@pytest.mark.parametrize(
    ("clock", "law"),
    [
        (Clock.uniform(1, 4), stats.uniform(1, 3)),
        (Clock.lognormal(2, 0.7), stats.lognorm(0.7, scale=2)),
        (Clock.heavy_tailed(0.5, 1.5), stats.pareto(1.5, scale=0.5)),
        (Clock.of(lambda child, random: random.exponential(3)), stats.expon(scale=3)),
    ],
)
def test_times_have_their_distribution(clock, law):
    assert stats.kstest(timed(clock).seconds, law.cdf).pvalue > 0.001


def test_times_follow_size_and_loss_and_multiply():
    births = timed(Clock.constant(3) * Clock.by_size(0.1, 2) * Clock.of(lambda child, _: child.solution().size))
    np.testing.assert_allclose(births.seconds, 0.3 * births["size"].astype(float) ** 3, rtol=1e-6)
    births = timed(Clock.by_loss({2: 9, 10: 5, 50: 1}))
    np.testing.assert_allclose(births.seconds, np.interp(births.loss, [2, 10, 50], [9, 5, 1]), rtol=1e-3)
    ones = gp.Objective(lambda bits: int(bits.sum()), genome=gp.BitString(10), maximize=True)
    births = timed(Clock.by_loss({0: 1, 10: 11}), ones)
    np.testing.assert_allclose(births.seconds, births.loss + 1)


@pytest.mark.parametrize("clock", [Clock.constant(1), Clock.lognormal(1, 1)])
def test_the_schedule_is_that_of_a_plain_queue_of_workers(clock):
    births = timed(clock).iloc[7:]
    free = timed(clock).finish.iloc[:7].tolist()
    heapq.heapify(free)
    for start, finish in zip(births.start, births.finish, strict=True):
        assert start == heapq.heapreplace(free, finish)
    assert births.sort_values(["finish", "id"]).admitted.is_monotonic_increasing


@pytest.mark.parametrize("workers", [2, 10, 1000])
def test_the_throughput_ratio_is_what_theory_gives(workers):
    seconds = max(300, 30_000 // workers)
    schemes = gp.SteadyState(capacity=workers, actors=workers), gp.Generational(capacity=workers, actors=workers)
    asynchronous, generational = (simulate(scheme, seconds=seconds) for scheme in schemes)
    assert asynchronous.seconds == generational.seconds == seconds
    assert asynchronous.matings / generational.matings == pytest.approx(2 * workers / (workers + 1), rel=0.02)
    assert generational.utilisation == pytest.approx((workers + 1) / (2 * workers), rel=0.02)
    assert asynchronous.utilisation == pytest.approx(1, abs=1e-3)
    assert asynchronous.selection_lag == pytest.approx(workers - 1, rel=0.02)


def test_more_workers_than_members_all_stay_busy_through_merges():
    result = simulate(gp.VirtualRamping(gp.SteadyState(capacity=100, actors=10_000)), seconds=4)
    assert result.utilisation > 0.99
    assert result.history[-1].step > 5


shared = {"capacity": st.integers(3, 20), "actors": st.sampled_from([1, 4, 50]), "sweep": st.sampled_from([0, 0.3])}
schemes = (
    st.builds(gp.SteadyState, **shared, barrier=st.booleans())
    | st.builds(gp.SteadyState, **shared, sweet=st.just(True))
    | st.builds(gp.Generational, **shared)
)
plans = schemes | st.builds(gp.VirtualRamping, schemes, overlap=st.booleans()) | st.builds(gp.Restarts, schemes)
stops = st.sampled_from(
    [{"matings": 333}, {"rounds": 17}, {"seconds": 12.5}, {"nodes": 10**5}, {"loss": 5, "rounds": 30}]
)


@given(plans, stops, st.sampled_from([UNIFORM, Clock.constant(1), Clock.by_size(0.1)]), st.integers(0, 99))
def test_the_compiled_simulation_gives_what_the_python_one_does(plan, stop, clock, seed):
    clocks = clock, clock * Clock.of(lambda child, _: 1)
    compiled, in_python = (simulate(plan, each, log=True, seed=seed, **stop) for each in clocks)
    assert compiled == in_python == simulate(plan, clock, seed=seed, **stop) == gp.replay(TABLE, plan, compiled.log)
    assert compiled.log.births().equals(in_python.log.births())
    assert list(compiled.log.rounds()) == list(in_python.log.rounds())
    assert (compiled.seconds, compiled.utilisation) == (in_python.seconds, in_python.utilisation)
    assert [report.seconds for report in compiled.history] == [report.seconds for report in in_python.history]


def test_a_barrier_changes_the_timing_and_generational_the_replacement_too():
    settings = {"capacity": 100, "actors": 30}
    free, barrier, generational = (
        simulate(scheme, rounds=20)
        for scheme in (
            gp.SteadyState(**settings),
            gp.SteadyState(**settings, barrier=True),
            gp.Generational(**settings),
        )
    )
    assert barrier.seconds == generational.seconds > 1.1 * free.seconds
    assert barrier.selection_lag == generational.selection_lag == 49.5
    assert barrier.history[0].median_loss != generational.history[0].median_loss


def test_birth_order_is_slower_but_finds_what_it_finds_on_a_real_clock():
    plan = gp.SteadyState(capacity=100, actors=10, brood=1, order="birth")
    simulated = simulate(plan, rounds=5)
    assert simulated == gp.run(TABLE, plan, stop=gp.Stop(rounds=5), seed=1)
    assert simulated.utilisation < 0.8


def test_a_simulation_matches_real_actors_that_sleep():
    """The real run's sleeps are on trio's mock clock, so that a busy machine cannot disturb them."""
    random, plan = np.random.default_rng(0), gp.VirtualRamping(gp.SteadyState(capacity=100, actors=40))

    async def sleepy(bits):
        await trio.sleep(random.uniform(0, 2))
        return bits.sum()

    stop, genome = gp.Stop(rounds=30), gp.BitString(20)
    real = trio.run(
        lambda: gp.evolve(gp.Objective(sleepy, genome=genome), plan, stop=stop),
        clock=trio.testing.MockClock(autojump_threshold=0),
    )
    simulated = simulate(plan, problem=gp.Objective(lambda bits: bits.sum(), genome=genome), rounds=30)
    assert real.selection_lag == pytest.approx(simulated.selection_lag, rel=0.05)
    assert real.seconds == pytest.approx(simulated.seconds, rel=0.05)


@pytest.mark.parametrize("players", [1, 3])
def test_with_sweet_a_child_in_flight_is_a_parent_as_often_as_theory_gives(players):
    def share_in_flight(sweet):
        plan = gp.SteadyState(capacity=60, actors=41, tournament=players, sweet=sweet)
        births = simulate(plan, log=True, rounds=60).log.births().dropna(subset="admitted")
        children = births[births.origin == "mate"].iloc[200:]
        return np.mean(births.admitted[children.mother].to_numpy() > children.start.to_numpy())

    # 40 of 100 entrants are in flight, and a coin decides their matches, so they win their share.
    assert share_in_flight(sweet=True) == pytest.approx(0.4, abs=0.03)
    assert share_in_flight(sweet=False) == 0


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Clock.constant(0), "seconds must be at least"),
        (lambda: Clock.uniform(2, 1), "longest must be at least 2"),
        (lambda: Clock.by_loss({1: 1}), "two or more"),
        (lambda: Clock.of(lambda: 1), "child, random"),
        (lambda: simulate(gp.SteadyState(), clock=1.0, rounds=1), "must be a SimulatedClock"),
        (lambda: simulate(gp.SteadyState(brood=2), rounds=1), "brood must be 1, not 2"),
        (lambda: simulate(gp.SteadyState(), Clock.of(lambda child, _: -1), rounds=1), "at least 0, not -1"),
        (lambda: gp.SteadyState(sweet=True, barrier=True), "no barrier"),
    ],
)
def test_bad_settings_name_their_cause(make, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        make()

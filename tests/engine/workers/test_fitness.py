"""An Objective's loss, wherever it runs and however it fails."""

import collections
import itertools
import math
import os
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
import trio
import trio.testing

import asyncgp as gp
from tests.doors import PATIENCE, wait_until

BITS = gp.BitString(12)
PLAN = gp.SteadyState(capacity=20, actors=4)


def run(loss, plan=PLAN, stop=None, threads=2, **settings):
    problem = gp.Objective(loss, genome=BITS, **settings)
    return gp.run(problem, plan, stop=stop or gp.Stop(rounds=5), seed=1, threads=threads)


def run_with_hangs(loss, count_hangs, **settings):
    """The clock moves only while a call hangs, so no other call can run out of time, however busy the machine."""
    problem, plan = gp.Objective(loss, genome=BITS, timeout=1, **settings), gp.SteadyState(capacity=20, actors=1)

    async def main():
        async with gp.open_run(problem, plan, stop=gp.Stop(rounds=5), seed=1, threads=1) as run:
            while not run.ended:
                if run.result.failures.get("timeout", 0) < count_hangs():
                    clock.jump(1)
                await trio.testing.wait_all_tasks_blocked(0.002)
        return run.result

    return trio.run(main, clock=(clock := trio.testing.MockClock()))


def is_alive(pid):
    try:
        os.kill(pid, 0)
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rsplit(")")[-1].split()[0] != "Z"
    except (ProcessLookupError, FileNotFoundError):
        return False


def test_every_way_of_calling_gives_one_result_in_birth_order():
    weights = np.arange(12) - 4.5

    async def awaited(bits):
        await trio.lowlevel.checkpoint()
        return weights @ bits

    plan = gp.VirtualRamping(gp.SteadyState(capacity=20, actors=4, brood=2, order="birth"))
    expected = run(awaited, plan)
    assert expected.best.loss == weights @ expected.best.genome < 0
    with ThreadPoolExecutor(3) as threads, ProcessPoolExecutor(1, get_context("spawn")) as processes:
        for executor in ("threads", "processes", threads, processes):
            assert run(lambda bits: weights @ bits, plan, executor=executor) == expected
    assert run(lambda bits: awaited(bits), plan) == expected


@pytest.mark.parametrize("order", ["birth", "arrival"])
@pytest.mark.parametrize("plan", [lambda scheme: scheme, gp.VirtualRamping])
def test_each_individual_is_scored_once_and_the_best_score_is_kept(order, plan):
    seen = []

    def loss(formula):
        seen.append((abs(formula(2.0) - 7.3), formula.size))
        return seen[-1][0]

    problem = gp.Objective(loss, ["x"], primitives=["add", "mul"])
    result = gp.run(problem, plan(gp.SteadyState(capacity=20, actors=4, order=order)), stop=gp.Stop(rounds=8), seed=1)
    assert len(seen) == 160 + 20 * len({report.population for report in result.history})
    assert result.nodes_evaluated == sum(size for _, size in seen)
    assert (result.best.loss, result.best.size) == min(seen)


def test_maximising_reports_the_users_own_scores(birth_order):
    problem = gp.Objective(lambda bits: bits * 10.0, genome=gp.BitString(40), maximize=True)
    result = gp.run(problem, PLAN, stop=gp.Stop(loss=10, rounds=1000), seed=1)
    assert result.best.genome.all()
    assert result.best.loss == 10
    assert result.rounds < 1000
    assert 0 < result.history[0].median_loss <= result.history[0].best_loss <= result.history[-1].best_loss


async def test_a_plain_function_leaves_the_hosts_loop_free():
    host_has_run = threading.Event()

    def loss(bits):
        trio.from_thread.run_sync(host_has_run.set, trio_token=token)
        return 0

    token = trio.lowlevel.current_trio_token()
    await gp.evolve(gp.Objective(loss, genome=BITS), PLAN, stop=gp.Stop(matings=1))
    assert host_has_run.is_set()


def test_as_many_calls_wait_at_once_as_there_are_actors():
    meeting = threading.Barrier(20, timeout=PATIENCE)
    problem = gp.Objective(lambda bits: meeting.wait(), genome=BITS)
    assert gp.run(problem, gp.Generational(capacity=20, actors=20), stop=gp.Stop(rounds=2)).matings == 40


def test_nan_is_unfit_and_counted():
    calls = collections.Counter()

    async def loss(bits):
        calls[bool(bits[0])] += 1
        return math.nan if bits[0] else -bits.sum()

    result = run(loss, retries=3)
    assert result.failures == {"nan": calls[True]}
    assert not result.best.genome[0]


async def test_a_timeout_is_retried_and_then_unfit(autojump_clock):
    calls = collections.Counter()

    async def loss(bits):
        calls[bool(bits[0])] += 1
        await trio.sleep(100 if bits[0] else 1)
        return -bits.sum()

    result = await gp.evolve(
        gp.Objective(loss, genome=BITS, timeout=2, retries=2), PLAN, stop=gp.Stop(rounds=5), seed=1
    )
    assert result.failures == {"timeout": calls[True] / 3}
    assert result.nodes_evaluated == 12 * calls.total()
    assert not result.best.genome[0]


@pytest.mark.parametrize("own_pool", [False, True])
def test_a_stuck_thread_is_abandoned_and_its_score_discarded(own_pool):
    release, calls, hangs = threading.Event(), itertools.count(), []

    def loss(bits):
        if next(calls) in (3, 4):
            hangs.append(bits)
            release.wait()
            return -1000
        return bits.sum()

    with ThreadPoolExecutor(3) as pool:
        try:
            result = run_with_hangs(loss, lambda: len(hangs), executor=pool if own_pool else "threads")
        finally:
            release.set()
    assert (result.failures, result.matings) == ({"timeout": 2}, 100)
    assert result.best.loss >= 0


@pytest.mark.parametrize("own_pool", [False, True])
async def test_waiting_for_a_worker_is_not_part_of_the_timeout(own_pool, mock_clock):
    token, plan = trio.lowlevel.current_trio_token(), gp.SteadyState(capacity=30, actors=30)

    async def pass_a_second():
        mock_clock.jump(1)
        await trio.testing.wait_all_tasks_blocked()  # lets the calls that are waiting see it pass

    def loss(_):
        trio.from_thread.run(pass_a_second, trio_token=token)
        return 0

    with ThreadPoolExecutor(1) as pool:
        problem = gp.Objective(loss, genome=BITS, timeout=10, executor=pool if own_pool else "threads")
        assert (await gp.evolve(problem, plan, stop=gp.Stop(matings=1), threads=1)).failures == {}


def test_dead_and_hung_processes_are_replaced_and_none_is_left(tmp_path):
    def loss(bits):
        (tmp_path / f"worker {os.getpid()}").touch()
        print("chatter that must not reach the pipe")
        for mishap in ("dies", "hangs"):
            try:
                (tmp_path / mishap).touch(exist_ok=False)
            except FileExistsError:
                continue
            if mishap == "dies":
                os._exit(3)
            simulator = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
            (tmp_path / f"simulator {simulator.pid}").touch()
            simulator.wait()
        return bits.sum()

    result = run_with_hangs(loss, lambda: len(list(tmp_path.glob("simulator *"))), executor="processes")
    assert (result.failures, result.matings) == ({"crash": 1, "timeout": 1}, 100)
    pids = [int(file.name.split()[1]) for file in tmp_path.glob("* *")]
    assert len(pids) == 4
    wait_until(lambda: not any(map(is_alive, pids)))


@pytest.mark.parametrize("executor", ["threads", "processes"])
def test_an_exception_is_one_error_that_shows_the_candidate_and_keeps_the_best(executor, birth_order):
    def loss(formula):
        if formula.size > 12:
            raise KeyError("too big")
        return -formula.size

    problem = gp.Objective(loss, ["x"], breeding=gp.Breeding(start_depth=(1, 1)), executor=executor)
    with pytest.raises(gp.FitnessError, match="raised KeyError") as caught:
        gp.run(problem, PLAN, stop=gp.Stop(rounds=1000), seed=1)
    error = caught.value
    assert str(error.candidate) in str(error)
    assert error.candidate.size > 12 >= error.result.best.size > 3
    assert isinstance(error.__cause__, KeyError)


def test_retries_hide_a_passing_fault_and_skip_counts_a_lasting_one():
    calls = itertools.count()

    async def flaky(bits):
        return 1 / (next(calls) % 2)

    one_actor = gp.SteadyState(capacity=20, actors=1)
    assert run(flaky, one_actor, retries=1).failures == {}
    assert run(flaky, one_actor, on_error="skip").failures == {"error": 60}


@pytest.mark.parametrize(
    ("loss", "rounds", "cause"),
    [
        (lambda _: math.nan, 10**6, "nearly every scoring fails.*gave NaN"),
        (lambda _: 1 / 0, 10**6, "nearly every scoring fails.*ZeroDivisionError"),
        (lambda _: math.nan, 1, "every scoring failed"),
        (lambda _: None, 1, "must be a number or a list of numbers, not None"),
    ],
)
def test_a_run_in_which_nearly_everything_fails_says_why(loss, rounds, cause):
    with pytest.raises(gp.FitnessError, match=cause):
        run(loss, stop=gp.Stop(rounds=rounds), on_error="skip")


def test_the_cache_skips_repeats_but_never_remembers_a_failure():
    calls = collections.Counter()

    async def loss(bits):
        calls[bits.tobytes()] += 1
        return math.nan if bits.all() else -bits.sum()

    plan, stop = gp.SteadyState(capacity=20, actors=1, learning="off"), gp.Stop(rounds=40)
    plain = run(loss, plan, stop)
    calls.clear()
    cached = run(loss, plan, stop, cache=True)
    assert cached.nodes_evaluated == 12 * calls.total() < plain.nodes_evaluated
    assert calls.pop(np.ones(12, bool).tobytes()) == cached.failures["nan"] > 1
    assert set(calls.values()) == {1}
    assert (cached.best, cached.failures) == (plain.best, plain.failures)
    assert run(loss, plan, stop, cache=2).nodes_evaluated > cached.nodes_evaluated


# One actor, because trio wakes several in an order that no seed reaches.
@pytest.mark.parametrize(
    "plan", [gp.SteadyState(capacity=100, actors=1), gp.VirtualRamping(gp.Generational(capacity=100, actors=1))]
)
def test_under_noise_the_best_is_not_just_the_luckiest(plan):
    seeds = []

    async def loss(point, seed=None):
        seeds.append(seed)
        return point @ point + (noise if seed is None else np.random.default_rng(seed)).normal()

    def optimism(noisy, seed):
        problem = gp.Objective(loss, genome=gp.RealVector(-3, 3, length=2), noisy=noisy)
        best = gp.run(problem, plan, stop=gp.Stop(rounds=30), seed=seed).best
        assert not noisy or best.genome @ best.genome < 1
        return best.genome @ best.genome - best.loss

    noise = np.random.default_rng(0)
    assert np.mean([optimism(True, seed) for seed in range(3)]) < 1
    assert len(set(seeds)) > 0.999 * len(seeds)
    assert optimism(False, 0) > 2.5


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gp.Objective(abs), "either variables="),
        (lambda: gp.Objective(3, ["x"]), "must be a function"),
        (lambda: gp.Objective(lambda f: 0, ["x"], noisy=True), r"must take \(candidate, seed\)"),
        (lambda: gp.Objective(abs, ["x"], executor="gpu"), "unknown executor 'gpu'"),
        (lambda: gp.Objective(trio.sleep, ["x"], executor="processes"), "your own event loop"),
        (lambda: gp.Objective(abs, ["x"], timeout=0), "timeout must be at least"),
        (lambda: gp.Objective(abs, ["x"], maximise=True), "'maximise'.*'maximize'"),
        (lambda: gp.Objective(max, ["x"], noisy=True, cache=True), "cannot have a cache"),
        (lambda: run(lambda _, lock=threading.Lock(): 0, executor="processes"), "cannot be sent"),  # noqa: B008
    ],
)
def test_bad_settings_name_their_cause(make, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        make()

"""Reading, steering and leaving a live run."""

import itertools
import threading
import time

import anyio
import numpy as np
import psutil
import pytest

import asyncgp as gp
from asyncgp.engine.running._session import _MOST_REPORTS_UNREAD
from asyncgp.engine.scheduling import _compiled_loop, _drivers
from tests.doors import read_rounds, through_both_doors, until

X = np.linspace(1, 3, 20)
SMALL = gp.SteadyState(capacity=20, actors=4)
BITS = gp.BitString(64)


async def ones(bits):
    await anyio.sleep(0)
    return int(bits.sum())


def table():
    return gp.Regression(X, np.sin(3 * X) * X, variables=["x"])


PROBLEMS = {
    "table": table,
    "async": lambda: gp.Objective(ones, genome=BITS),
    "threads": lambda: gp.Objective(lambda bits: int(bits.sum()), genome=BITS),
}
each_problem = pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)


@each_problem
@through_both_doors
async def test_a_reader_gets_every_round_of_the_same_run_that_a_script_would(door, problem):
    plan = gp.VirtualRamping(gp.SteadyState(capacity=20, actors=4, order="birth"))
    options = {"stop": gp.Stop(rounds=12), "seed": 1}
    async with door.open_run(problem(), plan, **options) as run:
        reports = [report async for report in run.rounds]
        assert run.ended
    assert [report.round for report in reports] == list(range(1, 13))
    assert reports == run.result.history
    assert run.result == gp.run(problem(), plan, **options)


@each_problem
@through_both_doors
async def test_pausing_holds_the_work_and_the_clock_and_stopping_keeps_the_result(door, problem):
    async with door.open_run(problem(), SMALL, seed=1) as run:
        await read_rounds(run, 2)
        run.pause()
        held = None
        while held != (held := (run.result.matings, run.result.seconds)):  # matings in flight still finish
            await anyio.sleep(0.1)
        assert run.paused
        run.resume()
        await until(lambda: run.result.matings > held[0] + 100)
        run.stop()
        result = await run.wait()
    assert result == run.result
    assert result.seconds > held[1]
    assert result.front[-1].loss <= result.history[0].best_loss


@through_both_doors
async def test_a_pause_does_not_use_up_the_seconds_or_change_the_result(door):
    options = {"stop": gp.Stop(rounds=3000), "seed": 1}
    async with door.open_run(table(), SMALL, **options) as run:
        while not run.ended:
            run.pause()
            await anyio.sleep(0.002)
            run.resume()
            await anyio.sleep(0.002)
    assert run.result == gp.run(table(), SMALL, **options)

    # On a busy machine a short budget can be spent before the pause arrives. A clock that ran on would spend any.
    for seconds in (0.2, 2, 20):
        async with door.open_run(PROBLEMS["async"](), SMALL, stop=gp.Stop(seconds=seconds)) as run:
            run.pause()
            await anyio.sleep(2 * seconds)
            if not run.ended:
                run.resume()
                assert (await run.wait()).seconds >= seconds - 0.001
                return
    pytest.fail("the run ended while it was paused")


@pytest.mark.parametrize("order", ["birth", "arrival"])
@pytest.mark.parametrize("plan", [lambda scheme: scheme, gp.VirtualRamping, gp.Restarts])
@through_both_doors
async def test_added_individuals_are_scored(door, plan, order):
    plan = plan(gp.SteadyState(capacity=20, order=order))
    law = "sin(3.25*x) * x + 0.8125/x"
    problem = gp.Regression(X, gp.Formula.parse(law).predict(X), variables=["x"], classic=True)
    async with door.open_run(problem, plan, stop=gp.Stop(loss=1e-20), seed=1) as run:
        await read_rounds(run, 3)
        with pytest.raises(ValueError, match="z"):
            run.add("z + 1")
        run.add("x", law)
        assert (await run.wait()).best == gp.Formula.parse(law)

    key = np.arange(64) % 3 == 0
    needle = gp.Objective(lambda bits: float(np.any(bits != key)), genome=BITS)
    async with door.open_run(needle, plan, stop=gp.Stop(loss=0), seed=1) as run:
        run.add(*[~key] * 50, key)  # more than the capacity, and before the run has begun
        assert (await run.wait()).best.genome.tolist() == key.tolist()
        with pytest.raises(RuntimeError, match="ended"):
            run.add(key)


@through_both_doors
async def test_max_rounds_caps_the_epochs_of_a_run_without_end(door):
    plan = gp.VirtualRamping(SMALL, max_rounds=4, overlap=False)
    result = await door.evolve(table(), plan, stop=gp.Stop(rounds=100), seed=1)
    epochs = itertools.groupby(result.history, lambda report: (report.phase, report.step))
    lengths = [len(list(reports)) for _, reports in epochs]
    assert lengths[:-1] == [1, 1, 1, 2, 2] + [4] * 23


@through_both_doors
async def test_an_absent_reader_neither_stalls_the_run_nor_piles_up_reports(door):
    rounds = 3 * _MOST_REPORTS_UNREAD
    async with door.open_run(table(), gp.SteadyState(capacity=4), stop=gp.Stop(rounds=rounds)) as run:
        await read_rounds(run, 1)
        await until(lambda: run.ended)
        numbers = [report.round async for report in run.rounds]
    assert numbers[-1] == rounds
    assert len(run.result.history) < len(numbers) <= _MOST_REPORTS_UNREAD


@through_both_doors
async def test_runs_that_share_a_loop_give_what_they_give_alone(door):
    plan = gp.VirtualRamping(gp.SteadyState(capacity=20, actors=4, order="birth"))
    cases, together = list(itertools.product(PROBLEMS, [1, 2])), {}

    async def evolve(name, seed):
        together[name, seed] = await door.evolve(PROBLEMS[name](), plan, stop=gp.Stop(rounds=10), seed=seed)

    async with door.open_run(table(), SMALL) as endless, anyio.create_task_group() as tasks:
        for case in cases:
            tasks.start_soon(evolve, *case)
    assert endless.ended
    for name, seed in cases:
        assert together[name, seed] == gp.run(PROBLEMS[name](), plan, stop=gp.Stop(rounds=10), seed=seed)


@pytest.mark.parametrize("way_out", ["leave", "cancel", "raise"])
@pytest.mark.parametrize("kind", ["table", "async", "threads", "processes"])
@through_both_doors
async def test_nothing_outlives_the_block(door, kind, way_out, tmp_path):
    """`through_both_doors` looks for what is left. The losses here would never return by themselves."""
    begun, release, waiting = tmp_path / "begun", threading.Event(), []

    async def wait(_):
        begun.touch()
        waiting.append(None)
        try:
            await anyio.sleep_forever()
        finally:
            waiting.pop()

    problem = {
        "table": table(),
        "async": gp.Objective(wait, genome=BITS),
        "threads": gp.Objective(lambda _: (begun.touch(), release.wait()), genome=BITS),
        "processes": gp.Objective(lambda _: (begun.touch(), time.sleep(3600)), genome=BITS, executor="processes"),
    }[kind]
    before, raised = set(psutil.Process().children()), None
    try:
        with anyio.CancelScope() as scope:
            async with door.open_run(problem, SMALL, threads=1) as run:
                await until(lambda: begun.exists() or run.best is not None)
                if way_out == "raise":
                    raise LookupError
                if way_out == "cancel":
                    scope.cancel()
                    await run.wait()
    except LookupError as error:
        raised = error
    assert (scope.cancelled_caught, raised is not None) == (way_out == "cancel", way_out == "raise")
    assert run.ended
    assert not waiting
    assert set(psutil.Process().children()) <= before
    ours = {thread.name for thread in threading.enumerate() if thread.name.startswith("asyncgp")}
    assert ours == ({"asyncgp-worker"} if kind == "threads" else set())
    release.set()


@through_both_doors
async def test_leaving_does_not_wait_for_a_whole_brood_on_a_long_table(door, monkeypatch):
    scored = []

    def score(scorer, genomes, individuals, cells):
        scored.extend(cells)
        time.sleep(0.05 * len(cells))

    monkeypatch.setattr(_drivers, "bind", lambda *_: score)
    x = np.linspace(1, 2, 1_000_000)
    async with door.open_run(gp.Regression(x, x, classic=True), gp.SteadyState(actors=1, brood=200)):
        await until(lambda: scored)
    assert len(scored) < 200


@through_both_doors
async def test_leaving_does_not_wait_for_a_whole_hop(door, monkeypatch):
    monkeypatch.setattr(_compiled_loop, "_HOP_SECONDS", 3600)
    x, capacity = np.linspace(1, 2, 200_000), 100_000
    problem = gp.Regression(x, np.sin(9 * x), classic=True)
    async with door.open_run(problem, gp.SteadyState(capacity=capacity, brood=1)) as run:
        await until(run._session.gate.hands_off.locked)
        await anyio.sleep(0.05)
    assert run.result.matings < capacity


@pytest.mark.parametrize("block", ["sleeps", "reads", "waits", "polls"])
@through_both_doors
async def test_a_failing_run_ends_the_block_with_its_own_error(door, block):
    async def use(run):
        if block == "sleeps":
            await anyio.sleep_forever()
        elif block == "reads":
            await read_rounds(run, 1)
        elif block == "waits":
            await run.wait()
        else:
            while not run.ended:
                await anyio.sleep(0)
        return run.best.loss  # there is no best, and this slip must not hide the cause

    with pytest.raises(gp.FitnessError, match="ZeroDivisionError"):
        async with door.open_run(gp.Objective(lambda _: 1 / 0, genome=BITS), SMALL) as run:
            await use(run)
    with pytest.raises(gp.FitnessError):
        await run.wait()

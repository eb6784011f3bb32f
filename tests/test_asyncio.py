"""Being a good guest: the host's own loop, signals and logging."""

import asyncio
import contextvars
import gc
import logging
import signal
import sys
import threading

import anyio
import attrs
import pytest
import trio

import asyncgp as gp
from tests.doors import PATIENCE, through_both_doors, until

BITS = gp.BitString(16)
PLAN = gp.SteadyState(capacity=10, actors=5)
BRIEF = gp.Stop(rounds=3)
TENANT = contextvars.ContextVar("tenant")


def ones(bits):
    return int(bits.sum())


@pytest.mark.parametrize("is_wrapped", [False, True])
@through_both_doors
async def test_an_async_loss_and_on_round_run_on_the_users_own_loop(door, is_wrapped):
    lock, seen, longest_queue = anyio.Lock(), set(), 0

    def look(_=None):
        seen.add((threading.current_thread(), TENANT.get()))

    async def loss(bits):
        nonlocal longest_queue
        async with lock:
            look()
            await until(lambda: longest_queue or lock.statistics().tasks_waiting)
            longest_queue = max(longest_queue, lock.statistics().tasks_waiting)
        return ones(bits)

    TENANT.set("mine")
    problem = gp.Objective((lambda bits: loss(bits)) if is_wrapped else loss, genome=BITS)
    result = await door.evolve(problem, PLAN, stop=BRIEF, on_round=look)
    assert (result.matings, seen) == (30, {(threading.current_thread(), "mine")})
    assert longest_queue > 0


def test_an_asyncio_loss_can_use_a_connection_that_was_opened_before_the_run():
    async def count_ones(reader, writer):
        async for line in reader:
            writer.write(b"%d\n" % line.count(b"1"))
        writer.close()

    async def main():
        async with await asyncio.start_server(count_ones, "127.0.0.1") as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            lock = asyncio.Lock()

            async def loss(bits):
                async with lock:
                    writer.write(f"{bits.astype(int).tolist()}\n".encode())
                    return int(await reader.readline())

            problem = gp.Objective(loss, genome=BITS)
            result = await gp.asyncio.evolve(problem, gp.SteadyState(capacity=10, actors=1), stop=BRIEF)
            writer.write_eof()
            await reader.read()
            writer.close()
            await writer.wait_closed()
        return result.best

    best = asyncio.run(main())
    assert best.loss == ones(best.genome)


@through_both_doors
async def test_a_plain_loss_does_not_block_the_host(door):
    entered, release = threading.Event(), threading.Event()

    def loss(bits):
        entered.set()
        release.wait()
        return ones(bits)

    async with door.open_run(gp.Objective(loss, genome=BITS), PLAN, stop=BRIEF) as run:
        await until(entered.is_set)
        release.set()
        assert (await run.wait()).matings == 30


@through_both_doors
async def test_run_works_inside_a_running_loop_as_in_a_notebook(door):
    TENANT.set("mine")
    seen = set()
    problem = gp.Objective(lambda bits: int(bits.sum()), genome=BITS, executor="processes")
    result = gp.run(problem, PLAN, stop=BRIEF, threads=1, on_round=lambda _: seen.add(TENANT.get(None)))
    assert (result.matings, seen) == (30, {"mine"})


@through_both_doors
async def test_signals_and_logging_are_left_alone(door):
    def settings(_=None):
        loggers = logging.getLogger(), logging.getLogger("asyncgp")
        return (
            [signal.getsignal(number) for number in signal.valid_signals()],
            [(each.level, list(each.handlers), each.propagate) for each in loggers],
        )

    before, during = settings(), []
    for problem in (gp.Regression([1, 2, 3], [1, 4, 9]), gp.Objective(ones, genome=BITS)):
        await door.evolve(problem, PLAN, stop=BRIEF, on_round=lambda _: during.append(settings()))
        gp.run(problem, PLAN, stop=BRIEF, on_round=lambda _: during.append(settings()))
    assert [*during, settings()] == [before] * 13


class Abort(BaseException):
    pass


@pytest.mark.parametrize("error", [LookupError, Abort])
@through_both_doors
async def test_whatever_on_round_raises_reaches_the_caller(door, error):
    def fail(_):
        raise error

    with pytest.raises(error):
        await door.evolve(gp.Objective(ones, genome=BITS), PLAN, stop=BRIEF, on_round=fail)


@through_both_doors
async def test_a_base_exception_in_an_async_loss_reaches_the_caller(door):
    async def loss(_):
        raise Abort

    with pytest.raises(Abort):
        await door.evolve(gp.Objective(loss, genome=BITS), PLAN, stop=BRIEF)


@through_both_doors
async def test_a_timeout_cancels_the_loss_on_the_users_loop(door):
    cancelled = []

    async def loss(bits):
        try:
            await anyio.sleep(3600 * bool(bits[0]))
        except anyio.get_cancelled_exc_class():
            cancelled.append(bits)
            raise
        return ones(bits)

    plan = gp.SteadyState(capacity=20, actors=20)
    async with door.open_run(gp.Objective(loss, genome=BITS, timeout=0.2), plan, seed=1) as run:
        await until(lambda: cancelled and run.best and run.result.failures.get("timeout"))
    assert not run.best.genome[0]


@through_both_doors
async def test_stopping_drops_no_coroutine_unawaited(door):
    async def loss(bits):
        return ones(bits)

    problem = gp.Objective(lambda bits: loss(bits), genome=BITS)
    for _ in range(10):
        async with door.open_run(problem, gp.SteadyState(capacity=50, actors=20)) as run:
            await until(lambda: run.best)
    gc.collect()  # a warning is an error here


def test_cancelling_an_asyncio_task_waits_for_the_losses_to_tidy_up():
    begun, tidied = [], []

    async def loss(bits):
        begun.append(bits)
        try:
            await asyncio.sleep(3600)
        finally:
            await asyncio.sleep(0.05)
            tidied.append(bits)

    async def main():
        task = asyncio.create_task(gp.asyncio.evolve(gp.Objective(loss, genome=BITS), PLAN, stop=BRIEF))
        await until(lambda: len(begun) == 5)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (len(tidied), len(asyncio.all_tasks())) == (5, 1)

    asyncio.run(main())


@through_both_doors
async def test_cancelling_a_crowd_tidies_every_call_and_lets_no_queued_one_proceed(door):
    actors, begun, served, tidied, permits = 1000, [], [], [], anyio.Semaphore(3)

    async def loss(bits):
        begun.append(bits)
        try:
            async with permits:
                served.append(bits)
                await anyio.sleep_forever()
        finally:
            tidied.append(bits)

    plan = gp.SteadyState(capacity=actors, actors=actors)
    with anyio.CancelScope() as scope:
        async with door.open_run(gp.Objective(loss, genome=gp.BitString(64)), plan, seed=1):
            await until(lambda: len(begun) == actors)
            scope.cancel()
            await anyio.sleep_forever()
    assert (len(served), len(tidied)) == (3, actors)


def test_the_users_own_timeout_passes_through_the_block():
    async def main():
        async with gp.asyncio.open_run(gp.Objective(ones, genome=BITS), PLAN) as run:
            await asyncio.wait_for(run.wait(), 0.01)

    with pytest.raises(TimeoutError):
        asyncio.run(main())


def test_the_wrong_door_names_the_right_one():
    problem = gp.Objective(ones, genome=BITS)
    with pytest.raises(RuntimeError, match=r"asyncgp\.asyncio"):
        asyncio.run(gp.evolve(problem))
    with pytest.raises(RuntimeError, match=r"asyncgp\.evolve"):
        trio.run(gp.asyncio.evolve, problem)
    with pytest.raises(gp.FitnessError, match=r"asyncgp\.asyncio"):
        gp.run(gp.Objective(lambda _: asyncio.sleep(0.001), genome=BITS), PLAN)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="there is no eager task factory")
@pytest.mark.parametrize("suspends", [lambda bits: False, lambda bits: bits[0]], ids=["never", "sometimes"])
def test_an_eager_task_factory_changes_nothing(suspends):
    async def loss(bits):
        if suspends(bits):
            await asyncio.sleep(0)
        return 1 / 0 if bits[1] else ones(bits)

    async def main(factory):
        asyncio.get_running_loop().set_task_factory(factory)
        problem, plan = gp.Objective(loss, genome=BITS, on_error="skip"), attrs.evolve(PLAN, order="birth")
        return await asyncio.wait_for(gp.asyncio.evolve(problem, plan, stop=BRIEF, seed=1), PATIENCE)

    assert asyncio.run(main(asyncio.eager_task_factory)) == asyncio.run(main(None))

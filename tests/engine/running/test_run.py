import signal
import threading

import pytest
import trio

import asyncgp as gp
from tests.reference import noisy_table

PROBLEM = gp.Regression(*noisy_table())
PLAN = gp.VirtualRamping(gp.SteadyState(capacity=100))
FEW = gp.Stop(rounds=30)


def own_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("asyncgp")]


async def test_evolve_open_run_and_run_agree():
    evolved = await gp.evolve(PROBLEM, PLAN, stop=FEW, seed=1)
    async with gp.open_run(PROBLEM, PLAN, stop=FEW, seed=1) as run:
        reports = [report async for report in run.rounds]
    assert evolved == run.result == gp.run(PROBLEM, PLAN, stop=FEW, seed=1)
    assert reports == evolved.history
    assert [report.round for report in reports] == list(range(1, 31))


async def test_stop_ends_an_endless_run_and_its_rounds():
    async with gp.open_run(PROBLEM, PLAN, seed=1) as run:
        assert run.best is None
        async for report in run.rounds:
            assert run.result.front[-1].loss <= report.best_loss
            if report.round == 5:
                run.stop()
        assert run.result.rounds == report.round
    assert not own_threads()


async def test_leaving_the_block_or_cancelling_keeps_the_result():
    async with gp.open_run(PROBLEM, PLAN, seed=1) as left:
        await anext(left.rounds)
    with trio.CancelScope() as scope:
        async with gp.open_run(PROBLEM, PLAN, seed=1) as cancelled:
            await anext(cancelled.rounds)
            scope.cancel()
            await trio.sleep_forever()
    assert scope.cancelled_caught
    assert min(left.result.matings, cancelled.result.matings) >= 100
    assert not own_threads()


async def test_leaving_at_once_gives_an_empty_result():
    async with gp.open_run(PROBLEM) as run:
        pass
    assert (run.result.best, run.result.matings) == (None, 0)


@pytest.mark.parametrize("error", [KeyError("mine"), KeyboardInterrupt(), ExceptionGroup("mine", [KeyError()])])
async def test_an_error_in_the_block_comes_out_as_itself(error):
    async def fail():
        async with gp.open_run(PROBLEM, PLAN) as run:
            await anext(run.rounds)
            raise error

    with pytest.raises(type(error)) as caught:
        await fail()
    assert caught.value is error


def test_an_error_in_on_round_comes_out_as_itself():
    with pytest.raises(ZeroDivisionError):
        gp.run(PROBLEM, PLAN, on_round=lambda _: 1 / 0)
    assert not own_threads()


def test_ctrl_c_is_a_plain_keyboard_interrupt_with_the_result_so_far():
    # A shell starts background jobs with Ctrl-C ignored, and this run would then never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupt(report):
        if report.round == 3:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as caught:
        gp.run(PROBLEM, PLAN, stop=gp.Stop(seconds=600), on_round=interrupt)
    assert caught.type is KeyboardInterrupt
    assert caught.value.result.rounds >= 3
    assert not own_threads()

"""Losses that give no usable score."""

import math

import numpy as np
import pytest
import trio

import asyncgp as gp

BITS = gp.BitString(8)
PLAN = gp.SteadyState(capacity=20, actors=4, order="birth")
MASKED = {
    "the constant": np.ma.masked,
    "a mean of nothing": np.ma.masked_invalid([math.nan]).mean(),
    "one number": np.ma.array(-5.0, mask=True),
    "one of the cases": np.ma.array([-5, -5], mask=[False, True]),
}


@pytest.mark.parametrize("masked", MASKED.values(), ids=MASKED)
def test_a_masked_score_is_nan(masked):
    def search(missing):
        problem = gp.Objective(lambda bits: missing if bits[0] else np.ma.array([1.0, bits.sum()]), genome=BITS)
        return gp.run(problem, PLAN, stop=gp.Stop(rounds=5), seed=1)

    result = search(masked)
    assert result == search(math.nan)
    assert result.best.loss >= 0.5
    assert result.failures["nan"] > 0


def taking(seconds, loss=1.0, called=None):
    async def score(bits):
        if called:
            called()
        await trio.sleep(seconds)
        return loss

    return gp.Objective(score, genome=BITS)


@pytest.mark.parametrize("seconds", [12, math.inf])
async def test_a_run_that_ends_before_any_answer_says_what_to_set(seconds, autojump_clock, caplog):
    assert (await gp.evolve(taking(seconds))).best is None
    assert "after 10 s with no best: 0 of 8 calls" in caplog.text
    assert "Stop(seconds=" in caplog.text
    assert "timeout=" in caplog.text


async def test_a_run_that_the_user_stops_before_any_answer_gives_no_advice(autojump_clock, caplog):
    called = trio.Event()
    async with gp.open_run(taking(12, called=called.set)) as run:
        await called.wait()
    assert run.best is None
    assert not caplog.text


async def test_a_run_that_waits_on_a_hung_loss_says_so_once(autojump_clock, caplog):
    called = trio.Event()
    async with gp.open_run(taking(math.inf, called=called.set), stop=gp.Stop(matings=10)):
        await called.wait()
        await trio.sleep(1000)
        assert caplog.text.count("No call of the loss has returned") == 1


async def test_a_run_of_infinite_losses_says_so(autojump_clock, caplog):
    assert (await gp.evolve(taking(1, math.inf))).best is None
    assert "infinitely bad" in caplog.text


async def test_a_slow_loss_that_answers_and_a_paused_run_are_left_in_peace(autojump_clock, caplog):
    called = trio.Event()
    async with gp.open_run(taking(50, called=called.set)) as run:
        await called.wait()
        await trio.sleep(1000)
        run.pause()
        await trio.sleep(1000)
    assert (run.best.loss, "loss" in caplog.text) == (1, False)

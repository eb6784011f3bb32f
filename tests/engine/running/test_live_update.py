"""Giving a live run new data."""

import anyio
import numpy as np
import pytest

import asyncgp as gp
from tests.doors import read_rounds, through_both_doors, until

X = np.linspace(1, 3, 20)
CAPACITY = 16
PLANS = {
    "steady": lambda **crew: gp.SteadyState(**crew),
    "barrier": lambda **crew: gp.SteadyState(barrier=True, sweep=0.25, **crew),
    "generational": lambda **crew: gp.Generational(elitism=1, **crew),
    "overlap": lambda **crew: gp.VirtualRamping(gp.SteadyState(**crew), max_rounds=2),
    "sequence": lambda **crew: gp.VirtualRamping(gp.SteadyState(**crew), max_rounds=2, overlap=False),
    "virtual generational": lambda **crew: gp.VirtualRamping(gp.Generational(**crew), max_rounds=2),
    "ramping": lambda **crew: gp.Ramping(gp.SteadyState(**crew), max_rounds=2, max_capacity=2 * CAPACITY),
    "restarts": lambda **crew: gp.Restarts(gp.SteadyState(**crew), max_rounds=2),
}
SMALL = gp.SteadyState(capacity=CAPACITY, actors=3)


def target(number):
    return np.sin(3 * X) * X + 0.1 * number * X**2


def error(formula, y):
    with np.errstate(all="ignore"):
        return float(np.mean((formula.predict(X) - y) ** 2))


def regression(y):
    return gp.Regression(X, y, variables=["x"], classic=True, max_size=15)


def objective(y):
    async def loss(formula):
        for _ in range(formula.size % 3):  # so that scores arrive out of order
            await anyio.sleep(0)
        return error(formula, y)

    return gp.Objective(loss, ["x"], max_size=15, cache=True)


def every_kind_of_run(test):
    for mark in (
        pytest.mark.parametrize("problem", [regression, objective]),
        pytest.mark.parametrize("order", ["birth", "arrival"]),
        pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS),
    ):
        test = mark(test)
    return test


@every_kind_of_run
@through_both_doors
async def test_the_front_is_scored_afresh_by_the_time_update_returns(door, problem, order, plan):
    async with door.open_run(problem(target(0)), plan(capacity=CAPACITY, actors=3, order=order), seed=1) as run:
        await read_rounds(run, 3)
        for y in map(target, (1, 2, 3)):
            await run.update(problem(y))
            front = run.result.front
            assert front
            assert [each.loss for each in front] == pytest.approx([error(each, y) for each in front], rel=1e-6)


@every_kind_of_run
@through_both_doors
async def test_updates_keep_the_budget_exact_and_lose_no_best(door, problem, order, plan):
    """The data stay the same, so the best can only improve. A report asks for each update, so none comes too late."""
    matings, reports, losses = 14 * CAPACITY + 5, [], []
    is_quick = problem is regression and order == "birth"
    matings += 600 * CAPACITY * is_quick

    def hold(report):
        reports.append(report)
        if report.round in (2, 5):
            run.pause()

    plan = plan(capacity=CAPACITY, actors=3, order=order)
    async with door.open_run(problem(target(0)), plan, stop=gp.Stop(matings=matings), seed=1, on_round=hold) as run:
        while not run.ended:
            await until(lambda: run.paused or run.ended)
            if run.paused and not run.ended:
                losses.append(run.best.loss)
                await run.update(problem(target(0)))
                run.resume()
    result = run.result
    assert result.matings == matings
    assert [report.round for report in reports] == list(range(1, result.rounds + 1))
    assert 0 <= matings - sum(report.capacity for report in reports) < 2 * CAPACITY
    assert losses
    assert result.best.loss <= min(loss for loss in losses if loss is not None) * (1 + 1e-6)


@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
@through_both_doors
async def test_a_best_that_no_population_holds_comes_back_with_its_new_loss(door, plan):
    law = gp.Formula.parse("sin(3.25*x) * x + 0.8125/x")
    plan = plan(capacity=CAPACITY, tournament=1)
    async with door.open_run(regression(law.predict(X) + 1e-4), plan, seed=1, initial=[law]) as run:
        await read_rounds(run, 30)
        for offset in (2e-4, 3e-4, 4e-4, 5e-4):
            await run.update(regression(law.predict(X) + offset))
            assert run.best.loss <= 1.001 * offset**2


@pytest.mark.parametrize("noisy", [False, True])
@through_both_doors
async def test_the_population_is_scored_afresh_when_only_the_world_has_changed(door, noisy):
    world = {"offset": 0}

    async def loss(bits, seed=None):
        offset = world["offset"]
        await anyio.sleep(0.001)
        return offset + bits.sum()

    problem = gp.Objective(loss, genome=gp.BitString(8), noisy=noisy, cache=not noisy)
    async with door.open_run(problem, gp.SteadyState(capacity=CAPACITY, actors=40), seed=1) as run:
        await read_rounds(run, 3)
        world["offset"] = 100
        await run.update()
        assert run.best.loss >= 100
        rounds = run.result.rounds
        await until(lambda: run.result.rounds > rounds)
        assert run.result.history[-1].leader_loss >= 100


@through_both_doors
async def test_a_paused_run_forgets_its_scores_and_takes_the_last_update(door):
    async with door.open_run(regression(target(0)), SMALL, seed=1) as run:
        await read_rounds(run, 1)
        run.pause()
        for number in (1, 2):
            await run.update(regression(target(number)))
        assert (run.result.front, run.best.loss) == ([], None)
        run.resume()
        await until(lambda: run.result.front)
    assert run.best.loss == pytest.approx(error(run.best, target(2)))


@through_both_doors
async def test_an_update_that_cannot_be_made_says_why(door):
    async with door.open_run(regression(X), SMALL) as run:
        with pytest.raises(TypeError, match="another Regression"):
            await run.update(objective(X))
        with pytest.raises(ValueError, match="same variables"):
            await run.update(gp.Regression(X, X, variables=["t"], classic=True, max_size=15))
        await read_rounds(run, 1)
        run.stop()
        with pytest.raises(RuntimeError, match="ended"):
            await run.update(regression(-X))

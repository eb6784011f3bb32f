"""A run in several sittings, against the same run in one."""

import shutil

import anyio
import numpy as np
import pytest

import asyncgp as gp
from tests.doors import read_rounds, through_both_doors, until
from tests.engine.saving.subjects import (
    PROBLEMS,
    X,
    Y,
    awaited,
    in_full,
    members,
    models,
    pairs,
    plans,
    table,
    word_loss,
    words,
)

PLANS = plans("birth")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.checkpoint"


def in_sittings(path, problem, plan, *stops, **options):
    return [gp.run(problem, plan, stop=stop, seed=3, checkpoint=path, resume=True, **options) for stop in stops][-1]


@pytest.mark.parametrize(("name", "plan"), pairs(PROBLEMS))
def test_a_finished_run_continues_with_a_larger_budget(name, plan, path):
    problem, stops = PROBLEMS[name](), [gp.Stop(matings=29), gp.Stop(rounds=6), gp.Stop(matings=170)]
    whole = gp.run(problem, PLANS[plan], stop=stops[-1], seed=3)
    assert in_full(in_sittings(path, problem, PLANS[plan], *stops)) == in_full(whole)


@pytest.mark.parametrize("plan", plans("arrival"))
def test_in_arrival_order_the_larger_budget_is_met_exactly(plan, path):
    stops = [gp.Stop(matings=29), gp.Stop(nodes=250), gp.Stop(nodes=400), gp.Stop(matings=400)]
    result = in_sittings(path, PROBLEMS["words"](), plans("arrival")[plan], *stops)
    assert result.matings == 400
    assert [report.round for report in result.history] == list(range(1, result.rounds + 1))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"loss": "absolute", "weights": X[:, 0], "max_size": 20, "max_depth": 4},
        {"relax": 0.02, "primitives": ["mul", "sub", "sin", "abs"]},
        {"y": np.median(Y) < Y, "loss": "logistic"},
    ],
    ids=["default", "absolute", "intervals", "classes"],
)
def test_the_default_search_and_plan(settings, path):
    """The first stop leaves given formulas waiting, and the others fall on either side of merges."""
    problem, options = models(**settings), {"initial": ["x0*x0 - x1", "sin(3*x0)"] * 30}
    plan = gp.usual_plan(problem, capacity=60)
    step = (plan.islands + 1) * plan.first_rounds
    stops = [gp.Stop(nodes=1), gp.Stop(rounds=step), gp.Stop(matings=60 * step + 7), gp.Stop(rounds=step + 10)]
    whole = gp.run(problem, plan, stop=stops[-1], seed=3, threads=1, **options)
    assert in_full(in_sittings(path, problem, plan, *stops, threads=2, **options)) == in_full(whole)


def test_a_budget_of_nodes_continues_too(path):
    whole = gp.run(table(), PLANS["islands"], stop=gp.Stop(nodes=3e6), seed=3)
    stops = [gp.Stop(nodes=nodes) for nodes in (1e4, 7e5, 3e6)]
    assert in_full(in_sittings(path, table(), PLANS["islands"], *stops)) == in_full(whole)


@pytest.mark.parametrize(
    "plan",
    [
        gp.SteadyState(capacity=12, actors=2, selection="lexicase", order="birth"),
        gp.SteadyState(capacity=12, actors=2, order="birth", replacement=lambda _, __, random: random.integers(12)),
    ],
)
def test_rules_that_run_in_python(plan, path):
    whole = gp.run(PROBLEMS["programs"](), plan, stop=gp.Stop(rounds=9), seed=3)
    assert in_sittings(path, PROBLEMS["programs"](), plan, gp.Stop(matings=50), gp.Stop(rounds=9)) == whole


def test_a_plan_is_taken_up_after_hundreds_of_steps(path):
    plan = gp.VirtualRamping(gp.SteadyState(capacity=4), max_rounds=2, overlap=False)
    whole = gp.run(table(classic=True), plan, stop=gp.Stop(rounds=700), seed=3)
    assert whole.history[-1].step > 150
    assert in_sittings(path, table(classic=True), plan, *(gp.Stop(rounds=n) for n in (255, 601, 603, 700))) == whole


def test_the_same_or_a_smaller_budget_does_no_more_work(path):
    calls = []
    problem = words(lambda word: calls.append(word) or word_loss(word))
    first = in_sittings(path, problem, PLANS["islands"], gp.Stop(rounds=5))
    calls.clear()
    for stop in (gp.Stop(rounds=5), gp.Stop(matings=7), gp.Stop(seconds=first.seconds / 2)):
        again = in_sittings(path, problem, PLANS["islands"], stop)
        assert (again, calls) == (first, [])
        assert again.seconds >= first.seconds


def test_the_seed_and_the_plan_may_be_left_out(path):
    first = gp.run(table(), PLANS["islands"], stop=gp.Stop(rounds=3), checkpoint=path)
    result = gp.run(table(), stop=gp.Stop(rounds=20), checkpoint=path, resume=True)
    assert result == gp.run(table(), PLANS["islands"], stop=gp.Stop(rounds=20), seed=first.seed)


def test_first_members_are_given_once(path):
    options = {"initial": ["x0*x0/x1"]}
    whole = gp.run(table(), PLANS["steady"], stop=gp.Stop(rounds=6), seed=3, **options)
    assert in_sittings(path, table(), PLANS["steady"], gp.Stop(rounds=2), gp.Stop(rounds=6), **options) == whole


@pytest.mark.parametrize("rows", [40, 30_000], ids=["compiled loop", "trio tasks"])
@through_both_doors
async def test_a_cancelled_run_is_saved(door, rows, path):
    x = np.linspace(1, 3, rows)
    problem = gp.Regression(x, np.sin(5 * x), classic=True, max_size=64)
    plan = gp.VirtualRamping(gp.SteadyState(capacity=128, actors=2, brood=60))
    with anyio.CancelScope() as scope:
        async with door.open_run(problem, plan, seed=3, checkpoint=path, threads=2) as run:
            await read_rounds(run, 3)
            scope.cancel()
            await anyio.sleep_forever()
    saved = members(path)["state.json"]["run"]
    assert saved["ledger"]["rounds"] >= 3
    stop = gp.Stop(rounds=saved["granted"]["rounds"] + 2)
    resumed = await door.evolve(problem, plan, stop=stop, checkpoint=path, resume=True, threads=1)
    assert in_full(resumed) == in_full(await door.evolve(problem, plan, stop=stop, seed=3))


async def test_a_run_is_saved_as_it_goes_and_a_lower_budget_takes_back_what_it_was_granted(path, tmp_path):
    # One batch holds hundreds of such rounds, and its first hops play only a part of it.
    plan = gp.SteadyState(capacity=400)
    async with gp.open_run(table(classic=True), plan, seed=3, checkpoint=path, checkpoint_every=0.001):
        for _ in range(2000):
            await anyio.sleep(0.003)
            if path.exists() and (copy := shutil.copy(path, tmp_path / "copy")):
                parts = members(copy)
                counters = parts["arrays/run/populations/0/arrays/counters.npy"][0]
                if 0 < counters["matings"] < counters["mating_limit"] - 1000:
                    break
        else:
            pytest.fail("no checkpoint fell in the middle of a batch")
    stop = gp.Stop(matings=int(counters["matings"]) + 550)
    resumed = await gp.evolve(table(classic=True), plan, stop=stop, checkpoint=copy, resume=True)
    assert resumed == await gp.evolve(table(classic=True), plan, stop=stop, seed=3)


def test_a_loss_that_raises_leaves_a_checkpoint_to_go_on_from_once_it_is_mended(path):
    calls = []

    async def faulty(word):
        calls.append(word)
        return word_loss(word) / (len(calls) != 70)

    with pytest.raises(gp.FitnessError):
        in_sittings(path, words(faulty), PLANS["steady"], gp.Stop(rounds=10))
    calls.clear()
    mended = words(awaited(lambda word: calls.append(word) or word_loss(word)))
    resumed, calls_after = in_sittings(path, mended, PLANS["steady"], gp.Stop(rounds=10)), len(calls)
    assert resumed == gp.run(mended, PLANS["steady"], stop=gp.Stop(rounds=10), seed=3)
    assert calls_after <= len(calls) - calls_after - 60


def test_a_state_that_an_error_left_half_changed_is_not_saved(path):
    def fail(report):
        if report.round == 3:
            raise KeyError

    with pytest.raises(KeyError) as caught:
        in_sittings(path, table(), PLANS["islands"], gp.Stop(rounds=10), on_round=fail)
    assert "earlier state" in caught.value.result.checkpoint_error
    whole = gp.run(table(), PLANS["islands"], stop=gp.Stop(rounds=10), seed=3)
    assert in_sittings(path, table(), PLANS["islands"], gp.Stop(rounds=10)) == whole


@pytest.mark.parametrize("table", [table, models])
async def test_after_an_update_the_checkpoint_is_of_the_new_data(table, path):
    new = table(X, -Y)
    async with gp.open_run(table(), PLANS["islands"], checkpoint=path) as run:
        await read_rounds(run, 2)
        await run.update(new)
        run.pause()
        run.add("0 - x0*x0/x1 - sin(3*x0)")
        await until(lambda: run.result.matings)
    stop = gp.Stop(rounds=members(path)["state.json"]["run"]["granted"]["rounds"] + 8)
    with pytest.raises(gp.CheckpointError, match="other data"):
        await gp.evolve(table(), stop=stop, checkpoint=path, resume=True)
    result = await gp.evolve(new, stop=stop, checkpoint=path, resume=True)
    assert result.front[-1].loss < 0.01
    assert result.best.loss == pytest.approx(np.mean((result.best.predict(X) + Y) ** 2))

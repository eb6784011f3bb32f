"""A rule's view of the mating, of ages and of its own state; a live run's populations; and spare actors."""

import asyncio

import numpy as np
import pytest
import trio

import asyncgp as gp
from tests import reference

NUMBERS = gp.Genome(create=lambda random: int(random.integers(10**9)), mutate=lambda genome, _: genome + 1)
PROBLEMS = {
    "objective": lambda: gp.Objective(np.sum, genome=gp.BitString(30)),
    "table": lambda: gp.Regression(*reference.noisy_table(), classic=True),
}


@pytest.mark.parametrize("order", ["birth", "arrival"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_both_rules_know_the_mating_and_its_parents(name, order):
    chosen, placed = {}, {}

    def select(members, random):
        earlier = chosen.setdefault(members.mating.id, [])
        assert members.mating.parents == tuple(earlier)
        earlier.append(int(random.integers(len(members))))
        return earlier[-1]

    def replace(members, newcomer, random):
        if members.mating is not None:  # a slow founder has none
            placed[members.mating.id] = list(members.mating.parents)

    plan = gp.SteadyState(capacity=20, actors=3, selection=select, replacement=replace, order=order)
    gp.run(PROBLEMS[name](), plan, stop=gp.Stop(rounds=5), seed=1, threads=1)
    assert sorted(chosen) == list(range(len(chosen)))
    assert len(placed) >= 97
    assert placed.items() <= chosen.items()


def test_parents_that_a_tournament_chose_are_known_too():
    def replace(members, newcomer, random):
        assert newcomer.solution().genome == sum(members.solution(slot).genome for slot in members.mating.parents)

    space = gp.Genome(create=NUMBERS.create, cross=lambda one, other, _: one + other, cross_rate=1)
    plan = gp.SteadyState(capacity=20, actors=1, replacement=replace, learning="off")
    assert gp.run(gp.Objective(float, genome=space), plan, stop=gp.Stop(rounds=3), seed=1).matings == 60


def test_ages_count_rounds_since_conception():
    conceived = np.arange(10) - 10

    def replace(members, newcomer, random):
        assert members.ages == pytest.approx((members.mating.id - conceived) / 10)
        conceived[slot := random.integers(10)] = members.mating.id
        return slot

    plan = gp.SteadyState(capacity=10, actors=1, replacement=replace)
    assert gp.run(gp.Objective(float, genome=NUMBERS), plan, stop=gp.Stop(rounds=6), seed=1).matings == 60


@pytest.mark.parametrize("name", PROBLEMS)
def test_no_parent_means_a_random_child_that_counts_as_a_mating(name):
    plan = gp.SteadyState(capacity=10, actors=1, selection=lambda members, _: "create" if members.mating.id % 2 else 0)
    result = gp.run(PROBLEMS[name](), plan, stop=gp.Stop(matings=20), seed=1, log=True)
    births = result.log.births().sort_values("id")
    assert list(births["origin"][10:30]) == ["mate", "create"] * 10
    assert gp.replay(PROBLEMS[name](), plan, result.log) == result


def keeping(thing):
    """Each choice rests on all those before it."""

    def replace(members, newcomer, random):
        state = members.state
        state.setdefault("wins", np.zeros((2, 5), int))[0, members.mating.id % 5] += newcomer.size
        state[1, "$array"] = (state.get((1, "$array"), (0,))[0] + np.int64(3), thing)
        return int(state["wins"].sum() + state[1, "$array"][0]) % len(members)

    return gp.SteadyState(capacity=20, actors=2, replacement=replace, order="birth")


def test_state_survives_a_checkpoint(tmp_path):
    problem, plan, path = PROBLEMS["table"](), keeping([None, {"a": np.inf}]), tmp_path / "run"
    gp.run(problem, plan, stop=gp.Stop(matings=77), seed=1, checkpoint=path)
    resumed = gp.run(problem, plan, stop=gp.Stop(rounds=12), checkpoint=path, resume=True)
    assert resumed == gp.run(problem, plan, stop=gp.Stop(rounds=12), seed=1)


def test_state_that_cannot_be_saved_is_named(tmp_path):
    with pytest.raises(TypeError, match=r"members\.state goes into the checkpoint.*not a set"):
        gp.run(PROBLEMS["table"](), keeping({1}), stop=gp.Stop(rounds=1), checkpoint=tmp_path / "run")


@pytest.mark.parametrize(("host", "open_run"), [(trio.run, gp.open_run), (asyncio.run, gp.asyncio.open_run)])
@pytest.mark.parametrize("name", PROBLEMS)
def test_a_live_run_shows_copies_of_its_populations(name, host, open_run):
    async def watch():
        async with open_run(PROBLEMS[name](), gp.SteadyState(capacity=30), seed=1) as run:
            await anext(run.rounds)
            (early,) = await run.populations()
            seen = [str(early.solution(slot)) for slot in range(30)]
            rounds = run.result.rounds
            async for report in run.rounds:
                if report.round > rounds + 5:
                    break
        (late,) = await run.populations()
        assert [str(early.solution(slot)) for slot in range(30)] == seen
        assert [early.solution(slot).size for slot in range(30)] == list(early.sizes)
        assert (len(late), late.population) == (30, 0)
        assert list(late.ages) != list(early.ages)

    host(watch if host is trio.run else watch())


@pytest.mark.parametrize("learning", [None, "off"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_spare_actors_do_not_all_breed_from_the_first_founder(name, learning):
    def most_children(**settings):
        plan = gp.SteadyState(capacity=20, actors=200, learning=learning, **settings)
        clock, stop = gp.SimulatedClock.lognormal(1, 0.5), gp.Stop(matings=180)
        births = gp.run(PROBLEMS[name](), plan, clock=clock, stop=stop, seed=1, log=True).log.births()
        return births["mother"].value_counts().max()

    assert most_children() < 45
    assert most_children(extra_founders=False) > 150

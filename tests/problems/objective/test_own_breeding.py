"""Operators that await, go to threads, or see their parents' scores."""

import asyncio
import collections
import functools
import math
import shutil
import threading
import zlib

import attrs
import numpy as np
import pytest
import trio

import asyncgp as gp
from tests.engine.saving.subjects import plans

TARGET = "steady"
LETTERS = sorted(set(TARGET + "xyz"))
SAVING = {"encode": str, "decode": str}


def mistakes(word):
    return sum(one != other for one, other in zip(word, TARGET, strict=True))


async def awaited_mistakes(word):
    return mistakes(word)


def create(random):
    return "".join(random.choice(LETTERS, len(TARGET)))


def cross(mother, father, random):
    return mother[: (cut := random.integers(len(TARGET)))] + father[cut:]


def mutate(word, random):
    return word[: (place := random.integers(len(TARGET)))] + random.choice(LETTERS) + word[place + 1 :]


def breed(parents, random):
    return mutate(min(parents, key=lambda parent: parent.loss).genome, random)


def slowly(operator, longest=1.0, calls=None):
    async def slow(*arguments):
        genome = str(operator(*arguments))
        await trio.sleep(longest * (zlib.crc32(genome.encode()) % 100) / 100)
        if calls is not None:
            calls.append(genome)
        return genome

    return slow


def problem(loss=awaited_mistakes, settings=None, **operators):
    return gp.Objective(loss, genome=gp.Genome(**{"create": create, **SAVING, **operators}), **settings or {})


@pytest.mark.parametrize("name", plans("birth"))
async def test_in_birth_order_waiting_changes_nothing(name, autojump_clock):
    plan = plans("birth")[name]
    plan = plan._with_scheme(attrs.evolve(plan._scheme, learning="off"))  # which would vary a plain repeat again
    options = {"stop": gp.Stop(matings=150), "seed": 1, "log": True}
    slow = problem(create=slowly(create), cross=slowly(cross), mutate=slowly(mutate), mutate_rate=0.5)
    if getattr(plan._scheme, "sweet", False):
        with pytest.raises(ValueError, match="no genome while their own breeding awaits"):
            await gp.evolve(slow, plan, **options)
        return
    plain = await gp.evolve(problem(cross=cross, mutate=mutate, mutate_rate=0.5), plan, **options)
    result = await gp.evolve(slow, plan, **options)
    assert result == plain
    lineage = [
        each.log.births().dropna(subset="admitted")[["operator", "mother", "father"]] for each in (result, plain)
    ]
    assert lineage[0].equals(lineage[1])


@pytest.mark.usefixtures("arrival_order")
async def test_sixty_four_actors_are_busy_all_the_time_and_no_child_is_bred_in_vain(autojump_clock):
    waits, bred = [], []

    async def wait(random):
        waits.append(random.uniform(0, 0.4))
        await trio.sleep(waits[-1])

    async def slow_create(random):
        await wait(random)
        bred.append(word := create(random))
        return word

    async def slow_breed(parents, random):
        await wait(random)
        bred.append(word := breed(parents, random))
        return word

    async def loss(word):
        await wait(timing)
        return mistakes(word)

    timing, slow = np.random.default_rng(0), problem(loss, create=slow_create, breed=slow_breed)
    result = await gp.evolve(slow, gp.usual_plan(slow, actors=64), stop=gp.Stop(scorings=3000), seed=1)
    assert sum(waits) / (64 * trio.current_time()) > 0.95
    assert (len(bred), result.scorings, result.best.genome) == (3000, 3000, TARGET)


def test_in_asyncio_breeding_runs_on_the_users_loop_and_is_cancelled_with_the_run():
    async def main():
        all_in, loops, cancelled = asyncio.Barrier(6), set(), []

        async def hang(parents, random):
            loops.add(asyncio.get_running_loop())
            try:
                await all_in.wait()
                await asyncio.Future()
            finally:
                cancelled.append(parents)

        async with gp.asyncio.open_run(problem(breed=hang), gp.SteadyState(capacity=10, actors=5)):
            await all_in.wait()
        assert (loops, len(cancelled), len(asyncio.all_tasks())) == ({asyncio.get_running_loop()}, 5, 1)

    asyncio.run(main())


def test_plain_operators_on_threads_all_run_at_once():
    all_in = threading.Barrier(6, timeout=60)

    def together(random):
        all_in.wait()
        return create(random)

    threaded = problem(mistakes, create=together, mutate=mutate, executor="threads")
    assert gp.run(threaded, gp.SteadyState(capacity=12, actors=6), stop=gp.Stop(scorings=6), threads=1).scorings == 6


def test_a_plain_breed_sees_losses_in_the_users_own_terms_even_through_ask_and_tell():
    def checking(parents, random):
        assert [parent.loss for parent in parents] == [-mistakes(parent.genome) for parent in parents]
        return mutate(max(parents, key=lambda parent: parent.loss).genome, random)

    search = gp.AskTell(problem(None, {"maximize": True}, breed=checking), stop=gp.Stop(loss=0), seed=1)
    while trial := search.ask():
        search.tell(trial, -mistakes(trial.candidate))
    assert search.best.genome == TARGET


@pytest.mark.parametrize("with_niches", [False, True])
async def test_feedback_from_scoring_reaches_the_next_child(with_niches, autojump_clock, tmp_path):
    async def loss(word):
        wrong = [(place, wanted) for place, wanted in enumerate(TARGET) if word[place] != wanted]
        losses = {"mistakes": len(wrong), "first": ord(word[0])}
        return gp.Score(losses, niche=(word[1], 0) if with_niches else None, info=wrong[:1])

    def follow_advice(parents, random):
        assert [each.losses["mistakes"] for each in parents] == [mistakes(each.genome) for each in parents]
        letters = list((best := min(parents, key=lambda each: each.loss)).genome)
        for place, wanted in best.info:
            letters[place] = wanted
        return "".join(letters)

    settings = {"objectives": {"mistakes": "min", "first": "max"}}
    advised = problem(loss, settings, breed=slowly(follow_advice))
    for scorings in (30, 150):
        options = {"stop": gp.Stop(scorings=scorings), "checkpoint": tmp_path / "run", "resume": True}
        result = await gp.evolve(advised, gp.usual_plan(advised, actors=3), seed=1, **options)
    assert result.best.genome == TARGET
    rows = {row["id"]: row for row in result.record}
    for row in (row for row in rows.values() if row["operator"] == "breed"):
        assert row["loss"] == max(0, min(rows[parent]["loss"] for parent in row["parents"]) - 1)
    assert [each["niche"] for each in result.to_dict()["niches"]] == list(map(list, result.niches))


async def test_in_birth_order_the_time_that_breeding_takes_changes_nothing(autojump_clock):
    async def loss(word, *, scoring):
        for step in range(3):
            # Leaders with the same curve would count as one.
            scoring.report(step, mistakes(word) + 1 / (1 + step) + 1e-3 * scoring.id / (1 + scoring.id))
        return mistakes(word)

    plan, options = gp.SteadyState(capacity=10, actors=5, order="birth"), {"stop": gp.Stop(scorings=150), "seed": 1}
    problems = [problem(loss, {"cache": True}, breed=slowly(breed, longest)) for longest in (0, 1)]
    one, other = [(await gp.evolve(each, plan, **options)).record.to_frame() for each in problems]
    assert one.stopped.any()
    assert (
        one.set_index("id")
        .sort_index()[["candidate", "stopped"]]
        .equals(other.set_index("id").sort_index()[["candidate", "stopped"]])
    )


async def test_a_retry_gets_new_randomness_and_whole_parents(autojump_clock):
    draws = []

    async def flaky(letters, random):
        assert len(letters) == len(TARGET)
        draws.append(random.random())
        if len(draws) % 3:
            letters.clear()
            await trio.sleep(10 * (len(draws) % 3 == 1))
            raise ConnectionError
        return letters

    genome = gp.Genome(create=lambda random: list(create(random)), mutate=flaky)
    retried = gp.Objective(awaited_mistakes, genome=genome, retries=2, timeout=1)
    result = await gp.evolve(retried, gp.SteadyState(capacity=4, actors=1), stop=gp.Stop(matings=5))
    assert (result.failures, result.scorings, len(set(draws)), trio.current_time()) == ({}, 9, 15, 5)


@pytest.mark.parametrize("name", [name for name, plan in plans("arrival").items() if "sweet=True" not in repr(plan)])
async def test_failed_children_are_unfit_cost_no_scoring_and_are_never_parents(name, autojump_clock, tmp_path):
    failures = collections.Counter()

    def unreliable(operator):
        async def call(*arguments):
            if (luck := arguments[-1].random()) < 0.2:
                failures["breeding error"] += 1
                raise ConnectionError
            if luck < 0.4:
                await trio.sleep_forever()
            return operator(*arguments)

        return call

    settings = {"timeout": 1, "on_error": "skip", "cache": True}
    shaky = problem(settings=settings, create=unreliable(create), breed=unreliable(breed))
    options = {"seed": 1, "checkpoint": tmp_path / "run", "log": True, "resume": True}
    for matings in (40, 150):
        result = await gp.evolve(shaky, plans("arrival")[name], stop=gp.Stop(matings=matings), **options)
    assert result.failures["breeding error"] == failures["breeding error"] > 0  # so none came from a missing parent
    assert result.failures["breeding timeout"] > 0
    assert (result.matings, result.best.loss) == (150, mistakes(result.best.genome))
    assert gp.replay(shaky, plans("arrival")[name], result.log) == result


@pytest.mark.usefixtures("arrival_order")
async def test_an_error_ends_the_run_and_so_do_endless_failures_or_repeats(caplog):
    async def broken(parents, random):
        raise ConnectionError("no service")

    plan, stop = gp.SteadyState(capacity=4, actors=1, only_if_better=True), gp.Stop(scorings=10)
    with pytest.raises(gp.FitnessError, match=r"^breeding raised ConnectionError\('no service'\)") as raised:
        await gp.evolve(problem(breed=broken), plan, stop=stop)
    assert (type(raised.value.__cause__), raised.value.result.scorings) == (ConnectionError, 4)
    with pytest.raises(gp.FitnessError, match=r"nearly every.*breeding raised"):
        await gp.evolve(problem(settings={"on_error": "skip"}, breed=broken), plan, stop=stop)
    calls = []
    stuck = problem(settings={"cache": True}, breed=slowly(lambda parents, random: TARGET, 0, calls))
    assert ((await gp.evolve(stuck, plan, stop=stop)).scorings, len(calls)) == (5, 201)
    assert "200 children in a row" in caplog.text


@pytest.mark.parametrize("order", ["birth", "arrival"])
@pytest.mark.parametrize("moment", [0.3, 2.5, 7.7])
async def test_no_child_is_bred_twice_after_a_crash(order, moment, autojump_clock, tmp_path):
    """A copy of the files in the middle of a run is what a killed one leaves."""
    bred, scored = [], []

    async def loss(word):
        await trio.sleep(0.5)
        scored.append(word)
        return mistakes(word)

    slow = problem(loss, create=slowly(create, 0.5, bred), breed=slowly(breed, 0.5, bred))
    plan, options = gp.SteadyState(capacity=10, actors=6, order=order), {"stop": gp.Stop(scorings=120), "seed": 1}
    (live := tmp_path / "live").mkdir()
    (left := tmp_path / "left").mkdir()
    async with gp.open_run(slow, plan, checkpoint=live / "run", log=True, **options) as run:
        while not bred:
            await trio.sleep(0.01)
        await trio.sleep(moment + 0.0001)
        # Another thread may be replacing the checkpoint. The other two change only on this one, and fit either.
        for name in ("run.journal", "run.births", "run"):
            shutil.copy(live / name, left / name)
        before = len(bred), len(scored)
        unbroken = await run.wait()
    assert before[0] > before[1]
    del bred[before[0] :], scored[before[1] :]
    resumed = await gp.evolve(slow, plan, checkpoint=left / "run", resume=True, log=True, **options)
    assert (len(bred), sorted(bred)) == (120, sorted(scored))
    assert order == "arrival" or resumed == unbroken
    assert gp.replay(slow, plan, resumed.log) == resumed
    assert len(bred) == 120


async def test_an_update_scores_the_members_again_without_breeding_them(autojump_clock):
    async def half_failing(parents, random):
        await trio.sleep(1)
        return None if random.random() < 0.5 else breed(parents, random)

    async def opposite(word):
        return -mistakes(word)

    first = problem(settings={"on_error": "skip", "cache": True}, breed=half_failing)
    async with gp.open_run(first, gp.SteadyState(capacity=10, replacement="oldest"), seed=1) as run:
        await anext(run.rounds)
        await run.update(gp.Objective(opposite, genome=first._space, on_error="skip", cache=True))
        assert run.best.loss == -mistakes(run.best.genome)


@pytest.mark.parametrize("breeding", [gp.SimulatedClock.constant(3), gp.SimulatedClock.of(lambda child, random: 3)])
def test_a_simulated_clock_can_charge_for_breeding(breeding):
    clock, plan = gp.SimulatedClock.constant(1).with_breeding(breeding), gp.SteadyState(capacity=8, actors=4)
    options = {"stop": gp.Stop(matings=40), "clock": clock, "seed": 1, "log": True, "initial": ["xxxxxx"]}
    births = gp.run(problem(breed=slowly(breed, 0)), plan, **options).log.births().dropna(subset="finish")
    assert (births.finish - births.start).tolist() == [1] + [4] * (len(births) - 1)
    with pytest.raises(ValueError, match="multiply clocks before"):
        clock * breeding


def test_the_times_of_breeding_and_scoring_are_drawn_apart():
    even = gp.SimulatedClock.uniform(0, 1)
    options = {"stop": gp.Stop(matings=2000), "clock": even.with_breeding(even), "seed": 1, "log": True}
    births = gp.run(problem(mutate=mutate), gp.SteadyState(), **options).log.births()
    assert (births.finish - births.start).std() == pytest.approx(math.sqrt(2 / 12), rel=0.05)


def test_what_cannot_work_is_refused_in_plain_words():
    slow = slowly(mutate, 0)
    with pytest.raises(ValueError, match="cannot have cross or mutate"):
        problem(breed=breed, mutate=mutate)
    with pytest.raises(TypeError, match="size must be a plain function"):
        problem(mutate=mutate, size=awaited_mistakes)
    with pytest.raises(ValueError, match="executor"):
        problem(mutate=mutate, executor="fibres")
    with pytest.raises(ValueError, match="AskTell has no event loop"):
        gp.AskTell(problem(mutate=functools.partial(slow)))
    with pytest.raises(TypeError, match="mutate returned a coroutine"):
        gp.run(problem(mutate=lambda word, random: slow(word, random)), stop=gp.Stop(matings=5))
    unsaved = problem(mutate=slow, encode=None, decode=None)
    with pytest.raises(ValueError, match="needs encode= and decode="):
        gp.replay(unsaved, None, gp.run(unsaved, stop=gp.Stop(matings=5), log=True).log)

"""A run is cancelled at each of its await points in turn. It must end, free everything and leave a good checkpoint."""

import asyncio
import itertools

import pytest

import asyncgp as gp
from tests.doors import PATIENCE
from tests.engine.saving.subjects import KNOWLEDGE, PROBLEMS, in_full, models, table, words
from tests.engine.strain.moments import cancelled_at_each_step

STOP = gp.Stop(matings=5)


def plan(order):
    return gp.VirtualRamping(gp.SteadyState(capacity=3, actors=2, order=order))


RUNS = {
    "compiled loop": (table, "birth"),
    "tasks on a table": (table, "arrival"),
    "threads": (words, "birth"),
    "async": (PROBLEMS["noisy vectors"], "birth"),
}


@pytest.mark.parametrize("name", RUNS)
def test_in_trio(name, tmp_path, assert_threads_end):
    problem, order = RUNS[name][0](), RUNS[name][1]
    options = {"seed": 1, "checkpoint": tmp_path / "run", "threads": 2}
    longer, reached = gp.Stop(matings=13), set()
    whole = gp.run(problem, plan(order), stop=longer, seed=1)

    async def work():
        async with gp.open_run(problem, plan(order), stop=STOP, **options) as run:
            runs.append(run)
            async for _ in run.rounds:
                pass

    runs = []
    for _ in cancelled_at_each_step(work):
        assert runs[-1].ended
        assert_threads_end()
        resumed = gp.run(problem, plan(order), stop=longer, resume=True, **options)
        assert resumed.matings == 13
        assert order == "arrival" or in_full(resumed) == in_full(whole)
        reached.add(runs[-1].result.matings)
        options["checkpoint"].unlink()
    assert len(runs) > 20
    assert reached >= {0, 5}  # from before the first mating to after the last


def test_while_the_data_is_being_changed(tmp_path, assert_threads_end):
    old, new = table(), table(y=table().X[:, 0])

    async def work():
        async with gp.open_run(old, plan("birth"), stop=gp.Stop(rounds=10**6), checkpoint=path) as run:
            await anext(run.rounds)
            await run.update(new)

    path, owners = tmp_path / "run", []
    for _ in cancelled_at_each_step(work):
        assert_threads_end()
        for problem in (old, new) if path.exists() else ():
            try:
                best = gp.run(problem, stop=gp.Stop(matings=1), checkpoint=path, resume=True).best
            except gp.CheckpointError as error:
                refusal = str(error)
            else:
                owners.append(problem)
                assert best is None or best.loss == pytest.approx(
                    ((best.predict(old.X) - problem._targets.aim) ** 2).mean()
                )
                path.rename(tmp_path / "opened")
                break
        assert not path.exists(), refusal
    assert set(owners) == {old, new}


def test_in_asyncio_and_again_while_it_tidies_up(tmp_path, assert_threads_end):
    """The engine is on another thread, so the moments are the loss's own awaits on the host's loop."""

    async def attempt(moment):
        awaits, waiting = itertools.count(), []

        async def loss(bits):
            waiting.append(bits)
            try:
                if next(awaits) == moment:
                    cancel_until_done()
                await asyncio.sleep(0)
                return float(bits.sum())
            finally:
                waiting.pop()

        def cancel_until_done():
            if task.cancel():
                asyncio.get_running_loop().call_later(0.0003, cancel_until_done)

        options = {"stop": gp.Stop(rounds=10**6), "seed": 1, "checkpoint": tmp_path / str(moment)}
        task = asyncio.create_task(gp.asyncio.evolve(gp.Objective(loss, genome=bits), plan("birth"), **options))
        await asyncio.wait([task], timeout=PATIENCE)
        assert (task.cancelled(), waiting, len(asyncio.all_tasks())) == (True, [], 1)

    bits = gp.BitString(8)
    problem, stop = gp.Objective(lambda bits: float(bits.sum()), genome=bits), gp.Stop(rounds=30)
    whole = gp.run(problem, plan("birth"), stop=stop, seed=1)
    for moment in range(0, 24, 2):
        asyncio.run(attempt(moment))
        assert_threads_end()
        assert gp.run(problem, stop=stop, checkpoint=tmp_path / str(moment), resume=True) == whole


@pytest.mark.parametrize("name", ["form", "all that is known"])
def test_with_a_form_units_groups_or_constraints(name, tmp_path, assert_threads_end):
    problem, options = models(**KNOWLEDGE[name]), {"seed": 1, "checkpoint": tmp_path / "run", "threads": 1}
    whole = gp.run(problem, plan("birth"), stop=gp.Stop(matings=13), seed=1)

    async def work():
        await gp.evolve(problem, plan("birth"), stop=STOP, **options)

    count = 0
    for _ in cancelled_at_each_step(work, stride=10):
        assert_threads_end()
        assert in_full(gp.run(problem, plan("birth"), stop=gp.Stop(matings=13), resume=True, **options)) == in_full(
            whole
        )
        options["checkpoint"].unlink()
        count += 1
    assert count

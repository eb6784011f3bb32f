"""`Stop(scorings=)`, against a count that the loss keeps itself."""

import asyncio
import itertools
import logging
import random
import time

import pytest

import asyncgp as gp

BITS = gp.BitString(40)
PLANS = [
    None,
    gp.SteadyState(),
    gp.SteadyState(capacity=6, actors=32),
    gp.SteadyState(capacity=12, actors=3, brood=4, sweep=0.2),
    gp.SteadyState(capacity=12, actors=5, order="birth"),
    gp.Generational(capacity=12),
    gp.VirtualRamping(gp.SteadyState(capacity=8, order="birth"), islands=2),
    gp.Restarts(gp.SteadyState(capacity=8)),
    gp.Ramping(gp.SteadyState(capacity=4), patience=1),
]


class Counted:
    """Counts the ones. It fails on its first try at a genome that begins with one, if it is flaky."""

    def __init__(self, flaky=False, jitter=0.0):
        self.calls, self.losses, self._flaky, self._jitter = [], [], flaky, jitter

    def __call__(self, bits, seed=0):
        is_first = bits.tobytes() not in self.calls
        self.calls.append(bits.tobytes())
        time.sleep(self._jitter * random.random())
        if self._flaky and bits[0] and is_first:
            raise OSError("try again")
        self.losses.append(int(bits.sum()))
        return bits.sum() + seed % 3


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("settings", [{}, {"noisy": True}, {"retries": 2}, {"cache": True}])
@pytest.mark.parametrize("clock", [None, gp.SimulatedClock.uniform(0, 2)])
def test_every_call_counts_and_none_is_wasted(plan, settings, clock):
    if clock and plan and plan._scheme.brood:
        plan = gp.SteadyState(capacity=12, sweep=0.2)
    for budget in (1, 7, 131):
        loss = Counted(flaky="retries" in settings and budget > 1)
        problem = gp.Objective(loss, genome=BITS, **settings)
        result = gp.run(problem, plan, stop=gp.Stop(scorings=budget), seed=1, clock=clock)
        assert len(loss.calls) == result.scorings == budget
        assert "noisy" in settings or result.best.loss == min(loss.losses)


def test_processes_make_no_more_calls(tmp_path):
    def loss(bits):
        with open(tmp_path / "calls", "a") as file:
            file.write("x")
        return bits.sum()

    gp.run(gp.Objective(loss, genome=BITS, executor="processes"), stop=gp.Stop(scorings=45), threads=2)
    assert len((tmp_path / "calls").read_text()) == 45


@pytest.mark.parametrize("actors", [None, 1, 64, 256])
def test_every_actor_is_kept_at_work_and_few_breed_from_the_first_member(actors):
    under_way, seen = set(), []

    async def loss(bits):
        under_way.add(token := object())
        seen.append(len(under_way))
        while len(seen) < (actors or 8):
            await asyncio.sleep(0.001)
        under_way.remove(token)
        return bits.sum()

    problem = gp.Objective(loss, genome=BITS)
    plan = gp.usual_plan(problem, actors=actors)
    result = asyncio.run(gp.asyncio.evolve(problem, plan, stop=gp.Stop(scorings=300), log=True))
    assert (len(seen), max(seen)) == (300, actors or 8)
    assert (result.log.births().origin[: actors or 8] == "create").all()


def test_in_birth_order_the_last_calls_do_not_depend_on_timing():
    def calls(threads):
        problem = gp.Objective(loss := Counted(flaky=True, jitter=0.001), genome=BITS, retries=1)
        result = gp.run(problem, PLANS[4], stop=gp.Stop(scorings=60), seed=3, threads=threads)
        return sorted(loss.calls), result

    assert calls(1) == calls(5)


@pytest.mark.parametrize("settings", [{"actors": 1}, {"actors": 4, "order": "birth"}])
@pytest.mark.parametrize("noisy", [False, True])
def test_a_run_that_is_given_more_equals_an_unbroken_one(tmp_path, settings, noisy):
    def run(loss, scorings, **options):
        problem = gp.Objective(loss, genome=gp.BitString(14), noisy=noisy)
        return gp.run(problem, gp.usual_plan(problem, **settings), stop=gp.Stop(scorings=scorings), seed=2, **options)

    whole = run(unbroken := Counted(), 900)
    assert whole.history[-1].step > 0
    loss = Counted()
    for scorings in (3, 3, 25, 333, 20, 900):
        result = run(loss, scorings, checkpoint=tmp_path / "run", resume=True)
    assert sorted(loss.calls) == sorted(unbroken.calls)
    assert (result, result.scorings) == (whole, 900)


@pytest.mark.parametrize("clock", [None, gp.SimulatedClock.lognormal(1, 1.5)])
@pytest.mark.parametrize("noisy", [False, True])
def test_a_log_replays(clock, noisy):
    problem = gp.Objective(Counted(flaky=True), genome=BITS, retries=1, noisy=noisy)
    result = gp.run(problem, stop=gp.Stop(scorings=700), log=True, clock=clock)
    again = gp.replay(problem, None, result.log)
    assert (again, again.scorings) == (result, 700)


def test_reports_begin_with_the_first_score_and_end_with_the_last():
    reports, loss = [], Counted()
    stop, plan = gp.Stop(scorings=50), gp.SteadyState(actors=1)
    gp.run(gp.Objective(loss, genome=BITS), plan, stop=stop, on_round=reports.append)
    best = list(itertools.accumulate(loss.losses, min))
    assert (reports[0].scorings, reports[-1].scorings) == (1, 50)
    assert [each.best_loss for each in reports] == [best[each.scorings - 1] for each in reports]
    assert {each.best_loss for each in reports} == set(best)


def test_a_run_ends_when_there_is_nothing_left_to_score(caplog):
    problem = gp.Objective(Counted(), genome=gp.BitString(2), cache=True)
    with caplog.at_level(logging.WARNING):
        result = gp.run(problem, gp.SteadyState(capacity=10, actors=1), stop=gp.Stop(scorings=50), seed=1)
    assert (result.scorings, result.best.loss) == (4, 0)
    assert "short of its scorings" in caplog.text


def test_a_table_has_no_scorings_to_count():
    with pytest.raises(ValueError, match="count matings"):
        gp.run(gp.Regression([1, 2], [1, 2]), stop=gp.Stop(scorings=5))


def test_the_progress_bar_does_not_flood_a_file(capsys):
    gp.run(gp.Objective(Counted(), genome=BITS), stop=gp.Stop(scorings=500), progress=True)
    shown = capsys.readouterr().err
    assert "1 scoring, ramping step 0, best loss" in shown
    assert shown.count("best loss") < 20

import pytest

import asyncgp as gp

STEPS, SPACE = 10, gp.RealVector(0, 1, length=4)
PLAN = gp.SteadyState(capacity=10, actors=4, order="birth", learning="off")


def plain(x, *, scoring):
    for step in range(1, STEPS + 1):
        scoring.report(step, loss := x.sum() + 1 / step)
    return loss


async def awaited(x, *, scoring):
    return plain(x, scoring=scoring)


def run(loss, matings=80, **settings):
    options = settings.pop("options", {"log": True})
    problem = gp.Objective(loss, genome=SPACE, **settings)
    return gp.run(problem, PLAN, stop=gp.Stop(matings=matings), seed=1, threads=2, **options)


def test_calls_stop_alike_wherever_they_run_and_the_best_is_a_whole_one(tmp_path):
    finished = []

    def counted(x, *, scoring):
        finished.append(value := plain(x, scoring=scoring))
        return value

    result = run(counted)
    assert len(finished) < result.scorings
    assert result.best.loss == min(finished)
    assert not result.failures
    assert result == run(awaited) == run(plain, executor="processes")
    assert result == gp.replay(gp.Objective(None, genome=SPACE), PLAN, result.log)
    run(plain, 35, options={"checkpoint": tmp_path / "run"})
    assert run(plain, options={"checkpoint": tmp_path / "run", "resume": True}) == result


def stops(search, early, final):
    trial = search.ask()
    try:
        trial.scoring.report(1, early)
    except gp.StoppedEarly as stopped:
        search.tell(trial, stopped)
        return True
    search.tell(trial, final)
    return False


@pytest.mark.parametrize("sign", [1, -1])
def test_the_bar_lies_beyond_the_curves_that_ended_best(sign):
    search = gp.AskTell(gp.Objective(None, genome=SPACE, maximize=sign < 0), gp.SteadyState(actors=1), seed=1)
    # The four best at the end were between 10 and 14 early on, so the bar is 15.
    for early, final in [(1, 9), (2, 9), (14, 1), (13, 2), (12, 3), (10, 4)]:
        assert not stops(search, sign * early, sign * final)
    assert not stops(search, sign * 14.9, sign * 9)
    assert [stops(search, sign * 15.1, sign * 9) for _ in range(10)].count(False) == 1
    assert search.best.loss == sign


def test_nothing_is_stopped_when_there_are_niches():
    search = gp.AskTell(gp.Objective(None, genome=SPACE), seed=1)
    assert not any(stops(search, 2**n, gp.Score(n, niche=n)) for n in range(30))


def test_nothing_is_stopped_when_there_are_several_objectives():
    search = gp.AskTell(gp.Objective(None, genome=SPACE, objectives={"a": "min", "b": "min"}), seed=1)
    assert not any(stops(search, 2**n, (n, -n)) for n in range(30))

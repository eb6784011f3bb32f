"""A run in arrival order resumes with more actors or fewer."""

import attrs
import pytest
import trio

import asyncgp as gp
from tests.engine.saving.subjects import plans
from tests.engine.saving.test_journal import STOP, Simulator

SPACE = gp.Parameters(x=gp.Real(-1, 1), y=gp.Real(-1, 1))


class Counting:
    """A loss that notes its calls, and how many of them ran at once."""

    def __init__(self):
        self.calls = self.running = self.most = 0
        self.problem = gp.Objective(self.loss, genome=SPACE)

    async def loss(self, point):
        self.calls, self.running = self.calls + 1, self.running + 1
        self.most = max(self.most, self.running)
        for _ in range(40):
            await trio.lowlevel.checkpoint()
        self.running -= 1
        return point["x"] ** 2 + abs(point["y"])


def sitting(path, scorings, **settings):
    counting = Counting()
    plan = gp.usual_plan(counting.problem, learning="cheap", **settings) if settings else None
    stop = gp.Stop(scorings=scorings)
    return counting, gp.run(counting.problem, plan, stop=stop, seed=1, checkpoint=path, resume=path.exists())


def test_each_sitting_has_its_own_actors_and_goes_on_from_the_last(tmp_path):
    earlier = []
    for number, (named, actors) in enumerate([(4, 4), (40, 40), (None, 40), (2, 2), (8, 8)], 1):
        counting, result = sitting(tmp_path / "run", 60 * number, **{"actors": named} if named else {})
        assert (counting.most, counting.calls, result.scorings) == (actors, 60, 60 * number)
        losses = result.record.to_frame()["loss"].tolist()
        assert (losses[:-60], result.best.loss) == (earlier, min(losses))
        earlier = losses
    replayed = gp.replay(counting.problem, gp.usual_plan(counting.problem), result.log)
    assert (replayed.best, replayed.matings) == (result.best, result.matings)


def test_a_capacity_that_followed_from_the_actors_stays(tmp_path):
    for number, (actors, at_once) in enumerate([(16, 16), (32, 16), (32, 16), (4, 4)], 1):
        counting, result = sitting(tmp_path / "run", 48 * number, actors=actors, barrier=True)
        assert (counting.most, result.scorings) == (at_once, 48 * number)


@pytest.mark.parametrize(
    ("first", "change", "message"),
    [({}, {"capacity": 12}, "capacity was 10, and is now 12"), ({"order": "birth"}, {}, "actors was 4, and is now 8")],
)
def test_other_changes_are_still_refused(first, change, message, tmp_path):
    sitting(tmp_path / "run", 20, actors=4, **first)
    with pytest.raises(gp.CheckpointError, match=message):
        sitting(tmp_path / "run", 40, actors=8, **first, **change)


@pytest.mark.parametrize("actors", [1, 30])
@pytest.mark.parametrize("name", ["sweet", "generations", "islands", "restarts"])
def test_a_crashed_run_loses_no_score(name, actors, tmp_path):
    first, second, plan = Simulator(tmp_path, crash_at=100), Simulator(), plans("arrival")[name]
    gp.run(first.problem, plan, stop=STOP, seed=1, checkpoint=tmp_path / "run", checkpoint_every=1000, log=False)
    plan = plan._with_scheme(attrs.evolve(plan._scheme, actors=actors))
    resumed = gp.run(second.problem, plan, stop=STOP, checkpoint=tmp_path / "crashed", resume=True)
    assert (resumed.matings, set(first.before_crash) & set(second.finished)) == (150, set())


def test_trials_that_are_out_can_be_answered_under_fewer_actors(tmp_path):
    def search(actors, **options):
        problem = gp.Objective(None, genome=SPACE)
        return gp.AskTell(problem, gp.usual_plan(problem, actors=actors), checkpoint=tmp_path / "run", **options)

    out = list(iter(search(6).ask, None))
    assert search(2, resume=True).ask() is None
    fewer = search(2, resume=True)
    assert [trial.candidate for trial in fewer.pending] == [trial.candidate for trial in out]
    for trial in fewer.pending:
        fewer.tell(trial, trial.candidate["x"])
    assert len(list(iter(fewer.ask, None))) == 2

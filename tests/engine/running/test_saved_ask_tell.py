import numpy as np
import pytest

import asyncgp as gp

STOP = gp.Stop(scorings=60)


def loss(trial):
    return float(np.sum(trial.candidate) + trial.seed % 3)


def drive(open_search):
    """Keeps several trials out and answers the second oldest, through a search that is opened for each step."""
    asked, out = [], []
    while not (search := open_search()).finished:
        assert [trial.number for trial in search.pending] == [trial.number for trial in out]
        if len(out) < 3 and (trial := search.ask()):
            asked.append((trial.number, trial.candidate.tolist(), trial.seed))
            out.append(trial)
        else:
            trial = out.pop(min(1, len(out) - 1))
            search.tell(trial, loss(trial))
    return asked, search.result


@pytest.mark.parametrize(
    ("genome", "noisy", "order"),
    [(gp.BitString(20), False, "birth"), (gp.BitString(20), True, None), (gp.RealVector(0, 1, length=3), False, None)],
)
def test_a_search_that_is_reopened_at_every_step_equals_an_unbroken_one(tmp_path, genome, noisy, order):
    problem = gp.Objective(None, genome=genome, noisy=noisy)
    plan = gp.usual_plan(problem, order=order)
    unbroken = gp.AskTell(problem, plan, stop=STOP, seed=1)
    asked, result = drive(lambda: unbroken)
    assert len(asked) == result.scorings == 60
    saving = {"checkpoint": tmp_path / "search", "resume": True}
    assert drive(lambda: gp.AskTell(problem, plan, stop=STOP, seed=1, **saving)) == (asked, result)


def test_in_birth_order_it_scores_what_a_run_does():
    problem = gp.Objective(np.sum, genome=gp.BitString(50))
    plan = gp.usual_plan(problem, order="birth")
    search = gp.AskTell(problem, plan, stop=STOP, seed=1)
    while trials := list(iter(search.ask, None)):
        for trial in reversed(trials):
            search.tell(trial, np.sum(trial.candidate))
    assert search.finished
    assert search.result == gp.run(problem, plan, stop=STOP, seed=1)


def test_no_answer_is_lost_to_another_search_on_the_same_file(tmp_path):
    problem, path = gp.Objective(None, genome=gp.BitString(20)), tmp_path / "search"
    first = gp.AskTell(problem, checkpoint=path)
    trial = first.ask()
    with pytest.raises(gp.CheckpointError, match="already exists"):
        gp.AskTell(problem, checkpoint=path)
    gp.AskTell(problem, checkpoint=path, resume=True).tell(trial.number, 7)
    with pytest.raises(gp.CheckpointError, match="another search"):
        first.ask()
    assert gp.AskTell(problem, checkpoint=path, resume=True).best.loss == 7

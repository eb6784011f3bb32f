import math
import random

import pytest

import asyncgp as gp


def ones(bits):
    return int(bits.sum())


def problem(length=30, **settings):
    return gp.Objective(ones, genome=gp.BitString(length), **settings)


def answer_shuffled(search, seed, loss=ones):
    """Asks and tells in a random order until the search ends. Gives the trials, and the most that were out."""
    chance, out, asked, most_out = random.Random(seed), [], [], 0
    while not search.finished:
        if (not out or chance.random() < 0.6) and (trial := search.ask()):
            out.append(trial)
            asked.append(trial)
            most_out = max(most_out, len(out))
        else:
            trial = out.pop(chance.randrange(len(out)))
            search.tell(trial, loss(trial.candidate))
    return asked, most_out


def plans(**settings):
    steady = gp.SteadyState(capacity=20, **settings)
    return [steady, gp.Generational(capacity=20, **settings), gp.VirtualRamping(steady), gp.Restarts(steady)]


@pytest.mark.parametrize("plan", [*plans(), *plans(actors=5), gp.Ramping(gp.SteadyState(capacity=20))])
def test_answers_in_any_order_meet_the_budget_and_keep_the_best(plan):
    search = gp.AskTell(problem(), plan, stop=gp.Stop(matings=333), seed=1)
    asked, most_out = answer_shuffled(search, 0)
    assert [trial.number for trial in asked] == list(range(len(asked)))
    actors = getattr(plan, "scheme", plan).actors
    assert most_out == 5 if actors else 10 < most_out <= 20
    assert (search.result.matings, search.result.nodes_evaluated) == (333, 30 * len(asked))
    assert search.best.loss == ones(search.best.genome) == min(ones(trial.candidate) for trial in asked)
    assert search.ask() is None


@pytest.mark.parametrize("cache", [False, True])
@pytest.mark.parametrize("plan", plans(actors=5, order="birth", learning="full"))
def test_birth_order_gives_the_runs_result_however_answers_are_shuffled(plan, cache):
    wanted = gp.run(problem(12, cache=cache), plan, stop=gp.Stop(rounds=9), seed=1)
    for shuffle in range(2):
        search = gp.AskTell(problem(12, cache=cache), plan, stop=gp.Stop(rounds=9), seed=1)
        answer_shuffled(search, shuffle)
        assert search.result == wanted


def test_one_slow_answer_does_not_hold_up_the_others():
    search = gp.AskTell(problem(), gp.SteadyState(capacity=10), seed=1)
    slow = search.ask()
    for _ in range(200):
        search.tell(trial := search.ask(), ones(trial.candidate))
    search.tell(slow.number, -1)
    assert search.best.genome.tolist() == slow.candidate.tolist()


def test_a_search_ends_at_its_loss_and_takes_late_answers():
    search = gp.AskTell(problem(maximize=True), gp.SteadyState(capacity=10), stop=gp.Stop(loss=30), seed=1)
    late = search.ask()
    answer_shuffled(search, 0)
    search.tell(late, 3)
    assert (search.finished, search.result.best.loss) == (True, 30)


def test_a_search_ends_when_its_time_is_up():
    search = gp.AskTell(problem(), stop=gp.Stop(seconds=1e-9), seed=1)
    assert (search.finished, search.ask(), search.best, search.result.matings) == (True, None, None, 0)


def test_nan_is_counted_as_a_failure():
    search = gp.AskTell(problem(), gp.SteadyState(capacity=10), stop=gp.Stop(rounds=5), seed=1)
    asked, _ = answer_shuffled(search, 0, lambda bits: math.nan if bits[0] else ones(bits))
    assert search.result.failures == {"nan": sum(trial.candidate[0] for trial in asked)}
    assert not search.best.genome[0]


def test_a_noisy_search_asks_for_its_leaders_again_with_new_seeds():
    noisy = gp.Objective(None, genome=gp.RealVector(0, 1, length=9), noisy=True)
    search = gp.AskTell(noisy, gp.SteadyState(capacity=20), stop=gp.Stop(rounds=10), seed=1)
    asked, _ = answer_shuffled(search, 0, sum)
    assert len({trial.seed for trial in asked}) == len(asked) > 220
    assert sum((trial.candidate == search.best.genome).all() for trial in asked) > 1


def test_a_search_says_when_its_cache_holds_everything(monkeypatch):
    monkeypatch.setattr("asyncgp.engine.running._ask_tell.MOST_REPEATS", 1000)
    search = gp.AskTell(problem(2, cache=True), gp.SteadyState(capacity=10), seed=1)
    with pytest.raises(RuntimeError, match="nothing new to ask"):
        answer_shuffled(search, 0)


def test_a_bad_answer_is_refused_and_the_trial_still_waits():
    search, other = (gp.AskTell(gp.Objective(None, ["x"]), seed=seed) for seed in (1, 2))
    trial = search.ask()
    with pytest.raises(TypeError, match="must be a number"):
        search.tell(trial, "good")
    with pytest.raises(ValueError, match="never asked"):
        search.tell(5, 1.0)
    with pytest.raises(ValueError, match="never asked"):
        search.tell(other.ask(), 1.0)
    with pytest.raises(TypeError, match="must be a Trial or its number"):
        search.tell(trial.candidate, 1.0)
    search.tell(trial, 1.0)
    with pytest.raises(ValueError, match="has had one"):
        search.tell(trial, 1.0)
    assert search.best == trial.candidate


def test_only_an_objective_can_be_asked():
    with pytest.raises(TypeError, match="must be an Objective"):
        gp.AskTell(gp.Regression([1, 2], [1, 2]))
    with pytest.raises(ValueError, match="only for AskTell"):
        gp.run(gp.Objective(None, ["x"]))

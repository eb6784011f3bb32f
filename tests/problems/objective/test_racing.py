import collections
import random
import time

import numpy as np
import pytest
from scipy import stats

import asyncgp as gp

CLOCK = gp.SimulatedClock.lognormal(1, 1)
POINTS = gp.Genome(create=lambda random: random.random(), mutate=lambda x, random: abs(x + 0.1 * random.normal()))


class Lottery:
    """One scoring in ten is nearly free, whatever the candidate."""

    def __init__(self):
        self.draws = collections.defaultdict(list)

    async def __call__(self, x, seed):
        random = np.random.default_rng(seed)
        self.draws[x].append(random.random() if random.random() < 0.1 else 100 + 1000 * x + 10 * random.normal())
        return self.draws[x][-1]


@pytest.mark.parametrize("scorings", [50, 600])
@pytest.mark.parametrize("plan", [None, gp.SteadyState(), gp.SteadyState(order="birth"), gp.Generational(), 256])
def test_the_best_loss_is_the_mean_of_fresh_scorings_on_any_budget(scorings, plan):
    problem = gp.Objective(loss := Lottery(), genome=POINTS, noisy=True)
    plan = gp.usual_plan(problem, actors=plan) if isinstance(plan, int) else plan
    result = gp.run(problem, plan, stop=gp.Stop(scorings=scorings), seed=1, clock=CLOCK)
    fresh = loss.draws[result.best.genome][1:]
    assert result.best_scorings == len(fresh) > 0
    assert result.best.loss == pytest.approx(np.mean(fresh))
    assert result.standard_error == pytest.approx(stats.sem(fresh) if len(fresh) > 1 else np.inf)
    assert 0.05 < 1 - len(loss.draws) / scorings < 0.3


@pytest.mark.parametrize("space", [{"genome": gp.BitString(20)}, {"variables": ["x"]}])
@pytest.mark.parametrize(("order", "fewest"), [("arrival", 2), ("birth", 3)])
@pytest.mark.parametrize("actors", [1, 256])
def test_no_small_budget_reports_a_first_draw(space, order, fewest, actors):
    async def loss(candidate, seed):
        draws[str(candidate)].append(draw := np.random.default_rng(seed).random())
        return draw

    problem = gp.Objective(loss, noisy=True, **space)
    plan = gp.usual_plan(problem, actors=actors, order=order)
    for scorings in (fewest, 8, 50):
        draws = collections.defaultdict(list)
        result = gp.run(problem, plan, stop=gp.Stop(scorings=scorings), seed=1)
        assert sum(map(len, draws.values())) == scorings
        assert result.best.loss not in [each[0] for each in draws.values()]
    assert result.best_scorings > 1


def test_the_reported_loss_is_near_the_truth():
    def ratio(seed):
        problem = gp.Objective(Lottery(), genome=POINTS, noisy=True)
        best = gp.run(problem, stop=gp.Stop(scorings=1500), seed=seed, clock=CLOCK).best
        assert best.genome < 0.1
        return best.loss / (0.9 * (100 + 1000 * best.genome))

    assert np.median([ratio(seed) for seed in range(5)]) == pytest.approx(1, abs=0.2)


def test_in_birth_order_timing_does_not_decide_who_is_scored_again():
    def loss(x, seed):
        time.sleep(0.0005 * random.random())
        return x + np.random.default_rng(seed).normal()

    problem = gp.Objective(loss, genome=POINTS, noisy=True)
    plan = gp.Ramping(gp.SteadyState(capacity=10, order="birth"), patience=2)
    results = [gp.run(problem, plan, stop=gp.Stop(scorings=400), seed=1, threads=threads) for threads in (1, 8)]
    assert results[0] == results[1]

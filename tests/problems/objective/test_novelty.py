import threading

import numpy as np
import pytest

import asyncgp as gp

ORDERS = gp.Genome(
    create=lambda random: np.arange(30),
    mutate=lambda order, random: np.roll(order[::-1], 1) + (random.random(30) < 0.2),
)


def scored(genome, plan=None, **options):
    calls = []

    async def loss(candidate):
        calls.append(str(candidate))
        return len(set(str(candidate))) + str(candidate).count("T")

    space = {"variables": ["x", "y"]} if genome is None else {"genome": genome}
    gp.run(gp.Objective(loss, **space), plan, stop=gp.Stop(scorings=200), seed=1, **options)
    return calls


@pytest.mark.parametrize("plan", [None, gp.SteadyState(capacity=100)])
@pytest.mark.parametrize(
    ("genome", "seed"), [(gp.BitString(60), [0] * 60), (gp.RealVector(0, 1, length=3), [0.5] * 3), (None, "x*y + 1")]
)
def test_a_population_seeded_with_one_genome_scores_it_once(genome, seed, plan):
    calls = scored(genome, plan, initial=[seed] * 100)
    assert calls.count(calls[0]) == 1
    assert len(set(calls)) > 190


@pytest.mark.parametrize("order", ["arrival", "birth"])
def test_seeds_come_first_however_many_actors_there_are(order):
    problem = gp.Objective(None, genome=gp.RealVector(0, 40, length=1))
    plan, seeds = gp.usual_plan(problem, actors=64, capacity=10, order=order), [[each] for each in range(40)]
    search = gp.AskTell(problem, plan, stop=gp.Stop(scorings=40), initial=seeds, seed=1)
    assert sorted(trial.candidate.tolist() for trial in iter(search.ask, None)) == seeds


def test_founders_that_are_all_alike_are_scored_once():
    assert len(set(scored(ORDERS, gp.SteadyState()))) == 200
    assert len(set(scored(ORDERS, gp.SteadyState(learning="off")))) == 1


def test_a_genome_that_cannot_be_compared_still_evolves():
    locks = gp.Genome(create=lambda _: threading.Lock(), mutate=lambda lock, _: lock, copy=None)
    assert len(scored(locks)) == 200

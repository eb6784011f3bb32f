import numpy as np
import pytest

import asyncgp as gp

PLAN = gp.SteadyState(capacity=6, actors=3, order="birth")


def by_count(bits):
    """The best string with so many ones has them all at its start."""
    return gp.Score(np.flatnonzero(bits).sum(), niche=bits.sum())


def test_each_niche_keeps_its_best_though_the_population_is_smaller():
    result = gp.run(gp.Objective(by_count, genome=gp.BitString(12)), PLAN, stop=gp.Stop(matings=1200), seed=1)
    assert {niche: each.loss for niche, each in result.niches.items()} == {n: n * (n - 1) / 2 for n in range(13)}


def test_a_learner_stands_aside_and_the_run_resumes_and_replays(tmp_path):
    def loss(x):
        return gp.Score(x @ x, niche=(int(4 * x[0] + 4), "up" if x[1] > 0.5 else "down"), violation=x[0] - 0.74)

    problem = gp.Objective(loss, genome=gp.RealVector(-1, 1, length=2))
    whole = gp.run(problem, PLAN, stop=gp.Stop(matings=600), seed=1, log=True)
    assert set(whole.niches) == {(column, row) for column in range(7) for row in ("up", "down")}
    assert whole.niches[0, "up"].loss == pytest.approx(0.75**2 + 0.5**2, abs=0.15)
    gp.run(problem, PLAN, stop=gp.Stop(matings=60), seed=1, checkpoint=tmp_path / "run")
    resumed = gp.run(problem, PLAN, stop=gp.Stop(matings=600), checkpoint=tmp_path / "run", resume=True)
    assert resumed.niches == whole.niches == gp.replay(problem, PLAN, whole.log).niches


def test_a_noisy_loss_cannot_name_niches():
    problem = gp.Objective(lambda bits, seed: by_count(bits), genome=gp.BitString(4), noisy=True)
    with pytest.raises(gp.FitnessError, match="cannot name a niche"):
        gp.run(problem, stop=gp.Stop(scorings=9))

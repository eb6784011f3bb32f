import math
import pickle

import numpy as np
import pytest

import asyncgp as gp

BITS = gp.BitString(24)
IN_BIRTH_ORDER = gp.SteadyState(capacity=20, order="birth")


def few_ones(bits, *, scoring):
    """Wants many ones, but only five are allowed, which a random string almost never meets."""
    return gp.Score(-bits.sum(), violation=bits.sum() - 5, info={"id": scoring.id, "ones": bits.sum()})


@pytest.mark.parametrize("executor", ["threads", "processes"])
def test_violations_lead_to_the_feasible_and_info_stays_with_the_solution(executor):
    problem = gp.Objective(few_ones, genome=BITS, executor=executor)
    result = gp.run(problem, stop=gp.Stop(scorings=400), seed=1, threads=1, log=True)
    assert (result.best.loss, result.best.violation, result.best.info["ones"]) == (-5, 0, 5)
    assert result.best.info["id"] == result.log.ending["best"]
    assert gp.replay(problem, None, result.log).best.info == result.best.info


def test_a_resumed_run_keeps_scores_and_ids(tmp_path):
    problem, path = gp.Objective(few_ones, genome=BITS, cache=True), tmp_path / "run"
    whole = gp.run(problem, IN_BIRTH_ORDER, stop=gp.Stop(rounds=20), seed=1)
    gp.run(problem, IN_BIRTH_ORDER, stop=gp.Stop(rounds=2), seed=1, checkpoint=path)
    resumed = gp.run(problem, IN_BIRTH_ORDER, stop=gp.Stop(rounds=20), checkpoint=path, resume=True)
    assert (resumed, resumed.best.info) == (whole, whole.best.info)


def test_a_formula_keeps_its_info_when_pickled():
    problem = gp.Objective(lambda formula: gp.Score(formula.size, info=[str(formula)]), ["x"])
    best = gp.run(problem, stop=gp.Stop(scorings=20), seed=1).best
    assert pickle.loads(pickle.dumps(best)).info == [str(best)]


def test_a_score_holds_plain_values():
    score = gp.Score(np.float32(2), violation=[1, -3, 0.5], niche=np.array([1, 2]), info={"a": (np.int8(1), math.nan)})
    assert (score.loss, score.violation, score.niche, score.info) == (2.0, 1.5, (1, 2), {"a": [1, None]})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"info": {"model": object()}}, "plain JSON"),
        ({"niche": {"a": 1}}, "niche must be"),
        ({"niche": math.nan}, "niche must be"),
        ({"violation": "no"}, "violation must be"),
    ],
)
def test_a_bad_score_names_its_fault(fields, message):
    with pytest.raises(TypeError, match=message):
        gp.Score(1.0, **fields)


@pytest.mark.parametrize("genome", [BITS, gp.RealVector(0, 1, length=24)])
def test_a_child_that_fails_the_cheap_test_costs_no_scoring(genome):
    scored = []
    problem = gp.Objective(lambda x: scored.append(x) or -x.sum(), genome=genome, feasible=lambda x: x[:8].sum() <= 3)
    result = gp.run(problem, stop=gp.Stop(scorings=100), seed=1)
    assert len(scored) == result.scorings == 100 < result.matings
    assert max(x[:8].sum() for x in scored) <= 3

import asyncio
import json
import math
import pickle

import fastapi
import httpx
import numpy as np
import pytest

import asyncgp as gp


@pytest.fixture(scope="module")
def result():
    async def loss(formula, *, scoring):
        return gp.Score(math.inf if scoring.id < 25 else formula.size, info={"id": np.int64(scoring.id)})

    return gp.run(gp.Objective(loss, ["x"]), gp.SteadyState(capacity=10), stop=gp.Stop(scorings=np.int64(60)), seed=1)


def strictly(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_a_result_is_strict_json(result):
    plain = strictly(result.to_json())
    assert plain == result.to_dict() == dict(result)
    assert (plain["best"]["text"], plain["best"]["info"]) == (str(result.best), result.best.info)
    assert [each["loss"] for each in plain["front"]] == [each.loss for each in result.front]
    assert (result.history[0].best_loss, plain["history"][0]["best_loss"]) == (math.inf, None)
    assert pickle.loads(pickle.dumps(result)) == result


def test_scores_and_solutions_are_too():
    score = gp.Score({"cost": np.float32(2), "mass": math.nan}, niche=(1, "a"), info=[1])
    assert strictly(score.to_json()).items() >= {"loss": {"cost": 2, "mass": None}, "niche": [1, "a"]}.items()
    genome = {1: np.array([0.5, np.inf]), "set": {3}}
    assert gp.Solution(genome, 1, 2.0).to_dict()["genome"] == {"1": [0.5, None], "set": "{3}"}
    classifier = gp.Classifier(np.array([0, 1]), [gp.Formula.parse("x + 1")])
    assert [each["text"] for each in strictly(classifier.to_json())["formulas"]] == ["x + 1"]


def test_they_do_not_pass_for_sequences(result):
    assert np.array(result.history).shape == (len(result.history),)
    with pytest.raises(TypeError, match="not iterable"):
        list(result.best)


def test_a_fastapi_route_may_return_them_with_or_without_an_annotation(result):
    app, report = fastapi.FastAPI(), result.history[0]

    @app.get("/bare")
    def bare():
        return {"report": report, "result": result, "rows": result.record.tail(60)}

    @app.get("/annotated")
    def annotated() -> gp.Report:
        return report

    async def ask(path):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as client:
            return (await client.get(path)).raise_for_status().json()

    assert asyncio.run(ask("/bare")) == {"report": dict(report), "result": dict(result), "rows": list(result.record)}
    assert asyncio.run(ask("/annotated")) == report.to_dict()
    assert "/annotated" in asyncio.run(ask("/openapi.json"))["paths"]

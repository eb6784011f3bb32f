import asyncio
import json
import math

import httpx
import numpy as np
import pytest

import asyncgp as gp
from scenarios.embedding import language_model
from scenarios.embedding.language_model import X, Y, fit, formula_in


def test_it_improves_on_a_line_against_the_stand_in(tmp_path, birth_order):
    best = asyncio.run(language_model.main(["--quick", "--out", str(tmp_path)])).best
    rows = list(map(json.loads, (tmp_path / "quick" / "language_model.jsonl").read_text().splitlines()))
    assert best.loss == min(row["loss"] for row in rows if row["loss"] is not None)
    assert best.loss == pytest.approx(np.mean((gp.Formula.parse(best.info["fitted"]).predict(X) - Y) ** 2))
    assert best.loss < np.mean((np.polyval(np.polyfit(X, Y, 1), X) - Y) ** 2) / 2


def test_a_reply_is_parsed_and_fitted_and_never_run(tmp_path):
    reply = "Since y = 2.5 at first, try\n```\ny = a*x / (b + x + c1*x^2)\n```"
    assert fit(formula_in(reply)).loss < 1e-12
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    for text in (code, "", "sqrt(-1 - x*x) + (x - x)/(x - x) +"):
        assert (fit(text).loss, "cannot read" in fit(text).info["feedback"]) == (math.inf, True)
    assert not list(tmp_path.iterdir())


def test_feedback_reaches_the_model_and_a_dropped_request_is_retried():
    prompts = []

    def answer(request):
        assert request.url.path == "/v1/chat/completions"
        prompts.append(json.loads(request.content)["messages"][0]["content"])
        reply = {"choices": [{"message": {"content": "y = 2*log(x)"}}]}
        return httpx.Response(503 if len(prompts) % 2 else 200, json=reply)

    async def main():
        async with httpx.AsyncClient(transport=httpx.MockTransport(answer), base_url="http://localhost/v1") as client:
            return await language_model.search(client, "any", proposals=14, actors=1, seed=1)

    result = asyncio.run(main())
    assert (result.scorings, result.failures, len(prompts)) == (15, {}, 28)
    assert any(row["info"]["feedback"] in prompts[-1] for row in result.record)

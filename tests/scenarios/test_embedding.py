import asyncio
import html
import json
import os
import shutil

import httpx
import numpy as np
import psutil
import pytest

import asyncgp as gp
from scenarios.embedding import controller, service, web
from scenarios.embedding._beam import assess
from scenarios.embedding._scoring_service import ScoringService
from scenarios.embedding._serving import serving


def test_an_evolved_controller_balances_the_pole_from_starts_it_never_saw():
    before = set(psutil.Process().children())
    best = controller.evolve(rounds=12, seed=1).best
    assert set(psutil.Process().children()) <= before
    assert controller.unseen_starts_survived(lambda *state: 0.0) == 0
    assert controller.unseen_starts_survived(best) > 30
    costs = [controller.simulate(best, start).cost for start in controller.random_starts(6, seed=0)]
    assert best.loss == pytest.approx(np.mean(costs))


def test_a_search_keeps_to_the_services_limit_and_loses_no_score_to_it():
    scoring = ScoringService(calls_a_second=10)

    async def main():
        async with serving(scoring.app) as address:
            return await service.search(address, gp.Stop(rounds=1), capacity=10)

    result, x = asyncio.run(main()), np.linspace(-2, 2, 41)
    assert (result.matings, result.failures) == (10, {})
    assert result.best.loss == pytest.approx(np.mean(abs(result.best.predict(x) - x**3 - x**2 - x)))
    assert 10 < scoring.answered <= 20
    assert result.seconds > 1
    assert scoring.refused <= 16  # each actor at most once a window


def visit(visitor):
    async def main():
        async with (
            web.open_site() as address,
            httpx.AsyncClient(base_url=address, trust_env=False, timeout=240) as client,
        ):
            await visitor(client)
        assert len(asyncio.all_tasks()) == 1

    asyncio.run(main())


async def start(client, **settings):
    return f"/runs/{(await client.post('/runs', json={'law': 'sin(2.5*x) * y', **settings})).raise_for_status().json()}"


async def views(client, run):
    async with client.stream("GET", run) as reply:
        async for line in reply.aiter_lines():
            if line:
                yield json.loads(line.removeprefix("data: "))


def test_the_site_starts_streams_and_cancels_runs():
    async def visitor(client):
        endless, brief = await start(client, seconds=600), await start(client, seconds=0.05)
        async for view in views(client, endless):
            if len(view["epochs"]) > 6 and not view["ended"]:
                assert (await client.delete(endless)).status_code == 204
        assert view["state"] == "cancelled"
        assert {epoch["phase"] for epoch in view["epochs"]} == {"saved", "fresh", "merged"}
        losses = [loss for _, loss in view["best"]]
        assert losses == sorted(losses, reverse=True)
        assert losses[-1] < losses[0]
        assert gp.Formula.parse(view["formula"]["text"], variables=["x", "y"]).size > 1
        assert [view async for view in views(client, brief)][-1]["state"] == "finished"
        assert (await client.get("/runs")).json() == [1, 2]

    visit(visitor)


def test_the_site_streams_a_front_and_the_latest_scorings(birth_order):
    async def visitor(client):
        number = (await client.post("/runs", json={"note": "<b>mine</b>", "scorings": 40})).json()
        last = [view async for view in views(client, f"/runs/{number}")][-1]
        assert (last["state"], last["scorings"], len(last["rows"])) == ("finished", 40, 8)
        for row in last["rows"]:
            score = assess(row["candidate"], "<b>mine</b>")
            assert (row["losses"], row["violation"], row["info"]) == (score.loss, score.violation, score.info)
        masses, sags = np.array(sorted((beam["losses"]["mass"], beam["losses"]["sag"]) for beam in last["front"])).T
        assert len(masses) > 2
        assert (np.diff(sags) < 0).all()

    visit(visitor)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_draws_the_front_and_shows_markup_in_info_as_text(tmp_path, birth_order):
    note = "<b>bold</b><img src=x>"
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom virtual-time-budget=5000" + " no-sandbox" * (
        hasattr(os, "geteuid") and os.geteuid() == 0
    )

    async def visitor(client):
        number = (await client.post("/runs", json={"note": note, "scorings": 20})).json()
        last = [view async for view in views(client, f"/runs/{number}")][-1]
        arguments = [*(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}", str(client.base_url)]
        browser = await asyncio.create_subprocess_exec("chromium", *arguments, stdout=asyncio.subprocess.PIPE)
        page = (await browser.communicate())[0].decode()
        assert page.count("<circle") == len(last["front"]) > 0
        assert (page.count(html.escape(note)), note in page) == (len(last["rows"]), False)

    visit(visitor)


def test_the_site_refuses_what_it_cannot_do_and_ends_its_runs_when_it_closes():
    async def visitor(client):
        for settings, cause in [
            ({"law": "x + z"}, "z"),
            ({"law": "log(x - 2)"}, "not finite"),
            ({"law": 3}, "law"),
            ({"law": "x", "seconds": 1e9}, "seconds"),
            ({"law": "x", "seed": -1}, "seed"),
            ({"note": 3}, "note"),
            ({"note": "", "scorings": 0}, "scorings"),
            ([], "object"),
        ]:
            reply = await client.post("/runs", json=settings)
            assert (reply.status_code, cause in reply.text) == (400, True)
        assert (await client.post("/runs", data={"law": "x"})).status_code == 415
        assert (await client.delete("/runs/7")).status_code == 404
        for _ in range(web.MOST_KEPT):
            await client.delete(await start(client))
        for _ in range(web.MOST_RUNNING):
            await start(client, seconds=600)
        assert (await client.post("/runs", json={"law": "x"})).status_code == 429
        assert len((await client.get("/runs")).json()) == web.MOST_KEPT

    visit(visitor)


def test_the_page_needs_no_network():
    async def visitor(client):
        for path in ("/", "/runs.js", "/chart.js", "/front.js", "/style.css"):
            assert "://" not in (await client.get(path)).raise_for_status().text

    visit(visitor)

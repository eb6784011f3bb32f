"""The engine's features, on the default kind of individual for tables."""

import attrs
import numpy as np
import pytest

import asyncgp as gp
from asyncgp import study
from asyncgp.engine.scheduling import _drivers
from asyncgp.population._layout import REPLACEMENTS
from tests.doors import read_rounds, through_both_doors
from tests.problems.regression.terms.subjects import SMALL, check_front, inputs, search
from tests.reference import noisy_table

X, Y = noisy_table(150)
PROBLEM = gp.Regression(X, Y)
ISLANDS = gp.VirtualRamping(SMALL, islands=3, max_rounds=4)
PLANS = {
    **{rule: gp.SteadyState(capacity=40, replacement=rule) for rule in REPLACEMENTS},
    "barrier": attrs.evolve(SMALL, barrier=True, sweep=0.2, parsimony=True),
    "generational": gp.Generational(capacity=40, elitism=2),
    "islands": ISLANDS,
    "crowded": gp.VirtualRamping(attrs.evolve(SMALL, actors=30, brood=2), islands=2, halving="draws"),
    "strict": gp.VirtualRamping(gp.Generational(capacity=40), overlap=False),
    "ramping": gp.Ramping(SMALL, max_capacity=160),
    "restarts": gp.Restarts(SMALL),
}


def in_order(plan, order):
    return plan._with_scheme(attrs.evolve(plan._scheme, order=order))


@pytest.mark.parametrize("order", ["birth", "arrival"])
@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
def test_every_plan_learns_and_keeps_its_budget(plan, order):
    result = search(PROBLEM, 1010, in_order(plan, order), threads=2)
    assert result.matings == 1010
    assert result.best.loss < 0.1 * np.var(Y)
    check_front(result, X, Y)


@pytest.mark.parametrize("stop", [gp.Stop(matings=2500), gp.Stop(nodes=3e6)], ids=["matings", "nodes"])
@pytest.mark.parametrize("plan", [None, ISLANDS, PLANS["crowded"]], ids=["usual", "islands", "crowded"])
def test_threads_and_trio_tasks_give_the_compiled_loops_result(plan, stop, monkeypatch):
    def run(threads):
        return gp.run(PROBLEM, plan, stop=stop, seed=2, threads=threads)

    expected = run(1)
    assert run(3) == expected
    monkeypatch.setattr(_drivers, "CompiledLoop", None)
    monkeypatch.setattr(_drivers, "_WORTH_A_HOP_MICROSECONDS", 0)
    assert run(2) == expected


def test_the_usual_plan_is_what_a_run_follows_and_takes_changes():
    assert search(PROBLEM, 500) == search(PROBLEM, 500, gp.usual_plan(PROBLEM))
    assert search(PROBLEM, 20, gp.usual_plan(PROBLEM, capacity=2)).rounds == 10
    assert gp.usual_plan(gp.Regression(X, Y, classic=True)) == gp.VirtualRamping()


def test_an_exact_fit_ends_a_run_unless_its_work_is_counted():
    problem = gp.Regression(X, X[:, 0] * X[:, 1])
    early = gp.run(problem, stop=gp.Stop(loss=-1), seed=1, threads=1)
    assert str(early.best) == "x0*x1"
    assert search(problem, early.matings + 5000).matings == early.matings + 5000


@pytest.mark.parametrize(
    "law",
    [
        "2.5*sin(1.7*x0*x1) + x2",
        "x0*exp(-0.3*x1*x2)/(x1 + cos(x2) + 1)",
        "1/(0.3*x0 + x1*sin(x2)**2)",
        "sqrt(x0 + atan(x1/x2 - 1)**2)",
        "-cos(cos(cos(x0 - x2)))",
    ],
)
def test_any_formula_seeds_a_run(law):
    seed = gp.Formula.parse(law, ["x0", "x1", "x2"])
    best = search(gp.Regression(X, seed.predict(X)), 1, SMALL, initial=[seed]).best
    assert best.size <= seed.size
    np.testing.assert_allclose(best.predict(X), seed.predict(X), rtol=1e-9)


def test_a_seed_is_bred_from():
    y = np.sin(7.3 * X[:, 0] * X[:, 1] / X[:, 2]) + 0.1 * X[:, 0]
    result = search(gp.Regression(X, y), 3000, SMALL, initial=["sin(7.3*x0*x1/x2)"])
    assert result.front[-1].loss < 1e-20


def test_ones_own_rules_see_each_member_as_a_formula():
    seen = []

    def replacement(members, child, random):
        seen.extend([child.solution(), members.solution(int(members.keys.argmin()))])
        return int(members.keys.argmax())

    search(PROBLEM, 150, gp.SteadyState(capacity=20, replacement=replacement))
    fit = [formula for formula in seen if formula.loss < np.var(Y)]
    ratios = [np.mean((formula.predict(X) - Y) ** 2) / formula.loss for formula in fit]
    assert len(set(fit)) > 20
    # A member's loss is the search's own estimate.
    assert np.quantile(ratios, [0.1, 0.9]) == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize("plan", [SMALL, ISLANDS], ids=["steady", "islands"])
def test_a_simulated_run_is_repeatable_and_replays(plan):
    plan = plan._with_scheme(attrs.evolve(SMALL, actors=6))
    result = search(PROBLEM, 600, plan, clock=gp.SimulatedClock.uniform(0, 2), log=True)
    assert result.seconds == pytest.approx(len(result.log.births()) / 6, rel=0.15)
    assert result == search(PROBLEM, 600, plan, clock=gp.SimulatedClock.uniform(0, 2))
    assert gp.replay(PROBLEM, plan, result.log).front == result.front
    check_front(result, X, Y)


@pytest.mark.parametrize("order", ["birth", "arrival"])
def test_a_run_on_threads_replays_from_its_log(order):
    plan = in_order(PLANS["crowded"], order)
    result = search(PROBLEM, 600, plan, threads=3, initial=["x0*x1"], log=True)
    assert gp.replay(PROBLEM, plan, result.log, initial=["x0*x1"]) == result
    # Under "auto" the best may have been refitted after its birth.
    result = search(gp.Regression(X, Y, loss="squared"), 600, plan, threads=3, log=True)
    best = result.log.births().loc[result.log.ending["best"]]
    assert (best["loss"], best["size"]) == (result.best.loss, result.best.size)


def test_the_log_names_operators_and_the_parents_that_they_use():
    births = search(PROBLEM, 2000, SMALL, log=True).log.births()
    matings = births[births.origin == "mate"]
    assert matings.operator.nunique() > 3
    assert (matings.mother < matings.index).all()
    assert matings.father[matings.operator == "borrow"].notna().all()
    assert matings.father[matings.operator == "remove"].isna().all()


@pytest.mark.parametrize("order", ["birth", "arrival"])
@through_both_doors
async def test_a_live_run_takes_new_data_and_formulas(door, order):
    law = gp.Formula.parse("sin(7.3*x0*x1/x2)", ["x0", "x1", "x2"])
    async with door.open_run(PROBLEM, in_order(ISLANDS, order), seed=1) as run:
        await read_rounds(run, 8)
        for rows in (30, 400):
            new = inputs(rows, seed=rows)
            await run.update(gp.Regression(new, 3 * law.predict(new)))
            check_front(run.result, new, 3 * law.predict(new))
        run.add(law)
        async for _ in run.rounds:
            if run.best.loss < 1e-20:
                break
    assert str(run.best) == "3*sin(7.3*x0*x1/x2)"


def test_a_study_runs_the_usual_plan_and_says_so():
    arms = [study.Arm("usual", PROBLEM), study.Arm("classic", gp.Regression(X, Y, classic=True), SMALL)]
    results = study.Study(arms, stop=gp.Stop(matings=400), runs=2).run(workers=1, progress=False)
    assert list(results.arms.plan) == [repr(gp.usual_plan(PROBLEM)), repr(SMALL)]
    first = results.runs.iloc[0]
    assert first.loss == search(PROBLEM, 400, seed=int(first.seed)).best.loss

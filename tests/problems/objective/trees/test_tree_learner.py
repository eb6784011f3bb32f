"""What the learner of formulas and programs finds, and that it keeps to the user's settings."""

import numpy as np
import pytest

import asyncgp as gp
from asyncgp.problems.objective.learning._credit import Credit
from asyncgp.problems.objective.trees._target import Target
from scenarios.programs import ant

RANGES = {"x": (1, 3), "y": (1, 3)}
ROWS = np.random.default_rng(0).uniform(1, 3, (60, 2))
X, Y = ROWS.T


def hidden(targets, **settings):
    def loss(formula, *seed):
        with np.errstate(all="ignore"):
            noise = np.random.default_rng(*seed).normal(0, 0.3) if seed else 0
            return np.mean((formula.predict(ROWS) - targets) ** 2) + noise

    return gp.Objective(loss, RANGES, **{"ranges": RANGES} | settings)


def run(problem, stop, learning=None, **options):
    return gp.run(problem, gp.usual_plan(problem, order="birth", learning=learning), stop=stop, seed=1, **options)


def candidates(problem, count, plan=None):
    search, asked = gp.AskTell(problem, plan, seed=1), []
    for _ in range(count):
        asked.append((trial := search.ask()).candidate)
        search.tell(trial, problem.loss(trial.candidate))
    return asked


def test_distances_locate_a_target():
    random = np.random.default_rng(0)
    basis = random.normal(size=(5, 64))
    target, values = random.normal(size=5) @ basis, random.normal(size=(60, 5)) @ basis
    costs = np.mean((values - target) ** 2, axis=1)
    found = Target(values[costs.argsort()], np.sort(costs) / costs.min() - 1)
    assert np.mean((found.values - target) ** 2) < costs.min() / 10


def test_credit_moves_rates_to_the_winner_and_drops_no_option():
    credit = Credit(np.ones(2), 100)
    for turn in range(200):
        credit.note(turn % 2, turn % 4 == 0)
    assert credit.rates()[0] > 1 > credit.rates()[1] >= 0.25


@pytest.mark.parametrize("ranges", [RANGES, None], ids=["with ranges", "without"])
def test_a_small_law_takes_hundreds_of_scorings(ranges):
    result = run(hidden(X / Y + Y, ranges=ranges), gp.Stop(scorings=1500, loss=1e-12))
    assert result.best(7.0, 0.5) == pytest.approx(14.5, rel=1e-4)


def test_constants_are_tuned():
    problem = hidden(np.exp(-0.7312 * X), primitives=["mul", "exp"], max_size=4)
    result = run(problem, gp.Stop(matings=1500, loss=1e-12), initial=["exp(-0.6*x)"])
    assert result.best(1.0, 0.0) == pytest.approx(np.exp(-0.7312), rel=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"primitives": ["sub", "div", "sin"], "max_size": 9},
        {"max_depth": 2},
        {"constants": None},
        {"constants": range(2, 5)},
        {"primitives": ["add"], "constants": None, "max_size": 3},
        {"max_size": 1},
    ],
    ids=str,
)
def test_every_candidate_keeps_to_the_space(settings):
    problem = hidden(3.3 * X * Y + 1.7, **settings)
    for formula in candidates(problem, 100):
        problem._space.tree_of(formula)  # raises beyond the limits and the primitives
        constants = {node.label for node in formula.root.walk() if node.kind == "constant"}
        assert "constants" not in settings or constants <= set(settings["constants"] or ())


def test_typed_programs_stay_well_typed():
    def is_less(a: float, b: float) -> bool:
        return a < b

    def plus(a: float, b: float) -> float:
        return a + b

    functions = [is_less, plus, gp.Function.conditional(returns=float)]
    space = gp.Programs(functions, inputs={"x": float}, constants=(-1.0, 1.0), returns=float, max_size=15, max_depth=4)
    problem = gp.Objective(lambda program: sum(abs(program(x) - max(x, 0.3)) for x in (-1.0, 0.0, 1.0)), genome=space)
    assert all(space.parse(str(program)) == program for program in candidates(problem, 300))


def test_a_python_primitive_is_called_only_by_the_loss():
    calls = []

    def noted(a):
        calls.append(a)
        return a

    primitive = gp.Primitive(noted)
    with pytest.warns(match="noted"):
        assert not primitive.compiled
    problem = gp.Objective(lambda formula: formula.size, ["x"], primitives=["add", primitive])
    calls.clear()
    candidates(problem, 60)
    assert not calls


def test_a_plan_or_operators_of_your_own_breed_from_the_population():
    only_points = gp.Breeding(operators={"point": 1}, start="full", start_depth=(1, 1))
    problem = hidden(X * Y, primitives=["add", "mul"], breeding=only_points)
    assert {formula.size for formula in candidates(problem, 60)} == {3}
    for plan, learns in ((gp.VirtualRamping(gp.SteadyState(capacity=20)), False), (None, True)):
        assert gp.AskTell(hidden(X * Y), plan)._evolution.setup.kind._variation.learns == learns


def test_a_noisy_best_is_reported_with_all_its_scorings():
    problem = hidden(X * Y, noisy=True)
    result = run(problem, gp.Stop(scorings=800))
    truth = hidden(X * Y).loss(result.best)
    assert truth < 0.3
    assert result.best_scorings >= 10
    assert abs(result.best.loss - truth) < 4 * 0.3 / np.sqrt(result.best_scorings)


@pytest.mark.parametrize(
    ("problem", "learning"),
    [
        (hidden(np.tan(X / 3) * Y**1.3, ranges=None), "full"),
        (hidden(np.tan(X / 3) * Y**1.3), "cheap"),
        (hidden(X * Y + 0.4, noisy=True), "full"),
        (ant.objective(), "full"),
    ],
    ids=["screened", "cheap", "noisy", "programs"],
)
def test_a_resumed_run_equals_an_unbroken_one(problem, learning, tmp_path):
    whole = run(problem, gp.Stop(matings=450), learning, log=True)
    for matings in (130, 290, 450):
        pieces = run(problem, gp.Stop(matings=matings), learning, log=True, checkpoint=tmp_path / "run", resume=True)
    assert [(str(each), each.loss) for each in pieces.front] == [(str(each), each.loss) for each in whole.front]
    assert sorted(pieces.record.to_frame()["candidate"]) == sorted(whole.record.to_frame()["candidate"])


def test_violations_lead_to_the_feasible():
    def loss(formula):
        with np.errstate(all="ignore"):
            return gp.Score(formula.size, violation=np.nan_to_num(abs(formula(2.0, 3.0) - 40), nan=1e9) // 0.5)

    best = run(gp.Objective(loss, RANGES), gp.Stop(matings=600)).best
    assert best(2.0, 3.0) == pytest.approx(40, abs=0.5)

import itertools
import math

import numpy as np
import pytest

import asyncgp as gp

TWO = {"ones": "max", "weight": "min"}
WEIGHTS = np.array([3, 1, 4, 1, 5, 9, 2, 6, 5, 3])
BITS, VECTORS = gp.BitString(10), gp.RealVector(-1, 2, length=3)
SMALL = {"capacity": 12, "actors": 4}


def knapsack(bits):
    return gp.Score({"ones": bits.sum(), "weight": bits @ WEIGHTS}, violation=2 - bits.sum(), info=bits.tolist())


def two_bowls(x):
    return {"near": x @ x, "far": (x - 1) @ (x - 1)}


def bowls(**settings):
    return gp.Objective(two_bowls, genome=VECTORS, objectives={"near": "min", "far": "min"}, **settings)


def pairs(result):
    return [tuple(each.losses.values()) for each in result.front]


def undominated(points):
    points = set(points)
    return {p for p in points if not any(q != p and all(np.less_equal(q, p)) for q in points)}


@pytest.mark.parametrize(
    "plan",
    [
        None,
        gp.SteadyState(**SMALL),
        gp.SteadyState(**SMALL, order="birth", brood=2, sweet=True),
        gp.SteadyState(**SMALL, barrier=True, replacement="worst"),
        gp.Generational(**SMALL, elitism=6),
        gp.Restarts(gp.SteadyState(**SMALL, replacement="parent")),
        gp.VirtualRamping(gp.SteadyState(**SMALL), islands=2),
    ],
)
def test_the_front_is_all_that_was_feasible_and_undominated(plan):
    scored = []
    problem = gp.Objective(lambda bits: scored.append(bits) or knapsack(bits), genome=BITS, objectives=TWO)
    result = gp.run(problem, plan, stop=gp.Stop(matings=150), seed=1, threads=1)
    expected = undominated((-bits.sum(), bits @ WEIGHTS) for bits in scored if bits.sum() >= 2)
    assert pairs(result) == sorted((-ones, weight) for ones, weight in expected)
    assert all(each.info == each.genome.tolist() for each in result.front)
    assert result.best.loss == max(bits.sum() for bits in scored)


def test_selection_finds_the_whole_front_and_reports_its_hypervolume():
    problem = gp.Objective(knapsack, genome=BITS, objectives=TWO, reference={"weight": 40, "ones": 0})
    result = gp.run(problem, stop=gp.Stop(scorings=500), seed=1, threads=1)
    lightest = np.sort(WEIGHTS).cumsum()
    assert pairs(result) == list(enumerate(lightest, 1))[1:]
    assert result.hypervolume == (40 - lightest[1]) + (40 - lightest[1:]).sum()
    volumes = [report.hypervolume for report in result.history]
    assert volumes == sorted(volumes)
    assert volumes[0] < volumes[-1] == result.hypervolume


@pytest.mark.parametrize("learning", ["off", "cheap", "full"])
def test_vectors_spread_along_the_true_front(learning):
    problem = bowls(reference={"near": 3, "far": 3})
    plan = gp.usual_plan(problem, learning=learning, order="birth")
    result = gp.run(problem, plan, stop=gp.Stop(scorings=500), seed=1)
    # The front is sqrt(near) + sqrt(far) = sqrt(3), which leaves a sixth of the square undominated.
    assert 0.96 * 7.5 < result.hypervolume < 7.5


@pytest.mark.parametrize("problem", [bowls(), gp.Objective(knapsack, genome=BITS, objectives=TWO, cache=True)])
def test_resuming_and_replaying_change_nothing(problem, tmp_path):
    plan = gp.VirtualRamping(gp.SteadyState(**SMALL, order="birth", learning="full", replacement="worst"))
    whole = gp.run(problem, plan, stop=gp.Stop(rounds=12), seed=1, log=True)
    gp.run(problem, plan, stop=gp.Stop(rounds=5), seed=1, checkpoint=tmp_path / "run")
    resumed = gp.run(problem, plan, stop=gp.Stop(rounds=12), checkpoint=tmp_path / "run", resume=True)
    for other in (resumed, gp.replay(problem, plan, whole.log)):
        assert (pairs(other), other.hypervolume, other.reference) == (pairs(whole), whole.hypervolume, whole.reference)
        assert other.front == whole.front


def test_size_is_an_objective_that_the_run_fills_in():
    x = np.linspace(-1, 1, 9)
    objectives = {"size": "min", "error": "min"}
    problem = gp.Objective(lambda f: (f.predict(x[:, None]) - x**3 - x) ** 2, ["x"], objectives=objectives)
    result = gp.run(problem, gp.usual_plan(problem, order="birth"), stop=gp.Stop(matings=300), seed=1)
    assert pairs(result) == [(each.size, each.loss) for each in result.front]
    assert len(result.front) > 1
    assert set(pairs(result)) == undominated(pairs(result))


def test_rules_see_objectives_and_violations():
    seen = []

    def replacement(members, newcomer, random):
        losses = members.solution(0).losses
        seen.append((newcomer.objectives, newcomer.violation, newcomer.solution().genome))
        assert members.violations[0] > 0 or members.objectives[0].tolist() == [-losses["ones"], losses["weight"]]
        return int(random.integers(len(members)))

    problem = gp.Objective(knapsack, genome=gp.BitString(10, flips=3), objectives=TWO)
    gp.run(problem, gp.SteadyState(**SMALL, replacement=replacement), stop=gp.Stop(matings=100), seed=1)
    assert len(seen) >= 100
    for objectives, violation, bits in seen:
        assert violation == max(0, 2 - bits.sum())
        assert objectives.tolist() == ([math.inf] * 2 if violation else [-bits.sum(), bits @ WEIGHTS])


def test_answers_by_hand_may_be_lists_and_may_fail():
    space = gp.Parameters(n=gp.Integer(1, 9), kind=gp.Choice("a", "b", "c"))
    search = gp.AskTell(gp.Objective(None, genome=space, objectives={"n": "max", "cost": "min"}), seed=1)
    for _ in range(60):
        n, kind = (trial := search.ask()).candidate.values()
        search.tell(trial, {"a": (n, n * n), "b": math.nan, "c": {"n": n, "cost": math.inf}}[kind])
    assert pairs(search.result) == [(n, n * n) for n in range(1, 10)]


def test_a_large_front_of_many_objectives_stays_bounded():
    names = dict.fromkeys("abcde", "min")
    problem = gp.Objective(None, genome=gp.BitString(40), objectives=names, reference=dict.fromkeys(names, 1))
    search, random = gp.AskTell(problem, gp.SteadyState(capacity=400), seed=1), np.random.default_rng(1)
    for point in itertools.chain(np.eye(5), random.dirichlet(np.ones(5), 1100)):
        search.tell(search.ask(), point)
    assert len(search.result.front) == 1000
    assert set(map(tuple, np.eye(5))) <= set(pairs(search.result))
    assert 0.9 < search.result.hypervolume < 1 - 1 / math.factorial(5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"objectives": ["a", "b"]}, "must be a dict"),
        ({"objectives": {"a": "min"}}, "from 2"),
        ({"objectives": {"a": "min", "b": "up"}}, "direction of 'b'"),
        ({"objectives": TWO, "maximize": True}, "maximize= is for a single loss"),
        ({"objectives": TWO, "reference": {"ones": 0}}, "a number for each"),
        ({"reference": {"ones": 0}}, "needs objectives="),
        ({"objectives": {"ones": "max", "mass": "min"}}, r"each of \['ones', 'mass'\]"),
        ({}, "needs objectives="),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises((TypeError, ValueError, gp.FitnessError), match=message):
        gp.run(gp.Objective(knapsack, genome=BITS, **settings), stop=gp.Stop(scorings=9), seed=1)

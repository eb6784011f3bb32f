"""The `Islands` plan."""

import collections
import itertools

import attrs
import numpy as np
import pytest

import asyncgp as gp
from asyncgp import study
from tests.doors import read_rounds, through_both_doors
from tests.engine.saving.subjects import PROBLEMS, X, Y, classes, in_full, noisy_distance, table

SMALL = gp.SteadyState(capacity=10, actors=2)
UNEVEN = gp.SimulatedClock.of(lambda child, _: 4 if child.population == 0 else 1)
# Nothing changes a genome and no child is let in, so only migrants can alter an island.
NUMBERS = gp.Objective(None, genome=gp.Genome(create=lambda random: random.random(), mutate=lambda genome, _: genome))


def watched_islands(order, rounds, **settings):
    """Each island's members as each of its rounds ends, just before any migration."""
    seen = collections.defaultdict(dict)

    def watch(members, newcomer, random):
        if members.mating is not None and members.mating.id % 12 == 11:
            seen[members.mating.id // 12 + 1][members.population] = sorted(members.keys)

    scheme = gp.SteadyState(capacity=12, actors=1, replacement=watch, order=order, learning="off")
    plan = gp.Islands(scheme, **settings)
    search = gp.AskTell(NUMBERS, plan, stop=gp.Stop(rounds=rounds * plan.count), seed=1)
    while not search.finished:
        for trial in list(iter(search.ask, None)):
            search.tell(trial, trial.candidate)
    return seen


def senders_to(island, edges):
    return [sender for sender, target in edges if target == island]


GRID = [(a, b) for a, b in itertools.permutations(range(6), 2) if a // 3 == b // 3 or a % 3 == b % 3]


@pytest.mark.parametrize(("order", "wait"), [("birth", True), ("birth", False), ("arrival", True)])
@pytest.mark.parametrize(
    ("topology", "edges"),
    [
        ("ring", [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (5, 0)]),
        ("grid", GRID),
        ("all", list(itertools.permutations(range(6), 2))),
        ({3: [0, 5], 1: {0}}, [(3, 0), (3, 5), (1, 0)]),
        ([[1], [], [1, 2]], [(0, 1), (2, 1)]),
    ],
)
def test_the_best_displace_the_worst_along_the_graph(topology, edges, order, wait):
    seen = watched_islands(order, 9, count=6, topology=topology, every_rounds=2, migrants=2, wait=wait)
    for round, island in itertools.product(range(1, 9), range(6)):
        left_in = round if wait else round - 2
        senders = senders_to(island, edges) if round % 2 == 0 and left_in else []
        coming = [key for sender in senders for key in seen[left_in][sender][:2]]
        assert seen[round + 1][island] == sorted([*seen[round][island][: 12 - len(coming)], *coming])


def rounds_by_island(result):
    return collections.Counter(report.population for report in result.history)


def test_a_slow_island_holds_the_others_up_only_if_they_wait():
    def run(wait):
        plan = gp.Islands(SMALL, count=4, every_rounds=2, wait=wait)
        return gp.run(table(), plan, clock=UNEVEN, stop=gp.Stop(seconds=425), seed=1, log=True)

    free, waiting = run(False), run(True)
    # Two workers score ten children in 5 s, or 20 s on the slow island, and the founders take as long.
    assert rounds_by_island(free) == {0: 20, 1: 84, 2: 84, 3: 84}
    assert free.utilisation == 1
    assert rounds_by_island(waiting) == {0: 20, 1: 21, 2: 21, 3: 21}
    assert waiting.utilisation == pytest.approx((1 + 3 / 4) / 4, abs=0.01)
    births = free.log.births()
    children = births.dropna(subset="mother")
    homes = births.loc[children["mother"], "population"]
    assert {(0, 1), (1, 2), (2, 3), (3, 0)} <= set(zip(homes, children["population"], strict=True))


@pytest.mark.parametrize("wait", [False, True])
@pytest.mark.parametrize("name", ["classic table", "bits", "noisy vectors"])
def test_a_simulated_run_repeats_and_a_logged_one_replays(name, wait):
    plan = gp.Islands(attrs.evolve(SMALL, sweep=0.2), count=3, every_rounds=1, wait=wait)
    options = {"clock": gp.SimulatedClock.lognormal(1, 1.5), "stop": gp.Stop(matings=333), "seed": 1}
    result = gp.run(PROBLEMS[name](), plan, **options)
    assert result.matings == 333
    assert result == gp.run(PROBLEMS[name](), plan, **options)
    logged = gp.run(PROBLEMS[name](), plan, stop=options["stop"], seed=1, log=True)
    assert logged == gp.replay(PROBLEMS[name](), plan, logged.log)


@pytest.mark.parametrize(
    "problem",
    [
        table(classic=True),
        PROBLEMS["models"](),
        classes(),
        gp.Objective(noisy_distance, genome=gp.RealVector(-1, 1, length=3), noisy=True),
    ],
)
@pytest.mark.parametrize("ramps", [False, True])
def test_birth_order_gives_one_result_for_any_threads(problem, ramps):
    scheme = gp.SteadyState(capacity=20, actors=3, order="birth")
    plan = gp.Islands(gp.VirtualRamping(scheme, islands=2) if ramps else scheme, count=3, every_rounds=1)
    one, three = (gp.run(problem, plan, stop=gp.Stop(rounds=180), seed=1, threads=count) for count in (1, 3))
    assert in_full(one) == in_full(three)
    assert one != gp.run(problem, attrs.evolve(plan, migrants=0), stop=gp.Stop(rounds=180), seed=1)


def test_each_island_of_a_ramping_plan_has_fresh_populations_of_its_own():
    plan = gp.Islands(gp.VirtualRamping(SMALL, islands=2), count=2)
    history = gp.run(table(), plan, stop=gp.Stop(rounds=12), seed=1).history
    assert [each.population for each in history] == [0, 1, 2, 3, 4, 5, 0, 1, 6, 7, 8, 9]
    assert [each.phase for each in history[::6]] == ["saved", "merged"]


def test_several_objectives_spread_their_front_over_islands():
    def loss(x):
        return {"near": float(x[0] ** 2), "far": float((x[0] - 1) ** 2)}

    problem = gp.Objective(loss, genome=gp.RealVector(-3, 3, length=1), objectives={"near": "min", "far": "min"})
    plan = gp.Islands(attrs.evolve(SMALL, order="birth"), count=3, every_rounds=1)
    places = [each.genome[0] for each in gp.run(problem, plan, stop=gp.Stop(rounds=30), seed=1).front]
    assert (min(places), max(places)) == pytest.approx((0, 1), abs=0.1)


@pytest.mark.parametrize("wait", [False, True])
def test_a_resumed_run_needs_no_plan_and_equals_an_unbroken_one(wait, tmp_path):
    plan = gp.Islands(SMALL, count=3, topology={0: [1, 2], 2: [0]}, every_rounds=2, wait=wait)
    gp.run(table(), plan, stop=gp.Stop(matings=55), seed=1, checkpoint=tmp_path / "run")
    for matings in (60, 133, 400):
        resumed = gp.run(table(), stop=gp.Stop(matings=matings), checkpoint=tmp_path / "run", resume=True)
    assert in_full(resumed) == in_full(gp.run(table(), plan, stop=gp.Stop(matings=400), seed=1))


def test_islands_are_an_arm_of_a_study():
    arms = [
        study.Arm(str(wait), table(), gp.Islands(SMALL, count=2, wait=wait), options={"clock": UNEVEN})
        for wait in (False, True)
    ]
    results = study.Study(arms, stop=gp.Stop(rounds=30), runs=2).run(workers=1, progress=False)
    seconds = results.runs.groupby("arm")["seconds"].mean()
    assert seconds["False"] < seconds["True"] / 2


@through_both_doors
async def test_no_migrant_carries_a_score_past_an_update(door):
    plan = gp.Islands(SMALL, count=3, topology="all", every_rounds=1)
    async with door.open_run(table(constants=None, classic=True), plan, seed=1) as run:
        await read_rounds(run, 30)
        await run.update(table(y=Y + 1000, classic=True))
        rounds = run.result.rounds
        while run.result.rounds < rounds + 9:
            await read_rounds(run, 1)
        islands = await run.populations()
    assert len(islands) == 3
    for members in islands:
        leader = members.solution(members.keys.argmin())
        assert leader.loss == pytest.approx(np.mean((leader.predict(X) - Y - 1000) ** 2), rel=0.05, abs=1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"plan": gp.Restarts()}, "an island's plan must be"),
        ({"topology": "star"}, "unknown topology"),
        ({"topology": 3}, "map each island"),
        ({"topology": [(0, 1), 2]}, "map each island"),
        ({"topology": {0: [-1]}}, "an island of the topology"),
        ({"topology": {0: [8]}}, "names island 8, but 8 islands end at 7"),
        ({"topology": {9: []}}, "names island 9"),
        ({"topology": "all", "migrants": 15}, "15 migrants from each of 7"),
        ({"every_rounds": 0}, "every_rounds"),
        ({"count": 0}, "count"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(settings, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        gp.Islands(**settings)

"""Lexicase selection, and users' own selection and replacement."""

import collections
import itertools

import numpy as np
import pytest
from scipy import stats

import asyncgp as gp
from tests import reference

ORDERS = ["birth", "arrival"]
PROBLEMS = {
    "objective": lambda: gp.Objective(lambda x: float(x.sum()), genome=gp.RealVector(0, 1, length=3), maximize=True),
    "classic": lambda: gp.Regression(*reference.noisy_table(), classic=True),
    "regression": lambda: gp.Regression(*reference.noisy_table()),
}
UNCHANGED = gp.Genome(create=lambda random: int(random.integers(10**9)), mutate=lambda genome, _: genome)


def nobody(members, newcomer, random):
    return None


def exact_lexicase(costs):
    chances, orders = np.zeros(len(costs)), list(itertools.permutations(range(len(costs[0]))))
    for order in orders:
        rows = [[row[case] for case in order] for row in costs]
        winners = [slot for slot, row in enumerate(rows) if row == min(rows)]
        chances[winners] += 1 / len(winners) / len(orders)
    return chances


@pytest.mark.parametrize("sign", [1, -1])
def test_lexicase_has_its_exact_distribution(sign):
    costs = [[0, 2, 2, 1], [0, 2, 2, 1], [-0.0, 2, 2, 1], [1, 0, 2, 1], [1, 1, 1, 1], [2, 2, 0, 3], [0, 1, 3, 2]]
    costs += [[2, 2, 2, 2], [np.inf] * 4]
    plan = gp.SteadyState(capacity=len(costs), selection="lexicase", replacement=nobody, actors=1)
    problem = gp.Objective(None, genome=UNCHANGED, maximize=sign < 0)
    search, chosen = gp.AskTell(problem, plan, seed=1, initial=range(len(costs))), []
    for _ in range(len(costs) + 4000):
        chosen.append((trial := search.ask()).candidate)
        search.tell(trial, np.nan if trial.candidate == 8 else sign * np.array(costs[trial.candidate]))
    counts, chances = np.bincount(chosen[len(costs) :], minlength=len(costs)), exact_lexicase(costs)
    assert not counts[chances == 0].any()
    assert stats.chisquare(counts[chances > 0], 4000 * chances[chances > 0]).pvalue > 0.001


def test_epsilon_lexicase_keeps_those_within_the_median_deviation():
    # In each case the deviation is 1. Plain lexicase would pick only the first two, and the third is near both.
    costs = [[0, 2], [2, 0], [0.5, 0.5], [1.5, 1.5], [3, 3]]
    plan = gp.SteadyState(
        capacity=len(costs), selection="epsilon-lexicase", replacement=nobody, actors=1, learning="off"
    )
    search, chosen = gp.AskTell(gp.Objective(None, genome=UNCHANGED), plan, seed=1, initial=range(len(costs))), []
    for _ in range(len(costs) + 50):
        chosen.append((trial := search.ask()).candidate)
        search.tell(trial, costs[trial.candidate])
    assert set(chosen[len(costs) :]) == {2}


@pytest.mark.parametrize("scheme", [gp.SteadyState, gp.Generational])
@pytest.mark.parametrize("order", ORDERS)
def test_lexicase_solves_a_problem_through_merges(scheme, order):
    plan = gp.VirtualRamping(scheme(capacity=30, selection="lexicase", order=order, actors=1))
    problem = gp.Objective(lambda bits: bits, genome=gp.BitString(24))
    assert gp.run(problem, plan, stop=gp.Stop(rounds=200, loss=0), seed=1).best.loss == 0


@pytest.mark.parametrize("noisy", [False, True])
def test_the_cases_that_a_rule_sees_follow_the_members(noisy):
    scores = collections.defaultdict(list)

    def loss(genome, seed=0):
        scores[genome].append(np.random.default_rng(genome + seed).normal(size=3))
        return scores[genome][-1]

    def checking(members, random):
        # The mean of a noisy member leaves out its first score.
        own = [scores[members.solution(slot).genome] for slot in range(len(members))]
        np.testing.assert_allclose(members.cases, [np.mean(each[1:] or each, axis=0) for each in own])
        return int(random.integers(len(members)))

    space = gp.Genome(create=UNCHANGED.create, mutate=lambda _, random: UNCHANGED.create(random))
    problem = gp.Objective(loss, genome=space, noisy=noisy)
    plan = gp.VirtualRamping(gp.SteadyState(capacity=10, selection=checking, actors=1))
    assert gp.run(problem, plan, stop=gp.Stop(rounds=20), seed=1).matings == 200


@pytest.mark.parametrize("order", ORDERS)
def test_children_come_from_the_selected_parents(order):
    picked, crossed = [], []

    def select(members, random):
        slot = int(random.integers(len(members)))
        picked.append(members.solution(slot).genome)
        return slot

    def cross(mother, father, random):
        crossed.extend([mother, father])
        return int(random.integers(10**9))

    space = gp.Genome(create=UNCHANGED.create, cross=cross, cross_rate=1)
    plan = gp.SteadyState(capacity=20, actors=4, selection=select, order=order)
    gp.run(gp.Objective(float, genome=space), plan, stop=gp.Stop(rounds=5), seed=1)
    assert len(set(picked)) > 50
    assert picked == crossed


@pytest.mark.parametrize("order", ORDERS)
def test_a_regressions_children_come_from_the_selected_parents(order):
    newcomers = collections.Counter()

    def select(members, random):
        return int(members.sizes.argmax())

    def replace(members, newcomer, random):
        newcomers[str(newcomer.solution()), str(members.solution(select(members, random)))] += 1

    problem = gp.Regression(*reference.noisy_table(), classic=True, breeding=gp.Breeding(operators={"copy": 1}))
    plan = gp.SteadyState(capacity=20, actors=1, brood=1, selection=select, replacement=replace, order=order)
    gp.run(problem, plan, stop=gp.Stop(rounds=2), seed=1)
    assert [(child == parent, count) for (child, parent), count in newcomers.items()] == [(True, 40)]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("name", PROBLEMS)
def test_a_child_takes_the_very_slot_that_replacement_names(name, order):
    expected, calls = [], itertools.count()

    def replace(members, newcomer, random):
        seats = list(zip(members.keys.tolist(), members.sizes.tolist(), strict=True))
        assert seats == (expected or seats)
        slot = int(random.integers(len(members))) if next(calls) % 3 else None
        expected[:] = [(newcomer.key, newcomer.size) if index == slot else seat for index, seat in enumerate(seats)]
        return slot

    plan = gp.SteadyState(capacity=20, actors=3, brood=2, replacement=replace, order=order)
    gp.run(PROBLEMS[name](), plan, stop=gp.Stop(rounds=5), seed=1)
    assert next(calls) == 100


@pytest.mark.parametrize("name", PROBLEMS)
def test_own_rules_give_one_result_for_any_threads(name):
    def truncation(members, random):
        return np.argsort(members.keys, kind="stable")[random.integers(min(5, len(members)))]

    def worst_of_some(members, newcomer, random):
        return max(random.integers(len(members), size=4), key=members.keys.__getitem__)

    scheme = gp.SteadyState(capacity=20, actors=4, selection=truncation, replacement=worst_of_some, order="birth")
    one, many = (
        gp.run(PROBLEMS[name](), gp.VirtualRamping(scheme), stop=gp.Stop(rounds=12), seed=1, threads=threads)
        for threads in (1, 3)
    )
    assert one == many
    assert one.history[-1].best_loss != one.history[0].best_loss


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("objective", {"selection": lambda members, random: len(members)}, "selection must return a slot from 0 to"),
        ("objective", {"selection": lambda members, random: None}, "not None"),
        ("classic", {"replacement": lambda members, newcomer, random: -1}, "replacement must return a slot"),
        ("classic", {"replacement": lambda members, newcomer, random: False}, "not False"),
        ("objective", {"selection": lambda members: 0}, r"must take \(members, random\)"),
        ("objective", {"selection": "lexicase"}, "needs a loss for each case"),
        ("classic", {"selection": "lexicase"}, "needs an Objective"),
        ("classic", {"selection": lambda members, random: members.cases}, "only an Objective"),
        ("objective", {"replacement": nobody, "barrier": True}, "only with a built-in replacement"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(name, settings, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        gp.run(PROBLEMS[name](), gp.SteadyState(capacity=10, **settings), stop=gp.Stop(rounds=2), seed=1)


def test_an_error_in_a_rule_reaches_the_caller_as_it_is():
    with pytest.raises(ZeroDivisionError):
        gp.run(PROBLEMS["objective"](), gp.SteadyState(capacity=10, selection=lambda members, random: 1 // 0), seed=1)

import itertools

import numpy as np
import pytest

import asyncgp as gp
from asyncgp.problems.objective.bits._guide import Guide
from asyncgp.problems.objective.bits._walsh import FIRST_PENALTY, GROUPS, WalshModel

BIRTH = gp.SteadyState(capacity=10, order="birth", replacement="worst")


def refined(strings, costs, fits=8):
    found, penalties = np.zeros((0, strings.shape[1]), bool), np.full(GROUPS, FIRST_PENALTY)
    for _ in range(fits):
        model = WalshModel(strings, costs, found, penalties)
        found, penalties = model.next_found(), model.next_penalties()
    return model, found


def test_the_model_finds_bits_that_act_together_however_far_apart():
    random = np.random.default_rng(1)
    strings = random.random((150, 40)) < 0.5
    costs = strings[:, 5] + 2.0 * (strings[:, 2] ^ strings[:, 30]) + (strings[:, 2] ^ strings[:, 17] ^ strings[:, 30])
    found = refined(strings, costs + 0.05 * random.normal(size=150))[1]
    assert {tuple(np.flatnonzero(term)) for term in found[:2]} == {(2, 30), (2, 17, 30)}


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-200, 0), (1e200, 0), (1, -1e9)])
def test_it_leaves_every_trap_at_once_in_any_units(scale, offset):
    random = np.random.default_rng(1)
    strings = random.random((300, 16)) < 0.5
    costs = np.array([0.0, 4, 3, 2, 1])[strings.reshape(-1, 4, 4).sum(axis=2)].sum(axis=1)
    model = refined(strings, costs * scale + offset)[0]
    assert not model.lowest_near(np.ones((1, 16), bool), 0.0, random).any()


def test_the_model_solves_in_few_scorings_what_the_operators_alone_do_not():
    problem = gp.Objective(np.sum, genome=gp.BitString(80))
    plans = [gp.usual_plan(problem, order="birth", learning=learning) for learning in (None, "cheap")]
    guided, unguided = (gp.run(problem, plan, stop=gp.Stop(scorings=250, loss=0), seed=1).best.loss for plan in plans)
    assert guided == 0 < unguided


@pytest.mark.parametrize("length", [1, 2, 9])
@pytest.mark.parametrize("costs", [[0.0], [np.inf], [1.0, np.inf, 1e300, -1e308, 5e-324]])
def test_no_scores_upset_it(length, costs):
    guide, random = Guide(length), np.random.default_rng(1)
    for cost in itertools.islice(itertools.cycle(costs), 100):
        child = guide.improved(random.random(length) < 0.5, cost, random)
        assert (child.shape, child.dtype) == ((length,), bool)
        guide.learn(child, cost)


def test_a_resumed_run_scores_the_same_strings(tmp_path):
    def scored(budgets, **saving):
        calls = []

        async def loss(bits):
            calls.append(bits.tobytes())
            return bits[:10].sum() + 3 * (bits[10:20] ^ bits[20:]).sum()

        for budget in budgets:
            gp.run(gp.Objective(loss, genome=gp.BitString(30)), BIRTH, stop=gp.Stop(scorings=budget), seed=1, **saving)
        return sorted(calls)

    assert scored([95, 171, 250], checkpoint=tmp_path / "run", resume=True) == scored([250])


@pytest.mark.parametrize(("name", "value"), [("fitted", 99), ("doubt", np.nan), ("penalties", np.zeros(GROUPS))])
def test_a_damaged_state_is_refused(name, value):
    with pytest.raises(ValueError, match="out of range"):
        Guide(8).restore(Guide(8).state() | {name: value})

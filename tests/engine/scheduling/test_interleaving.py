"""The actors' steps in any order that a scheduler could choose."""

import collections
import random

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import asyncgp as gp
from asyncgp.engine.scheduling._arrival_order import ArrivalOrder
from asyncgp.engine.scheduling._birth_order import BirthOrder
from asyncgp.engine.scheduling._turns import score_brood
from asyncgp.engine.state._evolution import Evolution
from asyncgp.population._layout import MATE, NOWHERE, REPLACEMENTS
from tests.reference import noisy_table

X, Y = noisy_table(10)
# So large an offset keeps scoring in float64, where every child gets its exact loss.
PROBLEM = gp.Regression(X + 1e5, Y, classic=True, max_size=15)

shared = {
    "capacity": st.integers(3, 12),
    "actors": st.sampled_from([1, 2, 5, 30]),
    "brood": st.integers(1, 3),
    "sweep": st.sampled_from([0, 0.4]),
}
schemes = st.builds(
    gp.SteadyState,
    **shared,
    replacement=st.sampled_from(REPLACEMENTS),
    only_if_better=st.booleans(),
    barrier=st.booleans(),
) | st.builds(gp.Generational, **shared, elitism=st.integers(0, 2))
plans = (
    schemes
    | st.builds(gp.VirtualRamping, schemes, overlap=st.booleans(), max_rounds=st.sampled_from([None, 1]))
    | st.builds(gp.Ramping, schemes, overlap=st.booleans(), max_capacity=st.just(30))
    | st.builds(gp.Restarts, schemes)
)


def check_cells(deme):
    """Every cell is either free or held, and each member's slot describes its own genome."""
    population = deme.population
    members = population.slots[: population.book["members"]]
    free = population.free[: population.book["free_cells"]].tolist()
    assert len(members) <= deme.epoch.capacity
    assert len(set(members["cell"].tolist())) == len(members)
    assert sorted(free) == np.flatnonzero(deme.individuals["holders"] == 0).tolist()
    front = population.front["cell"]
    for cell, holders in collections.Counter([*members["cell"].tolist(), *front[front != NOWHERE].tolist()]).items():
        assert deme.individuals["holders"][cell] >= holders
    np.testing.assert_array_equal(members["key"], deme.individuals["key"][members["cell"]])
    np.testing.assert_array_equal(members["size"], deme.genomes["span"][members["cell"], 0])


def interleave(order_type, plan, matings, shuffle):
    kind, reports = PROBLEM._kind(), []
    evolution = Evolution(kind, plan, gp.Stop(matings=matings), 7, [], lambda: 0.0, reports.append)
    order, scorer, chooser = order_type(evolution), kind.scorer(), random.Random(shuffle)
    out, scored = [], []
    while not order.finished:
        wants_more = len(out) < evolution.setup.actors and (not out or chooser.random() < 0.7)
        if wants_more and (brood := order.ask()):
            out.append(brood)
        elif out:
            deme, cells = brood = out.pop(chooser.randrange(len(out)))
            score_brood(scorer, deme.genomes, deme.individuals, cells)
            scored += deme.individuals[cells][["origin", "cost", "work"]].tolist()
            order.tell(brood)
        else:
            assert order.finished, "every actor is waiting"
        if chooser.random() < 0.2:
            for deme in evolution.stage:
                check_cells(deme)
    assert not out
    evolution.publish()
    return evolution.result(), scored, reports


@settings(max_examples=300)
@given(st.sampled_from([BirthOrder, ArrivalOrder]), plans, st.integers(1, 150), st.integers(0, 10**6))
def test_capacity_holds_no_mating_is_lost_and_the_best_is_kept(order_type, plan, matings, shuffle):
    result, scored, reports = interleave(order_type, plan, matings, shuffle)
    assert result.matings == matings == sum(origin == MATE for origin, _, _ in scored)
    assert result.nodes_evaluated == sum(work for _, _, work in scored)
    assert [report.matings for report in reports] == np.cumsum([report.capacity for report in reports]).tolist()
    assert result.best.loss == PROBLEM._kind().loss_of(min(cost for _, cost, _ in scored))
    assert np.isclose(result.best.loss, np.mean((result.best.predict(PROBLEM.X) - Y) ** 2), rtol=1e-9)


@given(plans, st.integers(1, 150), st.integers(0, 10**6))
def test_birth_order_gives_the_compiled_loops_result_under_any_interleaving(plan, matings, shuffle):
    expected = gp.run(PROBLEM, plan, stop=gp.Stop(matings=matings), seed=7)
    assert interleave(BirthOrder, plan, matings, shuffle)[0] == expected

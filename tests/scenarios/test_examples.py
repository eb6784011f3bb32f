"""The template, the differential equation and the two population structures."""

import math

import attrs
import numpy as np
import pytest
from scipy import integrate

import asyncgp as gp
from scenarios import differential_equation as reactor
from scenarios import template
from scenarios.structures import age_layers, cellular

QUARTIC = gp.Regression(cellular.X, cellular.X**4 + cellular.X, classic=True)


def quickly(folder):
    return ["--quick", "--out", str(folder)]


def drawn_in(folder):
    return [path.name for path in folder.rglob("*.png")]


def test_the_template_compares_its_arms(tmp_path):
    matings = template.main(quickly(tmp_path)).runs.groupby("arm")["matings"].mean()
    assert matings["asynchronous"] > 1.5 * matings["generational"]
    assert drawn_in(tmp_path) == ["tours.png"]


def test_the_integrator_agrees_with_scipy():
    def slope(t, x):
        return 8 * math.sin(0.6 * t) ** 2 - 0.7 * x**2

    exact = integrate.solve_ivp(slope, (0, 15), [0], t_eval=reactor.TIMES, rtol=1e-9, atol=1e-9).y[0]
    assert reactor.trajectory(reactor.true_slope) == pytest.approx(exact, abs=reactor.NOISE / 5)
    assert np.isnan(reactor.trajectory(lambda x, u: 1 + x * x)[-1])


def test_the_equation_is_found(tmp_path):
    best, x = reactor.main(["--out", str(tmp_path)]), np.linspace(0, 3.5, 8)
    assert best.predict(np.c_[x, 8 - x]) == pytest.approx(reactor.true_slope(x, 8 - x), abs=0.25)


def test_cells_mate_only_with_their_neighbours():
    distances = set()

    def watch(members, newcomer, random):
        if members.mating and members.mating.id > 400:
            apart = abs(np.subtract(*(divmod(slot, 20) for slot in members.mating.parents)))
            distances.add(int(np.minimum(apart, 20 - apart).sum()))
        return cellular.own_cell_if_no_worse(members, newcomer, random)

    gp.run(QUARTIC, attrs.evolve(cellular.PLAN, replacement=watch), stop=gp.Stop(rounds=2), seed=1)
    assert distances == {1}


def test_old_lineages_end_in_the_top_layer_and_new_ones_in_the_bottom():
    seen = []

    def watch(members, newcomer, random):
        slot = age_layers.into_the_layer_for_its_age(members, newcomer, random)
        seen[:] = np.median((members.ages + members.state["inherited"]).reshape(5, -1), axis=1)
        return slot

    plan, clock = attrs.evolve(age_layers.LAYERED, replacement=watch), gp.SimulatedClock.constant()
    gp.run(QUARTIC, plan, stop=gp.Stop(rounds=61), clock=clock, seed=1)
    assert seen[0] < 5 < 45 < seen[-1]


async def test_the_grid_is_drawn(tmp_path):
    await cellular.main(quickly(tmp_path))
    assert drawn_in(tmp_path) == ["cellular.png"]


def test_age_layers_in_quick_mode(tmp_path, capsys):
    age_layers.main(quickly(tmp_path))
    assert "age layers" in capsys.readouterr().out
    assert drawn_in(tmp_path) == ["age-layers.png"]

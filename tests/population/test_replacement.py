import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from asyncgp._jit._compile import entry
from asyncgp.population._census import CensusScratch
from asyncgp.population._front import offer
from asyncgp.population._layout import NOWHERE, release_cell
from asyncgp.population._replacement import replace_generation
from tests.population.seating import newcomer, seated, settle_step, tournament_odds

generation_step, offer_step, release_step = entry(replace_generation), entry(offer), entry(release_cell)
keys = st.floats(0, 5).map(round) | st.just(np.inf)


def standing(population):
    return population.slots["key"].tolist()


@given(st.lists(keys, min_size=2, max_size=13), st.lists(keys, max_size=30), st.booleans())
def test_worst_matches_a_sorted_list(first, later, only_if_better):
    population, expected = seated(first, replacement="worst", only_if_better=only_if_better), sorted(first)
    for key in later:
        settle_step(population, newcomer(population, key))
        expected = sorted([*expected, key])[:-1] if only_if_better else sorted([*expected[:-1], key])
        assert sorted(standing(population)) == expected


def test_oldest_keeps_the_latest():
    population = seated([0, 1, 2], replacement="oldest")
    for key in range(3, 11):
        settle_step(population, newcomer(population, key))
        assert sorted(standing(population)) == [key - 2, key - 1, key]


@pytest.mark.parametrize(("rule", "players"), [("random", 1), ("tournament", 2)])
def test_random_and_tournament_displace_with_the_odds_that_theory_gives(rule, players):
    population, displaced = seated(np.arange(8), replacement=rule), []
    for birth in range(6000):
        cell = newcomer(population, -1, birth=birth)
        settle_step(population, cell)
        displaced.append(standing(population).index(-1))
        population.slots["key"] = np.arange(8)
    assert chisquare(np.bincount(displaced)[::-1], 6000 * tournament_odds(8, players)).pvalue > 0.001


def test_parent_is_displaced_but_not_a_stranger_who_has_her_slot_and_her_cell():
    population = seated([1, 5, 9], replacement="parent", tournament=200)
    mother = population.slots[0]["cell"]

    def child_of_slot_zero(key):
        cell = newcomer(population, key, birth=100 + key)
        child = population.individuals[cell]
        child["mother"], child["mother_slot"], child["mother_birth"] = mother, 0, 0
        return cell

    first, second = child_of_slot_zero(2), child_of_slot_zero(3)
    settle_step(population, first)
    assert standing(population) == [2, 5, 9]

    stranger = newcomer(population, 0, birth=50)
    assert stranger == mother
    population.slots[0] = (0, 1, stranger)
    settle_step(population, second)
    assert standing(population) == [0, 5, 3]


@given(st.lists(st.tuples(keys, keys), min_size=2, max_size=12), st.data())
def test_a_generation_is_the_best_elites_and_the_best_children(pairs, data):
    old, young = zip(*pairs, strict=True)
    elites = data.draw(st.integers(0, len(old) - 1))
    population = seated(old)
    free = population.book["free_cells"]
    cells = np.array([newcomer(population, key) for key in young], np.int32)
    generation_step(population, cells, elites, CensusScratch.for_capacity(len(old)).ranking)
    assert sorted(standing(population)) == sorted(sorted(old)[:elites] + sorted(young)[: len(old) - elites])
    assert population.book["free_cells"] == free


@given(st.lists(st.tuples(st.integers(1, 20), keys), max_size=40))
def test_the_front_is_the_pareto_set_and_holds_no_other_cells(offers):
    population = seated([0, 0])
    free = population.book["free_cells"]
    for size, cost in offers:
        cell = newcomer(population, cost, size)
        offer_step(population, cell)
        release_step(population, cell)
    cells = population.front["cell"][population.front["cell"] != NOWHERE]
    fit = {each for each in offers if each[1] < np.inf}
    expected = sorted(one for one in fit if not any(s <= one[0] and c <= one[1] for s, c in fit - {one}))
    assert population.individuals[cells][["size", "cost"]].tolist() == expected
    assert population.book["free_cells"] == free - len(expected)

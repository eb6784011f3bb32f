import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, chisquare

from asyncgp._jit._compile import entry, new_record
from asyncgp._jit._random import STREAM
from asyncgp.engine.state._schedule import ROUND
from asyncgp.population._census import CensusScratch, take_census
from asyncgp.population._halving import halve
from asyncgp.population._selection import tournament
from tests.population.seating import seated, tournament_odds

tournament_step, census_step = entry(tournament), entry(take_census)
RANKS = np.random.default_rng(0).permutation(10)


@pytest.mark.parametrize("players", [1, 2, 3])
@pytest.mark.parametrize("reverse", [False, True])
def test_tournaments_have_the_distribution_that_theory_gives(players, reverse):
    population, stream = seated(RANKS, tournament=players), new_record(STREAM, state=1)
    wins = np.bincount([RANKS[tournament_step(population, stream, reverse)] for _ in range(20_000)], minlength=10)
    assert chisquare(wins[::-1] if reverse else wins, 20_000 * tournament_odds(10, players)).pvalue > 0.001


@pytest.mark.parametrize(("parsimony", "odds"), [(True, 0.75), (False, 0.5)])
def test_parsimony_gives_ties_to_the_smaller(parsimony, odds):
    population, stream = seated([1.0, 1.0], sizes=[9, 3], parsimony=parsimony), new_record(STREAM, state=1)
    assert (
        binomtest(sum(tournament_step(population, stream, False) for _ in range(40_000)), 40_000, odds).pvalue > 0.001
    )


def test_halving_by_pairs_keeps_a_member_as_often_as_it_would_beat_a_random_other():
    slots, random = seated(RANKS).slots, np.random.default_rng(1)
    survivors = [RANKS[halve(slots, 5, "pairs", False, random)] for _ in range(4000)]
    assert all(len(set(each)) == 5 for each in survivors)
    counts = np.bincount(np.concatenate(survivors), minlength=10)
    for rank, count in enumerate(counts):
        assert binomtest(int(count), 4000, (9 - rank) / 9).pvalue > 0.0005


def test_halving_by_draws_is_a_two_way_tournament():
    slots, random = seated(RANKS).slots, np.random.default_rng(1)
    counts = np.bincount(np.concatenate([RANKS[halve(slots, 5, "draws", False, random)] for _ in range(4000)]))
    assert chisquare(counts, 20_000 * tournament_odds(10, 2)).pvalue > 0.001


@pytest.mark.parametrize("keep", [3, 4])
def test_the_best_of_an_odd_number_always_survives(keep):
    slots, random = seated(np.arange(7)).slots, np.random.default_rng(1)
    for _ in range(200):
        survivors = set(halve(slots, keep, "pairs", False, random).tolist())
        assert 0 in survivors
        assert len(survivors) == keep


@given(
    st.lists(st.tuples(st.sampled_from([0.0, 0.5, 2.0, np.inf]) | st.floats(0.1, 9), st.integers(1, 20)), min_size=2)
)
def test_the_census_matches_numpy(members):
    keys, sizes = zip(*members, strict=True)
    census = new_record(ROUND)
    census_step(seated(keys, sizes), CensusScratch.for_capacity(len(keys)), census)
    assert (census["leader"], census["median"]) == (min(keys), sorted(keys)[(len(keys) - 1) // 2])
    assert (census["mean_size"], census["diversity"]) == (np.mean(sizes), len(set(keys)) / len(keys))

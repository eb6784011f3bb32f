import functools
import itertools

import numpy as np
import pytest

from scenarios.benchmarks import bit_strings, genomes
from scenarios.studies import other_genomes


def test_the_problems_are_the_usual_ones():
    blocks = [[1, 1, 1, 1], [0, 0, 0, 0], [0, 1, 0, 0], [1, 1, 0, 1]]
    assert [other_genomes.traps(np.array(block, bool)) for block in blocks] == [0, 1, 2, 4]
    assert other_genomes.rastrigin(np.array([0, 1, 0.5])) == pytest.approx(0 + 1 + 20.25)


def test_every_plan_gets_the_same_work(capsys, tmp_path):
    studies = other_genomes.main(["--quick", "--workers", "1", "--out", str(tmp_path)])
    for name, (_, genome) in other_genomes.PROBLEMS.items():
        assert studies[name].runs["nodes_evaluated"].tolist() == [300 * genome.length] * 8
    assert capsys.readouterr().out.count("(p = ") == 12


def test_the_benchmarks_own_side_runs_without_the_peers(capsys):
    genomes.main(["calling", "--rounds", "3"])
    assert "| `3.4*x + 6.5/v` | 7 |" in capsys.readouterr().out
    assert genomes.run_asyncgp(*genomes.TASKS["multiplexer"], capacity=20, rounds=3, seed=1, processes=0).mean_size > 1


@pytest.mark.parametrize("neighbours", [1, 3])
def test_an_nk_landscape_has_its_least_loss_at_zero(neighbours):
    loss, _ = bit_strings.nk(9, neighbours, np.random.default_rng(1))
    assert min(loss(np.array(bits)) for bits in itertools.product([False, True], repeat=9)) == 0


def test_the_usual_plan_keeps_up_with_a_tiny_population_and_solves_a_rugged_landscape():
    easy, rugged = functools.partial(bit_strings.one_max, 50), functools.partial(bit_strings.nk, 24, 3)
    tiny = functools.partial(bit_strings.fixed, 2)
    usual, fixed = (bit_strings.medians(easy, plan, range(5), {})[0] for plan in (bit_strings.usual, tiny))
    assert usual < 2 * fixed
    assert bit_strings.medians(rugged, bit_strings.usual, range(3), {}, most=1000)[0] <= 1000

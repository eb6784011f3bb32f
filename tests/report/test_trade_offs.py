import io

import numpy as np
import pytest

import asyncgp as gp
from asyncgp import report


def told(answers, **settings):
    search = gp.AskTell(gp.Objective(None, genome=gp.BitString(30), **settings), seed=1)
    for answer in answers:
        search.tell(search.ask(), answer)
    return search.result


def test_a_front_is_drawn_in_the_objectives_asked_for():
    names = {"$a_$": "min", "b": "max", "c": "min", "d": "min"}
    result = told([(1, 2, 3, 4), (2, 4, 3, 0), (3, 0, 9, 9)], objectives=names)
    for chosen in (["b", "$a_$"], ["b", "$a_$", "d"]):
        figure = report.plot_front(result, objectives=chosen)
        assert figure.axes[0].collections[0].get_offsets().tolist() == [[4, 2], [2, 1]]
        figure.savefig(io.BytesIO())
    lines = report.plot_front(result).axes[0].lines
    assert [line.get_ydata().tolist() for line in lines] == [[0, 1, 0, 1], [1, 0, 0, 0]]
    with pytest.raises(ValueError, match="objective"):
        report.plot_front(result, objectives=["b", "e"])


@pytest.mark.parametrize("names", ["ab", "abc", "abcd"])
def test_an_empty_front_can_be_drawn(names):
    figure = report.plot_front(told([], objectives=dict.fromkeys(names, "min")))
    assert figure.axes[0].get_title() == "0 on the front"


@pytest.mark.parametrize(("maximize", "corner"), [(False, 1), (True, 5)])
def test_a_map_shows_the_best_of_each_cell_and_the_gaps(maximize, corner):
    losses = {(0, "a", 0): 1, (0, "a", 1): 5, (2, "b", 0): 3}
    result = told([gp.Score(loss, niche=niche) for niche, loss in losses.items()], maximize=maximize)
    grid = report.plot_niches(result).axes[0].images[0].get_array().filled(np.nan)
    np.testing.assert_equal(grid, [[corner, np.nan, np.nan], [np.nan, np.nan, 3]])

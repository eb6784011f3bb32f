import io
import math

import pytest
from matplotlib.figure import Figure

from asyncgp import study


def test_convergence_is_the_median_in_a_band_and_an_ended_run_keeps_its_value(made_up):
    runs = [[9, 1], [8, 7, 6], [7, 5, 2], [6, 6, 5], [5, 4, 4]]
    (axes,) = study.plot_convergence(made_up({"a": runs})).axes
    assert axes.lines[0].get_xydata().tolist() == [[100, 7], [200, 5], [300, 4]]
    band = {tuple(point) for point in axes.collections[0].get_paths()[0].vertices}
    assert band == {(100, 6), (100, 8), (200, 4), (200, 6), (300, 2), (300, 5)}


def test_a_curve_does_not_wait_for_its_slowest_run(made_up):
    results = made_up({"a": [[9, 8, 7], [6, 5, 4], [3, 2, 1]]})
    results.rounds.loc[results.rounds["run"] == 2, "nodes_evaluated"] += 900
    losses, sizes = (plot(results).axes[0].lines[0].get_xydata() for plot in (study.plot_convergence, study.plot_sizes))
    assert losses.tolist() == [[100, 9], [200, 8], [300, 7], [1000, 4], [1100, 4], [1200, 4]]
    assert sizes[:3].tolist() == [[100, 1], [200, 2], [300, 3]]


def test_a_curve_ends_with_what_an_unfinished_round_found(made_up):
    results = made_up({"a": [[9, 8]]})
    results.runs[["nodes_evaluated", "lowest_loss"]] = 250, 3
    assert study.plot_convergence(results).axes[0].lines[0].get_xydata().tolist() == [[100, 9], [200, 8], [250, 3]]


def test_a_few_exact_solutions_do_not_squash_the_medians(made_up):
    (axes,) = study.plot_convergence(made_up({"a": [[1e3, 1e-30], [1e3, 1], [1e3, 2]]})).axes
    assert (axes.get_yscale(), axes.get_ylim()[0]) == ("log", 0.01)


def test_sizes_can_be_drawn_by_round_on_given_axes(made_up):
    figure = Figure()
    _, right = figure.subplots(1, 2)
    assert study.plot_sizes(made_up({"a": [[3, 2, 1]] * 3}), work="rounds", axes=right) is figure
    assert right.lines[0].get_xydata().tolist() == [[1, 2], [2, 3], [3, 4]]


def test_a_box_counts_the_runs_that_it_cannot_show(made_up):
    (axes,) = study.plot_boxes(made_up({"a": [1, 2, 3, 4, 5, 1e300, math.inf, None]})).axes
    assert axes.get_yticklabels()[0].get_text() == "a (1 failed, 2 off the scale)"
    assert [4, 4] in [list(line.get_xdata()) for line in axes.lines]


@pytest.mark.parametrize("plot", [study.plot_boxes, study.plot_convergence, study.plot_sizes])
def test_any_name_and_any_loss_can_be_drawn(made_up, plot):
    names = [r"$\broken{$", "_hidden", "5%"]
    figure = plot(made_up({name: [[math.inf, 1e300, 1e5, 1e-9, 0]] * 2 for name in names}))
    figure.savefig(io.BytesIO(), dpi=20)
    (axes,) = figure.axes
    texts = axes.get_legend().get_texts() if axes.get_legend() else axes.get_yticklabels()
    assert [text.get_text().replace(r"\$", "$") for text in texts] == names

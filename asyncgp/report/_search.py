"""Figures of a search. Each draws on the axes given, or on new ones, and gives the figure."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from asyncgp._support._drawing import drawable, figure_of, scale_for
from asyncgp.engine._results import Result
from asyncgp.models._fit import Fit
from asyncgp.report._style import BLUE, GREEN, GREY, ORANGE, styled
from asyncgp.report._trade_offs import plot_pareto_front

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PHASE_COLOURS = {"saved": BLUE, "fresh": ORANGE, "merged": GREEN}


def plot_front(found: Fit | Result, *, objectives: Sequence[str] | None = None, axes: "Axes | None" = None) -> "Figure":
    """Error against size. For a fit with held-out rows, the error on those is beside the error on all.

    For a run with several objectives it is their Pareto front, in all of them or in the `objectives` named.
    """
    if isinstance(found, Result) and (found.objectives or objectives):
        return plot_pareto_front(found, objectives, axes)
    axes, front = styled(axes), found.model.front if isinstance(found, Fit) else found.front
    sizes = [each.size for each in front]
    curves = {"all rows": [each.loss for each in front]}
    name = "loss"
    if isinstance(found, Fit) and found._unseen and len(found._judge.headings) > 1:
        judge = found._judge
        error, name = list(judge.headings.items())[1]
        curves["all rows"] = [judge.scores(judge.predictions(each, judge.X), slice(None))[error] for each in front]
        curves["held out"] = [found._on_held_out[size][error] for size in sizes]
        if np.isfinite(rival := drawable(np.array(found._of_rival[error]))):
            axes.axhline(float(rival), color=GREY, linestyle="--", linewidth=1, label=f"{judge.rival}, held out")
    drawn = drawable(np.array(list(curves.values()), float))
    for title, errors, colour in zip(curves, drawn, (BLUE, ORANGE), strict=False):
        axes.plot(sizes, errors, "o-", color=colour, markersize=3.5, linewidth=1, drawstyle="steps-post", label=title)
    if found.best is not None and found.best.size in sizes:
        chosen = found.best.size, drawn[0, sizes.index(found.best.size)]
        axes.plot(*chosen, "o", markersize=11, markerfacecolor="none", color="black", label="chosen")
    axes.set_yscale(**scale_for(drawn))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.set(xlabel="size", ylabel=name)
    axes.legend(fontsize="small")
    return figure_of(axes)


def plot_convergence(found: Fit | Result, *, axes: "Axes | None" = None) -> "Figure":
    """The best loss after each round. Below it, a mark for each round shows its phase of the ramping."""
    axes, history = styled(axes), (found.result if isinstance(found, Fit) else found).history
    rounds, phases = np.array([each.round for each in history]), np.array([each.phase for each in history])
    # Not each population's own best, since populations may rank on different samples and scales.
    best = drawable(np.array([each.best_loss for each in history], float))
    along_the_foot = axes.get_xaxis_transform()
    for row, (phase, colour) in enumerate(_PHASE_COLOURS.items(), 1):
        if len(own := rounds[phases == phase]):
            heights, title = np.full(len(own), 0.035 * row), f"{phase} population"
            axes.plot(own, heights, "|", color=colour, markersize=5, transform=along_the_foot, label=title)
    axes.plot(rounds, best, color="black", linewidth=1.2, drawstyle="steps-post", label="best so far")
    axes.set_yscale(**scale_for(best))
    axes.margins(y=0.2)
    axes.set(xlabel="round", ylabel="loss", xscale="log" if len(history) > 30 else "linear")
    axes.legend(fontsize="small", loc="upper right")
    return figure_of(axes)

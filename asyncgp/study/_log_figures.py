"""Figures of one run, from its birth log. Each draws on the axes given, or on new ones, and gives the figure."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from asyncgp._support._checks import check_choice, check_whole
from asyncgp._support._drawing import drawable, figure_of, new_axes, scale_for
from asyncgp.engine.lab._birth_log import BirthLog
from asyncgp.study._lineage import ancestry, diversity, takeover
from asyncgp.study._workers import Log, most_workers, opened, utilisation, worker_timelines

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _finished(axes: "Axes", log: BirthLog, **settings: Any) -> "Figure":
    axes.set(xlabel="simulated seconds" if log.settings["clock"] else "seconds", **settings)
    return figure_of(axes)


def _plot_rounds(axes: "Axes", table: pd.DataFrame, labels: dict[str, str]) -> None:
    """Populations that live side by side each get their own curve, which is dotted for all but the saved one."""
    for index, (column, label) in enumerate(labels.items()):
        axes.plot([], [], color=f"C{index}", label=label)
        for population, rounds in table.groupby("population"):
            style = "." if len(rounds) == 1 else ":" if population else "-"
            axes.plot(rounds["seconds"], rounds[column], style, color=f"C{index}")
    if table["population"].any():
        axes.plot([], [], ":", color="grey", label="in a fresh population")
    axes.legend(fontsize="small")


def plot_timelines(log: Log, workers: int = 32, *, axes: "Axes | None" = None) -> "Figure":
    """A row of bars for each of the first `workers`, coloured by population. Gaps are idle time."""
    check_whole("workers", workers, 1)
    log, axes = opened(log), axes or new_axes()
    turns, shown = worker_timelines(log), min(workers, most_workers(log))
    for worker, own in turns[turns["worker"] < shown].groupby("worker"):
        # Shades alternate, since outlines would hide short turns and look like idle time.
        colours = [(f"C{number}", 0.6 if turn % 2 else 1.0) for turn, number in enumerate(own["population"])]
        bars = np.column_stack([own["start"], own["finish"] - own["start"]]).tolist()
        axes.broken_barh(bars, (worker - 0.4, 0.8), facecolors=colours, linewidth=0)
    axes.locator_params(axis="y", integer=True, min_n_ticks=1)
    return _finished(axes, log, ylabel=f"worker (of {most_workers(log):,})", ylim=(shown - 0.5, -0.5))


def plot_utilisation(log: Log, intervals: int = 100, *, axes: "Axes | None" = None) -> "Figure":
    """The share of the workers that are busy, over time."""
    log, axes = opened(log), axes or new_axes()
    table = utilisation(log, intervals)
    axes.stairs(table["utilisation"], [*table["start"], table["finish"].iloc[-1]], fill=True, alpha=0.6)
    return _finished(axes, log, ylabel=f"utilisation (mean {table['utilisation'].mean():.0%})", ylim=(0, 1.02))


def plot_takeover(log: Log, ancestor: int | None = None, *, axes: "Axes | None" = None) -> "Figure":
    """The share of the members that descend from an ancestor, by default the founder of the best's line."""
    log, axes = opened(log), axes or new_axes()
    _plot_rounds(axes, takeover(log, ancestor), {"line": "through mothers", "descendants": "through either parent"})
    source = "the best's founder" if ancestor is None else f"individual {ancestor}"
    return _finished(axes, log, ylabel=f"share descended from\n{source}", ylim=(-0.02, 1.02))


def plot_diversity(log: Log, *, axes: "Axes | None" = None) -> "Figure":
    """How many distinct losses, sizes and lines of descent the members have."""
    log, axes = opened(log), axes or new_axes()
    _plot_rounds(axes, diversity(log), {"losses": "losses", "sizes": "sizes", "lines": "lines of mothers"})
    return _finished(axes, log, ylabel="distinct among\nthe members", yscale="log")


def plot_ancestry(log: Log, of: int | None = None, measure: str = "loss", *, axes: "Axes | None" = None) -> "Figure":
    """The "loss" or "size" of each ancestor of an individual, by default the best, against when it was scored."""
    check_choice("measure", measure, ("loss", "size"))
    log, axes = opened(log), axes or new_axes()
    table = ancestry(log, of)
    times, values = table["finish"].to_numpy(), drawable(table[measure].to_numpy(float, na_value=np.nan))
    in_line = table["in_line"].to_numpy()
    # A father only lends a part, and may be so poor that the line would be squashed flat beside him.
    if (largest := np.nanmax(abs(values[in_line]), initial=0)) > 0:
        values[abs(values) > 100 * largest] = np.nan
    axes.plot(times[~in_line], values[~in_line], ".", color="grey", alpha=0.4, label="other ancestors")
    axes.plot(times[in_line], values[in_line], ".-", color="C3", label="line of mothers")
    axes.plot(times[-1:], values[-1:], "*", color="black", label="the best" if of is None else f"individual {of}")
    axes.set_yscale(**scale_for(values))
    hidden = int(np.isnan(values).sum())
    axes.legend(fontsize="small", title=f"{hidden:,} off the scale" if hidden else None)
    return _finished(axes, log, ylabel=measure)

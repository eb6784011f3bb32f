"""Figures of a search with several objectives, or with niches."""

import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_choice
from asyncgp._support._drawing import drawable, figure_of, scale_for
from asyncgp.engine._results import Result
from asyncgp.report._style import BLUE, label, styled

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_TICKS, _MOST_FILLED_IN = 10, 1000
_COLOURS = ("viridis_r", "viridis")  # for minimising and for maximising, so that yellow is best
_BETTER = {"min": "lower is better", "max": "higher is better"}


def plot_pareto_front(result: Result, names: Sequence[str] | None, axes: "Axes | None") -> "Figure":
    """Two objectives against each other, with any third as colour. More are drawn as parallel coordinates."""
    directions = result.objectives or {}
    names = list(directions if names is None else names)
    if len(names) < 2 or not directions:
        raise ValueError(f"a Pareto front needs a run with objectives=, and two or more of them, not {names}")
    for name in names:
        check_choice("objective", name, tuple(directions))
    columns = drawable(np.array([[each.losses[name] for each in result.front] for name in names], float))
    titles, axes = [f"{label(name)} ({_BETTER[directions[name]]})" for name in names], styled(axes)
    axes.set_title(f"{len(result.front):,} on the front", fontsize="medium")
    if len(names) > 3:
        _draw_parallel(axes, columns, names, [directions[name] == "max" for name in names])
    elif len(names) == 3:
        points = axes.scatter(columns[0], columns[1], c=columns[2], s=12, cmap=_COLOURS[directions[names[2]] == "max"])
        figure_of(axes).colorbar(points, ax=axes, label=titles[2])
    else:
        axes.scatter(columns[0], columns[1], s=12, color=BLUE)
    if len(names) <= 3:
        axes.set(xlabel=titles[0], ylabel=titles[1])
        # A front that reaches 0 is usually spread evenly, and a logarithmic scale would show only its end.
        for set_scale, values in zip((axes.set_xscale, axes.set_yscale), columns, strict=False):
            if len(values) and np.median(abs(values)) < 0.03 * abs(values).max():
                set_scale(**scale_for(values))
    return figure_of(axes)


def _draw_parallel(axes: "Axes", columns: Array, names: list[str], is_maximised: list[bool]) -> None:
    heights = []
    for place, (values, is_flipped) in enumerate(zip(columns, is_maximised, strict=True)):
        if len(values):
            best, worst = (values.max(), values.min()) if is_flipped else (values.min(), values.max())
            heights.append((values - worst) / (best - worst or 1))
            axes.text(place, 1.02, f"{best:.3g}", ha="center", va="bottom", fontsize="small")
            axes.text(place, -0.02, f"{worst:.3g}", ha="center", va="top", fontsize="small")
    axes.plot(heights, color=BLUE, linewidth=0.7, alpha=min(0.8, 0.05 + 10 / max(1, columns.shape[1])))
    axes.set_xticks(range(len(names)), [label(name, 14) for name in names])
    axes.set_yticks([0, 1], ["worst", "best"])
    axes.set(ylim=(-0.1, 1.1), xlim=(-0.4, len(names) - 0.6))
    axes.vlines(range(len(names)), 0, 1, color="black", linewidth=0.8)


def _in_order(parts: Sequence[Any]) -> list[Any]:
    """Whole numbers come with those between them, so that a row of empty niches shows."""
    distinct = set(parts)
    if all(type(part) is int for part in distinct) and max(distinct) - min(distinct) < _MOST_FILLED_IN:
        return list(range(min(distinct), max(distinct) + 1))
    return sorted(distinct, key=lambda part: (not isinstance(part, numbers.Real), part))


def plot_niches(result: Result, names: Sequence[str] = (), *, axes: "Axes | None" = None) -> "Figure":
    """The best loss in each niche, as a map on which empty niches are blank. `names` label its two axes.

    Niches that are not tuples make one row. Of longer tuples the first two parts are drawn, each cell with its best.
    """
    if not result.niches:
        raise ValueError("the run has no niches, since no feasible Score named one")
    places = [(*(niche if isinstance(niche, tuple) else (niche,)), "", "")[:2] for niche in result.niches]
    across, up = (_in_order(parts) for parts in zip(*places, strict=True))
    grid, losses = np.full((len(up), len(across)), np.nan), [each.loss for each in result.niches.values()]
    # The result does not say which way is better, but its best is at one end.
    better = np.fmax if result.best.loss >= max(losses) else np.fmin
    for (column, row), loss in zip(places, losses, strict=True):
        cell = up.index(row), across.index(column)
        grid[cell] = better(grid[cell], loss)
    axes, colours = styled(axes), _COLOURS[better is np.fmax]
    picture = axes.imshow(drawable(grid), origin="lower", aspect="auto", cmap=colours, interpolation="nearest")
    figure_of(axes).colorbar(picture, ax=axes, label="best loss")
    for axis, parts, name in zip((axes.xaxis, axes.yaxis), (across, up), (*names, "", ""), strict=False):
        step = -(-len(parts) // _MOST_TICKS)
        texts = [f"{part:.4g}" if isinstance(part, float) else label(part, 12) for part in parts[::step]]
        axis.set_ticks(range(0, len(parts), step), texts)
        axis.set_label_text(label(name))
    axes.set_title(f"{len(result.niches):,} niches", fontsize="medium")
    return figure_of(axes)

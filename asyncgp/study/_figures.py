"""Figures. Each function draws on the axes given, or on new ones, and gives the figure."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from asyncgp._jit._compile import Array
from asyncgp._support._drawing import as_label, drawable, figure_of, new_axes, scale_for
from asyncgp.study._direction import sign_for
from asyncgp.study._results import (
    Results,
    check_measure,
    count_runs,
    is_maximized,
    is_simulated,
    round_column,
    rows_of,
    values_by_arm,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_POINTS = 200
_LINE_STYLES = ("-", "--", ":", "-.")


def _all_simulated(results: Results) -> bool:
    return all(is_simulated(results, arm) for arm in results.names)


def _axis_label(results: Results, name: str) -> str:
    """Where only some arms are simulated, their own labels say so."""
    if not _all_simulated(results):
        return name
    return "simulated seconds" if name == "seconds" else f"{name} (simulated clock)"


def _all_maximized(results: Results, measure: str) -> bool:
    return all(is_maximized(results, arm, measure) for arm in results.names)


def _measure_label(results: Results, measure: str, name: str) -> str:
    return f"{name}\nhigher is better" if _all_maximized(results, measure) else name


def _label(results: Results, arm: str, measure: str, hidden: int = 0) -> str:
    notes = {"failed": count_runs(results, arm)["failed"], "off the scale": hidden}
    differs = ["simulated"] if is_simulated(results, arm) and not _all_simulated(results) else []
    if is_maximized(results, arm, measure) and not _all_maximized(results, measure):
        differs.append("higher is better")
    noted = ", ".join([*differs, *(f"{count} {what}" for what, count in notes.items() if count)])
    return as_label(f"{arm} ({noted})" if noted else arm)


def _fit_height(axes: "Axes", medians: Array, signs: set[int]) -> None:
    """The medians set the scale. A few exact solutions or very poor runs in a band would squash them into one line."""
    scale = scale_for(medians)
    axes.set_yscale(**scale)
    bottom, top = axes.get_ylim()
    if scale["value"] != "linear":
        reach = np.concatenate([medians / 100, medians * 100])
        bottom, top = max(bottom, np.nanmin(reach)), min(top, np.nanmax(reach))
    elif signs == {1} and (medians > 0).any():
        top = min(top, 3 * np.nanmax(medians))
    elif signs == {-1} and (medians < 0).any():
        bottom = max(bottom, 3 * np.nanmin(medians))
    axes.set_ylim(bottom, top)


def _quantiles(values: Any, shares: list[float], sign: int) -> Array:
    """Leaves NaN out. Between two runs it takes the better, since interpolating would spoil an infinite loss."""
    ranked = np.sort(sign * np.asarray(values, float), axis=0)
    places = np.ceil(np.multiply.outer(shares, np.count_nonzero(~np.isnan(ranked), axis=0))).astype(int) - 1
    return np.sort(sign * np.take_along_axis(ranked, places, axis=0), axis=0)


def _courses(results: Results, arm: str, along: str, measure: str) -> pd.DataFrame:
    """The arm's rounds. A budget may end in the middle of one, and then a run's own row has its last best loss."""
    rounds = rows_of(results.rounds, arm)
    if measure != "best_loss" or along not in ("matings", "nodes_evaluated", "seconds"):
        return rounds
    ends = rows_of(results.runs, arm).rename(columns={"lowest_loss": measure})
    reported = ends["run"].map(rounds.groupby("run")["nodes_evaluated"].max()).fillna(0)
    parts = [each[["run", along, measure]] for each in (rounds, ends[ends["nodes_evaluated"] > reported]) if len(each)]
    return pd.concat(parts) if parts else rounds


def _quartiles(rounds: pd.DataFrame, along: str, measure: str, sign: int) -> tuple[Array, Array]:
    """Over the runs, from when more than half have reported. A run that has ended keeps its last value.

    One that has yet to report has no best loss, which ranks last. For any other measure it is left out.
    """
    runs = [(run[along].to_numpy(), run[measure].to_numpy(float)) for _, run in rounds.groupby("run")]
    start = sorted(work[0] for work, _ in runs)[len(runs) // 2]
    points = np.unique(rounds.loc[rounds[along] >= start, along])
    if len(points) > _MOST_POINTS:
        points = np.linspace(start, points[-1], _MOST_POINTS)
    unknown = sign * np.inf if measure == "best_loss" else np.nan
    held = [np.append(unknown, values)[np.searchsorted(work, points, side="right")] for work, values in runs]
    return points, drawable(_quantiles(held, [0.25, 0.5, 0.75], sign))


def plot_convergence(
    results: Results, measure: str = "best_loss", work: str = "nodes_evaluated", *, axes: "Axes | None" = None
) -> "Figure":
    """A column of the table of rounds against work: each arm's median, in a band that holds half of its runs.

    A curve starts once more than half of its runs have ended a round. Until a run has, its best loss ranks last, and
    it is left out of any other measure. Values beyond 1e100 count towards the quartiles but are not drawn.
    """
    check_measure(results.rounds, measure)
    along, axes = round_column(work), axes or new_axes()
    lines, drawn = [], []
    signs = {arm: sign_for(is_maximized(results, arm, measure)) for arm in results.names}
    for index, (arm, sign) in enumerate(signs.items()):
        rounds = _courses(results, arm, along, measure)
        points, quartiles = _quartiles(rounds, along, measure, sign) if len(rounds) else (np.empty(0), np.empty((3, 0)))
        low, median, high = quartiles
        lines += axes.plot(points, median, color=f"C{index}", linestyle=_LINE_STYLES[index // 10 % len(_LINE_STYLES)])
        axes.fill_between(points, low, high, color=f"C{index}", alpha=0.15, linewidth=0)
        drawn.append(median)
    _fit_height(axes, np.concatenate(drawn), set(signs.values()))
    axes.set_xlabel(_axis_label(results, work.replace("_", " ")))
    axes.set_ylabel(_measure_label(results, measure, f"{measure.replace('_', ' ')} (median and quartiles)"))
    axes.legend(lines, [_label(results, arm, measure) for arm in results.names], fontsize="small")
    return figure_of(axes)


def plot_sizes(
    results: Results, measure: str = "mean_size", work: str = "nodes_evaluated", *, axes: "Axes | None" = None
) -> "Figure":
    """The population's "mean_size", or the "best_size", against work."""
    axes = axes or new_axes()
    figure = plot_convergence(results, measure, work, axes=axes)
    axes.set_yscale("linear")
    axes.set_ylim(bottom=0)
    return figure


def plot_boxes(results: Results, measure: str = "loss", *, axes: "Axes | None" = None) -> "Figure":
    """A box for each arm: the quartiles, whiskers at the 5th and 95th percentiles, and the runs beyond them."""
    samples = {arm: values.to_numpy() for arm, values in values_by_arm(results, measure).items()}
    axes = axes or new_axes(1.2 + 0.4 * len(samples))
    boxes = []
    for arm, values in samples.items():
        # Runs that are off the scale still count towards the quartiles.
        sign = sign_for(is_maximized(results, arm, measure))
        marks = _quantiles(values if len(values) else [np.nan], [0.05, 0.25, 0.5, 0.75, 0.95], sign)
        box = dict(zip(("whislo", "q1", "med", "q3", "whishi"), drawable(marks), strict=True))
        label = _label(results, arm, measure, hidden=int(np.isnan(drawable(values)).sum()))
        boxes.append({**box, "fliers": drawable(values[(values < marks[0]) | (values > marks[-1])]), "label": label})
    axes.bxp(boxes, orientation="horizontal", widths=0.6, flierprops={"marker": ".", "markersize": 3})
    everything = drawable(np.concatenate(list(samples.values())))
    axes.set_xscale(**scale_for(everything))
    axes.invert_yaxis()
    axes.set_xlabel(_measure_label(results, measure, _axis_label(results, as_label(measure))))
    return figure_of(axes)

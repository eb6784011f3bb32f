"""Figures of a fit's predictions. Held-out rows show what was predicted before the formula had seen them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._drawing import drawable, figure_of
from asyncgp.models._fit import Fit
from asyncgp.models._judges import ClassJudge, IntervalJudge
from asyncgp.report._style import BLUE, GREY, ORANGE, label, some_of, styled

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_POINTS = 1000


def _predicted(fit: Fit) -> Array:
    values = fit._judge.predictions(fit.best, fit._judge.X)
    if fit._unseen:
        values[fit._held_out] = fit._unseen[fit.best.size]
    return values


def _actual(fit: Fit, predicted: Array) -> Array:
    """For an interval, its nearest point."""
    judge: Any = fit._judge
    return np.asarray(np.clip(predicted, judge.lower, judge.upper) if isinstance(judge, IntervalJudge) else judge.y)


def _scatter(axes: "Axes", fit: Fit, x: Array, y: Array, misses: Array) -> None:
    for title, mask, colour in (("searched", ~fit._held_out, BLUE), ("held out", fit._held_out, ORANGE)):
        every = np.flatnonzero(mask)
        if len(rows := some_of(every, _MOST_POINTS)):
            # A sample must not hide the worst misses.
            rows = np.union1d(rows, every[np.argsort(misses[every])[-5:]])
            title += f" ({len(rows):,} of {len(every):,})" if len(rows) < len(every) else ""
            alpha = 0.9 if len(rows) < 100 else 0.5
            axes.plot(
                drawable(x[rows]), drawable(y[rows]), ".", color=colour, alpha=alpha, markeredgewidth=0, label=title
            )
    axes.legend(fontsize="small")


def _judged_classes(fit: Fit, judge: ClassJudge) -> tuple[Array, Array, str]:
    """Probabilities and truth, on the held-out rows if there are any."""
    rows: Any = fit._held_out if fit._unseen else slice(None)
    return _predicted(fit)[rows], judge.is_class[rows], "held-out rows" if fit._unseen else "all rows"


def _plot_confusion(axes: "Axes", fit: Fit, judge: ClassJudge) -> None:
    probabilities, truth, which = _judged_classes(fit, judge)
    names = [label(each, 14) for each in fit.model.classes]
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (truth.argmax(axis=1), probabilities.argmax(axis=1)), 1)
    axes.pcolormesh(range(len(names)), range(len(names)), counts, cmap="Blues", vmin=0)
    if len(names) <= 12:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if count > counts.max() / 2 else "black"
            axes.text(column, row, str(count), ha="center", va="center", color=colour)
    axes.set_xticks(range(len(names)), names, rotation=90 if len(names) > 4 else 0)
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.set(xlabel=f"predicted, on {which}", ylabel="actual")


def _plot_calibration(axes: "Axes", fit: Fit, judge: ClassJudge) -> None:
    probabilities, truth, which = _judged_classes(fit, judge)
    if truth.shape[1] == 2:
        probabilities, truth = probabilities[:, 1], truth[:, 1]
    bins = np.minimum(probabilities.ravel() * 10, 9).astype(int)
    counts = np.bincount(bins)
    said, happened = (
        np.bincount(bins, each.ravel())[counts > 0] / counts[counts > 0] for each in (probabilities, truth)
    )
    axes.axline((0, 0), (1, 1), color=GREY, linewidth=1)
    axes.scatter(said, happened, 15 + 200 * counts[counts > 0] / counts.max(), ORANGE, alpha=0.7, clip_on=False)
    axes.set(xlabel=f"predicted probability, on {which}", ylabel="share that came true", xlim=(0, 1), ylim=(0, 1))


def plot_predictions(fit: Fit, *, axes: "Axes | None" = None) -> "Figure":
    """Predicted against actual. For classes, a count for each pair."""
    axes = styled(axes)
    if isinstance(fit._judge, ClassJudge):
        _plot_confusion(axes, fit, fit._judge)
        return figure_of(axes)
    predicted = _predicted(fit)
    actual = _actual(fit, predicted)
    _scatter(axes, fit, actual, predicted, abs(actual - predicted))
    ends = drawable(np.array([actual.min(), actual.max()]))
    axes.plot(ends, ends, color=GREY, linewidth=1, zorder=1)
    what = (
        "nearest value within bounds" if isinstance(fit._judge, IntervalJudge) else f"actual {label(fit.model.target)}"
    )
    axes.set(xlabel=what, ylabel="predicted")
    return figure_of(axes)


def plot_residuals(fit: Fit, *, axes: "Axes | None" = None) -> "Figure":
    """Actual less predicted, against predicted. For classes, how often each level of probability came true."""
    axes = styled(axes)
    if isinstance(fit._judge, ClassJudge):
        _plot_calibration(axes, fit, fit._judge)
        return figure_of(axes)
    predicted = _predicted(fit)
    residuals = _actual(fit, predicted) - predicted
    _scatter(axes, fit, predicted, residuals, abs(residuals))
    axes.axhline(0, color=GREY, linewidth=1, zorder=1)
    axes.set(xlabel=f"predicted {label(fit.model.target)}", ylabel="actual \u2212 predicted")
    return figure_of(axes)

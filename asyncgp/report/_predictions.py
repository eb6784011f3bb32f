"""Figures of a fit's predictions. Held-out rows show what was predicted before the formula had seen them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._drawing import drawable, figure_of
from asyncgp.models._fit import Fit
from asyncgp.models._judges import ClassJudge, IntervalJudge
from asyncgp.report._style import BLUE, GREY, MOST_POINTS, ORANGE, SMALL, label, lay_out, scale_of, some_of, styled
from asyncgp.tables._inputs import Category
from asyncgp.tables._names import find_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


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
    for title, mask, colour in (("fitted", ~fit._held_out, BLUE), ("held out", fit._held_out, ORANGE)):
        every = np.flatnonzero(mask)
        if len(rows := some_of(every, MOST_POINTS)):
            # A sample must not hide the worst misses.
            rows = np.union1d(rows, every[np.argsort(misses[every])[-5:]])
            title += f" ({len(rows):,} of {len(every):,})" if len(rows) < len(every) else ""
            alpha = 0.9 if len(rows) < 100 else 0.5
            axes.plot(
                drawable(x[rows]), drawable(y[rows]), ".", color=colour, alpha=alpha, markeredgewidth=0, label=title
            )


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
    axes.legend(fontsize="small")
    scale = scale_of(actual) if (predicted > 0).all() else "linear"
    ends = drawable(np.array([actual.min(), actual.max()]))
    axes.plot(ends, ends, color=GREY, linewidth=1, zorder=1)
    what = (
        "nearest value within bounds" if isinstance(fit._judge, IntervalJudge) else f"actual {label(fit.model.target)}"
    )
    axes.set(xlabel=what, ylabel="predicted", xscale=scale, yscale=scale)
    return figure_of(axes)


def _along(axes: "Axes", fit: Fit, column: str | int) -> Array:
    """Lays out the x axis for an input, and gives each row's place on it."""
    inputs = {each.column: each for each in fit.model._preparation.inputs}
    each = inputs[find_name("input", column, list(inputs))]
    values = fit._judge.X[:, fit.model._preparation.columns_of(each)]
    lay_out(axes, each, values[:, 0])
    if isinstance(each, Category):
        return np.asarray(each.codes(values) + np.random.default_rng(0).uniform(-0.2, 0.2, len(values)))
    return values[:, 0]


def plot_residuals(fit: Fit, column: str | int | None = None, *, axes: "Axes | None" = None) -> "Figure":
    """Actual less predicted, against predicted or against an input. Under proportional noise, their ratio.

    For classes, how often each level of probability came true.
    """
    axes = styled(axes) if column is None else styled(axes, *SMALL)
    if isinstance(fit._judge, ClassJudge):
        _plot_calibration(axes, fit, fit._judge)
        return figure_of(axes)
    predicted = _predicted(fit)
    actual, is_ratio = _actual(fit, predicted), bool(fit.noise and fit.noise.kind == "proportional")
    with np.errstate(all="ignore"):
        residuals = actual / predicted if is_ratio else actual - predicted
    _scatter(
        axes, fit, predicted if column is None else _along(axes, fit, column), residuals, abs(residuals - is_ratio)
    )
    axes.axhline(is_ratio, color=GREY, linewidth=1, zorder=1)
    axes.set(ylabel="actual / predicted" if is_ratio else "actual \u2212 predicted", yscale=scale_of(residuals))
    if axes.get_yscale() == "log":
        axes.yaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    if column is None:
        axes.set(xlabel=f"predicted {label(fit.model.target)}", xscale=scale_of(predicted))
        axes.legend(fontsize="small")
    return figure_of(axes)

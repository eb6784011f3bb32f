"""The data beside the formula's curve, its band and its rivals."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._drawing import drawable, figure_of
from asyncgp.models._fit import Fit
from asyncgp.models.uncertainty._intervals import Predictive
from asyncgp.models.uncertainty._ranges import spans_decades
from asyncgp.report._style import BLUE, COLOURS, GREY, MOST_POINTS, axis_title, label, scale_of, some_of, styled
from asyncgp.tables._inputs import Category, Input

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STEPS = 300


class _Group(NamedTuple):
    """The rows that share their categories, and points along the amount for their curve."""

    title: str
    rows: Array
    points: Array


class Slice(NamedTuple):
    """A table that can be drawn whole: one amount, and a few combinations of categories."""

    amount: Input
    column: int
    groups: list[_Group]


def slice_of(fit: Fit) -> Slice | None:
    preparation, X = fit.model._preparation, fit._judge.X
    inputs = preparation.inputs_behind(fit.best.used_variables) or list(preparation.inputs)
    categories = [each for each in inputs if isinstance(each, Category)]
    amounts = [each for each in inputs if not isinstance(each, Category)]
    if len(amounts) != 1:
        return None
    column, codes = fit.best.variables.index(amounts[0].column), np.zeros((len(X), len(categories)), int)
    for at, each in enumerate(categories):
        codes[:, at] = each.codes(X[:, preparation.columns_of(each)])
    combinations, owners = np.unique(codes, axis=0, return_inverse=True)
    if len(combinations) > len(COLOURS):
        return None
    spaced, groups = np.geomspace if spans_decades(X[:, column]) else np.linspace, []
    for number, combination in enumerate(combinations):
        rows = np.flatnonzero(owners.ravel() == number)
        # An input that only a rival uses keeps a middling value.
        points = np.tile(np.quantile(X[rows], 0.5, axis=0, method="lower"), (_STEPS, 1))
        points[:, column] = spaced(X[rows, column].min(), X[rows, column].max(), _STEPS)
        title = ", ".join(each.label_at(code) for each, code in zip(categories, combination, strict=True))
        groups.append(_Group(label(title, 24), rows, preparation.expanded(points)))
    return Slice(amounts[0], column, groups)


def _predictive(fit: Fit) -> Predictive:
    if fit.model._predictive is None:
        raise ValueError("only a fit to a target of numbers has a curve to draw; use plot_predictions")
    return fit.model._predictive


def _draw_rows(axes: "Axes", fit: Fit, x: Array, rows: Array, colour: str, title: str) -> None:
    judge: Any = fit._judge
    is_outlier = np.isin(rows, [each.row for each in fit._outliers])
    usual, odd = some_of(rows[~is_outlier], MOST_POINTS), rows[is_outlier]
    title += f" ({len(usual):,} of {len(rows):,})" if len(rows) > MOST_POINTS else ""
    size, alpha = (4.5, 0.9) if len(usual) < 150 else (2.5, 0.5)
    style: Any = {"color": colour, "markersize": size, "alpha": alpha, "markeredgewidth": 0}
    axes.plot(
        drawable(x[usual]),
        drawable(judge.y[usual]),
        "o",
        label=f" {title}" if title.startswith("_") else title,
        **style,
    )
    if len(odd):
        axes.plot(drawable(x[odd]), drawable(judge.y[odd]), "x", color=colour, label="outlier")


def _finish(axes: "Axes", fit: Fit, x: Array, title: str) -> "Figure":
    y = fit._judge.y  # type: ignore[attr-defined]
    axes.set(xscale=scale_of(x), yscale=scale_of(y), xlabel=title, ylabel=label(fit.model.target))
    axes.legend(fontsize="small", frameon=False)
    return figure_of(axes)


def plot_curve(fit: Fit, *, axes: "Axes | None" = None) -> "Figure":
    """The rows, the formula and its 95% prediction interval, along its one amount. With more, along the prediction."""
    predictive, X, axes = _predictive(fit), fit._judge.X, styled(axes, 7.5, 4.2)
    if (whole := slice_of(fit)) is None:
        x = fit._judge.predictions(fit.best, X)
        rows = some_of(np.arange(len(X)), MOST_POINTS)
        rows = rows[np.argsort(x[rows])]
        low, high = map(drawable, predictive.interval(fit.model._preparation.expanded(X[rows]), 0.95))
        axes.fill_between(drawable(x[rows]), low, high, color=BLUE, alpha=0.15, linewidth=0, label="95% interval")
        axes.plot(drawable(x[rows]), drawable(x[rows]), color=BLUE, linewidth=1.2, label="formula")
        _draw_rows(axes, fit, x, np.arange(len(X)), "black", "measured")
        return _finish(axes, fit, x, f"predicted {label(fit.model.target)}")
    is_alone = len(whole.groups) == 1
    for (title, rows, points), colour in zip(whole.groups, COLOURS, strict=False):
        x, (low, high) = drawable(points[:, whole.column]), map(drawable, predictive.interval(points, 0.95))
        axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0, label="95% interval" * is_alone)
        axes.plot(x, drawable(fit.best.predict(points)), color=colour, linewidth=1.5, label="formula" * is_alone)
        _draw_rows(axes, fit, X[:, whole.column], rows, "black" if is_alone else colour, title or "measured")
    return _finish(axes, fit, X[:, whole.column], axis_title(whole.amount))


def plot_rivals(fit: Fit, *, axes: "Axes | None" = None) -> "Figure":
    """How far each rival lies from the best formula: along its one amount, or else on each row."""
    predictive, whole, axes = _predictive(fit), slice_of(fit), styled(axes, 7.5, 3.2)
    X = fit.model._preparation.expanded(fit._judge.X[some_of(np.arange(len(fit._judge.X)), MOST_POINTS)])
    is_relative = predictive.kind == "proportional"
    if whole:  # a row of NaN lifts the pen between groups
        X = np.vstack([part for each in whole.groups for part in (each.points, np.full(X.shape[1], np.nan))])
    best = fit.best.predict(X)
    x = X[:, whole.column] if whole else best
    for number, ((formula, _), colour) in enumerate(zip(fit.rivals, COLOURS[1:], strict=False), 1):
        with np.errstate(all="ignore"):
            gaps = drawable((formula.predict(X) - best) * (100 / abs(best) if is_relative else 1))
        axes.plot(drawable(x), gaps, "-" if whole else "_", color=colour, linewidth=1.2, label=f"rival {number}")
    axes.axhline(0, color=BLUE, linewidth=1.5, label="best")
    if whole and isinstance(at := (fit.measure_next or {}).get(whole.amount.column), float):
        axes.axvline(at, color=GREY, linestyle=":", label="measure here")
    axes.set(
        xscale=scale_of(fit._judge.X[:, whole.column] if whole else x),
        xlabel=axis_title(whole.amount) if whole else f"predicted {label(fit.model.target)}",
        ylabel="rival \u2212 best" + ", in %" * is_relative,
    )
    axes.legend(fontsize="small", frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return figure_of(axes)

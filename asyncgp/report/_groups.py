"""A panel for each group, with its rows and its own curve."""

import math
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._drawing import drawable, new_figure
from asyncgp.models._fit import Fit
from asyncgp.models.uncertainty._intervals import Predictive
from asyncgp.models.uncertainty._ranges import spans_decades
from asyncgp.problems.regression.groups._typical import traits_among
from asyncgp.report._style import BLUE, GREY, axis_title, label, scale_of, some_of, styled
from asyncgp.tables._inputs import Amount, Grouping, Input

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PANELS, _COLUMNS, _STEPS, _MOST_POINTS = 24, 4, 150, 200


def _grouping(fit: Fit) -> tuple[Grouping, Array]:
    """The column of groups, and each row's position among its labels."""
    if (last := fit.model._preparation.grouping) is None:
        raise ValueError("only a fit with groups= has a curve for each group; use plot_curve")
    return last, last.codes(fit._judge.X[:, -1:])


def amount_of(fit: Fit) -> Input | None:
    """The formula's input that changes within the groups, if there is just one."""
    if not fit._group_column:
        return None
    is_trait = dict(zip(fit.model._preparation.stored, traits_among(fit._judge.X, _grouping(fit)[1]), strict=True))
    changing = [name for name in fit.best.used_variables if not is_trait.get(name, True)]
    inputs = fit.model._preparation.inputs_behind(changing)
    return inputs[0] if len(inputs) == 1 and isinstance(inputs[0], Amount) else None


def _drawn(fit: Fit) -> tuple[Array, int]:
    """The codes of the groups that get a panel, and how many groups there are."""
    grouping, codes = _grouping(fit)
    seen = np.unique(codes[codes < grouping.width])
    return some_of(seen, _MOST_PANELS), len(seen)


def caption_for_groups(fit: Fit) -> str:
    drawn, count = _drawn(fit)
    which = (
        f"Each {fit._group_column} has a panel"
        if len(drawn) == count
        else f"{len(drawn)} of {count:,} groups are drawn"
    )
    rest = "The dashed line has the typical constants."
    rest = rest if amount_of(fit) else "The formula has several inputs, so each row stands at its prediction."
    return f"{which}. Dots are measurements, and the band should hold 95% of new ones. {rest}"


def plot_groups(fit: Fit) -> "Figure":
    """For each of up to 24 groups: its rows, its curve and its 95% prediction interval, all on one scale."""
    (grouping, codes), drawn, amount = _grouping(fit), _drawn(fit)[0], amount_of(fit)
    X, y, predictive = fit._judge.X, cast(Any, fit._judge).y, cast(Predictive, fit.model._predictive)
    x = X[:, fit.best.variables.index(amount.column)] if amount else fit._judge.predictions(fit.best, X)
    columns = min(len(drawn), _COLUMNS - (len(drawn) in (5, 6, 9)))
    rows = math.ceil(len(drawn) / columns)
    figure = new_figure(7.5, 0.7 + rows * (1.6 if rows > 1 else 2.6))
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    is_outlier = np.isin(np.arange(len(X)), [each.row for each in fit._outliers])
    for code, axes in zip(drawn.tolist(), map(styled, panels), strict=False):
        own = some_of(np.flatnonzero(codes == code), _MOST_POINTS)
        points, along = fit.model._preparation.expanded(X[own[np.argsort(x[own])]]), np.sort(x[own])
        if amount:
            along = (np.geomspace if spans_decades(x) else np.linspace)(x.min(), x.max(), _STEPS)
            points = np.tile(points[0], (_STEPS, 1))
            points[:, fit.best.variables.index(amount.column)] = along
            typical = points * (np.arange(points.shape[1]) < X.shape[1] - 1)
            axes.plot(drawable(along), drawable(fit.best.predict(typical)), "--", color=GREY, linewidth=0.9)
        low, high = map(drawable, predictive.interval(points, 0.95))
        axes.fill_between(drawable(along), low, high, color=BLUE, alpha=0.15, linewidth=0)
        axes.plot(drawable(along), drawable(fit.best.predict(points)), color=BLUE, linewidth=1.4)
        for marker, shown in ((".", own[~is_outlier[own]]), ("x", own[is_outlier[own]])):
            axes.plot(drawable(x[shown]), drawable(y[shown]), marker, color="black", markersize=5)
        axes.set_title(label(grouping.labels[code], 20), fontsize="medium")
        axes.set(xscale=scale_of(x), yscale=scale_of(y))
    for above, spare in zip(panels[len(drawn) - columns :], panels[len(drawn) :], strict=False):
        above.tick_params(labelbottom=True)
        spare.remove()
    figure.supxlabel(axis_title(amount) if amount else f"predicted {label(fit.model.target)}", fontsize="medium")
    figure.supylabel(label(fit.model.target), fontsize="medium")
    return figure

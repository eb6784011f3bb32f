"""What happens to the prediction when one input changes and the others stay as they are."""

import math
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._drawing import drawable, figure_of, new_figure
from asyncgp.models._fit import Fit
from asyncgp.models.uncertainty._ranges import spans_decades
from asyncgp.report._style import BLUE, GREY, SMALL, label, lay_out, some_of, styled, wrapped
from asyncgp.tables._inputs import Category, Grouping, Input
from asyncgp.tables._names import find_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ROWS, _STEPS, _EXAMPLES = 200, 60, 8


class Effect(NamedTuple):
    """How the prediction changes with one input."""

    input: Input
    settings: Array  # values of a number, or positions of a category's labels
    middles: Array  # by setting by curve
    examples: Array  # by setting by row, for a few rows

    @property
    def swing(self) -> float:
        middle = np.ma.masked_invalid(self.middles)
        return float(np.ma.filled(np.ma.max(np.ma.ptp(middle, axis=0)), 0))


def _effect(fit: Fit, each: Input) -> Effect:
    X = fit._judge.X
    columns = fit.model._preparation.columns_of(each)
    settings: Array
    if isinstance(each, Category):
        settings = np.arange(len(each.labels))
        values = settings if isinstance(each, Grouping) else np.eye(len(settings))[:, -len(columns) :]
    else:
        seen = np.unique(X[:, columns[0]])
        ends = np.quantile(X[:, columns[0]], [0.005, 0.995]) if len(X) > 200 else seen[[0, -1]]
        spaced = np.geomspace if spans_decades(X[:, columns[0]]) else np.linspace
        settings = seen if len(seen) <= 8 else spaced(ends[0], ends[1], _STEPS)
        values = np.outer(settings, np.arange(len(columns)) == 0)  # where it has a value, it is not missing
    rows, outcomes = X[some_of(np.arange(len(X)), _ROWS)].copy(), []
    for value in values:
        rows[:, columns] = value
        outcomes.append(drawable(fit._judge.predictions(fit.best, rows)).reshape(len(rows), -1))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # no row is finite at some setting
        # The median of probabilities would jump from 0 to 1.
        middles = np.nanmean(outcomes, axis=1) if fit.model.classes else np.nanmedian(outcomes, axis=1)
    examples = np.array(outcomes)[:, some_of(np.arange(len(rows)), 0 if fit.model.classes else _EXAMPLES), 0]
    return Effect(each, settings, middles[:, len(fit.model.classes) == 2 :], examples)


def effects_of(fit: Fit) -> list[Effect]:
    """Of the inputs that the formula uses, the largest first."""
    used = [each for each in fit.model._preparation.inputs if set(each.meanings) & set(fit.best.used_variables)]
    return sorted((_effect(fit, each) for each in used), key=lambda effect: -effect.swing)


def draw_effect(fit: Fit, effect: Effect, among: list[Effect], axes: "Axes | None" = None) -> "Figure":
    """On a scale that suits all the effects `among`, so that they can be compared."""
    axes, classes = styled(axes, *SMALL), fit.model.classes
    each, settings, middles, examples = effect

    def draw(values: Array, **style: Any) -> None:
        if isinstance(each, Category):  # a level for each label, since a dot would pass for a measurement
            axes.plot(np.add.outer(settings, [-0.3, 0.3, np.nan]).ravel(), np.repeat(values, 3), **style)
        else:
            axes.plot(settings, values, **style)

    for curve, middle in enumerate(middles.T):
        draw(middle, color=f"C{curve}" if len(classes) > 2 else BLUE, linewidth=2, zorder=3)
    for example in examples.T:
        draw(example, color=GREY, linewidth=0.6, alpha=0.5)
    lay_out(axes, each, fit._judge.X[:, fit.model._preparation.columns_of(each)[0]])
    if classes:
        axes.set(
            ylim=(-0.03, 1.03), ylabel=f"probability of {label(classes[1], 12)}" if len(classes) == 2 else "probability"
        )
        if 2 < len(classes) <= 10:
            axes.legend(axes.lines, [label(name, 14) for name in classes], fontsize="x-small")
    else:
        axes.set_ylabel(wrapped(fit.model.target, 22))
        _share_scale(axes, fit, among)
    return figure_of(axes)


def _share_scale(axes: "Axes", fit: Fit, among: list[Effect]) -> None:
    """Changing one input alone can lead far from the data, where one wild curve would flatten the others."""
    drawn = np.concatenate([part.ravel() for effect in among for part in (effect.middles, effect.examples)])
    usual = drawable(fit._judge.predictions(fit.best, fit._judge.X[some_of(np.arange(len(fit._judge.X)), 5000)]))
    if np.isfinite(drawn).any() and np.isfinite(usual).any():
        reach = (np.nanmax(usual) - np.nanmin(usual)) / 2
        bottom, top = max(np.nanmin(drawn), np.nanmin(usual) - reach), min(np.nanmax(drawn), np.nanmax(usual) + reach)
        if top - bottom > 1e-12 * abs(top):
            axes.set_ylim(bottom - (top - bottom) / 20, top + (top - bottom) / 20)


def plot_effect(fit: Fit, column: str | int, *, axes: "Axes | None" = None) -> "Figure":
    """The median prediction over the table's rows as one input is varied, and thin lines for a few rows.

    For classes it is the mean probability.
    """
    inputs = {each.column: each for each in fit.model._preparation.inputs}
    effect = _effect(fit, inputs[find_name("input", column, list(inputs))])
    return draw_effect(fit, effect, [effect], axes)


def plot_effects(fit: Fit) -> "Figure":
    """`plot_effect` for each input that the formula uses, on one scale, the largest first."""
    effects = effects_of(fit)
    columns = max(1, min(3, len(effects)))
    rows = max(1, math.ceil(len(effects) / columns))
    figure = new_figure(SMALL[0] * columns, SMALL[1] * rows)
    for position, effect in enumerate(effects, 1):
        draw_effect(fit, effect, effects, figure.add_subplot(rows, columns, position))
    if not effects:
        figure.text(0.5, 0.5, "The formula uses no input.", ha="center")
    return figure

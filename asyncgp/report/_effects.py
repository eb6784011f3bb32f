"""What happens to the prediction when one input changes and the others stay as they are."""

import math
import warnings
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._drawing import drawable, figure_of, new_figure
from asyncgp.models._fit import Fit
from asyncgp.report._style import BLUE, label, some_of, styled
from asyncgp.tables._inputs import Category, Input
from asyncgp.tables._names import find_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ROWS, _STEPS = 200, 60
WIDTH, HEIGHT = 3.4, 2.7


class Effect(NamedTuple):
    """How the prediction changes with one input."""

    input: Input
    settings: Array  # values of a number, or positions of a category's labels
    bands: Array  # (low, middle, high) by setting by curve

    @property
    def swing(self) -> float:
        middle = np.ma.masked_invalid(self.bands[1])
        return float(np.ma.filled(np.ma.max(np.ma.ptp(middle, axis=0)), 0))


def _effect(fit: Fit, each: Input) -> Effect:
    X = fit._judge.X
    columns = [fit.best.variables.index(name) for name in each.meanings]
    settings: Array
    if isinstance(each, Category):
        settings, values = np.arange(len(each.labels)), np.eye(len(each.labels))[:, -len(columns) :]
    else:
        seen = np.unique(X[:, columns[0]])
        ends = np.quantile(X[:, columns[0]], [0.005, 0.995]) if len(X) > 200 else seen[[0, -1]]
        settings = seen if len(seen) <= 8 else np.linspace(ends[0], ends[1], _STEPS)
        values = settings[:, np.newaxis]
    rows, outcomes = X[some_of(np.arange(len(X)), _ROWS)].copy(), []
    for value in values:
        rows[:, columns] = value
        outcomes.append(drawable(fit._judge.predictions(fit.best, rows)).reshape(len(rows), -1))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # no row is finite at some setting
        bands = np.nanquantile(outcomes, [0.25, 0.5, 0.75], axis=1)
        if fit.model.classes:  # the median of probabilities would jump from 0 to 1
            bands[:] = np.nanmean(outcomes, axis=1)
    return Effect(each, settings, bands[:, :, len(fit.model.classes) == 2 :])


def effects_of(fit: Fit) -> list[Effect]:
    """Of the inputs that the formula uses, the largest first."""
    used = [each for each in fit.model._preparation.inputs if set(each.meanings) & set(fit.best.used_variables)]
    return sorted((_effect(fit, each) for each in used), key=lambda effect: -effect.swing)


def draw_effect(fit: Fit, effect: Effect, among: list[Effect], axes: "Axes | None" = None) -> "Figure":
    """On a scale that suits all the effects `among`, so that they can be compared."""
    axes, classes = styled(axes, WIDTH, HEIGHT), fit.model.classes
    each, settings, bands = effect
    for curve, (low, middle, high) in enumerate(bands.transpose(2, 0, 1)):
        colour = f"C{curve}" if len(classes) > 2 else BLUE
        if isinstance(each, Category):
            axes.vlines(settings, low, high, color=colour, alpha=0.3, linewidth=6)
            axes.plot(settings, middle, "o", color=colour)
        else:
            axes.fill_between(settings, low, high, color=colour, alpha=0.2, linewidth=0)
            axes.plot(settings, middle, ".-" if len(settings) < _STEPS else "-", color=colour)
    if isinstance(each, Category):
        names = [label(name, 12) for name in each.labels]
        axes.set_xticks(settings, names, rotation=90 if len(names) * max(map(len, names)) > 24 else 0)
        axes.margins(x=0.2 if len(settings) < 4 else 0.05)
        axes.set_xlabel(label(each.column))
    else:
        axes.set_xlabel("\n".join(map(label, filter(None, [each.column, each.meanings[each.column]]))))
        axes.locator_params(axis="x", nbins=4)
    if classes:
        axes.set(
            ylim=(-0.03, 1.03), ylabel=f"probability of {label(classes[1], 12)}" if len(classes) == 2 else "probability"
        )
        if 2 < len(classes) <= 10:
            axes.legend(axes.lines, [label(name, 14) for name in classes], fontsize="x-small")
    else:
        axes.set_ylabel(label(fit.model.target, 26))
        _share_scale(axes, fit, among)
    return figure_of(axes)


def _share_scale(axes: "Axes", fit: Fit, among: list[Effect]) -> None:
    """Changing one input alone can lead far from the data, where one wild curve would flatten the others."""
    drawn = np.concatenate([effect.bands.ravel() for effect in among])
    usual = drawable(fit._judge.predictions(fit.best, fit._judge.X[some_of(np.arange(len(fit._judge.X)), 5000)]))
    if np.isfinite(drawn).any() and np.isfinite(usual).any():
        reach = (np.nanmax(usual) - np.nanmin(usual)) / 2
        bottom, top = max(np.nanmin(drawn), np.nanmin(usual) - reach), min(np.nanmax(drawn), np.nanmax(usual) + reach)
        if top - bottom > 1e-12 * abs(top):
            axes.set_ylim(bottom - (top - bottom) / 20, top + (top - bottom) / 20)


def plot_effect(fit: Fit, column: str | int, *, axes: "Axes | None" = None) -> "Figure":
    """The median prediction over the table's rows as one input is varied, in a band that holds half of them.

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
    figure = new_figure(WIDTH * columns, HEIGHT * rows)
    for position, effect in enumerate(effects, 1):
        draw_effect(fit, effect, effects, figure.add_subplot(rows, columns, position))
    if not effects:
        figure.text(0.5, 0.5, "The formula uses no input.", ha="center")
    return figure

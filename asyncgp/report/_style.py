import math
import textwrap
from typing import TYPE_CHECKING

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._drawing import as_label, new_axes
from asyncgp._support._text import shortened
from asyncgp.models.uncertainty._ranges import spans_decades
from asyncgp.tables._inputs import Category, Input

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Told apart with any colour vision.
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#777777"
COLOURS = BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00", "#56b4e9"
MOST_POINTS = 1000
SMALL = 3.4, 2.7  # the size of a figure of which there is one for each input


def styled(axes: "Axes | None", width: float = 4.8, height: float = 3.6) -> "Axes":
    axes = axes or new_axes(height, width)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def label(name: object, most: int = 36) -> str:
    return as_label(shortened(str(name), most))


def scale_of(values: Array) -> str:
    return "log" if spans_decades(values) else "linear"


def wrapped(name: str, width: int) -> str:
    """Long names often differ only at their ends, so they are broken before they are cut."""
    return "\n".join(map(as_label, textwrap.wrap(name, width, max_lines=3, placeholder="...")))


def axis_title(each: Input, width: int = 60) -> str:
    meaning = "" if isinstance(each, Category) else each.meanings[each.column]
    return "\n".join(wrapped(line, width) for line in (each.column, meaning) if line)


def tick_label(name: str) -> str:
    return as_label(name if len(name) <= 14 else f"{name[:7]}\u2026{name[-6:]}")


def lay_out(axes: "Axes", each: Input, values: Array) -> None:
    """The x axis of a small figure, for an input with these values, with few enough labels that none overlap."""
    axes.set_xlabel(axis_title(each, 22))  # which leaves room for a power of ten beside it
    if isinstance(each, Category):
        step = math.ceil(len(each.labels) / 14)
        names = list(map(tick_label, each.labels[::step]))
        is_crowded = len(names) * max(map(len, names)) > 24
        axes.set_xticks(range(0, len(each.labels), step), names, rotation=90 * is_crowded, fontsize="small")
        axes.set_xlim(-0.6, len(each.labels) - 0.4)
    elif spans_decades(values):
        axes.set_xscale("log")
        axes.minorticks_off()
        axes.locator_params(axis="x", numticks=5)
    else:
        axes.locator_params(axis="x", nbins=4)
        axes.ticklabel_format(axis="x", scilimits=(-3, 5))


def some_of(rows: Array, most: int) -> Array:
    """The same choice each time."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))

from typing import TYPE_CHECKING

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._drawing import as_label, new_axes
from asyncgp._support._text import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Told apart with any colour vision.
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#777777"


def styled(axes: "Axes | None", width: float = 4.8, height: float = 3.6) -> "Axes":
    axes = axes or new_axes(height, width)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def label(name: object, most: int = 36) -> str:
    return as_label(shortened(str(name), most))


def some_of(rows: Array, most: int) -> Array:
    """The same choice each time."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))

"""What all figures share. matplotlib loads only when one is made."""

import functools
import io
from typing import TYPE_CHECKING, Any

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Beyond this, matplotlib's own arithmetic overflows. The exponential loss gets there.
_LARGEST_DRAWN = 1e100


def _as_png(figure: "Figure") -> bytes:
    figure.savefig(picture := io.BytesIO(), format="png")
    return picture.getvalue()


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    # Not through pyplot, which would need a display and keep every figure alive.
    figure = Figure(figsize=(width, height), layout="constrained")
    # Until pyplot is imported, a notebook does not know how to show a figure.
    figure._repr_png_ = functools.partial(_as_png, figure)  # type: ignore[attr-defined]
    return figure


def new_axes(height: float = 4.2, width: float = 7) -> "Axes":
    return new_figure(width, height).add_subplot()


def figure_of(axes: "Axes") -> "Figure":
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def as_label(name: str) -> str:
    """Between two dollar signs, matplotlib would read a name as mathematics."""
    return printable(name).replace("$", r"\$")


def drawable(values: Array) -> Array:
    return np.where(abs(values) <= _LARGEST_DRAWN, values, np.nan)


def scale_for(values: Array) -> dict[str, Any]:
    """Logarithmic over a wide range, with a linear stretch if it has to hold zero. The sign must not change."""
    sizes = abs(values[abs(values) > 0])
    if len(sizes) == 0 or sizes.max() < 100 * sizes.min() or ((values < 0).any() and (values > 0).any()):
        return {"value": "linear"}
    return {"value": "symlog", "linthresh": sizes.min()} if (values <= 0).any() else {"value": "log"}

"""Test problems with several objectives, all to be minimised.

ZDT is from Zitzler, Deb and Thiele (2000), DTLZ from Deb, Thiele, Laumanns and Zitzler (2002), and the welded beam
from Deb and Sundar (2006).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Problem(NamedTuple):
    """`measure(x)` gives the objectives, and then any constraints, which are met at 0 or less."""

    measure: Callable
    lower: list[float]
    upper: list[float]
    ideal: tuple[float, ...]  # the best and the worst of each objective on the true front
    nadir: tuple[float, ...]
    constraints: int = 0

    def scored(self, x):
        values = np.array(self.measure(np.asarray(x)))
        return values[: len(self.ideal)], values[len(self.ideal) :]


def zdt1(x):
    g = 1 + 9 * x[1:].mean()
    return x[0], g - np.sqrt(x[0] * g)


def zdt2(x):
    g = 1 + 9 * x[1:].mean()
    return x[0], g - x[0] ** 2 / g


def zdt3(x):
    return x[0], zdt1(x)[1] - x[0] * np.sin(10 * np.pi * x[0])


def zdt4(x):
    g = 1 + (10 + x[1:] ** 2 - 10 * np.cos(4 * np.pi * x[1:])).sum()
    return x[0], g - np.sqrt(x[0] * g)


def zdt6(x):
    first, g = 1 - np.exp(-4 * x[0]) * np.sin(6 * np.pi * x[0]) ** 6, 1 + 9 * x[1:].mean() ** 0.25
    return first, g - first**2 / g


def dtlz1(x):
    offsets = x[2:] - 0.5
    half = (1 + 100 * (1 + offsets**2 - np.cos(20 * np.pi * offsets)).sum()) / 2
    return half * x[0] * x[1], half * x[0] * (1 - x[1]), half * (1 - x[0])


def dtlz2(x):
    radius, cosines, sines = 1 + ((x[2:] - 0.5) ** 2).sum(), np.cos(x[:2] * np.pi / 2), np.sin(x[:2] * np.pi / 2)
    return radius * cosines[0] * cosines[1], radius * cosines[0] * sines[1], radius * sines[0]


def welded_beam(x):
    weld, length, height, width = x
    load, span = 6000, 14
    radius = np.hypot(length, weld + height) / 2
    inertia = np.sqrt(2) * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    direct, twisting = load / (np.sqrt(2) * weld * length), load * (span + length / 2) * radius / inertia
    shear = np.sqrt(direct**2 + twisting**2 + direct * twisting * length / radius)
    bending = 6 * load * span / (width * height**2)
    buckling = 64746.022 * (1 - 0.0282346 * height) * height * width**3
    cost = 1.10471 * weld**2 * length + 0.04811 * height * width * (span + length)
    limits = shear / 13600 - 1, bending / 30000 - 1, (weld - width) / 4.875, 1 - buckling / load
    return cost, 2.1952 / (width * height**3), *limits


def _optimum(count):
    """Scattered inside the box, away from its walls and its middle."""
    return 0.15 + 0.7 * (np.arange(1, count + 1) * 0.618034 % 1)


def zdt1_inside(x):
    return zdt1(np.append(x[0], np.abs(x[1:] - _optimum(len(x) - 1))))


def zdt2_curved(x):
    """The best value of each later variable depends on the first one."""
    best = _optimum(len(x) - 1) + 0.15 * np.sin(2 * np.pi * x[0] + np.arange(len(x) - 1))
    return zdt2(np.append(x[0], 4 * (x[1:] - best) ** 2))


def _in_unit_box(measure, length, ideal=(0, 0), nadir=(1, 1)):
    return Problem(measure, [0.0] * length, [1.0] * length, ideal, nadir)


PROBLEMS = {
    "zdt1": _in_unit_box(zdt1, 30),
    "zdt2": _in_unit_box(zdt2, 30),
    "zdt3": _in_unit_box(zdt3, 30, (0, -0.773), (0.852, 1)),
    "zdt4": Problem(zdt4, [0.0] + [-5.0] * 9, [1.0] + [5.0] * 9, (0, 0), (1, 1)),
    "zdt6": _in_unit_box(zdt6, 10, (0.281, 0), (1, 0.921)),
    "dtlz1": _in_unit_box(dtlz1, 7, (0, 0, 0), (0.5, 0.5, 0.5)),
    "dtlz2": _in_unit_box(dtlz2, 12, (0, 0, 0), (1, 1, 1)),
    "beam": Problem(welded_beam, [0.125, 0.1, 0.1, 0.125], [5.0, 10.0, 10.0, 5.0], (2.38, 0.00044), (36.4, 0.0158), 4),
    # Most ZDT optima lie on a wall of the box, which flatters any method that clips. These two do not.
    "zdt1-inside": _in_unit_box(zdt1_inside, 30),
    "zdt2-curved": _in_unit_box(zdt2_curved, 10),
}
STANDARD = list(PROBLEMS)[:8]
# Settings were chosen on these, with seeds below 200. The others were held out.
TUNING = ["zdt1", "zdt4", "dtlz1", "dtlz2", "beam", "zdt1-inside"]

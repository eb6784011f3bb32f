"""What is to be solved. A search sees only the loss."""

from typing import NamedTuple

import numpy as np

import asyncgp as gp

ROWS = 100
SOLVED = 1e-6  # of the target's variance


class Law(NamedTuple):
    """A formula hidden behind its mean squared error."""

    text: str
    ranges: dict

    def table(self, seed):
        low, high = np.array(list(self.ranges.values()), float).T
        rows = np.random.default_rng(seed).uniform(low, high, (ROWS, len(low)))
        return rows, gp.Formula.parse(self.text, self.ranges).predict(rows)


def error(predictions, targets):
    with np.errstate(all="ignore"):
        residuals = predictions - targets
        mean = residuals @ residuals / len(targets)
    return float(mean) if np.isfinite(mean) else np.inf


# The search was tuned on these, with seeds under 200.
TUNING_LAWS = {
    "quartic": Law("x**4 + x**3 + x**2 + x", {"x": (-1, 1)}),
    "waves": Law("2*sin(x)*cos(y)", {"x": (-2, 2), "y": (-2, 2)}),
    "kinetic": Law("0.5*m*v**2", {"m": (1, 5), "v": (1, 5)}),
    "resistors": Law("a*b/(a + b)", {"a": (1, 10), "b": (1, 10)}),
    "decay": Law("n*exp(-k*t)", {"n": (1, 5), "k": (0.1, 1), "t": (0, 3)}),
}
HELD_OUT_LAWS = {
    "cubic": Law("x**3 - 2*x + 1", {"x": (-2, 2)}),
    "chirp": Law("sin(x) + sin(x + x**2)", {"x": (-1, 1)}),
    "gravity": Law("m*n/r**2", {"m": (1, 5), "n": (1, 5), "r": (1, 3)}),
    "distance": Law("sqrt(x**2 + y**2)", {"x": (-3, 3), "y": (-3, 3)}),
    "period": Law("6.283185307*sqrt(l/g)", {"l": (0.1, 2), "g": (1, 12)}),
}
LAWS = TUNING_LAWS | HELD_OUT_LAWS

# A run that has not solved its task by then is given up.
MOST_SCORINGS = {"ant": 50_000, "multiplexer": 200_000} | dict.fromkeys(LAWS, 10_000)

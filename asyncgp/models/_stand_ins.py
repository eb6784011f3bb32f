"""After a search: better stand-ins for the gaps whose rows it did not see, and intervals that allow for gaps."""

import functools
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.models.uncertainty._intervals import Predictive
from asyncgp.models.uncertainty._ranges import Range
from asyncgp.tables._dataset import Dataset
from asyncgp.tables._inputs import Amount
from asyncgp.tables._preparation import Preparation
from asyncgp.tables.selecting._choosing import FEWEST_ALIKE

_MOST_ROWS, _STEPS, _ZOOMS = 1000, 41, 3
_REACH = 10  # times an input's range, on either side of it
_LEAST_GAIN = 10.0  # an F ratio


def _best_fill(formula: Any, X: Array, y: Array, column: int, known: Array) -> float:
    """The median that these rows hold, unless another value predicts them clearly better."""

    @np.errstate(all="ignore")
    def cost(value: float) -> float:
        rows = X.copy()
        rows[:, column] = value
        return float(np.nan_to_num(np.mean((formula.predict(rows) - y) ** 2), nan=np.inf, posinf=np.inf))

    usual = float(X[0, column])
    for reach in (0, _REACH):  # a value that the input has had comes first
        values = np.linspace(known.min() - reach * np.ptp(known), known.max() + reach * np.ptp(known), _STEPS)
        for _ in range(_ZOOMS):
            found, step = min(values, key=cost), values[1] - values[0]
            values = np.linspace(max(found - step, values[0]), min(found + step, values[-1]), _STEPS)
        found = round(float(found), 3 - int(np.floor(np.log10(np.ptp(known)))))
        if cost(usual) > cost(found) * (1 + _LEAST_GAIN / (len(y) - 1)):
            usual = found
    return usual


def with_fitted_fills(data: Dataset, formula: Any) -> Preparation:
    """A gap often hides a value of its own, such as one beyond a meter's range. The rows set aside show which."""
    preparation, inputs = data.preparation, []
    if data.aside is None:
        return preparation
    X = data.aside.X.copy()
    for each in preparation.inputs:
        rows = np.flatnonzero(data.aside.gaps[each.column])
        is_open = isinstance(each, Amount) and not each.marks_gaps and each.column in formula.used_variables
        if is_open and len(rows) >= FEWEST_ALIKE:
            column, some = preparation.variables.index(each.column), rows[:: 1 + len(rows) // _MOST_ROWS]
            if np.ptp(known := data.X[:, column]):
                own = preparation.expanded(X[some])
                X[rows, column] = fill = _best_fill(formula, own, data.aside.target[some], column, known)
                each = attrs.evolve(each, fill=fill)
        inputs.append(each)
    return attrs.evolve(preparation, inputs=tuple(inputs))


def interval_over_gaps(
    predictive: Predictive, preparation: Preparation, X: Array, level: float, gaps: Mapping[int, tuple[Array, Range]]
) -> tuple[Array, Array]:
    """`gaps` has, by column, the rows that were filled although the noise was measured on complete ones.

    Their intervals take in the predictions for the whole range of what is missing.
    """
    interval = functools.partial(preparation.in_blocks, functools.partial(predictive.interval, level=level))
    bounds, reach = interval(X), np.zeros((2, len(X)))
    for column, (is_gap, known) in gaps.items():
        rows, own = X[is_gap], bounds[:, is_gap]
        widest = own.copy()
        for value in np.linspace(known.low, known.high, 9):
            rows[:, column] = value
            below, above = interval(rows)
            widest = np.array([np.fmin(widest[0], below), np.fmax(widest[1], above)])
        with np.errstate(invalid="ignore"):  # an interval may be infinite
            reach[:, is_gap] += np.nan_to_num(widest - own, posinf=np.inf, neginf=-np.inf)
    low, high = bounds + reach
    some = np.flatnonzero(reach.any(axis=0))  # several gaps in a row add up
    low[some], high[some] = predictive.within_limits(preparation.expanded(X[some]), low[some], high[some])
    return low, high

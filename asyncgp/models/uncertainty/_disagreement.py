"""Where a best formula and its rivals part most, which is where a new measurement would tell most."""

from typing import Any

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.models.uncertainty._intervals import NOISE_POWERS, Predictive
from asyncgp.tables._inputs import Amount, Category, Input
from asyncgp.tables._preparation import Preparation

_POINTS = 4096


def _settings(each: Input, columns: Array, generator: np.random.Generator) -> Array:
    """Values that the input has had, and for an amount also values between those."""
    if isinstance(each, Amount) and each.marks_gaps:  # nobody can measure at a gap
        columns = columns[columns[:, 1] == columns[:, 1].min()]
    seen = np.unique(columns, axis=0)
    if isinstance(each, Category) or len(seen) <= 2:
        return np.asarray(generator.choice(seen, _POINTS))
    # The clipping puts a good share of the points at the ends.
    values = np.quantile(seen, generator.uniform(-0.1, 1.1, _POINTS).clip(0, 1), axis=0)
    return np.asarray(np.rint(values) if (seen == np.rint(seen)).all() else values)


def _as_cell(each: Input, values: Array) -> Any:
    if isinstance(each, Category):
        return each.label_at(each.codes(values[np.newaxis])[0])
    assert isinstance(each, Amount)
    return each.as_cell(values[0])


@np.errstate(all="ignore")
def widest_disagreement(predictive: Predictive, preparation: Preparation, X: Array) -> dict[str, Any] | None:
    """A value for each of the formulas' inputs, within its range, at which the formulas vary most beside the noise."""
    best, *rivals = predictive.explanations
    if not (rivals and (inputs := preparation.inputs_behind(predictive.variables))):
        return None
    generator, points = np.random.default_rng(0), np.zeros((_POINTS, X.shape[1]))
    columns = {each: preparation.columns_of(each) for each in inputs}
    for each, own in columns.items():
        points[:, own] = _settings(each, X[:, own], generator)
    values = np.array([preparation.in_blocks(each.formula.predict, points) for each in predictive.explanations])
    weights = np.array([each.weight for each in predictive.explanations])
    noise = best.deviation * (weights @ abs(values) + predictive.lift) ** NOISE_POWERS[predictive.kind]
    variance = weights @ ((values - weights @ values) / noise) ** 2
    point = points[np.nan_to_num(variance, posinf=0).argmax()]
    return {each.column: _as_cell(each, point[own]) for each, own in columns.items()}

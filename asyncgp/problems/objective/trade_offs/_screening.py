"""Picks, from many candidates, those that models of the objectives expect to push the front furthest."""

import numpy as np
from scipy.spatial.distance import cdist

from asyncgp._jit._compile import Array
from asyncgp.problems.objective.learning._gaussian import Gaussian
from asyncgp.problems.objective.learning._surrogate import Hyperparameters, Surrogate

_LEAST_SPREAD = 0.3  # of a coordinate, as a share of the usual one


def leads(costs: Array, front: Array) -> Array:
    """By how much each row would have to worsen in every objective before the front dominated it (maximin fitness)."""
    gaps = front[:, 0] - costs[:, :1]
    for column in range(1, costs.shape[1]):
        np.maximum(gaps, front[:, column] - costs[:, column, None], out=gaps)
    return gaps.min(axis=1)


class Models:
    """A Gaussian process for each objective that varies. Raises LinAlgError if they cannot be fitted.

    Each predicts its objective on a scale of its own, so predictions may be compared only with one another.
    """

    def __init__(self, points: Array, costs: Array, tuned: list[Hyperparameters]) -> None:
        centre, spreads = points.mean(axis=0), points.std(axis=0)
        spreads = np.maximum(spreads, _LEAST_SPREAD * spreads.mean() + 1e-12)
        shape = Gaussian.around(centre, 1.0)
        shape.factor, shape.whitener = np.diag(spreads), np.diag(1 / spreads)
        # On a warped scale, slight gains at the front's edges would outweigh large ones in its middle.
        for settings in tuned:
            settings.warp = Hyperparameters().warp
        self._models = [
            Surrogate(points, column, centre, shape, settings)
            for column, settings in zip(costs.T, tuned, strict=True)
            if column.min() < column.max()
        ]
        if not self._models:
            raise np.linalg.LinAlgError

    def predict(self, points: Array) -> Array:
        return np.column_stack([model.predict(points) for model in self._models])


def most_promising(predicted: Array, front: Array, count: int) -> list[int]:
    """Each one that is picked joins the front, so that the next goes elsewhere."""
    merits, picked = leads(predicted, front), list[int]()
    for _ in range(min(count, len(predicted))):
        picked.append(best := int(merits.argmax()))
        merits = np.minimum(merits, leads(predicted, predicted[best : best + 1]))
        merits[best] = -np.inf
    return picked


def seem_feasible(candidates: Array, points: Array, is_feasible: Array) -> Array:
    """Whether the nearest of the known points is."""
    return is_feasible[cdist(candidates, points, "sqeuclidean").argmin(axis=1)]

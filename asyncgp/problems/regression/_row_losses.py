"""Named losses that are not a power of the error. They are compiled and probed as a user's own are."""

import functools
import math

import attrs
import numpy as np

from asyncgp.problems.regression._own_loss import OwnLoss
from asyncgp.problems.regression._targets import Targets, refuse_first

ROW_LOSSES = ("relative", "poisson", "robust")
_ROBUST_THRESHOLD = 0.05  # as a share of the targets' median distance from their median


def _relative(prediction: float, target: float) -> float:
    return ((prediction - target) / target) ** 2


def _poisson_deviance(prediction: float, target: float) -> float:
    if prediction < 0:
        return math.inf
    return 2 * (prediction - target + (target * math.log(target / prediction) if target > 0 else 0.0))


@functools.lru_cache(maxsize=32)
def _compiled(name: str, threshold: float) -> OwnLoss:
    def huber(prediction: float, target: float) -> float:
        error = abs(prediction - target)
        return error - threshold / 2 if error > threshold else error / threshold * error / 2

    function = {"relative": _relative, "poisson": _poisson_deviance, "robust": huber}[name]
    return attrs.evolve(OwnLoss.of(function), name=name)


def row_loss(name: str, targets: Targets) -> OwnLoss:
    y, threshold = targets.aim, 0.0
    if name == "relative":
        refuse_first(y == 0, y, "y", "the relative loss divides by each target")
    elif name == "poisson":
        refuse_first(y < 0, y, "y", "the Poisson loss is for counts, which are not negative")
    else:
        distances = abs(y - np.median(y))
        threshold = _ROBUST_THRESHOLD * float(np.median(distances) or distances.mean() or abs(y[0]) or 1.0)
    return _compiled(name, threshold)

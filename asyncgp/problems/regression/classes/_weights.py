"""How much each class counts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_real
from asyncgp._support._text import quoted

ClassWeight = Mapping[Any, float] | str | None


def _names(key: Any, label: Any) -> bool:
    """A label may be given as it prints, since a command line has only text."""
    return bool(key == label or str(key) == str(label))


def weights_of_classes(class_weight: ClassWeight, classes: Sequence[Any], totals: Array) -> Array:
    """`totals` are the weights of each class's rows."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.asarray(totals[totals > 0].min() / np.where(totals > 0, totals, np.inf))
    if not isinstance(class_weight, Mapping):
        error = ValueError if isinstance(class_weight, str) else TypeError
        raise error(f"class_weight must be 'balanced' or a mapping from classes to weights, not {class_weight!r}")
    weights = np.full(len(classes), np.nan)
    for key, weight in class_weight.items():
        check_real(f"the weight of the class {key!r}", weight, 0)
        weights[[_names(key, label) for label in classes]] = weight
    # A part of a table may lack a class, so a spare key is only refused where it could be a misspelling.
    unknown = [key for key in class_weight if not any(_names(key, label) for label in classes)]
    if unknown and np.isnan(weights).any():
        raise ValueError(f"class_weight names {unknown[0]!r}, but the classes are {quoted(map(str, classes), 8)}")
    return np.nan_to_num(weights, nan=1.0)

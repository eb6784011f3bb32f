"""Constants with fewer digits, outside the kernels."""

import numpy as np

from asyncgp._jit._compile import Array


def significant(value: float, digits: int) -> float:
    """The nearest number that prints with so many significant digits."""
    return float(f"{value:.{digits}g}")


def all_significant(values: Array, digits: int) -> Array:
    return np.array([significant(each, digits) for each in values.ravel().tolist()]).reshape(values.shape)

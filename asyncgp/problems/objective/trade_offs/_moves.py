"""Ways to make new points of the unit cube from a pool of good ones, many at a time. The pool's best come first."""

import numpy as np

from asyncgp._jit._compile import Array

Random = np.random.Generator


def _winners(pool: Array, count: int, random: Random) -> Array:
    """Of tournaments between two."""
    return pool[random.integers(len(pool), size=(2, count)).min(axis=0)]


def _one_each(shape: tuple[int, ...], random: Random) -> Array:
    return np.arange(shape[1]) == random.integers(shape[1], size=(shape[0], 1))


def cross(pool: Array, count: int, random: Random) -> Array:
    """Simulated binary crossover, and then a mutation of one coordinate on average."""
    mothers, fathers = _winners(pool, count, random), _winners(pool, count, random)
    spreads = np.exp(random.laplace(0, 1 / 16, mothers.shape)) * np.where(random.random(mothers.shape) < 0.5, 1, -1)
    crossed = (mothers + fathers + spreads * (mothers - fathers)) / 2
    children = np.where(random.random(mothers.shape) < 0.5, crossed, mothers)
    return children + (random.random(mothers.shape) < 1 / pool.shape[1]) * random.laplace(0, 0.05, mothers.shape)


def follow_difference(pool: Array, count: int, random: Random) -> Array:
    """Differential evolution's step, which takes its length and direction from the pool's own shape.

    It moves anything from one coordinate to all. Some steps are a whole difference, which can lead from basin to basin.
    """
    mothers, (starts, ends) = _winners(pool, count, random), pool[random.integers(len(pool), size=(2, count))]
    moves = (random.random(mothers.shape) < random.uniform(-0.4, 1.4, (count, 1))) | _one_each(mothers.shape, random)
    return mothers + moves * np.minimum(1, random.uniform(0.2, 1.4, (count, 1))) * (ends - starts)


def hop(pool: Array, count: int, random: Random) -> Array:
    """Changes one coordinate, by a step of any scale. This crosses ridges, and regains a range that the pool lost."""
    mothers = _winners(pool, count, random)
    steps = random.standard_normal((count, 1)) * 0.5 * 300 ** -(random.random((count, 1)) ** 1.5)
    return mothers + _one_each(mothers.shape, random) * steps


MOVES = {"simulated binary": cross, "difference": follow_difference, "hop": hop}

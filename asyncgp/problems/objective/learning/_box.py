"""A genome's values as a point of the unit cube, where the learners work."""

import graphlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array


class Axis(NamedTuple):
    """The range of one value. A choice is a whole number from 0 whose order means nothing."""

    low: float
    high: float
    is_log: bool = False
    is_whole: bool = False
    is_choice: bool = False
    # The value applies only if each of these axes has one of the values beside it. Otherwise it is NaN.
    when: tuple[tuple[int, tuple[float, ...]], ...] = ()


class Box:
    """Maps points to values and back. Each method takes one of them, or a row for each of several.

    A number has one coordinate, or none if its bounds are equal. Whole numbers divide theirs into cells.
    A choice among three or more has a coordinate of two cells for each option, and the largest wins.
    """

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = axes
        owners: list[int] = []
        self._choices: list[tuple[int, slice]] = []
        for index, axis in enumerate(axes):
            if axis.is_choice and axis.high > 1:
                self._choices.append((index, slice(len(owners), len(owners) + int(axis.high) + 1)))
                owners += [index] * (int(axis.high) + 1)
            elif axis.high > axis.low:
                owners.append(index)
        self.owners, self.dimensions = np.array(owners, int), len(owners)  # the axis of each coordinate
        self._fixed = np.array([axis.low for axis in axes], float)
        parents = {index: [parent for parent, _ in axis.when] for index, axis in enumerate(axes) if axis.when}
        order = graphlib.TopologicalSorter(parents).static_order()
        self._conditions = [(index, *condition) for index in order for condition in axes[index].when]

        own = [axes[index] for index in owners]
        self._low = np.array([axis.low for axis in own], float)
        self._high = np.array([1 if axis.is_choice else axis.high for axis in own], float)
        self._is_log = np.array([axis.is_log for axis in own], bool)
        self.is_whole = np.array([axis.is_whole for axis in own], bool)
        self._has_logs, self.has_cells = self._is_log.any(), bool(self.is_whole.any())
        self._origin = self._scaled(self._low - self.is_whole / 2)
        # Two bounds that differ may still have the same logarithm.
        self._width = np.maximum(self._scaled(self._high + self.is_whole / 2) - self._origin, 5e-324)
        self.end_cells = self._unit(self._low), self._unit(self._high)

    def _scaled(self, numbers: Array) -> Array:
        return np.log(numbers, out=numbers.copy(), where=self._is_log) if self._has_logs else numbers

    def _unit(self, numbers: Array) -> Array:
        return (self._scaled(numbers) - self._origin) / self._width

    def _numbers(self, points: Array) -> Array:
        numbers = self._origin + self._width * in_cube(points)
        if self._has_logs:
            np.exp(numbers, out=numbers, where=self._is_log)
        # Rounding can leave a face of the cube just short of its bound.
        numbers = np.where(points <= 0, self._low, np.where(points >= 1, self._high, numbers))
        if self.has_cells:
            numbers = np.where(self.is_whole, np.floor(numbers + 0.5), numbers)
        return np.minimum(np.maximum(numbers, self._low), self._high)

    def values(self, points: Array) -> Array:
        """A point outside the cube stands for the nearest one inside."""
        values = np.empty((*points.shape[:-1], len(self.axes)))
        values[...] = self._fixed
        values[..., self.owners] = self._numbers(points)
        for index, coordinates in self._choices:
            values[..., index] = points[..., coordinates].argmax(axis=-1)
        return self.applying(values)

    def applying(self, values: Array) -> Array:
        """Sets those that do not apply to NaN, in place."""
        for index, parent, allowed in self._conditions:
            values[..., index] = np.where((values[..., parent, None] == allowed).any(-1), values[..., index], np.nan)
        return values

    def points(self, values: Array) -> Array:
        """A value that does not apply lies in the middle."""
        numbers = values[..., self.owners]
        for index, coordinates in self._choices:
            numbers[..., coordinates] = values[..., index, None] == np.arange(coordinates.stop - coordinates.start)
        points = self._unit(numbers)
        return np.where(np.isnan(points), 0.5, points) if self._conditions else points

    def snapped(self, points: Array) -> Array:
        """The same for any two points that have the same values."""
        return self.points(self.values(points)) if self.has_cells or self._conditions else in_cube(points)

    def cell_widths(self, point: Array) -> Array:
        """Of the cells that hold the point, and 0 for real numbers."""
        numbers, half = self._numbers(point), self.is_whole / 2
        return self._unit(numbers + half) - self._unit(numbers - half)


def in_cube(points: Array) -> Array:
    return np.minimum(np.maximum(points, 0.0), 1.0)

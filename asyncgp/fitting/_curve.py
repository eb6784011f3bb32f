"""A formula's values on a table, as a function of its constants."""

import numpy as np
from scipy import linalg

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import CONSTANT, VARIABLE
from asyncgp.trees._vocabulary import Vocabulary
from asyncgp.trees.evaluation._evaluate import evaluate
from asyncgp.trees.formulas._formula import Formula

_BLOCK = 8192  # rows whose derivatives are held at once


class Curve:
    """`free` has the positions in the tree of the constants that may move. By default all may.

    Where one constant stands in several places, `owners` says which constant is at each position, and `signs` is -1
    where it stands negated. `bounds` are the constants' lowest and highest values.
    """

    def __init__(
        self,
        formula: Formula,
        X: Array,
        free: Array | None = None,
        owners: Array | None = None,
        signs: Array | float = 1.0,
        bounds: tuple[Array, Array] | None = None,
    ) -> None:
        self.free = np.flatnonzero(formula._tree["op"] == CONSTANT) if free is None else free
        self.owners = np.arange(len(self.free)) if owners is None else owners
        self.signs = signs * np.ones(len(self.free))
        self.start = (formula._tree["value"][self.free] * self.signs)[np.unique(self.owners, return_index=True)[1]]
        self.bounds = bounds or (np.full(len(self.start), -np.inf), np.full(len(self.start), np.inf))
        self._tree, self._vocabulary = formula._tree.copy(), formula._vocabulary
        is_variable = self._tree["op"] == VARIABLE
        used, self._tree["column"][is_variable] = np.unique(self._tree["column"][is_variable], return_inverse=True)
        self._X = np.asfortranarray(X[:, used])

    def numbers(self, constants: Array) -> Array:
        """What stands at each of the `free` positions."""
        return np.asarray(constants[self.owners] * self.signs)

    def __call__(self, constants: Array, rows: slice = slice(None)) -> Array:
        self._tree["value"][self.free] = self.numbers(constants)
        return evaluate(self._tree, self._X[rows], vocabulary=self._vocabulary)

    def _derivative(self, constants: Array, index: int, rows: slice, values: Array) -> Array:
        """A central difference, over a step long enough to rise above rounding and short enough to be straight."""
        step, may_grow = np.zeros(len(constants)), True
        step[index] = 1e-6 * abs(constants[index]) or 1e-6
        for _ in range(6):
            rise, fall = self(constants + step, rows) - values, values - self(constants - step, rows)
            if not np.isfinite(size := abs(rise + fall).max()):  # at the edge of its domain, or a power's sign
                return next((each / step[index] for each in (rise, fall) if np.isfinite(each).all()), 0 * values)
            derivative, rounding = (rise + fall) / (2 * step[index]), 1e-15 * abs(values).max()
            if abs(rise - fall).max() > 1e-3 * size + 10 * rounding:
                step, may_grow = step / 100, False
            elif size < 1e6 * rounding and may_grow:
                step *= 1000
            else:
                break
        return derivative

    def jacobian(self, constants: Array, rows: slice = slice(None)) -> Array:
        """Rows by constants."""
        values = self(constants, rows)
        return (
            np.array([self._derivative(constants, at, rows, values) for at in range(len(constants))])
            .reshape(-1, len(values))
            .T
        )

    def triangle(self, constants: Array, first: Array, slopes: Array) -> Array:
        """R of the QR decomposition of `first` beside the Jacobian, whose rows are multiplied by `slopes`.

        It holds all that least squares needs, in a size that does not grow with the table.
        """
        triangle = np.zeros((len(constants) + 1,) * 2)
        for start in range(0, len(first), _BLOCK):
            columns = self.jacobian(constants, rows := slice(start, start + _BLOCK)).T * slopes[rows]
            stacked = np.hstack([triangle.T, [first[rows], *columns]]).T
            triangle = linalg.qr(stacked, mode="raw", overwrite_a=True, check_finite=False)[1]
        return np.nan_to_num(triangle, posinf=0, neginf=0) * np.copysign(1, triangle[0, 0])


def unit_steps(jacobian: Array) -> tuple[Array, Array]:
    """Changes of the constants, as columns, that each move the values by 1 in directions at right angles.

    Also gives a mask of the constants that the values leave undetermined.
    """
    lengths = column_lengths(jacobian := np.nan_to_num(jacobian))
    _, sizes, directions = linalg.svd(jacobian / lengths, full_matrices=False)
    is_felt = sizes > 1e-8
    return (directions[is_felt] / sizes[is_felt, None] / lengths).T, (abs(directions[~is_felt]) > 1e-4).any(axis=0)


def leverages(tree: Array, X: Array, vocabulary: Vocabulary) -> Array:
    """How far each row's fitted value follows its own target, from 0 to 1: the diagonal of the hat matrix."""
    curve = Curve(Formula(tree, (), None, vocabulary), X)
    if not len(curve.start):
        return np.zeros(len(X))
    jacobian = np.nan_to_num(curve.jacobian(curve.start), posinf=0, neginf=0)
    return np.asarray(np.square(jacobian @ unit_steps(jacobian)[0]).sum(axis=1))


def column_lengths(matrix: Array) -> Array:
    """1 for a column of zeros."""
    return np.array([linalg.norm(column) or 1.0 for column in matrix.T])

"""A sympy expression with its float constants set free, and their refit to clean data."""

from typing import Any

import numpy as np
import sympy

_MOST_STEPS = 100
_DAMPINGS = (0, *np.logspace(-14, 4, 10))
_ROUNDING = 1e-13


class Model:
    """Each occurrence of a float is a constant of its own. `offset` numbers the one added to the whole, if any."""

    def __init__(self, expression: Any, variables: tuple[str, ...]) -> None:
        values: dict[Any, float] = {}

        def freed(node: Any) -> Any:
            if node.is_Float:
                values[symbol := sympy.Dummy()] = float(node)
                return symbol
            return node.func(*map(freed, node.args)) if node.has(sympy.Float) else node

        free = freed(expression)
        self.constants = np.array(list(values.values()))
        terms = sympy.Add.make_args(free)
        self.offset = next((index for index, symbol in enumerate(values) if symbol in terms), None)
        # The usual abs would drop the imaginary part that `slopes` reads.
        modules = [{"abs": lambda z: z * np.sign(np.real(z))}, "numpy"]
        self._function = sympy.lambdify([*sympy.symbols(variables), *values], free, modules)

    def value(self, X: np.ndarray, constants: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self._function(*X.T, *constants), len(X))

    def slopes(self, X: np.ndarray, constants: np.ndarray) -> np.ndarray:
        """By complex steps, which subtract nothing and so are exact for a constant of any size."""
        steps = 1e-20 * np.abs(self.constants)
        columns = [self.value(X, constants + 1j * step).imag for step in np.diag(steps)]
        return np.nan_to_num(np.column_stack(columns) / steps, posinf=0, neginf=0)


def _error(model: Model, X: np.ndarray, y: np.ndarray, unit: np.ndarray, constants: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.abs((model.value(X, constants) - y) / unit) ** 2)))


def _descend(model: Model, X: np.ndarray, y: np.ndarray, unit: np.ndarray, constants: np.ndarray) -> np.ndarray:
    """Levenberg-Marquardt. Steps are of least norm, or redundant constants would drift and look deleted."""
    error = _error(model, X, y, unit, constants)
    for _ in range(_MOST_STEPS if np.isfinite(error) else 0):
        slopes = model.slopes(X, constants) / unit[:, None]
        heights = np.abs(slopes).max(axis=0)
        heights[heights == 0] = 1
        left, strengths, right = np.linalg.svd(slopes / heights, full_matrices=False)
        pull = left.T @ ((y - model.value(X, constants).real) / unit) * (strengths > 1e-12 * strengths[0])
        for damping in _DAMPINGS:
            gains = strengths / (strengths**2 + damping * strengths[0] ** 2 + 1e-300)
            trial = constants + right.T @ (gains * pull) / heights
            if (lower := _error(model, X, y, unit, trial)) < error * (1 - 1e-6):
                constants, error = trial, lower
                break
        else:
            break
    return constants


def refit_by_relative_error(model: Model, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return _descend(model, X, y, np.abs(y), model.constants) if len(model.constants) else model.constants


def refit(model: Model, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Plain least squares, then by relative error, without which a target's smallest decades would not count."""
    constants = model.constants
    if not len(constants):
        return constants
    relative = np.abs(y) + 1e-3 * np.median(np.abs(y))
    for unit in (np.full_like(y, np.abs(y).max()), relative):
        constants = _descend(model, X, y, unit, constants)
    # An offset that is only rounding error would still swamp a law that decays to nothing in the wider box.
    without_offset = np.where(np.arange(len(constants)) == model.offset, 0, constants)
    return without_offset if _error(model, X, y, relative, without_offset) < _ROUNDING else constants

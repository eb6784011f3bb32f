"""Bounds on the joint fit. They are counted in multiplications, so that its result never depends on the clock."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncgp.problems.regression.classes._classification import Classification

MOST_WEIGHTS = 800  # of the linear model, over all classes
MOST_BENT, MOST_CROSSED = 24, 10  # inputs that are offered hinges, and products with each other
MOST_EVOLVED = 300  # terms
WORK_OF_A_STAGE = 6e9
_WORK_A_SECOND, _LEAST_SECONDS = 2e10, 0.05
_FEWEST_ROWS, _MOST_CELLS, _BENDS_AN_INPUT = 1000, 6_000_000, 40
_ROW_WORK_TO_CHOOSE, _ROW_WORK_TO_FIT = 4e8, 1.5e9  # in one step


def _work_a_row(weights: int) -> float:
    return (weights + 40) ** 2 / 2


def work_of_a_step(rows: int, weights: int) -> float:
    """Of Newton's method."""
    return rows * _work_a_row(weights) + 2 * weights**3 + 4e6


def _linear_weights(problem: "Classification") -> int:
    return min(MOST_WEIGHTS, len(problem._parts) * len(problem.variables))


def _cells_a_row(problem: "Classification") -> int:
    return (inputs := len(problem.variables)) + _BENDS_AN_INPUT * min(inputs, MOST_BENT) + MOST_EVOLVED // 2


def rows_to_choose_on(problem: "Classification") -> int:
    most = min(_MOST_CELLS / _cells_a_row(problem), _ROW_WORK_TO_CHOOSE / _work_a_row(_linear_weights(problem)))
    return min(len(problem.X), max(_FEWEST_ROWS, int(most)))


def rows_to_fit(problem: "Classification", weights: int) -> int:
    return min(len(problem.X), max(_FEWEST_ROWS, int(_ROW_WORK_TO_FIT / _work_a_row(weights))))


def seconds_to_join(problem: "Classification") -> float:
    """A rough forecast."""
    rows, weights = rows_to_choose_on(problem), _linear_weights(problem)
    work = 50 * work_of_a_step(rows, weights) + 1000 * rows * _cells_a_row(problem)
    if rows < len(problem.X):
        work += 20 * work_of_a_step(rows_to_fit(problem, weights), weights)
    return _LEAST_SECONDS + work / _WORK_A_SECOND

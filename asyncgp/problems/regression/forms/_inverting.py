"""What values an unknown function would need on each row, for the form to meet the targets."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._template import Template
from asyncgp.problems.regression._targets import Targets, refuse_first
from asyncgp.problems.regression.forms._starts import Start
from asyncgp.trees._nodes import VARIABLE, Node, as_tree
from asyncgp.trees.evaluation._evaluate import evaluate, evaluate_columns

_STEPS, _SHORTEST_STEP = 40, 1e-4
_MET, _SHARE_MET = 1e-9, 0.9
Outer = Callable[[Array, Array], Array]  # the form's values, from the function's on some rows, and those rows


class Inversion(NamedTuple):
    """A weighted least-squares problem for one function, with the rest of the form held at a start."""

    arguments: Array
    targets: Targets
    slopes: Array  # of the form against the function, as shares of `steepest`
    steepest: float
    weight: float  # the mean of the rows' weights times their squared `slopes`
    is_solved: bool  # the form then meets nearly every target; otherwise this is one step towards them


def _arguments(template: Template, start: Start, function: int, X: Array) -> Array:
    name, parts = template.functions[function]
    columns = [evaluate(template.filled(start.values, part=each), X, vocabulary=template.vocabulary) for each in parts]
    for index, (part, column) in enumerate(zip(parts, columns, strict=True), 1):
        if (part["column"][part["op"] == VARIABLE] < len(template.variables)).all():
            refuse_first(~np.isfinite(column), column, f"argument {index} of {name}", "it must be finite")
    return np.nan_to_num(np.transpose(columns), posinf=0.0, neginf=0.0)


def _outer(template: Template, start: Start, function: int, X: Array) -> Outer:
    bodies = list(start.bodies)
    bodies[function] = as_tree([Node(VARIABLE, column=len(template.functions[function].arguments))])
    tree = template.filled(start.values, bodies)
    is_variable = tree["op"] == VARIABLE
    used, tree["column"][is_variable] = np.unique(tree["column"][is_variable], return_inverse=True)
    return lambda levels, rows: evaluate_columns(
        tree, [*(X[rows, each] for each in used[:-1]), levels], len(rows), template.vocabulary
    )


def _slopes(outer: Outer, levels: Array, rows: Array, scale: float) -> Array:
    step = 1e-7 * np.maximum(abs(levels), 1e-3 * scale)
    return np.asarray((outer(levels + step, rows) - outer(levels - step, rows)) / (2 * step))


def _roots(outer: Outer, levels: Array, aim: Array, scale: float) -> tuple[Array, Array]:
    """Newton's method on each row, with steps that shorten until they help. Also says where it met the target."""
    levels, rows, stretches = levels.copy(), np.arange(len(aim)), np.ones(len(aim))
    errors = outer(levels, rows) - aim
    for _ in range(_STEPS):
        if not len(rows := rows[(abs(errors[rows]) > 1e-15 * abs(aim[rows])) & (stretches[rows] > _SHORTEST_STEP)]):
            break
        tried = levels[rows] - stretches[rows] * errors[rows] / _slopes(outer, levels[rows], rows, scale)
        helps = abs(left := outer(tried, rows) - aim[rows]) < abs(errors[rows])
        levels[rows[helps]], errors[rows[helps]] = tried[helps], left[helps]
        stretches[rows] = np.where(helps, np.minimum(4 * stretches[rows], 1.0), stretches[rows] / 4)
    return levels, abs(errors) <= _MET * np.maximum(abs(aim), 1e-6 * abs(aim).mean())


@np.errstate(all="ignore")
def inverted(template: Template, start: Start, function: int, X: Array, targets: Targets) -> Inversion:
    arguments, outer = _arguments(template, start, function, X), _outer(template, start, function, X)
    levels = evaluate(start.bodies[function], arguments, vocabulary=template.vocabulary)
    aim, rows, scale = targets.aim, np.arange(len(X)), float(abs(levels).mean()) or 1.0
    if template.is_linear_in(functions=[function]):
        rest, step = outer(np.zeros(len(X)), rows), 2.0 ** np.ceil(np.log2(scale) + 20)
        slopes = (outer(np.full(len(X), step), rows) - rest) / step
        response, is_solved = (aim - rest) / slopes, True
    else:
        roots, is_met = _roots(outer, levels, aim, scale)
        is_solved = bool(is_met.mean() >= _SHARE_MET)
        slopes = _slopes(outer, roots if is_solved else levels, rows, scale)
        response = np.where(is_met, roots, np.nan) if is_solved else levels + (aim - outer(levels, rows)) / slopes
    is_usable = np.isfinite(response * slopes)
    response = np.where(is_usable, response, np.median(response[is_usable]) if is_usable.any() else 1.0)
    steepest = float(abs(slopes[is_usable]).max(initial=0.0)) or 1.0
    slopes = np.where(is_usable, slopes / steepest, 0.0)
    weights = np.maximum(slopes**2 * (1.0 if targets.weights is None else targets.weights), 1e-200)
    weight = float(weights.mean())
    return Inversion(arguments, Targets(response, weights=weights / weight), slopes, steepest, weight, is_solved)

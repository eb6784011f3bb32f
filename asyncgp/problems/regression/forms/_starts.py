"""Where a search for unknown functions begins: the form fitted with a constant for each, and with a linear function."""

from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._guesses import Guesser
from asyncgp.fitting._multistart import Multistart
from asyncgp.fitting._template import Template, linear_body
from asyncgp.problems.regression._targets import Targets, refuse_first
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, as_tree, branch
from asyncgp.trees._primitives import ADD
from asyncgp.trees.evaluation._evaluate import evaluate

_MOST_SLOPES = 12  # in one linear function
_ROUNDS = 2  # a rough fit will do
_GUESSES = 256


class Start(NamedTuple):
    """Values for the named constants, and a body for each unknown function."""

    values: Array
    bodies: list[Array]


def _opened(template: Template, bodies: list[Array]) -> Template:
    return template.opened(bodies, [np.arange(np.count_nonzero(each["op"] == CONSTANT)) for each in bodies])


def _with_values(template: Template, bodies: list[Array], values: Array) -> Start:
    bodies, at = [each.copy() for each in bodies], len(template.names)
    for body in bodies:
        is_constant = body["op"] == CONSTANT
        body["value"][is_constant] = values[at : (at := at + int(is_constant.sum()))]
    return Start(values[: len(template.names)], bodies)


class Starts:
    """The starts, the closest fit last, and further guesses for the named constants."""

    def __init__(self, template: Template, X: Array, targets: Targets) -> None:
        self._template, self._X, self._targets = template, X, targets
        roots = np.ones(len(X)) if targets.weights is None else np.sqrt(targets.weights)
        flat = [linear_body(0)] * len(template.functions)
        sloped = [
            linear_body(len(each.arguments) * (len(each.arguments) <= _MOST_SLOPES)) for each in template.functions
        ]
        guesser, named = Guesser(_opened(template, flat), X, targets.aim, np.random.default_rng(0)), len(template.names)
        self.sizes, self.guesses = guesser.sizes[:named].copy(), guesser.draw(_GUESSES)[:, :named].copy()
        self.all = [
            _with_values(template, bodies, values)
            for bodies in (flat, sloped)
            for values in Multistart(_opened(template, bodies), X, targets.aim, roots).optima(2, _ROUNDS)[::-1]
        ]
        if not self.all:
            raise ValueError(f"the form {template.text} is not finite on these rows with any function tried")

    def _evaluate(self, tree: Array, X: Array) -> Array:
        return evaluate(tree, X, vocabulary=self._template.vocabulary)

    @np.errstate(all="ignore")
    def working_problem(self, function: int) -> tuple[Array, Targets]:
        """The function's arguments and its targets at the last start, which show what sizes its terms will meet."""
        template, (values, bodies), aim = self._template, self.all[-1], self._targets.aim
        name, parts = template.functions[function]
        arguments = np.transpose([self._evaluate(template.filled(values, part=each), self._X) for each in parts])
        for index, (part, column) in enumerate(zip(parts, arguments.T, strict=True), 1):
            if (part["column"][part["op"] == VARIABLE] < len(template.variables)).all():
                refuse_first(~np.isfinite(column), column, f"argument {index} of {name}", "it must be finite")
        arguments = np.nan_to_num(arguments, posinf=0.0, neginf=0.0)
        levels, moved = self._evaluate(bodies[function], arguments), list(bodies)
        step = 1e-5 * (float(abs(levels).mean()) or 1.0)
        moved[function] = as_tree(
            branch(ADD, [Node(CONSTANT, value=step)], list(map(Node._make, moved[function].tolist())))
        )
        still, shifted = (self._evaluate(template.filled(values, each), self._X) for each in (bodies, moved))
        slopes = np.nan_to_num((shifted - still) / step, posinf=0.0, neginf=0.0)
        response, weights = levels + (aim - still) / slopes, (slopes / (abs(slopes).max() or 1.0)) ** 2
        is_usable = np.isfinite(response) & (weights > 1e-6 * np.median(weights))
        response = np.where(is_usable, response, np.median(response[is_usable]) if is_usable.any() else 1.0)
        weights = np.maximum(weights * (1.0 if self._targets.weights is None else self._targets.weights), 1e-100)
        return arguments, Targets(response, weights=weights / weights.mean())

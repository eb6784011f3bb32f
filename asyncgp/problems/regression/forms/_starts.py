"""Where a search for unknown functions begins: the form fitted with a constant for each, and with a linear function."""

from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._guesses import Guesser
from asyncgp.fitting._multistart import Multistart
from asyncgp.fitting._template import Template, linear_body
from asyncgp.problems.regression._targets import Targets
from asyncgp.trees._nodes import CONSTANT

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

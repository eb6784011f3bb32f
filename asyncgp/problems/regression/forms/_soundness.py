"""A form beside units. They do not steer its search: they check the form, and each formula that is found."""

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._template import Template, linear_body
from asyncgp.problems.regression.units._dimensions import Dimensions
from asyncgp.problems.regression.units._inference import check_form
from asyncgp.trees._nodes import CONSTANT, Node, as_tree, branch
from asyncgp.trees._primitives import MUL

_FITTED = 1.2345  # any value that is not round


def check_sound(template: Template, units: Dimensions) -> None:
    check_form(units, template)
    bodies = [linear_body(len(each.arguments), _FITTED) for each in template.functions]
    tree = template.filled(np.full(len(template.names), _FITTED), bodies)
    if bodies and len(units.balance(tree).tree) > len(tree):
        raise ValueError(f"in the form {template.text}, a power of a quantity with a unit must be one name or number")


def balanced(template: Template, units: Dimensions, tree: Array) -> Array:
    """With a factor of 1 wherever a unit needs a constant to carry it, and then always inside an unknown function."""
    reading, sound = template.read(tree), units.balance(tree).tree
    try:
        template.read(sound)
    except ValueError:
        one = [Node(CONSTANT, value=1.0)]
        bodies = [as_tree(branch(MUL, one, list(map(Node._make, each.tolist())))) for each in reading.bodies]
        return units.balance(template.filled(reading.values, bodies)).tree
    return sound

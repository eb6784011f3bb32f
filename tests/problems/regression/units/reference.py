"""An independent check of soundness: pint does a formula's arithmetic, with a unit on every number."""

import functools
import operator

import numpy as np
import pint

from asyncgp.problems.regression.units._inference import infer

OPERATORS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
OPERATORS |= {"neg": operator.neg, "square": np.square, "sqrt": np.sqrt, "min": np.minimum, "max": np.maximum}
OF_PURE_NUMBERS = {"asin": np.arcsin, "acos": np.arccos, "atan": np.arctan}


@functools.cache
def registry():
    return pint.UnitRegistry()


def _is_one(unit):
    quantity = registry().Quantity(1.0, unit).to_base_units()
    return all(abs(power) < 1e-4 for power in quantity.dimensionality.values()) and abs(quantity.m - 1) < 1e-3


def _evaluated(node, columns, constants):
    """The values as they stand, and their unit. pint would convert, so each sum is checked to need no converting."""
    if node.kind != "function":
        return columns[node.label] if node.kind == "variable" else constants(node)
    if node.label == "pow" and node.arguments[1].kind == "constant":
        return _evaluated(node.arguments[0], columns, constants) ** node.arguments[1].label
    arguments = [_evaluated(each, columns, constants) for each in node.arguments]
    if node.label in ("add", "sub", "min", "max"):
        assert _is_one(arguments[0].u / arguments[1].u), node.label
        return OPERATORS[node.label](arguments[0].m, arguments[1].m) * arguments[0].u
    if node.label in OPERATORS:
        return OPERATORS[node.label](*arguments)
    assert all(_is_one(each.u) for each in arguments), node.label
    function = OF_PURE_NUMBERS.get(node.label) or getattr(np, node.label)
    return registry().Quantity(function(*(each.m for each in arguments)))


@np.errstate(all="ignore")
def check_sound(problem, units, formula):
    """Gives the units that the formula's numbers were said to carry, once pint agrees with them."""
    numbers = infer(problem._units, formula._tree, [], len(formula.variables), formula._vocabulary).numbers
    quantity, row = registry().Quantity, problem.X[0]
    columns = {name: quantity(value, units.get(name, "")) for name, value in zip(problem.variables, row, strict=True)}
    root, carried = formula.root, {position: str(unit) for position, unit in numbers.items()}
    unit_of = {id(node): carried.get(position, "") for position, node in enumerate(root.walk())}
    found = _evaluated(root, columns, lambda node: quantity(np.float64(node.label), unit_of[id(node)]))
    assert _is_one(found.u / quantity(1, units["y"]).u), formula
    return [unit for position, unit in carried.items() if formula._tree["value"][position]]


def has_dimensions(unit):
    return any(abs(power) > 1e-4 for power in registry().Quantity(1, unit).dimensionality.values())

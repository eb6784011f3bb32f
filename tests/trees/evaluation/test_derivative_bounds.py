import numpy as np
import pytest
import sympy

import asyncgp as gp
from asyncgp._jit._compile import entry
from asyncgp.trees._primitives import PRIMITIVES
from asyncgp.trees.evaluation._derivative_bounds import derivative_bounds

bounds_of = entry(derivative_bounds)
SMOOTH = [
    *(f"{name}(0.3*x*z - x**2/7)" for name in ("exp", "sin", "cos", "tan", "tanh", "asin", "acos", "atan")),
    *("sqrt(x + z*z)", "log(x*x + z)", "-x*z/(x - z)", "(x + z)**3", "(x - z)**-2", "(x*z)**1.7", "(x*x + 1)**(z*x)"),
    *("2**x", "(x - 1)**-3", "aq(x*z, x - 1)", "sin(5*x)*cos(7*x + z)"),
]
PIECEWISE = ["abs(x*z - 1)", "min(x*x, z)", "max(sin(x), z*x)", "ifgtz(z, x*x, -x)", "ifgtz(x - z, x, 2)"]
PIECEWISE += ["pdiv(z, x)", "plog(x + z)", "psqrt(x - z)"]


def boxes(text):
    """Each with its bounds, and a grid in it. Those in which the formula may be undefined are left out."""
    formula, random, found = gp.Formula.parse(text, ["x", "z"]), np.random.default_rng(0), []
    for _ in range(60):
        sides = random.uniform(-2, 2, (2, 1)) + np.array([0, 1]) * 10 ** random.uniform(-3, 0.5, (2, 1))
        bounds = bounds_of(formula._tree.copy(), sides, 0, np.zeros((formula.size, 6)))
        if np.isfinite(bounds[0]).all():
            found.append((sides, bounds, np.meshgrid(np.linspace(*sides[0], 41), np.linspace(*sides[1], 9))))
    assert len(found) > 10
    return formula, found


def assert_inside(values, low, high, slack=1e-9):
    slack *= 1 + abs(values).max()
    assert low - slack <= values.min()
    assert values.max() <= high + slack


@pytest.mark.parametrize("text", SMOOTH)
def test_bounds_hold_sympys_derivatives_and_close_in_on_them(text):
    formula, found = boxes(text)
    x, z = sorted(formula.sympy().free_symbols | {sympy.Symbol("z")}, key=str)[:2]
    for order in range(3):
        derivative = sympy.lambdify((x, z), formula.sympy().diff(x, order))
        for sides, bounds, grid in found:
            assert_inside(derivative(*grid), *bounds[order])
            point = bounds_of(formula._tree.copy(), sides[:, [0, 0]].copy(), 0, np.zeros((formula.size, 6)))
            assert point[order] == pytest.approx([derivative(*sides[:, 0])] * 2, rel=1e-7, abs=1e-10)


@pytest.mark.parametrize("text", PIECEWISE)
def test_bounds_hold_the_differences_across_kinks_and_jumps(text):
    formula, found = boxes(text)
    for sides, bounds, grid in found:
        for order in range(3):
            step = np.ptp(sides[0]) / 40
            assert_inside(np.diff(formula(*grid), order) / step**order, *bounds[order], slack=1e-5)


@pytest.mark.parametrize("text", ["1/x", "log(x)", "sqrt(x)", "x**1.5", "tan(x + 1.5)", "asin(2*x)", "atan(1/x)"])
def test_a_pole_or_a_gap_in_the_box_leaves_the_value_unbounded(text):
    tree = gp.Formula.parse(text)._tree.copy()
    assert bounds_of(tree, np.array([[-0.3, 1.0]]), 0, np.zeros((len(tree), 6)))[0] == (-np.inf, np.inf)


def test_every_primitive_has_a_case_here():
    formulas = map(gp.Formula.parse, SMOOTH + PIECEWISE)
    assert {node.label for each in formulas for node in each.root.walk()} >= {each.name for each in PRIMITIVES}

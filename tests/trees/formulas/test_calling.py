"""Calling a formula, and walking one."""

import itertools
import math
import pickle

import numpy as np
import pytest

import asyncgp as gp
from tests import reference

SPECIAL = [0.0, -0.0, 0.5, -1.0, 2.0, -3.0, 1e-200, 800.0, -1e200, math.inf, -math.inf, math.nan]


@pytest.mark.parametrize("name", reference.FUNCTIONS)
def test_each_primitive_agrees_with_predict_on_special_values(name):
    arity = reference.FUNCTIONS[name][0]
    formula = gp.Formula.parse(reference.as_calls((name, *reference.VARIABLES[:arity])))
    rows = list(itertools.product(SPECIAL, repeat=arity))
    called = [formula(*row) for row in rows]
    assert {type(value) for value in called} == {float}
    np.testing.assert_allclose(called, formula.predict(rows), rtol=1e-12)


def test_random_formulas_give_the_references_very_bits():
    random = np.random.default_rng(0)
    X = np.vstack([random.normal(size=(10, 3)), random.choice(SPECIAL, (20, 3))])
    for _ in range(200):
        expression = reference.random_expression(random, reference.EXACT, 5)
        formula = gp.Formula.parse(reference.as_calls(expression), reference.VARIABLES)
        called = [formula(*row) for row in X.tolist()]
        np.testing.assert_array_equal(called, formula.predict(X), err_msg=str(formula))
        np.testing.assert_array_equal(called[:10], reference.value_of(expression, X[:10]), err_msg=str(formula))


@pytest.mark.parametrize("number", [int, np.int8, np.int64, np.float32, np.float64, np.array])
def test_any_real_scalar_counts_as_a_float(number):
    value = gp.Formula.parse("a * a * a + 0.1 * b")(number(100), number(1))
    assert (type(value), value) == (float, 1000000.1)
    assert gp.Formula.parse("a / b")(number(1), number(0)) == math.inf


def test_whole_numbers_do_not_grow_without_bound():
    assert gp.Formula.parse("(" * 40 + "a" + ")**2" * 40)(3) == math.inf


def test_variables_go_by_name_whatever_they_are_called():
    formula = gp.Formula.parse("held**2 - `top speed` / v0 + float", ["v0", "held", "top speed", "float"])
    assert formula(2.0, float=1.0, held=3.0, **{"top speed": 8.0}) == formula(2.0, 3.0, 8.0, 1.0) == 6.0
    assert formula(v0=0.0, float=1.0, held=3.0, **{"top speed": 8.0}) == -math.inf


@pytest.mark.parametrize("text", ["a + b", "a * 2", "sin(a) / b", "min(a, b)", "1.5"])
@pytest.mark.parametrize("container", [list, np.array, lambda values: np.array(values, np.float32)])
def test_arrays_broadcast(text, container):
    formula = gp.Formula.parse(text, ["a", "b"])
    called = formula(container([[1], [2]]), container([0, 3, 4]))
    assert (called.shape, called.dtype) == ((2, 3), np.float64)
    np.testing.assert_array_equal(called.ravel(), formula.predict(list(itertools.product([1, 2], [0, 3, 4]))))
    assert formula(container([1]), 2.0).shape == (1,)
    assert formula(container([]), 2.0).shape == (0,)


def test_a_formula_deeper_than_pythons_parser_allows_can_be_called():
    formula = gp.Formula.parse("a - (" * 2000 + "1 / b" + ")" * 2000)
    assert (formula.depth, formula(3.0, 0.5), formula(3.0, 0.0)) == (2001, 2.0, math.inf)


def test_a_formula_without_variables_takes_no_arguments():
    assert (gp.Formula.parse("2 * 3")(), gp.Formula.parse("1 / 0")()) == (6.0, math.inf)


def test_a_called_formula_still_pickles():
    formula = gp.Formula.parse("a - b")
    assert formula(3, 1) == pickle.loads(pickle.dumps(formula))(3, 1) == 2


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ((1.0,), TypeError, "missing 1 required positional argument: 'b'"),
        ((1.0, 2.0, 3.0), TypeError, "takes 2 positional arguments"),
        (("one", "two"), ValueError, "only real numbers"),
        ((1j, 1.0), ValueError, "only real numbers"),
        (([1, 2], [1, 2, 3]), ValueError, "shape mismatch"),
    ],
)
def test_bad_arguments_are_refused(arguments, error, cause):
    with pytest.raises(error, match=cause):
        gp.Formula.parse("a + b")(*arguments)


def test_walking_rebuilds_the_expression():
    def rebuilt(node):
        return (node.label, *map(rebuilt, node.arguments)) if node.kind == "function" else node.label

    random = np.random.default_rng(1)
    for _ in range(50):
        expression = reference.random_expression(random, ["add", "div", "sin", "ifgtz"], 4)
        assert rebuilt(gp.Formula.parse(reference.as_calls(expression)).root) == expression


def test_a_walk_takes_each_node_before_its_arguments():
    walked = [(node.kind[0], node.label) for node in gp.Formula.parse("sin(x) - 2.5 * y").root.walk()]
    assert walked == [("f", "sub"), ("f", "sin"), ("v", "x"), ("f", "mul"), ("c", 2.5), ("v", "y")]
    assert sum(1 for _ in gp.Formula.parse("sin(" * 3000 + "x" + ")" * 3000).root.walk()) == 3001


@pytest.mark.parametrize("name", reference.FUNCTIONS)
def test_a_call_agrees_with_predict_at_the_edges(name):
    edges = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 3.0, -3.0, 2.0, 710.0, 1e300, -1e300]
    variables = reference.VARIABLES[: reference.FUNCTIONS[name][0]]
    rows = np.array(list(itertools.product(edges, repeat=len(variables))))
    for text in (call := reference.as_calls((name, *variables)), f"1/{call}"):  # which shows the sign of a zero
        formula = gp.Formula.parse(text, variables)
        np.testing.assert_allclose([formula(*row) for row in rows.tolist()], formula.predict(rows), 1e-14, err_msg=text)

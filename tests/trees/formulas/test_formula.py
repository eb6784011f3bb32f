import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from asyncgp import Formula
from tests.reference import FUNCTIONS, VARIABLES, as_calls, random_expression, value_of, value_of_text

X = np.random.default_rng(0).uniform(-2, 2, (50, 3))
COLUMNS = dict(zip(VARIABLES, X.T, strict=True))


def test_a_printed_formula_parses_back_to_the_same_size_and_predictions():
    random = np.random.default_rng(2)
    for _ in range(1000):
        formula = Formula.parse(as_calls(random_expression(random, list(FUNCTIONS), 4)), VARIABLES)
        again = Formula.parse(str(formula), VARIABLES)
        assert (again, again.size) == (formula, formula.size)
        np.testing.assert_array_equal(again.predict(X), formula.predict(X))


@pytest.mark.parametrize(
    "text",
    [
        "a - b - c",
        "a - (b - c)",
        "a/b*c",
        "a/(b*c)",
        "-a**2",
        "(-a)**2",
        "2**-a*b",
        "2**abs(a)**0.5",
        "-2**2*a",
        "a*-3 + +b",
        "1e-3*a + .5 - 2.",
    ],
)
def test_precedence_is_pythons(text):
    formula = Formula.parse(text, VARIABLES)
    np.testing.assert_allclose(formula.predict(X), value_of_text(text, COLUMNS), rtol=1e-13)
    np.testing.assert_allclose(formula.predict(X), value_of_text(str(formula), COLUMNS), rtol=1e-13)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_constants_print_without_loss(value):
    assert Formula.parse(str(Formula.parse(repr(value), ["x"])), ["x"]).predict([0.0])[0] == value


@given(st.text(max_size=12))
def test_any_name_survives_printing(name):
    formula = Formula.parse("2*`" + name.replace("`", "``") + "`", [name])
    assert Formula.parse(str(formula), [name]).predict({name: [4.0]})[0] == 8
    assert formula.sympy() == 2 * sympy.Symbol(name)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_sympy_agrees_with_the_reference(name):
    expression = (name, *VARIABLES[: FUNCTIONS[name][0]])
    rows = np.vstack([X[:8] / 2, [0.5, 0, 1]])
    symbolic = Formula.parse(as_calls(expression), VARIABLES).sympy()
    for row, expected in zip(rows, value_of(expression, rows), strict=True):
        if np.isfinite(expected):
            assert float(symbolic.subs(dict(zip(VARIABLES, row, strict=True)))) == pytest.approx(expected)


def test_latex_keeps_names_as_text():
    assert Formula.parse(r"x1/`a_b \input{c}%`").latex() == r"\frac{x_{1}}{\text{a\_b \textbackslash{}input\{c\}\%}}"


def test_size_depth_and_inferred_variables():
    formula = Formula.parse("3.4*x + 6.5/v**2")
    assert (formula.size, formula.depth, formula.variables, formula.loss) == (8, 3, ("x", "v"), None)
    assert pickle.loads(pickle.dumps(formula)) == formula


def test_rounding_touches_only_the_constants():
    formula = Formula.parse("1.23456*`1.23456` - 98765e20/c", ["a", "1.23456", "c"])
    assert (str(formula.rounded(3)), formula.used_variables) == ("1.23*`1.23456` - 9.88e+24/c", ("1.23456", "c"))


def test_a_frame_is_matched_by_name_and_needs_only_the_columns_used():
    formula = Formula.parse("a - c", VARIABLES)
    frame = pd.DataFrame({"note": ["x"], "c": [1.0], "a": [5]})
    assert formula.predict(frame).tolist() == [4]
    assert Formula.parse("2", VARIABLES).predict(frame).tolist() == [2]
    assert Formula.parse("x0 - x1").predict(frame[["c", "a"]]).tolist() == [-4]
    assert formula.predict(np.zeros((0, 3))).shape == (0,)
    with pytest.raises(ValueError, match="unknown column 'c'"):
        formula.predict(frame.drop(columns="c"))
    with pytest.raises(ValueError, match=r"3 column.*not 2"):
        formula.predict(X[:, :2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "ends where"),
        ("a +", "ends where"),
        ("a b", "expected an operator"),
        ("(a", "never closed"),
        ("a)", "out of place"),
        ("(a, b)", "out of place"),
        ("sin(a, b)", "takes 1"),
        ("sine(a)", "unknown primitive 'sine'"),
        ("d", "unknown variable 'd'"),
        ("1e999", "too large"),
        ("__import__('os')", "unknown primitive"),
        pytest.param("(" * 5000 + "a", "nested more than", id="deep"),
        pytest.param("a" + "+a" * 3000, "more than 4,096 nodes", id="large"),
        pytest.param(("a" + "+a" * 2000 + "+(") * 200, "more than 4,096 nodes", id="many large"),
        pytest.param(" " * 2_000_000, "characters long", id="long"),
    ],
)
def test_bad_text_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        Formula.parse(text, VARIABLES)


def test_any_run_of_tokens_is_refused_or_parses_to_a_formula_that_prints_as_itself():
    tokens = [*"xy120()()+-*/^,`é²\0 ", "`a b`", "pi", ".5", "1e308", "1e999", "1e", "**", "sin(", "min(", "ifgtz("]
    random, accepted = np.random.default_rng(0), 0
    for length in random.integers(0, 9, 5000):
        text = "".join(tokens[at] for at in random.integers(0, len(tokens), length))
        try:
            formula = Formula.parse(text)
        except ValueError:
            continue
        again = Formula.parse(str(formula), formula.variables)
        assert (again, again.size) == (formula, formula.size), text
        accepted += 1
    assert 200 < accepted < 1000


def test_a_negative_power_of_zero_is_infinite_in_sympy_too():
    assert Formula.parse("atan(0**-1)").sympy().evalf() == pytest.approx(np.pi / 2)


@pytest.mark.parametrize("rows", [0, 1, 31, 320, 321, 1000])
def test_predict_reads_columns_wherever_they_lie_in_memory(rows):
    wide = np.random.default_rng(rows).uniform(1, 5, (2 * rows, 8))
    formula = Formula.parse("ifgtz(a - 3, d/a, b) + d*b", variables=["a", "b", "c", "d"])
    one_row = np.broadcast_to([1.0, 2.0, 3.0, 4.0], (rows, 4))
    for table in (wide[:rows, :4].copy(), np.asfortranarray(wide[:rows, :4]), wide[::-2, ::-2], one_row):
        a, b, _, d = table.T
        expected = np.where(a > 3, d / a, b) + d * b
        np.testing.assert_array_equal(formula.predict(table), expected)
        np.testing.assert_array_equal(formula.predict({"d": d, "b": b.tolist(), "a": a}), expected)

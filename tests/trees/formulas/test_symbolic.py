"""`predict`, the printed formula and the sympy form agree."""

import pickle

import numpy as np
import pytest
import sympy

from asyncgp import Formula
from tests.reference import FUNCTIONS, VARIABLES, as_calls, random_expression, value_of

# Halves, so that conditionals meet exact zeros.
X = np.random.default_rng(0).integers(-4, 5, (40, 3)) / 2
CHOICES = ["min", "max", "ifgtz", "pdiv", "plog", "psqrt"]


def through_numpy(expression, names, rows):
    # lambdify would let a symbol called exp hide the function.
    dummies = {sympy.Symbol(name): sympy.Dummy() for name in names}
    with np.errstate(all="ignore"):
        return sympy.lambdify(list(dummies.values()), expression.xreplace(dummies), "numpy")(*rows.T)


@pytest.mark.parametrize("name", ["lambda", "E", "I", "pi", "exp", "max", "flow (m³/s)", "2", "a, b", "a`b"])
def test_all_forms_agree_whatever_a_column_is_called(name):
    quoted = "`" + name.replace("`", "``") + "`"
    formula = Formula.parse(f"max({quoted}, 0.5)*exp(x) - {quoted}", [name, "x"])
    wanted = np.maximum(X[:, 0], 0.5) * np.exp(X[:, 1]) - X[:, 0]
    assert np.allclose(Formula.parse(str(formula)).predict({name: X[:, 0], "x": X[:, 1]}), wanted)
    assert {symbol.name for symbol in formula.sympy().free_symbols} == {name, "x"}
    assert np.allclose(through_numpy(formula.sympy(), [name, "x"], X[:, :2]), wanted)


@pytest.mark.parametrize(
    "names", [*([name] for name in CHOICES), ["min", "max"], ["tanh"], [*CHOICES, "tanh"]], ids="-".join
)
def test_deep_nests_export_at_their_own_size(names):
    random, expression = np.random.default_rng(1), "a"
    for level in range(24):
        name = names[level % len(names)]
        arguments = [random_expression(random, ["add"], 1) for _ in range(FUNCTIONS[name][0])]
        arguments[name == "pdiv"] = ("add", expression, VARIABLES[level % 3])
        expression = (name, *arguments)
    formula, wanted = Formula.parse(as_calls(expression), VARIABLES), value_of(expression, X)
    exported = pickle.loads(pickle.dumps(formula.sympy()))
    assert len(formula.latex()) < 30 * formula.size
    assert np.allclose(through_numpy(exported, VARIABLES, X), wanted)
    assert float(exported.subs(dict(zip(VARIABLES, X[0], strict=True)))) == pytest.approx(wanted[0])


def test_unnested_choices_are_sympys_own_and_nested_ones_can_be_spelled_out():
    a, b = sympy.symbols("a b")
    assert Formula.parse("max(a, b) + plog(a)").sympy() == sympy.Max(a, b) + sympy.Piecewise(
        (0, a <= 0), (sympy.log(a), True)
    )
    spelled = Formula.parse("ifgtz(min(a, b), a, 2)").sympy().rewrite(sympy.Piecewise)
    assert isinstance(spelled, sympy.Piecewise)
    assert [spelled.subs({a: 3, b: value}) for value in (1, -1)] == [3, 2]


@pytest.mark.parametrize("test", ["sqrt(-2)", "0/0", "log(min(-1, -2))", "max(min(a, 1), log(-1))"])
def test_a_test_that_is_not_a_real_number_fails_as_in_predict(test):
    formula = Formula.parse(f"ifgtz({test}, a, 7)")
    assert (formula.sympy(), formula.predict([1.0])[0]) == (7, 7)


@pytest.mark.parametrize(
    "text", ["min(a, 2/(b - b))", "max(a, log(plog(-1)))", "ifgtz(-1/0, b, a)", "min(a, 2/psqrt(b))"]
)
def test_an_infinity_keeps_its_sign(text):
    formula = Formula.parse(text, VARIABLES)
    assert np.allclose(through_numpy(formula.sympy(), VARIABLES, X), formula.predict(X))

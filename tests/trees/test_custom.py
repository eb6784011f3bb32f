"""Users' own numeric primitives."""

import fractions
import functools
import itertools
import math
import pickle

import numpy as np
import pytest
import scipy.special
import sympy

import asyncgp as gp
from tests import reference

pytestmark = pytest.mark.filterwarnings("ignore:The primitive (ratio|picky|guarded) runs as Python")


@gp.Primitive
def softplus(x):
    return math.log(1.0 + math.exp(x))


def _in_python(x):
    return x * float(fractions.Fraction(1))  # numba knows no fractions


BLEND = gp.Primitive(lambda a, b, c: a * b + (1.0 - a) * c, name="blend", sympy=lambda a, b, c: a * b + (1 - a) * c)
HYPOT = gp.Primitive(np.hypot)
RATIO = gp.Primitive(lambda a, b: _in_python(a) / b, name="ratio")
ROOT = gp.Primitive(lambda a: a**0.5 / a, name="root")
OWN = [softplus, BLEND, HYPOT, RATIO, ROOT]
IN_NUMPY = {
    "softplus": lambda x: np.log(1 + np.exp(x)),
    "blend": lambda a, b, c: a * b + (1 - a) * c,
    "hypot": np.hypot,
    "ratio": lambda a, b: np.where(b == 0, np.nan, np.divide(a, b)),
}


def value_of(formula, X):
    columns = dict(zip(formula.variables, X.T, strict=True))
    return reference.value_of_text(str(formula), columns | IN_NUMPY)


def test_a_primitive_is_compiled_if_numba_can():
    assert [each.compiled for each in OWN] == [True, True, True, False, True]


def _scaled(a, b, factor=2.0, *, shift=1.0):
    return float(a > b) * factor + shift


def _through_a_closure(helper):
    return lambda a, b: helper(b, a) - softplus(a)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: float(a > b),
        lambda a, b: a > b and not b < 0,
        lambda a, b: np.where(a > b, np.clip(a, -1, 1), np.heaviside(b, 0.5)) + float(a == b),
        lambda a, b: math.log(1 + abs(a), 2) + math.log(3 + b) + math.fmod(a, 2) + math.cbrt(b) + math.exp2(a),
        lambda a, b: scipy.special.expit(a) + scipy.special.erf(b) + scipy.special.xlogy(a * a, a * a),
        scipy.special.xlogy,
        _scaled,
        _through_a_closure(_scaled),
        functools.partial(_scaled, shift=5.0),
        functools.partial(lambda k, a, b: k * a - b, 3),
    ],
)
def test_ordinary_bodies_compile_as_primitives(function):
    primitive = gp.Primitive(function, name="f")
    rows = list(itertools.product([-1.5, 0.0, 0.25, 2.0], repeat=2))
    assert primitive.compiled
    found = gp.Formula.parse("f(a, b)", primitives=[primitive]).predict(rows)
    np.testing.assert_allclose(found, [float(function(*row)) for row in rows], rtol=1e-14)


def test_a_row_loss_compiles_in_the_same_way():
    problem = gp.Regression([1, 2, 3, 4], [0, 0, 9, 9], loss=lambda p, t: _scaled(p, t, 4.0, shift=0.0), classic=True)
    best = gp.run(problem, gp.SteadyState(capacity=10), stop=gp.Stop(matings=10), seed=1).best
    assert best.loss == 4 * np.mean(best.predict([1, 2, 3, 4]) > [0, 0, 9, 9])


def test_a_primitive_that_cannot_compile_says_so_once():
    formula = gp.Formula.parse("slow(a)", primitives=[gp.Primitive(_in_python, name="slow")])
    with pytest.warns(UserWarning, match="slow runs as Python, which is far slower: its use of 'Fraction'"):
        assert formula.predict([2.0]) == 2
    assert formula.predict([3.0]) == 3


@pytest.mark.parametrize("rows", [1, 33, 9000])
def test_predictions_match_numpy(rows):
    X = np.random.default_rng(0).normal(size=(rows, 3))
    text = "blend(softplus(a), ratio(b, hypot(c, 2)), blend(c, 1.5, a - b)) * ratio(sin(a), softplus(b))"
    formula = gp.Formula.parse(text, reference.VARIABLES, OWN)
    np.testing.assert_allclose(formula.predict(X), value_of(formula, X), rtol=1e-9)
    assert gp.Formula.parse(str(formula), reference.VARIABLES, OWN) == formula


@pytest.mark.parametrize("text", ["softplus(a)", "1 / softplus(a)", "ratio(a, b)", "root(a)", "blend(a, b, 1)"])
def test_calling_agrees_with_predict_outside_the_domain(text):
    formula = gp.Formula.parse(text, ["a", "b"], OWN)
    rows = list(itertools.product([0.0, -1.0, 2.0, 1e3, -1e3, math.inf, math.nan], repeat=2))
    np.testing.assert_allclose([formula(*row) for row in rows], formula.predict(rows), rtol=1e-12)


def test_a_guard_against_division_by_zero_is_not_compiled_away():
    def guarded(a, b):
        try:
            return a / b
        except Exception:
            return 1.0

    formula = gp.Formula.parse("guarded(a, b)", primitives=[gp.Primitive(guarded)])
    assert formula.predict([[3, 0], [3, 2]]).tolist() == [1.0, 1.5]


@pytest.mark.parametrize("primitive", [HYPOT, RATIO])
@pytest.mark.parametrize("scale", [1.0, 1e60], ids=["float32", "float64"])
@pytest.mark.parametrize("classic", [True, False])
def test_a_search_finds_a_law_that_needs_the_primitive(primitive, scale, classic):
    X = np.random.default_rng(0).uniform(1, 5, (40, 3)) * [scale, scale, 1]
    y = IN_NUMPY[primitive.name](X[:, 0], X[:, 1]) * X[:, 2]
    problem = gp.Regression(X, y, primitives=["add", "mul", primitive], max_size=9, classic=classic)
    stop = gp.Stop(loss=1e-10 * y.var(), rounds=1000)
    result = gp.run(problem, gp.SteadyState(capacity=300), stop=stop, seed=1, threads=2)
    assert primitive.name in str(result.best)
    assert result.best.loss < 1e-10 * y.var()
    for formula in result.front:
        assert formula.loss == pytest.approx(np.mean((value_of(formula, X) - y) ** 2), abs=1e-12 * y.var())


def test_an_objective_breeds_with_own_primitives():
    problem = gp.Objective(lambda f: abs(f(3, 4) - 5) + abs(f(5, 12) - 13), ["a", "b"], primitives=["sub", HYPOT])
    assert gp.run(problem, gp.SteadyState(capacity=100), stop=gp.Stop(rounds=5, loss=0), seed=1).best.loss == 0


def test_export_uses_the_users_expression_or_an_undefined_function():
    formula = gp.Formula.parse("blend(a, b, 2) + softplus(a)", primitives=OWN)
    a, b = sorted(formula.sympy().free_symbols, key=str)
    assert sympy.simplify(formula.sympy() - (a * b + (1 - a) * 2 + sympy.Function("softplus")(a))) == 0
    assert "softplus" in formula.latex()
    assert [node.label for node in formula.root.arguments] == ["blend", "softplus"]


def test_a_formula_pickles_with_its_decorated_and_anonymous_primitives():
    formula = gp.Formula.parse("ratio(softplus(a), 2)", primitives=[softplus, RATIO])
    before = formula.predict([0.0, 1.0])
    copy = pickle.loads(pickle.dumps(formula))
    assert (copy, copy.predict([0.0, 1.0]).tolist(), copy(0)) == (formula, before.tolist(), math.log(2) / 2)


def test_an_error_in_a_python_primitive_reaches_the_user():
    picky = gp.Primitive(lambda x: {True: _in_python(x)}[x < 100], name="picky")
    formula = gp.Formula.parse("picky(a)", primitives=[picky])
    with pytest.raises(RuntimeError, match="picky failed: KeyError"):
        formula.predict([1000.0])
    assert formula.predict([1.0]) == 1
    problem = gp.Regression([[1.0], [1000.0]], [1.0, 2.0], primitives=[picky], classic=True)
    with pytest.raises(RuntimeError, match="picky failed: KeyError"):
        gp.run(problem, gp.SteadyState(capacity=20), stop=gp.Stop(rounds=2), seed=1)


async def _later(x):
    return x


@pytest.mark.parametrize(
    ("function", "settings", "cause"),
    [
        (3, {}, "expected a function"),
        (lambda x: x, {"name": None}, "needs a name="),
        (lambda x: x, {"name": "Sin"}, "is a built-in primitive"),
        (lambda: 1.0, {}, "arguments must be at least 1"),
        (lambda a, b, c, d: a, {}, "arguments must be at most 3"),
        (lambda *values: 1.0, {}, "give its arity="),
        (lambda x: x, {"arity": 2}, r"f\(-2.5, -2.5\) failed"),
        (lambda x: [x], {}, r"it returned \[-2.5\]"),
        (lambda x: None, {}, "it returned None"),
        (lambda x, counter=itertools.count(): next(counter), {}, "must be repeatable"),  # noqa: B008
        (lambda x: x, {"sympy": "x"}, "sympy must be a function"),
        (_later, {}, "is async"),
    ],
)
def test_a_bad_primitive_is_refused_when_defined(function, settings, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        gp.Primitive(function, **{"name": "f"} | settings)


@pytest.mark.parametrize(
    ("primitives", "cause"),
    [([math.erf], "must be wrapped"), ([RATIO, gp.Primitive(math.erf, name="ratio")], "needs its own name")],
)
def test_a_bad_list_of_primitives_is_refused(primitives, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        gp.Regression([1, 2], [1, 2], primitives=primitives)

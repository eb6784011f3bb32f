import numpy as np
import pytest

import asyncgp as gp
from asyncgp.problems.regression.constraints._gate import BROKEN, PROVEN, SAMPLED
from asyncgp.problems.regression.constraints._guard import Guard
from asyncgp.problems.regression.constraints._reading import read_constraints
from asyncgp.trees._nodes import VARIABLE
from asyncgp.trees._substitution import HOLE

X = {"x": np.linspace(1, 5, 30), "z": np.linspace(-2, 2, 30)[::-1]}
TOWNS = {f"town={name}": np.arange(30) % 3 == at for at, name in enumerate("abc")}


def rules_for(*constraints, inputs=X, **settings):
    return gp.Regression(inputs, X["x"], constraints=constraints, **settings)._rules


def tree_of(text, inputs=X):
    return gp.Formula.parse(text, list(inputs))._tree


@pytest.mark.parametrize(
    ("constraint", "text", "verdict"),
    [
        (gp.Increasing("x"), "x*exp(z) + x/(0.3 + x)", PROVEN),
        (gp.Increasing("x"), "z", PROVEN),
        (gp.Increasing("x"), "x*z", BROKEN),
        (gp.Increasing("x", over={"z": (0, 9)}), "x*z", PROVEN),
        (gp.Increasing("x"), "x + sin(x)", PROVEN),  # its slope touches zero
        (gp.Increasing("x"), "x*z - x*z + 1", SAMPLED),
        (gp.Increasing("x"), "-1/(x - 3)", BROKEN),  # it rises on both sides of its pole
        (gp.Increasing("x"), "x - 1e-12/(x - 3.21)", BROKEN),
        (gp.Increasing("x"), "x - 1e-4*tanh(1e5*(x - 2.345))", BROKEN),  # far narrower than the probes' spacing
        (gp.Increasing("x"), "ifgtz(x - 2.2, x - 0.1, x)", BROKEN),
        (gp.Increasing("x"), "ifgtz(x - 2.2, x + 0.1, x)", SAMPLED),
        (gp.Decreasing("x"), "(x - 5.3)**2", BROKEN),  # just beyond the data
        (gp.Decreasing("x", over=(-9, 5.3)), "(x - 5.3)**2", PROVEN),
        (gp.Decreasing("x"), "1/(x - 0.45)", PROVEN),  # the range stops well short of zero
        (gp.Convex("x"), "max(x*z, x**2)", PROVEN),
        (gp.Convex("x"), "min(x, 3.3)", BROKEN),
        (gp.Concave("x"), "min(x, 3.3)", PROVEN),
        (gp.Concave("x"), "log(x) + 1e-5*max(x, 3.3)", BROKEN),  # a kink too slight for any probe
        (gp.Increasing("x"), "x + ifgtz(x - 3.3, 0, 1e-5)", BROKEN),
        (gp.Concave("x", over=(0, 9)), "sqrt(x) + z", PROVEN),
        (gp.Concave("x", over=(0, 9)), "log(x)", BROKEN),
        (gp.Within(0, None), "(x - 3)**2 + (z - 1)**2", PROVEN),
        (gp.Within(0, None), "(x - 3)**2 + (z - 1)**2 - 1e-7", BROKEN),
        (gp.Within(0, 1), "1/(1 + exp(900*z))", PROVEN),
        (gp.Within(None, 5.3), "x", BROKEN),
        (gp.Through({"x": 0}, 0), "x*exp(z)", PROVEN),
        (gp.Through({"x": 0}, 0), "x + 1e-9*z", BROKEN),
        (gp.Through({"x": 0, "z": 0}, 0), "x + z", PROVEN),
        (gp.Through({"x": 0}, 1), "sin(x)/x", BROKEN),  # predict gives NaN there
        (gp.MaxInputs(1), "x*sin(x)", PROVEN),
        (gp.MaxInputs(1), "x*z", BROKEN),
        (gp.MaxConstants(1), "1.3*x**2 + 1", PROVEN),
        (gp.MaxConstants(1), "1.3*x**2.1", BROKEN),
        (gp.NotInside(["sin", "cos"], "exp"), "sin(exp(x))*exp(z)", PROVEN),
        (gp.NotInside(["sin", "cos"], "exp"), "exp(1 + z*cos(x))", BROKEN),
    ],
    ids=str,
)
def test_verdicts(constraint, text, verdict):
    assert Guard(rules_for(constraint)).verdict(tree_of(text)) == verdict


def test_verdicts_on_random_formulas_agree_with_a_dense_grid():
    random, verdicts = np.random.default_rng(0), []
    x, z = np.meshgrid(np.linspace(0.6, 5.4, 600), np.linspace(-2.4, 2.4, 25))
    parts = ["x", "z", "x*z", "sin(x)", "exp(z)/x", "sqrt(x)", "x**2", "tanh(x - z)", "1/(x + z + 2)", "log(x)*z*z"]
    for order, guard in ((1, Guard(rules_for(gp.Increasing("x")))), (2, Guard(rules_for(gp.Convex("x"))))):
        for _ in range(120):
            terms = [f"{random.normal():.3f}*{part}" for part in random.choice(parts, 3)]
            formula = gp.Formula.parse(" + ".join([f"x**{order}", *terms]), list(X))
            least = np.diff(formula(x, z), order).min() / 0.008**order
            verdicts.append(verdict := guard.verdict(formula._tree))
            assert least > -1e-8 if verdict != BROKEN else least < 0.05, formula
    assert min(verdicts.count(PROVEN), verdicts.count(BROKEN)) > 50


def test_a_category_counts_once_and_has_one_label_at_a_time():
    inputs = X | TOWNS
    tree = tree_of("1 - 0.7*`town=a` - 0.7*`town=b`", inputs)
    assert Guard(rules_for(gp.MaxInputs(1), gp.Within(0.25, 1), inputs=inputs)).verdict(tree) == PROVEN
    assert not Guard(rules_for(gp.Within(0.35, 1), inputs=inputs)).allows(tree)
    slopes = Guard(rules_for(gp.Increasing("x"), inputs=inputs))
    assert slopes.verdict(tree_of("x*town{a: 2, b: 0.1, else: 1}", inputs)) == PROVEN
    assert not slopes.allows(tree_of("x*town{a: 2, b: -0.1, else: 1}", inputs))


def test_a_primitive_of_ones_own_is_judged_by_probes():
    own = gp.Primitive(lambda a: a * a * a, name="cube")
    guard = Guard(rules_for(gp.Increasing("x"), primitives=["mul", own]))
    verdicts = [guard.verdict(gp.Formula.parse(text, list(X), [own])._tree) for text in ("cube(x)", "cube(x)*z")]
    assert verdicts == [SAMPLED, BROKEN]


def test_a_part_of_a_formula_is_judged_in_its_place():
    whole = tree_of("z - x").copy()
    whole["column"][(whole["op"] == VARIABLE) & (whole["column"] == 0)] = HOLE
    guard = Guard(rules_for(gp.Increasing("x")).behind(whole, [tree_of("z"), tree_of("1/x")]))
    assert [guard.allows(tree_of(text)) for text in ("z", "-z", "x")] == [True, False, True]


def test_mending_moves_no_more_constants_than_there_are_points():
    guard = Guard(rules_for(gp.Through({"x": 1, "z": 0}, 2), gp.Through({"x": 3, "z": 1}, 7)))
    before = tree_of("1.2*x**1.4 + 0.7*exp(0.3*z)")
    after = gp.Formula(guard.mended(before, np.flatnonzero(before["value"])), tuple(X))
    assert [after(1, 0), after(3, 1)] == pytest.approx([2, 7], abs=1e-11)
    assert np.count_nonzero(after._tree["value"] != before["value"]) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Increasing(x), Decreasing(x)", "contradict each other where their ranges overlap"),
        ("Within(0, 1), Within(2, None)", "no value suits both"),
        ("Within(0, 1), Through({x: 2}, 3)", "no value suits both"),
        ("Through({x: 2}, 3), Through({z: 0}, 1)", "no value suits both"),
        ("Through({x: 0}, 3), Through({x: 9}, 1), Increasing(x)", r"together contradict Increasing\('x'\)"),
        ("Through({x: 0}, 0), Within(1, None), Decreasing(x)", "together contradict"),
        ("Increasing(X1)", "unknown input 'X1'"),
        ("Within(0, over={y: (0, 1)})", "unknown input 'y'"),
        ("Within(2, 1)", "high limit must be at least 2"),
        ("Within()", "needs a low limit"),
        ("Increasing(x, over=(3, 1))", "must be at least 3"),
        ("Increasing(x, over=(1, 1))", "no width"),
        ("Increasing(0)", "name of an input"),
        ("Through(0, 0)", "dict of values"),
        ("MaxInputs(0)", "at least 1"),
        ("NotInside(sine, exp)", "unknown primitive 'sine'"),
        ("Increasin(x)", "did you mean 'Increasing'"),
        ("Increasing(wind speed)", "needs quotes"),
        ("Increasing(print(1))", "an argument must be"),
        ("x > 0", "must look like"),
    ],
)
def test_bad_constraints_are_named(text, message):
    with pytest.raises(ValueError, match=message):
        rules_for(*read_constraints(text))


def test_constraints_that_only_seem_to_clash_are_accepted():
    text = "Increasing(x, over=(0, 2)), Decreasing(x, over=(2, 9)), Convex(z), Concave(z), Through({x: 0}, -1)"
    assert Guard(rules_for(*read_constraints(text))).allows(tree_of("3 - (x - 2)**2"))


def test_each_constraint_reads_back_from_how_it_prints():
    stated = [gp.Concave("a b", over=(0, 1)), gp.Within(None, -2.5, over={"z": (0, 1)}), gp.Through({"m": 0}, 0)]
    stated += [gp.MaxInputs(2), gp.MaxConstants(0), gp.NotInside("sin", ["sin", "exp"])]
    assert read_constraints(repr(stated)) == stated


def test_a_class_in_place_of_a_constraint_is_refused():
    with pytest.raises(TypeError, match="must be a list such as"):
        rules_for(gp.Increasing)

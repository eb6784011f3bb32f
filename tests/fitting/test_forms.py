"""Reading a form, and telling whether a formula is of it."""

import numpy as np
import pytest

import asyncgp as gp
from asyncgp.fitting._form_parsing import template_of
from asyncgp.trees._vocabulary import BUILT_IN

COLUMNS = ("conc", "Time", "t", "state=treated", "state=untreated")


def template(form, variables=COLUMNS):
    return template_of(form if isinstance(form, gp.Form) else gp.Form(form), variables, BUILT_IN)


def body(text):
    return gp.Formula.parse(text, ["u", "v"])._tree


@pytest.mark.parametrize(
    ("form", "values", "bodies", "text"),
    [
        ("Vm*conc/(K + conc)", [200, 0.1], [], "200*conc/(0.1 + conc)"),
        ("exp(-k*t) + b*t - c", [2, -3, -1], [], "exp(-2*t) - 3*t + 1"),
        ("t + -k*t/k - --k", [2], [], "t - 2*t/2 - 2"),
        ("t**n*n", [2], [], "t**2.0*2"),
        ("conc*f(t/Time) + c", [-1], ["3*sin(u) + u"], "conc*(3*sin(t/Time) + t/Time) - 1"),
        ("f(t - t0, conc)/(1 + f(t - t0, conc))", [-2], ["u/v"], "(t + 2)/conc/(1 + (t + 2)/conc)"),
        ("f(t)*g(state)", [], ["2", "u + 3*v"], "2*(`state=treated` + 3*`state=untreated`)"),
    ],
)
def test_a_formula_gives_back_what_its_form_was_filled_with(form, values, bodies, text):
    known = template(form)
    assert str(gp.Formula(known.filled(np.array(values), list(map(body, bodies))), COLUMNS)) == text
    reading = known.read(gp.Formula.parse(text, COLUMNS)._tree)
    assert reading.values.tolist() == values
    assert [str(gp.Formula(each, ("u", "v"))) for each in reading.bodies] == bodies


@pytest.mark.parametrize(
    ("form", "text", "cause"),
    [
        ("a*t/(a + t)", "2*t/(3 + t)", "one number for each name"),
        ("0.5*t**n", "0.6*t**3", "written in the same way"),
        ("t + conc", "t - conc", "written in the same way"),
        ("conc*f(t)", "conc*(t + Time)", "'Time' is no argument of f"),
        ("f(t/Time)", "Time/t", "is no argument of f"),
        ("f(t) + 1/f(t)", "2*t + 1/(3*t)", "not the same function"),
        (gp.Form("a*t", bounds={"a": (0, 1)}), "2*t", "a = 2 lies outside its bounds"),
    ],
)
def test_another_formula_is_not_of_the_form(form, text, cause):
    with pytest.raises(ValueError, match=cause):
        template(form).read(gp.Formula.parse(text, COLUMNS)._tree)


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("Vm*conc/(K + Conc)", "'Conc'.*did you mean 'conc'"),
        ("a*cnc", "did you mean 'conc'"),
        ("a*exp(-k*Tiem)", "did you mean 'Time'"),
        ("a*T + conc", "did you mean 't'"),
        ("a*state", "did you mean 'state=treated'"),
        ("a*`state=traeted`", "did you mean 'state=treated'"),
        ("a*x + b", "no input"),
        ("a*ln(t)", "unknown primitive 'ln'.*one letter"),
        ("t(conc + a)", "is a column, not a function"),
        ("a(t + 1) + a", "both a constant and a function"),
        ("a*e**(-k*t)", "Euler"),
        ("f(g(t))", "inside another"),
        ("f(t) - f(Time)", "same arguments"),
        ("f(t, a)", "must use a column"),
        ("f(t) + g(t) + h(t) + p(t) + q(t)", "at most 4 unknown functions"),
        ("t + " + " + ".join(f"b{each}" for each in range(65)), "at most 64"),
        ("(" * 5000 + "t" + ")" * 5000, "nested more than"),
        ("t*" * 5000 + "a", "more than 4,096 nodes"),
        ("a*(t", "never closed"),
        ("__import__('os')", "unknown primitive"),
        ("", "ends where"),
        (gp.Form("Vm*t", start={"vm": 1}), "start does not suit the form.*'vm'"),
        (gp.Form("a*t", fixed={"t": 1}), "a column and not a constant"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_mistake_in_a_form_is_named(form, cause):
    with pytest.raises(ValueError, match=cause):
        template(form)


def test_names_that_only_resemble_columns_can_be_constants():
    assert template("A*exp(-(t - t0)/T) + conc/conc50").names == ("A", "t0", "T", "conc50")
    assert template(gp.Form("Conc*t", start={"Conc": 1})).names == ("Conc",)
    with pytest.raises(ValueError, match="did you mean 'x1'"):
        template("a*x1 + x2", ("x0", "x1"))


@pytest.mark.parametrize(
    ("details", "error", "cause"),
    [
        ({"start": [1, 2]}, TypeError, "start must be a dict"),
        ({"start": {"a": np.nan}}, ValueError, "must be finite"),
        ({"fixed": {"a": "1"}}, TypeError, "must be a number"),
        ({"bounds": {"a": 0}}, TypeError, "must be a pair"),
        ({"bounds": {"a": (1, 1)}}, ValueError, "low below its high"),
        ({"bounds": {"a": (0, np.inf)}, "start": {"a": -1}}, ValueError, "outside its bounds"),
        ({"start": {"a": 1}, "fixed": {"a": 1}}, ValueError, "cannot have a start"),
    ],
)
def test_bad_details_are_refused(details, error, cause):
    with pytest.raises(error, match=cause):
        gp.Form("a*t", **details)

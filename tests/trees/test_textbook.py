import numpy as np
import pytest

import asyncgp as gp
from asyncgp.trees.simplifying._textbook import in_textbook_form


@pytest.mark.parametrize(
    ("clumsy", "usual"),
    [
        ("42*(exp(1.13*t) - 1)*exp(-1.3*t)", "42*(exp(-0.17*t) - exp(-1.3*t))"),
        ("3/(2.4/x + 1.2)", "2.5*x/(x + 2)"),
        ("x/(0.2*x + 3.3)", "5*x/(x + 16.5)"),
        ("2*exp(-(0.25*x - 0.4)**2)", "2*exp(-((x - 1.6)/4)**2)"),
        ("exp(-0.02*(x - 3)**2)**2", "exp(-((x - 3)/5)**2)"),
        ("exp(1.5*x - 0.25*x**2)", "9.488*exp(-((x - 3)/2)**2)"),
        ("(p**0.8*a/b)**1.25", "p*(a/b)**1.25"),
        ("-2.2*log(a/b)", "2.2*log(b/a)"),
        ("-2.2/log(0.25*a/b)", "2.2/log(4*b/a)"),
        ("1/(1/a + 1/b)", "a*b/(b + a)"),
        ("V - V*exp(-0.3*t)", "V*(1 - exp(-0.3*t))"),
        ("7/(exp(4.2 - 0.7*t) + 1)", "7/(exp(-0.7*(t - 6)) + 1)"),
        ("0.08*(x + 150)", "0.08*x + 12"),
        ("9/(exp(-0.5*x) + 0.02)", "450/(exp(-0.5*(x - 7.824)) + 1)"),
        ("4/8.93**m", "4*exp(-2.189*m)"),
    ],
)
def test_a_clumsy_spelling_becomes_the_usual_one(clumsy, usual):
    given = gp.Formula.parse(clumsy)
    respelt = gp.Formula(in_textbook_form(given._tree), given.variables)
    assert str(respelt.rounded(4)) == usual
    rows = np.random.default_rng(0).uniform(1, 3, (20, len(given.variables)))
    assert respelt.predict(rows) == pytest.approx(given.predict(rows), rel=1e-12)


@pytest.mark.parametrize(
    "text", ["2*exp(-((x - 4.1)/0.3)**2)", "a*b/(a + b)", "3*10**x", "1/(0.2*x + 3)", "(1e300*x)**9"]
)
def test_a_usual_spelling_stays(text):
    tree = gp.Formula.parse(text)._tree
    assert str(gp.Formula(in_textbook_form(tree), gp.Formula.parse(text).variables)) == str(gp.Formula.parse(text))

"""The whole front reads as a person would write it."""

import numpy as np

import asyncgp as gp

RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.uniform(0, 3, 60), RANDOM.normal(0, 1, 60)


def result_for(y, **settings):
    return gp.run(gp.Regression({"x": X}, y, **settings), stop=gp.Stop(matings=5000), seed=1)


def test_no_function_of_a_constant_stands_on_the_front():
    for level in (142.3, 77.7, 1234.5):
        front = result_for(level * (1 + 0.3 * np.exp(-X)) + NOISE).front
        assert [each.size for each in front if not each.used_variables] == [1]


def test_without_subtraction_a_negative_constant_leads():
    assert str(result_for(78.4 * X - 50, primitives=["add", "mul", "div", "pow"]).best) == "-50 + 78.4*x"


def test_a_decay_is_no_division():
    assert str(result_for(3 * np.exp(-X)).best) == "3*exp(-x)"
    front = result_for(30 * np.exp(-X) + np.sin(5 * X)).front
    assert [str(each).partition("*")[2] for each in front if each.size == 5] == ["exp(-x)"]
    assert not any("/exp(" in str(each) for each in front)

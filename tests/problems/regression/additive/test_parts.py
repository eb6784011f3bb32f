"""The ridge regression, the guards and the terms, each against plain numpy."""

import numpy as np
import pytest

import asyncgp as gp
from asyncgp.problems.regression.additive._inputs import Inputs, knots_of
from asyncgp.problems.regression.additive._ridge import Frame, Ridge
from asyncgp.problems.regression.additive._taming import Tamer
from asyncgp.problems.regression.additive._terms import Effects, Ramp, terms_of, weighted_sum
from asyncgp.trees._nodes import Node, as_tree
from asyncgp.trees._vocabulary import BUILT_IN


def nodes_of(text):
    return list(map(Node._make, gp.Formula.parse(text, ["a", "b"])._tree.tolist()))


def formula_of(nodes):
    return gp.Formula(as_tree(nodes), ("a", "b"))


def test_a_row_that_is_left_out_gets_the_prediction_of_a_fit_without_it():
    random = np.random.default_rng(0)
    X, y, weights = np.eye(4)[random.integers(4, size=30)], random.normal(size=30), random.uniform(0.5, 2, 30)
    weights /= weights.mean()
    fit = Ridge(Frame(X, y, weights), {Effects((0, 1, 2, 3)): "town"}, {"town": 3.0})
    design, penalties = np.c_[X, np.ones(30)], np.diag([3.0, 3, 3, 3, 0])
    for row in range(30):
        weighted = design.T * (weights * (np.arange(30) != row))
        expected = design[row] @ np.linalg.solve(weighted @ design + penalties, weighted @ y)
        assert fit.left_out[row] == pytest.approx(expected)


@pytest.mark.parametrize("spread", [0.3, 1.0])
def test_a_category_s_penalty_is_the_ratio_of_the_variances(spread):
    random = np.random.default_rng(0)
    X = np.eye(200)[random.integers(200, size=3000)]
    y = X @ random.normal(0, spread, 200) + random.normal(size=3000)
    fit = Ridge(Frame(X, y, np.ones(3000)), {Effects(tuple(range(200))): "town"}, {})
    fit.tune()
    assert fit.penalties["town"] == pytest.approx(1 / spread**2, rel=0.3)


def test_elimination_keeps_what_explains_most_and_fits_it_again():
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 4)) + random.normal(size=(500, 1))
    y = X @ [3, 0, 0.3, -2] + random.normal(size=500)
    fit = Ridge(Frame(X, y, np.ones(500)), {Ramp(column): "all" for column in range(4)}, {"all": 1e-6})
    fit.eliminate([0.0] * 4, [4] * 4, room=8)
    assert list(fit.weights) == [Ramp(0), Ramp(3)]
    expected = np.linalg.lstsq(np.c_[X[:, [0, 3]], np.ones(500)], y)[0][:2]
    np.testing.assert_allclose(np.concatenate(list(fit.weights.values())), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "text",
    ["log(a - 0.9)", "b/(5.1 - a)", "sqrt(a*b - 0.9)", "exp(a*b)", "(a - 0.9)**(-1.5)", "asin(a/5.1)"],
)
def test_guards_change_no_row_and_keep_rows_beyond_them_moderate(text):
    random = np.random.default_rng(0)
    X, beyond = random.uniform(1, 5, (200, 2)), random.uniform(0.6, 6.9, (20_000, 2))
    wild, tame = formula_of(nodes_of(text)), formula_of(Tamer(X, BUILT_IN).tamed(nodes_of(text)))
    np.testing.assert_array_equal(tame.predict(X), seen := wild.predict(X))

    def is_moderate(formula):
        return (abs(formula.predict(beyond) - np.median(seen)) < 2.5 * np.ptp(seen)).all()

    assert is_moderate(tame)
    assert not is_moderate(wild)


@pytest.mark.parametrize("text", ["2*a - b", "log(a) + sin(b)", "sqrt(a*b)"])
def test_a_moderate_formula_gets_no_guard(text):
    X = np.random.default_rng(0).uniform(1, 5, (200, 2))
    assert Tamer(X, BUILT_IN).tamed(nodes_of(text)) == nodes_of(text)


def test_a_sum_comes_apart_into_terms_and_goes_together_again():
    formula = gp.Formula.parse("2*a*b - 3/b + 0.5*log(a) - b + 7", ["a", "b"])
    parts = [term.nodes for term in terms_of(formula._tree)]
    assert [str(formula_of(each)) for each in parts] == ["a*b", "1/b", "log(a)", "b"]
    assert formula_of(weighted_sum(zip([2, -3, 0.5, -1], parts, strict=True), 7)) == formula


def test_only_indicators_that_exclude_each_other_are_a_category():
    X = np.array([[1, 0, 1, 1, 0.5, 4], [0, 1, 1, 0, 1.5, 4], [0, 0, 0, 1, 2.5, 4]])
    inputs = Inputs.of(X, ["town=a", "town=b", "tag=x", "tag=y", "size", "year"])
    assert inputs == ([Effects((0, 1))], [2, 3], [4])


def test_every_knot_has_a_dozen_rows_on_each_side():
    values = np.random.default_rng(0).lognormal(size=100)
    knots = knots_of(values)
    assert len(knots) > 4
    assert all(12 <= (values < knot).sum() <= 88 for knot in knots)

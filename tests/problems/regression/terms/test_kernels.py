"""The default search's kernels, on seeded random cases, against numpy."""

import math

import numpy as np
import pytest

import asyncgp as gp
from asyncgp._jit._compile import entry
from asyncgp.problems.regression.terms import _model
from asyncgp.problems.regression.terms._settings import FINAL
from asyncgp.problems.regression.terms.links import PRODUCT, RECIPROCAL, ROOT, SUM
from asyncgp.problems.regression.terms.solving._least_squares import cost_of_pinning, list_columns, pin, solve
from asyncgp.problems.regression.terms.solving._workspace import DROPPED, FIRST_COLUMN, OFFSET, RESPONSE
from asyncgp.trees._nodes import NODE
from asyncgp.trees._primitives import OPCODES
from asyncgp.trees._vocabulary import BUILT_IN
from asyncgp.trees.evaluation._bounds import Box, bounds_of
from asyncgp.trees.evaluation._evaluate import Workspace
from asyncgp.trees.simplifying._digits import to_digits
from asyncgp.trees.simplifying._products import NO_ROOM, Product
from asyncgp.trees.simplifying._tidying import tidy
from tests.problems.regression.terms.subjects import inputs
from tests.reference import VARIABLES, as_calls, random_expression, value_of

X = inputs(50)
ALGEBRA = ["add", "sub", "mul", "div", "square", "neg", "sin", "abs"]


def tree_of(expression):
    return gp.Formula.parse(as_calls(expression), VARIABLES)._tree.copy()


def tame_expression(random, names, depth):
    """One whose every part is finite and clear of zero, so that algebra cannot change its value."""

    def is_tame(part):
        values = abs(value_of(part, X))
        return ((values > 1e-4) & (values < 1e4)).all() and (not isinstance(part, tuple) or all(map(is_tame, part[1:])))

    while not is_tame(expression := random_expression(random, names, depth)):
        pass
    return expression


def test_to_digits_rounds_as_printing_does():
    rounded, random = entry(to_digits), np.random.default_rng(0)
    for _ in range(3000):
        value, digits = random.normal() * 10.0 ** random.integers(-250, 250), int(random.integers(1, 13))
        assert rounded(value, digits) == float(f"{value:.{digits - 1}e}")
    assert [rounded(value, 1) for value in (0.0, 5e-324, 1.7e308, math.inf)] == [0.0, 5e-324, 1.7e308, math.inf]


def test_tidy_keeps_the_value_and_the_primitives_and_stays_in_its_room():
    tidied, random = entry(tidy), np.random.default_rng(0)
    for case in range(600):
        names = ["mul", *random.choice(ALGEBRA, 4).tolist()]
        expression, allowed = tame_expression(random, names, 4), {OPCODES[name] for name in names}
        product, space = Product.for_trees(400, sum(1 << op for op in allowed)), np.zeros(402, NODE)
        room = 400 if case % 4 else int(random.integers(1, 20))
        start = tidied(product, tree_of(expression), is_final := case % 3 > 0, space[1 : room + 1])
        assert not space["span"][0]
        assert not space["span"][room + 1 :].any()
        assert start != NO_ROOM or room < 400
        if start != NO_ROOM:
            tree = space[1 + start : room + 1]
            assert set(tree["op"][tree["arity"] > 0].tolist()) <= allowed
            ratios = gp.Formula(tree, VARIABLES).predict(X) / value_of(expression, X)
            # During the search, a term's weight takes up any positive factor.
            np.testing.assert_allclose(ratios, 1 if is_final else abs(ratios[0]), rtol=1e-6)


def test_bounds_hold_every_value_and_see_poles():
    bounds, random = entry(bounds_of), np.random.default_rng(0)
    box, workspace = Box.of(np.array([[1.0, 5.0]] * 3), 200), Workspace.for_trees(200, BUILT_IN)
    names = ["add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "tanh", "abs", "max"]
    finite = 0
    for _ in range(600):
        expression = random_expression(random, names, 3)
        (low, high), values = bounds(tree_of(expression), box, workspace), value_of(expression, X)
        if high < math.inf:
            finite += 1
            slack = 1e-9 * abs(values)
            assert ((low <= values + slack) & (values - slack <= high)).all(), expression
    assert finite > 300
    assert bounds(tree_of("a*b - c"), box, workspace) == (-4, 24)
    assert bounds(tree_of("1/(a - 2.345)"), box, workspace) == (-math.inf, math.inf)


def random_model(kind, random, link, count):
    """The genome, each term's values as they enter the sum, and the terms' weights."""
    genome, columns, weights = kind.storage(1)[0], [], random.choice([-2, -1, -0.5, 0.5, 1, 2, 3, 1.37, -0.61], count)
    end = _model.FIRST_TERM
    for weight in weights:
        # Least squares never leaves a constant term in a model.
        while np.ptp(value_of(expression := tame_expression(random, ALGEBRA, 2), X)) < 1e-6 and link != SUM:
            pass
        tree, values = tree_of(expression), value_of(expression, X)
        is_logged = link == PRODUCT and (values > 0).all() and random.random() < 0.7
        genome[end] = (_model.LOGGED if is_logged else _model.PLAIN, 1 + len(tree), 0, 0, 0, weight)
        genome[end + 1 :][: len(tree)] = tree
        columns.append(np.log(values) if is_logged else values)
        end += 1 + len(tree)
    genome[0] = (link, end, 0, 0, 0, random.choice([0, 1.5, -0.7]))
    return genome, np.reshape(columns, (count, len(X))).T, weights


@pytest.mark.parametrize(
    ("link", "function"),
    [(SUM, np.positive), (PRODUCT, np.exp), (RECIPROCAL, np.reciprocal), (ROOT, np.sqrt)],
)
def test_an_assembled_model_is_its_link_of_its_weighted_terms(link, function):
    kind, random = gp.Regression(X, X[:, 0])._kind(), np.random.default_rng(link)
    for _ in range(150):
        genome, columns, weights = random_model(kind, random, link, random.integers(0, 5))
        sums = genome[0]["value"] + columns @ weights
        usable = (abs(sums) > 1e-3) & (abs(sums) < 100) & ((sums > 0) | (link != ROOT))
        np.testing.assert_allclose(kind.decode(genome, 0.0).predict(X)[usable], function(sums[usable]), rtol=1e-7)


def solve_and_pin(scorer, model, pinned, weight):
    workspace, sample, frame = scorer.workspace, scorer.samples[FINAL], scorer.frames[FINAL, SUM]
    workspace.state.frame.response, workspace.state.frame.weights = frame.response, frame.weights
    workspace.state.frame.total_weight, workspace.state.frame.salt = frame.total_weight, frame.salt
    list_columns(workspace, sample, model)
    solve(workspace, sample, workspace.state.columns, 0.0)
    foreseen = workspace.matrix[RESPONSE, RESPONSE]
    if pinned:
        foreseen += cost_of_pinning(workspace, pinned, weight)
        pin(workspace, pinned, weight)
    return foreseen


def test_sweeping_gives_weighted_least_squares_and_the_price_of_a_fixed_weight():
    random = np.random.default_rng(0)
    y, weights = X[:, 0] * X[:, 1] + random.normal(size=len(X)), random.uniform(0.1, 3, len(X))
    kind, swept = gp.Regression(X, y, weights=weights)._kind(), entry(solve_and_pin)
    scorer, roots = kind.scorer(), np.sqrt(weights)

    def share_left(columns, targets):
        design = np.c_[np.ones(len(X)), columns] * roots[:, None]
        residuals = design @ np.linalg.lstsq(design, targets * roots, rcond=1e-10)[0] - targets * roots
        return residuals @ residuals / (weights @ (y - np.average(y, weights=weights)) ** 2)

    for _ in range(200):
        count = random.integers(1, 8)
        genome, columns, _ = random_model(kind, random, SUM, count)
        assert swept(scorer, genome, 0, 0.0) == pytest.approx(share_left(columns, y), rel=1e-6)
        solved = scorer.workspace.columns[OFFSET : FIRST_COLUMN + count].copy()
        kept = np.flatnonzero(solved["state"][1:] != DROPPED)
        assert len(kept) == np.linalg.matrix_rank(np.c_[np.ones(len(X)), columns], rtol=1e-10) - 1
        fitted = solved["weight"][0] + columns @ solved["weight"][1:]
        assert np.average((fitted - y) ** 2, weights=weights) / np.cov(y, aweights=weights, ddof=0) == pytest.approx(
            share_left(columns, y), rel=1e-6
        )
        if len(kept):
            expected = share_left(columns[:, kept[1:]], y - 1.5 * columns[:, kept[0]])
            assert swept(scorer, genome, FIRST_COLUMN + int(kept[0]), 1.5) == pytest.approx(expected, rel=1e-6)

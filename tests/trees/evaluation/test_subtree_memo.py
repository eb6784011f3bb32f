import numpy as np
import pytest

import asyncgp as gp
from asyncgp._jit._compile import entry
from asyncgp.trees._vocabulary import BUILT_IN
from asyncgp.trees.evaluation import _subtree_memo
from asyncgp.trees.evaluation._evaluate import STORED, Workspace, in_columns, run_tree, table_of
from asyncgp.trees.evaluation._subtree_memo import SubtreeMemo, abridge
from asyncgp.trees.formulas._parsing import parse
from asyncgp.trees.simd._lanes import DOUBLE, SINGLE
from tests.reference import EXACT, VARIABLES, as_calls, random_expression, value_of

MAX_SIZE = 1000


@entry
def run_abridged(memo, tree, table, workspace, predictions):
    abridge(memo, tree, table, workspace)
    run_tree(memo.abridged, table, workspace, table.blocks, predictions)


@pytest.mark.parametrize("precision", [SINGLE, DOUBLE], ids=lambda each: each.name)
@pytest.mark.parametrize(("places", "columns"), [(8192, 512), (8192, 3), (16, 8), (64, 1)])
def test_abridged_trees_match_numpy_bit_for_bit_however_crowded_the_memo(monkeypatch, precision, places, columns):
    monkeypatch.setattr(_subtree_memo, "_PLACES", places)
    monkeypatch.setattr(_subtree_memo, "_MOST_COLUMNS", columns)
    random = np.random.default_rng(places + columns)
    X = random.normal(size=(300, 3)).astype(precision.dtype)
    cells = in_columns(X, precision)
    table, workspace = table_of(cells, len(X), precision), Workspace.for_trees(MAX_SIZE, BUILT_IN)
    memo, predictions = SubtreeMemo.of(table, MAX_SIZE, BUILT_IN, ["sin"]), np.zeros_like(cells[0])
    parts, reusing = [random_expression(random, EXACT, 4) for _ in range(8)], 0
    for _ in range(500):
        if random.random() < 0.05:
            parts[random.integers(8)] = random_expression(random, EXACT, 4)
        one, other = (parts[index] for index in random.integers(8, size=2))
        expression = ("sub", one, ("div", random_expression(random, EXACT, 2), other))
        run_abridged(memo, parse(as_calls(expression), VARIABLES)[0], table, workspace, predictions.ctypes.data)
        np.testing.assert_array_equal(predictions[: len(X)], value_of(expression, X), as_calls(expression))
        reusing += STORED in memo.abridged["op"][: memo.abridged[0]["span"]]
    assert reusing > 100


@pytest.mark.parametrize("scale", [1, 1e9], ids=["float32", "float64"])
def test_a_run_is_the_same_without_the_memo_and_on_more_threads(monkeypatch, scale):
    random = np.random.default_rng(0)
    X = random.uniform(1, 5, (2500, 3))
    problem = gp.Regression(X, scale * (np.sin(2 * X[:, 0]) + np.log(X[:, 1] * X[:, 2] + 1)), classic=True)

    def course(threads):
        result = gp.run(problem, gp.SteadyState(capacity=200), stop=gp.Stop(rounds=40), seed=3, threads=threads)
        reports = [(each.median_loss, each.mean_size) for each in result.history]
        return reports, [str(each) for each in result.front], result.nodes_evaluated

    on_one, on_two = course(1), course(2)
    monkeypatch.setattr(_subtree_memo, "MEMO_BYTES", 0)
    assert on_one == on_two == course(1)

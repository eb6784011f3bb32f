import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import asyncgp as gp
from asyncgp._jit._compile import entry, new_record
from asyncgp._jit._random import STREAM
from asyncgp.trees._nodes import CONSTANT, NODE, VARIABLE
from asyncgp.trees._primitives import OPCODES, PRIMITIVES
from asyncgp.trees.formulas._space import FormulaSpace
from asyncgp.trees.variation._breeding import OPERATORS, STARTS
from asyncgp.trees.variation._create import create
from asyncgp.trees.variation._variation import vary

create_step, vary_step = entry(create), entry(vary)


class Nursery:
    def __init__(self, names=("add", "mul", "sin"), max_size=60, max_depth=None, constants=(-2, 2), seed=0, **breeding):
        limits = {"max_size": max_size, "max_depth": max_depth, "breeding": gp.Breeding(**breeding)}
        self.grammar = FormulaSpace(
            variables=("a", "b", "c"), primitives=names, constants=constants, **limits
        ).grammar()
        self.stream, self.max_size = new_record(STREAM, state=seed), max_size

    def _write(self, step, *arguments):
        guarded = np.zeros(self.max_size + 8, NODE)
        answer = step(self.grammar, self.stream, *arguments, guarded[: self.max_size])
        assert not guarded[self.max_size :].view(np.uint8).any()
        return guarded[: guarded[0]["span"]], answer

    def create(self):
        return self._write(create_step)[0]

    def vary(self, mother, father, loss=1.0):
        child, operator = self._write(vary_step, mother, father, loss)
        return child, OPERATORS[operator]


def leaf_depths(tree):
    """Checks each node's arity and span on the way."""
    depths, open_nodes = [], []
    for position, (op, span, _, arity, _, value) in enumerate(tree.tolist()):
        assert position == 0 or open_nodes
        assert arity == (0 if op in (VARIABLE, CONSTANT) else PRIMITIVES[op].arity)
        assert np.isfinite(value)
        depths += [] if arity else [len(open_nodes)]
        open_nodes.append([position + span, arity])
        while open_nodes and open_nodes[-1][1] == 0:
            assert open_nodes.pop()[0] == position + 1
            if open_nodes:
                open_nodes[-1][1] -= 1
    assert not open_nodes
    return depths


def labels(tree):
    return tree[["op", "column", "value"]].tolist()


def subtrees(tree):
    return [(start, start + int(span)) for start, span in enumerate(tree["span"])]


@given(
    names=st.lists(st.sampled_from(list(OPCODES)), min_size=1, max_size=5),
    max_size=st.sampled_from([1, 2, 3, 4, 7, 20, 50, 1024]),
    max_depth=st.sampled_from([None, 0, 1, 3, 8]),
    constants=st.sampled_from([None, (-1, 1), range(1, 4)]),
    start=st.sampled_from(STARTS),
    seed=st.integers(0, 2**32),
)
def test_every_tree_is_valid_and_within_the_limits(names, max_size, max_depth, constants, start, seed):
    nursery = Nursery(names, max_size, max_depth, constants, seed, start=start, operators=dict.fromkeys(OPERATORS, 1))
    trees = [nursery.create(), nursery.create()]
    for _ in range(40):
        trees.append(nursery.vary(trees[-1], trees[-2])[0])
    allowed = {*map(OPCODES.get, names), VARIABLE, *([] if constants is None else [CONSTANT])}
    for tree in trees:
        assert max(leaf_depths(tree)) <= (max_size if max_depth is None else max_depth)
        assert set(tree["op"].tolist()) <= allowed


def test_full_grow_and_ramped_have_their_shapes():
    def shapes(start):
        nursery = Nursery(max_size=200, start=start, start_depth=(3, 5))
        return [leaf_depths(nursery.create()) for _ in range(600)]

    def share_full(trees):
        return np.mean([min(depths) == max(depths) >= 3 for depths in trees])

    full, grown, ramped = map(shapes, STARTS)
    assert share_full(full) == 1
    assert {max(depths) for depths in full} == {3, 4, 5}
    assert {max(depths) for depths in grown} == {1, 2, 3, 4, 5}
    assert share_full(ramped) == pytest.approx((1 + share_full(grown)) / 2, abs=0.06)


def families(operator, **settings):
    nursery = Nursery(operators={operator: 1}, start_depth=(2, 3), **settings)
    found = []
    for _ in range(100):
        mother, father = nursery.create(), nursery.create()
        child, used = nursery.vary(mother, father)
        found += [(mother, father, child)] if used == operator else []
    assert len(found) > 40
    return found


def grafts(tree, other):
    """What may have replaced one subtree of `tree` to make `other`, each with that subtree's bounds."""
    old, new = labels(tree), labels(other)
    for start, end in subtrees(tree):
        tail = len(new) - (len(old) - end)
        if old[:start] == new[:start] and old[end:] == new[tail:] and tail > start:
            yield new[start:tail], start, end


def test_crossover_grafts_a_subtree_of_the_father():
    for mother, father, child in families("crossover"):
        his = [labels(father[start:end]) for start, end in subtrees(father)]
        assert any(graft in his for graft, _, _ in grafts(mother, child))


@pytest.mark.parametrize("operator", ["insert", "delete"])
def test_insert_and_delete_add_or_remove_one_function_above_a_subtree(operator):
    for mother, _, child in families(operator):
        larger, smaller = (child, mother) if operator == "insert" else (mother, child)
        assert len(larger) > len(smaller)
        assert any(
            graft == labels(larger[first:last])
            for graft, start, end in grafts(larger, smaller)
            for first, last in subtrees(larger)
            if start < first < end and start + 1 in (first, first - int(larger["span"][start + 1]))
        )


@pytest.mark.parametrize("operator", ["point", "numeric"])
def test_point_and_numeric_mutation_change_one_node(operator):
    counts = []
    for mother, _, child in families(operator):
        changed = [old for old, new in zip(labels(mother), labels(child), strict=True) if old != new]
        assert operator == "point" or all(op == CONSTANT for op, _, _ in changed)
        counts.append(len(changed))
    assert max(counts) == 1
    assert np.mean(counts) > 0.9


def test_operators_are_used_at_their_rates():
    nursery = Nursery(operators={"crossover": 6, "subtree": 3, "copy": 1})
    tree = nursery.create()
    used = [nursery.vary(tree, tree)[1] for _ in range(4000)]
    assert [used.count(name) / 4000 for name in ("crossover", "subtree", "copy")] == pytest.approx(
        [0.6, 0.3, 0.1], abs=0.025
    )


def test_a_step_by_loss_has_a_tenth_of_the_loss_as_its_deviation_and_stays_finite():
    nursery = Nursery(operators={"numeric": 1}, numeric_step="loss")
    one = np.array([(CONSTANT, 1, 0, 0, 0, 1.0)], NODE)
    assert np.std([nursery.vary(one, one, 30.0)[0]["value"][0] for _ in range(3000)]) == pytest.approx(3, rel=0.05)
    assert 1 < abs(nursery.vary(one, one, np.inf)[0]["value"][0]) < np.finfo(np.float32).max


def test_whole_constants_stay_whole_and_within_their_range():
    nursery = Nursery(constants=range(1, 11))
    first = np.concatenate([nursery.create() for _ in range(100)])
    assert set(first["value"][first["op"] == CONSTANT]) == set(range(1, 11))
    for _, _, child in families("numeric", constants=range(1, 11)):
        assert set(child["value"][child["op"] == CONSTANT]) <= set(range(1, 11))

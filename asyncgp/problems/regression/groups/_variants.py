"""Formulas near a fitted one, which the search could not have told from it on the rows of one typical group."""

import math
from collections.abc import Iterator

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.groups._fits import GroupFit
from asyncgp.problems.regression.groups._patterns import Nodes, arguments_of, constant, nodes_in, substituted, times
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, as_tree, branch, fold
from asyncgp.trees._primitives import ADD, DIV, EXP, MUL, POW, SUB

_MOST_TRAIT_LAWS = 4
_NATS_OF_DOUBT = 3.0  # a law is tried unless it is forecast to lose more than this


def _terms(nodes: Nodes, sign: float = 1.0) -> Iterator[tuple[float, Nodes]]:
    """Of a sum: each one's coefficient, and the rest of it."""
    if nodes[0].op in (ADD, SUB):
        left, right = arguments_of(nodes)
        yield from _terms(left, sign)
        yield from _terms(right, sign if nodes[0].op == ADD else -sign)
        return
    first = next(at for at, node in enumerate(nodes) if node.op not in (MUL, DIV))
    if nodes[first].op == CONSTANT:
        yield sign * nodes[first].value, [*nodes[:first], *constant(1), *nodes[first + 1 :]]
    else:
        yield sign, nodes


def _factored(tree: Array) -> Iterator[Array]:
    """A sum with one coefficient taken outside, so that its scale is a constant that may vary."""
    terms = list(_terms(nodes_in(tree)))
    if len(terms) < 2 or not terms[0][0]:
        return
    (scale, total), *others = terms
    for coefficient, rest in others:
        total = branch(ADD, total, times(constant(coefficient / scale), rest))
    yield as_tree(branch(MUL, constant(scale), total))


def _laws(values: Array, trait: Array, node: Nodes) -> Iterator[tuple[float, Nodes]]:
    """Ways for a constant's values to follow a trait, each after the nats that it is forecast to save."""
    count = len(values)

    def line(x: Array, y: Array) -> tuple[float, float, float]:
        slope = np.mean((x - x.mean()) * (y - y.mean())) / x.var()
        saved = count / 2 * np.log(y.var() / ((y - slope * x).var() + 1e-12 * y.var())) - math.log(count) / 2 - 3
        return saved, slope, y.mean() - slope * x.mean()

    saved, slope, offset = line(trait, values)
    yield saved, branch(ADD, times(constant(slope), node), constant(offset))
    if not (values * (sign := np.sign(values[0])) > 0).all():
        return
    sizes = np.log(abs(values))
    saved, slope, offset = line(trait, sizes)
    yield saved - 1, branch(MUL, constant(sign * np.exp(offset)), branch(EXP, times(constant(slope), node)))
    if not (trait > 0).all():
        return
    saved, slope, offset = line(np.log(trait), sizes)
    yield saved, branch(MUL, constant(sign * np.exp(offset)), branch(POW, node, constant(slope)))
    saved, slope, offset = line(1 / trait, sizes)
    yield saved - 1, branch(MUL, constant(sign * np.exp(offset)), branch(EXP, branch(DIV, constant(slope), node)))
    for op, power in ((MUL, 1), (DIV, -1)):
        rest = sizes - power * np.log(trait)
        saved = count / 2 * np.log(sizes.var() / (rest.var() + 1e-12 * sizes.var()))
        yield saved, branch(op, constant(sign * np.exp(rest.mean())), node)


def _unbracketed(node: Node, below: list[Nodes]) -> Nodes:
    """a*(b*c) is spelt a*b*c."""
    if node.op == MUL and below[1][0].op in (MUL, DIV):
        return times(below[0], below[1])
    return branch(node.op, *below) if below else [node]


def _with_traits(fit: GroupFit, traits: Array) -> Iterator[Array]:
    """With a varying constant partly explained by an input that is the same throughout each group."""
    (tree, signs), rows, inputs = fit.spelt, fit.rows, fit.pattern.inputs
    by_group, found = rows.X[np.cumsum(rows.counts) - 1], []
    if len(by_group) < 3:
        return
    plain = {inputs + at: constant(value) for at, value in enumerate((signs * fit.effects.shared).tolist())}
    for index in np.flatnonzero(fit.effects.varies).tolist():
        for column in np.flatnonzero(traits).tolist():
            values = signs[index] * fit.effects.own[:, index]
            for saved, law in _laws(values, by_group[:, column], [Node(VARIABLE, column=column)]):
                if saved > -_NATS_OF_DOUBT and all(math.isfinite(node.value) for node in law):
                    found.append((saved, plain | {inputs + index: law}))
    for _, replacements in sorted(found, key=lambda each: -each[0])[:_MOST_TRAIT_LAWS]:
        yield as_tree(fold(substituted(tree, replacements), _unbracketed))


def _with_factors(fit: GroupFit, traits: Array) -> Iterator[Array]:
    """Times or over an input that it lacks, if the errors follow that input."""
    tree, predictions, y = fit.candidate.tree, fit.posterior.predictions, fit.rows.y
    for column in np.setdiff1d(np.flatnonzero(~traits), tree["column"][tree["op"] == VARIABLE]).tolist():
        values, node = fit.rows.X[:, column], [Node(VARIABLE, column=column)]
        for op, factors in ((MUL, values), (DIV, 1 / values)):
            changed = predictions * factors
            scale = changed @ y / (changed @ changed)
            if np.square(y - scale * changed).sum() < np.square(y - predictions).sum():
                terms = list(_terms(nodes_in(tree)))
                coefficient, rest = terms[0] if len(terms) == 1 else (1.0, nodes_in(tree))
                yield as_tree(branch(op, times(constant(float(scale) * coefficient), rest), node))


def variants_of(fit: GroupFit, traits: Array) -> list[Array]:
    with np.errstate(all="ignore"):
        return [*_with_traits(fit, traits), *_with_factors(fit, traits), *_factored(fit.candidate.tree)]

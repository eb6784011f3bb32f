"""A joint classifier's formula as a start for one search."""

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.additive._terms import terms_of, weighted_sum
from asyncgp.trees._nodes import Node, as_tree
from asyncgp.trees.formulas._space import FormulaSpace


def as_a_seed(tree: Array, space: FormulaSpace) -> Array:
    """The terms that there is room for, longest first, since those are hardest to find again.

    They need no weights, for which the search solves.
    """
    if space.allows(tree):
        return tree
    parts: list[tuple[float, list[Node]]] = []
    for nodes in sorted((each.nodes for each in terms_of(tree)), key=len, reverse=True):
        if space.allows(as_tree(weighted_sum([*parts, (0.1, nodes)], 0.1))):
            parts.append((0.1, nodes))
    return as_tree(weighted_sum(parts, 0.1))

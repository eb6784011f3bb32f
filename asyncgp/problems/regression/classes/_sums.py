"""A formula as a weighted sum of terms, and back."""

from collections.abc import Iterable, Iterator, Mapping

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, as_tree, branch
from asyncgp.trees._primitives import ADD, DIV, MUL, NEG, SUB

Term = tuple[Node, ...]  # a tree without its weight
_ONE = Node(CONSTANT, value=1.0)


def _arguments(nodes: list[Node]) -> tuple[list[Node], list[Node]]:
    return nodes[1 : 1 + nodes[1].span], nodes[1 + nodes[1].span :]


def _without_weight(nodes: list[Node]) -> list[Node]:
    """A product's weight is its leftmost factor."""
    if nodes[0].op == CONSTANT:
        return [_ONE]
    if nodes[0].op == NEG:
        return _without_weight(nodes[1:])
    if nodes[0].op not in (MUL, DIV):
        return nodes
    left, right = _arguments(nodes)
    left = _without_weight(left)
    return right if left == [_ONE] and nodes[0].op == MUL else branch(nodes[0].op, left, right)


def _with_weight(nodes: list[Node], weight: float) -> list[Node]:
    if nodes[0].op in (MUL, DIV):
        left, right = _arguments(nodes)
        return branch(nodes[0].op, _with_weight(left, weight), right)
    constant = [Node(CONSTANT, value=weight)]
    return constant if nodes == [_ONE] else branch(MUL, constant, nodes)


def _summands(nodes: list[Node]) -> Iterator[list[Node]]:
    waiting = [nodes]
    while waiting:
        if (nodes := waiting.pop())[0].op in (ADD, SUB):
            waiting += reversed(_arguments(nodes))
        else:
            yield nodes


def terms_of(tree: Array) -> list[Term]:
    """Without the offset, and without repeats."""
    # A constant's column is only the symbol that made it.
    nodes = [each._replace(column=0) if each.op == CONSTANT else each for each in map(Node._make, tree.tolist())]
    terms = (tuple(_without_weight(each)) for each in _summands(nodes))
    return list(dict.fromkeys(each for each in terms if any(node.op == VARIABLE for node in each)))


def weighted_sum(weights: Mapping[Term, float], tables: Iterable[list[Node]], offset: float, has_sub: bool) -> Array:
    nodes: list[Node] = []
    for term, weight in [*weights.items(), *((tuple(each), None) for each in tables), ((_ONE,), offset)]:
        is_subtracted = bool(nodes) and has_sub and (weight or 0) < 0
        summand = list(term) if weight is None else _with_weight(list(term), -weight if is_subtracted else weight)
        nodes = branch(SUB if is_subtracted else ADD, nodes, summand) if nodes else summand
    return as_tree(nodes)

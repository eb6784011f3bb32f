"""Whether trees from a file are safe for kernels, which check no bounds."""

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._columns import require
from asyncgp.trees._nodes import CONSTANT, VARIABLE
from asyncgp.trees.formulas._space import FormulaSpace
from asyncgp.trees.variation._grammar import MAX_ARITY, Grammar


def _signatures(nodes: Array) -> Array:
    """One number for all that a node shares with its symbol. Parsed constants do not name theirs."""
    op, column, arity, type = (nodes[name].astype(np.int64) for name in ("op", "column", "arity", "type"))
    return np.asarray(op << 32 | np.where(op == VARIABLE, column, 0) << 16 | arity << 8 | type)


def _check_shapes(nodes: Array, lengths: Array) -> list[tuple[Array, Array]]:
    """Gives the positions of the parents and of their children, for each argument in turn."""
    require((lengths > 0).all() and lengths.sum() == len(nodes), "the trees' lengths do not add up")
    roots, spans = np.cumsum(lengths) - lengths, nodes["span"].astype(np.int64)
    require(spans[roots] == lengths, "a tree's root does not describe it")
    ends, families = np.arange(len(nodes)) + 1, []
    for argument in range(MAX_ARITY):
        parents = np.flatnonzero(nodes["arity"] > argument)
        families.append((parents, children := ends[parents]))
        require(children < len(nodes), "a function lacks an argument")
        ends[parents] += spans[children]
    require(ends == np.arange(len(nodes)) + spans, "a subtree's size is wrong")
    return families


def check_trees(nodes: Array, lengths: Array, grammar: Grammar) -> None:
    """`nodes` holds trees of these lengths, one after another. Raises a ValueError unless all obey the grammar."""
    require(lengths <= grammar.rules["max_size"], "a tree is too large")
    families = _check_shapes(nodes, lengths)
    require(nodes["type"][np.cumsum(lengths) - lengths] == 0, "a tree returns a wrong type")

    symbols = grammar.symbols[np.argsort(_signatures(grammar.symbols))]
    known, signatures = _signatures(symbols), _signatures(nodes)
    places = np.searchsorted(known, signatures).clip(max=len(known) - 1)
    # A user's own formula may hold constants even where the search makes none.
    is_plain_constant = signatures == CONSTANT << 32
    require((known[places] == signatures) | is_plain_constant, "a tree holds a node that the problem does not have")
    require(nodes["column"][nodes["op"] == CONSTANT] < len(symbols), "a constant names no symbol")
    for argument, (parents, children) in enumerate(families):
        require(nodes["type"][children] == symbols["takes"][places[parents], argument], "an argument has a wrong type")


def check_formulas(nodes: Array, lengths: Array, space: FormulaSpace, symbols: int) -> None:
    """Likewise, for trees that may hold any built-in primitive, and constants from a grammar of so many symbols."""
    _check_shapes(nodes, lengths)
    arities = np.full(CONSTANT + 1, -1, np.int8)
    arities[[VARIABLE, CONSTANT]], operators = 0, space.vocabulary.operators
    arities[: len(operators)] = [operator.arity for operator in operators]
    require((arities[nodes["op"]] == nodes["arity"]) & (nodes["type"] == 0), "a tree holds an unknown node")
    require(nodes["column"][nodes["op"] == VARIABLE] < len(space.variables), "a variable names no input")
    require(nodes["column"][nodes["op"] == CONSTANT] < symbols, "a constant names no symbol")

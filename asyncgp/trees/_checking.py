"""Whether trees from a file are safe for kernels, which check no bounds."""

import numpy as np

from asyncgp._columns import require, within
from asyncgp._compile import Array
from asyncgp.trees._grammar import MAX_ARITY, Grammar
from asyncgp.trees._nodes import CONSTANT, VARIABLE


def _signatures(nodes: Array) -> Array:
    """One number for all that a node shares with its symbol. Parsed constants do not name theirs."""
    op, column, arity, type = (nodes[name].astype(np.int64) for name in ("op", "column", "arity", "type"))
    return np.asarray(op << 32 | np.where(op == VARIABLE, column, 0) << 16 | arity << 8 | type)


def check_trees(nodes: Array, lengths: Array, grammar: Grammar) -> None:
    """`nodes` holds trees of these lengths, one after another. Raises a ValueError unless all obey the grammar."""
    require(within(lengths, 1, grammar.rules["max_size"] + 1), "a tree is empty or too large")
    require(lengths.sum() == len(nodes), "the trees' lengths do not add up")
    roots, spans = np.cumsum(lengths) - lengths, nodes["span"].astype(np.int64)
    require((spans[roots] == lengths) & (nodes["type"][roots] == 0), "a tree's root does not describe it")

    symbols = grammar.symbols[np.argsort(_signatures(grammar.symbols))]
    known, signatures = _signatures(symbols), _signatures(nodes)
    places = np.searchsorted(known, signatures).clip(max=len(known) - 1)
    # A user's own formula may hold constants even where the search makes none.
    is_plain_constant = signatures == CONSTANT << 32
    require((known[places] == signatures) | is_plain_constant, "a tree holds a node that the problem does not have")
    require(nodes["column"][nodes["op"] == CONSTANT] < len(symbols), "a constant names no symbol")

    ends = np.arange(len(nodes)) + 1
    for argument in range(MAX_ARITY):
        parents = np.flatnonzero(nodes["arity"] > argument)
        children = ends[parents]
        require(children < len(nodes), "a function lacks an argument")
        require(nodes["type"][children] == symbols["takes"][places[parents], argument], "an argument has a wrong type")
        ends[parents] += spans[children]
    require(ends == np.arange(len(nodes)) + spans, "a subtree's size is wrong")

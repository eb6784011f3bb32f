"""Writes out a formula that is only a part of another, and whose variables stand for formulas of their own."""

from collections.abc import Sequence

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, as_int, subroutine
from asyncgp.trees._nodes import (
    CONSTANT,
    MAX_COLUMNS,
    NODE,
    VARIABLE,
    Node,
    as_tree,
    copy_nodes,
    measure_spans,
    put_constant,
)

HOLE = MAX_COLUMNS  # the variable that stands for the part, in the whole formula


@attrs.frozen(eq=False)
class Substitution(Bundle):
    """A whole formula with holes, and a tree for each of the part's variables."""

    whole: Array
    inputs: Array  # their trees, end to end. If there are none, the variables stay as they are.
    starts: Array

    @classmethod
    def of(cls, whole: Array | None = None, inputs: Sequence[Array] = ()) -> "Substitution":
        """By default the part is the whole."""
        whole = as_tree([Node(VARIABLE, column=HOLE)]) if whole is None else np.array(whole)
        trees = np.concatenate(inputs).view(NODE) if inputs else np.zeros(0, NODE)
        return cls(whole, trees, np.cumsum([0, *map(len, inputs)]))

    def room_for(self, size: int) -> int:
        """Enough nodes for the whole formula, around any part of this size."""
        holes = np.count_nonzero((self.whole["op"] == VARIABLE) & (self.whole["column"] == HOLE))
        return len(self.whole) + max(1, int(holes)) * size * int(np.diff(self.starts).max(initial=1))


@subroutine
def substitute(substitution: Substitution, part: Array, out: Array) -> int:
    """Writes the whole formula. Gives its size, or 0 if `out` is too short."""
    at = 0
    for outer in substitution.whole:
        if outer.op != VARIABLE or outer.column != HOLE:
            if at == len(out):
                return 0
            out[at] = outer
            at += 1
            continue
        for position in range(as_int(part[0].span)):
            node = part[position]
            is_replaced = node.op == VARIABLE and len(substitution.inputs) > 0
            start = substitution.starts[node.column] if is_replaced else position
            source = substitution.inputs if is_replaced else part
            count = as_int(source[start].span) if is_replaced else 1
            if at + count > len(out):
                return 0
            if node.op == CONSTANT:  # its column may name a symbol of the part's own grammar
                put_constant(out, at, node.value)
            else:
                copy_nodes(source, start, count, out, at)
            at += count
    measure_spans(out, at)
    return at

"""Where a model is judged by anything but its loss."""

import math

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, as_int, kernel, new_record, record_type
from asyncgp.problems.regression.terms._assembly import Assembler, assemble
from asyncgp.trees._nodes import depth_of
from asyncgp.trees.evaluation._machine import CALL_OUT
from asyncgp.trees.formulas._space import FormulaSpace
from asyncgp.trees.simplifying._products import allows

LIMITS = record_type(max_size=np.int64, max_depth=np.int64)


@attrs.frozen(eq=False)
class Constraints(Bundle):
    """What every formula must keep to, and the scratch for checking it."""

    limits: Record
    assembler: Assembler
    levels: Array

    @classmethod
    def of(cls, space: FormulaSpace, assembler: Assembler, room: int) -> "Constraints":
        max_depth = space.max_size if space.max_depth is None else space.max_depth
        return cls(
            new_record(LIMITS, max_size=space.max_size, max_depth=max_depth), assembler, np.zeros(room, np.int32)
        )


@kernel
def is_allowed(constraints: Constraints, tree: Array) -> bool:
    """No formula that fails this is printed."""
    for node in tree:
        if node.op < CALL_OUT and not allows(constraints.assembler.product, as_int(node.op)):
            return False
    limits = constraints.limits
    return 0 < len(tree) <= limits.max_size and depth_of(tree, constraints.levels) <= limits.max_depth


@kernel
def violation(constraints: Constraints, model: Array) -> float:
    """What to add to the key of a model that has just been fitted. Pruning has already seen to its size."""
    limits, assembler = constraints.limits, constraints.assembler
    if limits.max_depth >= limits.max_size:
        return 0.0
    return 0.0 if is_allowed(constraints, assembler.tree[assemble(assembler, model, True) :]) else math.inf

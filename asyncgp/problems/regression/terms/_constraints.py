"""Where a model is judged by anything but its loss."""

import math

import attrs
import numpy as np

from asyncgp._jit._bundle import Bundle
from asyncgp._jit._compile import Array, Record, as_int, kernel, new_record, record_type, subroutine
from asyncgp.problems.regression.constraints._gate import breach, open_gate
from asyncgp.problems.regression.terms._assembly import Assembler, assemble
from asyncgp.trees._nodes import depth_of
from asyncgp.trees.evaluation._machine import CALL_OUT
from asyncgp.trees.formulas._space import FormulaSpace
from asyncgp.trees.simplifying._products import allows

LIMITS = record_type(max_size=np.int64, max_depth=np.int64, reach=np.float64)

# What breaking the user's constraints adds to a key: at the least, and more if every check fails. An island may pass
# through such models on its way to a law. The saved population ranks them last, or they could crowd out the rest.
CHARGES = {"island": (0.1, 1.0), "saved": (100.0, 100.0)}
# A child that leaves this many times the error at which it would match its mother is charged without a check.
REACH = 2.0


@attrs.frozen(eq=False)
class Constraints(Bundle):
    """What every formula must keep to, and the scratch for checking it."""

    limits: Record
    assembler: Assembler
    levels: Array
    gate: Array  # to the user's own constraints
    charges: Array

    @classmethod
    def of(cls, space: FormulaSpace, assembler: Assembler, room: int, gate: Array | None = None) -> "Constraints":
        max_depth = space.max_size if space.max_depth is None else space.max_depth
        limits = new_record(LIMITS, max_size=space.max_size, max_depth=max_depth, reach=REACH)
        charges = np.array([CHARGES["island"], CHARGES["saved"]])
        return cls(limits, assembler, np.zeros(room, np.int32), open_gate() if gate is None else gate, charges)


@subroutine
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


@kernel
def breach_of(constraints: Constraints, model: Array) -> float:
    """How badly a fitted model fails the quick checks of the user's constraints, from 0 to 1."""
    tree = constraints.assembler.tree[assemble(constraints.assembler, model, True) :]
    return breach(constraints.gate, tree) if len(tree) else 1.0


@kernel
def charge_for(constraints: Constraints, breach: float, is_saved: bool) -> float:
    least, more = constraints.charges[as_int(is_saved), 0], constraints.charges[as_int(is_saved), 1]
    return float(least + more * breach)

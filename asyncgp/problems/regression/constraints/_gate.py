"""How a search's kernels ask about constraints.

The checks are routines that are reached by address, so they compile only for a run that has constraints.
"""

import numpy as np

from asyncgp._jit._compile import Array, address_of, as_int, call, kernel, record_type

# The questions: a quick grade; moving constants onto the points that it must pass through; that, and then the proof.
GRADE, MEND, PROVE, ADMIT = range(4)
# The answers to the last two. SAMPLED is where interval arithmetic could not decide, and probes found nothing wrong.
BROKEN, SAMPLED, PROVEN = range(3)

GATE = record_type(routine=np.int64, judge=np.int64, question=np.int64, answer=np.float64)


def open_gate() -> Array:
    """One that has no constraints behind it."""
    return np.zeros(1, GATE)


@kernel
def is_guarded(gate: Array) -> bool:
    return bool(gate[0].routine != 0)


@kernel
def ask(gate: Array, question: int, tree: Array) -> float:
    gate[0].question = question
    call(gate[0].routine, gate[0].judge, address_of(gate), address_of(tree), as_int(tree[0].span))
    return float(gate[0].answer)


@kernel
def breach(gate: Array, tree: Array) -> float:
    """How badly the tree fails the quick checks: 0 if it passes them all, and at most 1."""
    return ask(gate, GRADE, tree) if is_guarded(gate) else 0.0


@kernel
def keeps(gate: Array, tree: Array) -> bool:
    """Whether the tree keeps every constraint as it stands."""
    return not is_guarded(gate) or ask(gate, PROVE, tree) != BROKEN


@kernel
def admits(gate: Array, tree: Array) -> bool:
    """The same, but its fitted constants may first be moved, in place, to meet a `Through` exactly.

    One whose `type` is not 0 stays, and so does one that stands in two places.
    """
    return not is_guarded(gate) or ask(gate, ADMIT, tree) != BROKEN

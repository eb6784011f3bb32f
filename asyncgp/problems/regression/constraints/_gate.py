"""How a search's kernels ask about constraints.

The checks are routines that are reached by address, so they compile only for a run that has constraints.
"""

import numpy as np

from asyncgp._jit._compile import Array, address_of, as_int, call, kernel, record_type

# The questions: a quick grade; moving its fitted constants, or listed ones, so that it passes through the given
# points; and the proof.
GRADE, MEND_FITTED, MEND_LISTED, PROVE = range(4)
# The answers to the last. SAMPLED is where interval arithmetic could not decide, and probes found nothing wrong.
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
def mend(gate: Array, tree: Array) -> None:
    """Moves fitted constants to meet each `Through` exactly. One stays if its `type` is not 0, or it stands twice."""
    if is_guarded(gate):
        ask(gate, MEND_FITTED, tree)


@kernel
def admits(gate: Array, tree: Array) -> bool:
    """Mends it in place, and says whether it then keeps every constraint."""
    mend(gate, tree)
    return keeps(gate, tree)

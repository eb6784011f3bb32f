"""What an `Objective` keeps for each individual."""

import math
from typing import Any, NamedTuple

import attrs

from asyncgp._jit._compile import Array


class Outcome(NamedTuple):
    cost: float
    cases: Array | None = None


UNFIT = Outcome(math.inf)

# The outcome, the number of calls that it took, and the cause if it failed.
Verdict = tuple[Outcome | None, int, str | None]


@attrs.define(eq=False)
class Item:
    """What is stored in a cell. Scoring a noisy one again adds to the same item."""

    genome: Any
    size: int
    outcome: Outcome | None = None  # for a noisy loss, the mean so far
    scorings: int = 0
    serial: int = 0  # in the birth log, when first scored
    # For the birth log, by serial, since one brood may score an item twice: outcome, calls and any failure.
    answers: dict[int, Verdict] = attrs.Factory(dict)
    cache_key: bytes | None = None  # set while its score is still to be remembered

"""Choosing who survives a merge."""

import numpy as np

from asyncgp._jit._compile import Array, bind, entry
from asyncgp.population._layout import SLOT
from asyncgp.population._selection import beats

HALVINGS = ("pairs", "draws")


@entry
def _play_matches(slots: Array, matches: Array, parsimony: bool) -> None:
    for match in matches:
        if beats(slots[match[1]], slots[match[0]], parsimony):
            match[0] = match[1]


def compile_halving() -> None:
    bind(_play_matches, np.zeros(2, SLOT), np.zeros((1, 2), np.int64), False)


def halve(slots: Array, keep: int, method: str, parsimony: bool, random: np.random.Generator) -> Array:
    """The slot numbers of `keep` winners of two-way tournaments.

    With "pairs" each member plays once, so the best always survives and nobody survives twice.
    With "draws" the players are drawn with replacement.
    """
    if method == "draws":
        matches = random.integers(len(slots), size=(keep, 2))
    else:
        order = random.permutation(len(slots))
        # Members get byes if there are places for them. Otherwise an odd one plays the first match's winner.
        paired = 2 * min(keep, len(slots) - keep)
        matches = np.append(order[:paired], order[paired:].repeat(2))[: 2 * keep].reshape(keep, 2)
        if 2 * keep < len(slots):
            _play_matches(slots, matches[:1], parsimony)
            matches[0, 1] = order[-1]
    _play_matches(slots, matches, parsimony)
    return matches[:, 0]

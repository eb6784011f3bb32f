"""Which rows are kept from the search."""

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_real
from asyncgp.tables._dataset import Dataset

FEWEST_ROWS, USUAL_SHARE = 50, 0.2


def choose_held_out(data: Dataset, share: float | None) -> Array:
    """The same rows whatever the run's seed, so that runs can be compared and resumed."""
    rows = len(data.X)
    if share is None:
        share = USUAL_SHARE if rows >= FEWEST_ROWS else 0.0
    check_real("holdout", share, 0, 0.9)
    held_out = np.zeros(rows, bool)
    shuffled = np.random.default_rng(0).permutation(rows)
    groups = [shuffled]
    if data.has_classes:
        labels = data.outputs["target"][shuffled]
        groups = [shuffled[labels == label] for label in dict.fromkeys(labels)]
    for group in groups:
        held_out[group[: min(round(share * len(group)), len(group) - 1)]] = True
    if share and held_out.sum() < 2:
        raise ValueError(
            f"a holdout of {share} leaves under two of the {rows:,} rows to judge by; raise it, or make it 0"
        )
    return held_out

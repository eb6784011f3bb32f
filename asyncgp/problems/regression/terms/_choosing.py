"""Which formula on the front to recommend."""

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.terms._samples import MAIN, SAMPLES

_NATS_A_NODE = 0.6
# Choosing among so many shapes fits about one row for every so many nodes.
_NODES_A_ROW = 5.0
_ROWS_TO_SEE_A_SPREAD = 30
# The search may pass through a risky formula on its way to a safe one, so it charges less than the answer should.
_MORE_CAUTION = 3.0
_LAWS_RISK = 6.0  # over the rows: all that a formula which looks like a law is ever charged
_LOOSE_FIT = 0.3  # a share of the variance


def shortest_description(
    sizes: Array, errors: Array, is_exact: Array, appraisals: Array, rows: int, taper: float, is_squared: bool
) -> int:
    """The formula that saves the most nats on the targets, less those that it takes to write.

    `errors` are logarithms of the share of the variance that is left. The formulas are in order of size.
    """
    errors = errors + appraisals["risk"] + _MORE_CAUTION * np.maximum(0.0, appraisals["risk"] - _LAWS_RISK / rows)
    tapered = np.expm1(taper * errors) / taper if taper else errors
    gains = (tapered[0] - np.where(is_exact & (taper > 0), errors, tapered)) / 2
    # A formula earns nothing on the rows that its own freedom could fit.
    witnesses = np.maximum(0, rows - appraisals["extra"] / SAMPLES[MAIN].constant - sizes / _NODES_A_ROW)
    if is_squared and rows >= _ROWS_TO_SEE_A_SPREAD:
        # Where a few rows bear most of the error, a formula can gain much by fitting only their noise.
        # In a loose fit they are more likely outliers, which say nothing against gains on the rest.
        closeness = max(0.0, 1 - np.exp(errors.min() - errors[0]) / _LOOSE_FIT)
        witnesses *= np.median(appraisals["evenness"][errors < errors.min() + 2.0]) ** (closeness / 2)
    return int(np.argmax(witnesses * gains - _NATS_A_NODE * (sizes + appraisals["extra"])))

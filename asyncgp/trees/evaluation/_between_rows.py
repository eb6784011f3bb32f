"""Whether a formula has a pole, a gap in its domain or a wild swing between the rows of its data."""

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import with_used_columns
from asyncgp.trees._vocabulary import Vocabulary
from asyncgp.trees.evaluation._bounds import segment_bounds
from asyncgp.trees.evaluation._evaluate import evaluate

_SEGMENTS = 256
_HALVINGS = 30
# How far a formula may stray, in units of its range on the rows: from its values at two neighbours along one input,
# and from that range where there are several inputs.
_LOCAL_SWING, _GLOBAL_SWING = 0.25, 1.0


def two_valued(rows: Array) -> Array:
    """Which columns are switches."""
    return np.asarray(((rows == rows.min(axis=0)) | (rows == rows.max(axis=0))).all(axis=0))


def _neighbours(column: Array) -> tuple[Array, Array]:
    order = np.unique(column, return_index=True)[1]
    order = order[np.linspace(0, len(order) - 1, min(len(order), _SEGMENTS + 1)).astype(int)]
    return order[:-1], order[1:]


def _pairs(rows: Array, is_switch: Array) -> tuple[Array, Array]:
    """Random pairs of rows that agree on every switch. The rows at the ends of each input are among them."""
    random = np.random.default_rng(0)
    starts = np.concatenate([rows.argmin(axis=0), rows.argmax(axis=0), np.resize(np.arange(len(rows)), _SEGMENTS)])
    settings = rows[:, is_switch] @ random.random(is_switch.sum()) if is_switch.any() else np.zeros(len(rows))
    order = np.argsort(settings, kind="stable")
    first, end = (np.searchsorted(settings[order], settings[starts], side) for side in ("left", "right"))
    return starts, order[random.integers(first, end)]


@np.errstate(all="ignore")
def is_wild_between(tree: Array, rows: Array, vocabulary: Vocabulary) -> bool:
    """Bounds the formula on segments between rows, and halves each segment until its bounds are tame."""
    tree, used = with_used_columns(tree)
    rows = rows[:, used]
    # Nothing lies between the two values of a switch.
    is_switch = two_valued(rows)
    if is_switch.all():
        return False
    values = evaluate(tree, rows, vocabulary=vocabulary)
    if len(used) == 1:
        first, second = _neighbours(rows[:, 0])
        limits, swing = np.sort(np.column_stack([values[first], values[second]])), _LOCAL_SWING
    else:
        first, second = _pairs(rows, is_switch)
        limits, swing = np.tile([values.min(), values.max()], (len(first), 1)), _GLOBAL_SWING
    limits += np.array([-1, 1]) * (swing * np.ptp(values) + 1e-12 * abs(values).max())
    starts, ends = rows[first], rows[second]
    for _ in range(_HALVINGS):
        bounds = segment_bounds(tree, starts, ends, vocabulary)
        overshoot = np.maximum(limits[:, 0] - bounds[:, 0], bounds[:, 1] - limits[:, 1])
        doubtful = np.argsort(-overshoot, kind="stable")[: min(_SEGMENTS, (overshoot > 0).sum())]
        if not len(doubtful):
            return False
        starts, ends, limits = starts[doubtful], ends[doubtful], limits[doubtful]
        middles = starts / 2 + ends / 2
        there = evaluate(tree, middles, vocabulary=vocabulary)
        if not ((limits[:, 0] <= there) & (there <= limits[:, 1])).all():
            return True
        starts, ends, limits = np.vstack([starts, middles]), np.vstack([middles, ends]), np.vstack([limits, limits])
    # What stays unbounded at a row itself is only the edge of the formula's domain.
    is_at_a_row = (starts[:, None] == rows[first]).all(axis=2) | (ends[:, None] == rows[second]).all(axis=2)
    return bool((np.isinf(segment_bounds(tree, starts, ends, vocabulary)[:, 1]) & ~is_at_a_row.any(axis=1)).any())

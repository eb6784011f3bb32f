"""Which formula to recommend: the most probable one, given the data and the prior over forms.

A formula's description length, in nats, is the sum of three parts: its form, its fitted constants, and the errors that
it leaves. The shortest is the most probable.
"""

import math
from collections.abc import Sequence

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.evidence._candidates import Candidate, Data
from asyncgp.problems.regression.evidence._noise import Scatter
from asyncgp.trees.evaluation._bounds import segment_bounds

# A constant costs half the logarithm of the rows, as in BIC, and the digits that a close fit needs beyond these nats.
_FREE_PRECISION = 2.0
_NATS_A_ROW_SET_RIGHT = 3.0  # where a loss is flat, and the last rows that had any come to have none
_ROWS_TO_SEE_A_SPREAD, _ROWS_TO_SEE_A_POLE = 30, 8
_LOOSE_FIT = 0.3  # a share of the variance
# The data shows a pole if, apart from its few worst rows, the error falls to this share of a tame or a wild rival's.
_SHOWN_TO_TAME, _SHOWN_TO_WILD = 0.5, 0.9
_NATS_TO_TRUST_A_WAVE = 8.0  # some frequency can always gain a few by chance


def _nats_but_for_errors(candidate: Candidate, precision: float) -> float:
    rows = candidate.data.rows
    if candidate.freedom >= rows and candidate.shape.terms and not candidate.data.has_classes:
        return math.inf  # it would pass through any rows
    for_constants = candidate.constants * math.log(rows) / 2
    return candidate.prior + for_constants + candidate.freedom * max(0.0, precision - _FREE_PRECISION)


def nats_under(candidate: Candidate, scatter: Scatter) -> float:
    """The description length under a model of the noise."""
    return _nats_but_for_errors(candidate, scatter.precision) + scatter.nats + candidate.risk * candidate.data.rows / 2


def _row_nats(data: Data, front: Sequence[Candidate], costs: Sequence[float]) -> Array:
    """What it takes to describe one row's error, less a constant."""
    excess = np.array(costs) - data.baseline
    if data.has_classes:
        return np.maximum(excess, data.floor)
    # A user's own loss may have no lowest value.
    nats: Array = np.log(np.maximum(excess - min(0.0, 2 * excess[-1]), data.floor)) / data.profile.degree
    if not data.profile.is_flat:
        return nats
    # Only the rows that have any loss are evidence.
    shares, gains = np.array([np.mean(each.errors > 0) for each in front]), -np.diff(nats)
    last = shares[:-1] * np.minimum(gains, _NATS_A_ROW_SET_RIGHT)
    return -np.cumsum([0.0, *np.where(shares[1:] > 0, np.sqrt(shares[:-1] * shares[1:]) * gains, last)])


def _squares(candidate: Candidate) -> Array:
    return np.asarray(candidate.data.weights * (candidate.errors / (candidate.errors.max() or 1.0)) ** 2)


def _evenness(candidate: Candidate) -> float:
    """The share of the rows that bear the errors: 1 if they are Gaussian, or more even."""
    squares = _squares(candidate)
    return min(1.0, 3 * squares.mean() ** 2 / np.mean(squares**2)) if squares.any() else 1.0


@np.errstate(all="ignore")
def nats_under_the_loss(data: Data, front: Sequence[Candidate], costs: Sequence[float]) -> Array:
    """The description lengths of a front, in order of size, if the noise is what the problem's loss suits."""
    row_nats = _row_nats(data, front, costs)
    precisions = row_nats[0] - row_nats
    forms = np.array(list(map(_nats_but_for_errors, front, precisions * (not data.has_classes))))
    errors = data.rows * (row_nats + np.array([each.risk for each in front]) / 2)
    if data.profile.degree == 2 and not data.profile.is_flat and data.rows >= _ROWS_TO_SEE_A_SPREAD:
        # Where a few rows bear most of the error, a formula can gain much by fitting only their noise.
        # In a loose fit they are more likely outliers, which say nothing against gains on the rest.
        closeness = max(0.0, 1 - math.exp(-2 * precisions.max()) / _LOOSE_FIT)
        errors *= _evenness(front[int(np.argmin(forms + errors))]) ** (closeness / 2)
    return np.asarray(forms + errors)


def _trimmed_error(candidate: Candidate) -> float:
    """Without the few worst rows, on any of which a pole could have been put."""
    kept = np.sort(_squares(candidate))[: max(1, len(candidate.errors) * 19 // 20 - 2)]
    return float(candidate.errors.max() * np.sqrt(kept.mean()))


def _rests_on_one_row(candidate: Candidate) -> bool:
    """Whether, for some row, all the others leave its prediction uncertain by a good part of the formula's range."""
    from asyncgp.fitting._curve import leverages  # it loads scipy

    data = candidate.data
    shares = leverages(candidate.tree, data.inputs, data.vocabulary).max()
    deviation = math.sqrt(np.mean((candidate.errors / (np.ptp(candidate.predictions) or 1.0)) ** 2))
    return bool(deviation * math.sqrt(shares) > 0.25 * math.sqrt(max(1 - shares, 1e-16)))


def _shows_its_poles(candidate: Candidate, rival: Candidate) -> bool:
    share = _SHOWN_TO_WILD if rival.is_wild else _SHOWN_TO_TAME
    return (
        candidate.data.rows - candidate.freedom >= _ROWS_TO_SEE_A_POLE
        and _trimmed_error(candidate) <= share * _trimmed_error(rival)
        and (candidate.data.has_classes or not _rests_on_one_row(candidate))
    )


def _is_a_plain_wave(candidate: Candidate) -> bool:
    """A wave with few rows to a period swings between them, and yet has no pole."""
    inputs = candidate.data.inputs
    if inputs.shape[1] > 1 or sum(factor.kind == "wave" for factor in candidate.shape.factors()) != 1:
        return False
    ends = np.sort(inputs, axis=0)
    low, high = segment_bounds(candidate.tree, ends[:-1], ends[1:], candidate.data.vocabulary).T
    return bool(high.max() - low.min() < 2 * np.ptp(candidate.predictions))


@np.errstate(all="ignore")
def most_probable(candidates: Sequence[Candidate], nats: Array) -> int:
    """One that is wild between the rows is passed over, unless the data shows its poles."""
    passed: list[int] = []
    for best in np.argsort(np.nan_to_num(nats, nan=np.inf), kind="stable").tolist():
        if not candidates[best].is_wild:
            break
        passed.append(best)
    for wild in reversed(passed):
        is_far_ahead = nats[wild] < nats[best] - _NATS_TO_TRUST_A_WAVE and _is_a_plain_wave(candidates[wild])
        best = wild if is_far_ahead or _shows_its_poles(candidates[wild], candidates[best]) else best
    return int(best)


class Chooser:
    """Chooses from a front as it changes, and remembers what it has worked out about each formula."""

    def __init__(self, data: Data) -> None:
        self.data = data
        self._known: dict[bytes, Candidate] = {}

    def candidates(self, trees: Sequence[Array], risks: Sequence[float] | Array) -> list[Candidate]:
        keys = [tree.tobytes() for tree in trees]
        fresh = {key: Candidate(self.data, tree, risk) for key, tree, risk in zip(keys, trees, risks, strict=True)}
        # Swapped in whole, because a host may ask from another thread.
        self._known = known = {key: self._known.get(key, each) for key, each in fresh.items()}
        return [known[key] for key in keys]

    def choose(self, front: Sequence[Candidate], costs: Sequence[float]) -> int:
        if self.data.profile.has_intervals and costs[-1] == 0:
            return len(front) - 1
        return most_probable(front, nats_under_the_loss(self.data, front, costs))

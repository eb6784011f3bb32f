"""The samples of a table that models are fitted to, and the first least-squares frame for each link on each."""

from typing import NamedTuple

import numpy as np

from asyncgp._compile import Array
from asyncgp.problems._losses import LOGISTIC, LOSSES, Loss
from asyncgp.problems._targets import Targets
from asyncgp.problems._views import Views, padded
from asyncgp.problems.terms._desk import BASIS, FRAME
from asyncgp.problems.terms._links import LINKS
from asyncgp.problems.terms._model import MOST_TERMS, ROOT, SUM


class Sample(NamedTuple):
    rows: int
    # An error counts against its own target plus this many typical ones. Small targets give a law away, unless noise
    # drowns them. None is the plain loss.
    relative_to: float | None = None
    nats: float = 1.5  # what a node must explain, over all these rows
    constant: float = 1.0
    exponent: float = 2.5
    most_terms: int = MOST_TERMS - 12
    is_cautious: bool = False
    steps: int = 3
    reweighings: int = 1
    slack: float = 1.0
    grain: float = 0.1  # as a share of the charge for a node


_ISLAND = Sample(64, 0.3, nats=3.0, exponent=1.0, most_terms=4, reweighings=0, slack=1.5)
SAMPLES = [
    Sample(2048, is_cautious=True, steps=2),
    Sample(16_384, is_cautious=True, steps=10, reweighings=30),
    _ISLAND,
    _ISLAND._replace(relative_to=1.0),
    _ISLAND._replace(rows=128, relative_to=3.0, nats=2.0, reweighings=1),
    _ISLAND._replace(rows=256, relative_to=None, nats=2.0, reweighings=1, most_terms=8),
]
# The saved population's, and the one for finished formulas. The rest are islands'.
MAIN, JUDGE = range(2)

# An error this small, as a share of the targets' spread, is what rounding leaves of an exact fit.
_EXACT = 1e-11


class Bases:
    """Owns the arrays that `records` and `frames` point into."""

    def __init__(self, views: Views, targets: Targets, loss: Loss) -> None:
        self._views, self._targets, self._loss = views, targets, loss
        self.is_least_squares = loss is LOSSES["squared"] and targets.lower is None
        self.records, self.frames = np.zeros(len(SAMPLES), BASIS), np.zeros((len(SAMPLES), len(LINKS)), FRAME)
        self.shelf_rows: list[int] = []
        self._kept: list[Array] = []
        random = np.random.default_rng(0)
        for index, sample in enumerate(SAMPLES):
            self._add(index, sample, random.choice(views.rows, min(views.rows, sample.rows), replace=False))
        self.frames["salt"] = random.integers(2**64, size=self.frames.shape, dtype=np.uint64)

    def _add(self, index: int, sample: Sample, rows: Array) -> None:
        views, loss, basis = self._views, self._loss, self.records[index]
        aim = self._targets.aim[rows]
        sizes = aim / (abs(aim).max() or 1.0)
        given = np.ones(len(rows)) if self._targets.weights is None else self._targets.weights[rows]
        relative = np.ones(len(rows))
        if sample.relative_to is not None and (typical := np.median(abs(sizes))) > 1e-30:
            relative /= np.hypot(sizes / typical, sample.relative_to)
        # Other losses have a scale of their own, or targets that are no measure of their errors.
        weights = given * relative ** (loss.degree or 0) if loss.scales and self._targets.lower is None else given
        weights = weights / weights.mean()
        basis["sample"] = np.frombuffer(bytes(views.sample(rows, weights)), basis["sample"].dtype)[0]
        for link in range(len(LINKS)):
            self._add_frame(self.frames[index, link], link, aim, sizes, given * relative**2)

        basis["rows"] = filled = len(padded(aim))
        self.shelf_rows += [filled] * (filled not in self.shelf_rows)
        basis["shelf"] = self.shelf_rows.index(filled)
        spread = np.average(abs(sizes - np.average(sizes, weights=weights)), weights=weights) * abs(aim).max()
        basis["floor"] = (_EXACT * spread * views.error_unit) ** (loss.degree or 1) + 100 * views.noise + 1e-300
        if loss is LOGISTIC:
            # Classes that can be told apart perfectly would pay for any size.
            basis["floor"], basis["cushion"] = 1e-3, 0.3
        basis["charge"] = 2 * sample.nats / max(len(rows), min(sample.rows, 64))
        basis["grain"] = sample.grain * basis["charge"]
        basis["reweighings"] = sample.reweighings if self.is_least_squares else max(sample.reweighings, 3)
        basis["reweighings"][SUM] *= not self.is_least_squares
        # A formula that can pass through every row says nothing.
        basis["most_terms"] = min(sample.most_terms, max(1, len(rows) // 3))
        for name in ("constant", "exponent", "is_cautious", "steps", "slack"):
            basis[name] = getattr(sample, name)

    def _add_frame(self, frame: Array, link: int, aim: Array, sizes: Array, weights: Array) -> None:
        with np.errstate(all="ignore"):
            response = LINKS[link].inverse(aim)
            # A root's slope is endless at zero, where noise would then count for everything.
            weights = weights * LINKS[link].slope(abs(sizes) + 0.05 * abs(sizes).mean() * (link == ROOT)) ** 2
        is_usable = np.isfinite(response) & np.isfinite(weights)
        response, weights = padded(np.where(is_usable, response, 0.0)), padded(np.where(is_usable, weights, 0.0))
        weights /= weights.max() or 1.0
        self._kept += [response, weights]
        frame["response"], frame["weights"] = response.ctypes.data, weights.ctypes.data
        frame["total_weight"] = weights.sum()


def box_around(inputs: Array) -> Array:
    """A low and a high end for each column: a little beyond its values, but never across zero."""
    low, high = inputs.min(axis=0), inputs.max(axis=0)
    margin = 0.1 * high - 0.1 * low
    with np.errstate(over="ignore"):
        lower, upper = low - margin, high + margin
    return np.stack(
        [
            np.where(low >= 0, np.maximum(lower, low / 2), lower),
            np.where(high <= 0, np.minimum(upper, high / 2), upper),
        ],
        axis=1,
    )

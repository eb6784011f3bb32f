"""The samples of a table that models are fitted to, and the first least-squares frame for each link on each."""

import math

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression._losses import LOGISTIC, LOSSES, Loss
from asyncgp.problems.regression._views import Views, padded
from asyncgp.problems.regression.terms._desk import BASIS, FRAME
from asyncgp.problems.regression.terms._linear_fit import LinearFit
from asyncgp.problems.regression.terms._links import LINKS
from asyncgp.problems.regression.terms._model import ROOT, SUM
from asyncgp.problems.regression.terms._samples import FIRST_ISLAND, JUDGE, SAMPLES, Sample

_LEAD_ON_LONG_TABLES = 0.005  # where each finished formula costs a pass over all the rows
_GRAIN = 0.1  # of the charge for a node
# Where the linear fit explains less of the variance than this, the large samples grow, since the law may be faint.
_FAINT, _MOST_GROWTH, _MOST_ROWS = 0.05, 8.0, 65_536
_RARE = 4.0  # a row with this many times the usual influence is likelier to be drawn
_AS_GIVEN = ("constant", "exponent", "largest_power", "has_simple_powers", "is_cautious", "steps", "slack", "lead")


def _priority_sample(random: np.random.Generator, sizes: Array, count: int) -> tuple[Array, Array]:
    """Rows, drawn in proportion to their sizes, and how many each stands for (Duffield, Lund and Thorup, 2007)."""
    priorities = sizes / (1.0 - random.random(len(sizes)))
    runner_up, rows = np.split(np.argpartition(priorities, -count - 1)[-count - 1 :], [1])
    rows = random.permutation(np.sort(rows))
    return rows, np.maximum(1.0, priorities[runner_up] / sizes[rows])


class Bases:
    """Owns the arrays that `records` and `frames` point into."""

    def __init__(self, inputs: Array, views: Views, loss: Loss, most_terms: int) -> None:
        self._views, self._profile, self._loss = views, views.profile, loss
        targets = views.profile.targets
        self.is_least_squares = loss is LOSSES["squared"] and targets.lower is None
        self._weights = np.ones(views.rows) if targets.weights is None else targets.weights
        self._response, self._balance, self._entropy = targets.aim, np.ones(views.rows), 1.0
        if loss is LOGISTIC and 0 < (share := np.average(targets.aim > 0, weights=self._weights)) < 1:
            # Least squares on balanced classes, with the prior log-odds added, is a safe start however rare one is.
            self._response = targets.aim + math.log(share / (1 - share))
            self._balance = 0.5 / np.where(targets.aim > 0, share, 1 - share)
            self._entropy = -share * math.log2(share) - (1 - share) * math.log2(1 - share)
        self.linear_fit = LinearFit(inputs, self._response, self._weights * self._balance, most_terms)
        self._growth = min(_MOST_GROWTH, max(1.0, _FAINT / max(1e-9, 1 - self.linear_fit.share_left)))
        sizes = np.maximum(1.0, self.linear_fit.influence * views.rows / _RARE)

        self.records, self.frames = np.zeros(len(SAMPLES), BASIS), np.zeros((len(SAMPLES), len(LINKS)), FRAME)
        self.shelf_rows: list[int] = []
        self._kept: list[Array] = []
        random = np.random.default_rng(0)
        drawn: list[tuple[Array, Array]] = []
        for index, sample in enumerate(SAMPLES):
            is_large = index < FIRST_ISLAND
            count = min(views.rows, _MOST_ROWS, round(sample.rows * self._growth) if is_large else sample.rows)
            # Large samples of one size share their rows, and so their memory.
            if same := [each for each in drawn if len(each[0]) == count and (is_large or count == views.rows)]:
                drawn.append(same[0])
            elif count == views.rows or (sample.relative_to is not None and loss is not LOGISTIC):
                drawn.append((random.choice(views.rows, count, replace=False), np.ones(count)))
            else:
                drawn.append(_priority_sample(random, sizes, count))
            self._add(index, sample, *drawn[index])
        self.rows = [rows for rows, _ in drawn]
        self.frames["salt"] = random.integers(2**64, size=self.frames.shape, dtype=np.uint64)

    def _add(self, index: int, sample: Sample, rows: Array, stands_for: Array) -> None:
        views, loss, profile, basis = self._views, self._loss, self._profile, self.records[index]
        aim, given, balance = profile.targets.aim[rows], self._weights[rows] * stands_for, self._balance[rows]
        sizes = aim / (abs(aim).max() or 1.0)
        relative = np.ones(len(rows))
        if sample.relative_to is not None and (typical := np.median(abs(sizes))) > 1e-30:
            relative /= np.hypot(sizes / typical, sample.relative_to)
        # Other losses have a scale of their own, or targets that are no measure of their errors.
        weights = given * relative**profile.degree if loss.scales and not profile.is_flat else given
        weights = weights / weights.mean()
        basis["sample"] = np.frombuffer(bytes(views.sample(rows, weights)), basis["sample"].dtype)[0]
        for link in range(len(LINKS)):
            self._add_frame(self.frames[index, link], link, self._response[rows], sizes, given * balance * relative**2)

        basis["rows"] = filled = len(padded(aim))
        self.shelf_rows += [filled] * (filled not in self.shelf_rows)
        basis["shelf"] = self.shelf_rows.index(filled)
        spread = np.average(abs(sizes - np.average(sizes, weights=weights)), weights=weights) * abs(aim).max()
        basis["floor"] = profile.exact_excess(spread)
        if loss.degree and spread:
            basis["log_unit"] = profile.degree * np.log(spread * profile.error_scale)
            basis["cushion"] = sample.negligible ** (profile.degree / 2) * np.exp(basis["log_unit"])
            basis["negligible"], basis["taper"] = sample.negligible, sample.taper
        if loss is LOGISTIC:
            # Classes that can be told apart perfectly would pay for any size.
            basis["floor"], basis["cushion"] = 1e-3 * self._entropy, 0.3
        # A sample that holds all of a rare class tells as much as a far larger plain one.
        worth = stands_for.sum() * (stands_for @ balance**2) / np.sum((stands_for * balance) ** 2)
        basis["charge"] = 2 * sample.nats / max(worth, min(sample.rows, 64))
        basis["grain"] = _GRAIN * basis["charge"]
        basis["reweighings"] = sample.reweighings if self.is_least_squares else max(sample.reweighings, 3)
        basis["reweighings"][SUM] *= not self.is_least_squares
        if views.rows > SAMPLES[JUDGE].rows:
            sample = sample._replace(lead=max(sample.lead, _LEAD_ON_LONG_TABLES / self._growth))
        # A formula that can pass through every row says nothing.
        for name in ("most_terms", "most_factors"):
            basis[name] = min(getattr(sample, name), max(1, len(rows) // 3))
        for name in _AS_GIVEN:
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

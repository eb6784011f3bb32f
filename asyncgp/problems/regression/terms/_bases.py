"""The samples of a table that models are fitted to, and the first least-squares frame for each link on each."""

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression._losses import LOGISTIC, LOSSES, Loss
from asyncgp.problems.regression._targets import Targets
from asyncgp.problems.regression._views import Views, padded
from asyncgp.problems.regression.terms._desk import BASIS, FRAME
from asyncgp.problems.regression.terms._links import LINKS
from asyncgp.problems.regression.terms._model import ROOT, SUM
from asyncgp.problems.regression.terms._samples import FIRST_ISLAND, JUDGE, SAMPLES, Sample

# An error this small, as a share of the targets' spread, is what rounding leaves of an exact fit.
_EXACT = 1e-11
_LEAD_ON_LONG_TABLES = 0.005  # where each finished formula costs a pass over all the rows
_GRAIN = 0.1  # of the charge for a node
_AS_GIVEN = ("constant", "exponent", "largest_power", "has_simple_powers", "is_cautious", "steps", "slack", "lead")


class Bases:
    """Owns the arrays that `records` and `frames` point into."""

    def __init__(self, views: Views, targets: Targets, loss: Loss) -> None:
        self._views, self._targets, self._loss = views, targets, loss
        self.is_least_squares = loss is LOSSES["squared"] and targets.lower is None
        self.records, self.frames = np.zeros(len(SAMPLES), BASIS), np.zeros((len(SAMPLES), len(LINKS)), FRAME)
        self.shelf_rows: list[int] = []
        self._kept: list[Array] = []
        random = np.random.default_rng(0)
        self.rows: list[Array] = []
        for index, sample in enumerate(SAMPLES):
            count = min(views.rows, sample.rows)
            # Large samples of one size share their rows, and so their memory.
            same = [rows for rows in self.rows if len(rows) == count and (index < FIRST_ISLAND or count == views.rows)]
            self.rows.append(same[0] if same else random.choice(views.rows, count, replace=False))
            self._add(index, sample, self.rows[index])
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
        if loss.degree and spread:
            basis["log_unit"] = loss.degree * np.log(spread * views.error_unit)
            basis["cushion"] = sample.negligible ** (loss.degree / 2) * np.exp(basis["log_unit"])
            basis["negligible"], basis["taper"] = sample.negligible, sample.taper
        if loss is LOGISTIC:
            # Classes that can be told apart perfectly would pay for any size.
            basis["floor"], basis["cushion"] = 1e-3, 0.3
        basis["charge"] = 2 * sample.nats / max(len(rows), min(sample.rows, 64))
        basis["grain"] = _GRAIN * basis["charge"]
        basis["reweighings"] = sample.reweighings if self.is_least_squares else max(sample.reweighings, 3)
        basis["reweighings"][SUM] *= not self.is_least_squares
        if views.rows > SAMPLES[JUDGE].rows:
            sample = sample._replace(lead=max(sample.lead, _LEAD_ON_LONG_TABLES))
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

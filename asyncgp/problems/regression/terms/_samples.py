"""The samples of a table that models are fitted to, and the first least-squares frame for each link on each."""

import math

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression._losses import LOGISTIC, LOSSES, Loss
from asyncgp.problems.regression._views import Views, padded
from asyncgp.problems.regression.terms._linear_fit import LinearFit
from asyncgp.problems.regression.terms._settings import FINAL, FIRST_ISLAND, SampleSettings, SearchSettings
from asyncgp.problems.regression.terms.links import LINKS, SUM
from asyncgp.problems.regression.terms.solving._workspace import FRAME, SAMPLE


def _priority_sample(random: np.random.Generator, sizes: Array, count: int) -> tuple[Array, Array]:
    """Rows, drawn in proportion to their sizes, and how many each stands for (Duffield, Lund and Thorup, 2007)."""
    priorities = sizes / (1.0 - random.random(len(sizes)))
    runner_up, rows = np.split(np.argpartition(priorities, -count - 1)[-count - 1 :], [1])
    rows = random.permutation(np.sort(rows))
    return rows, np.maximum(1.0, priorities[runner_up] / sizes[rows])


class Samples:
    """A table's samples. It owns the arrays that `records` and `frames` point into."""

    def __init__(
        self,
        inputs: Array,
        views: Views,
        loss: Loss,
        settings: SearchSettings,
        most_terms: int,
        divisor: Array | None = None,
    ) -> None:
        self._views, self._profile, self._loss, self._settings = views, views.profile, loss, settings
        targets = views.profile.targets
        self._amounts = targets.aim if divisor is None else targets.aim * divisor  # which errors are relative to
        self.is_least_squares = loss is LOSSES["squared"] and targets.lower is None
        self._weights = np.ones(views.rows) if targets.weights is None else targets.weights
        self._response, self._balance, self._entropy = targets.aim, np.ones(views.rows), 1.0
        if loss is LOGISTIC and 0 < (share := np.average(targets.aim > 0, weights=self._weights)) < 1:
            # Least squares on balanced classes, with the prior log-odds added, is a safe start however rare one is.
            self._response = targets.aim + math.log(share / (1 - share))
            self._balance = 0.5 / np.where(targets.aim > 0, share, 1 - share)
            self._entropy = -share * math.log2(share) - (1 - share) * math.log2(1 - share)
        self.linear_fit = LinearFit(inputs, self._response, self._weights * self._balance, most_terms)
        self._growth = min(settings.most_growth, max(1.0, settings.faint / max(1e-9, 1 - self.linear_fit.share_left)))
        sizes = np.maximum(1.0, self.linear_fit.influence * views.rows / settings.rare)

        self.records, self.frames = (
            np.zeros(len(settings.samples), SAMPLE),
            np.zeros((len(settings.samples), len(LINKS)), FRAME),
        )
        self.shelf_rows: list[int] = []
        self._kept: list[Array] = []
        random = np.random.default_rng(0)
        drawn: list[tuple[Array, Array]] = []
        for index, wanted in enumerate(settings.samples):
            is_large = index < FIRST_ISLAND
            count = min(
                views.rows, settings.most_rows, round(wanted.count * self._growth) if is_large else wanted.count
            )
            # Large samples of one size share their rows, and so their memory.
            if same := [each for each in drawn if len(each[0]) == count and (is_large or count == views.rows)]:
                drawn.append(same[0])
            elif count == views.rows or (wanted.relative_to < math.inf and loss is not LOGISTIC):
                drawn.append((random.choice(views.rows, count, replace=False), np.ones(count)))
            else:
                drawn.append(_priority_sample(random, sizes, count))
            self._add(index, wanted, *drawn[index])
        self.rows = [rows for rows, _ in drawn]
        self.frames["salt"] = random.integers(2**64, size=self.frames.shape, dtype=np.uint64)

    def _add(self, index: int, wanted: SampleSettings, rows: Array, stands_for: Array) -> None:
        views, loss, profile, sample = self._views, self._loss, self._profile, self.records[index]
        for name, value in attrs.asdict(wanted).items():
            sample[name] = value
        aim, given, balance = profile.targets.aim[rows], self._weights[rows] * stands_for, self._balance[rows]
        sizes, amounts = (each / (abs(each).max() or 1.0) for each in (aim, self._amounts[rows]))
        relative = np.ones(len(rows))
        if wanted.relative_to < math.inf and (typical := np.median(abs(amounts))) > 1e-30:
            relative /= np.hypot(amounts / typical, wanted.relative_to)
        # Other losses have a scale of their own, or targets that are no measure of their errors.
        weights = given * relative**profile.degree if loss.scales and not profile.is_flat else given
        weights = weights / weights.mean()
        sample["subset"] = np.frombuffer(bytes(views.sample(rows, weights)), sample["subset"].dtype)[0]
        for link in range(len(LINKS)):
            self._add_frame(self.frames[index, link], link, self._response[rows], sizes, given * balance * relative**2)

        sample["rows"] = filled = len(padded(aim))
        self.shelf_rows += [filled] * (filled not in self.shelf_rows)
        sample["shelf"] = self.shelf_rows.index(filled)
        spread = np.average(abs(sizes - np.average(sizes, weights=weights)), weights=weights) * abs(aim).max()
        sample["floor"] = profile.exact_excess(spread)
        if loss.degree and spread:
            sample["log_unit"] = profile.degree * np.log(spread * profile.error_scale)
            sample["cushion"] = wanted.negligible ** (profile.degree / 2) * np.exp(sample["log_unit"])
        else:
            sample["negligible"] = sample["taper"] = 0.0
        if loss is LOGISTIC:
            # Classes that can be told apart perfectly would pay for any size.
            sample["floor"], sample["cushion"] = 1e-3 * self._entropy, 0.3
        # A sample that holds all of a rare class tells as much as a far larger plain one.
        worth = stands_for.sum() * (stands_for @ balance**2) / np.sum((stands_for * balance) ** 2)
        if loss is LOGISTIC:  # uneven weights leave fewer effective rows
            worth *= self._weights.mean() ** 2 / np.mean(self._weights**2)
        sample["charge"] = 2 * wanted.nats / max(worth, min(wanted.count, 64))
        sample["reweighings"] = wanted.least_reweighings if self.is_least_squares else max(wanted.least_reweighings, 3)
        sample["reweighings"][SUM] *= not self.is_least_squares
        sample["first_steps"] = sample["later_steps"] = wanted.steps
        if index == FINAL and not self.is_least_squares:
            # Least squares would pull the constants away from where screening left them, and each of the many
            # reweighings stands in for the loss only nearby.
            sample["first_steps"], sample["later_steps"] = 0, 1
        if views.rows > self._settings.samples[FINAL].count:
            sample["lead"] = max(wanted.lead, self._settings.lead_on_long_tables / self._growth)
        # A formula that can pass through every row says nothing.
        for name in ("most_terms", "most_factors"):
            sample[name] = min(getattr(wanted, name), max(1, len(rows) // 3))

    def _add_frame(self, frame: Array, link: int, aim: Array, sizes: Array, weights: Array) -> None:
        with np.errstate(all="ignore"):
            response = LINKS[link].inverse(aim)
            weights = weights * LINKS[link].slope(abs(sizes) + LINKS[link].least_size * abs(sizes).mean()) ** 2
        is_usable = np.isfinite(response) & np.isfinite(weights)
        response, weights = padded(np.where(is_usable, response, 0.0)), padded(np.where(is_usable, weights, 0.0))
        weights /= weights.max() or 1.0
        self._kept += [response, weights]
        frame["response"], frame["weights"] = response.ctypes.data, weights.ctypes.data
        frame["total_weight"] = weights.sum()

"""Which of a pattern's constants vary, which are shared and which are held: stepwise, by description length."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.fitting._group_curve import GroupCurve
from asyncgp.fitting._mixed import RESOLUTION, Effects, fit_effects, sharpened
from asyncgp.problems.regression.evidence._noise import Scale, scatter_of
from asyncgp.problems.regression.groups._fits import Errors, GroupFit, Rows, posed
from asyncgp.problems.regression.groups._patterns import Pattern
from asyncgp.trees._lookups import MOST_LISTED
from asyncgp.trees._nodes import VARIABLE
from asyncgp.trees.simplifying._digits import nearest_simple

_FACTORS = 2 ** np.linspace(-2, 2, 97)  # on a constant, among which each group looks for its own basin
_SHARE_AFTER_A_SCAN = 0.3  # of the squared error, at which another basin is taken up
_MOST_SCANNED_ROWS = 20_000
_MOST_VARYING = 10
_NATS_FOR_A_CHANGE = 0.05
_SHARP, _SHARP_EXPONENT = 0.02, 0.1  # the standard errors within which a constant may be held at a round number
_GROSS = 7.0  # deviations. A group's constants bend to its rows, so a lesser outlier cannot be told from uneven noise.


class Effort(NamedTuple):
    """How hard one pattern is looked at."""

    steps: int  # of one fit
    tolerance: float  # in nats
    doubt: float  # a change is tried unless it is forecast to lose more nats than this
    misses: int  # changes that may be tried in vain, one after another


QUICK, THOROUGH = Effort(8, 0.1, 0.0, 1), Effort(25, 0.01, 4.0, 16)


def _changed(effects: Effects, index: int, **fields: Any) -> Effects:
    arrays = {name: getattr(effects, name).copy() for name in fields}
    for name, value in fields.items():
        arrays[name][..., index] = value
    return attrs.evolve(effects, **arrays)


def _shared(effects: Effects, index: int) -> Effects:
    return _changed(effects, index, own=effects.shared[index], ratios=0.0)


class Selection:
    """The fits of one pattern to one set of rows."""

    def __init__(self, pattern: Pattern, rows: Rows) -> None:
        self._pattern, self._rows = pattern, rows
        self._curve = GroupCurve(pattern.tree, rows.data.vocabulary, rows.X, rows.counts)

    @property
    def work(self) -> int:
        return self._curve.work

    def first_effects(self) -> Effects:
        start, none = self._pattern.start, np.zeros(len(self._pattern.start))
        own = np.tile(start, (len(self._rows.groups), 1))
        return Effects(start, own, none, ~self._pattern.is_held_at_first, none > 0)

    def fitted(self, effects: Effects, errors: Errors, steps: int, tolerance: float = 0.0) -> GroupFit | None:
        found = fit_effects(posed(self._pattern, self._curve, errors), effects, steps, tolerance)
        return GroupFit(self._pattern, self._rows, errors, found) if found else None

    def finished(self, fit: GroupFit) -> GroupFit:
        """With its constants at their optimum, and not only near it."""
        closer = self.fitted(fit.effects, fit.errors, 60, 1e-4) or fit
        closer = attrs.evolve(
            closer, posterior=sharpened(posed(self._pattern, self._curve, fit.errors), closer.posterior)
        )
        return closer if closer.nats < fit.nats + 1 and closer.is_allowed else fit

    def _misfits(self, own: Array) -> Array:
        """Trials by groups: the squared error that is left whatever the group's scale and offset."""
        curve, y = self._curve, self._rows.y / self._rows.scales[0].spread
        values = curve(own) / self._rows.scales[0].spread
        values, y = (each - (curve.sums(each) / curve.counts).repeat(curve.counts, axis=-1) for each in (values, y))
        explained = np.nan_to_num(curve.sums(values * y).clip(0) ** 2 / curve.sums(values**2), posinf=0)
        return np.asarray(curve.sums(y**2) - explained)

    def _scanned(self, effects: Effects) -> Effects:
        """Steps cannot lead a group from one frequency or peak to another, so each non-linear constant is scanned."""
        pattern, groups = self._pattern, np.arange(len(self._rows.groups))
        if not 8 * len(groups) <= len(self._rows.y) <= _MOST_SCANNED_ROWS:
            return effects
        indices = np.flatnonzero(effects.is_free & ~pattern.is_linear & (effects.shared != 0))[:6].tolist()
        while indices:
            found = []
            for index in indices:
                own = np.tile(effects.own, (len(_FACTORS), 1, 1))
                own[:, :, index] *= _FACTORS[:, np.newaxis]
                misfits = self._misfits(own := own.clip(pattern.lower, pattern.upper))
                share = misfits.min(axis=0).sum() / (misfits[len(_FACTORS) // 2].sum() + RESOLUTION**2)
                # Steps get there by themselves, unless a ridge or a plain lies on the way.
                best, here = misfits.argmin(axis=0), len(_FACTORS) // 2
                places = np.arange(len(_FACTORS))[:, np.newaxis]
                is_on_the_way = ((places - best) * (places - here) < 0) & (abs(places - here) > 1)
                has_ridge = (misfits * is_on_the_way).max(axis=0) > 0.95 * misfits[here]
                has_ridge &= misfits.min(axis=0) < _SHARE_AFTER_A_SCAN * misfits[here]
                found.append((share if has_ridge.any() else 1.0, index, own[best, groups, index]))
            share, index, values = min(found, key=lambda each: each[0])
            if not (share < _SHARE_AFTER_A_SCAN and (values * effects.shared[index] > 0).all()):
                break
            # A ratio this large leaves the rows alone to decide, until the first step estimates it.
            effects = _changed(effects, index, own=values, ratios=1e3, is_logarithmic=True)
            indices.remove(index)
        return effects

    def _varied(self, fit: GroupFit, index: int, ratio: float) -> Effects:
        """A constant that bends the curve is taken to keep its sign, and so is a scale whose errors grow with it."""
        value, is_term = fit.effects.shared[index], self._pattern.is_term[index]
        is_scale = fit.errors.scale.kind != "even" and not is_term
        by_factors = value != 0 and (is_scale or not self._pattern.is_linear[index])
        ratio /= abs(value) if by_factors else 1.0
        return _changed(fit.effects, index, ratios=ratio, is_free=True, is_logarithmic=by_factors)

    def _relinked(self, effects: Effects, index: int) -> Iterator[Effects]:
        value, by_factors = effects.shared[index], effects.is_logarithmic[index]
        if (effects.own[:, index] * value > 0).all():
            ratio = effects.ratios[index] * (abs(value) if by_factors else 1 / abs(value))
            yield _changed(effects, index, ratios=ratio, is_logarithmic=not by_factors)

    def _changes(self, fit: GroupFit) -> Iterator[tuple[float, Effects]]:
        """Each with the nats that it is forecast to save."""
        effects, posterior, to_vary = fit.effects, fit.posterior, self._rows.nats_to_vary
        to_free = math.log(len(self._rows.y)) / 2 + max(0.0, -math.log(posterior.variance) / 2 - 2)
        (varying, ratios), freeing = posterior.gains_from_varying(), posterior.gains_from_freeing()
        sharing, is_undetermined = posterior.losses_from_sharing(), posterior.is_undetermined
        for index, value in enumerate(effects.shared.tolist()):
            if effects.varies[index]:
                yield to_vary - sharing[index], _shared(effects, index)
                yield from ((-1.0, each) for each in self._relinked(effects, index))
                continue
            is_free = effects.is_free[index]
            if (is_free or freeing[index] > -math.inf) and 0 < ratios[index] < math.inf:
                varied = self._varied(fit, index, ratios[index])
                yield varying[index] - to_vary - (0.0 if is_free else to_free + 1 - freeing[index]), varied
                # It may do the work of one that varies already, and do it better.
                for other in np.flatnonzero(effects.varies).tolist() if is_free else ():
                    yield -2.0 - 1 / (1 + max(0.0, varying[index])), _shared(varied, other)
            if not is_free:
                yield freeing[index] - to_free - 1, _changed(effects, index, is_free=True)
            elif self._pattern.may_hold[index] and not is_undetermined[index]:
                variance = posterior.covariance[index, index] * posterior.variance
                # Any vague constant has some round number within its error.
                is_sharp = variance < (_SHARP_EXPONENT if self._pattern.is_exponent[index] else _SHARP) ** 2
                for simple in [nearest_simple(value)] * bool(is_sharp) + [0.0] * bool(self._pattern.is_term[index]):
                    held = _changed(effects, index, shared=simple, own=simple, is_free=False)
                    yield to_free - np.square(value - simple) / variance / 2, held

    def _other_noise(self, fit: GroupFit) -> Errors | None:
        """The account of the noise that the errors favour, if it is not the fit's own."""
        rows, predictions = self._rows, fit.posterior.predictions
        if not rows.has_outliers or fit.posterior.variance <= RESOLUTION**2:
            return None
        # A row that the fit follows closely would otherwise hide its error.
        roots = np.sqrt(np.maximum(1 - fit.posterior.leverages(rows.counts), 0.05))

        def account(scale: Scale) -> tuple[float, Errors]:
            errors = scale.residuals(predictions)[0] / roots
            nats, precision, _, deviation, far = scatter_of(scale._replace(residuals=lambda _: (errors, roots)), errors)
            for_the_rest = len(errors) * math.log(scale.spread) + scale.nats - (len(errors) - len(far)) * precision
            gross = far[abs(errors[far]) > _GROSS * deviation]
            return nats, Errors(scale, gross, (nats - for_the_rest) * len(gross) / max(1, len(far)))

        best = min(map(account, rows.scales), key=lambda each: each[0])[1]
        return None if best.scale is fit.errors.scale and np.array_equal(best.outliers, fit.errors.outliers) else best

    def _improved(self, fit: GroupFit, effort: Effort) -> GroupFit | None:
        changes = sorted((each for each in self._changes(fit) if each[0] > -effort.doubt), key=lambda each: -each[0])
        trials = [(effects, fit.errors) for _, effects in changes[: effort.misses]]

        def in_turn() -> Iterator[tuple[Effects, Errors]]:
            yield from trials[:1]
            if errors := self._other_noise(fit):
                yield fit.effects, errors
            yield from trials[1:]

        for effects, errors in in_turn():
            named = fit.pattern.tree["column"][fit.pattern.tree["op"] == VARIABLE]
            tables = np.isin(named, fit.pattern.inputs + np.flatnonzero(effects.varies)).sum()
            if effects.varies.sum() > _MOST_VARYING or tables * (fit.rows.groups.max() + 1) > MOST_LISTED:
                continue
            tried = self.fitted(effects, errors, effort.steps, effort.tolerance)
            is_better = tried is not None and tried.nats < fit.nats - _NATS_FOR_A_CHANGE
            if tried and is_better and (effort is QUICK or tried.is_allowed or not fit.is_allowed):
                return tried
        return None

    @np.errstate(all="ignore")
    def best(self, start: Effects, errors: Errors, effort: Effort, most_work: float) -> GroupFit | None:
        if (fit := self.fitted(start := self._scanned(start), errors, 0)) is None:
            return None
        if not start.varies.any():  # a fit to the pooled rows could lose the form among the groups' differences
            changes = [each for each in self._changes(fit) if each[0] > 0 and each[1].varies.any()]
            start = max(changes, key=lambda each: each[0])[1] if changes else start
        fit = self.fitted(start, errors, 2 * effort.steps, effort.tolerance) or fit
        while self.work < most_work and (better := self._improved(fit, effort)):
            fit = better
        return fit

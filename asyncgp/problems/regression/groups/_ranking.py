"""Which of many mixed fits deserve a closer look, a place on the front, or the standing of a rival."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from asyncgp.problems.regression.evidence._weighing import Rival, with_rivals
from asyncgp.problems.regression.groups._curves import is_line_or_power
from asyncgp.problems.regression.groups._fits import GroupFit
from asyncgp.problems.regression.groups._presenting import GroupFormula

_NATS_WORTH_A_CLOSER_LOOK, _MOST_ON_THE_FRONT = 10.0, 8
_DEVIATIONS_TO_REFUTE = 1.96


def nats_of(fit: GroupFit) -> float:
    return fit.nats


def leaders_among(fits: Sequence[GroupFit], count: int) -> list[GroupFit]:
    """The most probable, if they are near the best. Those that break a constraint come last."""
    ranked, leaders = sorted(fits, key=nats_of), list[GroupFit]()
    for each in ranked:
        if len(leaders) == count or (leaders and each.nats > leaders[0].nats + _NATS_WORTH_A_CLOSER_LOOK):
            break
        if each.is_allowed and not any(_agree(each, other) for other in leaders):
            leaders.append(each)
    return leaders or ranked[:count]


def kinetic_laws(fits: Sequence[GroupFit]) -> list[GroupFit]:
    """The most probable of those laws with each number of constants, if the leader is not far ahead."""
    found: dict[int, GroupFit] = {}
    for each in (ranked := sorted(fits, key=nats_of)):
        if each.is_kinetic and each.nats < ranked[0].nats + len(each.rows.y) / 2 and not each.candidate.is_wild:
            found.setdefault(each.constants, each)
    return [each for count, each in found.items() if count <= ranked[0].constants]


def unless_refuted(laws: Sequence[GroupFit], leader: GroupFit) -> GroupFit:
    """A law of kinetics stands against a form with no fewer constants, unless that gains more than chance would.

    Measured curves are never quite right, so the chance is judged from the rows, by Vuong's test (1989).
    """

    def stands(fit: GroupFit) -> bool:
        chance = math.sqrt(len(fit.rows.y)) * np.std(fit.row_nats - leader.row_nats)
        return bool(fit.constants <= leader.constants and fit.nats - leader.nats < _DEVIATIONS_TO_REFUTE * chance)

    is_as_plain = leader.is_kinetic or is_line_or_power(leader.candidate.shape, leader.constants, leader.rows.is_trait)
    standing = () if is_as_plain else filter(stands, laws)
    return min(standing, key=nats_of, default=leader)


def corners_of(fits: Sequence[GroupFit]) -> list[GroupFit]:
    """A few that each explain the rows better than any smaller one."""
    kept: list[GroupFit] = []
    for each in sorted(fits, key=lambda each: (len(each.candidate.tree), each.nats_for_errors)):
        if (not kept or each.nats_for_errors < kept[-1].nats_for_errors - 1) and each.is_allowed:
            kept.append(each)
    return [kept[at] for at in np.linspace(0, len(kept) - 1, min(len(kept), _MOST_ON_THE_FRONT)).round().astype(int)]


def _agree(one: GroupFit, other: GroupFit) -> bool:
    """Whether they are one model in two spellings, to well within the noise."""
    residuals = one.errors.scale.residuals
    gaps = (
        residuals(one.posterior.predictions)[0] - residuals(other.posterior.predictions)[0]
    ) / one.errors.scale.spread
    return bool(gaps @ gaps < 0.02 * one.posterior.variance)


def weighed_against(best: GroupFormula, formulas: Iterable[GroupFormula]) -> list[Rival]:
    """The best's rivals, likeliest first, with one for each shape."""

    def agree(one: GroupFormula, other: GroupFormula) -> bool:
        return one._fit.candidate.shape == other._fit.candidate.shape or _agree(one._fit, other._fit)

    own, ranked = best._fit, sorted(formulas, key=lambda each: each._fit.nats)
    behind = ((each, each._fit.nats - own.nats) for each in ranked)
    weighed = with_rivals(best, behind, agree, lambda each: each._fit.candidate.is_wild <= own.candidate.is_wild)
    return [Rival(*each) for each in weighed[1:]]

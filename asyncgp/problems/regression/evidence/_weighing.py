"""Formulas weighed against each other when the noise is not known: each under the noise that suits it best."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._plain import Plain
from asyncgp.problems.regression.evidence._candidates import Candidate
from asyncgp.problems.regression.evidence._choosing import most_probable, nats_under
from asyncgp.problems.regression.evidence._noise import Noise, Scatter
from asyncgp.problems.regression.evidence._shapes import Shape
from asyncgp.trees.formulas._formula import Formula

# Beyond these a formula is a stand-in and no law. Its errors are then misfit, which says nothing of the noise.
# With many inputs, a loose fit is easier to come by.
LAWS_SIZE, _LAWS_PRECISION, _FEW_INPUTS = 45, 1.0, 3
_NATS_WORTH_A_REFIT = 12.0  # behind the leader
_WORK_OF_REFITS = 100_000  # rows times constants squared, which comes to about a tenth of a second
_NATS_FOR_THE_FRONT = 0.1  # so that a refit which changes only digits does not displace a formula there
_LEAST_WEIGHT, MOST_RIVALS = 0.002, 5

T = TypeVar("T")


class Rival(NamedTuple):
    """A formula that the data cannot tell from the best. `weight` is its probability, among the best and its rivals."""

    formula: Formula
    weight: float


@attrs.frozen
class Evidence(Plain):
    """What a search under `loss="auto"` found out besides its best formula."""

    noise: Noise
    weight: float  # of the best formula
    rivals: tuple[Rival, ...]  # likeliest first

    def _as_fields(self) -> dict[str, Any]:
        return {**Plain._as_fields(self), "rivals": [each._asdict() for each in self.rivals]}


def nats_of(candidate: Candidate) -> float:
    return nats_under(candidate, candidate.scatter)


def _refitted(candidate: Candidate) -> Candidate:
    """With its constants at the optimum of its own noise's likelihood, and with the digits that they need."""
    from asyncgp.problems.regression.evidence import _likelihood  # it loads scipy

    if candidate.refitted is None:
        free = _likelihood.refit_to_noise(candidate)
        simpler = (_likelihood.with_simple_exponents(free), _likelihood.with_simple_pure_numbers(free))
        allowed = (each for each in (free, *simpler) if each and each.keeps_constraints)
        candidate.refitted = min(allowed, key=nats_of, default=candidate)
    return candidate.refitted


def _is_fit_to_print(candidate: Candidate) -> bool:
    """As it stands, though its constants were rounded and spelt with no thought of a reader."""
    return not candidate.looks_exact and candidate.in_usual_spelling is candidate


def noise_of(candidate: Candidate, scatter: Scatter) -> Noise:
    kept = len(candidate.predictions) - len(scatter.outliers)
    deviation = scatter.deviation * math.sqrt(kept / max(1, kept - len(candidate.fitted)))
    return Noise(scatter.scale.kind, float(deviation), tuple(scatter.outliers.tolist()))


@np.errstate(all="ignore")
def weigh(front: Sequence[Candidate], others: Sequence[Candidate], refits: int) -> list[tuple[Candidate, float]]:
    """The best of these and then its rivals, with their weights. Empty if the best looks like no law."""

    printable = [each for each in front if len(each.tree) <= LAWS_SIZE and _is_fit_to_print(each)]

    def rough_nats(candidate: Candidate) -> float:
        return nats_of(candidate) - _NATS_FOR_THE_FRONT * (candidate in printable)

    by_shape: dict[Shape, Candidate] = {}
    for each in sorted([*front, *others], key=rough_nats):
        by_shape.setdefault(each.shape, each)
    # A contender's constants may have been fitted to a few of the rows.
    limit = nats_of(leader := next(iter(by_shape.values()))) + _NATS_WORTH_A_REFIT + leader.data.rows / 4
    shortlist = [each for each in by_shape.values() if nats_of(each) < limit and len(each.tree) <= LAWS_SIZE][:refits]
    work_before = np.cumsum([0, *(each.data.rows * each.constants**2 for each in shortlist)])
    shortlist = shortlist[: np.count_nonzero(work_before[:-1] < _WORK_OF_REFITS)]
    shortlist = [each for each in shortlist if each in front or _refitted(each).keeps_constraints]
    ranked = [min([_refitted(each), *[each] * (each in printable)], key=rough_nats) for each in shortlist]
    refitted = {each.shape for each in shortlist}
    ranked += [each for each in front if each not in shortlist and (each in printable or each.shape not in refitted)]
    nats = np.array(list(map(rough_nats, ranked)))
    best = ranked[first := most_probable(ranked, nats)]
    least_precision = _LAWS_PRECISION * (1 if best.data.inputs.shape[1] <= _FEW_INPUTS else 2)
    if len(best.tree) > LAWS_SIZE or not best.scatter.precision > least_precision:
        return []
    behind = ((ranked[index], nats[index] - nats[first]) for index in np.argsort(nats, kind="stable").tolist())
    return with_rivals(best, behind, _agree, lambda each: each.is_wild <= best.is_wild)


def with_rivals(
    best: T,
    others: Iterable[tuple[T, float]],
    agree: Callable[[T, T], bool],
    is_eligible: Callable[[T], bool] = lambda _: True,
) -> list[tuple[T, float]]:
    """The best and then its rivals, each with its probability among them. None outweighs the best.

    others: likeliest first, each with the nats by which it is behind. Of those that `agree`, only the first counts.
    """
    chosen, odds = [best], [1.0]
    for each, nats in others:
        if len(chosen) > MOST_RIVALS or not (ratio := math.exp(min(0.0, -nats))) > _LEAST_WEIGHT:
            break
        if not any(agree(each, earlier) for earlier in chosen) and is_eligible(each):
            chosen.append(each)
            odds.append(ratio)
    return [(each, ratio / sum(odds)) for each, ratio in zip(chosen, odds, strict=True)]


def _agree(one: Candidate, other: Candidate) -> bool:
    """Whether they are one formula in two spellings, to well within the noise."""
    if one.shape == other.shape:  # as two may become when they are refitted
        return True
    residuals: Array = (
        one.scatter.scale.residuals(one.predictions)[0] - one.scatter.scale.residuals(other.predictions)[0]
    )
    return bool(np.sum((residuals / one.scatter.deviation) ** 2) < 0.02)


def front_through(best: Any, formulas: Iterable[Any]) -> list[Any]:
    """Each has a lower loss than every smaller one. Those that beat the best on both counts are less probable."""
    front: list[Any] = []
    for each in sorted([best, *formulas], key=lambda each: (each.size, each.loss)):
        is_in_line = (each.size - best.size) * (best.loss - each.loss) > 0
        if each is best or (is_in_line and (not front or each.loss < front[-1].loss)):
            front += [each] * (each not in front[-1:])
    return front

"""Points at which to try a formula, and what its values there must satisfy."""

from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression.constraints._declaring import Through
from asyncgp.problems.regression.constraints._judging import PROBE
from asyncgp.problems.regression.constraints._rules import Claim, Rules

# For each claim: a few for every child, and many for a formula that intervals cannot decide.
COARSE, FINE = 16, 2048
# For a `Through` that leaves inputs free. Each can rule out one term that does not vanish there.
_ANCHORS = 5
_SHORT_STEPS = {1: 1e-5, 2: 1e-3}  # as shares of the range; any shorter, and rounding would show
_DIFFERENCES = {0: [1.0], 1: [-1.0, 1.0], 2: [1.0, -2.0, 1.0]}


class Design(NamedTuple):
    """Rows of inputs, and `PROBE`s on them."""

    points: Array
    checks: Array
    is_equality: Array  # by probe


def _scattered(rules: Rules, region: Array, count: int, corners: int) -> Array:
    """A Latin hypercube, whose first rows are moved to corners, where formulas most often go wrong."""
    random, (low, high) = np.random.default_rng(count), region.T
    shares = random.permuted(np.tile(np.linspace(0, 1, count), (len(region), 1)), axis=1).T
    # Beyond the first two, some inputs stay inside, so that edges and faces are tried too.
    shares[:corners] = np.where(
        random.random((corners, len(region))) < min(0.9, 1 - 1 / len(region)),
        shares[:corners].round(),
        shares[:corners],
    )
    shares[: min(corners, 2)] = np.arange(min(corners, 2))[:, np.newaxis]
    points = np.where(shares == 1, high, low + shares * (high - low))
    is_switch = rules.is_switch & (low == 0) & (high == 1)
    points[:, is_switch] = points[:, is_switch].round()
    for source in np.flatnonzero(np.bincount(rules.sources) > 1):
        members = rules.sources == source
        if len(free := np.flatnonzero(members & is_switch)):
            is_chosen = random.choice(free, count)[:, np.newaxis] == free
            points[:, free] = is_chosen * (low[members].max() == 0)
    return np.asarray(points)


def _stencil(claim: Claim, points: Array) -> tuple[list[Array], Array]:
    """The points and their neighbours along the claim's input, and each one's step as a share of the range."""
    if claim.order == 0:
        return [points], np.ones(len(points))
    low, high = claim.region[claim.column]
    # Long steps see jumps and kinks between the points, and short ones see the slope at a point.
    short = _SHORT_STEPS[claim.order]
    steps = np.resize([short, short, 2 / len(points), 4 / len(points), 0.1], len(points))
    steps *= np.where(points[:, claim.column] - low < high - points[:, claim.column], 1, -1)
    stencil = [points.copy() for _ in range(claim.order + 1)]
    for count, moved in enumerate(stencil):
        moved[:, claim.column] += count * steps * (high - low)
    return stencil, steps


def _looseness(rules: Rules, claim: Claim) -> float:
    """How many times the tolerance a quick check allows, since it comes before constants are mended."""
    return 1.0 if claim.order else 1e11 if isinstance(claim.source, Through) and not rules.is_anchored else 1e5


def design_for(rules: Rules, count: int, is_quick: bool = False) -> Design:
    """With `count` probes for each limit of each claim. Each is in the target's units, as if it spanned the range."""
    blocks: dict[bytes, tuple[int, Array]] = {}  # claims over one region share their points
    checks, is_equality = [np.zeros(0, PROBE)], []
    for claim in rules.claims:
        stencil, steps = _stencil(claim, _scattered(rules, claim.region, count, count // 2))
        starts = [blocks.setdefault(each.tobytes(), (count * len(blocks), each))[0] for each in stencil]
        for sign, least in claim.sides():
            checks.append(own := np.zeros(count, PROBE))
            is_equality += [isinstance(claim.source, Through)] * count
            own["points"] = np.resize(starts, 3) + np.arange(count)[:, np.newaxis]
            own["weights"][:, : len(starts)] = sign * np.outer(steps**-claim.order, _DIFFERENCES[claim.order])
            own["limit"], own["slack"] = least, rules.tolerance * abs(own["weights"]).sum(axis=1)
            own["slack"] *= _looseness(rules, claim) if is_quick else 1.0
    points = [np.zeros((0, len(rules.variables))), *(each for _, each in blocks.values())]
    return Design(np.concatenate(points), np.concatenate(checks), np.array(is_equality, bool))


def anchors_of(rules: Rules) -> tuple[Array, Array]:
    """Rows of inputs at which the value is given, and those values."""
    points, values = [np.zeros((0, len(rules.variables)))], []
    for claim in rules.claims:
        if isinstance(claim.source, Through):
            points.append(np.unique(_scattered(rules, claim.region, _ANCHORS, 0), axis=0))
            values += [claim.low] * len(points[-1])
    return np.concatenate(points), np.array(values, float)

"""What a closer fit is worth, against the charge for a node.

On exact data, a pile of wrong terms can lower the logarithm of the error without end, and crowd out the short formulas
that lead to the law. So a sample may taper what small errors earn, and overlook the smallest.
"""

import math

from asyncgp._jit._compile import Record, kernel
from asyncgp.trees.simplifying._products import raised


@kernel
def tapered(sample: Record, log_share: float) -> float:
    return math.expm1(sample.taper * min(log_share, 200.0)) / sample.taper if sample.taper else log_share


@kernel
def key_of(sample: Record, degree: float, cost: float, risk: float, bulk: float) -> float:
    # A user's own loss may have no lowest value.
    error = (
        math.log(max(cost, sample.floor) + sample.cushion)
        if cost >= -sample.floor
        else 2.0 * math.log(sample.floor) - math.log(-cost)
    )
    return float(tapered(sample, (error - sample.log_unit) * 2.0 / degree + risk) + sample.charge * bulk)


@kernel
def price_of_a_node(sample: Record, share: float) -> float:
    """The share of the variance that a node must explain, where this much is left."""
    share += sample.negligible
    return sample.charge * (raised(share, 1.0 - sample.taper) if sample.taper else share)


@kernel
def share_to_match(sample: Record, mothers: float, added_nodes: int) -> float:
    """What a child may leave of the variance, and still come near its mother's key."""
    if not 0.0 <= mothers < math.inf:
        return math.inf
    level = tapered(sample, math.log((mothers + sample.negligible) * sample.slack)) - sample.charge * added_nodes
    share = raised(max(0.0, 1.0 + sample.taper * level), 1.0 / sample.taper) if sample.taper else math.exp(level)
    return max(share - sample.negligible, sample.leap * mothers)

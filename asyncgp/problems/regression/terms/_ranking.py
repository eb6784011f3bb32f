"""What a closer fit is worth, against the charge for a node.

On exact data, a pile of wrong terms can lower the logarithm of the error without end, and crowd out the short formulas
that lead to the law. So a basis may taper what small errors earn, and overlook the smallest.
"""

import math

from asyncgp._jit._compile import Record, kernel
from asyncgp.trees.simplifying._products import raised

# A child that may cut its mother's error by this factor is refined whatever its size.
_LEAP = 0.01


@kernel
def tapered(basis: Record, log_share: float) -> float:
    return math.expm1(basis.taper * min(log_share, 200.0)) / basis.taper if basis.taper else log_share


@kernel
def price_of_a_node(basis: Record, share: float) -> float:
    """The share of the variance that a node must explain, where this much is left."""
    share += basis.negligible
    return basis.charge * (raised(share, 1.0 - basis.taper) if basis.taper else share)


@kernel
def share_to_match(basis: Record, mothers: float, added_nodes: int) -> float:
    """What a child may leave of the variance, and still come near its mother's key."""
    if not 0.0 <= mothers < math.inf:
        return math.inf
    level = tapered(basis, math.log((mothers + basis.negligible) * basis.slack)) - basis.charge * added_nodes
    share = raised(max(0.0, 1.0 + basis.taper * level), 1.0 / basis.taper) if basis.taper else math.exp(level)
    return max(share - basis.negligible, _LEAP * mothers)

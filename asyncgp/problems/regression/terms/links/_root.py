"""`sqrt(a + b*t1 + c*t2)`"""

import math

from asyncgp.problems.regression.terms.links._link import Link
from asyncgp.trees._nodes import Node
from asyncgp.trees._primitives import SQRT

LINK = Link(
    needs=("sqrt", "add"),
    apply=lambda sums: sums.sqrt(),
    inverse=lambda y: y * abs(y),
    slope=lambda y: 0.5 / y,
    prefix=(Node(SQRT, arity=1),),
    recognises=lambda tree: tree[0]["op"] == SQRT,
    undefined=(-math.inf, -math.ulp(0.0)),
    # Its slope is endless at zero, where noise would then count for everything.
    least_size=0.05,
)

"""`a * t1**b * exp(c*t2)`. Its terms may be logged, so it alone is assembled as factors and not behind a prefix."""

import numpy as np

from asyncgp.problems.regression.terms.links._link import Link
from asyncgp.trees._primitives import DIV, MUL, POW
from asyncgp.trees.simd._vector_math import exp

LINK = Link(
    needs=("div", "pow"),
    apply=exp,
    inverse=lambda y: np.log(abs(y)),
    slope=lambda y: y,
    recognises=lambda tree: tree[0]["op"] in (MUL, DIV, POW),
    chance=3,
)

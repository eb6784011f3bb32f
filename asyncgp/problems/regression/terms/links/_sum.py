"""`a + b*t1 + c*t2`"""

from asyncgp.problems.regression.terms.links._link import Link

LINK = Link(
    needs=(),
    apply=lambda sums: sums,
    inverse=lambda y: y,
    slope=lambda y: y * 0.0 + 1.0,
    recognises=lambda tree: True,
    chance=6,
)

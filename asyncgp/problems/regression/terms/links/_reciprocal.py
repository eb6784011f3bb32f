"""`1/(a + b*t1 + c*t2)`"""

from asyncgp.problems.regression.terms.links._link import Link
from asyncgp.trees._nodes import CONSTANT, Node
from asyncgp.trees._primitives import ADD, DIV, SUB

LINK = Link(
    needs=("div", "add"),
    apply=lambda sums: 1.0 / sums,
    inverse=lambda y: 1 / y,
    slope=lambda y: -(y * y),
    prefix=(Node(DIV, arity=2), Node(CONSTANT, value=1.0)),
    recognises=lambda tree: tree["op"][:3].tolist() in ([DIV, CONSTANT, ADD], [DIV, CONSTANT, SUB]),
    undefined=(0.0, 0.0),
)

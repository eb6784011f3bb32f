"""A formula as sums of products of powers, for rewriting it outside the kernels.

Powers are multiplied out as if every base were positive, so compare the result with the original on real rows.
"""

import functools
import math
from collections.abc import Iterable
from typing import NamedTuple

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, branch, fold
from asyncgp.trees._primitives import ADD, DIV, EXP, MUL, NEG, POW, SQRT, SQUARE, SUB


class Base(NamedTuple):
    """An input (VARIABLE), a sum in brackets (ADD), or a function of its arguments."""

    op: int
    arguments: tuple["Sum", ...] = ()
    column: int = 0


class Term(NamedTuple):
    """A coefficient times some bases, each with its exponent."""

    coefficient: float
    factors: tuple[tuple[Base, float], ...] = ()


Sum = tuple[Term, ...]


def alone(base: Base, exponent: float = 1.0) -> Sum:
    return (Term(1.0, ((base, exponent),)),)


def added(terms: Iterable[Term]) -> Sum:
    like: dict[frozenset[tuple[Base, float]], Term] = {}
    for term in terms:
        first = like.get(key := frozenset(term.factors), Term(0.0, term.factors))
        like[key] = first._replace(coefficient=first.coefficient + term.coefficient)
    return tuple(term for term in like.values() if term.coefficient) or (Term(0.0),)


def scaled(total: Sum, factor: float) -> Sum:
    return tuple(term._replace(coefficient=factor * term.coefficient) for term in total)


def multiplied(*powers: tuple[Sum, float]) -> Sum:
    """The product of these sums, each to its power. Like bases are merged, and so are exponentials."""
    coefficient, exponents, growth = 1.0, dict[Base, float](), list[Term]()
    for total, power in powers:
        has_power = total[0].coefficient > 0 or (total[0].coefficient < 0 and power % 1 == 0)
        term = total[0] if len(total) == 1 and has_power else alone(Base(ADD, (total,)))[0]
        coefficient *= math.pow(term.coefficient, power)
        for base, exponent in term.factors:
            if base.op == EXP:
                growth += scaled(base.arguments[0], exponent * power)
            else:
                exponents[base] = exponents.get(base, 0.0) + exponent * power
    if growth:
        exponents[Base(EXP, (added(growth),))] = 1.0
    factors = tuple((base, round(power, 12)) for base, power in exponents.items() if abs(power) > 1e-12)
    if len(factors) == 1 and (factors[0][0].op, factors[0][1]) == (ADD, 1):
        return scaled(factors[0][0].arguments[0], coefficient)
    return (Term(coefficient, factors),)


def _read(node: Node, parts: list[Sum]) -> Sum:
    if node.op == CONSTANT:
        return (Term(node.value),)
    if node.op in (ADD, SUB):
        return added([*parts[0], *scaled(parts[1], 1.0 if node.op == ADD else -1.0)])
    if node.op == NEG:
        return scaled(parts[0], -1.0)
    if powers := {MUL: (1.0, 1.0), DIV: (1.0, -1.0), SQUARE: (2.0,), SQRT: (0.5,)}.get(node.op):
        return multiplied(*zip(parts, powers, strict=True))
    if node.op == POW and len(parts[1]) == 1 and not parts[1][0].factors:
        return multiplied((parts[0], parts[1][0].coefficient))
    return alone(Base(node.op, tuple(parts), node.column))


def as_sum(tree: Array) -> Sum:
    """Raises OverflowError if a coefficient passes the largest float."""
    return fold(tree, _read)


def _constant(value: float) -> list[Node]:
    return [Node(CONSTANT, value=value)]


def _raised(nodes: list[Node], exponent: float) -> list[Node]:
    if exponent in (2, 0.5):
        return branch(SQUARE if exponent == 2 else SQRT, nodes)
    return nodes if exponent == 1 else branch(POW, nodes, _constant(exponent))


def _base_nodes(base: Base) -> list[Node]:
    if base.op == VARIABLE:
        return [Node(VARIABLE, column=base.column)]
    return nodes_of(base.arguments[0]) if base.op == ADD else branch(base.op, *map(nodes_of, base.arguments))


def _fraction(above: list[list[Node]], below: list[list[Node]]) -> list[Node]:
    times = functools.partial(branch, MUL)
    top = functools.reduce(times, above or [_constant(1.0)])
    return branch(DIV, top, functools.reduce(times, below)) if below else top


def _term_nodes(term: Term) -> list[Node]:
    """Bases whose exponents differ at most in sign share one power, as in (a/b)**1.4."""
    above, below = list[list[Node]](), list[list[Node]]()
    for size in dict.fromkeys(abs(exponent) for _, exponent in term.factors):
        up, down = ([_base_nodes(base) for base, power in term.factors if power == each] for each in (size, -size))
        if size == 1:
            above, below = above + up, below + down
        else:
            (above if up else below).append(_raised(_fraction(up, down) if up else _fraction(down, []), size))
    if above and term.coefficient == -1:
        above[0] = branch(NEG, above[0])
    return _fraction([_constant(term.coefficient)] * (abs(term.coefficient) != 1 or not above) + above, below)


def nodes_of(total: Sum) -> list[Node]:
    """A coefficient that every term has is written once, and a positive term leads."""
    size = abs(total[0].coefficient)
    if len(total) > 1 and size != 1 and all(math.isclose(abs(each.coefficient), size) for each in total):
        signs = tuple(each._replace(coefficient=math.copysign(1, each.coefficient)) for each in total)
        return branch(MUL, _constant(size), nodes_of(signs))
    first = next((at for at, term in enumerate(total) if term.coefficient > 0), 0)
    nodes = _term_nodes(total[first])
    for term in (*total[:first], *total[first + 1 :]):
        unsigned = _term_nodes(term._replace(coefficient=abs(term.coefficient)))
        nodes = branch(ADD if term.coefficient > 0 else SUB, nodes, unsigned)
    return nodes

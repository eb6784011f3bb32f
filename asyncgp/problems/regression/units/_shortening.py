"""Shortens a formula whose groups have been written out, by moving factors into and out of its brackets.

So `a*sqrt(1 + (b/a)**2)` becomes `sqrt(a**2 + b**2)`. That holds only for a positive `a`, so the caller checks it.
"""

import functools
from collections.abc import Iterator

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import as_tree
from asyncgp.trees._primitives import ADD, EXP
from asyncgp.trees.simplifying._algebra import Base, Sum, Term, added, alone, as_sum, multiplied, nodes_of
from asyncgp.trees.simplifying._digits import is_simple

_MOST_ADDENDS = 8  # a longer sum is no law, and is only multiplied out


def _size(total: Sum) -> int:
    return len(nodes_of(total))


def _times(total: Sum, factor: Term, power: float, goes_deeper: bool) -> Sum:
    """If it `goes_deeper`, the factor may go on into the addends' own brackets."""
    products = (multiplied(((term,), 1), ((factor,), power)) for term in total)
    return added(term for each in products for term in (_shortest(each, False) if goes_deeper else each))


def _factors_to_take_out(addends: Sum, outside: Term, power: float) -> Iterator[Term]:
    """Each is to divide the addends of a bracket, which has this power."""
    if outside.factors:
        inward = tuple((base, -exponent / power) for base, exponent in outside.factors if base.op != EXP)
        yield Term(1.0, inward)
    if len(addends) > _MOST_ADDENDS:
        return
    exponents = [dict(term.factors) for term in addends]
    bases = [base for base in dict.fromkeys(base for each in exponents for base in each) if base.op != EXP]
    yield Term(1.0, tuple((base, min(each.get(base, 0.0) for each in exponents)) for base in bases))
    for base in bases:
        for exponent in dict.fromkeys(each.get(base) for each in exponents):
            yield from [Term(1.0, ((base, exponent),))] if exponent else []
    yield from (Term(1.0, term.factors) for term in addends if len(term.factors) > 1)


def _respellings(term: Term, goes_deeper: bool) -> Iterator[Sum]:
    for at, (base, power) in enumerate(term.factors):
        if base.op == ADD and is_simple(power):
            outside, addends = term._replace(factors=term.factors[:at] + term.factors[at + 1 :]), base.arguments[0]
            for factor in _factors_to_take_out(addends, outside, power):
                yield multiplied(((outside,), 1), ((factor,), power), (_times(addends, factor, -1, goes_deeper), power))
            if power == 1:
                yield _times(addends, outside, 1, goes_deeper)


@functools.lru_cache(maxsize=4096)
def _shortest(total: Sum, goes_deeper: bool = True) -> Sum:
    """A descent, one move at a time."""
    while True:
        term = total[0] if len(total) == 1 else alone(Base(ADD, (total,)))[0]
        shorter = min(_respellings(term, goes_deeper), key=_size, default=total)
        if _size(shorter) >= _size(total):
            return total
        total = shorter


@functools.lru_cache(maxsize=4096)
def _shortened_base(base: Base) -> Sum:
    arguments = tuple(map(_shortened, base.arguments))
    return arguments[0] if base.op == ADD else alone(base._replace(arguments=arguments))


def _shortened(total: Sum) -> Sum:
    terms: list[Term] = []
    for term in total:
        powers = ((_shortened_base(base), power) for base, power in term.factors)
        terms += _shortest(multiplied(((Term(term.coefficient),), 1), *powers))
    return _shortest(added(terms))


def shortened(tree: Array) -> Array:
    try:
        return as_tree(nodes_of(_shortened(as_sum(tree))))
    except (OverflowError, ZeroDivisionError):
        return tree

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


@functools.lru_cache(maxsize=4096)
def _size_of_base(base: Base) -> int:
    return (base.op != ADD) + sum(map(_size, base.arguments))


def _size(total: Sum) -> int:
    """Nearly its nodes, without writing them. Bases that share an exponent's size share its power."""
    size = -1
    for coefficient, factors in total:
        has_number = abs(coefficient) != 1 or all(power < 0 for _, power in factors)
        powers = sum(1 if each in (2, 0.5) else 2 for each in {abs(power) for _, power in factors} - {1})
        size += 2 * has_number + powers + sum(1 + _size_of_base(base) for base, _ in factors)
    return size


def _times(total: Sum, factor: Term, power: float, goes_deeper: bool) -> Sum:
    """If it `goes_deeper`, the factor may go on into the addends' own brackets."""
    terms: list[Term] = []
    for term in total:
        product = multiplied(((term,), 1), ((factor,), power))
        has_bracket = any(base.op == ADD for base, _ in term.factors)
        terms += _shortest(product, False) if goes_deeper and has_bracket else product
    return added(terms)


def _factors_to_take_out(addends: Sum, outside: Term, power: float) -> Iterator[Term]:
    """Each is to divide the addends of a bracket, which has this power."""
    if outside.factors:
        inward = tuple((base, -exponent / power) for base, exponent in outside.factors if base.op != EXP)
        yield Term(1.0, inward)
    if len(addends) > _MOST_ADDENDS:
        return
    exponents = [dict(term.factors) for term in addends]
    bases = [base for base in dict.fromkeys(base for each in exponents for base in each) if base.op != EXP]
    lowest = ((base, min(each.get(base, 0.0) for each in exponents)) for base in bases)
    yield Term(1.0, tuple(each for each in lowest if each[1]))
    # Anything else would only move from one addend to the others.
    for base in bases:
        if base in dict(outside.factors) or sum(base in each for each in exponents) > 1:
            yield from (Term(1.0, ((base, own),)) for own in dict.fromkeys(each.get(base) for each in exponents) if own)


def _respellings(term: Term, goes_deeper: bool) -> Iterator[Sum]:
    for at, (base, power) in enumerate(term.factors):
        if base.op == ADD and is_simple(power):
            outside, addends = term._replace(factors=term.factors[:at] + term.factors[at + 1 :]), base.arguments[0]
            for factor in dict.fromkeys(_factors_to_take_out(addends, outside, power)):
                if factor.factors:
                    yield multiplied(
                        ((outside,), 1), ((factor,), power), (_times(addends, factor, -1, goes_deeper), power)
                    )
            if power == 1 and (outside.factors or abs(outside.coefficient) != 1):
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

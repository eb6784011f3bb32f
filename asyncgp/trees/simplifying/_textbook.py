"""The spellings that textbooks use, where more than constants and signs must change."""

import contextlib
import math

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import CONSTANT, VARIABLE, as_tree
from asyncgp.trees._primitives import ADD, DIV, EXP, LOG, MUL, POW, SQUARE
from asyncgp.trees.simplifying._algebra import Base, Sum, Term, added, alone, as_sum, multiplied, nodes_of, scaled


def _as_exponential(base: Base) -> Sum:
    """8.93**x is exp(2.19*x), but halvings and decades are left as they are."""
    (radix, *more), exponent = base.arguments
    if more or radix.factors or radix.coefficient <= 0 or radix.coefficient in (0.5, 2, 10):
        return alone(base)
    return alone(Base(EXP, (scaled(exponent, math.log(radix.coefficient)),)))


def _polynomial(total: Sum) -> tuple[Base, dict[float, float]] | None:
    """Its one base, and the coefficient of each power of that."""
    bases = {base for term in total for base, _ in term.factors}
    if len(bases) != 1:
        return None
    return bases.pop(), {sum(power for _, power in term.factors): term.coefficient for term in total}


def _as_peak(base: Base) -> Sum:
    """A Gaussian is written with its centre and its width."""
    u, powers = _polynomial(base.arguments[0]) or (base, {})
    if not (powers.keys() <= {0, 1, 2} and (curvature := -powers.get(2, 0)) > 0):
        return alone(base)
    centre = powers.get(1, 0) / (2 * curvature)
    height = math.exp(powers.get(0, 0) + curvature * centre**2)
    if u.op == ADD and (line := _polynomial(u.arguments[0])) and line[1].keys() == {0, 1}:
        u, centre, curvature = line[0], (centre - line[1][0]) / line[1][1], curvature * line[1][1] ** 2
    if not centre:
        return alone(base)
    ratio = alone(Base(DIV, ((*alone(u), Term(-centre)), (Term(curvature**-0.5),))))
    return scaled(alone(Base(EXP, (scaled(alone(Base(SQUARE, (ratio,))), -1.0),))), height)


def _as_saturation(term: Term) -> Sum:
    """a/(b/x + c) and x/(a*x + b) are both Vm*x/(x + K)."""
    for base, power in term.factors:
        u, powers = (base.op == ADD and power == -1 and _polynomial(base.arguments[0])) or (base, {})
        is_inverted = powers.keys() == {0, -1}
        if u.op == VARIABLE and (is_inverted or (powers.keys() == {0, 1} and (u, 1) in term.factors)):
            slope, offset = powers[1 - is_inverted], powers[-is_inverted]
            rest = Term(term.coefficient / slope, tuple(each for each in term.factors if each[0] != base))
            return multiplied(((rest,), 1), (alone(u), is_inverted), ((*alone(u), Term(offset / slope)), -1))
    return (term,)


def _as_exponentials(term: Term) -> Sum:
    """exp(a*t)*(exp(b*t) - 1) is a difference of two exponentials."""
    growths = [each for each in term.factors if each[0].op == EXP]
    for base, power in term.factors if growths else ():
        parts = base.arguments[0] if (base.op, power) == (ADD, 1) else ()
        inner = [each for part in parts for each, _ in part.factors]
        if inner and all(each.op == EXP for each in inner):
            total = added(multiplied(((part,), 1), ((Term(1.0, (*growths,)),), 1))[0] for part in parts)
            if all(len(each.factors[0][0].arguments[0]) == 1 for each in total):
                rest = tuple(each for each in term.factors if each[0] != base and each not in growths)
                return multiplied(((Term(term.coefficient, rest),), 1), (total, 1))
    return (term,)


def _with_positive_logarithm(term: Term) -> Sum:
    """-c*log(a/b) is c*log(b/a)."""
    for at, (base, power) in enumerate(term.factors if term.coefficient < 0 else ()):
        ratio = base.arguments[0] if (base.op, power) == (LOG, 1) else ()
        if len(ratio) == 1 and any(exponent < 0 for _, exponent in ratio[0].factors):
            flipped = Base(LOG, (multiplied((ratio, -1)),)), 1.0
            return (Term(-term.coefficient, (*term.factors[:at], flipped, *term.factors[at + 1 :])),)
    return (term,)


def _respelt_base(base: Base) -> Sum:
    base = base._replace(arguments=tuple(map(_respelt, base.arguments)))
    if base.op == ADD:
        return base.arguments[0]
    return _as_exponential(base) if base.op == POW else _as_peak(base) if base.op == EXP else alone(base)


def _respelt(total: Sum) -> Sum:
    terms: list[Term] = []
    for term in total:
        powers = ((_respelt_base(base), power) for base, power in term.factors)
        terms += multiplied(((Term(term.coefficient),), 1), *powers)
    for rule in (_as_saturation, _as_exponentials, _with_positive_logarithm):
        terms = [each for term in terms for each in rule(term)]
    return added(terms)


def _sizes_of_constants(tree: Array) -> Array:
    return np.sort(abs(tree["value"][tree["op"] == CONSTANT]))


def in_textbook_form(tree: Array) -> Array:
    """The same function where every base of a power is positive. It is `tree` itself if nothing would be gained."""
    with contextlib.suppress(OverflowError, ZeroDivisionError):
        plain = as_sum(tree)
        better = as_tree(nodes_of(respelt := _respelt(plain)))
        old, new = map(_sizes_of_constants, (tree, better))
        is_alike = len(old) == len(new) and np.allclose(old, new, rtol=1e-9, atol=0)
        is_plainer = len(better) < len(tree) or (len(better) == len(tree) and _has_nested_powers(tree))
        if is_plainer or (respelt != plain and (not is_alike or len(better) <= len(tree))):
            return better
    return tree


def _has_nested_powers(tree: Array) -> bool:
    """As in (a**0.7*b)**1.4, or in x**2/(x/r)**0.5."""
    powers = np.flatnonzero(np.isin(tree["op"], (POW, SQUARE))).tolist()
    return any(tree["op"][at + 1] in (EXP, MUL, DIV) for at in powers)

"""The spellings that textbooks use, where more than constants and signs must change."""

import contextlib
import itertools
import math

import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import CONSTANT, VARIABLE, as_tree
from asyncgp.trees._primitives import ADD, DIV, EXP, LOG, MUL, POW, SQUARE, SUB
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


def _centred(base: Base) -> Sum:
    """An exponential's offset is written as a midpoint, and a Gaussian with its centre and its width."""
    u, powers = _polynomial(base.arguments[0]) or (base, {})
    if powers.keys() == {0, 1}:
        rate, distance = (Term(powers[1]),), (*alone(u), Term(powers[0] / powers[1]))
        return alone(Base(EXP, (alone(Base(MUL, (rate, distance))),)))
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


def _without(term: Term, base: Base) -> Sum:
    return (term._replace(factors=tuple(each for each in term.factors if each[0] != base)),)


def _without_nested_fractions(term: Term) -> Sum:
    """1/(a/x + b) is x/(a + b*x)."""
    for base, power in term.factors:
        parts = base.arguments[0] if (base.op, power) == (ADD, -1) else ()
        below = {each: exponent for part in parts for each, exponent in part.factors if exponent < 0}
        if below and all((each.op, exponent) == (VARIABLE, -1) for each, exponent in below.items()):
            common = (Term(1.0, tuple((each, 1.0) for each in below)),)
            cleared = added(multiplied(((part,), 1), (common, 1))[0] for part in parts)
            return multiplied((_without(term, base), 1), (common, 1), (cleared, -1))
    return (term,)


def _as_saturation(term: Term) -> Sum:
    """x/(a*x + b) is Vm*x/(x + K)."""
    for base, power in term.factors:
        u, powers = ((base.op, power) == (ADD, -1) and _polynomial(base.arguments[0])) or (base, {})
        if powers.keys() == {0, 1} and (u, 1) in term.factors:
            monic = (*alone(u), Term(powers[0] / powers[1]))
            return multiplied((scaled(_without(term, base), 1 / powers[1]), 1), (monic, -1))
    return (term,)


def _as_logistic(term: Term) -> Sum:
    """a/(b*exp(k*x) + c) is written with its top and its midpoint."""
    for base, power in term.factors:
        offset, *others = sorted(base.arguments[0], key=lambda e: len(e.factors)) if base.op == ADD else [term]
        if power < 0 and not offset.factors and len(others) == 1 and offset.coefficient > 0 < others[0].coefficient:
            (growth, _), *more = others[0].factors
            if growth.op == EXP and not more and (line := _polynomial(growth.arguments[0])) and line[1].keys() == {1}:
                shift = Term(math.log(others[0].coefficient / offset.coefficient))
                denominator = (*alone(Base(EXP, (added([*growth.arguments[0], shift]),))), Term(1.0))
                return multiplied((scaled(_without(term, base), offset.coefficient**power), 1), (denominator, power))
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
        ratio = base.arguments[0] if (base.op, abs(power)) == (LOG, 1) else ()
        if len(ratio) == 1 and any(exponent < 0 for _, exponent in ratio[0].factors):
            flipped = Base(LOG, (multiplied((ratio, -1)),)), power
            return (Term(-term.coefficient, (*term.factors[:at], flipped, *term.factors[at + 1 :])),)
    return (term,)


def _with_common_factor(total: Sum) -> Sum:
    """a*V - a*V*exp(u) is a*V*(1 - exp(u))."""
    common = tuple(each for each in total[0].factors if all(each in term.factors for term in total))
    if len(total) == 1 or not common or len({abs(term.coefficient) for term in total}) > 1:
        return total
    factor = (Term(abs(total[0].coefficient), common),)
    return multiplied((factor, 1), (added(multiplied(((term,), 1), (factor, -1))[0] for term in total), 1))


def _respelt_base(base: Base) -> Sum:
    base = base._replace(arguments=tuple(map(_respelt, base.arguments)))
    if base.op == ADD:
        return base.arguments[0]
    return _as_exponential(base) if base.op == POW else _centred(base) if base.op == EXP else alone(base)


def _respelt(total: Sum) -> Sum:
    terms: list[Term] = []
    for (term,) in map(_as_logistic, total):
        powers = ((_respelt_base(base), power) for base, power in term.factors)
        terms += multiplied(((Term(term.coefficient),), 1), *powers)
    for rule in (_without_nested_fractions, _as_saturation, _as_exponentials, _with_positive_logarithm):
        terms = [each for term in terms for each in rule(term)]
    return _with_common_factor(added(terms))


def _sizes_of_constants(tree: Array) -> Array:
    return np.sort(abs(tree["value"][tree["op"] == CONSTANT]))


def in_textbook_form(tree: Array) -> Array:
    """The same function where every base of a power is positive. It is `tree` itself if nothing would be gained."""
    with contextlib.suppress(OverflowError, ZeroDivisionError):
        plain = as_sum(tree)
        better = as_tree(nodes_of(respelt := _respelt(plain)))
        old, new = map(_sizes_of_constants, (tree, better))
        is_alike = len(old) == len(new) and np.allclose(old, new, rtol=1e-9, atol=0)
        is_plainer = len(better) < len(tree) or (len(better) == len(tree) and _is_roundabout(tree))
        is_plainer |= len(better) <= len(tree) + 1 and divides_by_exponential(tree)
        if is_plainer or (respelt != plain and (not is_alike or len(better) <= len(tree))):
            return better
    return tree


def divides_by_exponential(tree: Array) -> bool:
    """As in c/exp(x), which is a node shorter than c*exp(-x)."""
    divisions = np.flatnonzero(tree["op"] == DIV)
    return EXP in tree["op"][divisions + 1 + tree["span"][divisions + 1]]


def _is_roundabout(tree: Array) -> bool:
    """As are (a**0.7*b)**1.4, exp(x)**2 and the straight line 0.08*(x + 150)."""
    ops = tree["op"].tolist()
    is_line = ops in ([MUL, CONSTANT, each, VARIABLE, CONSTANT] for each in (ADD, SUB)) and abs(tree["value"][-1]) != 1
    return is_line or any(op in (POW, SQUARE) and inner in (EXP, MUL, DIV) for op, inner in itertools.pairwise(ops))

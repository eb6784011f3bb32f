"""A formula's shape: its sums, products, powers and functions, without its coefficients or its spelling.

So `3/(1 + 2*exp(-x))` and `1.5/(exp(0.1 - x) + 0.6)` have one shape.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, fold
from asyncgp.trees._primitives import Operator
from asyncgp.trees.simplifying._digits import is_simple

# In place of any exponent but a small whole number or half. No product of such exponents comes near it.
FITTED = 1e-3
_POWERS = {"square": 2.0, "sqrt": 0.5, "psqrt": 0.5}
_KINDS = {"sin": "wave", "cos": "wave", "plog": "log", "acos": "asin", "min": "hinge", "max": "hinge", "abs": "hinge"}


class Factor(NamedTuple):
    """An input, a sum or a function, raised to a power."""

    kind: str  # "input", "sum", or a function's
    power: float = 1.0
    arguments: tuple["Shape", ...] = ()
    column: int = 0


Term = tuple[Factor, ...]


class Shape(NamedTuple):
    """A sum of products, in a fixed order. With no terms, it is a constant."""

    terms: tuple[Term, ...] = ()
    has_offset: bool = True

    def coefficients(self) -> int:
        """How many it can have, with its offsets, before one can do another's work."""
        sums = [self, *(argument for factor in self.factors() for argument in factor.arguments)]
        return sum(len(each.terms) + each.has_offset for each in sums) - sum(f.kind == "sum" for f in self.factors())

    def factors(self) -> Iterator[Factor]:
        """At every depth."""
        for factor in (factor for term in self.terms for factor in term):
            yield factor
            for argument in factor.arguments:
                yield from argument.factors()

    def columns(self) -> list[int]:
        """Its inputs, with repeats."""
        return [factor.column for factor in self.factors() if factor.kind == "input"]

    def spelt(self) -> str:
        def factor(each: Factor) -> str:
            arguments = ",".join(argument.spelt() for argument in each.arguments)
            base = f"{each.kind.removeprefix('sum')}({arguments})" if arguments else "x"
            return base if each.power == 1 else f"{base}^{'c' if each.power == FITTED else format(each.power, 'g')}"

        return "+".join([*sorted("*".join(sorted(map(factor, term))) for term in self.terms), *"c" * self.has_offset])


def _sum(shapes: Sequence[Shape]) -> Shape:
    terms: list[Term] = []
    for term in (term for shape in shapes for term in shape.terms):
        # Two exponentials are different terms, but two multiples of one input are not.
        if term not in terms or any(factor.arguments for factor in term):
            terms.append(term)
    return Shape(tuple(sorted(terms)), any(shape.has_offset for shape in shapes))


def _is_product(shape: Shape) -> bool:
    return len(shape.terms) + shape.has_offset == 1


def _factors(shape: Shape, power: float) -> Iterable[Factor]:
    if not _is_product(shape):
        yield Factor("sum", power, (shape,))
    for factor in shape.terms[0] if _is_product(shape) and shape.terms else ():
        raised = factor.power * power
        yield factor if factor.kind == "exp" else factor._replace(power=raised if is_simple(raised) else FITTED)


def _product(factors: Iterable[Factor]) -> Shape:
    others, powers, exponents = [], dict[int, float](), list[Shape]()
    for factor in factors:
        if factor.kind == "input":
            powers[factor.column] = powers.get(factor.column, 0.0) + factor.power
        elif factor.kind == "exp":
            exponents += factor.arguments
        else:
            others.append(factor)
    others += [Factor("input", p if is_simple(p) else FITTED, (), column) for column, p in powers.items() if p]
    if exponents:
        others.append(Factor("exp", 1.0, (Shape(_sum(exponents).terms, False),)))
    if len(others) == 1 and others[0][:2] == ("sum", 1.0):
        return others[0].arguments[0]
    return Shape((tuple(sorted(others)),), False) if others else Shape()


def _call(name: str, arguments: Sequence[Shape]) -> Shape:
    if not any(argument.terms for argument in arguments):
        return Shape()
    return _product([Factor(_KINDS.get(name, name), 1.0, tuple(each for each in arguments if each.terms))])


def shape_of(tree: Array, operators: Sequence[Operator]) -> Shape:
    def combine(node: Node, parts: list[tuple[Shape, float | None]]) -> tuple[Shape, float | None]:
        """A subtree's shape, and its value if it is a lone constant."""
        if node.op == CONSTANT:
            return Shape(), node.value
        if node.op == VARIABLE:
            return _product([Factor("input", column=node.column)]), None
        name, shapes = operators[node.op].name, [shape for shape, _ in parts]
        if name in ("add", "sub", "neg"):
            return _sum(shapes), None
        if name in ("mul", "div", "pdiv"):
            return _product([*_factors(shapes[0], 1.0), *_factors(shapes[1], 1.0 if name == "mul" else -1.0)]), None
        if name == "pow" and shapes[1].terms:
            logarithm = _call("log", shapes[:1])
            return _call("exp", [_product([*_factors(logarithm, 1.0), *_factors(shapes[1], 1.0)])]), None
        if name == "pow" or name in _POWERS:
            power = _POWERS.get(name) or parts[1][1] or FITTED
            return _product(_factors(shapes[0], power if is_simple(power) else FITTED)), None
        return _call(name, shapes), None

    return fold(tree, combine)[0]

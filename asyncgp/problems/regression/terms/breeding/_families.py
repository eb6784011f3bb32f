"""The curve families of fitting handbooks, as terms whose constants are first guessed from their input."""

import math

import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp._jit._random import below, normal, uniform
from asyncgp.problems.regression.terms.breeding._mutator import Mutator, look_at
from asyncgp.trees._nodes import NODE, VARIABLE, copy_tree, put_constant
from asyncgp.trees._vocabulary import BUILT_IN
from asyncgp.trees.formulas._parsing import parse

# In `u`. Each name is a constant: a centre, a width, a rate of either sign, a size like u's, a frequency, a phase, an
# exponent, and a size beyond u's. Weights, offsets and powers of factors come from least squares, and sums of these
# from evolution.
_ROLES = ("u", "centre", "width", "rate", "size", "frequency", "phase", "exponent", "reach")
_FAMILIES = (
    *["exp(rate*u)"] * 3,
    *["exp(rate*u) - 1", "u*exp(rate*u)", "exp(size/u)", "exp(size/(u + size))", "exp(-exp(rate*(u - centre)))"],
    *["u/(u + size)", "(u + size)**exponent", "u**exponent", "log(u + size)", "1/(u + size)"],
    *["1/(exp(rate*(u - centre)) + 1)", "1/((size/u)**exponent + 1)"] * 2,
    *["exp(-((u - centre)/width)**2)"] * 3,
    *["1/((u - centre)**2 + width*width)", "(u - centre)/((u - centre)**2 + width*width)"],
    *["cos(frequency*u + phase)", "exp(rate*u)*cos(frequency*u + phase)"] * 2,
    *["min(u, centre)", "max(u, centre)", "tan(u/reach)", "exp(rate*u) - exp(rate*u)"],
)
INPUT, CENTRE, WIDTH, RATE, SIZE, FREQUENCY, PHASE, EXPONENT, REACH = range(len(_ROLES))
_LONGEST = 16


def family_trees(allowed: int) -> Array:
    """Those that need only the opcodes whose bits are set in `allowed`. Their variables stand for their roles."""
    trees = [parse(text, _ROLES, BUILT_IN)[0] for text in _FAMILIES]
    usable = [tree for tree in trees if all(allowed >> op & 1 for op in tree["op"][tree["arity"] > 0].tolist())]
    families = np.zeros((len(usable), _LONGEST), NODE)
    for family, tree in zip(families, usable, strict=True):
        family[: len(tree)] = tree
    return families


@kernel
def _log_uniform(stream: Record, low: float, high: float) -> float:
    return low * math.exp(uniform(stream) * math.log(high / low))


@subroutine
def put_family(mutator: Mutator, stream: Record, argument: Array, out: Array, at: int) -> int:
    """Writes a family's curve in `argument` at this place, without its spans. Gives the next position."""
    family = mutator.families[below(stream, len(mutator.families))]
    centre, _, spread = look_at(mutator, stream, argument)
    width, size = spread * _log_uniform(stream, 0.05, 2.0), abs(centre) * math.exp(normal(stream))
    for node in family[: family[0].span]:
        role = node.column
        if node.op != VARIABLE:
            out[at], at = node, at + 1
        elif role == INPUT:
            copy_tree(argument, out[at:])
            at += as_int(argument[0].span)
        else:
            value = centre if role == CENTRE else width if role == WIDTH else size
            if role == RATE:
                value = _log_uniform(stream, 0.1, 10.0) / spread * (1.0 if below(stream, 4) == 0 else -1.0)
            elif role == FREQUENCY:
                value = _log_uniform(stream, 0.5, mutator.rates.fastest_wave) / spread
            elif role == REACH:
                value = (abs(centre) + spread) * _log_uniform(stream, 0.7, 3.0)
            elif role == PHASE or role == EXPONENT:
                value = 2 * math.pi * uniform(stream) if role == PHASE else 1.5 * math.exp(0.5 * normal(stream))
            at = put_constant(out, at, value)
    return at

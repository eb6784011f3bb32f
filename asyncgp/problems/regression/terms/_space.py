"""The formulas that the default search may try."""

import attrs

from asyncgp.trees.formulas._space import USUAL_PRIMITIVES, FormulaSpace

MODEL_PRIMITIVES = (*USUAL_PRIMITIVES, "neg", "pow", "tanh", "asin", "atan")
# Drawn at random, these would let a formula be pieced together through any rows. They come only in a broken line.
HINGES = ("min", "max")
MODEL_MAX_SIZE = 120


@attrs.frozen(kw_only=True, slots=False)
class ModelSpace(FormulaSpace):
    """The same formulas, held as models. Its genomes cannot be exchanged with single trees."""

    only_in_families: tuple[str, ...] = ()

"""The formulas that the default search may try."""

import attrs

from asyncgp.problems.regression.units._dimensions import Dimensions
from asyncgp.trees.formulas._space import USUAL_PRIMITIVES, FormulaSpace

MODEL_PRIMITIVES = (*USUAL_PRIMITIVES, "neg", "pow", "tanh", "asin", "atan")
# Drawn at random, the hinges would let a formula be pieced together through any rows, and `tan` would strew it with
# poles. They come only in a handbook's curve.
ONLY_IN_FAMILIES = ("min", "max", "tan")
MODEL_MAX_SIZE = 120


@attrs.frozen(kw_only=True, slots=False)
class ModelSpace(FormulaSpace):
    """The same formulas, held as models. Its genomes cannot be exchanged with single trees."""

    only_in_families: tuple[str, ...] = ()
    units: Dimensions | None = None

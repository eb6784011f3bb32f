"""Which formulas a `Regression` may breed, given its settings."""

from collections.abc import Iterable
from typing import Any

from asyncgp.problems.regression.terms._space import MODEL_MAX_SIZE, MODEL_PRIMITIVES, ONLY_IN_FAMILIES, ModelSpace
from asyncgp.problems.regression.units._dimensions import Dimensions
from asyncgp.trees._custom import Primitive
from asyncgp.trees.formulas._space import USUAL_MAX_SIZE, USUAL_PRIMITIVES, FormulaSpace


def space_to_search(
    primitives: Iterable[str | Primitive] | None,
    max_size: int | None,
    units: Dimensions | None,
    classic: bool,
    **settings: Any,
) -> FormulaSpace:
    """Of models where their constants can be fitted, and else of single trees. Either takes the other `settings`."""
    trees = FormulaSpace(
        **settings,
        primitives=USUAL_PRIMITIVES if primitives is None else primitives,
        max_size=USUAL_MAX_SIZE if max_size is None else max_size,
    )
    # Without these there are no weights to solve for.
    if not classic and "mul" in trees.primitives and trees.has_constants:
        return ModelSpace(
            **settings,
            primitives=(*MODEL_PRIMITIVES, *ONLY_IN_FAMILIES) if primitives is None else trees.primitives,
            only_in_families=ONLY_IN_FAMILIES if primitives is None else (),
            max_size=MODEL_MAX_SIZE if max_size is None else max_size,
            units=units,
        )
    if units:
        raise ValueError("units need fitted constants, so not classic=True, constants=None or primitives without mul")
    return trees

"""The formulas that a search may answer with, which are more than it may breed."""

from typing import Any

import attrs

from asyncgp._jit._compile import Array
from asyncgp.trees._lookups import collapsed
from asyncgp.trees.formulas._space import FormulaSpace

_FEW_INPUTS, _NODES_AN_INPUT, _MOST_NODES = 3, 10, 600


@attrs.frozen(kw_only=True, slots=False)
class AnswerSpace(FormulaSpace):
    """Its formulas may have tables of effects, which count as they do in `Formula.size`."""

    @classmethod
    def around(cls, bred: FormulaSpace, may_grow: bool) -> "AnswerSpace":
        more = _NODES_AN_INPUT * max(0, len(bred.variables) - _FEW_INPUTS)
        settings: dict[str, Any] = {field.name: getattr(bred, field.name) for field in attrs.fields(FormulaSpace)}
        if may_grow:
            settings["max_size"] = min(bred.max_size + more, _MOST_NODES)
        return cls(**settings)

    def check_primitives(self, tree: Array, formula: object) -> None:
        super().check_primitives(collapsed(tree, self.variables)[0], formula)

    def check_limits(self, tree: Array, shown: object) -> None:
        if (size := self.present(tree).size) > self.max_size:
            raise ValueError(f"{shown} has {size} nodes, but max_size is {self.max_size}")

from typing import Any

import attrs

from asyncgp._jit._compile import Array
from asyncgp._support._assessed import Assessed
from asyncgp.trees._nodes import tree_depth


@attrs.frozen(eq=False, repr=False, slots=False)
class Tree(Assessed):
    """What a `Formula` and a `Program` have in common."""

    _tree: Array

    def _as_fields(self) -> dict[str, Any]:
        return {"text": str(self), "size": self.size, **super()._as_fields()}

    @property
    def size(self) -> int:
        """The number of variables, constants and operators. In a formula, `**2` is one operator."""
        return len(self._tree)

    @property
    def depth(self) -> int:
        """The most operators between the root and a leaf."""
        return tree_depth(self._tree)

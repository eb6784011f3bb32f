import math
from collections.abc import Callable
from typing import Any

import attrs

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import Node
from asyncgp.trees.simd._lanes import Lanes


@attrs.frozen(kw_only=True)
class Link:
    """What stands between the weighted sum of a model's terms and its prediction."""

    needs: tuple[str, ...]  # primitives, besides mul
    apply: Callable[[Lanes], Lanes]
    inverse: Callable[[Array], Array]
    slope: Callable[[Any], Any]  # of the prediction against the sum, given the prediction; for arrays and `Lanes`
    # The nodes, in prefix order, that go before the sum to print the link. The sum is the first one's last argument.
    prefix: tuple[Node, ...] = ()
    recognises: Callable[[Array], bool]  # a user's tree as one of its own; a later link goes before an earlier one
    undefined: tuple[float, float] = (math.nan, math.nan)  # the sums from one to the other have no prediction
    least_size: float = 0.0  # for the slope, a target counts as larger by this share of the typical one
    chance: float = 0.5  # against the other links', for a model in the saved population

"""The links, and what kernels know of them."""

import importlib

import numpy as np

from asyncgp._jit._compile import kernel
from asyncgp.trees._nodes import Node, as_tree
from asyncgp.trees.simd._rows import row_switch

# A new link is a file in this folder, named at the end of this line. Checkpoints hold the positions.
_NAMES = ("sum", "product", "reciprocal", "root")
LINKS = tuple(importlib.import_module(f"{__name__}._{name}").LINK for name in _NAMES)
SUM, PRODUCT, RECIPROCAL, ROOT = range(4)

apply_link = row_switch([link.apply for link in LINKS])
link_slopes = row_switch([link.slope for link in LINKS])

PREFIX_SIZES = np.array([len(link.prefix) for link in LINKS])
PREFIXES = np.stack([as_tree([*link.prefix, *[Node(0)] * (max(PREFIX_SIZES) - len(link.prefix))]) for link in LINKS])
_UNDEFINED = np.array([link.undefined for link in LINKS])


@kernel
def may_be_undefined(link: int, lowest: float, highest: float) -> bool:
    """For sums in this range, whose ends may be NaN."""
    start, end = _UNDEFINED[link, 0], _UNDEFINED[link, 1]
    return start <= end and not (highest < start or lowest > end)

"""Where a pickle of version 0.1.0 looks for `Formula`."""

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import VARIABLE
from asyncgp.trees._primitives import TAN
from asyncgp.trees._vocabulary import Vocabulary
from asyncgp.trees.formulas import _formula


def Formula(tree: Array, variables: tuple[str, ...], loss: float | None, vocabulary: Vocabulary) -> _formula.Formula:
    """The user's own primitives began where `tan` now is."""
    tree = tree.copy()
    tree["op"] += (tree["op"] >= TAN) & (tree["op"] < VARIABLE)
    return _formula.Formula(tree, variables, loss, vocabulary)

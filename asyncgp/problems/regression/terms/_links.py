"""Links: what stands between the weighted sum of a model's terms and its prediction."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, kernel
from asyncgp.problems.regression.terms._model import PRODUCT, RECIPROCAL, ROOT
from asyncgp.trees.simd import _vector_math as vector
from asyncgp.trees.simd._rows import copy_rows, fill_rows, row_map


class Link(NamedTuple):
    needs: tuple[str, ...]  # primitives, besides mul
    inverse: Callable[[Array], Array]
    slope: Callable[[Any], Any]  # of the prediction against the sum, given the prediction; for arrays and `Lanes`


LINKS = (
    Link((), lambda y: y, lambda y: y * 0.0 + 1.0),
    Link(("div", "pow"), lambda y: np.log(abs(y)), lambda y: y),
    Link(("div", "add"), lambda y: 1 / y, lambda y: -(y * y)),
    Link(("sqrt", "add"), lambda y: y * abs(y), lambda y: 0.5 / y),
)

_exp, _reciprocal, _root = row_map(vector.exp), row_map(lambda sums: 1.0 / sums), row_map(lambda sums: sums.sqrt())
_product_slope, _reciprocal_slope, _root_slope = (row_map(LINKS[link].slope) for link in (PRODUCT, RECIPROCAL, ROOT))


@kernel
def apply_link(link: int, rows: int, sums: int, predictions: int) -> None:
    if link == PRODUCT:
        _exp(rows, predictions, (sums,))
    elif link == RECIPROCAL:
        _reciprocal(rows, predictions, (sums,))
    elif link == ROOT:
        _root(rows, predictions, (sums,))
    else:
        copy_rows(rows, predictions, (sums,))


@kernel
def link_slopes(link: int, rows: int, predictions: int, slopes: int) -> None:
    if link == PRODUCT:
        _product_slope(rows, slopes, (predictions,))
    elif link == RECIPROCAL:
        _reciprocal_slope(rows, slopes, (predictions,))
    elif link == ROOT:
        _root_slope(rows, slopes, (predictions,))
    else:
        fill_rows(rows, slopes, (1.0,))

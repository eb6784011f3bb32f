"""The user's settings for creating and varying trees."""

from collections.abc import Mapping
from typing import Any

import attrs

from asyncgp._support._checks import check_choice, check_real, check_whole, one_of, real

OPERATORS = ("crossover", "subtree", "point", "insert", "delete", "numeric", "copy")
CROSSOVER, SUBTREE, POINT, INSERT, DELETE, NUMERIC, COPY = range(len(OPERATORS))

STARTS = ("full", "grow", "ramped")
FULL, GROW, RAMPED = range(len(STARTS))

_USUAL_RATES = {"crossover": 0.6, "subtree": 0.08, "point": 0.08, "insert": 0.08, "delete": 0.08, "numeric": 0.08}


def _copied(rates: Mapping[str, float]) -> dict[str, float]:
    if not isinstance(rates, Mapping):
        raise TypeError(f"operators must map each operator's name to its rate, not {rates!r}")
    return dict(rates)


@attrs.frozen(kw_only=True)
class Breeding:
    """How trees are created and varied.

    operators: the relative rate of each of "crossover", the mutations "subtree", "point", "insert", "delete"
        and "numeric", and "copy". A mating uses one. Those left out are not used.
    start: "full", "grow", or "ramped", which is half of each.
    start_depth: the least and greatest depth of a first tree. A lone leaf has depth 0.
    inner_bias: how often crossover cuts at a function and not at a leaf.
    numeric_step: a constant moves by a normal draw whose deviation is "relative" to the constant, or is a tenth
        of the parent's "loss".
    numeric_share: the chance that each constant moves when a plan's `sweep` picks its tree.
    """

    operators: dict[str, float] = attrs.field(default=_USUAL_RATES, converter=_copied, hash=False)
    start: str = attrs.field(default="ramped", validator=one_of(STARTS))
    start_depth: tuple[int, int] = attrs.field(default=(2, 6))
    inner_bias: float = attrs.field(default=0.9, validator=real(0, 1))
    numeric_step: str = attrs.field(default="relative", validator=one_of(("relative", "loss")))
    numeric_share: float = attrs.field(default=0.1, validator=real(0, 1))

    @operators.validator
    def _check_operators(self, _: Any, rates: dict[str, float]) -> None:
        for name, rate in rates.items():
            check_choice("operator", name, OPERATORS)
            check_real(f"the rate of {name}", rate, 0)
        if not any(rates.values()):
            raise ValueError(f"operators must give some operator a rate above 0, not {rates}")

    @start_depth.validator
    def _check_start_depth(self, _: Any, depths: tuple[int, int]) -> None:
        if not isinstance(depths, tuple | list) or len(depths) != 2:
            raise TypeError(f"start_depth must be a pair (least, greatest), not {depths!r}")
        check_whole("the least start_depth", depths[0], 0)
        check_whole("the greatest start_depth", depths[1], depths[0], 4096)

"""Ranges and intervals as plain JSON. Bad content raises a ValueError or a TypeError."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_choice, check_real, check_whole
from asyncgp._support._plain import plain
from asyncgp.models.uncertainty._intervals import NOISE_POWERS, Explanation, Predictive
from asyncgp.models.uncertainty._ranges import Range
from asyncgp.problems.regression.constraints._declaring import Within
from asyncgp.problems.regression.evidence._weighing import MOST_RIVALS
from asyncgp.trees._nodes import CONSTANT
from asyncgp.trees.formulas._formula import Formula


def predictive_as_plain(predictive: Predictive) -> dict[str, Any]:
    explanations = [
        attrs.asdict(each, recurse=False) | {"formula": str(each.formula)} for each in predictive.explanations
    ]
    limits = list(map(attrs.asdict, predictive.limits))
    return dict(plain(attrs.asdict(predictive, recurse=False) | {"explanations": explanations, "limits": limits}))


def _numbers(name: str, content: Any, width: int) -> Array:
    rows = np.array(content, float) if content != [] else np.zeros((0, width))
    if rows.shape[1:] != (width,) or not np.isfinite(rows).all():
        raise ValueError(f"{name!r} must be rows of {width} finite numbers")
    return rows


def _explanation(content: Any, parse: Callable[[str], Formula]) -> Explanation:
    saved = Explanation(**content)
    if not isinstance(text := content["formula"], str):
        raise TypeError("a formula must be text")
    formula = parse(text)
    check_real("weight", saved.weight, 0, 1)
    check_real("deviation", saved.deviation, 0)
    check_whole("degrees_of_freedom", saved.degrees_of_freedom, 0, 2**62)
    if not set(saved.positions) <= set(np.flatnonzero(formula._tree["op"] == CONSTANT).tolist()):
        raise ValueError("'positions' must be those of the formula's constants")
    positions = np.array(saved.positions, int)
    directions = _numbers("directions", saved.directions, len(positions))
    check_whole("the number of directions", len(directions), 0, len(positions))
    return attrs.evolve(saved, formula=formula, positions=positions, directions=directions)


def read_predictive(content: Any, parse: Callable[[str], Formula]) -> Predictive:
    saved = Predictive(**content)
    check_choice("kind", saved.kind, NOISE_POWERS)
    check_real("lift", saved.lift, 0)
    check_real("outlier_share", saved.outlier_share, 0, 0.5)
    check_whole("the number of explanations", len(saved.explanations), 1, 1 + MOST_RIVALS)
    explanations = [_explanation(each, parse) for each in saved.explanations]
    tails, limits = _numbers("tails", saved.tails, 2).tolist(), [Within(**each) for each in content.get("limits", ())]
    for name in (name for each in limits for name in each.over):
        check_choice("the input of a limit", name, explanations[0].formula.variables)
    return attrs.evolve(saved, explanations=explanations, tails=tails, limits=limits)


def read_ranges(content: dict[str, Any]) -> dict[str, Range]:
    rows = _numbers("ranges", list(content.values()), len(Range._fields))
    return dict(zip(content, map(Range._make, rows.tolist()), strict=True))

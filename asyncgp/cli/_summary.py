"""A fit, as JSON and for reading."""

import json
import math
import shutil
from typing import Any

import asyncgp as gp
from asyncgp._support._plain import plain
from asyncgp._support._text import printable, shortened
from asyncgp.models._showing import (
    constants_table,
    front_table,
    groups_table,
    measure_next_in_words,
    noise_in_words,
    score_table,
    variation_in_words,
    weighed_formulas,
)
from asyncgp.models.uncertainty._groups import outline
from asyncgp.problems.regression.classes._classifier import equations_of
from asyncgp.trees.formulas._printing import quote

_MOST_SHOWN, _MOST_GROUPS, _MOST_CONSTANTS = 10, 40, 40


def as_json(fit: gp.Fit) -> str:
    """JSON has no infinity, so a loss that overflows is null."""
    return json.dumps(plain(fit.summary()), indent=2)


def _aligned(table: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)) for row in table]


def _worth_showing(front: Any, chosen: int) -> list[int]:
    """The ends, the chosen one, and those that gain most for their size: the corners of the curve."""
    points = [(math.log(each.size), math.log(min(max(each.loss, 1e-300), 1e300))) for each in front]
    kept = list(range(len(front)))

    def prominence(at: int) -> float:
        (x0, y0), (x1, y1), (x2, y2) = (points[index] for index in kept[at - 1 : at + 2])
        return math.inf if kept[at] == chosen else abs((x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0))

    while len(kept) > _MOST_SHOWN:
        del kept[min(range(1, len(kept) - 1), key=prominence)]
    return kept


def _front(fit: gp.Fit) -> list[str]:
    front, chosen = fit.model.front, fit.model.front.index(fit.best)
    shown = _worth_showing(front, chosen)
    header, *rows = _aligned(front_table(fit))
    room = max(shutil.get_terminal_size((120, 0)).columns - len(header) - 5, 30)
    rest = f" ({len(shown)} of {len(front)}; --json and --report have all)" if len(shown) < len(front) else ""
    lines = [f"The best formula at each size, shortened{rest}:", f"  {header}  formula"]
    if fit._group_column:
        lines.insert(1, f"A constant that is shown by name differs by {fit._group_column}.")
    for index in shown:
        text = shortened(printable(str(outline(front[index]).rounded(5))), room)
        lines.append(f"{'>' if index == chosen else ' '} {rows[index]}  {text}")
    return lines


def _uncertainty(fit: gp.Fit) -> list[str]:
    lines = []
    if len(fit.constants) > _MOST_CONSTANTS:
        lines += [f"--json and --report give the standard errors of its {len(fit.constants):,} constants.", ""]
    elif len(fit.constants):
        heading = (
            f"Its constants, for a typical {fit._group_column}:"
            if fit._group_column
            else f"Its constants, in {fit.named_formula}:"
        )
        lines += [heading, *_aligned(constants_table(fit)), ""]
    if by_group := groups_table(fit):
        more = [f"and {len(by_group) - 1 - _MOST_GROUPS:,} more, which --json and --report have"]
        lines += ["Those that differ, with their standard errors:", *_aligned(by_group[: 1 + _MOST_GROUPS])]
        lines += [*more * (len(by_group) > 1 + _MOST_GROUPS), ""]
    if variation := variation_in_words(fit):
        lines.append(variation)
    if noise := noise_in_words(fit):
        lines += [noise, ""]
    if fit.rivals:
        rows = _aligned(
            [["weight", "formula"], *([weight, str(each.rounded(5))] for weight, each in weighed_formulas(fit))]
        )
        lines += ["The data cannot tell these formulas apart:", *rows, measure_next_in_words(fit), ""]
    return lines


def as_text(fit: gp.Fit) -> str:
    equations = equations_of(fit._shown, quote(fit.model.target))
    lines = [
        *([*_front(fit), ""] if fit._was_searched else []),
        *(f"{name} = {formula}" for name, formula in equations.items()),
        *fit.model.filling,
        "",
        *_uncertainty(fit),
        *_aligned(score_table(fit)),
        "",
        fit.verdict,
        *[f"{fit.result.matings:,} matings in {fit.result.seconds:.1f} s, seed {fit.result.seed}."] * fit._was_searched,
    ]
    return "\n".join(printable(line).rstrip() for line in lines)

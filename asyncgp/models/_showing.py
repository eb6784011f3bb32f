"""A fit's figures as the tables and sentences that the terminal, a notebook and the report share."""

import math
from typing import TYPE_CHECKING

import attrs

from asyncgp._support._html import Markup, element, html_table
from asyncgp._support._text import counted, shortened
from asyncgp.exports._mathml import to_mathml
from asyncgp.models._model import typeset
from asyncgp.models.uncertainty._groups import GroupAssessment, outline
from asyncgp.problems.regression.classes._classifier import Classifier
from asyncgp.trees.formulas._formula import Formula

if TYPE_CHECKING:
    from asyncgp.models._fit import Fit


def figure(value: float | None) -> str:
    """A score, with enough digits to tell 0.99999 from 1."""
    if value is None or math.isnan(value):
        return "-"
    if 0.999 < value < 1 - 1e-12:
        return f"{value:.{1 - math.floor(math.log10(1 - value))}f}"
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def _to_its_error(value: float, error: float) -> str:
    """With the digits that reach the second of the error's."""
    is_usual = 0 < error < math.inf and value != 0
    digits = 2 + math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) if is_usual else 6
    return f"{float(f'{value:.{min(max(digits, 1), 12)}g}'):.12g}"


def noise_in_words(fit: "Fit") -> str:
    if fit.chi_squared and fit.chi_squared.degrees_of_freedom:
        return str(fit.chi_squared)
    if fit.noise is None or math.isnan(fit.noise.deviation):
        return ""
    text = str(attrs.evolve(fit.noise, outliers=()))
    if fit._judge.weights.min() < fit._judge.weights.max():
        return f"{text} That is for a row of mean weight."
    seen = fit.model._predictive.kind if fit.model._predictive else fit.noise.kind
    return text + f" So the loss assumes, but {seen!r} noise suits them better." * (seen != fit.noise.kind)


def measure_next_in_words(fit: "Fit") -> str:
    cells = [
        f"{name} = {shortened(value) if isinstance(value, str) else format(value, '.4g')}"
        for name, value in (fit.measure_next or {}).items()
    ]
    return f"They part most at {', '.join(cells)}, so measure there next." if cells else ""


def variation_in_words(fit: "Fit") -> str:
    return fit._assessment.variation if isinstance(fit._assessment, GroupAssessment) else ""


def constants_table(fit: "Fit") -> list[list[str]]:
    """A header, and then rows. A constant that differs by group has its typical value."""
    constants = fit.constants
    table = [["constant", "value", *["unit"] * ("unit" in constants), "standard error", "95% interval"]]
    for name, _, value, error, low, high, *unit in constants[constants["group"].isna()].itertuples(index=False):
        spread = [_to_its_error(error, error), f"{_to_its_error(low, error)} to {_to_its_error(high, error)}"]
        cells = [name, _to_its_error(value, error), *(each or "-" for each in unit)]
        table.append([*cells, *(spread if error < math.inf else ["-", "not determined"])])
    return table


def groups_table(fit: "Fit") -> list[list[str]]:
    """Likewise, with a row for each group, and a column for each constant that differs. Empty if none does."""
    own, rows = fit.constants.dropna(subset="group"), dict[str, list[str]]()
    for _, group, value, error, *_ in own.itertuples(index=False):
        spread = f" +/- {_to_its_error(error, error)}" * (error < math.inf)
        rows.setdefault(group, [shortened(group)]).append(_to_its_error(value, error) + spread)
    return [[fit._group_column, *own["name"].unique()], *rows.values()] if rows else []


def weighed_formulas(fit: "Fit") -> list[tuple[str, Formula]]:
    """The best and its rivals, each after its weight."""
    explanations = fit._assessment.predictive.explanations if fit._assessment else ()
    return [(f"{each.weight:.{int(not 0.01 < each.weight < 0.99)}%}", outline(each.formula)) for each in explanations]


def score_table(fit: "Fit") -> list[list[str]]:
    """A header, and then rows."""
    held_out = counted(int(fit._held_out.sum()), "test row" if fit._is_tested else "held-out row")
    all_rows = counted(fit._fitted_rows, "row")
    rows = {
        f"formula, on {held_out}": fit._on_held_out.get(fit.best.size),
        f"{fit._judge.rival}, on the same": fit._of_rival,
        "formula, on each row left out in turn": fit._on_left_out,
        f"formula{', refitted' * bool(fit._unseen and not fit._is_tested)} on all {all_rows}": fit._on_all_rows,
    }
    body = [[name, *map(figure, scores.values())] for name, scores in rows.items() if scores]
    return [["", *fit._judge.headings.values()], *body]


def front_table(fit: "Fit") -> list[list[str]]:
    """Likewise, with a row for each formula on the front, but without the formulas."""
    main = fit._judge.main
    table = [["size", "loss", *[f"held-out {fit._judge.headings[main]}"] * bool(fit._unseen)]]
    for each in fit.model.front:
        unseen = [figure(fit._on_held_out[each.size][main])] if fit._unseen else []
        table.append([str(each.size), f"{each.loss:.5g}", *unseen])
    return table


def scores_in_html(fit: "Fit") -> Markup:
    header, *rows = score_table(fit)
    return html_table([name.replace("^2", "²") for name in header], rows)


def front_in_html(fit: "Fit") -> Markup:
    (header, *rows), front = front_table(fit), fit.model.front
    shown = [typeset(each, "") if isinstance(each, Classifier) else to_mathml(outline(each)) for each in front]
    cells = [[*row, element("div", formula, class_="scrolls")] for row, formula in zip(rows, shown, strict=True)]
    return html_table([*(name.replace("^2", "²") for name in header), "formula"], cells, front.index(fit.best))

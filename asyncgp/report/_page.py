"""The report: one HTML file with no script, which fetches nothing."""

import base64
import html
import importlib.metadata
import importlib.resources
import io
import warnings
from typing import TYPE_CHECKING

from asyncgp._support._html import Markup, element, escaped, html_table
from asyncgp._support._output import PathLike, open_output
from asyncgp._support._text import listed, printable
from asyncgp.exports._export import LANGUAGES
from asyncgp.exports._mathml import to_mathml
from asyncgp.models._fit import Fit
from asyncgp.models._model import typeset
from asyncgp.models._showing import (
    constants_table,
    front_in_html,
    groups_table,
    measure_next_in_words,
    noise_in_words,
    scores_in_html,
    variation_in_words,
    weighed_formulas,
)
from asyncgp.problems.regression.classes._classifier import JointClassifier, equations_of
from asyncgp.report._curve import plot_curve, plot_rivals, slice_of
from asyncgp.report._effects import draw_effect, effects_of
from asyncgp.report._groups import amount_of, caption_for_groups, plot_groups
from asyncgp.report._predictions import plot_predictions, plot_residuals
from asyncgp.report._search import plot_convergence, plot_front
from asyncgp.trees._lookups import collapsed
from asyncgp.trees._nodes import VARIABLE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_INPUTS, _MOST_OPEN_ROWS = 18, 40
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_TITLES = {"python": "Python", "c": "C", "latex": "LaTeX", "spreadsheet": "Spreadsheet", "text": "Plain text"}


def _figure(figure: "Figure", title: str, caption: str = "") -> Markup:
    import matplotlib

    # The browser sets the text, so it does not matter if matplotlib's font lacks a letter.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "asyncgp"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(drawing := io.BytesIO(), format="svg", metadata={"Date": None})
    source = base64.b64encode(drawing.getvalue()).decode()
    image = Markup(f'<img alt="{escaped(title)}" src="data:image/svg+xml;base64,{source}">')
    return element("figure", image, *[element("figcaption", element("b", f"{title}. "), caption)] * bool(caption))


def _code(text: str) -> Markup:
    return element("pre", Markup(html.escape("\n".join(map(printable, text.split("\n"))))))


def _section(title: str, *parts: Markup) -> Markup:
    return element("section", element("h2", title), *parts)


def _legend(fit: Fit) -> list[str]:
    """What the variables stand for. A table of effects names its labels itself."""
    names, tables = dict[str, None](), []
    for formula in equations_of(fit._shown, fit.model.target).values():
        tree, own = collapsed(formula._tree, formula.variables)
        columns = sorted(tree["column"][tree["op"] == VARIABLE])
        names |= dict.fromkeys(formula.variables[at] for at in columns if at < len(formula.variables))
        tables += own
    meanings = fit.model._preparation.meanings
    braces = "Braces hold a value for each label of the column before them, and \u201celse\u201d for any other."
    return [*(f"{name} is {meanings[name]}." for name in names if meanings.get(name)), *[braces] * bool(tables)]


def _answer(fit: Fit) -> Markup:
    remarks = [*_legend(fit), *fit.model.filling]
    if classes := fit.model.classes:
        two = f"The probability of {classes[1]}, against {classes[0]}, is 1/(1 + exp(\u2212log-odds))."
        more = "The probabilities are 1/(1 + exp(\u2212log-odds)), scaled to add up to 1."
        if isinstance(fit.best, JointClassifier):
            more = "Each class's probability is its exp(score), divided by the sum of those of all classes."
        remarks.append(two if len(classes) == 2 else more)
    in_a_table = f"One form serves every {fit._group_column}. Its constants are in the table below."
    shortened = "Constants are shortened here, and are in full under \u201cUse it\u201d."
    remarks.append(in_a_table if fit._group_column else shortened)
    formula = element("div", typeset(fit._shown, fit.model.target), class_="answer scrolls")
    return element("section", formula, element("p", " ".join(remarks), class_="aside"))


def _curve(fit: Fit) -> list[Markup]:
    if fit.noise is None:
        return []
    if fit._group_column:
        figure = _figure(plot_groups(fit), "The data and the formula", caption_for_groups(fit))
        return [element("div", figure, class_="wide")]
    along = "" if slice_of(fit) else "The formula has several inputs, so each row stands at its prediction. "
    caption = f"{along}Dots are measurements. The band should hold 95% of new ones."
    return [element("div", _figure(plot_curve(fit), "The data and the formula", caption), class_="wide")]


def _by_group(fit: Fit) -> list[Markup]:
    if not (table := groups_table(fit)):
        return []
    rows = [[label, *(each.replace("+/-", "\N{PLUS-MINUS SIGN}") for each in cells)] for label, *cells in table[1:]]
    title = element("summary", f"Those are for a typical {fit._group_column}. Each has its own, with standard errors")
    opened = {"open": ""} if len(rows) <= _MOST_OPEN_ROWS else {}
    return [element("details", title, element("div", html_table(table[0], rows), class_="scrolls"), **opened)]


def _constants(fit: Fit) -> list[Markup]:
    parts = [element("p", text) for text in (variation_in_words(fit), noise_in_words(fit)) if text]
    if fit.named_formula and len(fit.constants):
        header, *rows = constants_table(fit)
        named = element("div", typeset(fit.named_formula, fit.model.target), class_="named scrolls")
        caveat = element("p", "These standard errors assume that the form is right.", class_="aside")
        listing = [named, element("div", html_table(header, rows), class_="scrolls")]
        if len(rows) > _MOST_OPEN_ROWS:
            listing = [element("details", element("summary", f"All {len(rows):,}, with standard errors"), *listing)]
        parts = [*listing, *_by_group(fit), caveat, *parts]
    return [_section("The constants", *parts)] if parts else []


def _rivals(fit: Fit) -> list[Markup]:
    if not fit.rivals:
        return []
    rows = [
        [
            f"rival\N{NO-BREAK SPACE}{number}" if number else "best",
            weight,
            element("div", to_mathml(formula), class_="scrolls"),
        ]
        for number, (weight, formula) in enumerate(weighed_formulas(fit))
    ]
    text = f"The data cannot tell these apart. A weight is a probability among them. {measure_next_in_words(fit)}"
    table = element("div", html_table(["", "weight", "formula"], rows, 0), class_="front")
    whole = slice_of(fit)
    each = "a mark for each row" if whole is None else "a line for each group" if whole.groups[1:] else "one line"
    drawn = _figure(plot_rivals(fit), "Where they part", f"Each rival has {each}.")
    figure = element("div", drawn, class_="wide")
    return [_section("Rival formulas", element("p", text), table, figure)]


def _residuals(fit: Fit) -> list[Markup]:
    preparation = fit.model._preparation
    inputs = list(dict.fromkeys([*preparation.inputs_behind(fit.best.used_variables), *preparation.inputs]))
    text = "Residuals against each input. A pattern is something that the formula has missed."
    text += " Held-out rows are orange." * bool(fit._unseen)
    if rest := [each.column for each in inputs[_MOST_INPUTS:]]:
        text += f" Not drawn: {listed(rest, 30)}."
    figures = [
        _figure(plot_residuals(fit, each.column), f"Residuals against {each.column}") for each in inputs[:_MOST_INPUTS]
    ]
    return [element("p", text), element("div", *figures, class_="many")]


def _evidence(fit: Fit) -> Markup:
    parts = []
    if fit.model.classes:
        calibration = "Probabilities that can be trusted lie near the line. Larger dots hold more rows."
        figures = (
            _figure(plot_predictions(fit), "Predicted against actual", "Right answers lie on the diagonal."),
            _figure(plot_residuals(fit), "Calibration", calibration),
        )
        parts.append(element("div", *figures, class_="pair"))
    else:
        parts += _residuals(fit)
    if not fit.model.classes and (fit._unseen or fit.noise is None):
        figures = (
            _figure(plot_predictions(fit), "Predicted against actual", "Exact predictions lie on the line."),
            _figure(plot_residuals(fit), "Residuals", "Against the prediction."),
        )
        parts.append(element("div", *figures, class_="pair"))
    verdict = element("p", fit.verdict, class_="verdict")
    return _section("Can it be trusted?", verdict, scores_in_html(fit), *parts)


def _effects(fit: Fit) -> list[Markup]:
    if fit.noise and (slice_of(fit) or amount_of(fit)):  # the curve has shown them
        return []
    effects = effects_of(fit)
    shown, used = effects[:_MOST_INPUTS], [effect.input.column for effect in effects]
    middle = "the mean probability" if fit.model.classes else "the median prediction, and each thin line is one row's"
    text = f"One input is varied while the others keep each row's values. The line is {middle}." if effects else ""
    if len(effects) > len(shown):
        text += f" Smaller effects, not drawn: {listed(used[len(shown) :], 100)}."
    if unused := [each.column for each in fit.model._preparation.inputs if each.column not in used]:
        text += f" The formula does not use {listed(unused, 30)}."
    figures = [_figure(draw_effect(fit, effect, shown), f"The effect of {effect.input.column}") for effect in shown]
    return [_section("Each input's effect", element("p", text), element("div", *figures, class_="many"))]


def _front(fit: Fit) -> Markup:
    figure = _figure(plot_front(fit), "Error against size", "Each dot is a formula in the table below.")
    table = element("div", front_in_html(fit), class_="front")
    return _section("Shorter and longer formulas", element("div", figure, class_="narrow"), table)


def _uses(fit: Fit) -> Markup:
    parts = []
    for language in sorted(LANGUAGES, key=lambda each: each != "text"):
        try:
            content = _code(fit.model.export(language))
        except ValueError as error:
            content = element("p", f"Not available: {error}.")
        opened = {"open": ""} if language == "text" else {}
        parts.append(element("details", element("summary", _TITLES.get(language, language)), content, **opened))
    return _section("Use it", *parts)


def _provenance(fit: Fit, command: str | None) -> Markup:
    result, version = fit.result, importlib.metadata.version("asyncgp")
    run = f"asyncgp {version} made {result.matings:,} matings in {result.seconds:.1f} s, with seed {result.seed}."
    repeat = [element("p", "To repeat the run:"), _code(command)] if command else []
    notes = element("ul", *(element("li", note) for note in fit.notes))
    if not fit._was_searched:
        return _section("The data and the run", notes, element("p", f"asyncgp {version} fitted the form."), *repeat)
    phases = "Ramping evolves fresh populations, merges them with the saved one, and repeats for longer."
    course = element("div", _figure(plot_convergence(fit), "Convergence", phases), class_="narrow")
    search = element("details", element("summary", "How the search went"), element("p", run), course)
    return _section("The data and the run", notes, *repeat, search)


def page(fit: Fit, *, command: str | None = None) -> str:
    """The report's HTML. `command` is shown as the way to repeat the run."""
    title = f"A formula for {fit.model.target}"
    style = importlib.resources.files("asyncgp.report").joinpath("page.css").read_text("utf-8")
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"{element('title', title)}<style>{style}</style>"
    )
    sections = [_answer(fit), *_curve(fit), *_constants(fit), *_rivals(fit), _evidence(fit), *_effects(fit)]
    sections += [_uses(fit), *([_front(fit)] if fit._was_searched else []), _provenance(fit, command)]
    body = element("main", element("h1", title), *sections)
    return f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>{body}</body></html>\n'


def write_page(fit: Fit, path: PathLike, *, command: str | None = None) -> None:
    """Writes the report as one HTML file, which needs no network."""
    text = page(fit, command=command)
    with open_output(path) as file:
        file.write(text)

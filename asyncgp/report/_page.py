"""The report: one HTML file with no script, which fetches nothing."""

import base64
import html
import importlib.metadata
import importlib.resources
import io
import warnings
from typing import TYPE_CHECKING

from asyncgp._support._html import Markup, element, escaped
from asyncgp._support._output import PathLike, open_output
from asyncgp._support._text import listed, printable
from asyncgp.exports._export import LANGUAGES
from asyncgp.models._fit import Fit
from asyncgp.models._model import typeset
from asyncgp.report._effects import draw_effect, effects_of
from asyncgp.report._predictions import plot_predictions, plot_residuals
from asyncgp.report._search import plot_convergence, plot_front

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_EFFECTS = 18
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


def _answer(fit: Fit) -> Markup:
    meanings = fit.model._preparation.meanings
    remarks = [f"{name} is {meanings[name]}." for name in fit.best.used_variables if meanings[name]]
    if classes := fit.model.classes:
        two = f"The probability of {classes[1]}, against {classes[0]}, is 1/(1 + exp(\u2212log-odds))."
        more = "The probabilities are 1/(1 + exp(\u2212log-odds)), scaled to add up to 1."
        remarks.append(two if len(classes) == 2 else more)
    remarks.append("Constants are shortened here, and are in full under \u201cUse it\u201d.")
    formula = element("div", typeset(fit.best, fit.model.target), class_="answer scrolls")
    return element("section", formula, element("p", " ".join(remarks), class_="aside"))


def _evidence(fit: Fit) -> Markup:
    if fit.model.classes:
        first = "Predicted against actual", "Right answers lie on the diagonal."
        second = "Calibration", "Probabilities that can be trusted lie near the line. Larger dots hold more rows."
    else:
        first = "Predicted against actual", "Exact predictions lie on the line."
        second = "Residuals", "A pattern here is something that the formula has missed."
    figures = _figure(plot_predictions(fit), *first), _figure(plot_residuals(fit), *second)
    verdict = element("p", fit.verdict, class_="verdict")
    return _section("Can it be trusted?", verdict, fit._scores_in_html(), element("div", *figures, class_="pair"))


def _effects(fit: Fit) -> Markup:
    effects = effects_of(fit)
    shown, used = effects[:_MOST_EFFECTS], [effect.input.column for effect in effects]
    middle = "the mean probability" if fit.model.classes else "the median prediction, in a band with half the rows"
    text = f"One input is varied while the others keep each row's values. The line is {middle}." if effects else ""
    if len(effects) > len(shown):
        text += f" Smaller effects, not drawn: {listed(used[len(shown) :], 100)}."
    if unused := [each.column for each in fit.model._preparation.inputs if each.column not in used]:
        text += f" The formula does not use {listed(unused, 30)}."
    figures = [_figure(draw_effect(fit, effect, shown), f"The effect of {effect.input.column}") for effect in shown]
    return _section("Each input's effect", element("p", text), element("div", *figures, class_="many"))


def _search(fit: Fit) -> Markup:
    phases = "Ramping evolves fresh populations, merges them with the saved one, and repeats for longer."
    figures = (
        _figure(plot_front(fit), "Error against size", "Each dot is a formula in the table below."),
        _figure(plot_convergence(fit), "Convergence", phases),
    )
    return _section(
        "Other formulas", element("div", *figures, class_="pair"), element("div", fit._front_in_html(), class_="front")
    )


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
    return _section("The data and the run", notes, element("p", run), *repeat)


def page(fit: Fit, *, command: str | None = None) -> str:
    """The report's HTML. `command` is shown as the way to repeat the run."""
    title = f"A formula for {fit.model.target}"
    style = importlib.resources.files("asyncgp.report").joinpath("page.css").read_text("utf-8")
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"{element('title', title)}<style>{style}</style>"
    )
    sections = _answer(fit), _evidence(fit), _effects(fit), _uses(fit), _search(fit), _provenance(fit, command)
    body = element("main", element("h1", title), *sections)
    return f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>{body}</body></html>\n'


def write_page(fit: Fit, path: PathLike, *, command: str | None = None) -> None:
    text = page(fit, command=command)
    with open_output(path) as file:
        file.write(text)

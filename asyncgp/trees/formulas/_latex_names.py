"""A column's name as LaTeX that pdflatex typesets with amsmath alone."""

import itertools
import re
import unicodedata

_IN_TEXT = (
    {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "`": r"\textasciigrave{}"}
    | {special: "\\" + special for special in "#$%&_{}"}
    | {each: each for each in "\u2013\u2014\u2018\u2019\u201c\u201d†‡•…‰€™"}
)
_NOT_IN_THE_DEFAULT_FONT = "«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų\u017f"

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho varsigma sigma tau"
_GREEK += " upsilon phi chi psi omega"
_LIKE_LATIN = {"alpha": "A", "beta": "B", "epsilon": "E", "zeta": "Z", "eta": "H", "iota": "I", "kappa": "K"}
_LIKE_LATIN |= {"mu": "M", "nu": "N", "omicron": "O", "rho": "P", "tau": "T", "chi": "X"}
_SIGNS = {"≤": "le", "≥": "ge", "≠": "ne", "≈": "approx", "±": "pm", "\u00d7": "times", "÷": "div", "·": "cdot"}
_SIGNS |= {"⋅": "cdot", "∞": "infty", "√": "surd", "∂": "partial", "∇": "nabla", "∆": "Delta", "∑": "Sigma"}
_SIGNS |= {"→": "to", "ħ": "hbar", "\u2113": "ell"}


def _in_mathematics() -> dict[str, str]:
    # The default text font has other shapes in the places of <, > and |.
    symbols = {"<": "{<}", ">": "{>}", "|": "{|}", "\u2212": "{-}", "°": r"{}^{\circ}", "\u2032": "{}'"}
    symbols |= {sign: f"{{\\{command}}}" for sign, command in _SIGNS.items()}
    for code, name in enumerate(_GREEK.split(), ord("\N{GREEK SMALL LETTER ALPHA}")):
        symbols[chr(code)] = "o" if name == "omicron" else f"{{\\{name}}}"
        capital = rf"\mathrm{{{_LIKE_LATIN[name]}}}" if name in _LIKE_LATIN else f"{{\\{name.title()}}}"
        symbols[chr(code).upper()] = capital  # sigma comes after varsigma, and overwrites it
    return symbols


_IN_MATHEMATICS = _in_mathematics()


def _pieces(character: str, any_script: bool) -> list[tuple[str, str]]:
    """Each piece's LaTeX, after the template that encloses a run of such pieces."""
    as_text = r"\text{%s}"
    if character in _IN_MATHEMATICS:
        return [("%s", _IN_MATHEMATICS[character])]
    if character in _IN_TEXT or character.isspace():
        return [(as_text, _IN_TEXT.get(character, " "))]
    plainer = unicodedata.normalize("NFKC", character)
    if plainer != character:  # such as a raised 2, or the micro sign
        pieces = [piece for each in plainer for piece in _pieces(each, any_script)]
        level = {"<super>": "{}^{%s}", "<sub>": "{}_{%s}"}.get(unicodedata.decomposition(character).split()[0])
        return [(level, template % text) for template, text in pieces] if level else pieces
    has_shape = any_script or (character < "\u0180" and character not in _NOT_IN_THE_DEFAULT_FONT)
    return [(as_text, character if has_shape and character.isprintable() else f"[U+{ord(character):04X}]")]


def latex_name(name: str, any_script: bool = False) -> str:
    """A character that pdflatex lacks shows as its code point, unless `any_script` says that a browser will draw it."""
    if plain := re.fullmatch(r"([A-Za-z])([0-9]*)", name):
        return f"{plain[1]}_{{{plain[2]}}}" if plain[2] else name
    pieces = [piece for each in unicodedata.normalize("NFC", name) for piece in _pieces(each, any_script)]
    runs = [template % "".join(text for _, text in run) for template, run in itertools.groupby(pieces, lambda p: p[0])]
    text = re.sub("-(?=-)", "-{}", "".join(runs))  # two hyphens would join into a dash
    # One group, so that a power applies to the whole name.
    return text if len(runs) == 1 and text.startswith(r"\text") else f"{{{text}}}"

"""HTML in which text stays text."""

import html
from collections.abc import Iterable, Sequence

from asyncgp._support._text import printable


class Markup(str):
    """HTML that is already safe."""


def escaped(text: object) -> str:
    return text if isinstance(text, Markup) else html.escape(printable(str(text)))


def element(tag: str, *children: object, **attributes: object) -> Markup:
    """Escapes every child that is not `Markup`. Write `class_` for `class`."""
    settings = "".join(f' {name.rstrip("_")}="{html.escape(str(value))}"' for name, value in attributes.items())
    return Markup(f"<{tag}{settings}>{''.join(map(escaped, children))}</{tag}>")


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]], chosen: int | None = None) -> Markup:
    def line(tag: str, cells: Sequence[object], **attributes: str) -> Markup:
        return element("tr", *(element(tag, cell, style="text-align:left") for cell in cells), **attributes)

    marked = {"class_": "chosen", "style": "font-weight:bold"}
    body = [line("td", row, **(marked if index == chosen else {})) for index, row in enumerate(rows)]
    # The classes keep a notebook from reading what lies between two dollar signs as mathematics.
    parts = element("thead", line("th", header)), element("tbody", *body)
    return element("table", *parts, class_="tex2jax_ignore mathjax_ignore")

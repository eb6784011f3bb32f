"""A formula as MathML, which browsers typeset with no script and no download."""

import re
from typing import NamedTuple

from asyncgp._support._html import Markup, element
from asyncgp.trees._lookups import Lookup, collapsed
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, fold
from asyncgp.trees._primitives import ATOM, POWER, PRODUCT, SIGN, SUM
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.formulas._printing import OTHERWISE

_MINUS, _TIMES, _DOT = "\u2212", "\u00d7", "\u22c5"
_SHOWN_DIGITS = 6
# In characters. The second is what fits across a phone, and bounds a fraction, a root or a power's base.
_SHORT, _LONGEST_UNBROKEN = 26, 40


class _Typeset(NamedTuple):
    """Part of a formula as MathML, and how tightly it binds."""

    pieces: list[Markup]  # a line may break between them
    binding: int
    is_negated: bool = False

    def fits(self, characters: int) -> bool:
        markup = "".join(self.pieces)
        # The first test keeps a deep formula from being scanned again at each level.
        return len(markup) < 100 * characters and len(re.sub("<[^>]*>", "", markup)) <= characters

    @property
    def whole(self) -> Markup:
        return element("mrow", *self.pieces)

    def fenced(self) -> list[Markup]:
        """Brackets can grow to their content's height only if no line breaks between them."""
        if self.fits(_SHORT) or len(self.pieces) == 1:
            return [_fenced("(", self.whole, ")")]
        left, right = (element("mo", each, stretchy="false") for each in "()")
        return [Markup(left + self.pieces[0]), *self.pieces[1:-1], Markup(self.pieces[-1] + right)]

    def within(self, binding: int) -> list[Markup]:
        return self.pieces if self.binding >= binding else self.fenced()

    def after(self, sign: str, binding: int) -> list[Markup]:
        return _led_by(element("mo", sign, form="infix"), self.fenced() if self.is_negated else self.within(binding))


def _led_by(start: Markup, pieces: list[Markup]) -> list[Markup]:
    return [Markup(start + pieces[0]), *pieces[1:]]


def _fenced(left: str, inside: Markup, right: str) -> Markup:
    return element("mrow", element("mo", left), inside, element("mo", right))


def _name(name: str) -> Markup:
    if parts := re.fullmatch(r"([^\W\d_])(\d+)", name):
        return element("msub", element("mi", parts[1]), element("mn", parts[2]))
    is_plain = re.fullmatch(r"[^\W\d][\w ]*", name)  # otherwise, as with a-b or 2016, it would read as arithmetic
    return element("mi" if name.isidentifier() else "mtext", name if is_plain else f"[{name}]")


def _number(value: float) -> _Typeset:
    digits, _, exponent = f"{abs(value):.{_SHOWN_DIGITS}g}".partition("e")
    shown = element("mn", _MINUS * (value < 0) + digits)
    if exponent:
        power = element("msup", element("mn", 10), element("mn", str(int(exponent)).replace("-", _MINUS)))
        return _Typeset([Markup(shown + element("mo", _TIMES) + power)], PRODUCT, value < 0)
    return _Typeset([shown], SIGN if value < 0 else ATOM, value < 0)


def _table(table: Lookup) -> _Typeset:
    """On one line, which may break between its entries."""
    entries = [*table.values.items(), (OTHERWISE, table.otherwise)]
    pieces = [
        element("mrow", element("mtext", f"{label}:\N{NO-BREAK SPACE}"), _number(value).whole)
        for label, value in entries
    ]
    pieces = [
        *(Markup(each + element("mo", ",")) for each in pieces[:-1]),
        Markup(pieces[-1] + element("mo", "}", stretchy="false")),
    ]
    return _Typeset(_led_by(Markup(_name(table.category) + element("mo", "{", stretchy="false")), pieces), ATOM)


def _apply(name: str, arguments: list[_Typeset]) -> _Typeset:
    first, last = arguments[0], arguments[-1]
    if name in ("add", "sub"):
        rest = last.after("+", SUM) if name == "add" else last.after(_MINUS, PRODUCT)
        return _Typeset(first.pieces + rest, SUM, first.is_negated)
    if name == "mul":
        pieces = first.within(PRODUCT) + last.after(_DOT, PRODUCT)
        return _Typeset(pieces, PRODUCT, first.is_negated and first.binding >= PRODUCT)
    can_stay_whole = all(each.fits(_LONGEST_UNBROKEN) for each in arguments)
    if name == "div" and not can_stay_whole:
        pieces = first.within(PRODUCT) + last.after("/", POWER)
        return _Typeset(pieces, PRODUCT, first.is_negated and first.binding >= PRODUCT)
    if name == "div":
        return _Typeset([element("mfrac", first.whole, last.whole)], PRODUCT)
    if name == "neg":
        return _Typeset(_led_by(element("mo", _MINUS, form="prefix"), first.within(POWER)), SIGN, True)
    if name in ("square", "pow"):
        exponent = last.whole if name == "pow" else element("mn", 2)
        base = first.within(ATOM)
        loose = [] if can_stay_whole else base[:-1]
        return _Typeset([*loose, element("msup", element("mrow", *base[len(loose) :]), exponent)], POWER)
    if name == "sqrt" and can_stay_whole:
        return _Typeset([element("msqrt", first.whole)], POWER)
    if name == "abs" and can_stay_whole:
        return _Typeset([_fenced("|", first.whole, "|")], ATOM)
    inside = first.pieces + [piece for each in arguments[1:] for piece in _led_by(element("mo", ","), each.pieces)]
    return _Typeset(_led_by(element("mi", name), _Typeset(inside, SUM).fenced()), ATOM)


def to_mathml(formula: Formula, equals: str | None = None) -> Markup:
    """With its constants shortened. Browsers do not break a line inside `math`, so a long formula is several."""
    operators, (tree, tables) = formula._vocabulary.operators, collapsed(formula._tree, formula.variables)

    def typeset(node: Node, arguments: list[_Typeset]) -> _Typeset:
        if node.op == VARIABLE:
            table = node.column - len(formula.variables)
            return _Typeset([_name(formula.variables[node.column])], ATOM) if table < 0 else _table(tables[table])
        if node.op == CONSTANT:
            return _number(node.value)
        result = _apply(operators[node.op].name, arguments)
        return result._replace(pieces=[Markup("".join(result.pieces))]) if result.fits(_SHORT) else result

    pieces = fold(tree, typeset).pieces
    if equals is not None:
        pieces = [Markup(element("mtext", equals) + element("mo", "=", form="infix")), *pieces]
    return Markup("<wbr>".join(element("math", piece, displaystyle="true") for piece in pieces))

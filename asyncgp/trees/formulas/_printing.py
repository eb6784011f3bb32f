"""A tree as text that parses back to the same tree, and as sympy and LaTeX."""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from asyncgp._jit._compile import Array
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, fold
from asyncgp.trees._primitives import ATOM, POWER, SIGN, SUM, Operator
from asyncgp.trees.formulas._latex_names import latex_name

PLAIN_NAME = r"[^\W\d]\w*"

_Printed = tuple[str, int]  # text, and how tightly its outermost operator binds


def quote(name: str) -> str:
    # A bare pi would parse as the number.
    return name if re.fullmatch(PLAIN_NAME, name) and name != "pi" else "`" + name.replace("`", "``") + "`"


def number(value: float) -> str:
    return repr(value).removesuffix(".0")


def _within(printed: _Printed, binding: int) -> str:
    text, own = printed
    return text if own >= binding else f"({text})"


def to_text(tree: Array, variables: Sequence[str], operators: Sequence[Operator]) -> str:
    def show(node: Node, arguments: list[_Printed]) -> _Printed:
        if node.op == VARIABLE:
            return quote(variables[node.column]), ATOM
        if node.op == CONSTANT:
            return number(node.value), SIGN if math.copysign(1, node.value) < 0 else ATOM
        primitive = operators[node.op]
        symbol, binding = primitive.symbol, primitive.binding
        if not symbol:
            return f"{primitive.name}({', '.join(text for text, _ in arguments)})", ATOM
        if binding == SIGN:
            # "-3" would parse as one constant.
            is_number = node.span == 2 and arguments[0][0][0].isdecimal()
            return symbol + _within(arguments[0], ATOM + 1 if is_number else POWER), SIGN
        if binding == POWER:
            exponent = _within(arguments[1], ATOM) if node.arity == 2 else ""
            # "**2" would parse as square.
            return _within(arguments[0], ATOM) + symbol + ("2.0" if exponent == "2" else exponent), POWER
        # Brackets on the right stay even for + and *, since rounding depends on the order.
        left, right = _within(arguments[0], binding), _within(arguments[1], binding + 1)
        right = f"({right})" if right.startswith("-") else right
        return (f"{left} {symbol} {right}" if binding == SUM else f"{left}{symbol}{right}"), binding

    return fold(tree, show)[0]


@contextlib.contextmanager
def _within_sympys_reach() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise ValueError("the formula is nested too deeply for sympy; choose a smaller one") from None
    except OverflowError:
        raise ValueError("a constant part of the formula is too large for sympy") from None


@_within_sympys_reach()
def _in_sympy(tree: Array, variables: Sequence[str], operators: Sequence[Operator]) -> tuple[Any, set[int]]:
    import sympy

    from asyncgp.trees.formulas._sympy_stand_ins import Whole, apply, falls_apart

    positions, whole = reversed(range(len(tree))), set()  # as `fold` visits them

    def convert(node: Node, arguments: list[Any]) -> Any:
        position = next(positions)
        if node.op == VARIABLE:
            return sympy.Symbol(variables[node.column])
        if node.op == CONSTANT:
            is_whole = node.value.is_integer() and abs(node.value) < 1e6
            return sympy.Integer(int(node.value)) if is_whole else sympy.Float(repr(node.value))
        result = apply(operators[node.op], arguments)
        if not falls_apart(operators[node.op], result) or arguments[0].is_number:
            return result
        whole.add(position)
        return apply(operators[node.op], [Whole(arguments[0]), *arguments[1:]])

    # Dividing by a branch that is zero gives an unsigned infinity, which numpy lacks.
    return fold(tree, convert).xreplace({sympy.zoo: sympy.oo}), whole


def to_sympy(tree: Array, variables: Sequence[str], operators: Sequence[Operator]) -> Any:
    return _in_sympy(tree, variables, operators)[0]


def kept_whole(tree: Array, variables: Sequence[str], operators: Sequence[Operator]) -> set[int]:
    """The positions of the powers whose first argument sympy must not take apart."""
    return _in_sympy(tree, variables, operators)[1]


@_within_sympys_reach()
def to_latex(tree: Array, variables: Sequence[str], operators: Sequence[Operator], any_script: bool = False) -> str:
    import sympy

    expression = to_sympy(tree, variables, operators)
    names = {symbol: latex_name(symbol.name, any_script) for symbol in expression.free_symbols}
    return str(sympy.latex(expression, symbol_names=names))

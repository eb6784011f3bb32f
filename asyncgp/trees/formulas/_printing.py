"""A tree as text that parses back to the same tree, and as sympy and LaTeX."""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from asyncgp._jit._compile import Array
from asyncgp.trees._lookups import Lookup, collapsed
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, fold
from asyncgp.trees._primitives import ATOM, POWER, SIGN, SUM, Operator
from asyncgp.trees.formulas._latex_names import latex_name

PLAIN_NAME = r"[^\W\d]\w*"
OTHERWISE = "else"  # in a table, for every label that it does not list

_Printed = tuple[str, int]  # text, and how tightly its outermost operator binds


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def quote(name: str) -> str:
    # A bare pi would parse as the number.
    return name if re.fullmatch(PLAIN_NAME, name) and name != "pi" else _quoted(name)


def number(value: float) -> str:
    return repr(value).removesuffix(".0")


def _within(printed: _Printed, binding: int) -> str:
    text, own = printed
    return text if own >= binding else f"({text})"


def _table_text(table: Lookup) -> str:
    """As in state{treated: 212, untreated: 160, else: 190}."""
    labels = (each if re.fullmatch(r"\w+", each) and each != OTHERWISE else _quoted(each) for each in table.values)
    entries = zip([*labels, OTHERWISE], [*table.values.values(), table.otherwise], strict=True)
    return quote(table.category) + "{" + ", ".join(f"{label}: {number(value)}" for label, value in entries) + "}"


def to_text(tree: Array, variables: Sequence[str], operators: Sequence[Operator]) -> str:
    tree, tables = collapsed(tree, variables)

    def show(node: Node, arguments: list[_Printed]) -> _Printed:
        if node.op == VARIABLE:
            table = node.column - len(variables)
            return (quote(variables[node.column]) if table < 0 else _table_text(tables[table])), ATOM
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

    tree, tables = collapsed(tree, variables)
    positions, whole = reversed(range(len(tree))), set()  # as `fold` visits them

    def constant(value: float) -> Any:
        return sympy.Integer(int(value)) if value.is_integer() and abs(value) < 1e6 else sympy.Float(repr(value))

    def cases(table: Lookup) -> Any:
        listed = ((constant(value), sympy.Symbol(name) > 0) for name, value in table.indicators.items())
        return sympy.Piecewise(*listed, (constant(table.otherwise), True), evaluate=False)

    def convert(node: Node, arguments: list[Any]) -> Any:
        position = next(positions)
        if node.op == VARIABLE:
            table = node.column - len(variables)
            return sympy.Symbol(variables[node.column]) if table < 0 else cases(tables[table])
        if node.op == CONSTANT:
            return constant(node.value)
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
    """The positions, in the `collapsed` tree, of the powers whose first argument sympy must not take apart."""
    return _in_sympy(tree, variables, operators)[1]


@_within_sympys_reach()
def to_latex(tree: Array, variables: Sequence[str], operators: Sequence[Operator], any_script: bool = False) -> str:
    import sympy

    def cases(table: Lookup) -> str:
        category = latex_name(table.category, any_script)
        conditions = [*(f"{category} = {latex_name(label, any_script)}" for label in table.values), r"\text{otherwise}"]
        values = (sympy.latex(sympy.Float(repr(each))) for each in [*table.values.values(), table.otherwise])
        rows = r" \\ ".join(map(" & ".join, zip(values, conditions, strict=True)))
        return rf"\left\{{\begin{{array}}{{rl}} {rows} \end{{array}}\right\}}"

    tree, tables = collapsed(tree, variables)
    # No variable's name is as long as these.
    stand_ins = {"_" * max(map(len, variables)) + str(at): cases(table) for at, table in enumerate(tables)}
    expression = to_sympy(tree, [*variables, *stand_ins], operators)
    names = {each: stand_ins.get(each.name) or latex_name(each.name, any_script) for each in expression.free_symbols}
    return str(sympy.latex(expression, symbol_names=names))

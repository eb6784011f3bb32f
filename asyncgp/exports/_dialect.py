"""A formula as one expression of another language.

sympy prints each operator, but never the whole formula: it would reorder sums and turn exp(x - 1000) into
5e-435*exp(x), and the export must compute what `predict` does.
"""

import itertools
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import attrs
import sympy
from sympy.core.function import AppliedUndef

from asyncgp.trees._lookups import Lookup, collapsed
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, fold
from asyncgp.trees._primitives import ATOM, POWER, PRODUCT, SIGN, SUM, Operator
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.formulas._printing import number

_ARGUMENTS = [sympy.Symbol(f"ARGUMENT{position}") for position in range(3)]
_ARGUMENT = re.compile(r"ARGUMENT(\d)")


class _Written(NamedTuple):
    """Part of a formula as text, and how tightly it binds."""

    text: str
    binding: int
    is_literal: bool = False

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def _nesting(text: str) -> int:
    brackets = re.findall(r"[(\[]|[)\]]", re.sub(r'"[^"]*"', "", text))
    return max(itertools.accumulate(1 if each in "([" else -1 for each in brackets), default=0)


def _is_enclosed(argument: re.Match[str]) -> bool:
    """Whether only commas and brackets stand beside it."""
    before, after = argument.string[: argument.start()].rstrip(), argument.string[argument.end() :].lstrip()
    return before[-1:] in "([," and after[:1] in ")],"


@attrs.frozen(kw_only=True)
class Dialect:
    """How one language spells numbers, operators and functions."""

    name: str
    print: Callable[[Any], str]  # a sympy expression
    # From each indicator with its value, and the value where none is set. It must not nest, for there may be hundreds.
    table: Callable[[list[tuple[str, str]], str], str]
    # A shorter way to write a table, where the language can read the label itself.
    table_by_label: Callable[[Lookup], str | None] = lambda table: None
    number: Callable[[float], str] = number
    # Wraps a number whose operator has no other kind of argument, where the language's own arithmetic would not do.
    lone_number: str = "{}"
    # A template for an operator, given its name and its arguments' texts, where sympy's would compute something else.
    special: Callable[[str, list[str]], str | None] = lambda name, arguments: None
    # Puts a part of the formula elsewhere and gives a name for it, where the whole would be too long.
    set_aside: Callable[[str], str] | None = None
    spacing: str = " "
    longest: int = 1_000_000
    deepest: int = 190  # Python's parser stops at 200, and clang at 256

    def _template(self, operator: Operator) -> str:
        expression = sympy.sympify(operator.symbolic(sympy, *_ARGUMENTS[: operator.arity]), strict=True)
        if expression.atoms(AppliedUndef):
            raise ValueError(f"to export {operator.name}, say what it is with Primitive(..., sympy=)")
        try:
            return self.print(expression)
        except NotImplementedError:
            raise ValueError(f"{self.name} has no way to write {operator.name}") from None

    def _apply(self, operator: Operator, template: str, arguments: list[_Written]) -> _Written:
        if operator.binding == SIGN:
            return _Written("-" + arguments[0].within(POWER), SIGN)
        if operator.binding in (SUM, PRODUCT):
            left, right = arguments[0].within(operator.binding), arguments[1].within(operator.binding + 1)
            gap = self.spacing if operator.binding == SUM else ""
            right = f"({right})" if right.startswith("-") else right
            return _Written(f"{left}{gap}{operator.symbol}{gap}{right}", operator.binding)
        text = _ARGUMENT.sub(lambda at: arguments[int(at[1])].within(SUM if _is_enclosed(at) else ATOM), template)
        outline = template
        while (shorter := re.sub(r"\([^()]*\)", "", outline)) != outline:
            outline = shorter
        is_call = re.fullmatch(r"[\w.]*", outline)
        return _Written(text, ATOM if is_call else POWER if operator.binding == POWER else SUM)

    def write(self, formula: Formula, variables: Mapping[str, str], whole: Collection[int] = ()) -> str:
        """`variables` has the text that stands for each, which must need no brackets.

        The nodes at the positions in `whole` get their first argument inside `Whole(...)`.
        """
        tree, tables = collapsed(formula._tree, formula.variables)
        positions = reversed(range(len(tree)))  # as `fold` visits them
        operators = formula._vocabulary.operators
        templates = {op: self._template(operators[op]) for op in set(tree["op"]) - {VARIABLE, CONSTANT}}

        def write_node(node: Node, arguments: list[_Written]) -> _Written:
            if next(positions) in whole:
                arguments[0] = _Written(f"Whole({arguments[0].text})", ATOM)
            if node.op == VARIABLE and node.column >= len(formula.variables):
                table = tables[node.column - len(formula.variables)]
                cases = [(variables[name], self.number(value)) for name, value in table.indicators.items()]
                return _Written(self.table_by_label(table) or self.table(cases, self.number(table.otherwise)), ATOM)
            if node.op == VARIABLE:
                return _Written(variables[formula.variables[node.column]], ATOM)
            if node.op == CONSTANT:
                text = self.number(node.value)
                return _Written(text, SIGN if text.startswith("-") else ATOM, is_literal=True)
            # An operator with a condition may work on one of its arguments apart from the others.
            is_alone = not operators[node.op].symbol and node.arity > 1
            if self.lone_number != "{}" and (is_alone or all(each.is_literal for each in arguments)):
                arguments = [_Written(self.lone_number.format(a.text), ATOM) if a.is_literal else a for a in arguments]
            special = self.special(operators[node.op].name, [each.text for each in arguments])
            written = self._apply(operators[node.op], special or templates[node.op], arguments)
            for at in sorted(range(node.arity), key=lambda at: -len(arguments[at].text)):
                if self.set_aside and len(written.text) > self.longest:
                    arguments[at] = _Written(self.set_aside(arguments[at].text), ATOM)
                    written = self._apply(operators[node.op], special or templates[node.op], arguments)
            self._check_length(written.text)  # as it grows, since a protected operator repeats its argument
            return written

        return fold(tree, write_node).text

    def _check_length(self, text: str) -> None:
        if len(text) > self.longest:
            raise ValueError(f"{self.name} takes at most {self.longest:,} characters; choose a smaller formula")

    def checked(self, text: str) -> str:
        self._check_length(text)
        if _nesting(text) > self.deepest:
            raise ValueError(f"{self.name} takes brackets at most {self.deepest} deep; choose a smaller formula")
        return text

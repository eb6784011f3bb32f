"""A formula for a cell of Excel, LibreOffice or Google Sheets."""

import functools
import math
import re
from typing import Any

import attrs
import sympy
from sympy.printing.str import StrPrinter

from asyncgp.exports._cells import if_unread, place_of_label, read_cell
from asyncgp.exports._dialect import Dialect
from asyncgp.exports._subject import Subject
from asyncgp.tables._inputs import Category
from asyncgp.tables._preparation import Preparation
from asyncgp.trees._lookups import Lookup
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.formulas._printing import number

_SAME_NAME = "Abs exp sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc gamma sign Min Max Mod"
_FUNCTIONS = {name: name.upper() for name in [*_SAME_NAME.split(), "And", "Or", "Not"]} | {"log": "LN", "floor": "INT"}


class _Printer(StrPrinter):
    """Prints sympy expressions with a spreadsheet's functions."""

    def _call(self, function: str, *arguments: Any) -> str:
        return f"{function}({','.join(map(self._print, arguments))})"

    def _print_Function(self, expression: Any) -> str:
        if type(expression).__name__ not in _FUNCTIONS:
            raise NotImplementedError
        return self._call(_FUNCTIONS[type(expression).__name__], *expression.args)

    _print_LatticeOp = _print_And = _print_Or = _print_Not = _print_Function

    def _print_Pow(self, expression: Any, rational: bool = False) -> str:
        # Never ^: a spreadsheet reads -x^2 as (-x)^2, and a^b^c from the left.
        if expression.exp == sympy.S.Half:
            return self._call("SQRT", expression.base)
        return self._call("POWER", *expression.args)

    def _print_Piecewise(self, expression: Any) -> str:
        text = "NA()"
        for value, condition in reversed(expression.args):
            shown = self._print(value)
            text = shown if condition is sympy.true else f"IF({self._print(condition)},{shown},{text})"
        return text

    def _print_Relational(self, expression: Any) -> str:
        sign = {"==": "=", "!=": "<>"}.get(expression.rel_op, expression.rel_op)
        return f"{self._print(expression.lhs)}{sign}{self._print(expression.rhs)}"

    def _print_Pi(self, _: Any) -> str:
        return "PI()"

    def _print_Exp1(self, _: Any) -> str:
        return "EXP(1)"


def _special(name: str, arguments: list[str]) -> str | None:
    """POWER takes odd roots of negative numbers, such as -2 for (-8)**(1/3), where `predict` has no value."""
    if name != "pow":
        return None
    try:
        degree = 1 / float(arguments[1])
        if abs(degree) < 2 or not math.isclose(degree % 2, 1):
            return None
    except ZeroDivisionError:
        return None
    except ValueError:  # the exponent is no plain number
        pass
    return "IF(AND(ARGUMENT0<0,ARGUMENT1<>INT(ARGUMENT1)),NA(),POWER(ARGUMENT0,ARGUMENT1))"


# The limits are Excel's.
_SHEET = Dialect(
    name="a spreadsheet",
    print=lambda expression: _Printer().doprint(expression).replace(" ", ""),
    table=lambda cases, otherwise: f"IFS({''.join(f'{each}>0,{value},' for each, value in cases)}TRUE,{otherwise})",
    number=lambda value: number(value).upper(),
    special=_special,
    spacing="",
    longest=8192,
    deepest=64,
)


def _table_by_label(preparation: Preparation, table: Lookup) -> str | None:
    """Only where a cell without a known label has every indicator 0, and so gets the table's last value."""
    category, *others = preparation.inputs_behind(table.indicators)
    if others or not isinstance(category, Category) or any(each != 0 for each in category.stand_ins.values()):
        return None
    place = place_of_label(category, preparation, [category.indicators[name] for name in table.indicators])
    return f"INDEX({{{','.join(map(_SHEET.number, [table.otherwise, *table.values.values()]))}}},1,1+{place})"


class _Row:
    """A formula's cell, and those to its right that hold the parts for which it has no room."""

    def __init__(self) -> None:
        self._parts: list[str] = []

    def set_aside(self, part: str) -> str:
        """It is found by its distance, since the row may be pasted anywhere. No label can hold a null character."""
        self._parts.append(part)
        return f"SUM(OFFSET($A$1,ROW()-1,COLUMN()+\0{len(self._parts)}\0))"

    def text(self, whole: str) -> str:
        """Tabs take each part to the next cell when it is pasted."""

        def cell(place: int, part: str) -> str:
            return "=" + re.sub(r"\+\0(\d+)\0", lambda other: f"{int(other[1]) - place - 1:+}", part)

        return "\t".join(_SHEET.checked(cell(*each)) for each in enumerate([whole, *self._parts]))


def to_spreadsheet(subject: Subject) -> str:
    """Two classes give the second's probability. More give a line for each class's formula."""
    preparation = subject.preparation or Preparation.of_numbers(subject.predictor.variables)
    used, cells = subject.predictor.used_variables, {}
    required: dict[str, None] = {}  # conditions, without which a row has no prediction
    for each in preparation.inputs_behind(used):
        conditions, variables = read_cell(each, preparation)
        for name, stand_in in each.stand_ins.items():
            if isinstance(each, Category) and stand_in == 0:  # so it need not tell an unseen label from the others
                cells[name] = place_of_label(each, preparation, [each.indicators[name]])
            elif math.isfinite(stand_in) and name == each.column:  # an amount, whose reading may be long
                otherwise = if_unread(each, preparation, _SHEET.number(stand_in))
                cells[name] = f"IFERROR(IF({conditions[0]},{variables[name]},NA()),{otherwise})"
            elif math.isfinite(stand_in):
                cells[name] = f"IF(AND({','.join(conditions)}),{variables[name]},{_SHEET.number(stand_in)})"
            elif name in used:
                cells[name] = variables[name]
                required |= dict.fromkeys(conditions)

    def finished(expression: str) -> str:
        if len(subject.classes) == 2:
            expression = f"(1+TANH(({expression})/2))/2"  # the logistic function, in a form that cannot overflow
        return f"IF(AND({','.join(required)}),{expression},NA())" if required else expression

    room, by_label = _SHEET.longest - 1 - len(finished("")), functools.partial(_table_by_label, preparation)

    def line(formula: Formula) -> str:
        row = _Row()
        sheet = attrs.evolve(_SHEET, table_by_label=by_label, set_aside=row.set_aside, longest=room)
        return row.text(finished(sheet.write(formula, cells)))

    return "\n".join(map(line, subject.equations.values()))

"""Python source, with numpy or with sympy."""

import re
from typing import Any

import sympy
from sympy.printing.numpy import NumPyPrinter

from asyncgp._support._text import printable
from asyncgp.exports._columns import Columns
from asyncgp.exports._dialect import Dialect
from asyncgp.exports._subject import Subject
from asyncgp.trees.formulas._printing import kept_whole


class _NumPyPrinter(NumPyPrinter):
    """sympy's own forms of these need functools, or arguments of one shape."""

    def _pairwise(self, function: str, first: Any, *others: Any) -> str:
        text = self._print(first)
        return f"numpy.{function}({text}, {self._pairwise(function, *others)})" if others else str(text)

    def _print_Min(self, expression: Any) -> str:
        return self._pairwise("minimum", *expression.args)

    def _print_Max(self, expression: Any) -> str:
        return self._pairwise("maximum", *expression.args)

    def _print_Abs(self, expression: Any) -> str:
        return f"numpy.abs({self._print(expression.args[0])})"


def _with_numpy(expression: Any) -> str:
    printer = _NumPyPrinter({"strict": True})
    text = printer.doprint(expression)
    if set(printer.module_imports) - {"numpy"}:
        raise NotImplementedError
    return str(text)


def _with_sympy(expression: Any) -> str:
    text = re.sub(r"\b(?!ARGUMENT|True|False)[A-Za-z]\w*", r"sympy.\g<0>", sympy.sstr(expression))
    return re.sub(r"(?<![\w.])(\d+)/(\d+)(?![\d.])", r"sympy.Rational(\1, \2)", text)


def _numpy_table(cases: list[tuple[str, str]], otherwise: str) -> str:
    conditions, values = ", ".join(f"{each} > 0" for each, _ in cases), ", ".join(each for _, each in cases)
    return f"numpy.select([{conditions}], [{values}], float({otherwise}))"


def _sympy_table(cases: list[tuple[str, str]], otherwise: str) -> str:
    return f"sympy.Piecewise({''.join(f'({value}, {each} > 0), ' for each, value in cases)}({otherwise}, True))"


_NUMPY = Dialect(name="Python", print=_with_numpy, table=_numpy_table, lone_number="numpy.float64({})")
_SYMPY = Dialect(name="Python", print=_with_sympy, table=_sympy_table, lone_number="sympy.S({})")


_TAKEN = {"numpy", "float", "log_odds", "logs", "shares", "CLASSES", "predict", "probabilities", "is_known", "value"}
_PLACE_OF = """

def place_of(cells, labels):
    # Each cell's place among the labels, in any letter case, or NaN. The label "" is an empty cell's.
    places = {label.casefold(): at for at, label in enumerate(labels)} | {label: at for at, label in enumerate(labels)}

    def place(cell):
        text = " ".join(str(cell).split())
        if not isinstance(cell, str):
            text = "" if text in ("None", "nan", "<NA>") else text.removesuffix(".0")
        return places.get(text, places.get(text.casefold(), numpy.nan))

    return numpy.vectorize(place, [float])(numpy.asarray(cells, object))"""
# The script's copy of the stand-in of that name, so that it needs only sympy.
_WHOLE = """
class Whole(sympy.UnevaluatedExpr):
    # Keeps sympy from taking a factor out of a power, where it would overflow a float.
    is_commutative = True

    def __new__(cls, inner):
        return inner if inner.is_number else super().__new__(cls, inner)

    def _eval_derivative(self, symbol):
        return self.args[0].diff(symbol)

"""


def _comment(subject: Subject, names: dict[str, str]) -> list[str]:
    return [f"# {printable(line)}" for line in subject.description(names)]


def to_python(subject: Subject) -> str:
    names = subject.identifiers(_TAKEN)
    expressions = [_NUMPY.checked(_NUMPY.write(formula, names)) for formula in subject.equations.values()]
    parameters = ", ".join(names.values())
    body = [f"    {name} = numpy.asarray({name}, float)" for name in names.values()]
    for name, value in subject.stand_ins(names).items():
        body.append(f"    {name} = numpy.where(numpy.isfinite({name}), {name}, {value!r})")
    if required := subject.required(names):
        body.append(f"    is_known = {' & '.join(f'numpy.isfinite({name})' for name in required)}")
    if not subject.classes:
        if subject.preparation:
            is_known = "is_known & " * bool(required) + "numpy.isfinite(value)"
            body += [f"    value = {expressions[0]}", f"    return numpy.where({is_known}, value, numpy.nan)[()]"]
        else:
            body.append(f"    return {expressions[0]}")
        lines = ["", *_comment(subject, names), f"def predict({parameters}):", *body]
    else:
        scores, name = subject.log_odds(expressions), "logs" if subject.is_softmax else "log_odds"
        labels = [each if type(each) in (str, int, bool) else _plain_label(each) for each in subject.classes]
        lines = [
            f"CLASSES = {labels!r}\n\n",
            *_comment(subject, names),
            f"def probabilities({parameters}):",
            *body,
            f"    {name} = [",
            *(f"        {score}," for score in scores),
            "    ]",
            f"    {name} = numpy.stack(numpy.broadcast_arrays(*{name}), axis=-1).clip(-1e300, 1e300)",
            *[f"    {name}[~is_known] = numpy.nan"] * bool(required),
            *["    logs = -numpy.logaddexp(0, -log_odds)"] * (not subject.is_softmax),
            "    shares = numpy.exp(logs - logs.max(axis=-1, keepdims=True))",
            "    return shares / shares.sum(axis=-1, keepdims=True)\n\n",
            f"def predict({parameters}):",
            f"    shares = probabilities({parameters})",
            "    is_known = ~numpy.isnan(shares[..., 0])",
            "    value = numpy.array(CLASSES)[shares.argmax(axis=-1)]",
            "    return value if is_known.all() else numpy.where(is_known, value, None)[()]",
        ]
    if columns := Columns.of(subject, _TAKEN):
        lines += _from_columns(columns, [*["probabilities"] * bool(subject.classes), "predict"])
    return "\n".join(["import numpy\n", *lines])


def _from_columns(columns: Columns, functions: list[str]) -> list[str]:
    lines, parameters = [_PLACE_OF] * bool(columns.labels), ", ".join(columns.names)
    lines += ["\n", f"def variables_from({parameters}):"]
    lines += [f"    {name} = numpy.asarray({name}, float)" for name in columns.names if name not in columns.labels]
    lines += [f"    {name} = place_of({name}, {labels!r})" for name, labels in columns.labels.items()]
    lines.append(f"    return [{', '.join(columns.arguments(str))}]")
    for name in functions:
        lines += ["\n", f"# {columns.describe(name)}", f"def {name}_from_columns({parameters}):"]
        lines.append(f"    return {name}(*variables_from({parameters}))")
    return lines


def _plain_label(label: Any) -> float | str:
    return float(label) if isinstance(label, float) and abs(label) < float("inf") else str(label)


def to_sympy_source(subject: Subject) -> str:
    names = subject.identifiers(
        {"sympy", "formula", "log_odds", "logs", "shares", "probabilities", "sum", "Whole", "super"}
    )
    expressions = []
    for each in subject.equations.values():
        whole = kept_whole(each._tree, each.variables, each._vocabulary.operators)
        text = _SYMPY.checked(_SYMPY.write(each, names, whole))
        expressions.append(text if each.used_variables else f"sympy.S({text})")
    lines = ["import sympy\n", *[_WHOLE] * any("Whole(" in each for each in expressions), *_comment(subject, names)]
    lines += [f"{name} = sympy.Symbol({variable!r})" for variable, name in names.items()]
    if not subject.classes:
        return "\n".join([*lines, f"formula = {expressions[0]}"])
    scores = subject.log_odds(expressions)
    name, share = ("logs", "sympy.exp(each)") if subject.is_softmax else ("log_odds", "1 / (1 + sympy.exp(-each))")
    lines += [f"{name} = [", *(f"    {score}," for score in scores), "]", f"shares = [{share} for each in {name}]"]
    return "\n".join([*lines, "probabilities = [each / sum(shares) for each in shares]"])

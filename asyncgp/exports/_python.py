"""Python source, with numpy or with sympy."""

import re
from typing import Any

import sympy
from sympy.printing.numpy import NumPyPrinter

from asyncgp._support._text import printable
from asyncgp.exports._dialect import Dialect
from asyncgp.exports._subject import Subject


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


_NUMPY = Dialect(name="Python", print=_with_numpy, lone_number="numpy.float64({})")
_SYMPY = Dialect(name="Python", print=_with_sympy, lone_number="sympy.S({})")


def _comment(subject: Subject, names: dict[str, str]) -> list[str]:
    return [f"# {printable(line)}" for line in subject.description(names)]


def _expressions(dialect: Dialect, subject: Subject, names: dict[str, str]) -> list[str]:
    return [dialect.checked(dialect.write(formula, names)) for formula in subject.equations.values()]


def to_python(subject: Subject) -> str:
    names = subject.identifiers({"numpy", "float", "log_odds", "logs", "shares", "CLASSES", "predict", "probabilities"})
    expressions, parameters = _expressions(_NUMPY, subject, names), ", ".join(names.values())
    body = [f"    {name} = numpy.asarray({name}, float)" for name in names.values()]
    if not subject.classes:
        lines = ["", *_comment(subject, names), f"def predict({parameters}):", *body, f"    return {expressions[0]}"]
    else:
        scores = subject.log_odds(expressions)
        labels = [each if type(each) in (str, int, bool) else _plain_label(each) for each in subject.classes]
        lines = [
            f"CLASSES = {labels!r}\n\n",
            *_comment(subject, names),
            f"def probabilities({parameters}):",
            *body,
            "    log_odds = [",
            *(f"        {score}," for score in scores),
            "    ]",
            "    log_odds = numpy.stack(numpy.broadcast_arrays(*log_odds), axis=-1).clip(-1e300, 1e300)",
            "    logs = -numpy.logaddexp(0, -log_odds)",
            "    shares = numpy.exp(logs - logs.max(axis=-1, keepdims=True))",
            "    return shares / shares.sum(axis=-1, keepdims=True)\n\n",
            f"def predict({parameters}):",
            f"    return numpy.array(CLASSES)[probabilities({parameters}).argmax(axis=-1)]",
        ]
    return "\n".join(["import numpy\n", *lines])


def _plain_label(label: Any) -> float | str:
    return float(label) if isinstance(label, float) and abs(label) < float("inf") else str(label)


def to_sympy_source(subject: Subject) -> str:
    names = subject.identifiers({"sympy", "formula", "log_odds", "shares", "probabilities", "sum"})
    expressions = [
        f"sympy.S({each})" if not re.search("[A-Za-df-z]", each) else each
        for each in _expressions(_SYMPY, subject, names)
    ]
    lines = ["import sympy\n", *_comment(subject, names)]
    lines += [f"{name} = sympy.Symbol({variable!r})" for variable, name in names.items()]
    if not subject.classes:
        return "\n".join([*lines, f"formula = {expressions[0]}"])
    scores = subject.log_odds(expressions)
    lines += ["log_odds = [", *(f"    {score}," for score in scores), "]"]
    lines.append("shares = [1 / (1 + sympy.exp(-each)) for each in log_odds]")
    return "\n".join([*lines, "probabilities = [each / sum(shares) for each in shares]"])
